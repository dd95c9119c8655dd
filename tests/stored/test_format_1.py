"""A run and a study as version 0.1.0 stored them, beside what it printed for each. Never regenerate these files.

The run has a pause, a change of cast and all four mechanics. Its `local:` seats were the loopback server's scripts.
"""

import json
import shutil
from pathlib import Path

import pytest

import agirace

STORED = Path(__file__).parent / "format_1"


@pytest.fixture(autouse=True)
def _copies(_in_a_scratch_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def assert_holds(found, stored):
    """Later versions may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(stored)


def figures(shown):
    """Without the notes and the sentence on method, which later versions may word better."""
    if isinstance(shown, dict):
        return {key: figures(value) for key, value in shown.items() if key not in ("notes", "statistics")}
    return [*map(figures, shown)] if isinstance(shown, list) else shown


@pytest.mark.parametrize("name", ["run", "study"])
def test_it_shows_what_it_showed(cli, name):
    shown = Path(f"{name}.shown.json").read_text("utf-8").replace("a level less its", "a level minus its")
    assert_holds(cli("show", name, "--json").json, json.loads(shown))


@pytest.mark.parametrize(("name", "games"), [("run", 1), ("study", 6)])
def test_it_opens_in_every_reader(name, games):
    assert len(agirace.tables(name)["years"]) == games * 2 * 4
    assert agirace.audit(name)["games"] == games
    assert "tariff" in agirace.report(name).path.read_text("utf-8").casefold()


def test_the_study_replays():
    assert agirace.replay("study").difference is None


def test_the_run_replays_and_forks():
    assert agirace.replay("run").difference is None
    fork = agirace.fork("run", 2027, cast="offline", years=3)
    assert fork.finished and fork.years[0] == agirace.show("run").years[0]


def test_the_study_opens_from_its_journals_alone_and_grows(cli):
    shutil.rmtree("study/summaries")
    test_it_shows_what_it_showed(cli, "study")
    assert agirace.resume("study", replicates=4).finished == 8
