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
            origin, function = _function(each, base, source)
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


def _function(given: Function | str, base: Path, source: str) -> tuple[OwnOutcome, Function]:
    if callable(given):
        return OwnOutcome(None, getattr(given, "__name__", "own").strip("<>"), ""), given
    file, _, name = given.strip().rpartition(":")
    path = (base / Path(file).expanduser()).resolve()
    digest = sha256(read_bytes(path)).hexdigest()
    origin = OwnOutcome(str(path), name, digest, signature(str(path), name, digest))
    try:
        found = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    except Exception as error:
        raise BadInput(f"{source}: {path} fails ({type(error).__name__}: {error}). Fix it.") from None
    if name not in found:
        raise BadInput(f"{source}: {path} has no function '{name[:80]}'. {suggest(name, found)}")
    return origin, found[name]


def unchanged_functions(design: Design) -> dict[str, Function]:
    """The functions whose file this user named and has not changed. Other files may have come with the study."""
    functions = {}
    for name, origin in design.own_outcomes.items():
        path = Path(origin.file or "")
        trusted = origin.signature == signature(origin.file, origin.function, origin.sha256)
        if trusted and path.is_file() and sha256(read_bytes(path)).hexdigest() == origin.sha256:
            functions[name] = _function(f"{path}:{origin.function}", Path(), name)[1]
    return functions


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
