"""Journals as version 0.2.0 stores them, beside what it printed for each. Never regenerate these files.

The fork's first year was played by the loopback server's scripts, and the monthly run by a script with a memory.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

import agirace
from agirace.game.run import Run, find_runs
from tests.stored.test_format_1 import assert_holds, figures


@pytest.fixture(autouse=True)
def _copies(_in_a_scratch_folder):
    shutil.copytree(Path(__file__).parent / "format_2", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["fork", "monthly", "study"])
def test_it_shows_what_it_showed_and_replays(cli, name):
    shutil.rmtree("study/summaries")
    shown = Path(f"{name}.shown.json").read_text("utf-8")
    for step, month in {24323: "2026-12", 24324: "2027-01"}.items():  # JSON writes a month as a date
        shown = re.sub(f'"year": ?{step}', f'"year": "{month}"', shown)
    assert_holds(cli("show", name, "--json").json, figures(json.loads(shown)))
    assert {agirace.replay(run).difference for run in [name, *find_runs(Path(name))]} == {None}


def test_texts_steps_and_memories_are_in_place():
    fork, monthly = Run.open("fork"), Run.open("monthly", answers=True)
    call = next(call for call in fork.calls if call.key == "2026/propose/openai//0")
    assert json.loads(call.reply)["explanation"].strip() == fork.years[0].turns["openai"].reasoning.strip()
    assert "(id openai)" in call.prompt and call.system and "actions" in call.schema["properties"]
    assert [year.year for year in monthly.years] == [12 * 2026 + 11, 12 * 2027]
    assert monthly.memory["openai"] == {"notes": "Remember this. " * 20, "steps": 2}
