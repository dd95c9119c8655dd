import os
import signal
from pathlib import Path

import pytest
from distributed import LocalCluster

import agirace
from agirace.studies.cluster import _problem
from tests.games import lively
from tests.loopback import Loopback
from tests.studies.support import PRICED, SCENARIOS, played, script, until


@pytest.fixture(scope="module")
def cluster():
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, protocol="tcp://", **here) as cluster:
        yield cluster


def test_a_client_that_dies_leaves_no_worker_spending(cluster):
    with Loopback(lively, delay=0.2) as server:
        options = {"years": 50, "model": "local:a", "base_url": server.url, "dask": cluster.scheduler_address}
        with script(f"agirace.study({{}}, replicates=2, out='s', **{options})") as client:
            until(lambda: server.in_flight > 4)
            client.kill()
        until(lambda: sum(bool(each.pause_reason) for each in agirace.show("s").summaries.values()) == 2)
    assert agirace.show("s").to_json()["usage"]["calls"] == len(server.calls) < 100


def test_killing_a_worker_loses_no_game_and_counts_none_twice(cluster):
    with Loopback(lively) as server:
        options = {"replicates": 4, "cast": PRICED, "base_url": server.url, "concurrency": 4, "budget": 1000}
        alone = agirace.study(SCENARIOS, out="alone", **options)
        calls, victim = len(server.calls), cluster.workers[0].pid

        def kill_midway(call):
            if len(server.calls) == calls + calls * 2 // 3:
                os.kill(victim, signal.SIGKILL)
            return 0.1

        server.delay, server.most_in_flight = kill_midway, 0
        spread = agirace.study(SCENARIOS, out="spread", dask=cluster.scheduler_address, **options)
    assert cluster.workers[0].pid != victim
    assert played(spread) == played(alone)
    assert spread.to_json()["contrasts"] == alone.to_json()["contrasts"]
    assert spread.to_json()["usage"] | {"usd_possibly_billed": 0} == alone.to_json()["usage"]
    assert spread.to_json()["usage"]["usd_possibly_billed"] >= len(server.calls) - 2 * calls
    assert 0 <= len(server.calls) - 2 * calls <= 2  # those that were in flight on the dead worker
    assert server.most_in_flight <= 4


def test_workers_without_the_disk_or_the_keys_are_refused(cluster):
    assert "every worker has" in _problem(agirace.__version__, str(Path("elsewhere/probe").resolve()), [], b"{}")
    with pytest.raises(agirace.BadInput, match=r"the worker .*ANTHROPIC_API_KEY"):
        agirace.study({}, model="anthropic:claude-sonnet-5-6", dask=cluster.scheduler_address)
    assert not list(Path().iterdir())
