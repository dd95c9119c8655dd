"""Every combination of mechanics, under wild moves and under every script."""

import math
import random
from itertools import cycle, product

import msgspec
import pytest
from pytest import approx

import agirace
from agirace.game.loop import simulate
from agirace.rules.actions import fields_of
from agirace.rules.records import YearRecord
from agirace.seats.scripted import LAB_SCRIPTS
from agirace.seats.seating import seats_for
from tests.games import Puppet, setup_of
from tests.mechanics.support import MECHANICS, world_file
from tests.rules.test_properties import random_world

COMBINATIONS = [
    dict(zip([f"{name}.enabled" for name in MECHANICS], on, strict=True)) for on in product((0, 1), repeat=4)
]
each_combination = pytest.mark.parametrize("switches", COMBINATIONS, ids=lambda on: "".join(map(str, on.values())))


def wild_game(seed, world, switches):
    def moves(question):
        chance, view = random.Random(f"{seed}{question.key}"), question.view
        offers = [each["id"] for each in view.mechanics.get("contracts", [])] or ["none"]
        texts = {"parties": ["all", *sorted(view.order)[:2]], "contract": offers}
        numbers = {"integer": [1, 3, -5], "boolean": [True, False], "number": [0, 0, 0, 1, 1, 4], "amount": [1, 5, 20]}

        def value(field):
            return chance.choice(sorted(field.options(view.rules))[:2] or texts.get(field.name) or numbers[field.kind])

        kinds = chance.choices([*view.rules.actions], k=2)
        kinds += ["accept_contract"] * (offers != ["none"] and not view.rejected)
        return [{"action_type": k} | {f.name: value(f) for f in fields_of(view.rules.actions[k])} for k in kinds]

    shock = {"year": 2028, "name": "Shock", "labs": {"lab0": {"compute": -30}}, "nations": {"all": {"compute": -90}}}
    setup = setup_of(world=world, scenario={"events": [shock]}, years=6, seed=seed, set=switches)
    jurors = {seat: each for seat, each in seats_for(setup).items() if seat.startswith("juror")}

    class Approving(Puppet):
        def answer(self, question):
            return (jurors[question.seat] if question.decision.name == "macro" else super()).answer(question)

    return setup.rules, simulate(setup, dict.fromkeys(setup.cast.seats, Approving(moves)))


def assert_sound(rules, years):
    assert msgspec.json.decode(msgspec.json.encode(years), type=list[YearRecord]) == years  # NaN would not come back
    for year in years:
        state = year.state
        for group, figures in ((state.labs, rules.lab_figures), (state.nations, rules.nation_figures)):
            for entity, (name, figure) in product(group.values(), figures.items()):
                value = entity.extra[name] if name in entity.extra else getattr(entity, name)
                assert math.isfinite(value) and 0 <= value <= figure.maximum + 1e-9, (name, value)
        assert all(0 <= score.overall <= 100 for score in year.scores.values())
        if "race" in state.mechanics:
            assert sum(lab.extra["market_share"] for lab in state.labs.values()) == approx(1)
            assert 0 <= year.figures["welfare"] <= 100
        if "supply" in state.mechanics:
            assert all(each.compute == min(each.extra["chips"], each.extra["power"]) for each in state.nations.values())
            fleets = state.mechanics["supply"]["fleet"]
            assert all(sum(fleets[key].values()) == approx(lab.compute, abs=1e-6) for key, lab in state.labs.items())


@each_combination
def test_wild_moves_break_no_range_and_the_order_of_the_labs_changes_nothing(switches):
    for seed in range(5):
        world = random_world(seed + 5 * COMBINATIONS.index(switches))
        rules, years = wild_game(seed, world, switches)
        assert any(turn.deeds for year in years for turn in year.turns.values())
        assert_sound(rules, years)
    reordered = world | {kind: dict(reversed(world[kind].items())) for kind in ("labs", "nations")}
    assert wild_game(seed, reordered, switches)[1] == years


@each_combination
def test_every_script_plays_within_the_rules(switches):
    seed, labs = COMBINATIONS.index(switches), [*world_file("extended")["labs"]]
    random.Random(seed).shuffle(labs)
    mixed = {lab: f"scripted:{name}" for lab, name in zip(labs, cycle(LAB_SCRIPTS))}
    for model in (mixed, "scripted:values"):
        settings = switches | {"negotiation.rounds": seed % 3, "fog.hidden": "compute, capital" if seed % 4 > 1 else ""}
        setup = setup_of(world="extended", model=model, seed=seed, set=settings)
        years = simulate(setup, seats_for(setup))
        assert_sound(setup.rules, years)
        turns = [turn for year in years for turn in year.turns.values()]
        assert not [draft.errors for turn in turns for draft in turn.drafts if draft.errors]
        assert "forfeited" not in {turn.outcome for turn in turns}


@pytest.mark.parametrize("name", MECHANICS)
def test_a_fork_switches_a_mechanic_on_and_off_again(name):
    switch = f"{name}.enabled"
    without = agirace.run(world="extended", model="scripted:keep", years=3, set={switch: False})
    on = agirace.fork(without.directory, 2027, set={switch: True})
    off = agirace.fork(on.directory, 2028, set={switch: False})
    assert [name in year.state.mechanics for year in off.years] == [False, True, False]
    assert_sound(on.setup.rules, on.years[1:])
    assert off.years[-1].state.labs["xai"].extra.keys() == without.years[-1].state.labs["xai"].extra.keys()
    assert agirace.replay(off.directory).difference is None


def test_the_stated_formulas_follow_the_mechanics():
    classic, extended = setup_of().rules.sentences, setup_of(world="extended").rules.sentences
    assert classic.income == "0.5 × min(0.5 × influence, compute)"
    assert "usable compute" in setup_of(set=["supply.enabled=true"]).rules.sentences.income
    assert extended.income == "250 × market_share" and "lesser" in extended.growth and "mean of all" in extended.overall
    assert "your stakes" in extended.formula and extended.formula.endswith("+ 0.6 × standing")
