import json
import os
from compression import zstd
from pathlib import Path

import pytest

import agirace
from agirace.errors import BadInput
from agirace.game.dispatcher import Dispatcher
from agirace.game.entries import Answered
from agirace.game.journal import Journal
from agirace.game.journal_file import read_journal
from agirace.game.loop import play_year, without_waiting
from agirace.game.run import Run
from agirace.rules.records import Letter, Proposal
from agirace.seats.scripted import LAB_SCRIPTS, LabScript
from agirace.seats.seating import seats_for
from agirace.web.explore.run_index import RunIndex
from agirace.web.explore.search import Search
from tests.games import LOCAL_CAST, setup_of
from tests.loopback import Loopback
from tests.loopback.wordy import wordy

STUDY = {"factors": {"scenario": ["baseline_2026", "tariff_escalation"]}, "replicates": 2}


def test_each_text_is_stored_once_across_a_fork_and_a_resume():
    with Loopback(wordy) as server:
        agirace.run(years=1, cast=LOCAL_CAST, base_url=server.url, out="run")
        server.fault = lambda call: 500 if len(server.calls) > 32 else None
        assert not agirace.fork("run", 2027, years=2, retry_for=0, out="fork").finished
        server.fault = None
        played = agirace.resume("fork")
    run, content = Run.open("fork"), Path("fork/journal.jsonl").read_text("utf-8")
    assert (run.calls, run.years, run.stored_setup) == (played.calls, played.years, played.stored_setup)
    assert {call.prompt for call in run.calls} == {call.prompt for call in server.calls}
    said = [turn.reasoning for year in run.years for turn in year.turns.values()]
    for text in [*said, *(call.system for call in run.calls), run.stored_setup["world"]["description"]]:
        assert content.count(json.dumps(text, ensure_ascii=False)) == 1
    assert all(json.loads(line)["type"] for line in content.splitlines())
    index = RunIndex(Path("fork"))
    assert said[-1] in [hit.passage.text for hit in Search(f'"{said[-1][:60]}"').hits(index, index.rows())]


def test_text_that_looks_like_a_reference_stays_text():
    long = 'é "quoted" \\ \n' * 30
    answers = [
        Proposal("openai", "human", long, [{long: 1, "note": {"$text": "abc"}}], [Letter("deepmind", f'"{long}')]),
        Proposal("openai", "human", f'"reasoning":{json.dumps(long)} {{"$text":"abc"}}', [], [Letter("x", long)]),
    ]
    with Journal.create(Path("run"), setup_of()) as journal:
        for attempt, answer in enumerate(answers):
            journal.append(Answered(f"2026/propose/openai//{attempt}", answer))
    assert [*Run.open("run", answers=True).answers.values()] == answers


def test_a_memory_is_stored_once_and_outlasts_compression_and_a_fork(monkeypatch):
    notes = "Remember this. " * 20

    class Diarist(LabScript):
        def decide(self, view, plan):
            plan.memory |= {"notes": notes, "years": plan.memory.get("years", 0) + 1}

    monkeypatch.setitem(LAB_SCRIPTS, "diarist", Diarist)
    study = agirace.study(STUDY | {"game": {"model": "scripted:diarist"}, "replicates": 1}, out="study")
    for game in study.games():
        assert read_journal(game.folder).count(notes.encode()) == 1
        assert Run.open(game.folder, answers=True).memory["openai"] == {"notes": notes, "years": 5}
    assert agirace.fork(game.folder, 2028, years=6).memory["openai"] == {"notes": notes, "years": 6}


def test_a_studys_finished_games_are_small_and_open_everywhere():
    study = agirace.study(STUDY, out="study")
    for game in study.games():
        [file] = game.folder.glob("journal*")
        assert file.name == "journal.jsonl.zst" and file.stat().st_size <= 15_000
        assert agirace.replay(game.folder).difference is None
    assert agirace.resume(game.folder).finished and [*game.folder.glob("journal*")] == [file]
    assert agirace.fork(game.folder, 2028).years[:2] == Run.open(game.folder).years[:2]
    index = RunIndex(Path("study"))
    rows = index.rows(games=True)
    assert {(row.status, row.years, row.planned, row.world) for row in rows} == {("finished", 5, 5, "classic")}
    assert sorted(row.scenario for row in rows) == sorted(STUDY["factors"]["scenario"] * 2)
    assert len({hit.row.path for hit in Search("compute").hits(index, rows)}) == 4


@pytest.mark.parametrize("written", [0, 1000, 1_000_000])
def test_a_game_is_whole_wherever_its_compression_stops(monkeypatch, written):
    whole, unlink = agirace.study(STUDY).to_json()["arms"], Path.unlink

    def stop(path, **options):
        if path.name == "journal.jsonl":
            packed = path.with_name("journal.jsonl.zst")
            os.truncate(packed, min(written, packed.stat().st_size))
            raise OSError("stopped")
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", stop)
        study = agirace.study(STUDY, out="study")
    assert len([*Path("study").rglob("journal*")]) == 8
    assert agirace.resume("study").to_json()["arms"] == whole
    assert all(Run.open(game.folder).finished for game in study.games())


def test_a_damaged_compressed_game_is_refused():
    folder = next(agirace.study(STUDY).games()).folder
    packed = (folder / "journal.jsonl.zst").read_bytes()
    assert zstd.decompress(packed).startswith(b'{"type":"header","format":2')
    for damaged in (packed[:-9], packed[:900] + bytes([packed[900] ^ 1]) + packed[901:]):
        (folder / "journal.jsonl.zst").write_bytes(damaged)
        with pytest.raises(BadInput, match="damaged"):
            Run.open(folder)
        assert RunIndex(folder).rows()[0].status == "damaged"


@pytest.mark.parametrize("world", ["classic", "extended"])
def test_a_year_of_scripts_yields_the_answers_that_it_would_have_stored_singly(world):
    run = agirace.run(world=world, years=3, set={"negotiation.rounds": 2, "jury.economy": True}, model="scripted:keep")
    assert b'"answered"' not in (run.directory / "journal.jsonl").read_bytes()
    with Journal.create(Path("singly"), run.setup) as journal:
        dispatcher = Dispatcher(seats_for(run.setup), journal)
        for played in range(len(run.years)):
            without_waiting(play_year(run.setup, run.years[:played], dispatcher))
    assert Run.open(run.directory).answers == journal.run.answers
    assert len(journal.run.answers) > 60
    assert any("/negotiate/" in key and key.endswith("/2/0") for key in journal.run.answers)
