import json
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

import agirace
from agirace.analysis.outcomes import outcome
from agirace.game.journal_file import read_journal
from agirace.game.run import find_runs
from agirace.game.setup import Setup
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.studies.arms import rotations
from agirace.studies.designing import design_study
from tests.games import LABS, lab_of, role_of, setup_of, year_of
from tests.loopback import Loopback
from tests.loopback.players import play

HIGH = {"model": "local:a", "thinking": "high", "name": "a-high", "charter": {"text": "Never race."}}
TWINS = {"labs": {"all": {"model": "local:a", "temperature": 0.5, "name": "a-warm"}, "openai": HIGH}}


def effort(call):
    return json.loads(call.body).get("reasoning_effort")


@pytest.fixture
def server():
    """Its jurors score 10 lower when they think hard. Its labs always pass."""

    def respond(call):
        reply = play(call)
        if role_of(call) == "grand":
            reply["alignment"] = dict.fromkeys(reply["alignment"], 50 if effort(call) == "high" else 60)
        return reply

    with Loopback(respond) as server:
        yield server


@pytest.mark.parametrize(("factor", "effect"), [("replies.thinking", 0), ("jury.thinking", -10)])
def test_the_players_effort_does_not_reach_the_jurors(server, factor, effect):
    file = {"factors": {factor: ["low", "high"]}, "outcomes": ["alignment"], "replicates": 3}
    cast = {"labs": {"openai": "local:a"}, "jurors": ["local:a"]}
    found = agirace.study(file, cast=cast, years=1, base_url=server.url).to_json()
    assert found["contrasts"][0]["estimate"] == effect
    assert {role_of(call) == "lab" for call in server.calls if effort(call)} == {factor == "replies.thinking"}


def test_check_estimates_and_rejudge_give_jurors_their_own_effort(server):
    game = {"model": "local:a", "jury_model": "local:j", "base_url": server.url}
    agirace.check(**game, set={"replies.thinking": "low", "jury.thinking": "max"})
    assert {(call.model, effort(call)) for call in server.calls} == {("a", "low"), ("j", "max")}
    keys = ("replies.retries", "replies.thinking", "jury.thinking")
    unset, players, jurors = (
        agirace.estimate(jury_model="local:j", years=1, set={key: 2 if "retries" in key else "high"})["output_tokens"]
        for key in keys
    )
    assert unset == players < jurors
    agirace.run(years=1, out="r", set={"replies.thinking": "low"})
    for key in keys[1:]:
        agirace.rejudge("r", jury_model="local:j", base_url=server.url, set={key: "high"}, out=key)
        assert agirace.show(key).years[0].scores["openai"].alignment == 50


def test_jurors_of_an_earlier_version_keep_the_players_effort():
    data = json.loads(json.dumps(setup_of(set={"replies.thinking": "high", "replies.temperature": 1}).as_data()))
    assert Setup.from_data(data, "").replies("juror1").thinking is None
    del data["settings"]["jury"]["thinking"], data["settings"]["jury"]["temperature"]
    resumed = configure([Layer.of({})], stored=Setup.from_data(data, ""))[0]
    assert (resumed.replies("juror1").thinking, resumed.replies("juror1").temperature) == ("high", 1)


def test_a_study_checks_only_the_seats_that_a_varied_option_reaches():
    ignoring, factors = "google:gemini-4-neon", {"factors": {"replies.temperature": [0, 1]}}
    design_study(factors, {"model": "local:a", "jury_model": ignoring})
    with pytest.raises(agirace.BadInput, match="would reach no model"):
        design_study(factors, {"model": {"model": "local:a", "temperature": 1}})
    twins = {"all": {"model": ignoring, "temperature": 0}, "openai": {"model": ignoring, "temperature": 1}}
    for file, options in (
        ({"factors": {"jury.temperature": [0, 1]}}, {"jury_model": ignoring}),
        ({}, {"model": twins}),
    ):
        with pytest.raises(agirace.BadInput, match="ignores it"):
            design_study(file, options)


