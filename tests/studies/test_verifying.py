"""A study can be checked by someone else: edits to its code or its summaries are found, and a bundle travels."""

import json
import os
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import agirace
from agirace.rules import mechanic
from agirace.runs.fingerprints import _in_program
from agirace.seats import seating
from agirace.seats.scripted import LAB_SCRIPTS
from tests.games import lively
from tests.loopback import Loopback
from tests.studies.support import SCENARIOS

PLUGIN = """\
from agirace.rules.mechanic import Measure, Mechanic, register, register_measure
from agirace.rules.state import Figure
from agirace.seats.scripted import LAB_SCRIPTS, LabScript
from agirace.seats.seating import Seat, register_seat
from agirace.rules.records import Proposal
import grant_rates
"""
PARTS = {
    "grants": """
@register
class Grants(Mechanic):
    name = "grants"
    lab_figures = {"granted": Figure(100.0)}

    def start(self, state):
        for lab in state.labs.values():
            lab.extra["granted"] = 0.0
        return {}

    def income(self, state, lab, income):
        return income + grant_rates.RATE
""",
    "buyer": """
class Buyer(LabScript):
    def decide(self, view, plan):
        plan.buy_compute(1, "More.")

LAB_SCRIPTS["buyer"] = Buyer
""",
    "sitter": """
@register_seat
class Sitter(Seat):
    kind = "sitter"

    def answer(self, question):
        return Proposal(question.seat, self.spec, "We sit.", [], [])
""",
    "wealth": """
def wealth(years, lab):
    return years[-1].state.labs[lab].capital

register_measure(Measure("wealth", "Its capital.", wealth))
""",
}
GAME = {"years": 2, "cast": {"labs": {"all": "scripted:buyer", "openai": "sitter"}}, "set": {"grants.enabled": True}}
OUTCOMES = ["prosperity", "dominant_win of openai", "wealth of deepmind", "granted", "own.py:gap"]


@pytest.fixture
def plugins(monkeypatch, tmp_path):
    monkeypatch.setattr(mechanic, "_KNOWN", dict(mechanic._KNOWN))
    monkeypatch.syspath_prepend(tmp_path)
    Path("grant_rates.py").write_text("RATE = 2\n")
    Path("own.py").write_text("def gap(run):\n    return run.years[-1].prosperity - 50\n")
    for name, code in PARTS.items():
        Path(f"{name}.py").write_text(PLUGIN + code)
        __import__(name)
    yield
    del LAB_SCRIPTS["buyer"], seating.SEAT_KINDS["sitter"], mechanic.OWN_MEASURES["wealth"]
    for name in (*PARTS, "grant_rates"):
        del sys.modules[name]


def plugged_study():
    return agirace.study(SCENARIOS, replicates=2, outcomes=OUTCOMES, out="s", **GAME)


def edit(file, change):
    Path(file).write_bytes(change(Path(file).read_bytes()))


def test_resume_refuses_an_edited_plugin_and_names_it(cli, plugins):
    plugged_study()
    agirace.run(**GAME, out="r")
    edit("r/journal.jsonl", lambda lines: lines[: lines.rindex(b'{"type":"played"')])
    names = {"grants": "mechanic `grants`", "grant_rates": "mechanic `grants`", "buyer": "script `buyer`"}
    names |= {"sitter": "seat `sitter`", "wealth": "measure `wealth`", "own": "outcome `gap`"}
    for file, name in names.items():
        commands = ["resume s --replicates 3"] + ["resume r", "fork r --year 2027"] * (file not in ("wealth", "own"))
        edit(f"{file}.py", lambda code: code + b"X = 1\n")
        for command in commands:
            ran = cli(*command.split())
            assert (ran.status, name in ran.err, f"in {file}.py" in ran.err) == (2, True, True), ran.err
        edit(f"{file}.py", lambda code: code.removesuffix(b"X = 1\n").replace(b"\n", b"\r\n"))
    assert agirace.show("s").design.replicates == 2
    assert [row["n"] for row in agirace.resume("s", replicates=3).to_json()["contrasts"]] == [6] * len(OUTCOMES)
    assert agirace.resume("r").finished
    edit("grants.py", lambda code: code + b"X = 1\n")
    assert agirace.fork("r", 2026).finished


