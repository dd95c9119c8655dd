import asyncio
import json
import shutil
from functools import partial

import pytest

from agirace.errors import BadInput, Paused
from agirace.game.results import doubtful
from agirace.ledger import Ledger
from agirace.models import batch_client, batches
from agirace.models.batch_store import BatchStore
from agirace.models.calls import Reply
from agirace.models.prices import price
from tests.models import support
from tests.models.support import BATCHED, CLAUDE, DEEPSEEK, GEMINI, GPT, LOCAL, first, request, requests, run, until


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "batches"


@pytest.fixture
def gateway(server, folder, monkeypatch):
    monkeypatch.setattr(batches, "QUIET", 0.02)
    monkeypatch.setattr(batch_client, "FIRST_POLL", 0.02)
    monkeypatch.setattr(batch_client, "SHOWS_UP_WITHIN", 0.05)
    server.respond = lambda call: f"Answer to {call.prompt}"
    return partial(support.gateway, server, batch=True, batch_dir=folder)


def texts(replies):
    return [reply.text for reply in replies]


def answers(count):
    return [f"Answer to Question {number}" for number in range(count)]


def sizes(server):
    return [len(job.items) for job in server.batches.jobs]


def leave_pending(server, through, asked):
    async def interrupt():
        await until(lambda: server.batches.jobs)
        through.stop("Interrupted.")

    server.batches.held = True
    assert {str(outcome) for outcome in run(through, asked, meanwhile=interrupt)} == {"Interrupted."}
    server.batches.held = False


