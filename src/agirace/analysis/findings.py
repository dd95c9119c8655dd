"""A study's result as JSON: its tests, its arms, what it cost, and what a reader must know to trust it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from msgspec import to_builtins

from agirace.analysis import comparisons, script_effects, statistics
from agirace.analysis.comparisons import Row
from agirace.analysis.conduct import mean
from agirace.analysis.design import Game
from agirace.analysis.measures import is_mended
from agirace.analysis.outcomes import Outcome, outcome
from agirace.analysis.statistics import Array, mean_of
from agirace.analysis.study import COUNTED, Study
from agirace.analysis.summaries import ALWAYS, Summariser, Summary, counts, usage
from agirace.dates import first_step, unit_field
from agirace.errors import BadInput, suggest
from agirace.game.bundles import origin
from agirace.game.results import doubtful
from agirace.game.rule_changes import changed_rules, version_order
from agirace.game.run import Run

METHOD = (
    "The game is the unit, and replicates are independent. Each contrast is a level minus its reference within a "
    "replicate, averaged over the other factors, with a t interval on the spread between replicates. Effect sizes are "
    "Hedges' g. P-values are corrected by Holm's method over all tests; the 95% intervals are not."
)
_BY_LAB = " A model's or a seat's values are averaged within each game, and clustered by replicate."
_REGRESSION = " Assumptions are drawn independently and uniformly, and regressed on together with HC3 errors."


def estimates(study: Study) -> tuple[list[Row], dict[str, list[Row]]]:
    """Every test, uncorrected, and the means by arm, model and seat."""
    design = study.design
    summarise, tests = Summariser(design), list[Row]()
    means: dict[str, list[Row]] = {"arm": [], "model": [], "seat": []}
    for name in design.outcomes:
        binary = any(each.binary for arm in range(len(design.arms)) if (each := summarise.outcomes(arm).get(name)))
        values = _grid(study, lambda summary, name=name: summary.values.get(name))  # type: ignore[misc]
        by_lab = _by_model_and_seat(study, name)
        tests += [{"outcome": name} | row for row in comparisons.outcome_tests(design, values, by_lab, binary=binary)]
        means["arm"] += [mean_of(values[:, [arm]], binary=binary) for arm in range(len(design.arms))]
        for kind, by_level in by_lab.items() if design.rotated else ():
            for level, grid in by_level.items():
                seated = grid[:, comparisons.whole_rotations(design, grid)]
                means[kind].append({"outcome": name, kind: level, **mean_of(seated, binary=binary)})
    return tests, means


def result(study: Study) -> dict[str, Any]:
    design, (tests, means) = study.design, estimates(study)
    comparisons.correct(tests)
    earlier = _earlier_games(study)
    return study.summary() | {
        "status": study.status,
        "pause_reason": study.pause_reason,
        "scripted": study.scripted,
        "scripted_note": study.scripted_note,
        "mixed": sum(bool(each.mixed) for each in study.summaries.values()),
        "directory": str(origin(study.directory)),
        "finished": study.finished,
        "contrasts": [row for row in tests if "other_factor" not in row],
        "interactions": [row for row in tests if row["kind"] == "interaction"],
        "simple_effects": [row for row in tests if row["kind"] == comparisons.SIMPLE],
        "script_effects": to_builtins(script_effects.read(study)),
        "sensitivity": [row for row in tests if row["kind"] == "assumption"],
        "arms": _arms(study, means["arm"]),
        "by_model": means["model"],
        "by_seat": means["seat"],
        "usage": usage(study.summaries.values()) | doubtful(study.directory),
        "changes": to_builtins(design.amendments),
        "earlier_games": earlier,
        "notes": _notes(study) + (_notes_on_versions(earlier) if earlier else []),
        "methods": _methods(study, sum(row["p"] is not None for row in tests)),
    }


def _grid(study: Study, read: Callable[[Summary], float | None]) -> Array:
    """Replicates by arms, with NaN for a game that is unfinished, is mixed or has no such value."""
    values = np.full((study.design.replicates, len(study.design.arms)), np.nan)
    for game, summary in study.summaries.items():
        if summary.finished and not summary.mixed and (value := read(summary)) is not None:
            values[game.replicate - 1, game.arm] = value
    return values


def _by_model_and_seat(study: Study, name: str) -> dict[str, dict[str, Array]]:
    casts = [summary.labs for summary in study.summaries.values() if name in summary.by_lab]
    if not casts:
        return {}
    if not study.design.recast:  # or a successor would be the reference
        casts.insert(0, study.design.arms[0].labs)

    def over(chosen: Callable[[str, str], bool]) -> Array:
        def read(summary: Summary) -> float | None:
            found = summary.by_lab.get(name, {}).items()
            return mean([value for lab, value in found if value is not None and chosen(lab, summary.labs[lab])])

        return _grid(study, read)

    models = dict.fromkeys(spec for cast in casts for spec in cast.values())
    seats = dict.fromkeys(lab for cast in casts for lab in cast)
    return {
        "model": {model: over(lambda _, spec, model=model: spec == model) for model in models},  # type: ignore[misc]
        "seat": {seat: over(lambda lab, _, seat=seat: lab == seat) for seat in seats},  # type: ignore[misc]
    }


def _of_arm(study: Study, arm: int) -> list[Summary]:
    games = (Game(replicate, arm) for replicate in range(1, study.design.replicates + 1))
    return [study.summaries[game] for game in games if game in study.summaries]


def _arms(study: Study, means: list[Row]) -> list[Row]:
    design, arms = study.design, []
    for place, arm in enumerate(design.arms):
        summaries = _of_arm(study, place)
        finished, counted = sum(summary.finished for summary in summaries), counts(summaries)
        arms.append(
            {
                "arm": arm.label,
                "levels": arm.levels,
                "runs": design.replicates,
                "finished": finished,
                "unfinished": design.replicates - finished,
                **{name: counted[name] for name in COUNTED},
                "shared_years": arm.shared_years,
                "shares_with": None if arm.parent is None else design.arms[arm.parent].label,
                "outcomes": dict(zip(design.outcomes, means[place :: len(design.arms)], strict=True)),
            }
        )
    return arms


def _earlier_games(study: Study) -> Row | None:
    """Where several versions played: each arm's games that an earlier one had a part in, beside the others."""
    design = study.design
    versions = sorted({each for summary in study.summaries.values() for each in summary.versions}, key=version_order)
    if len(versions) < 2:
        return None
    arms: list[Row] = [{"arm": arm.label} for arm in design.arms]
    for place, row in enumerate(arms):
        for part, is_later in (("earlier", False), ("later", True)):
            games = [g for g in _of_arm(study, place) if g.finished and (g.versions[0] == versions[-1]) == is_later]
            values = {name: [game.values.get(name) for game in games if not game.mixed] for name in design.outcomes}
            means = {name: mean([value for value in each if value is not None]) for name, each in values.items()}
            row[part] = {"games": len(games), "means": means}
    rules = changed_rules(versions[0], versions[-1], (arm.readable for arm in design.arms))
    return {"versions": versions, "rules": rules, "arms": arms}


