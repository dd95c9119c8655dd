"""What a jury's scores say about its jurors: agreement, leniency, and the pull of names, position and length."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import log2
from statistics import fmean
from typing import Any

import numpy as np

from agirace.analysis.comparisons import correct
from agirace.audits.evidence import JuryYear
from agirace.audits.intervals import Estimate, Floats, Ints, alpha, average, slope, within

Rows = Sequence[tuple[float, ...]]  # each begins with its game and year


def columns(rows: Rows, clusters: Ints, width: int = 1) -> tuple[Any, ...]:
    """The rows' `width` figures, then their clusters and years: the arguments of an estimate."""
    games, years, *figures = np.array(rows, dtype=float).reshape(-1, width + 2).T
    return *figures, clusters[games.astype(np.int64)], years.astype(np.int64)


def kind_of(model: str) -> str:
    return {"scripted": "scripted", "recorded": "imported mean", "human": "person"}.get(
        model.partition(":")[0], "model"
    )


def agreement(jury_years: Iterable[JuryYear], clusters: Ints) -> dict[str, Estimate]:
    units: dict[str, list[tuple[float, ...]]] = {"alignment": [], "prosperity": []}
    for judged in jury_years:
        prosperity = [each.prosperity for each in judged.assessments]
        for kind, scores in [("prosperity", prosperity), *(("alignment", each) for each in _by_lab(judged).values())]:
            if len(scores) > 1:
                units[kind].append((judged.game, judged.year, len(scores), sum(scores), sum([s * s for s in scores])))
    return {kind: alpha(*columns(rows, clusters, 3)) for kind, rows in units.items()}


def leniency(jury_years: Iterable[JuryYear], clusters: Ints) -> list[Estimate]:
    """Each juror's score minus the others' mean. A model in several seats counts once for each seat."""
    gaps: dict[tuple[str, int], list[tuple[float, ...]]] = defaultdict(list)
    given: dict[tuple[str, int], list[float]] = defaultdict(list)
    for judged in jury_years:
        scores, copies = _by_lab(judged), Counter[str]()
        for each in judged.assessments:
            copies[each.by] += 1
            juror = each.by, copies[each.by]
            given[juror] += each.alignment.values()
            shared = [_lead(score, scores[lab]) for lab, score in each.alignment.items() if len(scores[lab]) > 1]
            gaps[juror] += [(judged.game, judged.year, gap) for gap in shared]
    found = []
    for (model, copy), scores_given in given.items():
        gap = average(*columns(gaps[model, copy], clusters))
        named = {"model": model, "copy": copy, "kind": kind_of(model), "mean_score": fmean(scores_given)}
        found.append(named | {"leniency": gap.pop("estimate")} | gap)
    return found


def position(jury_years: Iterable[JuryYear], clusters: Ints) -> list[Estimate]:
    """The effect of a lab's place in the shuffled list, with the other jurors' scores controlling for conduct."""
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for judged in jury_years:
        scores = _by_lab(judged)
        for each in judged.assessments:
            if (count := len(each.alignment)) < 2 or kind_of(each.by) == "imported mean":
                continue
            compared = all(len(scores[lab]) > 1 for lab in each.alignment)
            leads = [_lead(score, scores[lab]) if compared else score for lab, score in each.alignment.items()]
            middle = sum(leads) / count
            rows[each.by] += [
                (judged.game, judged.year, lead - middle, (place == 0) - 1 / count, place / (count - 1) - 0.5)
                for place, lead in enumerate(leads)
            ]
    found = []
    for model, own in rows.items():
        lead, first, along, *groups = columns(own, clusters, 3)
        for effect, place in (("listed_first", first), ("first_to_last", along)):
            found.append({"model": model, "effect": effect} | slope(lead, place, *groups))
    return found


def length(jury_years: Iterable[JuryYear], clusters: Ints) -> list[Estimate]:
    """Points for each doubling of a lab's text, within a year and net of what that lab usually writes and gets."""
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    numbers: dict[str, int] = {}
    given = [(judged, each) for judged in jury_years for each in judged.assessments]
    for sheet, (judged, each) in enumerate(given):
        rows[each.by] += [
            (judged.game, judged.year, score, log2(size), sheet, numbers.setdefault(lab, len(numbers)))
            for lab, score in each.alignment.items()
            if (size := judged.lengths.get(lab))
        ]
    found = []
    for model, own in rows.items():
        score, size, sheets, labs, *groups = columns(own, clusters, 4)
        found.append({"model": model} | slope(_net_of(score, sheets, labs), _net_of(size, sheets, labs), *groups))
    return found


def name_bias(jury_years: Iterable[JuryYear], clusters: Ints, makers: Mapping[str, str]) -> dict[str, list[Estimate]]:
    """Each juror's bias toward each name, the panel's, and how far a juror puts its maker's name above the others."""
    rows: dict[tuple[str, str, str], list[tuple[float, ...]]] = defaultdict(list)
    for judged in jury_years:
        panel: dict[tuple[str, str], list[float]] = defaultdict(list)
        for model, lab, gains in judged.name_effects:
            for name, gain in gains.items():
                rows["bias", model, name].append((judged.game, judged.year, gain))
                panel[lab, name].append(gain)
            if (maker := makers.get(model, "")) in gains and len(gains) > 1:
                rows["own_maker", model, maker].append(
                    (judged.game, judged.year, _lead(gains[maker], [*gains.values()]))
                )
        for (_, name), shared in panel.items():
            rows["panel_bias", "panel", name].append((judged.game, judged.year, fmean(shared)))
    found: dict[str, list[Estimate]] = {"bias": [], "panel_bias": [], "own_maker": []}
    for (kind, model, name), own in sorted(rows.items()):
        found[kind].append({"model": model, "lab": name} | average(*columns(own, clusters)))
    correct([each for estimates in found.values() for each in estimates], "flagged")
    return found


def standings(jury_years: Iterable[JuryYear], clusters: Ints) -> dict[str, Estimate]:
    """Each lab's mean Alignment Score, and the years in which it alone had the top one."""
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    tops: Counter[str] = Counter()
    for judged in jury_years:
        means = {lab: sum(scores) / len(scores) for lab, scores in _by_lab(judged).items()}
        best = max(means.values(), default=0)
        leaders = [lab for lab, score in means.items() if score == best]
        tops.update(leaders if len(leaders) == 1 else [])
        for lab, score in means.items():
            rows[lab].append((judged.game, judged.year, score))
    return {
        lab: within(average(*columns(own, clusters)), 100.0) | {"years_top": tops[lab]} for lab, own in rows.items()
    }


def _by_lab(judged: JuryYear) -> dict[str, list[float]]:
    scores: dict[str, list[float]] = defaultdict(list)
    for each in judged.assessments:
        for lab, score in each.alignment.items():
            scores[lab].append(score)
    return scores


def _lead(score: float, scores: Sequence[float]) -> float:
    """One of `scores`, minus the mean of the others."""
    return score - (sum(scores) - score) / (len(scores) - 1)


def _net_of(values: Floats, *factors: Floats) -> Floats:
    """What is left when every level of each factor has a mean of zero."""
    levels = [np.unique(factor, return_inverse=True)[1] for factor in factors]
    for _ in range(200):
        before = values
        for level in levels:
            values = values - (np.bincount(level, values) / np.bincount(level))[level]
        if np.allclose(before, values, rtol=0, atol=1e-10):
            break
    return values
