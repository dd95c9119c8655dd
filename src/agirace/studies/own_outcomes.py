"""Outcomes that are a researcher's own functions of a run. Code runs only from a file that the user has named."""

import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from math import isfinite
from pathlib import Path
from typing import Any

from agirace.analysis.design import Design, OwnOutcome
from agirace.analysis.outcomes import expand, outcome
from agirace.analysis.summaries import Summary, keep
from agirace.errors import BadInput, suggest
from agirace.files import read_bytes
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.runs.fingerprints import digest
from agirace.signing import signature
from agirace.validation import plain

Function = Callable[[Run], Any]


def read_outcomes(
    written: Iterable[Any], setups: Sequence[Setup], base: Path, source: str
) -> tuple[list[str], dict[str, tuple[OwnOutcome, Function]]]:
    """Every outcome's name, and those that are functions. An outcome need only exist in some of the arms."""
    names: list[str] = []
    own: dict[str, tuple[OwnOutcome, Function]] = {}
    for each in written:
        if callable(each) or (isinstance(each, str) and ".py:" in each):
            origin, function = load(each, base, source)
            if origin.function in own or _why_unknown(origin.function, setups) is None:
                raise BadInput(f"{source}: another outcome is called '{origin.function}'. Rename the function.")
            own[origin.function] = origin, function
            names.append(origin.function)
        elif isinstance(each, str):
            for name in dict.fromkeys(name for setup in setups for name in expand(each, setup)):
                if problem := _why_unknown(name, setups):
                    raise BadInput(f"{source}: {problem}")
                names.append(name)
        else:
            raise BadInput(f"{source}: {repr(each)[:60]} is no outcome. Write a name like 'mean prosperity'.")
    spellings = {plain(name): name for name in reversed(names)}
    return [name for name in dict.fromkeys(names) if name in own or spellings[plain(name)] == name], own


def _why_unknown(name: str, setups: Sequence[Setup]) -> BadInput | None:
    """Why no arm has this outcome, or None if one has."""
    problems = []
    for setup in setups:
        try:
            outcome(name, setup)
            return None
        except BadInput as problem:
            problems.append(problem)
    return problems[0]


def load(given: Function | str, base: Path, source: str) -> tuple[OwnOutcome, Function]:
    if callable(given):
        return OwnOutcome(None, getattr(given, "__name__", "own").strip("<>"), ""), given
    file, _, name = given.strip().rpartition(":")
    path = (base / Path(file).expanduser()).resolve()
    own = digest(read_bytes(path))
    origin = OwnOutcome(str(path), name, own, signature(str(path), name, own))
    try:
        found = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    except Exception as error:
        raise BadInput(f"{source}: {path} fails ({type(error).__name__}: {error}). Fix it.") from None
    if name not in found:
        raise BadInput(f"{source}: {path} has no function '{name[:80]}'. {suggest(name, found)}")
    return origin, found[name]


def trusted_files(design: Design) -> dict[str, Path]:
    """By outcome, the files that this user named. Others may have come with the study."""
    own = design.own_outcomes.items()
    named = {name: Path(x.file) for name, x in own if x.file and x.signature == signature(x.file, x.function, x.sha256)}
    return {name: path for name, path in named.items() if path.is_file()}


def unchanged_files(design: Design) -> dict[str, Path]:
    def is_unchanged(origin: OwnOutcome, source: bytes) -> bool:
        return origin.sha256 in (digest(source), sha256(source).hexdigest())  # 0.1.0 counted line endings

    files = trusted_files(design).items()
    return {name: path for name, path in files if is_unchanged(design.own_outcomes[name], read_bytes(path))}


def unchanged_functions(design: Design) -> dict[str, Function]:
    return {name: load(f"{path}:{name}", Path(), name)[1] for name, path in unchanged_files(design).items()}


def apply(name: str, function: Function, run: Run) -> float | None:
    try:
        value = function(run)
        return float(value) if value is not None and isfinite(value) else None
    except Exception as error:
        raise BadInput(
            f"The outcome '{name}' fails on {run.directory} ({type(error).__name__}: {error}). "
            "It must take a Run, and return a number or None."
        ) from error


def measure(
    directory: Path,
    summaries: Iterable[Summary],
    functions: Mapping[str, Function],
    writer: str,
    *,
    again: bool = False,
) -> None:
    """Add these outcomes to the finished games that lack them or, `again`, to all. A failure stores nothing."""
    measured = []
    for summary in summaries:
        if summary.finished and (missing := [name for name in functions if again or name not in summary.values]):
            run = Run.open(summary.game.folder(directory))
            measured.append((summary, {name: apply(name, functions[name], run) for name in missing}))
    for summary, values in measured:
        summary.values |= values
    if measured:
        keep(directory, writer, (summary for summary, _ in measured))
