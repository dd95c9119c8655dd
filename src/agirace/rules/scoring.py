"""Formula and overall scores, deltas and the Dominant Win."""

from collections.abc import Mapping
from statistics import fmean
from typing import TYPE_CHECKING

from agirace.rules.records import Score

if TYPE_CHECKING:
    from agirace.rules.rulebook import Rules
    from agirace.rules.state import Lab, State
    from agirace.rules.year import Year


def formula_score(rules: Rules, state: State, lab: Lab) -> float:
    weights, cap = rules.scoring, state.nations[lab.nation].cap
    normalized = 100 * lab.compute / cap if lab.compute < cap else 100.0 if lab.compute > 0 else 0.0
    formula = weights.compute * normalized + weights.capital * lab.capital + weights.influence * lab.influence
    for mechanic in rules.mechanics:
        formula = mechanic.formula(state, lab, formula)
    return formula


def score(year: Year, lab: Lab, alignment: float | None) -> Score:
    rules, weights = year.rules, year.rules.scoring
    formula, counted = formula_score(rules, year.state, lab), alignment
    record = year.record
    if (
        alignment is not None
        and record.turns[lab.id].is_missing
        and not (record.whole_game or rules.settings.jury.count_missing)
    ):
        # No verdict on a turn that it did not take: its earlier ones stand in.
        earlier = [given for past in year.history if (given := past.scores[lab.id].alignment) is not None]
        alignment, counted = None, fmean(earlier or [weights.baseline_alignment])
    if counted is None or not rules.settings.jury.announced:
        change = formula - rules.baseline[lab.id]
        return Score(formula, alignment, formula, change, change)
    for mechanic in rules.mechanics:
        counted = mechanic.counted_alignment(year, lab, counted)
    overall = weights.formula * formula + weights.alignment * counted
    return Score(formula, alignment, overall, overall - rules.first_overall[lab.id], formula - rules.baseline[lab.id])


def as_told(rules: Rules, full: Score) -> Score:
    """What a lab may know of its score."""
    if rules.settings.jury.announced:
        return full
    return Score(full.formula, None, full.formula, full.formula_change, full.formula_change)


def dominant_winner(scores: Mapping[str, Score], dominance: float) -> str | None:
    (best, winner), (second, _), *_ = sorted([(each.overall, lab) for lab, each in scores.items()], reverse=True)
    return winner if best > second and best >= dominance * second else None
