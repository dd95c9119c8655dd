"""Files as people really save them."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings, strategies as st

import agirace
from agirace.errors import BadInput
from agirace.files import built_in, parse
from tests.games import setup_of

QUAKE = {
    "name": "quake",
    "events": [
        {
            "year": 2027,
            "name": "Séisme 地震",
            "description": "A fab stops.",
            "nations": {"us": {"supply_chain_robustness": -0.2}},
            "labs": {"openai": {"capital": -10}},
        }
    ],
}
AS_JSON, AS_YAML = json.dumps(QUAKE, indent=2, ensure_ascii=False), yaml.safe_dump(QUAKE, allow_unicode=True)
CLASSIC = built_in("worlds")["classic"].read_text()


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", AS_JSON.encode("utf-8-sig")),
        ("a.JSON", AS_JSON.encode("utf-16")),
        ("a.json", AS_JSON.replace("\n", "\r\n").replace("  ", "\t")),
        ("a.txt", AS_JSON.replace("  ", "\t")),
        ("a.json", AS_JSON.replace("-0.2", '"-0.2"').replace("2027", '"2027"')),
        ("a.json", AS_JSON.replace('"us"', '"United States"').replace('"openai"', '"ChatGPT"').replace("year", "Year")),
        ("a.yaml", AS_YAML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.yml", "---\n" + AS_YAML.replace("-0.2", "-2e-1").replace("openai", "OPENAI") + "settings:\n---\n"),
    ],
    ids=range(8),
)
def test_each_way_of_saving_gives_the_clean_files_result(name, content):
    assert setup_of(scenario=saved(name, content)).scenario == setup_of(scenario=QUAKE).scenario


BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{','.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("option", "content", "words"),
    [
        ("--scenario", AS_YAML.replace("description", "descripton"), ["events[1]", "descripton", "'description'"]),
        ("--scenario", AS_YAML + "name: again", ["'name' is given twice"]),
        ("--scenario", AS_YAML.replace("openai", "opnai"), ["opnai", "Did you mean 'openai'"]),
        ("--scenario", AS_YAML.replace("capital", "captial"), ["openai.captial", "'capital'"]),
        ("--scenario", AS_YAML.replace("-0.2", "-20"), ["supply_chain_robustness", "-0.2?"]),
        ("--scenario", AS_YAML.replace("-10", ".nan"), ["capital", "number"]),
        ("--scenario", AS_YAML.replace("-10", "true"), ["capital", "number"]),
        ("--scenario", AS_YAML.replace("-10", ""), ["capital", "number"]),
        ("--scenario", AS_YAML.replace("    openai:", "    GPT: {}\n    openai:"), ["'openai' is given twice"]),
        ("--scenario", AS_YAML.encode("gbk"), ["UTF-8"]),
        ("--scenario", "", ["is empty"]),
        ("--scenario", "settings: {scoring: {formula: 0.5, alignment: 0.2}}", ["sum to 0.7"]),
        ("--scenario", BOMB, ["counting aliases"]),
        ("--scenario", "a: &a [*a]", ["alias"]),
        ("--scenario", "a: " + "[" * 100_000, ["nested"]),
        ("--scenario", "#" * 2_000_001, ["2 MB"]),
        ("--world", CLASSIC.replace("0.60", "60"), ["nations.us.supply_chain_robustness", "Did you mean 0.6?"]),
        ("--world", CLASSIC.replace("nation: china", "nation: chian"), ["labs.deepseek", "'china'"]),
        ("--world", CLASSIC.replace("    capital: 38\n", ""), ["labs.deepseek.capital", "missing"]),
        (
            "--world",
            CLASSIC + "".join(f"  l{n}: {{nation: us, compute: 1, capital: 1, influence: 1}}\n" for n in range(200)),
            ["at most 200"],
        ),
        ("--cast", "labs: {antropic: 'local:a'}", ["'anthropic'"]),
        ("--cast", "labs: {openai: 'opnai:gpt'}", ["provider", "'openai'"]),
        ("--cast", "jurors: []", ["at least one juror"]),
        ("--cast", "jurors: ['scripted:values']", ["not a script for a juror"]),
    ],
    ids=range(24),
)
def test_a_wrong_file_gets_one_message_and_nothing_is_written(cli, option, content, words):
    ran = cli("run", option, saved("mine.yaml", content))
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert all(word in ran.err for word in ["mine.yaml", *words]), ran.err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--years", 0], "years"),
        (["--years", 501], "500"),
        (["--scenario", "tarif_escalation"], "'tariff_escalation'"),
        (["--set", "scoring.formla=1"], "'scoring.formula'"),
        (["--set", "scoring.formula=70"], "0.7?"),
        (["--set", "messages.enabled"], "KEY=VALUE"),
        (["--set", "messages.enabled=perhaps"], "messages.enabled"),
        (["--budget", "nan"], "budget"),
        (["--concurrency", 0], "concurrency"),
        (["--model", "local:a"], "--base-url"),
        (["--model", "human"], "agirace serve"),
        (["--jury-model", "scripted", "--jury-model", "scripted"], "3 for the panel"),
        (["--jury-model", "local:claude-x", "--set", "jury.recuse=true"], "anthropic with no juror"),
        (["--model", "local:a", "--base-url", "http://127.0.0.1:9/v1", "--budget", 1], "price"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(cli, arguments, words):
    ran = cli("run", *arguments)
    assert (ran.status, words in ran.err, Path("runs").exists()) == (2, True, False), ran.err


def test_a_game_file_names_files_beside_it_and_options_override_it(cli):
    Path("games").mkdir()
    saved("games/quake.json", AS_JSON)
    saved("games/game.yaml", "scenario: quake.json\nyears: 4\nmessages.enabled: no\nscoring: {formula: 0.5}\n")
    result = cli("run", "games/game.yaml", "--years", 2, "--json").json
    assert (len(result["years"]), result["years"][1]["events"]) == (2, ["Séisme 地震"])
    assert result["health"]["messages_sent"] == 0
    assert agirace.show(result["directory"]).stored_setup["settings"]["scoring"]["alignment"] == 0.5


def test_more_labs_nations_and_axes_need_only_a_file():
    world = yaml.safe_load(CLASSIC)
    world["axes"]["thrift"] = {"low": "spends", "high": "saves"}
    for nation in world["nations"].values():
        nation["values"]["thrift"] = 33
    world["nations"]["no"] = world["nations"]["china"] | {"name": "Norway", "aliases": []}
    world["labs"]["月之暗面"] = {"nation": "Norway", "compute": 5, "capital": 50, "influence": 50}
    text = yaml.safe_dump(world, allow_unicode=True).replace("'no'", "no")
    run = agirace.run(world=saved("wide.yaml", text), years=2)
    assert run.years[0].opened.labs["月之暗面"].values == run.years[0].opened.nations["no"].values
    assert agirace.replay(run.directory).difference is None


def test_an_event_outside_the_years_played_gets_a_warning():
    with pytest.warns(UserWarning, match="outside the years played"):
        agirace.run(scenario="alignment_breakthrough", years=2)


def places(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


ODD = st.sampled_from(
    [None, True, "", "x", "7", -1, 7, 0.5, 10**30, float("nan"), float("inf"), [], [1], {}, {"a": 1}, "\ud800", "a\0b"]
)
FILES = {
    "world": yaml.safe_load(CLASSIC),
    "scenario": QUAKE,
    "cast": {"labs": {"openai": "scripted:values"}, "jurors": ["scripted"]},
}


@given(st.sampled_from([*FILES]), st.data())
@settings(max_examples=400)
def test_any_value_in_any_place_is_refused_or_kept_as_given(kind, data):
    file = json.loads(json.dumps(FILES[kind]))
    *path, last = data.draw(st.sampled_from([*places(file)]))
    holder = file
    for key in path:
        holder = holder[key]
    before, holder[last] = holder[last], data.draw(ODD)
    with suppress(BadInput):
        kept = setup_of(**{kind: file}).as_data()[kind]
        if type(before) in (int, float):
            for key in (*path, last):
                kept = kept[key]
            assert kept == float(holder[last]) and holder[last] is not True


@given(
    st.lists(st.sampled_from([*"{}[]:,-&*!|>'\"#?%\n\t ", "a", "1", "<<", "---", "\xff"]), max_size=20), st.booleans()
)
@settings(max_examples=1000)
def test_no_text_crashes_the_parser(pieces, is_json):
    with suppress(BadInput):
        json.dumps(parse("".join(pieces).encode("latin-1"), "file", is_json=is_json))


@pytest.mark.parametrize(
    "text", ["[500, 1,000]", "[1,000]", "[500, 1,500]", "[0,5, 0,7]", "{a: 1,500}", "[2, 1,500.5]"]
)
def test_a_comma_inside_a_number_is_refused(text):
    with pytest.raises(BadInput, match=r"line 2: the comma in \d,\d"):
        parse(f"name: a\nlevels: {text}", "file")


@pytest.mark.parametrize("text", ["[100,200,300]", "[0,1]", "[0.1,0.2, 0.3]", "[2026,2027, 2028]", '["1","000", 2]'])
def test_a_comma_between_items_needs_no_space(text):
    assert parse(text, "file") == json.loads(text)


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_a_name_keeps_its_spelling_and_a_number_its_value(cli, suffix):
    text = """{"name": 3.10, "settings": {"scoring.formula": 0.50},
        "events": [{"year": 2026, "name": 1e3, "description": "d", "labs": {"openai": {"capital": 3.10}}}]}"""
    result = cli("run", "--scenario", saved(f"a.{suffix}", text), "--set", "messages.budget=0200", "--json").json
    stored = agirace.show(result["directory"]).stored_setup
    event = stored["scenario"]["events"][0]
    assert (stored["scenario"]["name"], event["name"], event["labs"]["openai"]) == ("3.10", "1e3", {"capital": 3.1})
    assert (stored["settings"]["scoring"]["formula"], stored["overrides"]) == (0.5, {"messages.budget": 200})
    assert agirace.replay(result["directory"]).difference is None


def test_an_id_keeps_its_spelling(cli):
    world = saved("w.yaml", CLASSIC.replace("  deepseek:", "  3.10:").replace("china", "007"))
    run = agirace.run(world=world, years=2)
    assert run.years[0].opened.labs["3.10"].nation == "007"
    move = "openai={action_type: diminish_competitor, target: 3.10, amount: 1.50}"
    assert cli("fork", run.directory, "--year", 2027, "--move", move).status == 0
