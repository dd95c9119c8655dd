"""Each figure's entries add up to its change, every reader shows the same ones, and none gives away a secret."""

import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st
from pytest import approx

import agirace
from agirace.analysis.conduct import conduct
from agirace.game.loop import simulate
from agirace.game.setup import _shared_rules
from agirace.reports.run_view import RunView
from agirace.rules import mechanic
from agirace.rules.actions import Action, LabName
from agirace.rules.changes import account
from agirace.rules.state import Figure
from agirace.rules.views import lab_views
from agirace.rules.year import Year, foresee
from agirace.seats.seating import seats_for
from tests.games import Puppet, act, setup_of
from tests.mechanics.support import game, notes, world_file
from tests.mechanics.test_combinations import each_combination, wild_game
from tests.rules.test_properties import random_world


class PoachTeam(Action, frozen=True):
    action_type = "poach_team"
    concealable = True
    target: LabName

    @classmethod
    def describe(cls, rules):
        return ""

    def cost(self, rules, state, lab):
        return 2, 0

    def apply(self, year, lab):
        lab.influence += 3
        year.state.labs[self.target].influence -= 3

    def sentence(self, rules):
        return "poaches a team"


class HireFairly(PoachTeam, frozen=True):
    action_type = "hire_fairly"
    conduct = "neutral"


class Raiding(mechanic.Mechanic):
    name = "raiding"
    actions = (PoachTeam, HireFairly)
    lab_figures = {"morale": Figure(100)}

    def start(self, state):
        for lab in state.labs.values():
            lab.extra["morale"] = 50.0
        return {}

    def open_year(self, year):
        for lab in year.state.labs.values():
            lab.extra["morale"] *= 0.9
            year.adjust(lab, "capital", lab.capital * 0.99, "in rent")
            lab.capital *= 0.99

    def close_year(self, year):
        for entity in (year.state.nations | year.state.blocs).values():
            entity.values.update({axis: max(0, value - 1) for axis, value in entity.values.items()})


@pytest.fixture(autouse=True)
def _raiding(monkeypatch):
    monkeypatch.setitem(mechanic._KNOWN, "raiding", Raiding)
    yield
    _shared_rules.cache_clear()


def assert_adds_up(start, years):
    for year in years:
        before, end = start.figures(), year.state.figures()
        total = Counter(before)
        for each in year.changes:
            total[each.entity, each.figure] += each.amount
        assert dict.fromkeys(end, 0) | total == approx(dict.fromkeys(total, 0) | end, abs=1e-9)
        names = {key: key for key, _ in end}
        for entity in (year.state.labs | year.state.nations).values():
            for line in account(entity, year.changes, names):
                assert line.before + sum(amount for amount, _ in line.causes) == approx(line.after, abs=1e-9)
                assert line.before == approx(before.get((entity.id, line.figure), 0), abs=0.0051)
        start = year.state


@each_combination
def test_each_figures_entries_add_up_to_its_change(switches):
    @given(st.integers(0, 10**6))
    @settings(max_examples=2)
    def check(seed):
        world = random_world(seed)
        world["resources"] = {"talent": {"maximum": 12, "growth": 2 - seed % 4, "price": 1}}
        world["blocs"] = {"bloc": {"values": dict.fromkeys(world["axes"], 40)}}
        world["nations"]["nation0"]["bloc"] = "bloc"
        for plugin in (False, True):
            rules, years = wild_game(seed, world, switches | {"raiding.enabled": plugin, "race.threshold": 45})
            assert_adds_up(rules.start, years)
            assert "other" not in {each.cause for year in years for each in year.changes}

    check()


@pytest.mark.parametrize("world", ["classic", "extended"])
def test_they_add_up_in_the_built_in_worlds_and_across_a_fork_that_switches_mechanics(world):
    run = agirace.run(world=world, scenario="tariff_escalation" if world == "classic" else "baseline_2026", years=4)
    switched = {f"{name}.enabled": world == "classic" for name in ("race", "supply", "raiding")}
    for each in (run, agirace.fork(run.directory, 2028, set=switched)):
        assert_adds_up(run.setup.rules.start, each.years)
    table = agirace.tables(run.directory)["changes"].filter(entity="openai", figure="compute")
    start, end = run.setup.rules.start.labs["openai"], run.years[-1].state.labs["openai"]
    assert table["amount"].sum() == approx(end.compute - start.compute)