def test_an_edited_measure_is_taken_anew_in_every_game_and_the_study_goes_on(plugins):
    plugged_study()
    edit("wealth.py", lambda code: code.replace(b"return years", b"return 0 * years"))
    del sys.modules["wealth"]
    __import__("wealth")
    with pytest.raises(agirace.BadInput, match="agirace measure s wealth"):
        agirace.resume("s", replicates=3)
    agirace.measure("s", "wealth")
    assert {each.values["wealth of deepmind"] for each in agirace.resume("s", replicates=3).summaries.values()} == {0}
    assert agirace.replay("s").difference is None


def test_of_a_program_only_what_its_plugin_refers_to_counts():
    program, found = type(sys)("__main__"), []
    program.__file__ = "main.py"
    for rate, verb in ((1, "run"), (1, "resume"), (2, "resume")):
        Path("main.py").write_text(f"RATE = {rate}\ndef f(): return RATE\nclass A:\n  x = f()\nr = agirace.{verb}()")
        found.append(dict(_in_program(program, "A")))
    assert found[0] == found[1] != found[2]


def test_a_game_of_built_ins_reads_no_source_and_stores_no_fingerprint(monkeypatch):
    monkeypatch.delattr("agirace.runs.fingerprints._files")
    assert b'"plugins"' not in (agirace.run(world="extended", years=1).directory / "journal.jsonl").read_bytes()


