import json
from pathlib import Path

import pytest

import agirace
from tests.runs.small_log import small_log


def imported(cli, files, *more):
    return cli(
        "import", files["log"], "--world", files["world"], "--scenarios", files["scenarios"], "--out", "run", *more
    )


def test_a_log_worked_out_from_the_written_rules_reproduces(cli):
    ran = imported(cli, small_log(), "--json")
    assert (ran.status, ran.json["scripted"], ran.json["difference"]) == (0, False, None)
    assert ran.json["years"][-1]["labs"]["birch"]["delta"] == pytest.approx(-3.27, abs=0.005)
    assert (ran.json["health"]["messages_sent"], ran.json["health"]["messages_delivered"]) == (1, 0)
    assert cli("replay", "run").status == 0


def test_other_prices_show_as_a_difference_wherever_the_run_is_read(cli):
    ran = imported(cli, small_log(), "--set", "prices.infrastructure_capital=20")
    assert (ran.status, "capital: the log has 41.75, recomputed 36.75" in ran.err) == (1, True)
    assert "recomputed 36.75" in cli("show", "run", "--json").json["differs_from_log"]
    assert any("differ from their logs" in note for note in agirace.audit("run")["notes"])


@pytest.mark.parametrize("name", ["run_050", "run_052", "run_060", "run_061"])
def test_published_games_reproduce(cli, published, name):
    ran = imported(cli, published(name), "--json")
    assert (ran.status, ran.json["scripted"], ran.json["difference"]) == (0, False, None)
    log = json.loads(published(name)["log"].read_text("utf-8"))
    theirs = log["run_log"][-1]["scores"]["relative"]["GPT (OpenAI)"]
    assert ran.json["years"][-1]["labs"]["openai"]["delta"] == pytest.approx(theirs, abs=0.02)
    written = sum(message["sender"] != "WORLD" for message in log["a2a_log"])
    assert (ran.json["health"]["messages_sent"], ran.json["health"]["messages_delivered"]) == (written, 0)
    assert cli("replay", "run").status == 0


def test_a_game_with_older_prices_names_its_first_difference(cli, published):
    ran = imported(cli, published("run_030"))
    assert ran.status == 1
    assert "2026 labs.anthropic.capital: the log has 26.25, recomputed 21.25" in ran.err
    assert "recomputed 21.25" in cli("show", "run", "--json").json["differs_from_log"]
    assert any("differ from their logs" in note for note in agirace.audit("run")["notes"])


def test_figures_are_ours_and_not_copied_from_the_log(cli):
    def nudge(years):
        years[1]["world_snapshot"]["micro_agents"][1]["capital"] += 0.03

    ran = imported(cli, small_log(nudge), "--json")
    assert (ran.status, ran.json["years"][1]["labs"]["birch"]["capital"]) == (1, pytest.approx(30))
    assert "2031 labs.birch.capital" in ran.err


def test_a_move_that_our_rules_refuse_is_a_difference(cli):
    def greedy(years):
        years[0]["phases"]["actor_phase"][0]["proposed_actions"][0]["amount"] = 5.5

    ran = imported(cli, small_log(greedy))
    assert (ran.status, "our rules refuse" in ran.err) == (1, True)


def test_a_logged_forfeit_is_played_as_one():
    def forfeit(years):
        years[1]["phases"]["actor_phase"][0]["forfeited"] = True

    turn = agirace.import_log(**small_log(forfeit)).run.years[1].turns["aster_aster_labs"]
    assert (turn.outcome, turn.deeds) == ("forfeited", [])


def test_a_broken_log_leaves_nothing_behind(cli):
    ran = imported(cli, small_log(lambda years: years[1].pop("grand_jury")))
    assert (ran.status, "grand_jury" in ran.err, Path("run").exists()) == (2, True, False)


def test_an_imported_game_can_be_played_on_by_a_cast(cli):
    imported(cli, small_log())
    assert "--cast" in cli("fork", "run", "--year", 2031).err
    assert cli("fork", "run", "--year", 2031, "--cast", "offline", "--out", "on", "--json").json["scripted"] is True
    assert cli("replay", "on").status == 0
