"""A new kind of seat that remembers, and scripts that keep a state or write to their view."""

import asyncio
from collections import Counter
from math import isnan

import pytest

import agirace
from agirace.rules.classic import AcquireCompute
from agirace.rules.records import Proposal
from agirace.seats.scripted import LAB_SCRIPTS, LabScript
from agirace.seats.seating import Seat, register_seat
from tests.games import lively, year_of
from tests.loopback import Loopback


class Saver(Seat):
    """Buys one more compute each year than it remembers buying."""

    kind = "saver"
    waits = True

    async def answer(self, question):
        await asyncio.sleep(0)
        question.memory["bought"] = amount = question.memory.get("bought", 0) + (not question.attempt)
        return Proposal(question.seat, self.spec, "More.", [AcquireCompute(amount / 2).as_data()], [])


class Counting(LabScript):
    """The same, with a state that is no JSON."""

    def __init__(self, spec, seed):
        super().__init__(spec, seed)
        self.seen = Counter()

    def decide(self, view, plan):
        self.seen[("turns",)] += not view.rejected
        plan.add(AcquireCompute(self.seen[("turns",)] / 2), "More.")


class Waiting(LabScript):
    waits = True

    async def decide(self, view, plan):
        await asyncio.sleep(0)
        plan.memory["turns"] = plan.memory.get("turns", 0) + (not view.rejected)
        plan.add(AcquireCompute(plan.memory["turns"] / 2), "More.")


class Flagged(Counting):
    waits = True


@pytest.fixture(autouse=True)
def _registered(_registries_of_its_own):
    register_seat(Saver)
    LAB_SCRIPTS.update(counting=Counting, waiting=Waiting, flagged=Flagged)


def bought(run, lab):
    return [2 * year.turns[lab].deeds[0].action["amount"] for year in run.years]


PLAYERS = ["saver", "scripted:counting", "scripted:waiting", "scripted:flagged"]


@pytest.mark.parametrize("spec", PLAYERS)
def test_it_plays_the_same_alone_resumed_forked_and_with_shared_years(spec):
    game = {"model": {"all": spec, "deepseek": "scripted:idle"}, "years": 4}
    runs = [agirace.run(**game, out="alone"), agirace.fork("alone", 2028)]
    study = agirace.study({"factors": {"scenario": ["alignment_breakthrough", "baseline_2026"]}}, replicates=1, **game)
    assert study.design.arms[1].shared_years == 2
    runs += [agirace.show(each.folder) for each in study.games()]
    with Loopback(lively, fault=lambda call: 401 if year_of(call) == 2028 else None) as server:
        game["model"]["deepseek"] = "local:rival"
        assert agirace.run(**game, base_url=server.url, out="run").status == "paused"
        server.fault = None
        runs.append(agirace.resume("run"))
    assert [bought(run, lab) for run in runs for lab in ("openai", "anthropic")] == [[1, 2, 3, 4]] * 10
    assert agirace.replay("run").difference is None
    assert spec in agirace.tables("run")["years"]["by"] and spec in agirace.report("run").path.read_text("utf-8")


@pytest.mark.parametrize("spec", PLAYERS[:2])
def test_it_plays_beside_a_person_through_a_restart(site, spec):
    _, (link, _) = site.game("openai", labs={"anthropic": spec}, years=3)
    for _ in range(3):
        site.send(link)
        site.restart()
    assert bought(site.stored(link), "anthropic") == [1, 2, 3]


def test_a_script_cannot_change_the_game_or_look_through_the_fog():
    class Vandal(LabScript):
        def decide(self, view, plan):
            rival = view.rules.start.labs["openai"]
            seen.append(
                [rival.compute, rival.capital, view.rules.world.labs["openai"].compute, view.rules.baseline["openai"]]
            )
            seen[-1] += [each.rules.start.labs["openai"].capital for each in view.rules.mechanics]
            view.me.capital = view.state.labs["openai"].influence = view.state.nations["us"].compute = 0
            view.me.values.clear()
            view.rules.start.labs["openai"].influence = 0
            for each in view.mechanics["contracts"]:
                each["terms"]["penalty"] = 0

    seen, LAB_SCRIPTS["vandal"] = [], Vandal
    vandal, idle = (
        agirace.run(world="extended", years=3, model={"anthropic": f"scripted:{name}"}) for name in ("vandal", "idle")
    )
    assert vandal.to_json()["years"] == idle.to_json()["years"]
    assert len(seen) == 3 and all(isnan(figure) for figures in seen for figure in figures)


@pytest.mark.parametrize("waits", [False, True])
def test_hindsight_lets_a_script_keep_its_memory_and_its_attributes(waits):
    class Patient(LabScript):
        seen = 0

        def decide(self, view, plan):
            self.seen += 1
            plan.memory["seen"] = plan.memory.get("seen", 0) + 1
            plan.buy_compute(min(self.seen, plan.memory["seen"]) - 1, "Later is better.")

    Patient.waits, LAB_SCRIPTS["patient"] = waits, Patient
    agirace.run(model={"all": "scripted:idle", "openai": "scripted:patient"}, out="run")
    found = agirace.equilibrium("run", strategies=["idle", "patient"], workers=1).to_json()["labs"]["openai"]
    assert found["replayed"] == found["recorded"] == found["alternatives"]["patient"]["overall"]
    assert found["left_on_table"] > 1
