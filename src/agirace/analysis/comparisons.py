"""Every test that a study's design calls for, on one outcome's values, and their correction as one family."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agirace.analysis.design import ROTATION, Design
from agirace.analysis.statistics import ALPHA, Array, contrast, holm, slopes

Row = dict[str, Any]


def factor_tests(factors: Mapping[str, list[str]], values: Array, *, binary: bool = False) -> Iterator[Row]:
    """Contrasts and two-way interactions. `values` has a row for each replicate, and the arms in crossing order."""
    grid = values.reshape(len(values), *map(len, factors.values()))
    axes = {name: axis for axis, name in enumerate(factors, 1) if name != ROTATION}

    def cells(*corners: dict[str, int]) -> Array:
        picked = [grid[:, *(corner.get(name, slice(None)) for name in factors)] for corner in corners]
        return np.stack([each.reshape(len(values), -1) for each in picked])

    def named(name: str, place: int, prefix: str = "") -> Row:
        levels = factors[name]
        return {f"{prefix}factor": name, f"{prefix}level": levels[place], f"{prefix}reference": levels[0]}

    for name in axes:
        for place in range(1, len(factors[name])):
            found = contrast(cells({name: place}, {name: 0}), [1, -1], binary=binary)
            yield {"kind": "factor", **named(name, place), **found._asdict()}
    for one, other in combinations(axes, 2):
        for a, b in product(range(1, len(factors[one])), range(1, len(factors[other]))):
            corners = [{one: x, other: y} for x, y in product((a, 0), (b, 0))]
            found = contrast(cells(*corners), [1, -1, -1, 1], binary=binary)
            yield {"kind": "interaction", **named(one, a), **named(other, b, "other_"), **found._asdict()}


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
