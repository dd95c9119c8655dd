"""Every provider's real SDK against the loopback server."""

import asyncio
import copy
import json
import socket
from contextlib import AsyncExitStack

import pytest

from agirace.errors import Paused
from agirace.models import hosted, schemas
from agirace.models.attempts import attempt
from agirace.models.local import Local
from agirace.models.prices import price
from tests.loopback import Canned
from tests.loopback.players import play
from tests.loopback.wires import WIRES
from tests.models.support import (
    CLAUDE,
    DEEPSEEK,
    GEMINI,
    GPT,
    HOSTED,
    LOCAL,
    MODELS,
    ROUTED,
    SCHEMA,
    ask,
    first,
    gateway,
    record,
    request,
    requests,
    run,
)

LONG = {"system": "The rules. " * 1000}


@pytest.mark.parametrize("model", MODELS)
def test_a_call_sends_what_was_asked_and_nothing_more(server, model):
    original = copy.deepcopy(SCHEMA)
    reply = ask(server, request(model, prompt="Café 世界"))
    (call,) = server.calls
    assert (call.provider, call.model) == tuple(model.split(":"))
    assert call.prompt == "Café 世界"
    assert call.system.startswith("Rules.") if model == DEEPSEEK else call.system == "Rules."
    assert list(call.schema["properties"]) == ["reasoning", "maximum", "actions"]
    assert b"temperature" not in call.body and b"500" in call.body
    assert (json.loads(reply.text), reply.finish, reply.reported_model) == (play(call), "complete", call.model)
    assert (reply.input_tokens, reply.output_tokens) == (call.usage.input, call.usage.output)
    assert reply.usd == price(model, call.usage.input, call.usage.output)
    assert (reply.usd is None) == (model == LOCAL)
    assert original == SCHEMA


@pytest.mark.parametrize("model", MODELS)
def test_refusals_cut_offs_and_odd_text_are_replies(server, model):
    said = [
        Canned("", "refused"),
        Canned("No.", "refused"),
        Canned('{"amount": 12', "cut_off"),
        Canned("", "cut_off", thinking="Hmm"),
        Canned(""),
        Canned("{}", model="another-model", thinking="Hmm"),
    ]
    server.respond = first(*said, "a\ud800b")
    through = gateway(server)
    *replies, odd = run(through, requests(7, model, prompt="c\udc00d"), in_turn=True)
    assert [(reply.finish, reply.thinking) for reply in replies] == [(one.finish, one.thinking) for one in said]
    assert [reply.text for reply in replies[2:]] == [one.text for one in said[2:]]
    assert replies[-1].reported_model == "another-model"
    assert (odd.text, server.calls[0].prompt, through.retries) == ("a\ufffdb", "c\ufffdd", 0)


@pytest.mark.parametrize("model", HOSTED)
def test_missing_usage_counts_as_possibly_billed_at_the_worst_case(server, model):
    server.respond = first(Canned("{}", usage=False), "{}")
    through = gateway(server)
    silent, counted = run(through, requests(2, model), in_turn=True)
    assert (silent.usage_reported, counted.usage_reported) == (False, True)
    assert through.budget.ledger.held > counted.usd > silent.usd == 0
    assert through.budget.ledger.paid == pytest.approx(counted.usd)


def test_openrouters_own_bill_is_the_cost_even_of_an_unlisted_model(server):
    server.respond = lambda call: Canned("{}", cost=0.125)
    assert [ask(server, request(model)).usd for model in (ROUTED, "openrouter:new/model")] == [0.125] * 2


def test_a_long_output_cap_is_still_one_plain_request_to_anthropic(server):
    assert ask(server, request(CLAUDE, max_output_tokens=64_000), retry_for=0).finish == "complete"


@pytest.mark.parametrize("model", MODELS)
def test_every_passing_fault_is_retried_once_and_only_here(server, monkeypatch, model):
    monkeypatch.setattr("agirace.models.retries._LONGEST_WAIT", 0.001)
    faults = (429, 500, 502, 503, 529, 408, "reset", "garbage", "inside")
    server.fault = first(*faults)
    through = gateway(server)
    assert json.loads(run(through, [request(model)])[0].text) == play(server.calls[-1])
    assert through.retries == len(server.calls) - 1 == len(faults)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("fault", "advice"), [("quota", "Add credit"), (404, "retired"), (400, "rejected"), ("overflow", "small a context")]
)
def test_a_lasting_fault_pauses_at_once(server, model, fault, advice):
    server.fault = lambda call: fault
    paused, later = run(gateway(server), requests(2, model), in_turn=True)
    assert isinstance(paused, Paused) and advice in str(paused) and model in str(paused)
    assert str(later) == str(paused) and len(server.calls) == 1


@pytest.mark.parametrize("model", MODELS)
def test_a_wait_longer_than_an_outage_pauses(server, model):
    server.fault = lambda call: (429, 3600)
    assert "wait of 3600 s" in str(ask(server, request(model)))


@pytest.mark.parametrize(
    ("model", "schema"),
    [
        (CLAUDE, SCHEMA),
        (ROUTED, SCHEMA),
        (LOCAL, SCHEMA),
        (GPT, record(a={"type": "string"}) | {"required": []}),
        (GPT, record(a={"type": "object", "additionalProperties": {"type": "number"}})),
    ],
)
def test_the_server_refuses_a_schema_that_was_not_adapted(server, monkeypatch, model, schema):
    monkeypatch.setattr(schemas, "adapt", lambda schema, provider: schema)
    assert "rejected the request" in str(ask(server, request(model, schema=schema)))
    assert [call.status for call in server.calls] == [400]


