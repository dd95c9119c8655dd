"""Every provider's real SDK against the loopback server."""

import asyncio
import copy
import json
import socket
import ssl
from contextlib import AsyncExitStack
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL

from agirace.errors import BadInput, Paused
from agirace.models import hosted, schemas
from agirace.models.attempts import attempt
from agirace.models.batch_client import BatchClient
from agirace.models.local import Local
from agirace.models.network import proxy_for
from agirace.models.options import not_applied
from agirace.models.prices import price
from agirace.shocks.fetching import fetch
from tests.loopback import Canned, Loopback, Rejection
from tests.loopback.players import play
from tests.loopback.wires import WIRES
from tests.models.support import (
    BATCHED,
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
        (GEMINI, SCHEMA),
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
                connection = hosted.Hosted(provider, name, 30, closing, {})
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


def bodies(server):
    return [json.loads(call.body) for call in server.calls]


def test_a_refusal_keeps_its_category_and_the_providers_own_word(server):
    details = {"stop_details": {"type": "refusal", "category": "frontier_llm"}}
    server.respond = first(Canned("", "refused", extra=details), Canned("", "refused"), Canned("No", "refused"))
    replies = [ask(server, request(model)) for model in (CLAUDE, GEMINI, GEMINI)]
    assert [reply.refusal_category for reply in replies] == ["frontier_llm", "PROHIBITED_CONTENT", "SAFETY"]
    assert replies[0].raw_finish == "refusal"


def test_a_disabled_gemini_account_is_not_a_refusal(server):
    server.respond = lambda call: Canned("", raw_finish="PUP_LIMITED_DISABLED")
    assert "serves this account no more" in str(ask(server, request(GEMINI)))
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("model", "fault", "category"),
    [
        (DEEPSEEK, Rejection(400, "Content Exists Risk"), "Content Exists Risk"),
        (LOCAL, Rejection(400, "Content Exists Risk"), "Content Exists Risk"),
        (GPT, Rejection(400, "Your prompt was flagged.", {"code": "invalid_prompt"}), "invalid_prompt"),
        (ROUTED, Rejection(403, "It requires moderation.", {"metadata": {"reasons": ["violence"]}}), "violence"),
    ],
)
def test_a_content_block_sent_as_an_error_is_a_refusal(server, model, fault, category):
    server.fault = lambda call: fault
    reply = ask(server, request(model))
    assert (reply.finish, reply.refusal_category, reply.usage_reported) == ("refused", category, False)
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("model", "word"),
    [(DEEPSEEK, "insufficient_system_resource"), (DEEPSEEK, "aborted"), (GEMINI, "OTHER"), (LOCAL, "abort")],
)
def test_an_aborted_generation_is_an_outage(server, model, word):
    server.respond = lambda call: Canned('{"amount": 1', raw_finish=word)
    (failure,) = send(server, request(model))
    assert failure.passing and failure.lost and word in str(failure)


def test_a_reply_that_broke_its_schema_is_paid_for_and_empty(server):
    server.respond = lambda call: Canned('{"amount": 1}', raw_finish="schema_enforcement_failed")
    reply = ask(server, request(CLAUDE), retry_for=0)
    assert (reply.text, reply.raw_finish, reply.usd > 0) == ("", "schema_enforcement_failed", True)


