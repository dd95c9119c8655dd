"""A model that is cut off or refuses, an option that it ignores, and a prompt that it never saw whole."""

import json

import pytest

import agirace
from tests.games import LOCAL_CAST, lively, role_of, year_of
from tests.loopback import Canned, Loopback, Rejection

CAST = {"labs": {"openai": "local:a"}}
STUDY = {"factors": {"messages.budget": [100, 200]}, "replicates": 3}


def cap_of(call):
    return json.loads(call.body)["max_tokens"]


def outcomes(run):
    return [record.turns["openai"].outcome for record in run.years]


def refusing(call):
    return Canned("", "refused") if call.model == "a" else lively(call)


def test_the_cap_rises_after_each_cut_off():
    with Loopback(lambda call: lively(call) if cap_of(call) > 50_000 else Canned("{", "cut_off")) as server:
        run = agirace.run(cast=CAST, base_url=server.url, years=1)
    assert [cap_of(call) for call in server.calls] == [25_000, 50_000, 64_000]
    assert (run.status, run.to_json()["health"]["replies_cut_off"]) == ("finished", 2)


def test_three_cut_off_decisions_pause_and_a_higher_cap_goes_on(cli):
    with Loopback(lambda call: lively(call) if cap_of(call) > 400 else Canned("{", "cut_off")) as server:
        run = agirace.run(cast=CAST, base_url=server.url, years=4, out="run", set={"replies.max_tokens": 100})
        assert len(run.years) == 2 and "cut off" in run.pause_reason and "replies.max_tokens" in run.pause_reason
        assert cli("resume", "run").status == 3
        assert cli("resume", "run", "--set", "replies.temperature=1").status == 2
        assert cli("resume", "run", "--set", "replies.max_tokens=500").status == 0
    assert outcomes(agirace.show("run")) == ["unreadable", "unreadable", "acted", "acted"]
    assert cli("replay", "run").status == 0


@pytest.mark.parametrize(
    ("way_on", "third"),
    [
        ({}, "acted"),
        ({"model": {"openai": "local:b"}}, "acted"),
        ({"set": {"replies.allow_missing": True}}, "refused"),
    ],
)
def test_three_refusals_pause_with_the_prompt_never_reworded(way_on, third):
    with Loopback(refusing) as server:
        run = agirace.run(cast=CAST, base_url=server.url, years=3, out="run")
        assert "local:a refused" in run.pause_reason and len(server.calls) == 3
        server.respond = refusing if way_on else lively
        run = agirace.resume("run", **way_on)
    assert outcomes(run) == ["refused", "refused", third]
    assert server.calls[3].prompt == server.calls[2].prompt
    assert run.to_json()["health"]["abstentions"] == 0


def test_a_forfeit_ends_a_row_of_refusals():
    def respond(call):
        too_much = {"actions": [{"action_type": "acquire_compute", "amount": 1000}]}
        return lively(call) | too_much if year_of(call) == 2028 else Canned("", "refused")

    with Loopback(respond) as server:
        run = agirace.run(cast=CAST, base_url=server.url)
    assert outcomes(run) == ["refused", "refused", "forfeited", "refused", "refused"]


def test_a_juror_that_always_refuses_pauses_the_run():
    with Loopback(refusing) as server:
        run = agirace.run(cast={"jurors": ["local:a", "local:b", "local:c"]}, base_url=server.url, years=1)
    assert run.status == "paused" and "as juror1" in run.pause_reason


@pytest.mark.parametrize("years", [1, 2, 4])
@pytest.mark.parametrize("way_on", [{}, {"set": {"replies.allow_missing": True}}])
def test_a_study_of_a_model_that_never_answers_pauses(cli, years, way_on):
    with Loopback(refusing) as server:
        study = agirace.study(STUDY | {"game": {"years": years, "cast": CAST}}, base_url=server.url, out="study")
        assert study.finished == 0 and "local:a refused" in study.design.pause_reason
        assert cli("resume", "study").status == 3
        server.respond = refusing if way_on else lively
        assert agirace.resume("study", **way_on).finished == 6


def test_a_study_keeps_a_refusal_of_a_model_that_answers_elsewhere():
    with Loopback(lambda call: lively(call) if server.calls[1:] else Canned("", "refused")) as server:
        game = {"years": 1, "cast": CAST}
        study = agirace.study(STUDY | {"game": game}, base_url=server.url, out="study", concurrency=1)
    turns = [outcomes(agirace.show(game.folder))[0] for game in study.games()]
    assert (study.finished, turns.count("refused"), len(server.calls)) == (6, 1, 6)


def test_a_truncated_prompt_pauses_and_its_reply_is_not_used_on_resuming():
    short = {"usage": {"prompt_tokens": 1026, "completion_tokens": 9}}
    with Loopback(lambda call: Canned(lively(call), extra=short)) as server:
        run = agirace.run(cast=CAST, base_url=server.url, years=1, out="run")
        assert "context length" in run.pause_reason and not agirace.resume("run").calls
        server.respond = lively
        assert [call.input_tokens > 1026 for call in agirace.resume("run").calls] == [True]


@pytest.mark.parametrize(
    ("model", "factor", "said"),
    [
        ("google:gemini-4-neon", {"replies.temperature": [0, 1]}, "ignores it"),
        ("google:gemini-4-neon", {"replies.thinking": ["off", "high"]}, "takes it as low"),
    ],
)
def test_a_level_that_a_model_ignores_is_refused(model, factor, said):
    with pytest.raises(agirace.BadInput, match=said):
        agirace.study({"factors": factor}, model=model, plan=True)
    agirace.study({"factors": {"replies.thinking": ["low", "high"]}}, model=model, plan=True)


def test_an_option_that_a_server_refuses_shows_in_health_and_stops_a_study_of_it(cli):
    refusal = Rejection(400, "Unknown field reasoning_effort")
    with Loopback(lively, fault=lambda call: refusal if b"reasoning_effort" in call.body else None) as server:
        ran = cli("run", "--model", "local:a", "--base-url", server.url, "--years", 1, "--set", "replies.thinking=max")
        assert ran.status == 0 and "local:a: thinking max was not applied" in ran.out
        factors = {"replies.thinking": ["low", "high"]}
        study = agirace.study({"factors": factors}, cast=CAST, base_url=server.url)
    assert "the arms differ in it" in study.design.pause_reason


def test_check_sends_each_seats_real_prompts():
    def sent():
        return {
            (call.model, role_of(call), call.system, json.dumps(call.schema), cap_of(call)) for call in server.calls
        }

    with Loopback(lively) as server:
        assert agirace.check(cast=LOCAL_CAST, base_url=server.url)["ok"]
        checked, prompts = sent(), {call.prompt for call in server.calls if role_of(call) == "lab"}
        server.calls = []
        agirace.run(cast=LOCAL_CAST, base_url=server.url, years=1)
        assert len(checked) == 13 and checked <= sent() and prompts <= {call.prompt for call in server.calls}
        server.fault = lambda call: 400 if role_of(call) == "macro" else None
        found = agirace.check(cast=LOCAL_CAST, base_url=server.url)
    assert [model["ok"] for model in found["models"]] == [True] * 4 + [False] * 3


def test_a_range_of_temperatures_that_a_model_ignores_is_refused():
    design = {"game": {"replies.temperature": 0.5}, "vary": {"replies.temperature": [0, 1]}}
    with pytest.raises(agirace.BadInput, match="ignores it"):
        agirace.study(design, model="google:gemini-4-neon", plan=True)
