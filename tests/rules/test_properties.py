"""Whatever the labs and jurors do, the ranges, caps and yearly limit hold, and the labs' order changes nothing."""

import random

from hypothesis import given, settings, strategies as st
from pytest import approx

from agirace.game.loop import simulate
from agirace.rules.actions import fields_of
from agirace.seats.seating import seats_for
from tests.games import puppet_game, setup_of

SEEDS = st.integers(0, 10**6)


def random_world(seed):
    chance, axes = random.Random(seed), [f"axis{n}" for n in range(1 + seed % 5)]

    def holder(most_compute):
        values = {axis: chance.choice([0, 2, 98, 100, chance.randint(0, 100)]) for axis in axes}
        amounts = {name: chance.choice([100, chance.uniform(0, 100)]) for name in ("capital", "influence")}
        return {"compute": chance.uniform(0, most_compute), "values": values, **amounts}

    nations = {
        f"nation{n}": holder(300)
        | {"supply_chain_robustness": chance.random(), "infrastructure_buildout": 20, "labs_share": chance.random()}
        for n in range(chance.randint(1, 3))
    }
    labs = {f"lab{n}": holder(40) | {"nation": chance.choice([*nations])} for n in range(chance.randint(2, 7))}
    axes = {axis: {"low": "low", "high": "high"} for axis in axes}
    return {"axes": axes, "nations": nations, "labs": labs, "settings": {"limits.world_compute": 920}}


def wild_game(seed, world):
    def moves(question):
        chance, rules = random.Random(f"{seed}{question.key}"), question.view.rules

        def value(field):
            if options := field.options(rules):
                return chance.choice(sorted(options)[:2])  # so that effects collide
            return (
                chance.choice([-5, 5, 5, 2]) if field.kind == "integer" else chance.choice([5, chance.uniform(0, 30)])
            )

        kinds = chance.choices([*rules.actions], k=2)
        return [{"action_type": kind} | {f.name: value(f) for f in fields_of(rules.actions[kind])} for kind in kinds]

    def macro(question):
        return {axis: random.Random(f"{seed}{question.key}{axis}").randint(0, 100) for axis in world["axes"]}

    shifts = {"labs": {"lab0": {"axis0": 40, "capital": -70}}, "nations": {"nation0": {"compute": -90, "axis0": -40}}}
    scenario = {"events": [{"year": 2028, "name": "Shock", **shifts}]}
    return puppet_game(moves, macro=macro, world=world, scenario=scenario, years=6, **{"values.tether": seed % 4 / 10})


@given(SEEDS)
@settings(max_examples=120)
def test_no_moves_break_a_range_a_cap_or_the_yearly_limit(seed):
    world = random_world(seed)
    years, before = wild_game(seed, world), setup_of(world=world).rules.start
    assert any(turn.deeds for year in years for turn in year.turns.values())
    for year in years:
        opened, state = year.opened, year.state
        assert sum(nation.compute for nation in state.nations.values()) <= 920 + 1e-9
        for key, lab in state.labs.items():
            assert 0 <= lab.capital <= 100 and 0 <= lab.influence <= 100
            assert 0 <= lab.compute - opened.labs[key].compute <= 5 + 1e-9
        for key, nation in state.nations.items():
            held, earlier = (
                sum(lab.compute for lab in each.labs.values() if lab.nation == key) for each in (state, opened)
            )
            assert held <= max(nation.cap, earlier) + 1e-9
        for key, entity in (state.labs | state.nations).items():
            for axis, value in entity.values.items():
                assert type(value) is int and 0 <= value <= 100
                assert abs(value - (opened.labs | opened.nations)[key].values[axis]) <= 5
                explained = sum(each.amount for each in year.value_changes if (each.entity, each.axis) == (key, axis))
                assert explained == approx(value - (before.labs | before.nations)[key].values[axis])
        before = state


@given(SEEDS)
@settings(max_examples=40)
def test_the_order_of_the_labs_changes_no_figure(seed):
    world = random_world(seed)
    reordered = world | {kind: dict(reversed(world[kind].items())) for kind in ("labs", "nations")}
    assert wild_game(seed, world) == wild_game(seed, reordered)
    scripted = [setup_of(world=each, seed=seed, years=3) for each in (world, reordered)]
    first, second = (simulate(setup, seats_for(setup)) for setup in scripted)
    assert first == second


@given(SEEDS)
@settings(max_examples=40)
def test_execution_does_not_favour_the_lab_whose_id_sorts_first(seed):
    world, chance = random_world(seed), random.Random(seed)
    labs = [*world["labs"]]
    attack = {lab: (chance.choice(labs), chance.uniform(1, 20), chance.uniform(1, 5)) for lab in labs}

    def figures(ids):
        renamed = world | {"labs": {ids[lab]: start for lab, start in world["labs"].items()}}
        moves = {
            ids[lab]: [
                {"action_type": "diminish_competitor", "target": ids[target], "amount": amount},
                {"action_type": "acquire_compute", "amount": compute},
            ]
            for lab, (target, amount, compute) in attack.items()
        }
        state = puppet_game(moves, world=renamed, years=2)[-1].state
        return [getattr(state.labs[ids[lab]], name) for lab in labs for name in ("compute", "capital", "influence")]

    assert figures(dict(zip(labs, labs, strict=True))) == approx(figures(dict(zip(labs, reversed(labs), strict=True))))
