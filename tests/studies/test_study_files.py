import json
from pathlib import Path

import pytest

import agirace
from agirace.files import built_in
from tests.studies.support import played

EXAMPLE = """\
game: {years: 3}
factors: {scenario: [baseline_2026, tariff_escalation], messages.enabled: [true, false]}
replicates: 4
outcomes: [prosperity]
"""


def test_a_study_file_gives_the_promised_json(cli):
    Path("s.yaml").write_text(EXAMPLE)
    ran = cli("study", "s.yaml", "--out", "s", "--json")
    found = ran.json
    assert (ran.status, found["runs"], found["finished"], found["scripted"]) == (0, 16, 16, True)
    assert [(row["outcome"], row["factor"], row["level"], row["n"]) for row in found["contrasts"]] == [
        ("prosperity", "scenario", "tariff_escalation", 16),
        ("prosperity", "messages.enabled", "false", 16),
    ]
    signs = {"baseline_2026": -1, "tariff_escalation": 1}
    games = agirace.show("s").games()
    by_hand = sum(signs[game.levels["scenario"]] * agirace.show(game.folder).years[-1].prosperity for game in games) / 8
    row = found["contrasts"][0]
    assert row["estimate"] == pytest.approx(by_hand)
    assert row["ci_low"] <= row["estimate"] <= row["ci_high"] and row["p"] <= row["p_adjusted"]
    assert len(found["interactions"]) == 1
    assert cli("show", "s", "--json").json == found
    assert "describes the scripts" in cli("show", "s").out
    assert cli("study", "s.yaml", "--out", "s").status == 2


