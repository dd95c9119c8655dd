"""Limits, retries, pausing and the budget."""

import asyncio
import random
import threading
import time

import pytest

from agirace.errors import Paused
from agirace.models.calls import Reply
from tests.loopback import Loopback
from tests.models.support import CLAUDE, GPT, LOCAL, ask, first, gateway, request, requests, run, until

# Output alone is priced, so that a call can cost $0.50 at most.
PRICES = {LOCAL: (0, 1000)}


def answered(outcomes):
    return [outcome for outcome in outcomes if isinstance(outcome, Reply)]


def release_at(server, count):
    """A delay that never ends, and the step that ends the run once so many calls have reached the server."""
    server.delay = 600

    async def fill(through, asked):
        async with through:
            calls = [asyncio.create_task(through.call(one)) for one in asked]
            await until(lambda: server.in_flight >= count)
            in_flight = through.in_flight
            for call in calls:
                call.cancel()
            await asyncio.wait(calls)
            return in_flight, through.in_flight

    return fill


@pytest.mark.parametrize(("model", "concurrency", "expected"), [(LOCAL, None, 32), (LOCAL, 512, 512), (GPT, 128, 128)])
def test_the_concurrency_asked_for_reaches_the_server(server, model, concurrency, expected):
    fill = release_at(server, expected)
    assert asyncio.run(fill(gateway(server, concurrency=concurrency), requests(expected + 9, model))) == (expected, 0)


def test_a_low_limit_on_open_files_does_not_cap_concurrency(server):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        assert asyncio.run(release_at(server, 300)(gateway(server, concurrency=300), requests(300))) == (300, 0)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_calls_go_first_come_first_served_over_all_models_and_time_out_only_once_sent(server):
    server.delay = 0.04
    through = gateway(server, concurrency=1, timeout=0.6)
    assert len(answered(run(through, [request(f"local:{number % 3}", number) for number in range(20)]))) == 20
    assert [call.prompt for call in server.calls] == [f"Question {number}" for number in range(20)]
    assert (server.most_in_flight, through.retries) == (1, 0)


def test_concurrency_grows_on_success(server):
    server.delay = 0.15
    run(gateway(server), requests(300))
    assert server.most_in_flight > 64


def test_concurrency_shrinks_to_what_a_server_takes(server):
    server.delay, server.fault = 0.05, lambda call: 429 if server.in_flight >= 4 else None
    through = gateway(server)
    assert len(answered(run(through, requests(100)))) == 100
    assert through._limits.lane(LOCAL).limit < 16


@pytest.mark.parametrize("faults", [(429, 500, "timeout", "reset"), (429,)])
def test_random_faults_change_no_reply_and_do_not_collapse_concurrency(server, faults):
    clean = [reply.text for reply in run(gateway(server), requests(300))]
    chance = random.Random(1)
    server.delay, server.fault = 0.02, lambda call: chance.choice(faults) if chance.random() < 0.3 else None
    through = gateway(server, timeout=0.3)
    assert [reply.text for reply in run(through, requests(300))] == clean
    assert through.retries > 80 and through._limits.lane(LOCAL).limit >= 16


def test_retry_after_is_honoured(server):
    arrivals, fault = [], first((429, 0.4))
    server.fault = lambda call: arrivals.append(time.monotonic()) or fault(call)
    assert ask(server, request()).finish == "complete"
    assert arrivals[1] - arrivals[0] >= 0.4


@pytest.mark.parametrize("fault", [500, "timeout"])
def test_an_outage_is_waited_out_and_then_pauses(server, fault):
    server.fault, started = lambda call: fault, time.monotonic()
    outcomes = run(gateway(server, retry_for=0.3, timeout=0.1), requests(500))
    assert all(isinstance(outcome, Paused) and "--retry-for" in str(outcome) for outcome in outcomes)
    assert time.monotonic() - started >= 0.3 and 32 < len(server.calls) < 300


def test_a_server_that_is_not_there_pauses():
    with Loopback() as gone:
        pass
    assert "Cannot connect" in str(ask(gone, request(), retry_for=0.1))


def test_one_call_that_always_fails_pauses_while_others_succeed(server, monkeypatch):
    monkeypatch.setattr("agirace.models.retries._LONGEST_WAIT", 0.01)
    server.delay, server.fault = 0.01, lambda call: 500 if call.prompt == "Question 0" else None
    outcomes = run(gateway(server, retry_for=0.2, concurrency=4), requests(2000))
    assert "keeps failing" in str(outcomes[0]) and 0 < len(answered(outcomes)) < 1999


def test_a_pause_lets_calls_in_flight_finish_and_sends_no_others(server):
    server.delay, server.fault = 0.2, lambda call: "quota" if call.prompt == "Question 3" else None
    outcomes = run(gateway(server, concurrency=4), requests(10))
    assert [type(outcome) for outcome in outcomes] == [Reply] * 3 + [Paused] * 7
    assert len(server.calls) == 4


def test_stop_from_another_thread_ends_waits_for_a_place_and_for_a_retry(server):
    server.delay, server.fault = 0.3, lambda call: (429, 200) if call.prompt == "Question 1" else None
    through = gateway(server, concurrency=2)

    async def interrupt():
        await until(lambda: len(server.calls) == 2)
        threading.Thread(target=through.stop, args=["Interrupted."]).start()

    outcomes = run(through, requests(5), meanwhile=interrupt)
    assert outcomes[0].finish == "complete" and [str(outcome) for outcome in outcomes[1:]] == ["Interrupted."] * 4
    assert len(server.calls) == 2


def test_the_budget_counts_calls_in_flight_and_is_used_to_the_last_call_that_fits(server):
    server.delay, server.respond = 0.02, lambda call: "x" * 400  # $0.10
    through = gateway(server, budget=3.05, spent=1, prices=PRICES)
    outcomes = run(through, requests(40))
    assert server.most_in_flight <= 4
    assert len(answered(outcomes)) == len(server.calls) == 16
    assert through.budget.ledger.paid == pytest.approx(2.6) and "--budget" in str(outcomes[-1])


def test_the_budget_holds_when_every_reply_is_as_long_as_it_may_be(server):
    server.respond = lambda call: "x" * 2000
    through = gateway(server, budget=0.2)
    outcomes = run(through, requests(40, CLAUDE, system="规则" * 1000))
    assert 0.15 < through.budget.ledger.paid <= 0.2 and isinstance(outcomes[-1], Paused)
    assert through.budget.ledger.paid == pytest.approx(sum(reply.usd for reply in answered(outcomes)))


def test_a_call_that_never_came_back_counts_against_the_budget_but_an_error_does_not(server):
    server.fault = first(503, 429, "reset", 504)
    through = gateway(server, budget=1.2, prices=PRICES)
    assert "$1.0000 more is possibly billed" in str(run(through, [request()])[0])
    assert (through.budget.ledger.paid, len(server.calls)) == (0, 4)


@pytest.mark.parametrize(("model", "budget", "reason"), [(LOCAL, 5, "unknown"), (GPT, 0, "budget"), ("x:y", 5, "x:y")])
def test_what_cannot_be_paid_for_or_reached_is_never_sent(server, model, budget, reason):
    paused = ask(server, request(model), budget=budget)
    assert isinstance(paused, Paused) and reason in str(paused) and not server.calls
