import subprocess
import sys
import time

from agirace import Run

SCENARIOS = {"factors": {"scenario": ["baseline_2026", "tariff_escalation"]}, "game": {"years": 2}, "replicates": 3}
PRICED = {"labs": {"all": "local:a"}, "prices": {"local:a": {"input": 0, "output": 1000}}}


def played(study):
    """Every game's years, without who stored them or when."""
    return {game.name: Run.open(game.folder).to_json()["years"] for game in study.games()}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def script(text):
    """A plain script with no __main__ guard, in which small studies use two processes."""
    start = "import agirace\nfrom agirace.studies import runner\nrunner.Pool.size = lambda *_: 2\n"
    return subprocess.Popen([sys.executable, "-c", start + text], stderr=subprocess.PIPE, text=True)