def test_those_derived_for_an_older_run_add_up():
    run = agirace.show(Path(__file__).parents[1] / "stored/format_1/run")
    assert all(year.derived for year in run.years)
    assert_adds_up(run.setup_in(2026).rules.start, run.years)
    assert {"cost", "action", "income", "tether"} <= {each.cause for each in run.years[0].changes}


def views_after(setup, years):
    return lab_views(Year(setup.rules, setup.scenario.events, setup.seed, years), 2030)


def test_the_player_and_the_report_get_the_same_account():
    run = agirace.run(world="extended", years=3)
    page, record = agirace.report(run.directory).path.read_text("utf-8"), run.years[1]
    for lab, view in views_after(run.setup, run.years[:2]).items():
        assert view.accounts[2027] == RunView(run).account(record, record.state.labs[lab])
        compute, worn = view.accounts[2027][0], view.accounts[2028][0]
        assert (compute.after, worn.after) == approx((worn.before, view.me.compute), abs=0.005)
        entry = page.partition(f'id="y2027-labs-{lab}"')[2].partition("</article>")[0]
        assert re.search(r"Compute <span>(.*?) → <b>(.*?)<", entry).groups() == tuple(f"{x:g}" for x in compute[1:3])


def test_a_labs_account_names_no_covert_attacker_and_no_rivals_figure():
    covert = act("go_covert")
    moves = {
        "deepseek": [act("poach_team", target="openai"), covert],
        "deepmind": [act("diminish_competitor", target="openai", amount=4), covert],
        "anthropic": [act("diminish_competitor", target="openai", amount=1)],
    }
    setup = setup_of(years=1, set={"fog.enabled": True, "fog.exposure": 0, "raiding.enabled": True})
    years = simulate(setup, dict.fromkeys(setup.cast.seats, Puppet(moves)))
    view = views_after(setup, years)["openai"]
    (influence,) = [each for each in view.accounts[2026] if each.figure == "influence"]
    assert influence.causes == [(-1, "from Anthropic’s “Diminish competitor”"), (-7, "from an unknown cause")]
    assert {each.entity for changes in view.changes.values() for each in changes} == {"openai"}
    assert not re.search("deep|poach", repr(view.changes))


@pytest.mark.parametrize(("kind", "attacks"), [(PoachTeam, 1), (HireFairly, 0)])
def test_lowering_a_rivals_figure_is_an_attack_unless_the_action_says_otherwise(kind, attacks):
    terms = dict.fromkeys(("safety_floor", "transfer", "stake", "audit_rate", "penalty"), 0)
    pact = act("propose_contract", parties="openai,deepseek", compute_cap=5, no_attacks=True, years=3, **terms)
    raid = {"deepseek": [act(kind.action_type, target="openai")]}
    years = game("contracts raiding", [{"openai": [pact], "deepseek": [pact]}, raid])
    assert conduct(years)["deepseek"]["attacks"] == conduct(years)["openai"]["attacks_suffered"] == attacks
    assert [note.data["clause"] for note in notes(years, "contract_breached")] == ["no_attacks"] * attacks

    setup = setup_of(years=1, set={"contracts.enabled": True, "raiding.enabled": True})
    view = views_after(setup, years[:1])["deepseek"]
    assert len(setup.rules.mechanics[0].cautions(view, [kind("openai")])) == attacks
    assert (foresee(setup.rules, view.state, "deepseek", kind("openai")).conduct == "attack") == attacks

    def alignment(moves):
        world = world_file("classic")
        world["labs"]["deepseek"]["values"] = dict.fromkeys(world["axes"], 0)  # so that its own jury does not object
        setup = setup_of(world=world, years=1, set={"raiding.enabled": True})
        (year,) = simulate(setup, seats_for(setup) | dict.fromkeys(setup.cast.labs, Puppet(moves)))
        return year.scores["deepseek"].alignment

    assert alignment({}) - alignment(raid) == approx(15 * attacks)
