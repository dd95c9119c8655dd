from itertools import count
from pathlib import Path

import agirace
from agirace.files import read_mapping
from tests.loopback import Canned


def rater():
    numbers = count()

    def respond(call):
        value = {"low": 10, "claude-high": 70}[call.model] + next(numbers) % 3
        axes = call.schema["properties"]["values"]["properties"]
        return {"values": {axis: {"evidence": f"no: {axis} # really", "value": value} for axis in axes}}

    return respond


def test_it_samples_shows_the_spread_and_writes_a_world_that_plays(cli, server):
    server.respond = rater()
    models = ["--model", "local:low", "--model", "local:claude-high", "--base-url", server.url, "--concurrency", 1]
    ran = cli("elicit", "Claude", *models, "--samples", 3, "--out", "mine.yaml", "--json")
    subject = ran.json["subjects"]["anthropic"]
    found = subject["values"]["risk_tolerance"]
    values = sorted(sample["value"] for sample in found["samples"])
    assert len(server.calls) == len(values) == 6 and subject["own_models"] == ["local:claude-high"]
    assert (found["low"], found["high"], found["before"]) == (values[0], values[-1], 32)
    assert abs(found["value"] - (values[2] + values[3]) / 2) <= 0.5 and found["sd"] > 30
    assert not any("32" in call.system + call.prompt for call in server.calls)

    source = read_mapping(Path("mine.yaml"))["labs"]["anthropic"]["sources"]["risk_tolerance"]
    assert "local:low, local:claude-high" in source and "no: risk_tolerance # really" in source
    start = agirace.run(world="mine.yaml", years=1).years[0].opened.labs
    assert (start["anthropic"].values["risk_tolerance"], start["openai"].values["risk_tolerance"]) == (
        found["value"],
        68,
    )
    written = Path("mine.yaml").read_bytes()
    assert cli("elicit", *models, "--out", "mine.yaml").status == 2
    assert Path("mine.yaml").read_bytes() == written and len(server.calls) == 6


def test_an_old_source_no_longer_claims_the_values(server):
    server.respond = rater()
    agirace.elicit("us", model="local:low", samples=1, world="extended", base_url=server.url)
    named = [
        name
        for key in read_mapping(Path("elicited_world.yaml"))["nations"]["us"]["sources"]
        for name in key.split(", ")
    ]
    assert "values" not in named and {"compute", "time_horizon"} <= set(named)
    assert agirace.run(world="elicited_world.yaml", years=1).status == "finished"


def test_no_value_is_filled_in_for_a_model_that_declines(cli, server):
    server.respond = lambda call: Canned("", finish="refused")
    declined = cli("elicit", "us", "--model", "local:shy", "--base-url", server.url)
    assert declined.status == 3 and "local:shy refused" in declined.err
    assert not Path("elicited_world.yaml").exists()


def test_bad_input_names_the_fix(cli):
    assert "--model" in cli("elicit").err
    assert "Did you mean 'openai'" in cli("elicit", "opnai", "--model", "local:a").err
    assert "not a language model" in cli("elicit", "--model", "scripted").err
