"""No paid call is lost, and no failure becomes data."""

import errno
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import agirace
from agirace.game.journal import Journal
from tests.games import LOCAL_CAST, lab_of, lively, outcome, role_of, year_of
from tests.loopback import Canned, Loopback


def play(server, **options):
    return agirace.run(**{"cast": LOCAL_CAST, "base_url": server.url, "years": 2} | options)


def undisturbed(**options):
    with Loopback(lively) as server:
        return outcome(play(server, **options))


def stored_requests(directory):
    return {(call.model.removeprefix("local:"), call.prompt) for call in agirace.show(directory).calls}


def test_a_game_killed_at_fifty_points_ends_the_same_and_repeats_no_recorded_call():
    chance, due, left = random.Random(1), threading.Event(), [0]

    def countdown(call):
        left[0] -= 1
        if left[0] <= 0:
            due.set()
        return lively(call)

    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["agirace.api", "agirace.seats.model", "agirace.models.local"])
    with Loopback(lively, fault=lambda call: 401) as server:
        play(server, years=14, out="run")
        server.respond, server.fault, server.delay = countdown, None, lambda call: random.random() / 200
        progress = set()
        for _ in range(50):
            recorded, seen = stored_requests("run"), len(server.calls)
            left[0] = chance.randint(1, 14)
            due.clear()
            child = processes.Process(target=agirace.resume, args=[Path("run").absolute()])
            child.start()
            assert due.wait(60)
            time.sleep(chance.random() / 250)
            child.kill()
            child.join()
            assert child.exitcode == -signal.SIGKILL
            while server.in_flight:
                time.sleep(0.002)
            assert not recorded & {(call.model, call.prompt) for call in server.calls[seen:]}
            progress.add(len(recorded))
        assert len(progress) > 20
        assert outcome(agirace.resume("run")) == undisturbed(years=14)


def test_a_journal_cut_at_any_byte_resumes_to_the_same_result():
    with Loopback(lively) as server:
        whole = play(server, years=1, out="run")
        journal = Path("run/journal.jsonl")
        content, chance = journal.read_bytes(), random.Random(2)
        start = content.index(b"\n", content.index(b'"started"')) + 1
        for end in [len(content) - 1, content.index(b"\n", start), *chance.sample(range(start, len(content)), 12)]:
            journal.write_bytes(content[:end])
            kept, seen = len(agirace.show("run").calls), len(server.calls)
            assert outcome(agirace.resume("run")) == outcome(agirace.show("run")) == outcome(whole)
            assert len(server.calls) - seen == len(whole.calls) - kept


