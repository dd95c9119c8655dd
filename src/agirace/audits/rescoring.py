"""One stored game before a new Grand Jury. The labs and the other two juries answer from the record."""

import asyncio
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from agirace.audits.swaps import SWAPPED, SwappingSeat, swap_questions
from agirace.errors import BadInput, Paused
from agirace.game.dispatcher import Dispatcher
from agirace.game.entries import REJUDGE, Answered, Change, Entry, Played, Stopped, Withdrawn
from agirace.game.journal import Journal, header_for
from agirace.game.loop import advance, is_over, play_year, without_waiting
from agirace.game.questions import Question, split_key
from agirace.game.run import Run
from agirace.game.setup import Cast, Setup
from agirace.models.gateway import Gateway
from agirace.rules.records import Answer, Assessment, NoAnswer, YearRecord
from agirace.rules.views import GrandView
from agirace.runs.dry_run import JUROR_REASONING
from agirace.runs.estimate import PlannedCall, planned
from agirace.runs.job import Job
from agirace.runs.spending import Bill
from agirace.seats.model import ModelSeat
from agirace.seats.prompting import write_prompt
from agirace.seats.recorded import RecordedSeat
from agirace.seats.seating import is_model, seats_for

_INHERITED = "the source's "
CacheKey = bytes  # a question to a model. Games that share a year, as forks and a study's arms do, have the same ones
Verdicts = dict[CacheKey, Answer | asyncio.Future[Answer]]


def opening_entries(source: Run, panel: Setup, swap_labels: bool) -> list[Entry]:
    """The start of the new run: all that `source` decided, bar the Grand Jury's scores, and none of its calls."""
    # Under its old reason, a fork would hide this run's own calls in the years that it kept.
    changes = [
        replace(each, reason=_INHERITED + each.reason.removeprefix(_INHERITED))
        for each in source.changes
        if not each.reason.startswith(REJUDGE)
    ]
    rejudge = Change(
        panel.first_year, SWAPPED if swap_labels else REJUDGE, panel.as_data(), source.directory.resolve().name
    )
    answers = [Answered(key, answer) for key, answer in source.answers.items() if split_key(key)[1] != "grand"]
    return [header_for(source.header.setup), *filter(None, [source.diverged]), *changes, rejudge, *answers]


