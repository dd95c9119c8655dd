"""No failure, signal or second process takes a bill past its cap, and the figures shown cover the bill."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import agirace
from agirace.game.journal import lock
from tests.games import lively
from tests.loopback import Canned, Loopback
from tests.studies.support import PRICED, until

CAP_TOKENS = 100
GAME = {"cast": PRICED, "replies.max_tokens": CAP_TOKENS, "years": 8}
WORKED = (500, 502, 504, "inside", "garbage", "reset", "timeout")
IDLE = (429, 503, 529)
TWO_PROCESSES = "from agirace.studies import runner; runner.Pool.size = lambda *_: 2\n"


class Billing(Loopback):
    """Bills what it computes at $0.001 a token, and the whole output cap where the reply is lost."""

    def __init__(self, seed=0, failing=0.0):
        super().__init__(self._reply, fault=self._fail)
        self.bill, self._chance, self._failing = 0.0, random.Random(seed), failing

    def _fail(self, call):
        fault = self._chance.choice(WORKED + IDLE) if self._chance.random() < self._failing else None
        self.bill += (fault in WORKED) * json.loads(call.body)["max_tokens"] / 1000
        return fault

    def _reply(self, call):
        text = json.dumps(lively(call))
        self.bill += -(-len(text) // 4) / 1000
        return Canned(text, usage=self._chance.random() > self._failing / 4)


def command(*arguments, most_bytes=None):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    code = TWO_PROCESSES * (arguments[0] != "run") + "from agirace.cli import main; main()"
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=most_bytes and fill_disk,
    )


def assert_covered(server, cap):
    usage = agirace.show("out").to_json()["usage"]
    assert 0 < server.bill <= cap + 1e-9
    assert usage["usd"] - 1e-9 <= server.bill <= usage["usd"] + usage["usd_possibly_billed"] + 1e-9


ENDINGS = {
    "kill": lambda process: process.kill(),
    "terminal closed": lambda process: process.send_signal(signal.SIGHUP),
    "Ctrl-C twice": lambda process: [
        process.send_signal(signal.SIGINT),
        process.stderr.readline(),
        process.stderr.readline(),
        process.send_signal(signal.SIGTERM),
    ],
    "dead worker": lambda process: [each.kill() for each in psutil.Process(process.pid).children()],
    "full disk": lambda process: None,
}


@pytest.mark.parametrize("kind", ["run", "study"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_bill_never_passes_the_cap(kind, ending):
    seed = f"{kind}/{ending}/{os.environ.get('MONEY_SEED', '')}"
    chance = random.Random(seed)
    cap = chance.uniform(1.5, 2.5)
    Path("game.json").write_text(json.dumps(GAME if kind == "run" else {"game": GAME, "replicates": 4}))
    with Billing(seed, failing=chance.uniform(0.1, 0.5)) as server:
        server.delay, calls = 0.15, chance.randrange(3, 14)
        options = ["--out", "out", "--base-url", server.url, "--budget", cap, "--timeout", 0.4]
        with command(kind, "game.json", *options, most_bytes=25_000 if ending == "full disk" else None) as process:
            until(lambda: len(server.calls) >= calls or process.poll() is not None)
            if process.poll() is None:
                ENDINGS[ending](process)
            process.communicate(timeout=60)
        assert_covered(server, cap)
        server.delay = 0.01
        assert "budget" in agirace.resume("out").pause_reason
        assert_covered(server, cap)


def test_a_studys_games_share_its_cap_when_resumed_by_their_own_folders():
    with Billing() as server:
        server.fault = lambda call: 401 if len(server.calls) > 8 else None
        study = agirace.study({"game": GAME}, replicates=2, base_url=server.url, budget=50, out="out")
        agirace.resume("out", budget=2.5)
        server.fault = None
        first, second = (game.folder for game in study.games())
        held = lock(Path("out"))
        with pytest.raises(agirace.BadInput, match="another process"):
            agirace.resume(first)
        held.release()
        agirace.resume(first)
        assert "budget of $2.5" in agirace.resume(second).pause_reason
        assert_covered(server, 2.5)


def test_lost_calls_of_format_1_still_count():
    with Billing() as server:
        agirace.run(**GAME, base_url=server.url, budget=0, out="out")
        Path("out/lost_calls.txt").write_text("\n0.5\n0.45")
        assert "$0.9500 more is possibly billed" in agirace.resume("out", budget=1).pause_reason
        assert not server.calls


def test_the_estimates_bound_holds_with_no_budget_even_if_every_call_is_lost(monkeypatch):
    monkeypatch.setattr("agirace.models.retries._LONGEST_WAIT", 0.001)
    game = GAME | {"years": 1}
    expected = agirace.estimate(**game)
    with Billing() as server:
        server.fault = lambda call: setattr(server, "bill", server.bill + CAP_TOKENS / 1000) or 504
        assert "estimate" in agirace.run(**game, base_url=server.url, out="out").pause_reason
        assert_covered(server, expected["usd_high"])


def test_the_likely_cost_allows_for_thinking():
    off, unset, high = (
        agirace.estimate(cast="frontier", set={"replies.thinking": effort, "jury.thinking": effort})
        for effort in ("off", None, "high")
    )
    assert 2 * off["usd"] < unset["usd"] < high["usd"] < high["usd_high"]
    assert agirace.estimate(cast="frontier", budget=3)["usd_high"] == 3


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_waits_for_the_calls_in_flight_until_it_is_pressed_again(presses):
    Path("game.json").write_text(json.dumps(GAME))
    with Billing() as server:
        server.delay = 1 if presses == 1 else 600
        with command("run", "game.json", "--out", "out", "--base-url", server.url) as process:
            until(lambda: server.in_flight == 4)
            process.send_signal(signal.SIGINT)
            assert "Estimate" in process.stderr.readline()
            assert "Waiting for 4 calls" in process.stderr.readline()
            if presses == 2:
                process.send_signal(signal.SIGINT)
            said = process.stderr.read()
    usage = agirace.show("out").to_json()["usage"]
    assert process.returncode == 3
    assert (usage["calls"], usage["usd_possibly_billed"]) == ((4, 0) if presses == 1 else (0, pytest.approx(0.4)))
    assert ("Nothing is lost" if presses == 1 else "may have cost $0.40") in said
