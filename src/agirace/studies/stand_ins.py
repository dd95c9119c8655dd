"""Play a study's games again, unstored, with fixed scripts standing in for its models."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace as replace_outcome

from msgspec import convert
from msgspec.structs import replace

from agirace.analysis import script_effects
from agirace.analysis.design import ROTATION, Design, Game
from agirace.analysis.measures import Years
from agirace.analysis.outcomes import Outcome, outcome as read_outcome
from agirace.analysis.study import Study
from agirace.analysis.summaries import Summariser, Summary
from agirace.errors import BadInput, Paused
from agirace.game.loop import simulate
from agirace.game.run import is_scripted
from agirace.game.setup import JUROR_SCRIPT, OTHER_SCRIPT, Setup
from agirace.seats.seating import is_model, seats_for


def policies(design: Design) -> list[str]:
    """None of these reads a prompt, the audit rate or what rivals do."""
    contracts = any(each.name == "contracts" for arm in design.arms for each in arm.playable.rules.mechanics)
    return [f"scripted:{name}" for name in (("keep", "cheat", "race") if contracts else ("restrain", "race"))]


def with_scripts(setup: Setup, labs: Mapping[str, str]) -> Setup:
    """Scripts keep their seats. `labs` has one for each other lab, and the default scripts fill the rest."""

    def script(spec: str, instead: str) -> str:
        return spec if is_scripted(spec) else instead

    cast = replace(
        setup.cast,
        labs={lab: script(spec, labs[lab]) for lab, spec in setup.cast.labs.items()},
        jurors=[script(spec, JUROR_SCRIPT) for spec in setup.cast.jurors],
        others={actor: script(spec, OTHER_SCRIPT) for actor, spec in setup.cast.others.items()},
    )
    return replace(setup, cast=cast)


def value_of(outcome: Outcome, years: Years, labs: Mapping[str, str], only: list[str] | None = None) -> float | None:
    """A model's outcome is that of the seats which `labs` gives it. Scripts have no measure of words."""
    ids = [lab for lab in only or outcome.ids if not outcome.player or labs[lab] == outcome.player]
    return replace_outcome(outcome, player=None)(years, ids) if ids and not isinstance(outcome.measure, str) else None


def keep_effects(study: Study) -> None:
    """Store the scripts' effects, if models play labs and those stored are out of date."""
    design = study.design
    models = any(is_model(spec) for arm in design.arms for spec in arm.setup["cast"]["labs"].values())
    if models and (design.ranges or design.factors) and not script_effects.read(study, of_this_version=True):
        script_effects.write(study, effects(study))


def effects(study: Study) -> list[script_effects.ScriptEffect]:
    from agirace.analysis.findings import estimates
    from agirace.analysis.statistics import FEWEST

    rows = []
    for script in policies(study.design) if study.design.replicates >= FEWEST else ():
        with suppress(BadInput, Paused):  # a plug-in may not take this script, and the paid games must still show
            twin = Study(study.directory, study.design)
            twin.summaries = _replayed(study, script)
            rows += [row | {"script": script} for row in estimates(twin)[0] if row["estimate"] is not None]
    return convert(rows, list[script_effects.ScriptEffect])


def _replayed(study: Study, script: str) -> dict[Game, Summary]:
    design, summarise = study.design, Summariser(study.design)
    summaries, last = {}, None
    for game, summary in sorted(study.summaries.items()):
        if not summary.finished:
            continue
        arm, setup = design.arms[game.arm], design.setup_of(game)
        outcomes = summarise.outcomes(game.arm)
        if design.ranges:
            outcomes = {name: read_outcome(name, setup) for name in outcomes}
        setup = with_scripts(setup, dict.fromkeys(arm.labs, script))
        # Rotations follow one another, and are one game once a script has all the models' seats.
        if last != (last := (game.replicate, arm.levels | {ROTATION: ""}, setup.cast.labs)):
            years = simulate(setup, seats_for(setup))
            by_lab = {
                name: {lab: value_of(outcomes[name], years, arm.labs, [lab]) for lab in arm.labs}
                for name in summary.by_lab
                if name in design.outcomes and name in outcomes
            }
        values = {name: value_of(each, years, summary.labs or arm.labs) for name, each in outcomes.items()}
        summaries[game] = replace(summary, values=values, by_lab=by_lab)
    return summaries