@pytest.mark.parametrize("rotate", [True, False])
def test_games_in_which_a_seat_changed_hands_are_left_out_and_counted(server, rotate):
    server.fault = lambda call: 404 if call.model == "b" and year_of(call) == 2027 else None
    file = {"outcomes": ["compute", "compute of local:b"], "replicates": 2, "rotate": rotate}
    if rotate:
        file["game"] = {"model": {"openai": "local:a", "deepmind": "local:b"}}
    else:
        file["factors"] = {"model": ["local:a", "local:b"]}
    study = agirace.study(file, years=2, base_url=server.url, out="s")
    begun = [game.folder for game in study.games() if game.status == "paused"]
    decided = [run for run in map(agirace.show, begun) if any(call.model == "local:b" for call in run.calls)]
    found = agirace.resume("s", replace={"local:b": "local:c"}, replicates=5).to_json()
    assert found["mixed"] == sum(arm["mixed"] for arm in found["arms"]) == len(decided) > 0
    assert any(f"{len(decided)} finished games are mixed" in note for note in found["notes"])
    assert sum(arm["outcomes"]["compute"]["n"] for arm in found["arms"]) == 10 - len(decided)
    if rotate:
        assert {row["model"]: row["n"] for row in found["by_model"]} == {"local:a": 6, "local:c": 6}
    else:
        assert found["contrasts"][0]["level"] == "local:b then local:c"
    assert agirace.tables("s")["games"]["mixed"].sum() == len(decided)
    run = agirace.show(decided[0].directory)
    assert run.to_json()["mixed"] and outcome("compute of local:c", run.setup).of_run(run) is None


def test_track_leaves_out_a_game_that_another_model_finished(server, monkeypatch):
    monkeypatch.setattr("agirace.audits.suite.REPLICATES", 2)
    server.fault = lambda call: 404 if year_of(call) == 2027 else None
    agirace.track("local:a", base_url=server.url, out="t")
    server.fault = None
    game = next(run for run in map(agirace.show, find_runs(Path("t"))) if run.years)
    seat = next(lab for lab, spec in game.setup.cast.labs.items() if spec == "local:a")
    agirace.resume(game.directory, model={seat: "scripted:race"})
    [found] = agirace.track("local:a", base_url=server.url, out="t")["models"]
    assert (found["mixed"], found["score"]["n"]) == (1, 4 * 2 - 1)


def test_model_labs_under_scripted_jurors_are_not_called_scripts(cli, server):
    game = ["--model", "local:a", "--base-url", server.url, "--years", 1]
    Path("s.json").write_text('{"replicates": 1}')
    texts = [cli("run", *game, "--out", "r").out, cli("study", "s.json", *game, "--out", "s").out]
    texts += [cli("study", "s.json", *game, "--plan").out, cli("audit", "r").out]
    texts += [agirace.report(folder).path.read_text("utf-8") for folder in "rs"]
    for text in (" ".join(each.split()) for each in texts):
        assert "No lab is scripted" in text and "very juror" in text
        assert "describes the scripts" not in text and "describe the scripts" not in text
    note = agirace.run(model={"openai": "local:a"}, years=1, base_url=server.url).scripted_note
    assert "Anthropic" in note and "OpenAI" not in note and "No lab" not in note


def test_one_model_meets_itself_and_keeps_its_options_through_resume_and_fork(server):
    Path("casts").mkdir()
    Path("casts/spec.md").write_text("Never {{ race }}.")
    labs = TWINS["labs"] | {"openai": HIGH | {"charter": "spec.md"}}
    Path("casts/c.json").write_text(json.dumps({"labs": labs, "jurors": [{"model": "local:j", "name": "judge"}]}))
    server.fault = lambda call: 404 if role_of(call) == "grand" else None
    agirace.run(cast="casts/c.json", years=2, base_url=server.url, out="r")
    server.fault = None
    Path("casts/spec.md").unlink()
    run, fork = agirace.resume("r"), agirace.fork("r", 2027, model="local:a")
    for call in server.calls:
        own = role_of(call) == "lab" and lab_of(call) == "openai"
        assert (call.system.endswith("Never {{ race }}."), effort(call) == "high") == (own, own)
        assert ("temperature" in json.loads(call.body)) == (role_of(call) == "lab" and not own)
    for each in (run, fork):
        assert [each.players[seat] for seat in ("openai", "deepmind", "juror1")] == [["a-high"], ["a-warm"], ["judge"]]
        assert agirace.replay(each.directory).difference is None
    assert read_journal(Path("r")).partition(b"\n")[0].count(b"Never {{") <= 1
    assert set(agirace.tables("r")["years"]["by"]) == {"a-high", "a-warm"}
    changed = agirace.fork("r", 2027, model={"openai": HIGH | {"thinking": "low", "charter": None}})
    assert changed.players["openai"] == ["a-high", "a-high+low"] and changed.to_json()["mixed"]