def test_deepseek_gets_json_mode_because_it_refuses_a_schema(server, monkeypatch):
    ask(server, request(DEEPSEEK))
    assert json.loads(server.calls[0].body)["response_format"] == {"type": "json_object"}
    assert server.calls[0].schema == SCHEMA
    parameters = hosted.ModelRequestParameters
    monkeypatch.setattr(
        hosted, "ModelRequestParameters", lambda **given: parameters(**given | {"output_mode": "native"})
    )
    assert "unavailable" in str(ask(server, request(DEEPSEEK)))


def test_a_local_server_keeps_the_bounds_that_it_can_enforce(server):
    server.respond = lambda call: "<think>\nHmm {x}\n</think>\n{}"
    reply = ask(server, request(temperature=0.0, thinking="off"))
    body, expected = json.loads(server.calls[0].body), copy.deepcopy(SCHEMA)
    del expected["properties"]["reasoning"]["maxLength"]
    assert body["response_format"]["json_schema"]["schema"] == expected
    assert (body["temperature"], body["reasoning_effort"]) == (0, "none")
    assert (reply.text, reply.thinking) == ("{}", "Hmm {x}")


def test_a_hosted_model_gets_the_sampling_asked_for(server):
    ask(server, request("openai:gpt-4.1", temperature=0.25))
    ask(server, request(GPT, thinking="high"))
    older, gpt = (json.loads(call.body) for call in server.calls)
    assert (older["temperature"], gpt["reasoning"]["effort"]) == (0.25, "high")


@pytest.mark.parametrize("model", HOSTED)
def test_stable_text_is_cached_and_the_saving_is_net_of_writes(server, model):
    replies = run(gateway(server), requests(2, model, **LONG), in_turn=True)
    for reply, call in zip(replies, server.calls, strict=True):
        used = call.usage
        assert reply.cached_tokens == used.cached
        assert reply.usd == price(
            model, used.input, used.output, cached_tokens=used.cached, cache_write_tokens=used.written
        )
        assert reply.usd + reply.usd_saved == pytest.approx(price(model, used.input, used.output))
    assert replies[1].cached_tokens > 0.9 * replies[1].input_tokens and replies[1].usd_saved > 0
    if model in (CLAUDE, GPT, ROUTED):
        assert replies[0].usd_saved < 0
        assert call.marks == [len(call.system)]


def test_the_servers_cache_misses_where_anthropics_does(server):
    server.delay = 0.2
    together = run(gateway(server), requests(2, CLAUDE, **LONG))
    server.delay = 0
    other_schema = ask(server, request(CLAUDE, schema=record(a={"type": "string"}), **LONG))
    short = run(gateway(server), requests(2, CLAUDE), in_turn=True)
    assert [reply.cached_tokens for reply in (*together, other_schema, *short)] == [0] * 5
    assert server.calls[-1].marks == [len("Rules.")]


def test_thinking_that_a_local_server_counts_only_in_its_total_is_paid_for(server, monkeypatch):
    usage, usual = {"prompt_tokens": 10.0, "completion_tokens": 5, "total_tokens": 115}, WIRES["local"].reply
    monkeypatch.setattr(WIRES["local"], "reply", lambda *parts: usual(*parts) | {"usage": usage})
    reply = ask(server, request())
    assert (reply.input_tokens, reply.output_tokens) == (10, 105)


def send(server, one, *, times=1, url=None, timeout=30):
    """What each of so many attempts on one connection gives."""

    async def main():
        provider, name = one.model.split(":")
        async with AsyncExitStack() as closing:
            if provider == "local":
                connection = Local(name, url or server.url, closing)
            else:
                connection = hosted.Hosted(provider, name, 30, closing)
            return [await attempt(connection, connection.send(one), timeout) for _ in range(times)]

    return asyncio.run(main())


@pytest.mark.parametrize("model", MODELS)
def test_a_failure_may_be_billed_unless_the_provider_plainly_did_no_work(server, model):
    free = (400, 401, 402, 403, 404, 409, 413, 422, 429, 503, 529)
    lost = (408, 499, 500, 502, 504, "reset", "garbage", "inside", "inside-429")
    server.fault = first(*free, *lost)
    faults = [*free, *lost]
    failures = send(server, request(model), times=len(faults))
    assert [fault for fault, failure in zip(faults, failures, strict=True) if failure.lost] == list(lost)
    assert len(server.calls) == len(faults)
    server.fault = first("timeout")
    assert send(server, request(model), timeout=0.05)[0].lost


@pytest.mark.parametrize("model", MODELS)
def test_a_connection_that_was_never_made_costs_nothing(server, monkeypatch, model):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        root = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        for name, value in server.env.items():
            monkeypatch.setenv(name, value.replace(server.root, root))
        (failure,) = send(server, request(model), url=f"{root}/v1")
    assert failure.passing and not failure.lost


def test_gemini_is_not_asked_to_continue_a_long_reply(server):
    more = {"finishReason": "CONTINUATION", "continuationToken": "YWJj", "content": {"parts": [{"text": "{"}]}}
    server.respond = lambda call: Canned("{", extra={"candidates": [more]})
    assert (ask(server, request(GEMINI), retry_for=0).finish, len(server.calls)) == ("cut_off", 1)