def test_replay_finds_an_edited_summary_and_says_how_to_mend_it(cli):
    true = agirace.study(SCENARIOS, outcomes=["prosperity"], out="s").to_json()["contrasts"]
    assert "6 games" in cli("replay", "s").out
    lines = [json.loads(line) for line in Path("s/summaries/0.jsonl").read_text().split("\n") if line]
    for line in lines:
        line["values"]["prosperity"] += 30 * line["game"][1]
    Path("s/summaries/0.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert agirace.show("s").to_json()["contrasts"][0]["estimate"] == pytest.approx(true[0]["estimate"] + 30)
    ran = cli("replay", "s", "--json")
    assert (ran.status, ran.json["identical"]) == (1, False)
    assert all(words in ran.err for words in ("r0001-a02", "values.prosperity", f"delete {Path('s/summaries')}"))
    shutil.rmtree("s/summaries")
    assert cli("replay", "s").status == 0 and agirace.show("s").to_json()["contrasts"] == true


@pytest.mark.parametrize(("other", "named"), [("r0002-a01", "setup.seed"), ("r0001-a02", "setup.scenario")])
def test_replay_finds_a_game_in_anothers_place_or_missing(other, named):
    agirace.study(SCENARIOS, replicates=2, out="s")
    shutil.copytree(f"s/games/{other}", "s/games/r0001-a01", dirs_exist_ok=True)
    assert named in agirace.replay("s").difference
    shutil.rmtree("s/games/r0001-a01")
    assert agirace.replay("s").difference


def test_a_study_that_rotates_draws_and_was_amended_replays():
    cast = {"labs": {"all": "scripted:race", "openai": "scripted:idle"}}
    agirace.study(
        {"rotate": True, "vary": {"labs.openai.capital": [40, 50]}}, replicates=1, years=1, cast=cast, out="s"
    )
    agirace.resume("s", replicates=2, replace={"scripted:idle": "scripted:hedge"}, set={"replies.retries": 5})
    assert agirace.replay("s").difference is None


REVIEWER = """\
import json, sys, agirace
found = {"contrasts": agirace.show("s.zip").to_json()["contrasts"], "page": str(agirace.report("s.zip").path)}
found |= {"tables": [*agirace.export("s.zip")], "games": agirace.tables("s.zip")["games"]["wealth of deepmind"].sum()}
try:
    agirace.replay("s.zip")
except agirace.BadInput as error:
    found["refused"] = str(error)
sys.path.append("..")
import grants, wealth
found["replays"] = [agirace.replay("s.zip", outcomes=own)[1:] for own in ([], "../own.py:gap")]
print(json.dumps(found))
"""


def test_a_reviewer_reads_a_bundle_without_its_plugins_and_verifies_it_with_them(cli, plugins, tmp_path):
    study = plugged_study()
    assert cli("bundle", "s", "--out", "review/s.zip", "--json").json["kind"] == "study"
    with zipfile.ZipFile("review/s.zip") as packed:
        assert {"bundle.json", "report.html", "tables/games.csv", "study.json"} <= set(packed.namelist())
        everything = b"".join(map(packed.read, packed.namelist()))
    for private in (str(tmp_path), study.design.own_outcomes["gap"].signature):
        assert private.encode() not in everything
    env = os.environ | {"XDG_STATE_HOME": str(tmp_path / "reviewer")}
    ran = subprocess.run([sys.executable, "-c", REVIEWER], cwd="review", env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    found = json.loads(ran.stdout)
    assert found["contrasts"] == study.to_json()["contrasts"]
    assert found["games"] == pytest.approx(sum(each.values["wealth of deepmind"] for each in study.summaries.values()))
    assert Path("review", found["page"]).is_file() and "drafts" in found["tables"]
    assert "mechanic `grants`" in found["refused"]
    assert found["replays"] == [[None, ["gap"]], [None, []]]


def test_a_runs_bundle_holds_nothing_of_its_machine_and_is_only_read(cli, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", key := "the-users-own-key-0123456789")
    cast = {"labs": {"all": "local:a"}, "prices": {"local:a": {"input": 1, "output": 1}}}
    with Loopback(lively) as server:
        server.fault = lambda call: 401
        agirace.run(years=1, cast=cast, base_url=server.url, out="r")
        server.fault = None
        run = agirace.resume("r", base_url=server.url)
    path = agirace.bundle("r").path
    with zipfile.ZipFile(path) as packed:
        assert not any(".lock" in name for name in packed.namelist())
        everything = b"".join(map(packed.read, packed.namelist())).decode()
    assert not [each for each in (key, server.url, *run.starts[0].access["signatures"]) if each in everything]
    assert cli("show", path, "--json").json == cli("show", "r", "--json").json | {"directory": "r.zip"}
    assert cli("audit", path, "--json").json == cli("audit", "r", "--json").json
    assert cli("replay", path).status == 0
    before = path.read_bytes()
    for command in ("resume", "fork --year 2026", "measure", "rejudge --out j", "audit --reader local:a", "bundle"):
        verb, *rest = command.split()
        ran = cli(verb, path, *rest, *["prosperity"] * (verb == "measure"))
        assert (ran.status, "only read" in ran.err) == (2, True), command
    assert cli("bundle", "r").status == 2 and path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "mode", "size", "said"),
    [
        ("../journal.jsonl", 0, 1, "leads out"),
        ("games\\..\\..\\x", 0, 1, "leads out"),
        ("summaries", stat.S_IFLNK, 1, "leads out"),
        ("journal.jsonl", 0, 10**12, "would unpack"),
        ("journal.jsonl.zst", 0, 1, "holds no run"),
    ],
)
def test_a_bundle_that_leads_outside_or_is_absurdly_large_is_refused(cli, name, mode, size, said):
    with zipfile.ZipFile("b.zip", "w") as packed:
        packed.writestr("bundle.json", '{"format": 1, "name": "../.."}')
        packed.writestr(name, "x")
        packed.getinfo(name).external_attr, packed.getinfo(name).file_size = mode << 16, size
    ran = cli("show", "b.zip")
    assert (ran.status, said in ran.err, [*Path().iterdir()]) == (2, True, [Path("b.zip")])
    Path("b.zip").write_text("no zip")
    assert "is no bundle" in cli("show", "b.zip").err


def test_a_bundle_that_repeats_a_stored_text_absurdly_is_refused(cli):
    text = '{"type":"text","of":"answer","id":"a","value":"' + "x" * 100_000 + '"}\n'
    with zipfile.ZipFile("b.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("bundle.json", '{"format": 1, "name": "b"}')
        packed.writestr("journal.jsonl", text + '{"$text":"a"}' * 1000)
    assert "would unpack to 100 MB" in cli("show", "b.zip").err


def test_levels_that_are_paths_lose_their_folders_and_stay_apart(tmp_path):
    files = [tmp_path / folder / "quake.json" for folder in "ab"]
    for loss, file in enumerate(files, 1):
        file.parent.mkdir()
        event = {"year": 2026, "name": "Q", "source": str(file), "labs": {"all": {"capital": -loss}}}
        file.write_text(json.dumps({"events": [event]}))
    with Loopback(lively) as server:
        design = {"factors": {"scenario": [*map(str, files)]}, "outcomes": ["capital"]}
        study = agirace.study(design, replicates=3, years=1, model="local:a", base_url=server.url, out="s")
    with zipfile.ZipFile(agirace.bundle("s").path) as packed:
        assert not [name for name in packed.namelist() if str(tmp_path).encode() in packed.read(name)]
    for key in ("contrasts", "script_effects"):
        ours, theirs = study.to_json()[key][0], agirace.show("s.zip").to_json()[key][0]
        assert theirs == ours | {"reference": "quake.json (1)", "level": "quake.json (2)"}
    assert agirace.replay("s.zip")[1:] == (None, [])
