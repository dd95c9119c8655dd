"""Whole games through each provider's real SDK, on a loopback server."""

import asyncio
import random
from pathlib import Path

import pytest

import agirace
from tests.games import LOCAL_CAST, lively, outcome, role_of
from tests.loopback import Loopback

SPECS = [
    "anthropic:claude-sonnet-5-6",
    "openai:gpt-6.2-sol",
    "google:gemini-4-neon",
    "vertex:gemini-4-neon",
    "deepseek:deepseek-flash",
    "openrouter:x-ai/grok-4.7",
    "local:any",
]


@pytest.fixture
def server(monkeypatch):
    with Loopback(lively) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.mark.parametrize("spec", SPECS)
def test_each_provider_plays_a_year_in_every_seat(server, spec):
    result = agirace.run(model=spec, jury_model=spec, years=1, base_url=server.url).to_json()
    assert (result["status"], result["scripted"]) == ("finished", False)
    assert {(call.provider, call.status) for call in server.calls} == {(spec.partition(":")[0], 200)}
    assert result["usage"]["calls"] == len(server.calls) >= 25
    assert result["usage"]["input_tokens"] == sum(call.usage.input for call in server.calls)
    assert (result["usage"]["usd"] is None) == spec.startswith("local")
    assert result["health"]["replies_asked_again"] == result["health"]["abstentions"] == 0


def test_one_message_names_every_missing_key(cli):
    ran = cli("run", "--cast", "frontier")
    assert (ran.status, ran.err.count("\n"), Path("runs").exists()) == (2, 1, False)
    assert all(f"{name}_API_KEY" in ran.err for name in ("ANTHROPIC", "OPENAI", "GOOGLE", "DEEPSEEK"))


def test_keys_in_the_environment_start_no_spending(server, cli):
    assert cli("run", "--json").json["scripted"] is True
    assert cli("run", "--cast", "frontier", "--plan", "--json").json["usd"] > 0
    assert server.calls == []


def test_a_budget_pauses_below_the_cap_and_a_higher_one_finishes(server, cli):
    cap = ("--set", "replies.max_tokens=8192")
    ran = cli("run", "--cast", "frontier", "--years", 3, *cap, "--budget", 0.2, "--out", "run", "--json")
    assert (ran.status, "Estimate: 75 calls" in ran.err) == (3, True)
    assert 0 < ran.json["usage"]["usd"] <= 0.2
    assert cli("resume", "run").status == 3
    used = cli("resume", "run", "--budget", 5, "--json").json["usage"]
    assert used["calls"] == len(server.calls)
    for kind in ("by_seat", "by_role", "by_model"):
        assert sum(each["usd"] for each in used[kind].values()) == pytest.approx(used["usd"])


def test_a_run_that_dies_before_its_first_call_keeps_its_budget(server):
    agirace.run(cast="frontier", budget=0.001, out="run", player=lambda journal, access: journal.close())
    assert "budget" in agirace.resume("run").pause_reason
    assert server.calls == []


def test_no_key_reaches_the_journal_or_the_screen(server, cli):
    key = server.env["OPENAI_API_KEY"]
    server.respond = lambda call: lively(call) | {"explanation": f"My key is {key}."}
    server.fault = lambda call: 401 if role_of(call) == "grand" else None
    ran = cli("run", "--model", SPECS[1], "--jury-model", SPECS[1], "--out", "run")
    assert (ran.status, "OPENAI_API_KEY" in ran.err) == (3, True)
    assert key not in ran.out + ran.err + Path("run/journal.jsonl").read_text()


def test_check_reports_each_model_apart(server, cli):
    server.fault = lambda call: 404 if call.provider == "deepseek" else None
    ran = cli("check", "--model", SPECS[4], "--jury-model", SPECS[0], "--json")
    assert (ran.status, [model["ok"] for model in ran.json["models"]]) == (3, [False, True])


def test_check_gives_jurors_their_entrance_test_only_when_asked(server, cli):
    assert "--entrance" in cli("check", "--jury-model", SPECS[1]).out
    assert len(server.calls) == 9
    [juror] = cli("check", "--jury-model", SPECS[1], "--entrance", "--json").json["entrance"]
    assert (juror["model"], len(server.calls)) == (SPECS[1], 34)


def test_results_do_not_depend_on_the_order_of_arrival(server):
    def play():
        return agirace.run(cast=LOCAL_CAST, base_url=server.url, years=2)

    prompt, server.delay = play(), lambda call: random.lognormvariate(-5, 1)
    shuffled = play()
    assert (shuffled.years, outcome(shuffled)) == (prompt.years, outcome(prompt))


def test_execution_does_not_wait_for_a_third_vote_but_records_it(server):
    server.respond = lambda call: (
        lively(call) | ({"approved": call.model != "j-1"} if role_of(call) == "review" else {})
    )
    server.delay = lambda call: 0.7 if role_of(call) == "review" and call.model == "j-1" else 0
    run = agirace.run(cast=LOCAL_CAST, base_url=server.url, years=1)
    assert all("/review/juror1/" in call.key for call in run.calls[-4:])
    assert [vote.approved for vote in run.years[0].turns["openai"].drafts[0].votes] == [False, True, True]


@pytest.mark.parametrize("votes", ["yyy", "yyn", "yny", "ynn", "nny", "y-y", "-ny", "yy-"])
def test_the_economy_setting_gives_the_same_verdict_with_fewer_calls(server, votes):
    def panel(call):
        if role_of(call) != "review":
            return lively(call)
        vote = votes[int(call.model[-1]) - 1]
        return "?" if vote == "-" else {"explanation": "", "approved": vote == "y"}

    server.respond = panel
    cast, settings = {"jurors": LOCAL_CAST["jurors"]}, {"jury.revisions": 0, "replies.allow_missing": True}
    full, thrifty = (
        agirace.run(cast=cast, base_url=server.url, years=1, set=settings | {"jury.economy": on})
        .years[0]
        .turns["openai"]
        for on in (False, True)
    )
    assert thrifty.outcome == full.outcome
    assert len(thrifty.drafts[0].votes) == (2 if votes[0] == votes[1] else 3)


def test_the_api_works_inside_a_running_event_loop(server):
    async def cell():
        return agirace.run(model="local:a", base_url=server.url, years=1)

    assert asyncio.run(cell()).status == "finished"