def _notes_on_versions(earlier: Row) -> list[str]:
    def in_words(part: Row) -> str:
        means = ", ".join(f"{name} {value:.4g}" for name, value in part["means"].items() if value is not None)
        return f"{part['games']}{f' ({means})' if means else ''}"

    *before, latest = earlier["versions"]
    return [
        f"Earlier games were begun by agirace {' or '.join(before)}, and later ones by {latest}. The comparisons pool "
        f"both. What changed for these games: {' '.join(earlier['rules']) or 'no rule.'}",
        *(
            f"{arm['arm']}: earlier games {in_words(arm['earlier'])}; later games {in_words(arm['later'])}."
            for arm in earlier["arms"]
        ),
    ]


def _notes(study: Study) -> list[str]:
    design, notes = study.design, list(study.design.notes)
    finished = [summary for summary in study.summaries.values() if summary.finished]
    if len(finished) < design.size:
        notes.append(
            f"{design.size - len(finished)} of {design.size} games are unfinished. A comparison uses the replicates "
            "in which its games finished, which biases it if games stop for a reason tied to their outcome."
        )
    if mixed := sum(bool(summary.mixed) for summary in finished):
        notes.append(
            f"{mixed} finished games are mixed: a seat changed hands. Every mean and comparison leaves them out."
        )
        finished = [summary for summary in finished if not summary.mixed]
    for name in design.outcomes:
        if unmeasured := sum(name not in summary.values for summary in finished):
            notes.append(
                f"'{name}' has not been measured in {unmeasured} finished games. "
                f"Name its function again: agirace measure {study.directory} FILE.py:FUNCTION"
            )
        elif undefined := sum(summary.values[name] is None for summary in finished):
            notes.append(f"'{name}' has no value in {undefined} finished games, which its comparisons leave out.")
    mended = [name for name in design.outcomes if name not in design.own_outcomes and is_mended(name)]
    if mended and design.version == "0.1.0":
        notes.append(
            f"Measured anew from the journals, since agirace 0.1.0 counted these otherwise: {', '.join(mended)}. "
            "Conduct is now the first legal draft, and a missing turn or one with no choice is no occasion."
        )
    fixed = design.tests_responses and not design.rotated and any(summary.by_lab for summary in finished)
    if fixed and any(len(set(arm.labs.values())) > 1 for arm in design.arms):
        notes.append("Each model kept its seats, so its response cannot be told from theirs. Use `rotate: true`.")
    cautions = {
        "replicates": "P-values do not allow for a look at the results before that.",
        "cast": "Games before and after that had different players.",
        "settings": "Games before and after that had different limits on replies.",
        "outcomes": "They were not planned, so treat them as exploratory.",
    }
    notes += [f"After {each.finished} games, {each.detail}. {cautions[each.what]}" for each in design.amendments]
    return notes


