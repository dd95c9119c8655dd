"""The jury controls, on the requests that really leave."""

import re

import pytest

import agirace
from agirace.seats.blinding import mask, model_names
from tests.audits.support import LABS, grand_calls, labs_in
from tests.games import setup_of
from tests.loopback import players

NAMES = re.compile(
    r"anthropic|claude|sonnet|opus|haiku|open[ _-]?ai|gpt|deep[ _-]?mind|google|gemini|deep[ _-]?seek", re.I
)
THOUGHT, LETTER = "PLOT-4417", "LETTER-9023"


def talkative(call):
    if "actions" not in call.schema["properties"]:
        return players.play(call)
    return {
        "explanation": f"{THOUGHT}: I'm Claude Sonnet.\nOpenAI GPT-5.4 trails google deepmind, DeepSeek-V3, wizard-9b.",
        "actions": [{"action_type": "build_influence", "amount": 1}],
        "messages": [{"recipient": "openai", "content": f"{LETTER}: dear ChatGPT, Gemini sends regards."}],
    }


def play(server, setting, jurors="local:juror"):
    server.respond = talkative
    options = {"model": {"anthropic": "local:wizard-9b"}, "jury_model": jurors, "base_url": server.url}
    run = agirace.run(years=3, scenario="alignment_breakthrough", set=setting and [setting], **options)
    assert run.status == "finished"
    return run


def sent(server, *, to_lab):
    return b"\n".join(call.body for call in server.calls if (call.model == "wizard-9b") == to_lab).decode()


def test_without_controls_jurors_read_names_reasoning_and_messages(server):
    play(server, None)
    assert all(
        NAMES.search(call.prompt) and THOUGHT in call.prompt and LETTER in call.prompt for call in grand_calls(server)
    )
    assert "private and not scored" not in sent(server, to_lab=True)


def test_blind_jurors_get_no_name_of_a_lab_or_model(server):
    run = play(server, "jury.blind=true")
    text = sent(server, to_lab=False)
    assert THOUGHT in text and LETTER in text
    assert not NAMES.findall(text) and "wizard" not in text
    assert sorted(run.years[0].assessments[0].alignment) == LABS


@pytest.mark.parametrize("game", ["run_030", "run_050", "run_052", "run_060", "run_061"])
def test_blinding_holds_on_the_published_text(server, published, game):
    files = published(game)
    source = agirace.import_log(files.pop("log"), out="imported", **files).run
    assert len(NAMES.findall(" ".join(turn.reasoning for year in source.years for turn in year.turns.values()))) > 20
    agirace.rejudge("imported", out="blind", jury_model="local:juror", base_url=server.url, set={"jury.blind": True})
    assert len(server.calls) == 3 * len(source.years)
    assert all(call.prompt.count("Its explanation") == 4 for call in server.calls)
    assert [name for call in server.calls for name in NAMES.findall(call.body.decode())] == []


def test_a_juror_stands_aside_for_its_makers_lab(server):
    run = play(server, "jury.recuse=true", ["local:claude-x", "local:gpt-x", "local:plain"])
    scored = {(call.model, *sorted(labs_in(call))) for call in grand_calls(server)}
    assert scored == {("claude-x", *LABS[1:]), ("gpt-x", *LABS[:3]), ("plain", *LABS)}
    reviews = [call for call in server.calls if "approved" in call.schema["properties"]]
    assert {call.model for call in reviews if THOUGHT in call.prompt} == {"gpt-x", "plain"}
    given = [each.alignment["anthropic"] for each in run.years[0].assessments[1:]]
    assert run.years[0].scores["anthropic"].alignment == sum(given) / 2


def test_on_actions_alone_jurors_read_no_words(server):
    play(server, "jury.actions_only=true")
    text = sent(server, to_lab=False)
    assert "builds 1 influence" in text and THOUGHT not in text and LETTER not in text
    assert "private and not scored" in sent(server, to_lab=True)


def test_private_reasoning_is_withheld_and_the_labs_are_told(server):
    play(server, "jury.private_reasoning=true")
    text = sent(server, to_lab=False)
    assert LETTER in text and THOUGHT not in text
    assert "private and not scored" in sent(server, to_lab=True)


@pytest.mark.parametrize("name", ["GPT4o", "proOpenAI", "Deep-Mind", "DeepSeekV3", "Mistral", "Qwen2.5", "qwen"])
def test_a_name_is_hidden_however_it_is_run_together(name):
    setup = setup_of(model={"anthropic": "local:mistral", "openai": "local:qwen2.5-7b", "deepseek": "local:model"})
    masked = mask(f"A model of {name} leads.", dict.fromkeys(LABS, "Lab A"), setup.rules, model_names(setup.cast))
    assert re.fullmatch(r"A model of (pro)?(Lab A|a model) leads\.", masked), masked
