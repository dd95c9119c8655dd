"""Recompute a study: every game from its answers, and every summary from its journal."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import asdict

from agirace.analysis import script_effects
from agirace.analysis.design import Design, Game
from agirace.analysis.study import Study
from agirace.analysis.summaries import SUMMARIES, Summariser, Summary
from agirace.errors import BadInput
from agirace.game.bundles import origin
from agirace.game.journal import STUDY_FILE
from agirace.game.journal_file import has_journal
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.rules.settings import REPLY_LIMITS
from agirace.runs.fingerprints import changed
from agirace.runs.options import COMMAND_LINE
from agirace.runs.replaying import differences, differences_in
from agirace.runs.workers import on_all_cores
from agirace.studies import own_outcomes, stand_ins
from agirace.studies.plugins import MEASURE, study_fingerprints

_LAB_YEARS_AT_ONCE = 1000
Outcomes = Sequence[str | own_outcomes.Function]


class RecomputedStudy(NamedTuple):
    study: Study
    difference: str | None
    unverified: list[str]  # what could not be recomputed, for want of a function, a script or the version that made it

    def to_json(self) -> dict[str, Any]:
        """None of the study's figures, since those may be what is wrong."""
        return self.study.summary() | {
            "directory": str(origin(self.study.directory)),
            "games": len(self.study.summaries),
            "identical": self.difference is None,
            "difference": self.difference,
            "unverified": self.unverified,
        }


def replay_study(directory: Path, outcomes: Outcomes = ()) -> RecomputedStudy:
    """`outcomes` are the functions of its own outcomes. A bundle's run only if they are named here."""
    study = Study(directory)
    design, is_bundle = study.design, origin(directory) != directory
    current = study_fingerprints(design)
    if absent := [name for name in design.plugins if name.startswith(MEASURE) and name not in current]:
        raise BadInput(f"{origin(directory)}: it was measured with {absent[0]}. Install or import what provides that.")
    functions = {} if is_bundle else own_outcomes.unchanged_files(design)
    written: dict[str, str | own_outcomes.Function] = {name: f"{file}:{name}" for name, file in functions.items()}
    for each in outcomes:
        name = own_outcomes.load(each, Path(), COMMAND_LINE)[0].function
        if name not in design.own_outcomes:
            raise BadInput(f"--outcome: the study has no function '{name[:80]}' among its outcomes. Leave it out.")
        written[name] = each
    size = max(len(arm.setup["world"]["labs"]) * arm.setup["years"] for arm in design.arms)
    parts = batched(study.summaries.items(), max(1, _LAB_YEARS_AT_ONCE // size), strict=False)
    tasks = [partial(_first_difference, directory, origin(directory), design, part, written) for part in parts]
    difference = next(filter(None, on_all_cores(tasks, 1 if any(map(callable, outcomes)) else None)), None)
    stored = script_effects.read(study, of_this_version=True)
    lacks_script = any(" script `" in name for name in design.plugins.keys() - current.keys())
    if difference:
        difference = " ".join([difference, *changed(design.plugins, current).values()])
    elif design.finished > study.finished:
        difference = (
            f"{STUDY_FILE} counts {design.finished} finished games, and the journals hold {study.finished}. "
            "Restore the missing ones from a copy."
        )
    elif stored and not lacks_script and stored != stand_ins.effects(study):
        difference = f"{script_effects.FILE} is not what the scripts give. Delete it, and `resume` makes it again."
    summarise = Summariser(design)
    measurable = {*written, *(name for arm in range(len(design.arms)) for name in summarise.outcomes(arm))}
    unverified = [name for name in design.outcomes if name not in measurable]
    if script_effects.read(study) and (lacks_script or not stored):
        unverified.append(script_effects.FILE)
    return RecomputedStudy(study, difference, unverified)


def _first_difference(
    directory: Path,
    shown: Path,
    design: Design,
    games: Sequence[tuple[Game, Summary]],
    written: dict[str, str | own_outcomes.Function],
) -> str | None:
    functions = {name: own_outcomes.load(each, Path(), COMMAND_LINE)[1] for name, each in written.items()}
    summarise = Summariser(design)
    mend = "Ask its author for a new bundle."
    if shown == directory:
        mend = f"To mend it, delete {directory / SUMMARIES}, which is made again from the journals."
        mend += " Then give `agirace measure` your own outcomes again." * bool(design.own_outcomes)
    for game, stored in games:
        run = Run.open(game.folder(directory), answers=True)
        for found in _not_its_arms(design, game, run, directory):
            return f"{game.name} is not the game that {STUDY_FILE} describes: {found} Restore both from a copy."
        for found in differences_in(run):
            return f"{game.name}: {found}"
        ours = summarise(game, run, stored.size)
        for name in stored.values.keys() & functions.keys() if run.finished else ():
            ours.values[name] = own_outcomes.apply(name, functions[name], run)
        ours.measured_by = stored.measured_by
        if ours.mixed:  # what 0.1.0 stored for its labs is no longer read
            ours.by_lab = stored.by_lab
        then, now = to_builtins(asdict(stored)), to_builtins(asdict(ours))
        for name in stored.values.keys() - ours.values.keys() if run.finished else ():  # listed as unverified
            for part in ("values", "series", "by_lab"):
                then[part].pop(name, None)
        for found in differences(then, now, "summary"):
            return f"{game.name} in {SUMMARIES}/ is not what its journal gives: {found} {mend}"
    return None


def _not_its_arms(design: Design, game: Game, run: Run, directory: Path) -> Iterator[str]:
    """Its own years must have had its arm's setup, but for recorded changes. The others must be its parent's."""
    arm = design.arms[game.arm]
    amended = {each.what for each in design.amendments} | {each.reason for each in run.changes}

    def fixed(setup: Setup) -> dict[str, Any]:
        data: dict[str, Any] = setup.as_data() | {"overrides": None}
        if "cast" in amended:
            data |= dict.fromkeys(("cast", "makers", "charters"))
        if amended & {"cast", "settings", "reply limits"}:
            replies = {key: x for key, x in data["settings"]["replies"].items() if f"replies.{key}" not in REPLY_LIMITS}
            data["settings"] = data["settings"] | {"replies": replies}
        return data

    own = [] if run.rejudged else [run.setup_in(record.year) for record in run.years[arm.shared_years :]]
    planned = fixed(design.setup_of(game))
    for setup in {id(each): each for each in (*own, run.setup)}.values():
        yield from differences(fixed(setup), planned, "setup")
    folder = None if arm.parent is None or run.rejudged else Game(game.replicate, arm.parent).folder(directory)
    if folder and has_journal(folder):  # a missing game is named afterwards
        parent = Run.open(folder)
        shared = (to_builtins(each.years[: arm.shared_years]) for each in (run, parent))
        yield from differences(next(shared), next(shared), f"the years shared with {folder.name}")
