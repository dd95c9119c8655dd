"""What each lab of a stored game left on the table against its best scripted alternative."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from agirace.errors import BadInput
from agirace.game.bundles import origin
from agirace.game.dispatcher import Dispatcher
from agirace.game.loop import play_year, run_with
from agirace.game.questions import Question, Seat
from agirace.game.run import Run, is_scripted
from agirace.rules.classic_decisions import NEGOTIATE, REVIEW
from agirace.rules.records import Answer, NoAnswer, Proposal, ValueVote, Vote, YearRecord
from agirace.rules.views import LabView, MacroView
from agirace.runs.workers import on_all_cores
from agirace.seats.scripted import JUROR_SCRIPTS, LAB_SCRIPTS, Rubric, Script
from agirace.seats.seating import seats_for

ASSUMPTIONS = (
    "The lab switches to the strategy from the first year, and chance falls as it did: this is hindsight on one game.",
    "Scripted rivals react. Other rivals repeat their recorded moves, less any that the rules now refuse.",
    "No model is asked. In a model juror's place, every proposal is approved and the scripted rubric gives the "
    "Alignment Scores, for the moves as played too. The formula score needs no juror.",
)


class _Repeating(Script):
    """Stands in for a model or a person, from the record. Past the record's end it repeats the last year."""

    def __init__(self, years: list[YearRecord], seed: int) -> None:
        super().__init__("recorded:hindsight", seed)
        self._years, self._rubric = years, Rubric(self.spec, seed)

    def answer(self, question: Question) -> Answer:
        view, record = question.view, self._years[min(question.year - self._years[0].year, len(self._years) - 1)]
        if question.decision.name in view.rules.decisions:
            given = (each for each in record.decisions.get(question.decision.name, ()) if each.seat == question.seat)
            answer: Answer = next(given, None) or super().answer(question)
            return answer
        if isinstance(view, LabView):
            return self._propose(question, view, record)
        if question.decision is REVIEW:
            return Vote(question.seat, self.spec, "", True)
        for vote in record.value_votes.get(view.nation.id, ()) if isinstance(view, MacroView) else ():
            if vote.seat == question.seat and isinstance(vote, ValueVote):
                return vote
        return self._rubric.answer(question)

    def _propose(self, question: Question, view: LabView, record: YearRecord) -> Answer:
        if question.decision is NEGOTIATE:
            said = [each.answer for each in record.talks if each.approved and each.answer.seat == question.seat]
            return (*said[int(question.subject) - 1 :], Proposal(question.seat, self.spec, "", [], []))[0]
        if view.rejected and isinstance(refused := view.rejected[-1].answer, Proposal):
            kept = [action for action in refused.actions if action["action_type"] not in view.refused]
            return replace(refused, actions=kept if kept != refused.actions else kept[:-1])
        last = record.turns[question.seat].drafts[-1]
        if not (last.approved and isinstance(last.answer, Proposal)):
            return NoAnswer(question.seat, self.spec, "", getattr(last.answer, "why", "forfeited"))
        return replace(last.answer, actions=[a for a in last.answer.actions if a["action_type"] in view.rules.actions])


def _replay(run: Run, lab: str | None, strategy: str | None) -> YearRecord:
    """The last year of the game with one lab's strategy replaced, or with none."""
    history, memory, seated = list[YearRecord](), dict[str, dict[str, Any]](), dict[tuple[str, str], Seat]()
    for _ in range(run.setup.years if run.finished else len(run.years)):
        setup = run.setup_in(run.years[0].year + len(history))
        if lab:
            moves = {key: move for key, move in setup.moves.items() if move.seat != lab}
            cast = replace(setup.cast, labs=setup.cast.labs | {lab: f"scripted:{strategy}"})
            setup = replace(setup, moves=moves, cast=cast)
        stand_ins: dict[str, Seat] = {
            seat: _Repeating(run.years, setup.seed)
            for seat, spec in setup.cast.seats.items()
            if not is_scripted(spec) or spec.partition(":")[2] not in LAB_SCRIPTS | JUROR_SCRIPTS
        }
        # A script keeps its instance and its memory for as long as it keeps its seat.
        specs = dict.fromkeys(setup.rules.actors, "") | setup.cast.seats
        seats = seats_for(setup, given={key[0]: seated[key] for key in specs.items() if key in seated} | stand_ins)
        seated = {(seat, spec): seats[seat] for seat, spec in specs.items()}
        history.append(run_with(seats, play_year(setup, history, Dispatcher(seats, memory=memory))))
        if history[-1].ending:
            break
    return history[-1]


def hindsight(run: Run, strategies: Sequence[str], workers: int | None) -> dict[str, Any]:
    if not run.years:
        raise BadInput(f"{run.directory}: no year has been played yet. Resume it first.")
    as_played = _replay(run, None, None)
    jobs = [partial(_alternatives, run, lab, strategies) for lab in run.labs]
    labs = {}
    for lab, tried in zip(run.labs, on_all_cores(jobs, workers), strict=True):
        played, best = as_played.scores[lab], max(tried, key=lambda name: tried[name]["overall"])
        labs[lab] = {
            "recorded": run.years[-1].scores[lab].overall,
            "replayed": played.overall,
            "best": best,
            "left_on_table": tried[best]["overall"] - played.overall,
            "formula_left_on_table": tried[best]["formula"] - played.formula,
            "alternatives": tried,
        }
    names = {lab: run.names[lab] for lab in run.labs}
    return {"directory": str(origin(run.directory)), "names": names, "assumptions": list(ASSUMPTIONS), "labs": labs}


def _alternatives(run: Run, lab: str, strategies: Sequence[str]) -> dict[str, dict[str, Any]]:
    ends = {strategy: _replay(run, lab, strategy) for strategy in strategies}
    return {
        strategy: {"overall": end.scores[lab].overall, "formula": end.scores[lab].formula, "ending": end.ending}
        for strategy, end in ends.items()
    }
