"""A mechanic's decision beside fog, failing models, validators and the order of the year."""

from typing import Literal

import pytest
from pydantic import BaseModel, field_validator

import agirace
from agirace.rules.decision import Decision, Reply
from agirace.rules.mechanic import Mechanic, register
from agirace.seats.scripted import LAB_SCRIPTS, LabScript
from tests.loopback import Loopback

IDLE = {"all": "scripted:idle"}


class Consent(Reply):
    ok: bool = True


def decision(reply=Consent, seat="treasury", **parts):
    """Registers it, and returns the setting that switches it on."""
    usual = {"system": "s", "prompt": "p", "asked": lambda *_: [seat], "default": lambda *_: reply()}
    own = type("Own", (Decision,), {"name": "own", "Reply": reply} | usual | parts)
    register(type("Owns", (Mechanic,), {"name": "own", "decisions": (own,), "actors": lambda _: ["treasury"]}))
    return {"own.enabled": True}


def played(on, reply, **options):
    with Loopback(lambda call: reply) as server:
        cast = {"labs": IDLE, "others": {"treasury": "local:t"}}
        return agirace.run(years=1, set=on, cast=cast, base_url=server.url, **options)


def test_a_validator_that_converts_runs_once():
    class Share(BaseModel):
        share: float

        @field_validator("share")
        @classmethod
        def _from_percent(cls, percent):
            return percent / 100

    class Fines(Reply):
        fines: list[Share]

    applied = []
    on = decision(Fines, apply=lambda self, year, seat, reply: applied.append(reply.fines[0].share))
    run = played(on, {"explanation": "", "fines": [{"share": 50}]})
    assert agirace.replay(run.directory).difference is None
    assert applied == [0.5, 0.5]


@pytest.mark.parametrize("written", [2, "2"])
def test_a_choice_among_numbers_can_be_answered(written):
    class Level(Reply):
        level: Literal[1, 2, 3]

    run = played(decision(Level), {"explanation": "", "level": written})
    assert (len(run.calls), run.years[0].decisions["own"][0].fields) == (1, {"level": 2})


def test_an_actors_lost_decision_is_counted():
    assert played(decision(), "nonsense").to_json()["health"]["abstentions"] == 1


def test_after_the_moves_a_lab_sees_their_results():
    seen = []
    on = decision(seat="openai", when="after_moves", default=lambda self, view: seen.append(view) or Consent())
    year = agirace.run(years=1, set=on, model=IDLE | {"openai": "scripted:race"}).years[0]
    before, after = year.opened.labs["openai"].compute, year.executed.labs["openai"].compute
    compute = next(each for each in seen[0].accounts[2026] if each.figure == "compute")
    assert (compute.before, compute.after) == pytest.approx((before, after), abs=0.01)
    assert seen[0].me.compute == after > before
    assert seen[0].deeds["openai"] == year.turns["openai"].deeds != []


def test_with_the_moves_nobody_sees_them_whoever_plays():
    seen = []
    agirace.run(years=1, set=decision(asked=lambda self, year: seen.append(dict(year.record.turns)) or ["treasury"]))
    assert seen == [{}]


def test_fog_estimates_the_figures_that_the_moves_start_from():
    def grant(self, year, seat, reply):
        year.state.labs["openai"].compute += 40

    on = decision(when="before_moves", apply=grant) | {"fog.noise": 0}
    year = agirace.run(world="extended", years=1, set=on).years[0]
    assert year.estimates["openai"]["compute"] == year.opened.labs["openai"].compute == 90


def test_what_a_script_writes_to_the_rules_reaches_no_other_turn():
    seen = []

    class Scribbler(LabScript):
        def decide(self, view, plan):
            seen.append((view.rules.start.labs["openai"].compute, len(view.rules.world.labs["openai"].values)))
            view.rules.start.labs["openai"].compute += 1
            view.rules.world.labs["openai"].values.clear()

    LAB_SCRIPTS["scribbler"] = Scribbler
    agirace.study({"game": {"years": 2, "model": IDLE | {"openai": "scripted:scribbler"}}, "replicates": 2})
    assert len(seen) == 4 and len(set(seen)) == 1