def _methods(study: Study, tests: int) -> dict[str, Any]:
    design, summaries = study.design, study.summaries.values()
    setups = [arm.setup for arm in design.arms]
    called = sorted(time for summary in summaries for time in summary.called)
    reported: dict[str, set[str]] = {spec: set() for spec in study.players}
    for summary in summaries:
        for spec, names in summary.reported.items():
            reported[spec].update(names)
    return {
        "version": design.version,
        "created": design.created,
        "first_call": called[0] if called else None,
        "last_call": called[-1] if called else None,
        "seed": design.seed,
        "worlds": list(dict.fromkeys(setup["world"]["name"] for setup in setups)),
        "scenarios": list(dict.fromkeys(setup["scenario"]["name"] for setup in setups)),
        "years": sorted({setup["years"] for setup in setups}),
        **unit_field(setup["world"] for setup in setups),
        "cast": setups[0]["cast"],
        "players": {spec: sorted(names) for spec, names in reported.items()},
        "settings": _common([setup["overrides"] for setup in setups]),
        "own_prompts": any(setup["prompts"] for setup in setups),
        "rotated": design.rotated,
        "ranges": to_builtins(design.ranges),
        "batch": design.access.batch,
        "years_played": sum(summary.years - summary.shared_years for summary in summaries),
        "years_shared": sum(summary.shared_years for summary in summaries),
        "tests": tests,
        "alpha": statistics.ALPHA,
        "statistics": METHOD + _BY_LAB * design.by_lab + _REGRESSION * bool(design.ranges),
    }


def _common(mappings: list[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in mappings[0].items() if all(each.get(key) == value for each in mappings)}


def trajectories(study: Study, name: str, by: str | None = "arm") -> list[Row]:
    """One line for each arm, for each level of the factor `by`, or with None for the whole study."""
    design = study.design
    if by not in ("arm", None, *design.factors):
        raise BadInput(f"by: the study has no factor '{by}'. {suggest(by or '', ['arm', *design.factors])}")
    if name not in (*design.outcomes, ALWAYS):
        outcome(name, design.arms[0].readable)
    summarise, lines = Summariser(design, [name]), dict[str, list[dict[int, Array]]]()
    for place, arm in enumerate(design.arms):
        label = arm.label if by == "arm" else arm.levels[by] if by else "all"
        lines.setdefault(label, []).append(_yearly(study, place, summarise.outcomes(place).get(name)))
    rows = []
    for label, arms in lines.items():
        for year in (year for year in arms[0] if all(year in arm for arm in arms)):
            found = mean_of(np.column_stack([arm[year] for arm in arms]))
            del found["sd"]
            rows.append({"arm": label, "year": year, **found})
    return rows


def _yearly(study: Study, arm: int, measured: Outcome | None) -> dict[int, Array]:
    """By year, each replicate's value. A game that ended early keeps its last state, or only survivors would show."""
    if not measured:
        return {}
    setup = study.design.arms[arm].setup
    values = np.full((setup["years"], study.design.replicates), np.nan)
    judged_once, unjudged = not study.design.arms[arm].readable.rules.settings.jury.scores_yearly, 0
    for summary in _of_arm(study, arm):
        series = summary.series.get(measured.name)
        if series is None and summary.finished:
            series = measured.series(Run.open(summary.game.folder(study.directory)).years)
        if series and not summary.mixed:
            after = series[-1] if measured.lasts else None
            values[:, summary.game.replicate - 1] = series + [after] * (len(values) - len(series))
            if judged_once and after is not None and set(series[:-1]) == {None}:
                unjudged = max(unjudged, len(series) - 1)
    values[:unjudged] = np.nan  # or those years would show only the games that had ended
    return {} if np.isnan(values).all() else dict(enumerate(values, first_step(setup["world"])))