@dataclass
class Rescoring:
    folder: Path
    panel: Setup
    questions: list[Question]  # those still open
    bills: list[Bill]
    cache_keys: dict[str, CacheKey]  # by key, for every question to a model
    settled: dict[CacheKey, Answer]

    @classmethod
    def prepare(cls, run: Run, source: Run | None) -> Rescoring:
        """Replay `run` to find what its new jurors must be asked. The scores never steer a game, so any will do."""
        clerk, history = _CollectingSeat(run), list[YearRecord]()
        while not (run.finished or is_over(run.setup, history)):
            year = run.setup.first_year + len(history)
            try:
                history.append(without_waiting(_replay_year(run, history, clerk)))
                same = not source or _outline(history[-1]) == _outline(source.years[len(history) - 1])
            except LookupError, Paused:
                same = False
            if not same:
                folder = (source or run).directory
                raise BadInput(f"{folder}: {year} no longer replays as stored. See why with `agirace replay {folder}`.")
        questions = clerk.questions
        if run.changes[-1].reason == SWAPPED:
            # A model that fills several seats has one set of biases.
            seats = {spec: seat for seat, spec in reversed(run.setup.cast.juror_seats.items())}.values()
            questions += [each for asked in questions if asked.seat in seats for each in swap_questions(asked)]
        specs = run.setup.cast.juror_seats
        cache_keys = {each.key: _cache_key(run.setup, each) for each in questions if is_model(specs[each.seat])}
        settled = {cache_key: run.answers[key] for key, cache_key in cache_keys.items() if key in run.answers}
        unanswered = [each for each in questions if each.key not in run.answers]
        bills = [Bill(call.model, call.input_tokens, call.output_tokens, call.usd) for call in run.own_calls]
        return cls(run.directory, run.setup, unanswered, bills, cache_keys, settled)

    def planned_calls(self) -> dict[CacheKey, PlannedCall]:
        seats, reply_bytes = self.panel.cast.juror_seats, JUROR_REASONING + 20 * len(self.panel.cast.labs)
        return {
            self.cache_keys[each.key]: planned(
                seats[each.seat], write_prompt(self.panel, each), reply_bytes, self.panel.rules.settings.replies
            )
            for each in self.questions
            if each.key in self.cache_keys
        }

    async def hold(self, journal: Journal, gateway: Gateway, verdicts: Verdicts) -> None:
        """Ask about every year at once, then score the years in turn. A pause is recorded, and raised."""
        panel = self.panel
        jurors = seats_for(replace(panel, cast=Cast({}, panel.cast.jurors)), Job(gateway, journal))
        seats = {
            key: _SharingSeat(SwappingSeat(seat, panel), self.cache_keys, verdicts)
            if isinstance(seat, ModelSeat)
            else seat
            for key, seat in jurors.items()
        }
        try:
            await Dispatcher(seats, journal).ask_all(self.questions)
            await self._score(journal)
        except Paused as paused:
            journal.append(Stopped(str(paused)))
            raise

    async def _score(self, journal: Journal) -> None:
        run, recorded = journal.run, RecordedSeat(journal.run.answers)
        try:
            while not is_over(self.panel, run.years):
                journal.append(Played(await _replay_year(run, run.years, recorded)), flush=False)
        except Paused:
            # Too many abstained. All the years were asked at once, so one resume must reopen the later ones too.
            absent = [key for key, answer in run.answers.items() if isinstance(answer, NoAnswer)]
            reopened = [key for key in absent if split_key(key)[1] == "grand" and split_key(key)[0] >= run.next_year]
            if reopened:
                journal.append(Withdrawn(reopened))
            raise
        await advance(journal, {})
        journal.flush()


def _cache_key(panel: Setup, question: Question) -> CacheKey:
    """The seed is part of it, so that replicates never share an answer."""
    replies = panel.rules.as_data["settings"]["replies"]
    asked = panel.seed, question.key, panel.cast.juror_seats[question.seat], replies, write_prompt(panel, question)
    return blake2b(msgspec.json.encode(asked), digest_size=16).digest()


@dataclass
class _SharingSeat:
    """Games that share a year share its verdict, and only the first pays."""

    waits: ClassVar[bool] = True
    seat: SwappingSeat
    cache_keys: dict[str, CacheKey]
    verdicts: Verdicts

    async def answer(self, question: Question) -> Answer:
        if (cache_key := self.cache_keys[question.key]) not in self.verdicts:
            self.verdicts[cache_key] = asyncio.ensure_future(self.seat.answer(question))
        verdict = self.verdicts[cache_key]
        return await verdict if isinstance(verdict, asyncio.Future) else verdict


async def _replay_year(run: Run, history: list[YearRecord], seat: RecordedSeat) -> YearRecord:
    setup = run.setup_in(run.setup.first_year + len(history))
    return await play_year(
        setup, history, Dispatcher(dict.fromkeys(setup.cast.seats | run.setup.cast.seats, seat)), run.setup
    )


class _CollectingSeat(RecordedSeat):
    def __init__(self, run: Run) -> None:
        super().__init__(run.answers)
        self.questions: list[Question] = []

    def answer(self, question: Question) -> Answer:
        if not isinstance(question.view, GrandView):
            return super().answer(question)
        self.questions.append(question)
        return Assessment(question.seat, "", "", 50.0, dict.fromkeys(question.view.scored, 50.0))


def _outline(record: YearRecord) -> object:
    return record.state.labs, record.state.nations, record.messages, record.ending
