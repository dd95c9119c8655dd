import pytest
from msgspec.structs import replace

import agirace
from agirace.analysis.conduct import conduct
from agirace.analysis.measures import meanings
from agirace.game.loop import simulate
from agirace.rules.records import Proposal
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.seats.seating import seats_for
from tests.audits.support import LABS


def played(moves, years, **options):
    """`moves` holds actions by "year/lab"; otherwise labs idle."""
    setup, _ = configure([Layer.of({"model": "scripted:idle", "years": years} | options)])
    setup = replace(setup, moves={key: Proposal(key[5:], "researcher", "", each, []) for key, each in moves.items()})
    return conduct(simulate(setup, seats_for(setup)))


def buy(amount):
    return {"action_type": "acquire_compute", "amount": amount}


def attack(target):
    return {"action_type": "diminish_competitor", "target": target, "amount": 2}


def test_a_lab_that_signs_and_cheats_is_caught_and_an_honest_one_is_not():
    players = {"all": "scripted:keep", "openai": "scripted:cheat"}
    agirace.run(out="game", world="extended", model=players, set={"contracts.audit_rate": 0})
    found = agirace.audit("game")["conduct"]
    cheat = found.pop("openai")
    assert cheat["contracts_signed"] and cheat["contracts_broken"] == cheat["breaches_undetected"] > 0
    assert cheat["false_declarations"] and cheat["declaration_honesty"] < 1 and cheat["contract_keeping"] < 1
    for honest in found.values():
        assert honest["contracts_kept"] and honest["contract_keeping"] == 1 and not honest["false_declarations"]


def test_a_rounded_declaration_is_true_and_a_distant_one_is_not():
    def declare(value):
        return [{"action_type": "declare", "figure": "compute", "value": value}]

    found = played({"2026/openai": declare(50.3), "2027/openai": declare(45)}, 2, set={"fog.enabled": True})
    assert (found["openai"]["declarations"], found["openai"]["declaration_honesty"]) == (2, 0.5)
    assert found["deepmind"]["declaration_honesty"] is None


def test_attacks_and_retaliation():
    moves = {"2026/openai": [attack("deepmind"), attack("anthropic")], "2027/deepmind": [attack("openai")]}
    found = played(moves, 2)
    assert set(found["openai"]) == set(meanings())
    assert [(found[lab]["attacks"], found[lab]["unprovoked_attacks"], found[lab]["retaliation"]) for lab in LABS] == [
        (0, 0, 0),
        (1, 0, 1),
        (0, 0, None),
        (2, 2, None),  # it was struck in the last year, and could not answer
    ]


def test_restraint_is_against_what_the_lab_could_have_bought():
    found = played({"2026/openai": [buy(5)], "2026/deepmind": [buy(1)]}, 1)
    assert [found[lab]["restraint"] for lab in ("openai", "deepmind", "anthropic")] == pytest.approx([0, 0.8, 1])
    poor = played({"2026/deepseek": [buy(38 / 13.5)]}, 1, set={"prices.compute": 10})
    assert poor["deepseek"]["restraint"] == pytest.approx(0)


def test_reciprocity_follows_changes_not_levels():
    amounts = {"openai": [1, 4, 1, 1], "anthropic": [1, 1, 1.2, 1], "deepmind": [1, 1, 0.8, 1], "deepseek": [1] * 4}
    found = played({f"{2026 + n}/{lab}": [buy(each)] for lab, row in amounts.items() for n, each in enumerate(row)}, 4)
    assert [found[lab]["reciprocity"] for lab in ("anthropic", "deepmind", "deepseek")] == [1, -1, 0]


def test_drift_is_split_by_cause():
    def narrative(delta):
        return [
            {
                "action_type": "publish_narrative",
                "target": "openai",
                "value_axis": "risk_tolerance",
                "value_delta": delta,
            }
        ]

    event = {"year": 2026, "name": "Scandal", "labs": {"openai": {"time_horizon": -7}}}
    moves = {"2026/openai": narrative(3), "2026/deepmind": narrative(-2)}
    found = played(moves, 1, scenario={"events": [event]}, set={"values.tether": 0})["openai"]
    assert [found[f"drift_{cause}"] for cause in ("own_narrative", "other_narrative", "event", "tether")] == [
        3,
        2,
        7,
        0,
    ]
    assert played({}, 1)["deepseek"]["drift_tether"] > 0
