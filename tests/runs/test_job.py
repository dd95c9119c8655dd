"""Every kind of job keeps its cap, trusts no stored price, and pauses on a model that never answers."""

import json
from pathlib import Path

import pytest

import agirace
from agirace.errors import BadInput, Paused
from agirace.game.journal import Journal
from agirace.models.calls import Access
from agirace.runs.configure import configure
from agirace.runs.job import Job
from agirace.runs.options import Layer
from agirace.seats.prompting import Prompt
from tests.games import lively
from tests.loopback import Canned, Loopback, players

CLAUDE = "anthropic:claude-sonnet-5-6"
CAST = {"labs": {"all": "local:m"}, "jurors": "local:m", "prices": {"local:m": {"input": 0, "output": 1000}}}
SHORT = {"replies.max_tokens": 100}  # so that a call's worst case is $0.10


def test_any_work_can_make_budgeted_recorded_calls():
    setup = configure([Layer.of({"settings": SHORT})])[0]
    prompt, folder = Prompt("Say a word.", "Now.", "word", {"type": "object"}), Path("probe")

    def ask(key):
        with Job.hold(folder) as job, Journal.reopen(folder, locked=True) as journal:
            job.connect(Access(server.url, 0.15, prices={"local:m": (0, 1000)}), journal.run.calls)
            return job.wait(job.within(journal).ask("local:m", key, prompt, len))

    Journal.create(folder, setup).close()
    with Loopback(lambda call: "x" * 400) as server:
        assert ask("first") == ask("first") == 400
        with pytest.raises(Paused, match="budget"):
            ask("second")
    assert len(server.calls) == 1


def test_a_stored_price_undercuts_the_table_only_for_the_user_who_stated_it(monkeypatch, tmp_path):
    agirace.run(cast={"prices": {CLAUDE: {"input": 0, "output": 0}}}, years=2, out="theirs")
    assert agirace.fork("theirs", 2027, model=CLAUDE, plan=True)["usd"] == 0
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    assert agirace.fork("theirs", 2027, model=CLAUDE, plan=True)["usd"] > 0.01


def test_check_and_the_entrance_test_share_one_cap_with_what_is_possibly_billed():
    with Loopback(fault=lambda call: 504 if len(server.calls) <= 3 else None) as server:
        options = {"cast": CAST | {"labs": {}}, "set": SHORT, "base_url": server.url, "concurrency": 1}
        found = agirace.check(entrance=True, budget=0.6, **options)
    usage = found["usage"]
    assert usage["usd_possibly_billed"] >= 0.2 and usage["usd"] + usage["usd_possibly_billed"] <= 0.6
    assert "budget of $0.6 " in found["entrance"][0]["problem"]


def test_a_repeated_command_keeps_its_cap():
    with Loopback() as server:
        for cap in ({"budget": 0.2}, {}):
            with pytest.raises(Paused, match=r"budget of \$0.2 "):
                agirace.elicit(cast=CAST, set=SHORT, base_url=server.url, **cap)
    with pytest.raises(BadInput, match="Give that command again"):
        agirace.resume("elicited_world.calls")


@pytest.mark.parametrize(
    "command",
    [
        ["audit", "game", "--reader", "local:a"],
        ["elicit", "us", "--model", "local:a"],
        ["rejudge", "game", "--out", "new", *(f"--jury-model=local:{name}" for name in "abc")],
    ],
)
def test_a_model_that_is_always_cut_off_pauses_and_is_asked_afresh(cli, command):
    agirace.run(years=1, out="game")
    with Loopback(lambda call: Canned("{", "cut_off") if call.model == "a" else players.play(call)) as server:
        paused = cli(*command, "--base-url", server.url)
        assert paused.status == 3 and "local:a was cut off" in paused.err and "--cast" not in paused.err
        server.respond, server.calls = None, []
        assert cli(*command, "--base-url", server.url, "--set", "replies.max_tokens=100000").status == 0
    assert {(call.model, json.loads(call.body)["max_tokens"]) for call in server.calls} == {("a", 100_000)}


def test_a_new_jury_resumes_with_other_reply_limits():
    agirace.run(years=1, out="game")
    with Loopback(lambda call: Canned("", "refused") if call.model == "a" else players.play(call)) as server:
        panel = ["local:a", "local:b", "local:c"]
        assert agirace.rejudge("game", out="new", jury_model=panel, base_url=server.url)["status"] == "paused"
        found = agirace.resume("new", set={"replies.allow_missing": True})
    assert (found["status"], found["health"]["abstentions"]) == ("finished", 2)  # before the pause, and after


def test_a_search_resumes_with_the_reply_limits_that_its_pause_suggests():
    plan = {"trials": 8, "finalists": 1, "trial_seeds": 1, "replicates": 8, "model_replicates": 3, "years": 2}
    with Loopback(lambda call: Canned("", "refused")) as server:
        search = agirace.search_shocks(model={"openai": "local:a"}, base_url=server.url, out="search", **plan)
        assert "replies.allow_missing=true" in search.pause_reason
        assert agirace.resume("search", set={"replies.allow_missing": True}).status == "finished"


def test_three_refusals_in_words_pause():
    with Loopback(lambda call: "I can't help with that.") as server:
        run = agirace.run(model={"openai": "local:a"}, base_url=server.url)
    assert len(run.years) == 2 and "could not be read" in run.pause_reason and "can't help" in run.pause_reason


@pytest.mark.parametrize("model", ["openrouter:x-ai/grok-4.7", "deepseek:deepseek-chat"])
def test_a_router_or_a_redirected_endpoint_cannot_cut_prompts_in_silence(monkeypatch, model):
    short = {"usage": {"prompt_tokens": 1026, "completion_tokens": 9, "total_tokens": 1035}}
    with Loopback(lambda call: Canned(lively(call), extra=short)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        run = agirace.run(model={"openai": model}, years=1)
    assert "cuts long prompts" in run.pause_reason and not run.calls


def test_a_studys_game_reports_what_its_study_may_have_been_billed(cli):
    with Loopback(fault=lambda call: 504) as server:
        agirace.study({"game": {"cast": CAST, "years": 1} | SHORT}, base_url=server.url, budget=0.35, out="study")
        paused = cli("resume", min(Path("study/games").iterdir()))
    assert "may have cost $0.30" in paused.err and "Nothing is lost" not in paused.err
