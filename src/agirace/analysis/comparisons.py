"""Every test that a study's design calls for, on one outcome's values, and their correction as one family."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agirace.analysis.design import ROTATION, Design
from agirace.analysis.statistics import ALPHA, Array, contrast, holm, slopes

Row = dict[str, Any]
SIMPLE = "simple effect"


def factor_tests(factors: Mapping[str, list[str]], values: Array, *, binary: bool = False) -> Iterator[Row]:
    """Contrasts and two-way interactions. `values` has a row for each replicate, and the arms in crossing order."""
    names = [name for name in factors if name != ROTATION]

    def cells(*corners: dict[str, int]) -> Array:
        return _cells(factors, values, *corners)

    for name, place in _steps(factors):
        found = contrast(cells({name: place}, {name: 0}), [1, -1], binary=binary)
        yield {"kind": "factor", **_named(factors, name, place), **found._asdict()}
    for one, other in combinations(names, 2):
        for a, b in product(range(1, len(factors[one])), range(1, len(factors[other]))):
            corners = [{one: x, other: y} for x, y in product((a, 0), (b, 0))]
            found = contrast(cells(*corners), [1, -1, -1, 1], binary=binary)
            named = _named(factors, one, a) | _named(factors, other, b, "other_")
            yield {"kind": "interaction", **named, **found._asdict()}


def _steps(factors: Mapping[str, list[str]]) -> list[tuple[str, int]]:
    return [(name, place) for name, levels in factors.items() if name != ROTATION for place in range(1, len(levels))]


def _cells(factors: Mapping[str, list[str]], values: NDArray[Any], *corners: dict[str, int]) -> NDArray[Any]:
    """By corner, replicate and combination of the factors that the corners leave open."""
    grid = values.reshape(len(values), *map(len, factors.values()))
    picked = [grid[:, *(corner.get(name, slice(None)) for name in factors)] for corner in corners]
    return np.stack([each.reshape(len(values), -1) for each in picked])


def _named(factors: Mapping[str, list[str]], name: str, place: int, prefix: str = "") -> Row:
    levels = factors[name]
    return {f"{prefix}factor": name, f"{prefix}level": levels[place], f"{prefix}reference": levels[0]}


def seating(design: Design) -> dict[str, dict[str, Array]]:
    """For each model and each seat, one row of arms: 0 where the design has it, and NaN elsewhere."""
    casts = [arm.labs for arm in design.arms]
    return {
        kind: {
            level: np.array([[0.0 if level in cast else np.nan for cast in held]])
            for level in dict.fromkeys(level for cast in held for level in cast)
        }
        for kind, held in (("model", [[*cast.values()] for cast in casts]), ("seat", [[*cast] for cast in casts]))
    }


def response_tests(design: Design, kind: str, by_level: Mapping[str, Array], *, binary: bool) -> Iterator[Row]:
    """Each factor's simple effect on each model or seat, and how that differs from its effect on the first.

    A level's seats are averaged within a game and its games within a replicate, which is the independent unit.
    """
    if kind in design.factors or len(by_level) < 2:
        return
    factors, planned, first = design.factors, seating(design)[kind], next(iter(by_level))
    casts = np.array([[repr(arm.labs) for arm in design.arms]])
    # A model that was replaced is no longer in the design.
    seated = {level: planned.get(level, values) for level, values in by_level.items()}
    for name, place in _steps(factors):
        ends = {name: place}, {name: 0}
        # Where a factor moves the players, a model's change of seat or of rivals would pass for its response.
        alike = np.equal(*_cells(factors, casts, *ends))[0] | (kind == "seat")
        for level, values in by_level.items():
            named = _named(factors, name, place) | {"other_factor": kind, "other_level": level}
            for test, reference in [(SIMPLE, None), *[("interaction", first)] * (level != first)]:
                arms = whole_rotations(design, seated[level] - seated[reference or level])
                strata = _cells(factors, arms[None], *ends).all(axis=(0, 1)) & alike
                if strata.any():
                    sides = [values, by_level[reference]] if reference else [values]
                    cells = np.concatenate([_cells(factors, each, *ends) for each in sides])[..., strata]
                    found = contrast(cells, [1, -1, -1, 1][: len(cells)], binary=binary, games=2)
                    yield {"kind": test, **named, "other_reference": reference, **found._asdict()}


def whole_rotations(design: Design, values: Array) -> NDArray[np.bool_]:
    """Marks the arms that have a value, with all their rotations: one left out would let the seats pass for models."""
    period = len(design.factors[ROTATION]) if ROTATION in design.factors else 1
    return np.repeat(~np.isnan(values).all(axis=0).reshape(-1, period).all(axis=1), period)


def within_game_tests(design: Design, kind: str, by_level: Mapping[str, Array], *, binary: bool) -> Iterator[Row]:
    """Each model, or each seat, against the first in the same games. Only arms that have both take part."""
    (reference, base), *others = by_level.items()
    for level, values in others:
        arms = whole_rotations(design, values - base)
        found = contrast(np.stack([values[:, arms], base[:, arms]]), [1, -1], binary=binary, games=1)
        yield {"kind": kind, "factor": kind, "level": level, "reference": reference, **found._asdict()}


def outcome_tests(
    design: Design, values: Array, by_lab: Mapping[str, Mapping[str, Array]], *, binary: bool = False
) -> Iterator[Row]:
    """`by_lab` holds the values of each model and of each seat, if the outcome is a lab's."""
    yield from factor_tests(design.factors, values, binary=binary)
    for kind, by_level in by_lab.items():
        if design.rotated:
            yield from within_game_tests(design, kind, by_level, binary=binary)
        if design.tests_responses:
            yield from response_tests(design, kind, by_level, binary=binary)
    if design.ranges:
        yield from assumption_tests(design, values)


def assumption_tests(design: Design, values: Array) -> Iterator[Row]:
    """From the low end of each range to its high end, the largest effect first."""
    drawn = np.array([list(design.assumptions(number).values()) for number in range(1, len(values) + 1)], float)
    low, high = np.array([(each.low, each.high) for each in design.ranges]).T
    found = slopes((drawn - low) / (high - low), values.mean(axis=1), len(design.arms))
    ranked = sorted(zip(design.ranges, found, strict=True), key=lambda pair: -abs(pair[1].estimate or 0))
    for rank, (each, slope) in enumerate(ranked, 1):
        names = {"factor": each.key, "level": f"{each.high:g}", "reference": f"{each.low:g}"}
        yield {"kind": "assumption", **names, "rank": rank if slope.estimate else None, **slope._asdict()}


def correct(rows: list[Row], verdict: str = "significant") -> None:
    """Add Holm's `p_adjusted` to each row and, under the key `verdict`, whether it is below ALPHA."""
    adjusted = iter(holm([row["p"] for row in rows if row["p"] is not None]))
    for row in rows:
        row["p_adjusted"] = None if row["p"] is None else next(adjusted)
        row[verdict] = row["p_adjusted"] is not None and row["p_adjusted"] < ALPHA
