import json
import signal
import threading
from _thread import interrupt_main
from pathlib import Path

import pytest

import agirace
from agirace.game.journal import lock
from agirace.studies import runner
from agirace.studies.designing import design_study
from agirace.studies.sharding import divide, useful_processes
from tests.games import lab_of, lively, role_of
from tests.loopback import Canned, Loopback
from tests.studies.support import PRICED, SCENARIOS, played, script, until

CHEAP = {"cast": PRICED, "replies.max_tokens": 100}  # a call costs about $0.06, and at most $0.10


@pytest.fixture
def server():
    with Loopback(lively) as server:
        yield server


def test_shared_years_are_paid_once_and_replicates_never_share_answers(server):
    found = agirace.study(SCENARIOS, base_url=server.url, **CHEAP).to_json()
    planned = agirace.study(SCENARIOS, plan=True, **CHEAP)
    revisions = sum("turned back" in call.prompt or "rejected" in call.prompt for call in server.calls)
    assert found["usage"]["calls"] == len(server.calls)
    assert planned["calls"] == 3 * 3 * 4 == len(server.calls) - revisions
    assert found["usage"]["usd"] == pytest.approx(sum(call.usage.output for call in server.calls) / 1000)


def test_a_budget_pauses_with_whole_replicates_finished_and_resume_repeats_no_call(cli, server):
    whole = agirace.study(SCENARIOS, replicates=6, base_url=server.url, out="whole", **CHEAP)
    cost, calls = whole.to_json()["usage"]["usd"], len(server.calls)
    Path("s.json").write_text(json.dumps(SCENARIOS | {"game": {"years": 2, **CHEAP}, "replicates": 6}))
    ran = cli("study", "s.json", "--base-url", server.url, "--budget", cost * 0.6, "--out", "s", "--json")
    assert (ran.status, "--budget" in ran.err, ran.json["status"]) == (3, True, "paused")
    assert ran.json["usage"]["usd"] <= cost * 0.6
    assert [arm["finished"] for arm in ran.json["arms"]] == [3, 3]
    assert cli("resume", "s").status == 3
    assert cli("resume", "s", "--budget", 2 * cost).status == 0
    assert (played(agirace.show("s")), len(server.calls)) == (played(whole), 2 * calls)


def test_refusals_are_counted_by_arm(server):
    def refusing(call):
        return Canned("", "refused") if call.model == "b" and lab_of(call) == "openai" else lively(call)

    server.respond = refusing
    study = agirace.study({"factors": {"model": ["local:a", "local:b"]}}, replicates=2, years=1, base_url=server.url)
    assert [arm["refusals"] for arm in study.to_json()["arms"]] == [0, 2]


def test_a_study_whose_juries_keep_abstaining_stops_early(server):
    server.respond = lambda call: Canned("", "refused") if role_of(call) == "review" else lively(call)
    study = agirace.study({}, replicates=50, years=1, jury_model="local:j", base_url=server.url, concurrency=2)
    assert "abstained" in study.pause_reason
    assert sum(game.status == "not started" for game in study.games()) > 35


def test_a_retired_model_is_replaced_in_its_own_arms_and_flagged(cli, server):
    server.fault = lambda call: 404 if call.model == "b" else None
    file = {"factors": {"model": ["local:a", "local:b"]}}
    assert agirace.study(file, replicates=2, years=1, base_url=server.url, out="s").status == "paused"
    assert "--replace" in cli("resume", "s", "--model", "local:c").err
    assert "same one" in cli("resume", "s", "--replace", "local:b=local:a").err
    found = cli("resume", "s", "--replace", "local:b=local:c", "--json").json
    assert found["finished"] == 4 and "local:c replaced local:b" in found["notes"][0]
    assert agirace.tables("s")["years"].unique(["factor_model", "by"]).sort("by")["by"].to_list() == [
        "local:a",
        "local:c",
    ]


def test_a_new_cast_follows_the_rotation():
    cast = {"labs": {"all": "scripted:idle", "openai": "scripted:race"}}
    agirace.study({"rotate": True}, cast=cast, replicates=1, years=1, out="s")
    study = agirace.resume("s", cast={"labs": {"all": "scripted:idle", "openai": "scripted:restrain"}})
    seats = [
        [lab for lab, spec in arm.setup["cast"]["labs"].items() if "restrain" in spec] for arm in study.design.arms
    ]
    assert seats == [["openai"], ["deepmind"], ["deepseek"], ["anthropic"]]
    assert [change["what"] for change in study.to_json()["changes"]] == ["cast"]


def test_two_processes_cannot_write_one_study(cli):
    agirace.study({}, replicates=1, years=1, out="s")
    held = lock(Path("s"))
    assert "another process" in cli("resume", "s", "--replicates", 2).err
    held.release()


def test_only_large_studies_use_more_processes(monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    design = design_study({}, {})[0]
    small, large = (runner.Pool().size(useful_processes(design, games)) for games in (100, 10_000))
    assert (small, large > 1) == (1, True)


def test_shares_add_up_to_the_limits():
    design = design_study(SCENARIOS, {"budget": 90, "concurrency": 5, "cast": PRICED}, replicates=9)[0]
    shares = divide(Path("s"), design, {}, 2, None, None)
    assert [(share.access.concurrency, len(share.replicates)) for share in shares] == [(3, 5), (2, 4)]


def test_workers_keep_the_global_limits_and_share_one_budget(server, monkeypatch):
    whole = agirace.study({}, replicates=2, years=2, base_url=server.url, out="whole", **CHEAP)
    monkeypatch.setattr(runner.Pool, "size", lambda *_: 2)
    server.delay, server.most_in_flight = 0.03, 0
    # The last call must fit at its worst.
    budget = whole.to_json()["usage"]["usd"] + 0.06
    study = agirace.study({}, replicates=2, years=2, base_url=server.url, budget=budget, concurrency=3, **CHEAP)
    assert played(study) == played(whole)
    assert study.to_json()["usage"]["usd"] <= budget
    assert server.most_in_flight <= 3


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_parent_leaves_no_worker_spending(server, ending):
    server.delay = 0.2
    options = {"replicates": 2, "years": 30, "model": "local:a", "base_url": server.url, "out": "s"}
    with script(f"agirace.study({{}}, **{options})") as parent:
        until(lambda: server.in_flight > 4)
        parent.send_signal(ending)
        parent.communicate()  # ends once the worker, which shares its standard error, has gone too
    calls = len(server.calls)
    stored = agirace.show("s").to_json()
    assert calls < 60 and server.in_flight == 0 and stored["status"] == "paused"
    assert calls - stored["usage"]["calls"] <= (0 if ending == signal.SIGINT else 4)


def test_batches_go_wave_by_wave_and_survive_a_restart(server, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    server.respond, server.batches.held = None, True

    def interrupt_once_submitted():
        until(lambda: server.batches.jobs)
        interrupt_main()

    threading.Thread(target=interrupt_once_submitted).start()
    with pytest.raises(KeyboardInterrupt):
        agirace.study(SCENARIOS, model="anthropic:claude-sonnet-5-6", batch=True, out="s")
    server.batches.held = False
    found = agirace.resume("s").to_json()
    assert [len(job.items) for job in server.batches.jobs] == [3 * 4, 3 * 2 * 4]
    assert all(call.batch for call in server.calls)
    used = found["usage"]
    assert (found["finished"], used["calls"]) == (6, 36)
    assert used["usd_saved"] > 0.9 * used["usd"] > 0
    assert used["cached_share"] == sum(call.usage.cached for call in server.calls) / used["input_tokens"]
