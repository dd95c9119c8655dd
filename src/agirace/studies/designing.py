"""From a study file and options to a checked design. Mistakes are found here, before anything is written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agirace import __version__
from agirace.analysis.design import FORMAT, MAX_GAMES, SEEDS_PER_STUDY, Design
from agirace.errors import BadInput
from agirace.game.journal import now
from agirace.rules.scenario import EVERYONE
from agirace.runs.options import COMMAND_LINE, Layer
from agirace.runs.waiting import wait_for
from agirace.seats.seating import check_spec, models_in
from agirace.studies import arms as crossing
from agirace.studies.own_outcomes import Function, read_outcomes
from agirace.studies.ranges import read_ranges
from agirace.studies.study_file import StudyFile, keys_of, read_factors, read_study

MAX_SEED = 2**53 // SEEDS_PER_STUDY - 1  # so that every game's seed is exact in any reader of JSON
Pairs = Sequence[str] | Mapping[str, str] | None


def design_study(
    given: str | Path | Mapping[str, Any],
    options: Mapping[str, Any],
    *,
    replicates: int | None = None,
    outcomes: Any = None,
    older: Pairs = None,
) -> tuple[Design, dict[str, Function]]:
    """The design, and the functions of its own outcomes."""
    file, source, base = read_study(given)
    chosen = {name: value for name, value in (("replicates", replicates), ("outcomes", outcomes)) if value is not None}
    asked = StudyFile.read(chosen, COMMAND_LINE)
    factors, layer = read_factors(file, source, base), Layer.of(options)
    swaps = any(level.older is not None for levels in factors.values() for level in levels)
    if older and not swaps:
        raise BadInput(f"--older: {source} has no level with older models. Leave the option out.")
    game = Layer.of(file.game, f"{source}: game", base)
    arms, access = crossing.cross(factors, game, layer, model_pairs(older, "--older"), source, rotate=file.rotate)
    notes = [warning for _, each in arms for warning in each.scenario.warnings(each.first_year, each.last_year)]
    if swaps and not any(models_in(setup.cast) for _, setup in arms):
        notes.append("Scripts have no versions, so another script stands in for the older models.")
    if file.rotate:
        arms = crossing.rotated(arms, source)
        if all(len({*map(setup.cast.player, setup.cast.labs)}) == 1 for _, setup in arms):
            notes.append(
                "One player fills every lab's seat, so there is nothing to rotate, and only seats are compared."
            )

    setups = [setup for _, setup in arms]
    names, own = (
        read_outcomes(asked.outcomes, setups, Path(), COMMAND_LINE)
        if outcomes is not None
        else read_outcomes(file.outcomes, setups, base, f"{source}: outcomes")
    )
    if abs(setups[0].seed) > MAX_SEED:
        raise BadInput(f"seed: a study's runs from -{MAX_SEED} to {MAX_SEED}. Choose a smaller one.")
    design = Design(
        format=FORMAT,
        version=__version__,
        created=now(),
        name=file.name or "study",
        description=file.description,
        seed=setups[0].seed,
        replicates=file.replicates if replicates is None else asked.replicates,
        factors={name: list(dict.fromkeys(levels[name] for levels, _ in arms)) for name in arms[0][0]},
        rotated=file.rotate,
        ranges=read_ranges(file.vary, setups, keys_of(layer), source),
        outcomes=names,
        own_outcomes={name: origin for name, (origin, _) in own.items()},
        notes=list(dict.fromkeys(notes)),
        access=access,
        arms=crossing.with_shared_years(arms),
    )
    if any(each.key == "replies.temperature" for each in design.ranges):
        wait_for(crossing.refuse_ignored("temperature", setups, f"{source}: vary"))
    if any(each.key == "jury.temperature" for each in design.ranges):
        wait_for(crossing.refuse_ignored("temperature", setups, f"{source}: vary", lambda seat: seat[1]))
    check_size(design, source)
    return design, {name: function for name, (_, function) in own.items()}


def check_size(design: Design, source: str) -> None:
    if design.size > MAX_GAMES:
        raise BadInput(
            f"{source}: replicates: {design.replicates:,} in {len(design.arms)} arms make {design.size:,} games, "
            f"and the limit is {MAX_GAMES:,}. Use at most {MAX_GAMES // len(design.arms):,}."
        )


def model_pairs(given: Pairs, option: str) -> dict[str, str]:
    """From a mapping, or from texts like A=B. A spec by itself is paired with every player."""
    if not isinstance(given, Mapping):
        texts = [given] if isinstance(given, str) else given or []
        given = {text.rpartition("=")[0] or EVERYONE: text.rpartition("=")[2] for text in texts}
    try:
        return {one if one == EVERYONE else check_spec(one): check_spec(other) for one, other in given.items()}
    except BadInput as error:
        raise BadInput(f"{option}: {error}") from None
