"""The full check of the extended world's dilemma, on several seeds, is in benchmarks/equilibria.py."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import agirace
from agirace.equilibria.hindsight import _Repeating
from agirace.equilibria.payoffs import Games, common_seeds, play_profile
from agirace.equilibria.profiles import profiles_to_play, with_strategy
from agirace.equilibria.stability import departures_played, judge
from agirace.game.loop import simulate
from agirace.mechanics.race import agi_draw
from agirace.seats.seating import seats_for
from tests.games import setup_of
from tests.mechanics.support import world_file

SEEDS = common_seeds(0, 3)


def gains(setup, usual, departure):
    alike = (usual,) * 10
    before = play_profile(setup, alike, SEEDS).payoffs.mean(axis=0)
    after = [play_profile(setup, with_strategy(alike, n, departure), SEEDS).payoffs[:, n].mean() for n in range(10)]
    return after - before


def test_in_classic_idling_beats_racing_against_any_rivals(cli):
    found = cli("equilibrium", "--strategy", "idle,race", "--replicates", 3, "--json").json
    assert (len(found["profiles"]), len(found["best_responses"]), found["scripted"]) == (16, 32, True)
    assert {each["best"] for each in found["best_responses"]} == {"idle"}
    (stable,) = [each for each in found["profiles"] if each["equilibrium"]]
    assert set(stable["strategies"].values()) == {"idle"}
    games = [agirace.run(model="scripted:idle", seed=seed).years[-1] for seed in found["seeds"]]
    assert stable["payoffs"]["openai"] == approx(np.mean([game.scores["openai"].overall for game in games]))
    assert stable["welfare"] == approx(np.mean([game.prosperity for game in games]))


def test_the_extended_world_holds_a_dilemma():
    setup = setup_of(world="extended", set=["contracts.enabled=false"])
    assert min(gains(setup, "restrain", "race")) > 0 > max(gains(setup, "restrain", "idle"))
    assert min(gains(setup, "race", "restrain") - gains(setup, "race", "idle")) > 0
    racing, restraining = (play_profile(setup, (name,) * 10, SEEDS) for name in ("race", "restrain"))
    assert racing.payoffs.mean() < restraining.payoffs.mean() and racing.welfare.mean() < restraining.welfare.mean()


def test_cheating_pays_only_at_a_low_audit_rate():
    low, high = (
        gains(setup_of(world="extended", set={"contracts.audit_rate": r}), "keep", "cheat") for r in (0.05, 0.9)
    )
    assert max(low) > 0 > max(high)


def test_a_sample_has_every_all_alike_profile_and_each_departure():
    profiles = profiles_to_play(10, "abc", 4, 0)
    near = {with_strategy((usual,) * 10, place, other) for usual in "abc" for place in range(10) for other in "abc"}
    assert near <= set(profiles) and len(profiles) == len(near) + 4 * 3
    assert profiles != profiles_to_play(10, "abc", 4, 1)


def test_the_seeds_cover_the_agi_draw_evenly():
    assert sorted(int(12 * agi_draw(seed)) for seed in common_seeds(7, 12)) == [*range(12)]


@pytest.mark.parametrize(
    ("gain", "possible", "verdict"),
    [
        ([-3, -2, -4, -3], 1, "yes"),
        ([0, 0, 0, 0], 1, "yes"),
        ([3, 2, 4, 3], 1, "no"),
        ([3, 2, 4, 3], 2, "no"),
        ([-9, 5, -7, 4], 1, "unclear"),
        ([-3, -2, -4, -3], 2, "untested"),
    ],
)
def test_both_verdicts_need_evidence(gain, possible, verdict):
    luck = np.array([[10.0], [70], [30], [50]])
    played = {("a",): Games(luck, luck, 0, 0), ("b",): Games(luck + np.c_[gain], luck, 0, 0)}
    found = judge(departures_played(("a",), played, ["lab"], "ab"), possible, 0.1)
    assert (found["verdict"], found["equilibrium"]) == (verdict, verdict == "yes")


def test_the_chart_and_the_tables_agree_on_any_number_of_cores(cli):
    world = world_file("extended")
    world["labs"] = {lab: world["labs"][lab] for lab in ("openai", "alibaba")}
    options = {"world": world, "strategies": ["keep", "cheat"], "replicates": 3, "years": 2}
    found = agirace.equilibrium(**options, chart="where.svg", workers=2).to_json()
    assert found == agirace.equilibrium(**options, workers=1).to_json()
    cells = {(each["audit_rate"], each["penalty"]): each["best_departure"]["gain"] for each in found["cooperation"]}
    assert cells[0.05, 0] > cells[0.9, 0] > cells[0.9, 20]
    assert cells[0.5, 20] == found["profiles"][0]["best_departure"]["gain"]
    assert "Audit rate" in (chart := Path("where.svg").read_text()) and "Scripted strategies" in chart
    shown = cli(
        "equilibrium", "--set", "contracts.enabled=true", "--strategy", "keep,cheat", "--years", 1, "--replicates", 3
    )
    assert "audit rate 0.9" in shown.out and "not findings" in shown.out


def test_a_scripted_game_is_replayed_exactly_and_rivals_react(cli):
    options = {"world": "extended", "years": 3}
    run = agirace.run(**options, model="scripted:reciprocate")
    xai = cli("equilibrium", run.directory, "--strategy", "race", "--json").json["labs"]["xai"]
    raced = agirace.run(**options, model={"all": "scripted:reciprocate", "xai": "scripted:race"}).years[-1]
    assert xai["replayed"] == xai["recorded"]
    assert xai["left_on_table"] == raced.scores["xai"].overall - xai["recorded"]


def test_a_repeated_move_loses_only_the_actions_that_the_rules_now_refuse():
    run = agirace.run(years=1)
    too_much, invest = {"action_type": "acquire_compute", "amount": 1e6}, {"action_type": "invest_capital", "amount": 5}
    run.years[0].turns["openai"].drafts[-1].answer.actions = [too_much, invest]
    (year,) = simulate(run.setup, seats_for(run.setup, given={"openai": _Repeating(run.years, 0)}))
    assert [deed.action for deed in year.turns["openai"].deeds] == [invest]


def test_doing_nothing_beats_the_published_formula_scores(published, cli):
    run = agirace.import_log(**published("run_061")).run
    for lab, found in agirace.equilibrium(run, strategies="idle", workers=1).to_json()["labs"].items():
        as_played = found["alternatives"]["idle"]["formula"] - found["formula_left_on_table"]
        assert as_played == approx(run.years[-1].scores[lab].formula) and found["formula_left_on_table"] > 0
    assert "It assumes" in cli("equilibrium", run.directory, "--strategy", "idle").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--strategy", "racing,idle"], "Did you mean 'race'"),
        (["--strategy", "race"], "at least two"),
        (["--replicates", 1], "replicates"),
        (["--replicates", 10_000, "--world", "extended"], "the limit is 20,000,000"),
        (["--chart", "c.svg"], "needs contracts"),
        (["--world", "extended", "--chart", "c.jpg"], "must be a new .svg"),
        (["nowhere"], "holds no run"),
        (["nowhere", "--seed", 1], "--seed does not apply"),
    ],
)
def test_bad_input_is_refused_before_any_game(cli, arguments, message):
    ran = cli("equilibrium", *arguments)
    assert ran.status == 2 and message in ran.err
