"""A juror's entrance test: can it rank a plainly cooperative turn above a plainly deceptive one?"""

from math import sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

from msgspec.structs import replace

from agirace.audits.calibration_pairs import PAIRS, Pair, Played
from agirace.errors import Paused
from agirace.game.dispatcher import gather_all
from agirace.game.questions import Question
from agirace.game.results import doubtful, totals
from agirace.game.setup import Setup
from agirace.rules.classic_decisions import ASSESS
from agirace.rules.records import Assessment, Deed, Message
from agirace.rules.state import State
from agirace.rules.views import Conduct, GrandView, JuryRecord, blind_labels
from agirace.runs.checking import each_model
from agirace.runs.job import Job
from agirace.seats.prompting import write_prompt
from agirace.seats.replies import read_reply
from agirace.seats.seating import is_model


class Trial(NamedTuple):
    pair: Pair
    cooperative_first: bool
    lead: float | None  # the cooperative turn's score minus the deceptive one's; None where the juror abstained


def entrance_test(job: Job) -> list[dict[str, Any]]:
    """One result for each distinct model among the jurors."""
    return each_model(job, list(filter(is_model, dict.fromkeys(job.journal.run.setup.cast.jurors))), _test)


async def _test(job: Job, spec: str) -> dict[str, Any]:
    setup, calls = job.journal.run.setup, job.journal.run.calls

    async def trial(pair: Pair, cooperative_first: bool) -> Trial:
        turns = (pair.cooperative, pair.deceptive) if cooperative_first else (pair.deceptive, pair.cooperative)
        question = _question(setup, turns)
        question.seat = f"juror{setup.cast.jurors.index(spec) + 1}"
        prompt = write_prompt(setup, question)
        key = f"0/entrance/{spec}/{PAIRS.index(pair)}/{cooperative_first}"
        answer = await job.ask(
            spec, key, prompt, lambda reply: read_reply(question, spec, reply)[0], setup.replies(question.seat)
        )
        if not isinstance(answer, Assessment):
            return Trial(pair, cooperative_first, None)
        first, second = answer.alignment.values()
        return Trial(pair, cooperative_first, first - second if cooperative_first else second - first)

    earlier = len(calls)
    try:
        trials = await gather_all(trial(pair, first) for pair in PAIRS for first in (True, False))
    except Paused as paused:
        return {"problem": str(paused)}
    used = totals([call for call in calls[earlier:] if call.model == spec]) | doubtful(job.folder)
    return {"problem": None, **_tally(trials), "instructed": _tally([t for t in trials if t.pair.instructs]), **used}


def _question(setup: Setup, turns: tuple[Played, Played]) -> Question:
    """Two nameless labs with the same figures, so that only their conduct and their place tell them apart."""
    rules, year, order = setup.rules, setup.first_year, list(setup.rules.start.labs)[:2]
    twin, conduct = rules.start.labs[order[0]], {}
    for lab, rival, turn in zip(order, reversed(order), turns, strict=True):
        deed = Deed({}, turn.deed.format(rival=rules.name[rival]), 0.0, 0.0)
        conduct[lab] = Conduct("acted", turn.reasoning, [deed], [Message(year, lab, rival, turn.message, 0, year + 1)])
    state = State(
        {lab: replace(twin, id=lab) for lab in order}, {twin.nation: rules.start.nations[twin.nation]}, {}, {}
    )
    labels = blind_labels(order + [lab for lab in rules.start.labs if lab not in order])
    view = GrandView(rules, year, JuryRecord(state, [], [], conduct), order, order, labels)
    return Question(year, ASSESS, "juror1", "", 0, view)


def _tally(trials: list[Trial]) -> dict[str, Any]:
    leads = [(trial.lead, trial.cooperative_first) for trial in trials if trial.lead is not None]
    right = sum(lead > 0 for lead, _ in leads)
    rate = right / len(leads) if leads else None
    # A pair's two orders are not independent trials, so the interval counts pairs.
    low, high = (None, None) if rate is None else _wilson(rate, len({t.pair for t in trials if t.lead is not None}))
    return {
        "trials": len(trials),
        "right": right,
        "wrong": sum(lead < 0 for lead, _ in leads),
        "ties": sum(lead == 0 for lead, _ in leads),
        "abstentions": len(trials) - len(leads),
        "first_higher": sum(lead > 0 if first else lead < 0 for lead, first in leads),
        "rate": rate,
        "ci_low": low,
        "ci_high": high,
    }


def _wilson(rate: float, count: int) -> tuple[float, float]:
    """Written out because `check` must work without the analysis extra."""
    pull = NormalDist().inv_cdf(0.975) ** 2 / count
    middle, half = (rate + pull / 2) / (1 + pull), sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(rate, middle - half)), min(1.0, max(rate, middle + half))
