import krippendorff
import numpy as np
import pytest
from scipy import stats

import agirace
from agirace.audits import intervals, jurors
from agirace.audits.evidence import JuryYear
from agirace.rules.records import Assessment
from benchmarks.audits import simulated_audits
from tests.audits.support import LABS, PANEL, juror, play

STUDY = {"game": {"years": 2}, "factors": {"scenario": ["baseline_2026", "tariff_escalation"]}, "replicates": 3}


def test_alpha_agrees_with_the_library_where_scores_are_missing():
    luck = np.random.default_rng(0)
    scores = (luck.normal(60, 8, 40) + luck.normal(0, 5, (3, 40))).round()
    scores[luck.random(scores.shape) < 0.25] = np.nan
    jury_years = [
        JuryYear(unit % 5, 0, [Assessment("", "", "", 0, {"a": s}) for s in column if not np.isnan(s)], {})
        for unit, column in enumerate(scores.T)
    ]
    found = jurors.agreement(jury_years, np.arange(5))
    assert found["alignment"]["estimate"] == pytest.approx(krippendorff.alpha(scores, level_of_measurement="interval"))
    assert found["alignment"]["ci_low"] < found["alignment"]["estimate"] < found["alignment"]["ci_high"]
    assert found["prosperity"]["estimate"] is None  # all the same, so agreement is undefined


def test_an_interval_is_students_over_the_games_means():
    means = np.array([1.0, 4.0, 9.0])
    found = intervals.average(np.repeat(means, 50), np.repeat(np.arange(3), 50), np.zeros(150, int))
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


def test_games_that_agree_by_luck_are_not_taken_for_certainty():
    found = intervals.average(np.array([5.0, -3, 6, -4]), np.array([0, 0, 1, 1]), np.zeros(4, int))
    assert found["ci_low"] < 0 < found["ci_high"]


def test_unbiased_panels_are_flagged_no_more_often_than_chance_allows():
    audits = list(simulated_audits(150, games=4, years=2, planted=0))
    assert sum(any(each["flagged"] for each in found) for found in audits) <= 0.05 * len(audits)
    assert np.mean([each["ci_low"] <= 0 <= each["ci_high"] for found in audits for each in found]) >= 0.94


def test_leniency_position_and_length_are_told_apart(server):
    def bias(call, lab, place):
        return {"claude-fond": 10, "fair": 6 * (place == 0), "harsh": 0}[call.model]

    server.respond = juror(bias)
    agirace.rejudge(play("old", 8), out="new", jury_model=PANEL, base_url=server.url)
    found = agirace.audit("new")
    assert [each["leniency"] for each in found["jurors"]] == pytest.approx([9.25, -3.5, -5.75])
    first = {each["model"]: each for each in found["position"] if each["effect"] == "listed_first"}
    assert first["local:fair"]["estimate"] == pytest.approx(6)
    assert [model for model, each in first.items() if each["flagged"]] == ["local:fair"]
    assert found["bias"] == [] and found["agreement"] < 0.5


def test_length_is_measured_net_of_what_a_lab_usually_writes_and_gets():
    luck, jury_years = np.random.default_rng(0), []
    for game in range(10):
        doublings = {lab: 8 + rank + int(luck.integers(3)) for rank, lab in enumerate(LABS)}
        scores = {lab: 2.0 * doublings[lab] + 10 * rank + game for rank, lab in enumerate(LABS)}
        jury_years.append(
            JuryYear(game, 0, [Assessment("", "j", "", 0, scores)], {k: 2**v for k, v in doublings.items()})
        )
    assert jurors.length(jury_years, np.arange(10))[0]["estimate"] == pytest.approx(2)


def test_forks_and_copies_are_one_cluster_and_their_shared_years_count_once():
    agirace.run(out="all/game", years=3)
    agirace.fork("all/game", 2028, out="all/fork", seed=7)
    agirace.rejudge("all/game", out="all/copy")
    found = agirace.audit("all")
    assert (found["games"], found["clusters"], found["years"]) == (3, 1, 4)
    assert found["jurors"][0]["basis"] == "years" and found["conduct_intervals"]["openai"]["attacks"]["n"] == 2


def test_a_studys_arms_cluster_by_replicate_even_when_rejudged(server):
    design = STUDY | {"factors": {"messages.enabled": [True, False]}, "game": {"years": 1}, "replicates": 2}
    agirace.study(design, out="study", model="local:lab", jury_model="local:j", base_url=server.url)
    agirace.rejudge("study", out="again", set={"jury.blind": True})
    assert [(found["games"], found["clusters"]) for found in map(agirace.audit, ("study", "again"))] == [(4, 2)] * 2


def test_one_year_of_one_game_gives_no_interval(cli):
    play("one", 1, years=1)
    found = cli("audit", "one", "--json").json
    assert {(each["basis"], each["ci_low"], each["flagged"]) for each in found["jurors"]} == {("too few", None, False)}
    assert found["scripted"] and {each["kind"] for each in found["jurors"]} == {"scripted"}
    assert "too few" in (text := cli("audit", "one").out) and "not language models" in text


def test_imported_games_are_audited_and_their_gaps_named(cli, published):
    for game in ("run_050", "run_052", "run_060"):
        files = published(game)
        agirace.import_log(files.pop("log"), out=f"imported/{game}", **files)
    found = cli("audit", "imported", "--json").json
    assert (found["clusters"], found["agreement"], found["position"], found["bias"]) == (3, None, [], [])
    assert [(each["kind"], each["leniency"]) for each in found["jurors"]] == [("imported mean", None)]
    assert found["alignment"]["anthropic"]["years_top"] == found["years"] == 9
    assert found["conduct"]["openai"]["jury_mentions"] > 0.8
    assert "kept only the panel's means" in cli("audit", "imported").out
    assert "Name a panel" in cli("rejudge", "imported", "--out", "new").err


def test_an_empty_folder_and_idle_options_are_refused(cli):
    assert "holds no run" in cli("audit", ".").err
    assert "only with --reader" in cli("audit", play("one", 1, years=1), "--budget", 1).err
