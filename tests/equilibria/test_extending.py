import os
import subprocess
import sys
from pathlib import Path

import agirace
from agirace.runs.workers import on_all_cores
from agirace.seats.scripted import LAB_SCRIPTS
from tests.slow.docs import ROOT, blocks


def test_the_page_adds_an_action_from_outside_the_package():
    """In another process, since a registered mechanic stays registered."""
    examples = [code for language, code in blocks(ROOT / "docs" / "extending.md") if language == "python"]
    module, strategy = (code for code in examples if "PoachTeam" in code)
    Path("poaching.py").write_text(module)
    prompt_check = """
from agirace.rules.shapes import Shape
from agirace.seats.schemas import reply_schema
assert "poach_team" in str(reply_schema(Shape("object", parts=(Shape("actions", "actions"),)), run.setup.rules))
assert agirace.replay(run.directory).difference is None
"""
    done = subprocess.run([sys.executable, "-c", strategy + prompt_check], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_workers_know_a_script_that_was_registered_here(monkeypatch):
    monkeypatch.setattr("agirace.runs.workers._TRIAL_SECONDS", 0)
    monkeypatch.setattr("agirace.runs.workers._WORTH_SECONDS", 0)
    monkeypatch.setitem(LAB_SCRIPTS, "mine", LAB_SCRIPTS["race"])
    one, two = (agirace.equilibrium(strategies=["idle", "mine"], replicates=3, workers=n).to_json() for n in (1, 2))
    assert one == two
    assert os.getpid() not in list(on_all_cores([os.getpid] * 3, 2))[1:]
