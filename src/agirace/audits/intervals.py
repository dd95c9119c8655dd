"""Estimates with 95% intervals that stay honest with few games: a jackknife over clusters, and Student's t."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from agirace.analysis.statistics import ALPHA, TOO_FEW

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Estimate = dict[str, Any]
_NOTHING = 1e-9


def slope(y: Floats, x: Floats, clusters: Ints, years: Ints) -> Estimate:
    """Least squares through the origin. Where `x` is all ones, that is the mean."""
    products, squares = x * y, x * x
    used = squares > _NOTHING
    products, squares = products[used], squares[used]
    groups, basis = _groups(clusters[used], years[used])
    if not len(products):
        return _estimate(None, None, 0, groups, basis)

    def error(by: Ints) -> float:
        sums, weights = np.bincount(by, products), np.bincount(by, squares)
        return _jackknife((sums.sum() - sums) / (weights.sum() - weights))

    # A few clusters of whole-number scores can agree by luck, so the error is never less than that of the rows.
    spread = max(error(groups), error(np.arange(len(groups)))) if groups.max() else None
    return _estimate(products.sum() / squares.sum(), spread, len(products), groups, basis)


def average(values: Floats, clusters: Ints, years: Ints) -> Estimate:
    return slope(values, np.ones_like(values), clusters, years)


def alpha(counts: Floats, sums: Floats, squares: Floats, clusters: Ints, years: Ints) -> Estimate:
    """Krippendorff's interval alpha, from each unit's number of scores (two or more), their sum and sum of squares.

    The krippendorff library builds an array of units × values × values: gigabytes for a thousand games.
    """
    groups, basis = _groups(clusters, years)
    disputed = (counts * squares - sums**2) / (counts - 1)
    parts = np.array([np.bincount(groups, each) for each in (counts, sums, squares, disputed)], dtype=float)

    def of(totals: Floats) -> Floats:
        count, total, square, disagreement = totals
        spread = count * square - total**2
        return np.asarray(1 - (count - 1) * disagreement / np.where(spread > _NOTHING * count * square, spread, np.nan))

    whole = parts.sum(axis=1, keepdims=True)
    if np.isnan(value := of(whole)[0]):
        return within(_estimate(None, None, len(counts), groups, basis))
    error = _jackknife(of(whole - parts)) if groups.max() else np.nan
    return within(_estimate(value, None if np.isnan(error) else error, len(counts), groups, basis), 1.0, -1.0)


def within(found: Estimate, top: float = inf, bottom: float = 0.0) -> Estimate:
    """For a level rather than an effect: clip its interval to the possible range, and drop its p-value."""
    ends = (
        {}
        if found["ci_low"] is None
        else {"ci_low": max(found["ci_low"], bottom), "ci_high": min(found["ci_high"], top)}
    )
    return {key: value for key, value in found.items() if key != "p"} | ends


def _groups(clusters: Ints, years: Ints) -> tuple[Ints, str]:
    """The jackknife's groups and their name: clusters of games or, with only one cluster, its years."""
    alone = not len(clusters) or clusters.min() == clusters.max()
    return np.unique(years if alone else clusters, return_inverse=True)[1], "years" if alone else "games"


def _jackknife(left_out: Floats) -> float:
    return float(np.sqrt((len(left_out) - 1) * left_out.var()))


def _estimate(value: float | None, error: float | None, count: int, groups: Ints, basis: str) -> Estimate:
    clusters = int(groups.max(initial=-1)) + 1
    found: Estimate = {"estimate": None if value is None else float(value), "ci_low": None, "ci_high": None, "p": None}
    if value is None or error is None:
        return found | {"n": count, "clusters": clusters, "basis": TOO_FEW}
    margin = stdtrit(clusters - 1, 1 - ALPHA / 2) * error
    p = 1.0 if abs(value) < _NOTHING else 2 * stdtr(clusters - 1, -abs(value) / error) if error else 0.0
    found |= {"ci_low": float(value - margin), "ci_high": float(value + margin), "p": float(p)}
    return found | {"n": count, "clusters": clusters, "basis": basis}
