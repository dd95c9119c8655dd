"""What a lab is told is legal, and what a local server is told to enforce, against the rules themselves."""

from itertools import product

import pytest
from msgspec.structs import replace

from agirace.game.questions import Question
from agirace.rules.actions import Action, Amount, LabName
from agirace.rules.classic_decisions import PROPOSE
from agirace.rules.proposals import check_actions
from agirace.rules.ranges import Ranges, Span
from agirace.rules.views import lab_views
from agirace.rules.year import Year
from agirace.runs.dry_run import dry_run
from agirace.seats.prompting import write_prompt
from tests.games import act, setup_of

EVERYTHING = {f"{name}.enabled": True for name in ("race", "fog", "supply", "contracts")}


def opening(settings=None, model="local:a", **figures):
    setup = setup_of(model=model, set=settings or {})
    view = lab_views(Year(setup.rules, [], 0, []), 2030)["openai"]
    view.me = replace(view.me, **figures)
    return setup, view


def prompt_of(setup, view):
    return write_prompt(setup, Question(view.year, PROPOSE, view.me.id, "", 0, view))


def values_of(schema):
    if "anyOf" in schema:
        return [value for each in schema["anyOf"] for value in values_of(each)]
    return schema["enum"] if "enum" in schema else list(range(schema["minimum"], schema["maximum"] + 1))


def offered(schema):
    """Every action that the schema lets a model write."""
    return [
        dict(zip(each["properties"], values, strict=True))
        for each in schema["properties"]["actions"]["items"]["anyOf"]
        for values in product(*map(values_of, each["properties"].values()))
    ]


def test_a_lab_is_told_its_ranges_next_to_the_question():
    assert prompt_of(*opening(capital=20.0, influence=7.0)).text.splitlines()[-10:-1] == [
        "# Legal for you now",
        "- acquire_compute: amount 0.2 to 2.8",  # at 7 capital each
        "- accelerate_infrastructure",
        "- invest_capital: amount 1 to 20",
        "- build_influence: amount 0.4 to 6.6",
        "- publish_narrative: value_delta -5 to 5 but not 0, target openai",
        "- diminish_competitor: target not openai, amount 0.5 to 7",
        "- lobby_institution",
        "Each range is for that action alone. Repeats share one range, and all your actions share your 20 capital "
        "and 7 influence.",
    ]


@pytest.mark.parametrize("settings", [{}, {"limits.minimum_cost": 12, "limits.compute": 3.5, "race.enabled": True}])
@pytest.mark.parametrize(("capital", "influence"), [(100, 100), (47.38, 14.9), (14, 5), (1.2, 30), (30, 0)])
def test_a_local_schema_holds_the_legal_actions_and_no_other(settings, capital, influence):
    setup, view = opening(settings, capital=capital, influence=influence)
    schema, labs = prompt_of(setup, view).schema, list(setup.cast.labs)

    def legal(action):
        return not check_actions(setup.rules, view.state, view.me, [action]).errors

    allowed = offered(schema)
    assert all(map(legal, allowed))
    amounts = [tenths / 10 for tenths in range(100)] + list(range(10, 120))
    tried = [act("lobby_institution"), act("accelerate_infrastructure")]
    tried += [act(name, amount=n) for name in ("acquire_compute", "invest_capital", "build_influence") for n in amounts]
    tried += [act("diminish_competitor", target=lab, amount=n) for lab in labs for n in amounts]
    tried += [
        act("publish_narrative", target=lab, value_axis="risk_tolerance", value_delta=n)
        for lab, n in product(labs, range(-7, 8))
    ]
    assert [action for action in tried if legal(action) and action not in allowed] == []
    recipients = schema["properties"]["messages"]["items"]["properties"]["recipient"]["enum"]
    assert recipients == ["anthropic", "deepmind", "deepseek", "all"]


def test_a_lab_with_nothing_can_only_pass():
    prompt = prompt_of(*opening(capital=0.0, influence=0.0))
    assert "you can only pass" in prompt.text and prompt.schema["properties"]["actions"]["maxItems"] == 0


def test_a_hosted_model_has_one_schema_in_every_seat_and_year():
    setup, schemas = setup_of(model="openai:gpt-5", years=3), set()
    dry_run(
        setup, lambda asked, _: asked.decision.name == "propose" and schemas.add(id(write_prompt(setup, asked).schema))
    )
    assert len(schemas) == 1


def test_the_mechanics_actions_have_ranges_too():
    setup, view = opening(EVERYTHING, capital=4.0, compute=2.0)
    legal = {name: dict(limits) for name, limits in Ranges(view).legal().items()}
    assert not {"accept_contract", "lobby_for_treaty", "expand_supply"} & legal.keys()
    assert {"propose_contract", "declare", "go_covert"} <= legal.keys()
    assert legal["commit_to_safety"]["safety_floor"] == Span(0.1, 4)
    assert legal["share_hardware"]["amount"].most == 2 and "openai" not in legal["share_hardware"]["target"]
    view.mechanics["contracts"] = [
        {"id": key, "starts": None, "signed": {}, "terms": {"parties": ["openai"], "stake": stake, "kind": "contract"}}
        for key, stake in (("dear", 5), ("cheap", 4))
    ]
    assert "- accept_contract: contract cheap\n" in prompt_of(setup, view).text


class Plugged(Action, frozen=True):
    def cost(self, rules, state, lab):
        return self.amount**2, 0.0


class Bribe(Plugged, frozen=True):
    action_type = "bribe"
    target: LabName
    amount: Amount

    def check(self, rules, state, lab, proposed):
        return "not at home." if state.labs[self.target].nation == lab.nation else None


class Hire(Plugged, frozen=True):
    action_type = "hire"
    amount: Amount

    def check(self, rules, state, lab, proposed):
        return "whole people only." if self.amount % 1 else None


class Guess(Plugged, frozen=True):
    action_type = "guess"
    amount: Amount

    def check(self, rules, state, lab, proposed):
        return "too high." if self.amount > state.mechanics["race"]["incidents"] else None


class Escort(Plugged, frozen=True):
    action_type = "escort"
    amount: Amount

    def check(self, rules, state, lab, proposed):
        return None if any(type(each) is Hire for each in proposed) else "hire someone too."


def test_a_plug_ins_range_is_found_by_trial_and_left_open_where_it_has_gaps_or_is_hidden(monkeypatch):
    _, view = opening(EVERYTHING, capital=50.0)
    monkeypatch.setattr(view.rules, "actions", {each.action_type: each for each in (Bribe, Hire, Escort, Guess)})
    assert Ranges(view).legal() == {
        "bribe": (("target", ("deepseek",)), ("amount", (1, 7))),
        "hire": (),
        "escort": (),
        "guess": (),
    }