@pytest.mark.parametrize(
    ("model", "options", "notes"),
    [
        (CLAUDE, {"thinking": "max"}, []),
        (GPT, {"thinking": "xhigh"}, []),
        (LOCAL, {"thinking": "off", "temperature": 0.0}, []),
        ("openai:gpt-4.1", {"thinking": "off", "temperature": 0.5}, []),
        (DEEPSEEK, {"thinking": "off", "temperature": 0.5}, []),
        (DEEPSEEK, {"temperature": 0.5}, ["temperature 0.5 was not applied"]),
        (
            GEMINI,
            {"thinking": "off", "temperature": 0.5},
            ["temperature 0.5 was not applied", "thinking off was sent as low"],
        ),
        (ROUTED, {"thinking": "xhigh"}, ["thinking xhigh was sent as high"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*temperature")
def test_what_was_really_applied_is_recorded_and_foreseen(server, tmp_path, model, options, notes):
    one = request(model, **options)
    applied = ask(server, one).applied
    assert not_applied(one, applied) == notes
    if model != LOCAL:
        assert asyncio.run(hosted.dry_run(model, one.temperature, one.thinking, 500)) == applied
        assert len(server.calls) == 1
    if model in BATCHED:
        assert run(gateway(server, batch=True, batch_dir=tmp_path / "batches"), [one])[0].applied == applied


@pytest.mark.parametrize("model", [*HOSTED, "anthropic:claude-haiku-4-5", "google:gemini-2.5-flash"])
@pytest.mark.parametrize("cap", [500, 5000])
def test_thinking_never_lifts_the_cap_that_the_budget_holds(model, cap):
    assert asyncio.run(hosted.dry_run(model, None, "max", cap))["max_tokens"] <= cap


def test_summaries_are_asked_for_unless_the_account_may_have_none(server):
    assert all("summary" in ask(server, request(model)).applied for model in BATCHED)
    refusal = Rejection(400, "Your organization must be verified to generate reasoning summaries.")
    server.calls, server.fault = [], lambda call: refusal if b'"summary"' in call.body else None
    replies = run(gateway(server, retry_for=0), requests(2, GPT), in_turn=True)
    assert [call.status for call in server.calls] == [400, 200, 200] and "summary" not in replies[0].applied


def test_openrouter_is_held_to_the_schema_and_the_price_and_names_its_host(server):
    server.fault = first(Rejection(402, "Wait.", {"metadata": {"reason": "in_flight_budget_exhausted"}}))
    assert ask(server, request(ROUTED), prices={ROUTED: (2.5, 7)}).host == "Loopback"
    ask(server, request(ROUTED))
    _, stated, listed = (body["provider"] for body in bodies(server))
    assert stated == {"require_parameters": True, "max_price": {"prompt": 2.5, "completion": 7, "request": 0}}
    assert listed["max_price"]["completion"] == pytest.approx(price(ROUTED, 0, 10**6))


@pytest.mark.parametrize(
    ("model", "limit", "message"),
    [
        (GPT, 16384, "max_tokens is too large: 25000. This model supports at most 16384 completion tokens."),
        (DEEPSEEK, 8192, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        (
            GEMINI,
            8192,
            "It has a maxOutputTokens value of 25000 but the range is from 1 (inclusive) to 8193 (exclusive).",
        ),
        (LOCAL, 4096, "'max_tokens' is too large: 25000. This model's maximum context length is 8192 tokens."),
        (LOCAL, 4096, "Maximum context length is 8192 tokens. You requested 26500 (25000 in the completion)."),
    ],
)
def test_a_cap_that_is_refused_is_lowered_once(server, tmp_path, model, limit, message):
    server.fault = lambda call: Rejection(400, message) if b"25000" in call.body else None
    asked = requests(2, model, max_output_tokens=25_000)
    replies = run(gateway(server, retry_for=0), asked, in_turn=True)
    assert [call.status for call in server.calls] == [400, 200, 200]
    assert not_applied(asked[1], replies[1].applied) == [f"max_tokens 25000 was sent as {limit}"]
    if model in BATCHED:
        (reply,) = run(gateway(server, batch=True, batch_dir=tmp_path / "batches"), asked[:1])
        assert reply.applied["max_tokens"] == limit


@pytest.mark.parametrize(
    ("refused", "message", "notes"),
    [
        (
            b'"json_schema"',
            "response_format must be text or json_object",
            ["format json_schema was sent as json_object"],
        ),
        (b'"response_format"', "Unknown field response_format", ["format json_schema was sent as text"]),
        (
            b'"reasoning_effort"',
            "Bad reasoning_effort in {temperature, response_format}",
            ["thinking low was not applied"],
        ),
        (b'"temperature"', "temperature is not supported", ["temperature 1 was not applied"]),
        (b'"max_tokens"', "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", []),
        (b'"system"', "System role not supported", []),
    ],
)
def test_a_local_server_gets_what_it_can_take(server, refused, message, notes):
    server.fault = lambda call: Rejection(400, message) if refused in call.body else None
    asked = requests(4, temperature=1, thinking="low")
    replies = run(gateway(server, retry_for=0), asked)
    assert [not_applied(asked[0], reply.applied) for reply in replies] == [notes] * 4
    assert "maximum" in server.calls[-1].schema["properties"] and b"Rules." in server.calls[-1].body


def test_a_refusal_that_no_change_mends_still_pauses(server):
    server.fault = lambda call: Rejection(400, "Bad response_format, temperature or max_tokens")
    assert "rejected the request" in str(ask(server, request(temperature=1)))
    assert len(server.calls) == 4


def test_an_address_without_v1_gets_that_hint(server):
    (failure,) = send(server, request(), url=server.root)
    assert not failure.passing and "need /v1" in failure.advice(LOCAL)


@pytest.mark.parametrize(
    ("model", "said", "text"),
    [
        (LOCAL, Canned("", thinking='{"a": 1}'), '{"a": 1}'),
        (DEEPSEEK, Canned("", thinking='{"a": 1}'), '{"a": 1}'),
        (LOCAL, Canned("", "cut_off", thinking='{"a": 1}'), ""),
        (DEEPSEEK, Canned("", "cut_off", thinking='{"a": 1}'), ""),
        (CLAUDE, Canned("", thinking='{"a": 1}'), ""),
        (LOCAL, Canned('<think>{"a": 1}</think>'), ""),
        (LOCAL, Canned('{"a": 1}\n</think>\nI reject'), "I reject"),
        (LOCAL, Canned('Say {"a": "b</think>{"a": "c"}'), '{"a": "c"}'),
        (LOCAL, Canned('{"a": "It wrote </think>{}"}'), '{"a": "It wrote </think>{}"}'),
    ],
)
def test_the_answer_is_told_from_the_thinking(server, model, said, text):
    server.respond = lambda call: said
    assert ask(server, request(model)).text == text


def counting(server, count):
    def respond(call):
        usage = {"prompt_tokens": count(len((call.system + call.prompt).encode())), "completion_tokens": 5}
        return Canned(f'"{len(call.prompt)}"', extra={"usage": usage})

    server.respond = respond


@pytest.mark.parametrize(("per_token", "limit", "size"), [(4, 2050, 8600), (3, 4096, 13_000), (4, 3000, 13_000)])
def test_a_reply_to_a_truncated_prompt_is_never_handed_over(server, per_token, limit, size):
    counting(server, lambda size: min(size // per_token, limit))
    short, long = run(gateway(server), [request(prompt="x" * n) for n in (5000, size)], in_turn=True)
    assert short.text == '"5000"' and isinstance(long, Paused) and "OLLAMA_CONTEXT_LENGTH" in str(long)


@pytest.mark.parametrize(
    ("letter", "count"),
    [
        ("x", lambda size: size // 7),
        ("世", lambda size: size // 6),
        ("x", lambda size: size // 4 - 2000),
        ("x", lambda size: 10),
    ],
    ids=["efficient tokenizer", "CJK", "cached tokens left out", "made-up count"],
)
def test_a_low_count_alone_is_no_truncation(server, letter, count):
    counting(server, count)
    sizes = (14_336, 16_400, 12_000, 20_000)
    replies = run(gateway(server, retry_for=0), [request(prompt=letter * n) for n in sizes], in_turn=True)
    assert [reply.text for reply in replies] == [f'"{n}"' for n in sizes]


@pytest.fixture
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def test_a_proxy_is_used_and_netrc_is_not(server, no_proxies, monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text("default login me password secret")
    monkeypatch.setenv("HTTP_PROXY", server.root)
    monkeypatch.setenv("NO_PROXY", "near.invalid")
    (answer,) = send(server, request(), url="http://far.invalid/v1")
    assert answer.finish == "complete" and server.calls[0].headers["Host"] == "far.invalid"
    assert not [name for name in server.calls[0].headers if "Authorization" in name]
    with pytest.raises(BadInput, match="answered HTTP 404"):
        asyncio.run(fetch("http://far.invalid/news", 100))
    assert [proxy_for(URL(f"http://{host}:81")) for host in ("near.invalid", "localhost", "[::1]")] == [None] * 3


@pytest.mark.parametrize("model", MODELS)
def test_a_loopback_address_never_goes_through_a_proxy(server, no_proxies, monkeypatch, model):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        assert send(server, request(model))[0].finish == "complete"


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI, LOCAL])
def test_a_bad_certificate_is_named(server, monkeypatch, tmp_path, model):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    dates = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "self.pem").write_bytes(private + signed.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "self.pem")
    with Loopback(tls=context) as secure:
        for variable, value in secure.env.items():
            monkeypatch.setenv(variable, value)
        (failure,) = send(secure, request(model))
    assert (failure.passing, failure.lost) == (False, False) and "certificate" in failure.advice(model)


def test_a_batch_that_is_slow_to_be_listed_is_not_submitted_twice(server, monkeypatch, tmp_path):
    recent, empty = BatchClient._recent, [[]]
    monkeypatch.setattr(BatchClient, "_recent", lambda self: asyncio.sleep(0, empty.pop()) if empty else recent(self))
    monkeypatch.setattr("agirace.models.batch_client.SHOWS_UP_WITHIN", 2)
    server.batches.create_fault = first("lost")
    (reply,) = run(gateway(server, batch=True, batch_dir=tmp_path / "batches"), [request(GPT)])
    assert (reply.finish, len(server.batches.jobs)) == ("complete", 1)