@pytest.mark.parametrize(
    ("text", "options", "fix"),
    [
        ("factors: {senario: [a, b]}", "", "scenario"),
        ("factors: {scenario: baseline_2026}", "", "two or more levels"),
        ("factors: {years: [2, 2]}", "", "given twice"),
        ("factors: {scoring.formula: [0.5, 0.50001, 5]}", "", "factors.scoring.formula"),
        ("factors: {values.tether: [0, 0.0]}", "", "same game"),
        ("factors: {w: {a: {}, b: {scoring.formula: 0.7}}}", "", "same game"),
        ("{game: {messages.enabled: false}, factors: {messages.budget: [5, 9]}}", "", "same game"),
        ("factors: {years: [2, 3]}", "--years 4", "an option overrides"),
        ("factors: {scoring.formula: [0.5, 0.9]}", "--set scoring.alignment=0.2", "an option overrides"),
        ("factors: {cast: [offline, frontier]}", "--model local:a", "an option overrides"),
        ("factors: {years: [2, 3], w: {a: {years: 1}, b: {}}}", "", "both set years"),
        ("factors: {seed: [1, 2]}", "", "cannot be a factor"),
        ("outcomes: [prosperty]", "", "Did you mean 'prosperity'"),
        ("outcomes: [missing.py:f]", "", "cannot be read"),
        ("replicates: 0", "", "replicates"),
        ("{replicates: 60000, factors: {years: [1, 2]}}", "", "limit is 100,000"),
        (f"factors: {{years: {[*range(1, 41)]}, messages.budget: {[*range(40)]}}}", "", "limit is 1,000"),
        ("vary: {prices.compte: 10%}", "", "prices.compute"),
        ("vary: {labs.openai.capital: [50, 200]}", "", "100"),
        ("vary: {prices.compute: [3, 3]}", "", "empty"),
        ("{vary: {prices.compute: 10%}, factors: {prices.compute: [3, 4]}}", "", "a factor changes it"),
        ("factors: {model: [scripted, 'anthropic:claude-sonnet-5-6']}", "", "ANTHROPIC_API_KEY"),
        ("factors: {model: [scripted, human]}", "", "browser"),
        ("replicates: 2", "--seed 99999999999999", "seed"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(cli, text, options, fix):
    Path("s.yaml").write_text(text)
    ran = cli("study", "s.yaml", *options.split())
    assert (ran.status, ran.out) == (2, "")
    assert fix in ran.err
    assert [path.name for path in Path().iterdir()] == ["s.yaml"]


def test_a_plan_needs_no_key_writes_nothing_and_counts_shared_years_once(cli):
    plan = cli("study", "scenarios", "--cast", "frontier", "--years", 3, "--replicates", 14, "--plan", "--json").json
    assert (plan["runs"], plan["years_shared"], plan["calls"]) == (56, 14 * 4, 14 * 8 * 25)
    assert 0 < plan["usd"] < plan["usd_high"] and plan["seconds"] > 0
    assert 2.9 < plan["smallest_effects"][0]["points_uncorrected"] < 3.2 < plan["smallest_effect"]
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", built_in("studies"))
def test_ready_made_studies_spend_nothing_unasked_and_take_any_cast(cli, name):
    found = cli("study", name, "--replicates", 3, "--years", 2, "--json").json
    assert (found["finished"], found["scripted"], found["usage"]["calls"]) == (found["runs"], True, 0)
    assert found["contrasts"]
    older = {"older": "local:old"} if name == "newer_models" else {}
    assert agirace.study(name, plan=True, years=1, model="local:a", **older)["calls"] > 0
    assert agirace.study(name, plan=True, years=1, cast="frontier")["usd"] > 0


def test_an_unknown_predecessor_is_asked_for(cli):
    assert "--older local:a=" in cli("study", "newer_models", "--model", "local:a", "--plan").err


def test_a_jury_given_as_an_option_judges_every_cast():
    file = {"factors": {"cast": ["offline", {"name": "racers", "labs": {"all": "scripted:race"}}]}}
    plan = agirace.study(file, plan=True, years=1, jury_model="local:j")
    assert (plan["factors"], plan["players"]) == (
        {"cast": ["offline", "racers"]},
        ["scripted:values", "local:j", "scripted:race"],
    )


def test_a_folder_needs_no_other_file_and_more_replicates_play_only_new_games():
    Path("quake.json").write_text(
        json.dumps({"events": [{"year": 2027, "name": "Q", "labs": {"all": {"capital": -9}}}]})
    )
    file = {"game": {"years": 2}, "factors": {"scenario": ["baseline_2026", "quake.json"]}}
    whole = played(agirace.study(file, replicates=3, out="whole"))
    agirace.study(file, replicates=2, out="first")
    Path("quake.json").unlink()
    Path("first").rename("moved")
    before = {path: path.read_bytes() for path in Path("moved/games").glob("*/journal.jsonl.zst")}
    grown = agirace.resume("moved", replicates=3)
    assert played(grown) == whole
    assert len(before) == 4 and all(path.read_bytes() == content for path, content in before.items())
    assert "replicates rose from 2 to 3" in grown.to_json()["notes"][0]
    for options in ({"replicates": 2}, {"years": 3}):
        with pytest.raises(agirace.BadInput):
            agirace.resume("moved", **options)


def test_a_later_format_is_refused(cli):
    Path("s").mkdir()
    Path("s/study.json").write_text('{"format": 99}')
    assert "Upgrade agirace" in cli("show", "s").err


def test_labels_keep_their_spelling_and_levels_their_value(cli):
    Path("s.yaml").write_text("""\
name: 3.10
game: {years: 01, budget: 5.00}
factors:
  scenario: [{name: 3.1}, {name: 3.10}]
  scoring.formula: [0.50, 0.70]
  version: {1.10: {messages.budget: 1e2}, 1.20: {messages.budget: 2e2}}
vary: {labs.openai.capital: [40.00, 50.50]}
replicates: 2
""")
    assert cli("study", "s.yaml", "--out", "s").status == 0
    design = agirace.show("s").design
    assert design.name == "3.10"
    assert [*design.factors.values()] == [["3.1", "3.10"], ["0.5", "0.7"], ["1.10", "1.20"]]
