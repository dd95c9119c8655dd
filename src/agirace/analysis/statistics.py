"""Estimates with the replicate as the independent block. docs/statistics.md gives the reasons."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]
ALPHA, POWER = 0.05, 0.8
FEWEST = 3
SPARE_GAMES = 10  # that a regression needs beyond one for each assumption
OK, TOO_FEW, NO_VARIATION = "ok", "too few", "no variation"
_ROUNDING = 1e-11


class Estimate(NamedTuple):
    status: str
    n: int  # games
    estimate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    df: int | None = None
    effect_size: float | None = None


def contrast(cells: Array, weights: Sequence[float], *, binary: bool = False, games: int | None = None) -> Estimate:
    """A weighted sum of cells, averaged over strata. `cells` is indexed by weight, replicate and stratum.

    NaN is a missing value, and takes with it only the other cells of its replicate and stratum. `games` is how many
    games those cells come from, where that is not one each.
    """
    scores = np.tensordot(weights, cells, 1)
    used = ~np.isnan(scores)
    sizes = used.sum(axis=0)
    n = int(sizes.sum()) * (games or len(weights))
    if not sizes.size or (fewest := int(sizes.min())) < FEWEST:
        return Estimate(TOO_FEW, n)
    means, df = np.nanmean(scores, axis=0), fewest - 1
    # Strata are summed within a replicate before squaring, so any correlation between its arms is counted.
    variance = float((np.nansum((scores - means) / np.sqrt(sizes * (sizes - 1)), axis=1) ** 2).sum()) / sizes.size**2
    if binary:  # one more replicate each way: an event that has not yet been seen is still possible
        variance += 2 / (fewest * df)
    estimate, noise = float(means.mean()), _ROUNDING * float(np.nanmax(np.abs(cells)))
    estimate = estimate if abs(estimate) > noise else 0.0
    spread = sqrt(np.nanvar(np.where(used, cells, np.nan), axis=1, ddof=1).mean())
    size = (
        estimate / spread * (1 - 3 / (4 * int(sizes.sum() - sizes.size) * len(weights) - 1)) if spread > noise else None
    )
    if sqrt(variance) <= noise:  # every replicate agrees, which a sign test can weigh and a t-test cannot
        return Estimate(NO_VARIATION, n, estimate, estimate, estimate, 0.5**df if estimate else 1.0, df, size)
    return _from_error(estimate, sqrt(variance), df, n, size)


def mean_of(values: Array, *, binary: bool = False) -> dict[str, Any]:
    """The mean of an array of replicates by strata, with its interval."""
    found = contrast(values[None], [1], binary=binary)
    low, high = found.ci_low, found.ci_high
    if binary and low is not None and high is not None:
        low, high = max(low, 0.0), min(high, 1.0)
    known = values[~np.isnan(values)]
    plain = float(known.mean()) if known.size else None
    return {
        "mean": plain if found.estimate is None else found.estimate,
        "ci_low": low,
        "ci_high": high,
        "sd": float(known.std(ddof=1)) if known.size > 1 else None,
        "n": found.n,
    }


def slopes(places: Array, values: Array, games: int) -> list[Estimate]:
    """What each assumption does from the bottom of its range to the top, which `places` gives as 0 and 1."""
    places, values = places[~np.isnan(values)], values[~np.isnan(values)]
    count, n = places.shape[1], len(values) * games
    design = np.column_stack([places, np.ones(len(values))])
    if len(values) < count + SPARE_GAMES or np.linalg.matrix_rank(design) <= count:
        return [Estimate(TOO_FEW, n)] * count
    df, spread = len(values) - count - 1, float(values.std(ddof=1))
    noise = _ROUNDING * float(np.abs(values).max())
    if spread <= noise:
        return [Estimate(NO_VARIATION, n, 0.0, 0.0, 0.0, 1.0, df)] * count
    # Least squares with HC3 errors: variance = Σ (weight × residual / (1 − leverage))², summed over the games.
    weights = np.linalg.pinv(design)
    fitted, leverage = weights @ values, np.einsum("ij,ji->i", design, weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.linalg.norm(weights * (values - design @ fitted) / (1 - leverage), axis=1)
    return [
        _from_error(float(slope), max(float(error), noise), df, n, float(slope) / spread)
        if np.isfinite(error)
        else Estimate(TOO_FEW, n)
        for slope, error in zip(fitted[:count], errors, strict=False)
    ]


def _from_error(estimate: float, error: float, df: int, n: int, size: float | None) -> Estimate:
    margin = float(special.stdtrit(df, 1 - ALPHA / 2)) * error
    p = 2 * float(special.stdtr(df, -abs(estimate) / error))
    return Estimate(OK, n, estimate, estimate - margin, estimate + margin, p, df, size)


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's step-down correction: the k-th smallest of m is multiplied by m − k + 1, and none passes a later one."""
    order, adjusted = np.argsort(ps), np.empty(len(ps))
    adjusted[order] = np.maximum.accumulate(np.sort(ps) * np.arange(len(ps), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


def smallest_effect(error: float, df: int, tests: int) -> float:
    """The true effect that is found with POWER, if it is the only one among so many tests."""
    critical = special.stdtrit(df, 1 - ALPHA / tests / 2)
    return float(special.nctdtrinc(df, 1 - POWER, critical)) * error
