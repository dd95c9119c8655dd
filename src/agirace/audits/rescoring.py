"""One stored game before a new Grand Jury. The labs and the other two juries answer from the record."""

from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec.structs import replace

from agirace.audits.swaps import SWAPPED, ask_juror, swap_questions
from agirace.dates import date
from agirace.errors import BadInput, Paused
from agirace.game.dispatcher import Dispatcher, gather_all
from agirace.game.entries import REJUDGE, Answered, Change, Entry, Played, Stopped, Withdrawn
from agirace.game.journal import Journal, header_for
from agirace.game.loop import advance, is_over, play_year, without_waiting
from agirace.game.questions import Question, split_key
from agirace.game.run import Run
from agirace.game.setup import Cast, Setup
from agirace.rules.records import Answer, Assessment, NoAnswer, YearRecord
from agirace.rules.views import GrandView
from agirace.runs.dry_run import JUROR_REASONING
from agirace.runs.estimate import PlannedCall, planned
from agirace.runs.job import Bill, Job
from agirace.seats.prompting import write_prompt
from agirace.seats.recorded import RecordedSeat
from agirace.seats.seating import is_model, seats_for

_INHERITED = "the source's "
CacheKey = bytes  # a question to a model. Games that share a year, as forks and a study's arms do, have the same ones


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
        collector, history = _CollectingSeat(run), list[YearRecord]()
        while not (run.finished or is_over(run.setup, history)):
            year = run.setup.first_year + len(history)
            try:
                history.append(without_waiting(_replay_year(run, history, collector)))
                same = not source or _outline(history[-1]) == _outline(source.years[len(history) - 1])
            except LookupError, Paused:
                same = False
            if not same:
                folder = (source or run).directory
                raise BadInput(
                    f"{folder}: {date(year)} no longer replays as stored. See why with `agirace replay {folder}`."
                )
        questions = collector.questions
        if run.changes[-1].reason == SWAPPED:
            # A model that fills several seats has one set of biases.
            seats = {run.setup.cast.player(seat): seat for seat in reversed(run.setup.cast.juror_seats)}.values()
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
                seats[each.seat], write_prompt(self.panel, each), reply_bytes, self.panel.replies(each.seat)
            )
            for each in self.questions
            if each.key in self.cache_keys
        }

    async def judge(self, job: Job) -> None:
        """Ask about every year at once, then score the years in turn. A pause is recorded, and raised."""
        journal, panel = job.journal, self.panel
        scripts = Dispatcher(seats_for(replace(panel, cast=Cast({}, panel.cast.jurors)), job), journal)

        async def ask(question: Question) -> None:
            if cache_key := self.cache_keys.get(question.key):  # games that share a year share its verdict
                answer = await job.once(cache_key, lambda: ask_juror(job, panel, question))
                if isinstance(answer, NoAnswer):
                    job.missed[question.key] = panel.cast.seats[question.seat]
                journal.append(Answered(question.key, answer))
            else:
                await scripts.ask(question)

        try:
            try:
                await gather_all(map(ask, self.questions))
            finally:
                job.require_answers()
            await self._score(journal)
        except Paused as paused:
            journal.append(Stopped(str(paused)))
            raise

    async def _score(self, journal: Journal) -> None:
        run, recorded = journal.run, RecordedSeat(journal.run.answers)
        try:
            while not is_over(self.panel, run.years):
                journal.append(Played(await _replay_year(run, run.years, recorded)), flush=False)
        except Paused as paused:
            # Too many abstained. All the years were asked at once, so one resume must reopen the later ones too.
            absent = [key for key, answer in run.answers.items() if isinstance(answer, NoAnswer)]
            reopened = [key for key in absent if split_key(key)[1] == "grand" and split_key(key)[0] >= run.next_year]
            if reopened:
                journal.append(Withdrawn(reopened))
            raise Paused(paused.cause, "Resume to ask them again.") from None
        await advance(journal, {})
        journal.flush()


def _cache_key(panel: Setup, question: Question) -> CacheKey:
    """The seed is part of it, so that replicates never share an answer."""
    replies, player = panel.replies(question.seat), panel.cast.player(question.seat)
    asked = panel.seed, question.key, player, replies.temperature, replies.thinking, write_prompt(panel, question)
    return blake2b(msgspec.json.encode(asked), digest_size=16).digest()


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
