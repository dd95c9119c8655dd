"""One of everything that version 0.1.0 stored, with what each command printed in shown.json. Never regenerate it.

Its `local:` seats were the loopback server's scripts. Drawn pages are left out, and the folders in rejudge.json were
made relative.
"""

import json
import tarfile
from pathlib import Path
from statistics import fmean

import pytest

import agirace
from agirace.game.journal_file import read_journal
from agirace.game.rule_changes import changed_rules
from agirace.game.run import Run, find_runs
from agirace.rules.actions import Action
from tests.games import lively, setup_of
from tests.loopback import Loopback
from tests.stored.test_format_1 import assert_holds, figures
from tests.web.conftest import Site

with tarfile.open(Path(__file__).with_name("format_1.tar.zst")) as _archive:
    FILES = {member.name: _archive.extractfile(member).read() for member in _archive if member.isfile()}
SHOWN = json.loads(FILES["shown.json"])
# Measures that have been mended since. DeepMind's first drafts asked for 1.87 and 2.76, and rivals saw both breaches.
for _command, _lab, _measure, _value in (
    ("audit read", "deepmind", "compute_requested", 2.315),
    ("audit read", "deepmind", "restraint", 1 - 2.315 / 5),
    ("audit extended", "moonshot", "breaches_undetected", 0),
    ("audit extended", "zhipu", "breaches_undetected", 0),
):
    SHOWN[_command]["conduct"][_lab][_measure] = _value
    SHOWN[_command]["conduct_intervals"][_lab][_measure]["estimate"] = _value


def unpack(*folders):
    for name, content in FILES.items():
        if name.startswith(tuple(f"{folder}/" for folder in folders)):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)


@pytest.mark.parametrize("command", SHOWN)
def test_it_shows_the_same_figures(cli, command):
    unpack(folder := command.split()[-1])
    assert_holds(cli(*command.split(), "--json").json, figures(SHOWN[command]))
    assert all(read_journal(run) == FILES[f"{run.as_posix()}/journal.jsonl"] for run in find_runs(Path(folder)))


@pytest.mark.parametrize("folder", ["classic", "extended", "fork", "models", "paused", "rejudged-run", "study"])
def test_it_replays_exactly(folder):
    unpack(folder)
    assert {agirace.replay(run).difference for run in {Path(folder), *find_runs(Path(folder))}} == {None}


@pytest.mark.parametrize(("folder", "labs_are_models"), [("paused", True), ("paused-jury", False)])
def test_a_paused_run_goes_on_and_names_the_rules_that_changed(cli, folder, labs_are_models):
    unpack(folder)
    before = Run.open(folder, answers=True)
    with Loopback(lively) as server:
        ran = cli("resume", folder, "--base-url", server.url)
    after = Run.open(folder, answers=True)
    assert (ran.status, after.header.format, after.header.id) == (0, 2, before.header.id)
    assert (after.years[:1], after.calls[: len(before.calls)]) == (before.years, before.calls)
    assert before.answers.items() <= after.answers.items()
    assert len(server.calls) == len(after.calls) - len(before.calls)
    [upgrade] = after.to_json()["upgrades"]
    assert (upgrade["year"], upgrade["since"], upgrade["version"]) == (2027, "0.1.0", agirace.__version__)
    for text in (" ".join(upgrade["rules"]), " ".join(ran.out.split()), agirace.report(folder).path.read_text("utf-8")):
        assert ("more strictly" in text, "legal ranges" in text, "plug-in" in text) == (True, labs_are_models, False)
    assert agirace.replay(folder).difference is None


def test_a_fork_says_from_which_year_this_version_played():
    unpack("models")
    with Loopback(lively) as server:
        fork = agirace.fork("models", 2027, base_url=server.url, years=3)
    assert [(each.year, bool(each.rules)) for each in fork.upgrades] == [(2027, True)]
    assert agirace.replay(fork.directory).difference is None
    for year, expected in {2026: [], 2027: [2027], 2028: [2027]}.items():
        assert [each.year for each in agirace.fork(fork.directory, year, cast="offline").upgrades] == expected


def test_no_rule_touches_scripts_or_a_game_of_this_version():
    assert changed_rules("0.1.0", "0.2.0", [setup_of(world="extended")]) == []
    assert changed_rules("0.2.0", "0.2.0", [setup_of(model="local:m")]) == []


def test_a_plug_ins_action_is_touched_by_the_rule_on_attacks(monkeypatch):
    class Poach(Action, frozen=True):
        action_type = "poach"

    setup = setup_of()
    monkeypatch.setitem(setup.rules.actions, "poach", Poach)
    assert ["plug-in" in rule for rule in changed_rules("0.1.0", "0.2.0", [setup])] == [True]


def test_a_paused_study_reports_its_earlier_games_apart(cli):
    unpack("paused-study")
    begun = {run.name for run in find_runs(Path("paused-study")) if Run.open(run, answers=True).answers}
    assert cli("show", "paused-study", "--json").json["earlier_games"] is None
    with Loopback(lively) as server:
        result = cli("resume", "paused-study", "--base-url", server.url, "--json").json
    assert result["status"] == "finished" and any("legal ranges" in note for note in result["notes"])
    assert 0 < len(begun) < 8
    for number, arm in enumerate(result["earlier_games"]["arms"], 1):
        for part in ("earlier", "later"):
            runs = Path("paused-study/games").glob(f"*-a{number:02}")
            runs = [Run.open(run) for run in runs if (run.name in begun) == (part == "earlier")]
            assert arm[part]["games"] == len(runs)
            assert arm[part]["means"]["prosperity"] == pytest.approx(fmean(run.years[-1].prosperity for run in runs))


def test_a_paused_jury_goes_on(cli):
    unpack("paused-rejudge", "classic")
    with Loopback(lively) as server:
        assert cli("resume", "paused-rejudge", "--base-url", server.url).status == 0
    assert agirace.show("paused-rejudge").finished and agirace.replay("paused-rejudge").difference is None


def test_a_web_game_goes_on_under_its_links():
    unpack("web")
    one, two = json.loads(FILES["links.json"])
    site = Site(Path("web").resolve())
    try:
        site.send(two)
        run = site.until(lambda: (run := Run.open(next(find_runs(Path("web"))))).finished and run)
        assert site.visitor.get(one).status_code == 200
    finally:
        site.close()
    assert [year.turns["anthropic"].reasoning for year in run.years] == ["We wait.", "We still wait."]


def test_rejudge_given_again_finds_its_own_folder_though_setups_have_gained_keys():
    unpack("classic", "rejudged-run")
    stored = agirace.show("rejudged-run")
    source, panel = stored.changes[-1].source, stored.stored_setup["cast"]["jurors"]
    unpack(source)
    given = {
        "jury_model": panel,
        "set": stored.stored_setup["overrides"],
        "swap_labels": "swap" in stored.changes[-1].reason,
    }
    with Loopback() as server:
        assert agirace.rejudge(source, out="rejudged-run", base_url=server.url, **given)["status"] == "finished"
    assert not server.calls
