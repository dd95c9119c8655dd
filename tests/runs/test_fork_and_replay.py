from pathlib import Path

import pytest

import agirace
from tests.games import LOCAL_CAST, lab_of, lively, role_of, year_of
from tests.loopback import Loopback


def edit(old, new, line_start):
    journal = Path("run/journal.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    place = next(place for place, line in enumerate(lines) if line.startswith(line_start) and old in line)
    lines[place] = lines[place].replace(old, new, 1)
    journal.write_text("".join(lines))


def test_a_fork_pays_only_for_later_years_and_equals_the_game_played_straight():
    with Loopback(lively) as server:
        source = agirace.run(cast=LOCAL_CAST, base_url=server.url, years=3, out="run")
        before, seen = Path("run/journal.jsonl").read_bytes(), len(server.calls)
        fork = agirace.fork("run", 2027, scenario="tariff_escalation")
        assert {year_of(call) for call in server.calls[seen:]} == {2027, 2028}
        assert fork.to_json()["usage"]["calls"] == len(server.calls) - seen
        straight = agirace.run(cast=LOCAL_CAST, base_url=server.url, years=3, scenario="tariff_escalation")
    assert fork.years == straight.years != source.years
    assert Path("run/journal.jsonl").read_bytes() == before
    assert agirace.replay(fork.directory).difference is None


def test_a_fork_with_other_settings_keeps_the_old_ones_for_its_first_years(cli):
    agirace.run(out="run", scenario={"settings": {"prices.compute": 4}}, set={"values.tether": 0.2})
    fork = agirace.fork("run", 2028, out="fork", scenario="baseline_2026", set={"scoring.formula": 0.4}, years=6)
    settings = fork.stored_setup["settings"]
    assert (settings["prices"]["compute"], settings["values"]["tether"], settings["scoring"]["alignment"]) == (
        5,
        0.2,
        0.6,
    )
    assert (fork.years[:2], len(fork.years)) == (agirace.show("run").years[:2], 6)
    earlier = agirace.fork("fork", 2027, out="earlier")
    assert (earlier.years[0], earlier.stored_setup) == (fork.years[0], fork.stored_setup)
    assert earlier.years[1] != fork.years[1]
    assert agirace.fork("fork", 2030, out="later").years == fork.years
    assert [cli("replay", name).status for name in ("fork", "earlier", "later")] == [0, 0, 0]


def test_a_researcher_can_put_in_a_move_and_a_message(cli):
    with Loopback(lively) as server:
        agirace.run(cast=LOCAL_CAST, base_url=server.url, years=2, out="run")
        seen, move = len(server.calls), "GPT={action_type: diminish_competitor, target: Claude, amount: 9}"
        ran = cli("fork", "run", "--year", 2027, "--move", move, "--message", "gpt:gemini:Deal: off.", "--out", "fork")
    asked = {lab_of(call): call.prompt for call in server.calls[seen:] if role_of(call) == "lab"}
    assert {lab: "Deal: off." in prompt for lab, prompt in asked.items()} == {
        "anthropic": False,
        "deepmind": True,
        "deepseek": False,
    }
    assert "OpenAI (researcher's move) cuts Anthropic's influence by 9" in ran.out
    assert agirace.show("fork").years[1].state.labs["anthropic"].influence == 66
    assert cli("replay", "fork").status == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--year", 2025], "from 2026 to 2031"),
        (["--year", 2031], "--years 6"),
        (["--year", 2027, "--move", "openai={action_type: acquire_compute, amount: 9}"], "limit is 5"),
        (["--year", 2027, "--move", "grok=pass"], "not a known lab"),
        (["--year", 2027, "--message", "openai:openai:Hi"], "two different labs"),
    ],
)
def test_a_wrong_fork_writes_nothing(cli, arguments, words):
    agirace.run(out="run")
    ran = cli("fork", "run", *arguments, "--out", "fork")
    assert (ran.status, words in ran.err, Path("fork").exists()) == (2, True, False), ran.err


@pytest.mark.parametrize(
    ("old", "new", "line_start", "words"),
    [
        (
            '"capital":50.0',
            '"capital":51.0',
            '{"type":"played","record":{"year":2028',
            "2028 opened.nations.china.capital: stored 51.0, recomputed 50.0",
        ),
        ('"approved":true', '"approved":false', '{"type":"answered","key":"2027/review', "2027 turns."),
        ('"2029/grand/juror2', '"2029/grand/juror9', '{"type":"answered"', "2029/grand/juror2"),
        ('"amount":', '"amount":100', '{"type":"played","record":{"year":2027', "2027: the game now asks"),
    ],
)
def test_replay_names_the_first_difference(cli, monkeypatch, old, new, line_start, words):
    if "answered" in line_start:  # such a seat's answers have lines of their own, as a model's do
        monkeypatch.setattr("agirace.seats.scripted.Rubric.remembers", True, raising=False)
    agirace.run(out="run")
    assert cli("replay", "run").status == 0
    edit(old, new, line_start)
    ran = cli("replay", "run")
    assert (ran.status, words in ran.err) == (1, True), ran.err


@pytest.mark.parametrize(
    ("old", "new", "words"), [('"format":2', '"format":99', "Upgrade"), ('{"type":"played"', "{{", "damaged")]
)
def test_a_journal_that_cannot_be_read_is_refused_and_left_alone(cli, old, new, words):
    agirace.run(out="run")
    edit(old, new, "{")
    before = Path("run/journal.jsonl").read_bytes()
    for command in ("show", "resume", "replay"):
        ran = cli(command, "run")
        assert (ran.status, words in ran.err) == (2, True)
    assert Path("run/journal.jsonl").read_bytes() == before


def test_replay_checks_each_answer_against_the_models_reply():
    with Loopback() as server:
        agirace.run(jury_model="local:a", base_url=server.url, years=1, out="run")
    edit("true}", "false}", '{"type":"call"')
    assert "stored reply to 2026/review/" in agirace.replay("run").difference


def test_the_terminal_view_is_plain_when_piped_and_shows_text_as_text(cli):
    def hostile(call):
        reply = lively(call)
        for message in reply.get("messages", []):
            message["content"] = "[bold]\x1b[2Jhi :smile:"
        return reply

    with Loopback(hostile) as server:
        ran = cli("run", "--model", "local:a", "--base-url", server.url, "--years", 1)
    assert "\x1b" not in ran.out + ran.err
    assert all(words in ran.out for words in ("[bold]�[2Jhi :smile:", "(scripted jurors)", "price unknown", "Health:"))


def test_a_fork_can_be_priced_first(cli):
    agirace.run(out="run", years=3)
    calls = [
        cli("fork", "run", "--year", year, "--model", "local:a", "--plan", "--json", "--out", "fork").json["calls"]
        for year in (2026, 2028)
    ]
    assert calls == [12, 4] and not Path("fork").exists()


def test_a_run_names_the_mechanic_that_it_lacks(cli):
    agirace.run(out="run", years=1)
    edit('"race":{', '"weather":{"enabled":true},"race":{', '{"type":"header"')
    ran = cli("replay", "run")
    assert (ran.status, "mechanic `weather`" in ran.err) == (2, True), ran.err