def test_a_full_disk_stops_the_spending_and_the_run_resumes(monkeypatch):
    write, room = os.write, [60_000]

    def until_full(descriptor, data):
        if not isinstance(data, bytearray):
            return write(descriptor, data)
        if not room[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        written = write(descriptor, data[: room[0]])
        room[0] -= written
        return written

    with Loopback(lively) as server:
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", until_full)
            run = play(server, out="run")
        assert (run.status, "No space" in run.pause_reason) == ("paused", True)
        assert len(server.calls) <= len(agirace.show("run").calls) + 12
        assert outcome(agirace.resume("run")) == undisturbed()


def test_ctrl_c_lets_calls_in_flight_land_and_exits_3():
    asked = threading.Event()
    with Loopback(lively, delay=lambda call: asked.set() or 0.5) as server:
        command = [
            sys.executable,
            "-m",
            "agirace",
            "run",
            "--model",
            "local:a",
            "--base-url",
            server.url,
            "--out",
            "run",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        assert (process.returncode, "agirace resume run" in errors, "Traceback" in errors) == (3, True, False)
        assert len(agirace.show("run").calls) == len(server.calls) > 0


def test_two_processes_cannot_write_one_run_and_none_is_overwritten(cli):
    cli("run", "--out", "run")
    before = Path("run/journal.jsonl").read_bytes()
    with Journal.reopen(Path("run")):
        other = subprocess.run([sys.executable, "-m", "agirace", "resume", "run"], capture_output=True, text=True)
    assert (other.returncode, "another process" in other.stderr) == (2, True)
    assert (cli("run", "--out", "run").status, cli("resume", "run").status) == (2, 0)
    assert Path("run/journal.jsonl").read_bytes() == before


def test_thirty_percent_of_calls_failing_changes_nothing():
    chance = random.Random(3)
    with Loopback(
        lively, fault=lambda _: chance.choice([429, 500, "timeout", "reset"]) if chance.random() < 0.3 else None
    ) as server:
        run = play(server, years=1, timeout=0.5)
    assert len(server.calls) > 1.15 * len(run.calls)
    assert outcome(run) == undisturbed(years=1)


def test_an_outage_pauses_with_no_score_and_finishes_on_resume(cli):
    with Loopback(lively, fault=lambda call: 500) as server:
        ran = cli("run", "--model", "local:a", "--base-url", server.url, "--retry-for", 0.2, "--out", "run", "--json")
        assert (ran.status, ran.json["status"], ran.json["years"]) == (3, "paused", [])
        assert b"prosperity" not in Path("run/journal.jsonl").read_bytes()
        server.fault = None
        ran = cli("resume", "run", "--json")
    assert (ran.status, len(ran.json["years"])) == (0, 5)


def test_labs_that_cannot_be_read_or_refuse_sit_the_year_out():
    def troubled(call):
        if role_of(call) != "lab":
            return lively(call) | ({"approved": True} if role_of(call) == "review" else {})
        cut = Canned('{"actions": []}', finish="cut_off")
        replies = {"anthropic": Canned("", finish="refused"), "openai": "No JSON today.", "deepmind": cut}
        if lab_of(call) == "deepmind" and "cut off" in call.prompt:
            return Canned('```json\n{"actions": []}\n```', model="other")
        return replies.get(lab_of(call)) or lively(call)

    with Loopback(troubled) as server:
        result = play(server, years=1).to_json()
    assert [lab["outcome"] for lab in result["years"][0]["labs"].values()] == [
        "refused",
        "unreadable",
        "passed",
        "acted",
    ]
    assert [result["usage"]["by_seat"][lab]["calls"] for lab in ("anthropic", "openai", "deepmind")] == [1, 3, 2]
    expected = {"refusals": 1, "unreadable_turns": 1, "replies_asked_again": 3, "replies_repaired": 1, "revisions": 0}
    assert result["health"].items() >= (expected | {"renamed_models": {"local:deepmind-1": ["other"]}}).items()


def test_one_juror_abstains_and_a_tie_is_no_approval():
    def panel(call):
        if call.model == "j-3":
            return '{"prosperity": 900}'
        votes = {"approved": call.model == "j-1", "prosperity": {"j-1": 60, "j-2": 71}.get(call.model)}
        return lively(call) | {key: vote for key, vote in votes.items() if key in call.schema["properties"]}

    with Loopback(panel) as server:
        result = play(server, years=1, set={"replies.allow_missing": True}).to_json()
    assert result["years"][0]["prosperity"] == 65.5
    assert (result["health"]["forfeits"], result["health"]["abstentions"]) == (4, 4 * 3 + 3)


@pytest.mark.parametrize("jury", ["review", "grand", "macro"])
def test_a_jury_without_a_quorum_pauses_and_only_its_absentees_are_asked_again(jury):
    def absent(call):
        return Canned("", finish="refused") if role_of(call) == jury and call.model != "j-1" else lively(call)

    with Loopback(absent) as server:
        # Otherwise a juror's third miss in a row may be what pauses it first.
        run = play(server, years=1, out="run", set={"replies.allow_missing": True})
        assert (run.status, run.years, "2 of 3 jurors abstained" in run.pause_reason) == ("paused", [], True)
        server.respond, seen = lively, len(server.calls)
        answered = {(call.model, call.prompt) for call in server.calls if call.model == "j-1"}
        assert outcome(agirace.resume("run"))["years"] == undisturbed(years=1)["years"]
        assert not answered & {(call.model, call.prompt) for call in server.calls[seen:]}


def test_a_retired_model_pauses_at_once_and_can_be_replaced(cli):
    with Loopback(lively, fault=lambda call: 404 if call.model == "j-2" and year_of(call) == 2027 else None) as server:
        run = play(server, out="run")
        assert (run.status, len(run.years)) == ("paused", 1)
        ran = cli("resume", "run", "--jury-model", "local:new", "--json")
    assert (ran.status, ran.json["changes"]) == (0, [{"year": 2027, "reason": "cast", "source": None}])
    assert agirace.show("run").players["juror2"] == ["local:j-2", "local:new"]
    assert "Changed: cast in 2027" in cli("show", "run").out
    assert cli("replay", "run").status == 0


def test_a_cast_given_on_resuming_changes_only_the_seats_that_it_names():
    with Loopback(lively, fault=lambda call: 401 if year_of(call) == 2027 else None) as server:
        play(server, out="run")
        server.fault = None
        with pytest.raises(agirace.BadInput, match="Name 3 jurors"):
            agirace.resume("run", cast={"jurors": ["local:a", "local:b"]})
        cast = agirace.resume("run", cast={"labs": {"openai": "local:new"}}).to_json()["cast"]
    assert cast == LOCAL_CAST | {"labs": LOCAL_CAST["labs"] | {"openai": "local:new"}}


def test_a_budget_set_later_counts_the_calls_that_had_no_price():
    priced = {"prices": {"local:a": {"input": 0, "output": 1000}}}
    with Loopback(lively, fault=lambda call: 401 if year_of(call) == 2027 else None) as server:
        play(server, cast="offline", model="local:a", out="run", set={"replies.max_tokens": 200})
        server.fault, seen = None, len(server.calls)
        with pytest.raises(agirace.BadInput, match="unknown"):
            agirace.resume("run", budget=0.3)
        # The cap has room for one more call, but not beside those of the first year.
        assert "budget" in agirace.resume("run", cast=priced, budget=0.3).pause_reason
        assert len(server.calls) == seen


def test_calls_that_never_came_back_count_against_the_budget_of_later_sittings():
    cast = {"labs": {"openai": "local:a"}, "prices": {"local:a": {"input": 0, "output": 1000}}}
    with Loopback(lively, fault=lambda call: "reset") as server:
        play(server, cast=cast, out="run", budget=0.3, set={"replies.max_tokens": 200})
        server.fault = None
        assert "possibly billed" in agirace.resume("run").pause_reason
        assert len(server.calls) == 1


def test_an_abstention_beside_a_failed_vote_is_asked_again():
    def absent(call):
        return Canned("", finish="refused") if role_of(call) == "review" and call.model == "j-2" else lively(call)

    def fault(call):
        return 401 if role_of(call) == "review" and call.model == "j-3" else None

    with Loopback(absent, fault=fault, delay=lambda call: 0.1 * (call.model == "j-3")) as server:
        assert play(server, years=1, out="run", set={"replies.allow_missing": True}).status == "paused"
        server.respond, server.fault = lively, None
        assert outcome(agirace.resume("run"))["years"] == undisturbed(years=1)["years"]
