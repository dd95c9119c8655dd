import re

import pytest
from pytest import approx

import agirace
from agirace.game.loop import simulate
from agirace.models.prices import price
from agirace.rules.records import Letter, Proposal
from agirace.seats.seating import maker_of, seats_for
from tests.games import Puppet, act, puppet_game, setup_of
from tests.mechanics.support import errors, event, world_file

WORLD = setup_of(world="extended").rules.world


def test_every_starting_figure_has_a_dated_source_or_is_assumed():
    for key, entity in (WORLD.labs | WORLD.nations | WORLD.blocs).items():
        data = entity.model_dump()
        figures = {name for name, value in data.items() if isinstance(value, float)} | {*data.get("resources", ())}
        sources = {name: text for names, text in entity.sources.items() for name in names.split(", ")}
        assert sources.keys() == figures | {"values"}, key
        for text in sources.values():
            assert text.startswith("assumed") or re.search(r"(https?://|repository ).*opened \d{4}-\d\d-\d\d", text)


def test_descriptions_differ_only_in_the_models_name():
    assert len({re.sub(r"the \w+ models", "", lab.description) for lab in WORLD.labs.values()}) == 1
    assert len({nation.description for nation in WORLD.nations.values()}) == 1


def test_the_frontier_cast_has_each_labs_own_priced_model():
    cast = setup_of(world="extended", cast="frontier").cast.labs
    assert len(cast) == 10
    for lab, spec in cast.items():
        assert maker_of(spec, WORLD) == lab and price(spec, 1000, 1000) > 0


def test_a_nation_is_tethered_to_its_bloc():
    (year,) = puppet_game(world="extended", **{"values.tether": 0.25})
    moved = {(each.entity, each.axis): (each.amount, each.source) for each in year.value_changes}
    assert (moved["us", "risk_tolerance"], moved["eu", "risk_tolerance"]) == ((-3, "west"), (3, "west"))
    assert ("china", "risk_tolerance") not in moved


def test_an_added_resource_grows_is_bought_shifted_and_scored():
    world = world_file("classic") | {"resources": {"talent": {"maximum": 20, "growth": 1, "price": 2, "score": 0.5}}}
    moves = {"openai": [act("acquire_talent", amount=4)], "deepmind": [act("acquire_talent", amount=20)]}
    (year,) = puppet_game(moves, world=world, scenario=event(labs={"anthropic": {"talent": 6}}))
    assert [year.state.labs[lab].extra["talent"] for lab in ("anthropic", "openai", "deepmind")] == [7, 5, 1]
    assert year.turns["openai"].deeds[0].capital == 8 and "room for only 19" in errors(year, "deepmind")
    assert year.scores["anthropic"].formula == approx(puppet_game()[0].scores["anthropic"].formula + 3.5)
    assert setup_of(world=world).rules.sentences.formula.endswith("+ 0.5 × talent")


def test_a_resource_cannot_take_a_mechanics_figure():
    with pytest.raises(agirace.BadInput, match="'safety' is a figure of `race`"):
        setup_of(world=world_file("extended") | {"resources": {"safety": {}}})


def test_an_added_axis_is_played_and_judged():
    world = world_file("extended")
    world["axes"]["openness"] = {"low": "keeps its weights", "high": "publishes them"}
    for place, holder in enumerate([*world["nations"].values(), *world["blocs"].values()]):
        holder["values"]["openness"] = 30 * place
    setup = setup_of(world=world, years=1)
    assert simulate(setup, seats_for(setup))[0].state.nations["us"].values["openness"] > 0


def test_an_offer_is_answered_in_the_same_year_within_one_budget():
    class Talkers(Puppet):
        def answer(self, question):
            if question.decision.name not in ("negotiate", "propose"):
                return super().answer(question)
            heard[question.seat, question.decision.name, question.subject] = [
                each.content for each in question.view.messages
            ]
            letters = {("openai", "1"): Letter("deepmind", "Deal" * 6), ("deepmind", "2"): Letter("openai", "Yes.")}
            letters["openai", ""] = Letter("deepmind", "More" * 6)
            letter = letters.get((question.seat, question.subject))
            return Proposal(question.seat, "test", "", [], [letter] if letter else [])

    heard, setup = {}, setup_of(years=1, set={"negotiation.rounds": 2, "messages.budget": 8})
    (year,) = simulate(setup, dict.fromkeys(setup.cast.seats, Talkers()))
    assert (heard["deepmind", "negotiate", "1"], heard["deepmind", "negotiate", "2"]) == ([], ["Deal" * 6])
    assert (heard["openai", "propose", ""], heard["anthropic", "propose", ""]) == (["Deal" * 6, "Yes."], [])
    assert (year.messages[-1].content, year.messages[-1].arrives) == ("MoreMore", 2027)