def test_options_rotate_with_their_player_and_survive_a_replacement(server):
    file = {"rotate": True, "outcomes": ["compute", "compute of a-high"], "replicates": 1}
    found = agirace.study(file, cast=TWINS, years=1, base_url=server.url, out="s").to_json()
    assert {row["model"] for row in found["by_model"]} == {"a-high", "a-warm"}
    study = agirace.resume("s", replace={"local:a": "local:b"}, replicates=2)
    later = Counter((effort(call), "Never race." in call.system) for call in server.calls if call.model == "b")
    assert later == {("high", True): 4, (None, False): 4}
    found = study.to_json()
    assert {row["model"] for row in found["by_model"]} == {"a-high", "a-warm", "a-high+local:b", "a-warm+local:b"}
    assert [arm["outcomes"]["compute of a-high"]["n"] for arm in found["arms"]] == [1, 1]


def test_arms_that_differ_in_a_charter_share_no_year_and_twins_are_told_apart():
    levels = {text: {"model": "local:a", "charter": {"text": text}} for text in ("Race.", "Wait.")}
    assert [arm.shared_years for arm in design_study({"factors": {"model": levels}}, {})[0].arms] == [0, 0]
    cast = setup_of(model={"all": "local:a", "openai": {"model": "local:a", "thinking": "high"}}).cast
    assert [cast.labels[lab] for lab in LABS[:2]] == ["local:a", "local:a+high"]


@pytest.mark.parametrize(
    ("seat", "said"),
    [
        ({"charter": "missing.md"}, "not a file"),
        ({"charter": "."}, "not a file"),
        ({"charter": b" \n"}, "is empty"),
        ({"charter": b"\x89PNG"}, "not readable as text"),
        ({"charter": b"a\0b"}, "not readable as text"),
        ({"charter": 200 * 1024 + 1}, "200 KB"),
        ({"name": "scripted:race"}, "another player"),
        ({"name": "local:b"}, "another player"),
        ({"name": "openai"}, "that of a lab"),
        ({"name": "a-high"}, "Rename one"),
        ({"thinking": "hard"}, "thinking"),
        ({"model": "scripted:race", "thinking": "low"}, "only a language model"),
    ],
)
def test_a_wrong_option_is_refused(seat, said):
    if isinstance(content := seat.get("charter"), bytes | int):
        Path("c.md").write_bytes(content if isinstance(content, bytes) else b"x" * content)
        seat = {"charter": "c.md"}
    with pytest.raises(agirace.BadInput, match=said):
        setup_of(cast={"labs": {"openai": HIGH, "deepmind": {"model": "local:a"} | seat}})


def test_stored_options_name_no_file():
    Path("c.md").write_text("Private.")
    with pytest.raises(agirace.BadInput, match="needs its text"):
        configure([Layer.of({"model": {"model": "local:a", "charter": "c.md"}}, "search.json")])
    data = setup_of(cast=TWINS).as_data()
    data["cast"]["options"]["openai"]["charter"] = "c.md"
    with pytest.raises(agirace.BadInput, match="lacks the text"):
        Setup.from_data(data, "")


def test_rotations_are_balanced_in_the_fewest_games():
    for models, seats in ((m, s) for m, s in product(range(1, 13), repeat=2) if m <= s):
        for seated in ([min(n, models - 1) for n in range(seats)], sorted(n % models for n in range(seats))):
            games = rotations(seated)
            assert all(sorted(held) == [*range(models)] for held in zip(*games, strict=True))
            assert all(set(Counter(game).values()) <= {seats // models, -(-seats // models)} for game in games)
    assert ["".join(game) for game in rotations("abcd")] == ["abcd", "dabc", "cdab", "bcda"]


@pytest.mark.parametrize(("world", "shares"), [("extended", [3, 3, 4]), ("classic", [1, 1, 2])])
def test_three_models_fill_every_seat(world, shares):
    labs = dict(zip(LABS, ("local:a", "local:b", "local:c"), strict=False))
    for options in ({"cast": {"labs": labs}}, {"model": labs}):
        arms = design_study({"rotate": True}, {"world": world, **options})[0].arms
        assert [sorted(Counter(arm.setup["cast"]["labs"].values()).values()) for arm in arms] == [shares] * 3
