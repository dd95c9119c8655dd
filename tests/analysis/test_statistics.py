import json

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

from agirace.analysis.comparisons import correct, factor_tests
from agirace.analysis.statistics import contrast, holm, mean_of, slopes, smallest_effect

CROSSED = {"a": ["0", "1"], "b": ["x", "y"]}


def paired(level, reference, **options):
    return contrast(np.array([level, reference], float)[:, :, None], [1, -1], **options)


def test_a_complete_contrast_is_scipys_paired_test():
    level, reference = np.random.default_rng(0).normal([[62], [60]], [[5], [1]], (2, 12))
    found, expected = paired(level, reference), stats.ttest_rel(level, reference)
    assert (found.p, found.ci_low, found.ci_high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))
    cohen = (level.mean() - reference.mean()) / np.sqrt((level.var(ddof=1) + reference.var(ddof=1)) / 2)
    assert found.effect_size == pytest.approx(cohen * (1 - 3 / (4 * 22 - 1)))
    assert found.n == 24


def test_holm_is_that_of_statsmodels():
    ps = [0.01, 0.04, 0.03, 0.005, 0.04, 0.9, 1.0]
    assert holm(ps) == pytest.approx(multipletests(ps, method="holm")[1])
    assert holm([]) == []


def test_contrasts_average_over_the_other_factor_and_interactions_are_differences_of_differences():
    values = np.array([10, 11, 13, 19]) + np.random.default_rng(0).normal(0, 0.01, (5, 4))
    rows = list(factor_tests(CROSSED, values))
    assert [(row["kind"], row["factor"], row["level"]) for row in rows] == [
        ("factor", "a", "1"),
        ("factor", "b", "y"),
        ("interaction", "a", "1"),
    ]
    assert [row["estimate"] for row in rows] == pytest.approx([5.5, 3.5, 5], abs=0.03)


def test_a_missing_game_drops_only_its_partner_and_does_not_tilt_the_average():
    values = np.tile([0.0, 100, 1, 103], (6, 1))
    values[:3, 3] = np.nan
    first = next(factor_tests(CROSSED, values))
    assert (first["estimate"], first["n"]) == (2, 18)


def test_too_few_games_give_no_number():
    rows = list(factor_tests({"a": ["0", "1"]}, np.array([[1, 2], [3, 5], [4, np.nan]])))
    correct(rows)
    assert rows[0]["status"] == "too few"
    assert [rows[0][key] for key in ("estimate", "ci_low", "ci_high", "p_adjusted", "effect_size")] == [None] * 5
    json.dumps([rows, mean_of(np.full((4, 1), np.nan))], allow_nan=False)


def test_without_variation_the_evidence_is_that_of_a_sign_test():
    same, shifted = paired([0.1 + 0.2] * 4, [0.3] * 4), paired([1.1, 2.1, 3.1, 4.1], [1, 2, 3, 4])
    assert (same.status, same.estimate, same.p, same.effect_size) == ("no variation", 0, 1, None)
    assert (shifted.status, shifted.p) == ("no variation", stats.binomtest(4, 4).pvalue)


def test_an_event_never_seen_is_not_declared_impossible():
    assert paired([0] * 20, [0] * 20, binary=True).ci_high > 0.13
    found = mean_of(np.zeros((20, 1)), binary=True)
    assert (found["ci_low"], found["ci_high"]) == (0, pytest.approx(0.16, abs=0.02))


@pytest.mark.parametrize("shared", [0, 3])
def test_errors_are_held_with_unequal_variances_and_missing_games(shared):
    chance, alarms, covered = np.random.default_rng(shared), 0, 0
    for _ in range(400):
        values = chance.normal(0, shared, (12, 1)) + chance.normal(0, [1, 1, 4, 2], (12, 4))
        values[chance.random(values.shape) < 0.08] = np.nan
        rows = list(factor_tests(CROSSED, values))
        correct(rows)
        alarms += any(row["significant"] for row in rows)
        planted = next(factor_tests(CROSSED, values + np.array([0, 0, 3, 3])))
        covered += planted["ci_low"] <= 3 <= planted["ci_high"]
    assert alarms <= 0.065 * 400
    assert 0.93 * 400 <= covered < 400


def test_slopes_find_planted_effects_and_need_spare_games():
    chance = np.random.default_rng(0)
    places = chance.random((80, 3))
    values = places @ [4, 0, -2] + chance.normal(0, 0.2, 80)
    assert [each.estimate for each in slopes(places, values, 1)] == pytest.approx([4, 0, -2], abs=0.25)
    assert {each.status for each in slopes(places[:12], values[:12], 1)} == {"too few"}
    assert {each.status for each in slopes(places, np.ones(80), 1)} == {"no variation"}


@pytest.mark.parametrize(("games", "assumptions"), [(13, 3), (80, 1), (200, 20)])
def test_slopes_are_those_of_statsmodels_with_hc3_errors(games, assumptions):
    chance = np.random.default_rng(games)
    places = chance.random((games, assumptions))
    values = 50 + 3 * places[:, 0] + chance.normal(0, 0.1 + 2 * places[:, 0])
    fit = OLS(values, np.column_stack([places, np.ones(games)])).fit(cov_type="HC3", use_t=True)
    expected = np.column_stack([fit.params, fit.conf_int(), fit.pvalues])[:-1]
    found = [(each.estimate, each.ci_low, each.ci_high, each.p) for each in slopes(places, values, 1)]
    assert np.array(found) == pytest.approx(expected, rel=1e-8)


def test_the_smallest_effect_has_the_stated_power():
    effect = smallest_effect(14**-0.5, 13, tests=3)
    assert TTestPower().power(effect, 14, 0.05 / 3) == pytest.approx(0.8, abs=1e-4)