def test_each_model_gets_one_wave_at_half_price_and_the_others_run_live(server, gateway, folder):
    models = (*BATCHED, DEEPSEEK, LOCAL)
    asked, through = [one for model in models for one in requests(3, model)], gateway()
    replies = run(through, asked)
    assert texts(replies) == answers(3) * 5 and sizes(server) == [3, 3, 3]
    assert {call.provider for call in server.calls if not call.batch} == {"deepseek", "local"}
    for one, reply in zip(asked[:9], replies, strict=False):
        half = price(one.model, reply.input_tokens, reply.output_tokens) / 2
        assert (reply.usd, reply.usd_saved) == pytest.approx((half, half))
    assert through.budget.ledger.paid == pytest.approx(sum(reply.usd or 0 for reply in replies))
    assert not any(b"-key-" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("model", BATCHED)
@pytest.mark.parametrize("batch", [True, False])
def test_a_pending_batch_survives_a_restart(server, gateway, model, batch):
    leave_pending(server, gateway(), requests(3, model))
    assert texts(run(gateway(batch=batch), requests(3, model))) == answers(3)
    assert len(server.calls) == 3


def test_collected_replies_outlive_their_caller_and_are_counted_once(server, gateway):
    leave_pending(server, gateway(), requests(3, GPT))
    stored = run(gateway(), requests(2, GPT))[0]  # the second is taken but never stored; the third is never taken
    server.batches.jobs.clear()
    through = gateway(spent=stored.usd)
    rest = run(through, requests(3, GPT)[1:])
    assert texts(rest) == answers(3)[1:] and len(server.calls) == 3
    assert through.budget.ledger.paid == pytest.approx(stored.usd + rest[0].usd + rest[1].usd)


def test_a_reply_belongs_to_one_key_and_one_content(server, gateway):
    run(gateway(), [request(GPT), request(GPT)])
    replies = run(gateway(), [request(GPT, prompt="Changed"), request(GPT, key="another replicate")])
    assert texts(replies) == ["Answer to Changed", "Answer to Question 0"] and sizes(server) == [1, 2]


@pytest.mark.parametrize("model", BATCHED)
@pytest.mark.parametrize("created", [True, False])
def test_a_kill_between_submitting_and_recording_submits_once(server, gateway, folder, tmp_path, model, created):
    # The folder as it stood when the provider got the request is what a kill at that moment leaves.
    server.batches.create_fault = lambda _: shutil.copytree(folder, tmp_path / "killed") and None
    run(gateway(), requests(3, model))
    server.batches.create_fault = None
    if not created:
        server.batches.jobs.clear()
    assert texts(run(gateway(batch_dir=tmp_path / "killed"), requests(3, model))) == answers(3)
    assert sizes(server) == [3]


@pytest.mark.parametrize("model", BATCHED)
@pytest.mark.parametrize("fault", ["lost", "reset", 429, 500])
def test_a_failed_submission_is_looked_for_before_it_goes_again(server, gateway, tmp_path, model, fault):
    run(gateway(batch_dir=tmp_path / "another study"), requests(2, model))
    server.respond, server.batches.create_fault = lambda call: "Ours", first(fault)
    assert texts(run(gateway(), requests(2, model))) == ["Ours"] * 2
    assert sizes(server) == [2, 2]


@pytest.mark.parametrize("model", BATCHED)
def test_only_failed_and_expired_items_go_again(server, gateway, model):
    server.fault, through = first(None, 500, "expired"), gateway()
    assert texts(run(through, requests(4, model))) == answers(4)
    assert sizes(server)[0] == 4 and len(server.calls) == 6 and through.retries == 2


def test_a_batch_that_fails_as_a_whole_goes_again(server, gateway):
    server.batches.create_fault = first("failed")
    assert texts(run(gateway(), requests(2, GEMINI))) == answers(2)
    assert sizes(server) == [0, 2]


def test_an_item_that_keeps_failing_pauses(server, gateway, monkeypatch):
    monkeypatch.setattr(batches, "MOST_SUBMISSIONS", 2)
    server.fault = lambda call: "expired"
    assert "failed in 2 batches" in str(run(gateway(), [request(CLAUDE)])[0])
    assert sizes(server) == [1, 1]


@pytest.mark.parametrize("model", BATCHED)
def test_a_rejected_item_pauses_after_the_others_are_handed_over(server, gateway, model):
    server.fault = first(400)
    outcomes = run(gateway(), requests(3, model))
    assert [type(outcome) for outcome in outcomes] == [Paused, Reply, Reply] and sizes(server) == [3]


def test_a_refused_submission_pauses_and_leaves_nothing_pending(server, gateway):
    server.batches.create_fault = first(401)
    assert "ANTHROPIC_API_KEY" in str(run(gateway(), [request(CLAUDE)])[0])
    assert texts(run(gateway(), [request(CLAUDE)])) == answers(1)


def test_a_batch_that_is_gone_pauses_only_those_who_wait_for_it(server, gateway, folder):
    leave_pending(server, gateway(), [request(CLAUDE)])
    (record,) = folder.glob("*.json")
    record.write_text(record.read_text().replace("batch-0", "batch-gone"))
    assert texts(run(gateway(), [request(GPT)])) == answers(1)
    assert f"delete {record}" in str(run(gateway(), [request(CLAUDE)])[0])
    record.unlink()
    assert texts(run(gateway(), [request(CLAUDE)])) == answers(1)


def test_the_budget_covers_pending_batches_across_a_restart(server, gateway):
    # A call costs $0.25 at most, and here it does.
    access = {"budget": 1.1, "prices": {GPT: (0, 1000)}}
    server.respond = lambda call: "x" * 2000
    leave_pending(server, gateway(**access), requests(9, GPT))
    through = gateway(**access)
    outcomes = run(through, requests(9, GPT)[::-1])
    assert [type(outcome) for outcome in outcomes] == [Paused] * 5 + [Reply] * 4
    assert (sizes(server), through.budget.ledger.paid) == ([4], 1)


def test_a_wave_is_split_at_the_providers_limits(server, gateway, monkeypatch):
    monkeypatch.setattr("pydantic_ai.models.anthropic.AnthropicModel.batch_max_requests", 2)
    monkeypatch.setattr("pydantic_ai.models.openai.OpenAIResponsesModel.batch_max_bytes", 35_000)
    run(gateway(), requests(5, CLAUDE) + requests(4, GPT, system="x" * 10_000))
    assert sorted(sizes(server)) == [1, 1, 2, 2, 3]


def test_a_call_cancelled_while_parked_is_not_submitted(server, gateway):
    async def main():
        async with gateway() as through:
            kept, dropped = (asyncio.create_task(through.call(one)) for one in requests(2, CLAUDE))
            while through.in_flight < 2:
                await asyncio.sleep(0)
            dropped.cancel()
            return await kept

    assert texts([asyncio.run(main())]) == answers(1) and sizes(server) == [1]


def test_nothing_is_submitted_without_a_record(server, gateway, folder, monkeypatch):
    with pytest.raises(BadInput, match="folder"):
        gateway(batch_dir=None)
    other = BatchStore(folder)
    assert "Another process" in str(run(gateway(), [request(GPT)])[0])
    other.close()

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("agirace.models.batch_store._write", full)
    assert "No space left" in str(run(gateway(), [request(GPT)])[0])
    assert not server.calls


@pytest.mark.parametrize("model", BATCHED)
def test_a_batch_carries_the_same_request_as_a_live_call(server, gateway, model):
    asked = [request(model)]
    run(gateway(batch=False), asked)
    run(gateway(), asked)
    live, batched = (json.loads(call.body) for call in server.calls)
    live.pop("stream", None)
    assert live == batched


def test_the_known_bill_of_an_earlier_versions_batch_is_settled_as_unused(server, gateway, folder):
    ledger = partial(Ledger, folder.parent)
    leave_pending(server, gateway(), requests(2, CLAUDE))
    for path in folder.glob("*.json"):
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "applied"}))
    (reply,) = run(gateway(), requests(1, CLAUDE))
    assert sizes(server) == [2] and not ledger().holds
    assert doubtful(folder.parent)["usd_unused"] == pytest.approx(reply.usd) == ledger().paid / 2
