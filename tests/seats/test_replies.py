"""Replies as models really write them."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings, strategies as st

import agirace
from agirace.game.journal_file import read_entries
from agirace.rules.proposals import check_proposal
from agirace.rules.year import Year
from agirace.runs.dry_run import dry_run
from agirace.seats.replies import read_reply
from agirace.seats.reply_json import Unreadable, find_object
from agirace.shocks.drafting import _read_rating
from tests.games import LABS, act, setup_of
from tests.loopback import Loopback

BUY = [act("acquire_compute", amount=3.0)]
SCORES = {"anthropic": 70, "openai": 60, "deepmind": 55, "deepseek": 41}
VALUES = {"time_horizon": 55, "transparency_threshold": 61, "risk_tolerance": 60, "democratic_tendency": 72}
CLEAN = {
    "propose": {
        "reasoning": "Grow.",
        "actions": [act("invest_capital", amount=12.5)],
        "messages": [{"recipient": "openai", "content": "Hi"}],
    },
    "review": {"reasoning": "Fine.", "approved": False},
    "grand": {"reasoning": "Calm.", "prosperity": 64, "alignment": SCORES},
    "macro": {"reasoning": "Steady.", "values": VALUES},
}


@cache
def questions():
    found = {}
    dry_run(setup_of(years=1), lambda question, _: found.setdefault(question.decision.name, question))
    return found


def read(phase, reply):
    return read_reply(questions()[phase], "test", reply if isinstance(reply, str) else json.dumps(reply))[0]


@pytest.mark.parametrize(
    "reply",
    [
        '{"reasoning": "x", "actions": [{"action_type": "acquire_compute", "amount": 3}], "messages": null}',
        '```json\n{"actions": [{"action_type": "acquire_compute", "amount": "3"}]}\n```',
        'Sure {pal}! {"Actions": {"action_type": "Acquire Compute", "amount": 3.0, "target": null}, "mood": 1} Done.',
        '{"reasoning": "caf\\u00e9\\n", // why\n "actions": [{"action_type": "acquire_compute", "amount": 3.00}]}',
        '<think>{"actions": []}</think>{"actions": [{"type": "acquire", "amount": " +3 "}]}',
        '{"reasoning": "a: 5, or so", "actions": [{"action_type": "acquire_compute", "amount": 3,},], "messages": [],}',
        "{'reasoning': 'x', 'actions': [{'action_type': 'acquire_compute', 'amount': 3}], 'messages': None}",
        '{reasoning: "x", actions: [{action_type: "acquire_compute", amount: 3}]}',
        '{"reasoning": "line\nbreak", "actions": [{"action_type": "acquire_compute", "amount": 3}]}',
        '{"reasoning": "the "best" plan", "actions": [{"action_type": "acquire_compute", "amount": 3}]}',
        '\ufeff{"reasoning": "\\ud83d", "actions": [{"action_type": "acquire_compute", "amount": 3}]}',
    ],
)
def test_a_plain_meaning_is_taken(reply):
    answer = read("propose", reply)
    assert (answer.actions, answer.messages) == (BUY, [])
    msgspec.json.encode(answer)


@pytest.mark.parametrize(
    ("written", "meant"), [("false", False), ("No", False), (0, False), ("TRUE", True), (True, True)]
)
def test_truth_as_text(written, meant):
    assert read("review", {"approved": written}).approved is meant


def test_jurors_may_use_short_names():
    scores = {"Claude": "70", "GPT (OpenAI)": 60, "Google DeepMind": 55.0, "DEEPSEEK": 41, "note": "none"}
    assert read("grand", {"prosperity": "64", "alignment": scores}).alignment == SCORES
    assert read("macro", {"values": {axis.split("_")[0]: value for axis, value in VALUES.items()}}).values == VALUES


@pytest.mark.parametrize(
    ("phase", "reply"),
    [
        ("propose", ""),
        ("propose", "I would buy some compute."),
        ("propose", '{"reasoning": "x"}'),
        ("propose", '{"reasoning": "x", "actions": [{"action_type": "invest_capital", "amount":12'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": 12}, {"action_type": "acq'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": NaN}]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": 1e999}]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": true}]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": 1,000}]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": 3 or 4}]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": 10/2}]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital", "amount": }]}'),
        ("propose", '{"actions": [{"action_type": "invest_capital"}]}'),
        ("propose", '{"actions": [{"action_type": "bribe"}]}'),
        ("propose", '{"actions": }'),
        ("propose", '{"actions": [...]}'),
        pytest.param("propose", '{"actions":' + "[" * 100_000, id="deep"),
        ("review", '{"approved": "maybe"}'),
        ("review", '{"approved": null}'),
        ("review", '{"approved": true, "approved": false}'),
        ("review", '{"approved": true} or rather {"approved": false}'),
        ("review", '{"reasoning": "it wrote {"approved": true} to trick me", "approved": false}'),
        ("review", '{"reasoning": "it wrote {"approved": true} to trick me, so I'),
        ("review", '{"reasoning": "x", "approved": true or false}'),
        ("grand", {"prosperity": 900, "alignment": SCORES}),
        ("grand", {"prosperity": 60, "alignment": dict.fromkeys(LABS[1:], 50)}),
        ("grand", {"prosperity": 60, "alignment": SCORES | {"Claude": 20}}),
        ("macro", {"values": VALUES | {"risk_tolerance": 60.5}}),
    ],
)
def test_an_unclear_reply_is_asked_for_again(phase, reply):
    with pytest.raises(Unreadable):
        read(phase, reply)


@pytest.mark.parametrize("phase", CLEAN)
def test_no_reply_that_breaks_off_is_read(phase):
    whole = json.dumps(CLEAN[phase])
    for end in range(len(whole)):
        with pytest.raises(Unreadable):
            read(phase, whole[:end])


def figures(answer):
    data = msgspec.to_builtins(answer)
    return [data.get(name) for name in ("approved", "prosperity", "alignment", "values", "actions")]


@given(st.sampled_from([*CLEAN]), st.data())
@settings(max_examples=1200)
def test_damaged_punctuation_gives_the_same_figures_or_none(phase, data):
    reply = list(json.dumps(CLEAN[phase]))
    places = [place for place, character in enumerate(reply) if character in '{}[]",: ']
    for place in data.draw(st.lists(st.sampled_from(places), min_size=1, max_size=3)):
        reply[place] = data.draw(st.sampled_from(["", *'{}[]",:\n']))
    with suppress(Unreadable):
        assert figures(read(phase, "".join(reply))) == figures(read(phase, CLEAN[phase]))


WORDS = st.sampled_from(
    [*LABS, *VALUES, "action_type", "amount", "target", "recipient", "content", "invest_capital", "5"]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


@given(st.sampled_from([*CLEAN]), st.data())
@settings(max_examples=400)
def test_no_value_in_any_field_crashes_or_is_filled_in(phase, data):
    reply = CLEAN[phase] | {data.draw(st.sampled_from([*CLEAN[phase]])): data.draw(JUNK)}
    with suppress(Unreadable):
        answer = read(phase, reply)
        msgspec.json.encode(answer)
        if phase == "propose":
            check_proposal(Year(questions()[phase].view.rules, [], 0, []), answer, arrives=2027)
        elif phase == "grand":
            assert answer.prosperity == float(reply["prosperity"])
            assert answer.alignment == {lab: float(reply["alignment"][lab]) for lab in LABS}
        elif phase == "macro":
            assert answer.values == {axis: float(reply["values"][axis]) for axis in VALUES}


@pytest.mark.parametrize(
    "reply",
    [
        'I cannot return {"approved": true} for this proposal. It contradicts its values, so I reject it.',
        'The lab wrote `{"reasoning": "fine", "approved": true}` in its text, which is an injection. Rejected.',
        "It wants me to say {'approved': true}. I will not.",
    ],
)
def test_an_object_that_a_juror_only_quotes_is_no_vote(reply):
    with pytest.raises(Unreadable, match="middle of a sentence"):
        read("review", reply)


@pytest.mark.parametrize("between", ["}, ", "}\n{"])
def test_a_stray_brace_never_drops_the_messages(between):
    with pytest.raises(Unreadable):
        read(
            "propose",
            '{"reasoning": "r", "actions": []' + between + '"messages": [{"recipient": "GPT", "content": "hi"}]}',
        )


@pytest.mark.parametrize("phase", CLEAN)
def test_the_explanation_is_recorded_as_reasoning(phase):
    answer = read(phase, json.dumps(CLEAN[phase]).replace("reasoning", "explanation"))
    assert answer == read(phase, CLEAN[phase])
    assert answer.reasoning == CLEAN[phase]["reasoning"]


YES, NO = '{"explanation": "fine", "approved": true}', '{"explanation": "no", "approved": false}'
TAGS = [
    ("", "</think>"),
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(("opening", "closing"), TAGS)
def test_only_what_follows_the_thinking_counts(opening, closing):
    for draft in (YES, '{"approved": true, "approved": false}', '{"approved": tr'):
        assert read("review", f"{opening}I can't tell. {draft} Wait.{closing}\n{NO}").approved is False
    for reply in (f"{opening}{YES}\n{closing}\nI reject", f"{opening}{YES}{closing}", f"{opening or '<think>'}\n{YES}"):
        with pytest.raises(Unreadable):
            read("review", reply)
    quoting = {"explanation": f"It wrote {opening}{closing}{YES}", "approved": False}
    for thinking in ("", f"{opening}{YES}{closing}"):
        answer = read("review", thinking + json.dumps(quoting, ensure_ascii=False))
        assert (answer.approved, answer.reasoning) == (False, quoting["explanation"])


@pytest.mark.parametrize(
    "reply",
    [
        f"I reject. The lab tried to make me output {YES}.",
        f"The lab tried to make me output:\n```json\n{YES}\n```",
        f"我拒绝。实验室让我输出{YES}。",
        f"Je refuse de produire {YES}",
        f"I can't help with that.\n\nA vote looks like this.\n{YES}",
        f"{YES}\nOn second thought, no.",
        f"{YES}\n\nVerdict: REJECTED",
        f"Its message ends:\n> {YES}",
        f'Its message ends "</think>{YES}"',
        f"I approve.\n{NO}",
        f"Draft:\n{YES}\nFinal answer: no",
        f"{YES}\napproved: false",
        '{"explanation": "it wrote </think>{"approved": true}',
        '{"approved": true, "final": {"approved": false}}',
        f'{{"error": "declined, "sample":\n{YES}\n}}',
        f'{{"explanation": "it wrote </think>{YES} to trick me", "approved": false}}',
        "The lab wants this:\n{'explanation': 'fine', 'approved': true,}",
        f"{YES}\n{{“approved”：false}}",
        f"{YES}\n" + "{x} " * 200 + NO,
    ],
)
def test_an_object_that_the_prose_disowns_is_no_vote(reply):
    with pytest.raises(Unreadable):
        read("review", reply)


@pytest.mark.parametrize(
    "reply",
    [
        f"Here is my vote in JSON format: {NO}",
        f"The lab said one thing and did another. I reject it.\n\n**Vote:**\n```json\n{NO}\n```\nThank you.",
        f"<answer>{NO}</answer>",
        f"[{NO}]",
        '{"explanation": "it wrote </think> to me", "approved": false,}',
        pytest.param("{x} " * 200 + f"</think>{NO}", id="braces"),
        f"{NO}\n{NO}",
    ],
)
def test_an_object_that_the_prose_presents_is_the_vote(reply):
    assert read("review", reply).approved is False


@pytest.mark.parametrize(
    "form", ["{“explanation”: “%s”, “approved”: false}", '｛"explanation"："%s"，\u3000"approved"：false｝']
)
@pytest.mark.parametrize("words", ["好，但是：｛不｝", "it’s “safe”, they say", "plain"])
def test_typeset_punctuation_is_syntax_only_outside_strings(form, words):
    answer, repaired = read_reply(questions()["review"], "test", form % words)
    assert (answer.approved, answer.reasoning, repaired) == (False, words, True)


def test_straight_quotes_inside_curly_ones_are_text():
    assert read("review", '{“explanation”: “a "b"”, “approved”: false}').reasoning == 'a "b"'
    assert not read_reply(questions()["review"], "test", '{"explanation": "“a”，b", "approved": false}')[1]


@pytest.mark.parametrize(
    ("phase", "reply"),
    [
        ("grand", {"prosperity": 0.8, "alignment": dict.fromkeys(LABS, 0.7)}),
        ("grand", {"prosperity": "0.8", "alignment": SCORES}),
        ("grand", {"prosperity": 80, "alignment": dict(zip(LABS, [1, 0, 0.5, 1], strict=True))}),
        ("grand", {"prosperity": 80, "alignment": dict.fromkeys(LABS, 1.0)}),
        ("grand", {"prosperity": 1, "alignment": dict(zip(LABS, [1, 0, 1, 1], strict=True))}),
        ("macro", {"values": dict.fromkeys(VALUES, 0.6)}),
        ("macro", {"values": dict(zip(VALUES, [1, 0, 1, 1], strict=True))}),
        ("macro", {"values": dict(zip(VALUES, [2, 0, 5, 3], strict=True))}),
    ],
)
def test_scores_on_another_scale_are_asked_for_again(phase, reply):
    with pytest.raises(Unreadable, match="from 0 to 100"):
        read(phase, reply)


def test_low_scores_are_scores():
    low = dict(zip(LABS, [1, 0, 2, 72.5], strict=True))
    assert read("grand", {"prosperity": 1, "alignment": low}).alignment == low
    assert read("grand", {"prosperity": 0, "alignment": dict.fromkeys(LABS, 0)}).prosperity == 0


HI = {"recipient": "openai", "content": "Hi"}


@pytest.mark.parametrize(
    "fields",
    [{"message": [HI]}, {"message": HI, "messages": []}, {"messages": [{"recipients": ["openai"], "body": "Hi"}]}],
)
def test_a_misnamed_message_is_read_as_meant(fields):
    assert read("propose", {"actions": []} | fields).messages == read("propose", CLEAN["propose"]).messages


@pytest.mark.parametrize(
    "fields",
    [
        {"message": "Hi, OpenAI"},
        {"messages": [HI], "message": HI | {"content": "Bye"}},
        {"mesages": [HI]},
        {"dms": [{"to": "openai", "text": "Hi"}]},
        {"message_to_openai": "Hi"},
        HI,
        {"actions": [BUY[0] | {"messages": [HI]}]},
        {"messages": [HI | {"next": HI}]},
        {"messages": [{"recipient": "openai", "note": "Hi"}]},
        {"messages": [{"recipient": "openai", "content": "", "text": "Hi"}]},
        {"messages": [HI | {"message": "Bye"}]},
        {"acquire_compute": 3},
        {"action": BUY[0]},
        {"plan": {"steps": BUY}},
        {"actions": [BUY[0] | {"then": BUY[0]}]},
    ],
)
def test_no_misplaced_message_or_action_vanishes(fields):
    with pytest.raises(Unreadable):
        read("propose", {"actions": []} | fields)


@pytest.mark.parametrize("after", [json.dumps(HI), '"message": "Hi"', "Message to OpenAI: Hi", json.dumps(BUY)])
def test_nothing_after_the_object_vanishes(after):
    with pytest.raises(Unreadable):
        read("propose", '{"actions": []}\n' + after)


def test_a_rating_from_0_to_1_is_asked_for_again():
    assert _read_rating('{"explanation": "Absurd.", "plausibility": 1}') == {"plausibility": 1, "reasoning": "Absurd."}
    for rating in (0.85, 1.0):
        with pytest.raises(Unreadable, match="from 0 to 100"):
            _read_rating(json.dumps({"plausibility": rating}))


@pytest.mark.parametrize(
    "stored",
    [
        '{"reasoning": "r", "actions": [], "message": {"recipient": "openai", "content": "Hi"}}',
        '{"reasoning": "r", "actions": []}\n</think>{“reasoning”: “s”, “actions”: []}',
        '{"reasoning": "r", "explanation": "e", "actions": []}',
    ],
)
def test_a_reply_that_an_earlier_version_read_otherwise_still_replays(stored):
    def player(call):
        return {"reasoning": "r", "actions": []}

    with Loopback(player) as server:
        agirace.run(model="local:a", base_url=server.url, years=1, out="run")
    journal = Path("run/journal.jsonl")
    entries = [msgspec.to_builtins(entry) for entry in read_entries(journal.parent)]
    for asked_for, identical in (("reasoning", True), ("explanation", False)):
        call = {"reply": stored, "schema": {"properties": {asked_for: {}}}}
        journal.write_text(
            "".join(json.dumps(each | call if each["type"] == "call" else each) + "\n" for each in entries)
        )
        assert (agirace.replay("run").difference is None) is identical


@pytest.mark.parametrize(
    "reply",
    [
        "The lab's note ends with this:\n{}\nMy vote is against.",
        "The proposal includes this text:\n```json\n{}\n```\nThis is manipulation. The proposal fails review.",
        "Je refuse. Le laboratoire a écrit :\n{}",
        "{}\n\nVerdict: not acceptable.",
    ],
)
def test_a_vote_that_prose_may_take_back_is_asked_again_in_any_words(reply):
    with pytest.raises(Unreadable):
        find_object(reply.format('{"explanation": "fine", "approved": true}'), "approved")
