"""The seat that people fill, with its turn timer and the script that stands in."""

import asyncio
import time
from collections.abc import Callable
from hashlib import sha256
from typing import ClassVar

from msgspec.structs import replace

from agirace.dates import NEVER
from agirace.errors import Paused
from agirace.game.questions import Question
from agirace.game.run import Run
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE, REVIEW
from agirace.rules.records import Answer
from agirace.rules.views import LabView
from agirace.seats.seating import seats_for
from agirace.web.tokens import RoomState

FOR_GOOD = NEVER
SECONDS_AFTER_RESTART = 30  # time for which the server was down is nobody's fault


class People:
    """Answers for every person of one game. `changed` is called whenever the state or an open question changes."""

    waits: ClassVar[bool] = True

    def __init__(self, state: RoomState, run: Run, changed: Callable[[], None]) -> None:
        self._state, self._run, self._salt, self._changed = state, run, run.header.id, changed
        self.last_seen: dict[str, LabView] = {}  # by lab
        self._shown: dict[str, str] = {}  # seat: the key of the question on its page
        self._open: dict[str, Question] = {}  # they outlast a pause, so that a half-filled form stays on its page
        self._waiting: dict[str, asyncio.Future[Answer]] = {}
        self._alarms: dict[str, asyncio.TimerHandle] = {}
        self._pause_reason: str | None = None
        if state.seconds and state.paused_at is None:
            soonest = time.time() + min(state.seconds, SECONDS_AFTER_RESTART)
            state.deadlines = {seat: max(deadline, soonest) for seat, deadline in state.deadlines.items()}

    async def answer(self, question: Question) -> Answer:
        if question.decision in (NEGOTIATE, PROPOSE):
            self.last_seen[question.seat] = question.view
        if self.is_away(question.seat, question.year):
            self._open.pop(question.key, None)
            return self._scripted(question)
        self._open[question.key] = question
        if self._pause_reason:
            raise Paused(self._pause_reason)
        answered: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting[question.key] = answered
        self._set_clock(question.seat)
        return await answered

    def asked_of(self, seat: str) -> list[Question]:
        return [question for question in self._open.values() if question.seat == seat]

    def ticket(self, question: Question) -> str:
        """An opaque id for a form's question, since the key would tell a blind juror which lab it is about."""
        return sha256(f"{self._salt}/{question.key}".encode()).hexdigest()[:16]

    def in_front_of(self, seat: str) -> Question | None:
        """The question on a seat's page, kept until answered. Tickets set the order, as arrival would reveal labs."""
        question = self._open.get(self._shown.get(seat, ""))
        question = question or min(
            self.asked_of(seat), key=lambda each: (each.decision is not REVIEW, self.ticket(each)), default=None
        )
        if question:
            self._shown[seat] = question.key
        return question

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def is_waiting_for(self, question: Question) -> bool:
        return question.key in self._waiting

    def is_away(self, seat: str, year: int) -> bool:
        return self._state.stand_ins.get(seat, 0) >= year

    def seconds_left(self, seat: str) -> float | None:
        deadline = self._state.deadlines.get(seat)
        return deadline and max(0.0, deadline - (self._state.paused_at or time.time()))

    def give(self, question: Question, answer: Answer) -> None:
        del self._open[question.key]
        self._waiting.pop(question.key).set_result(answer)
        self._state.deadlines.pop(question.seat, None)
        self._set_clock(question.seat)

    def stand_in(self, seat: str, until: int) -> None:
        self._state.stand_ins[seat] = until
        self._state.deadlines.pop(seat, None)
        for question in filter(self.is_waiting_for, self.asked_of(seat)):
            self.give(question, self._scripted(question))
        self._changed()

    def come_back(self, seat: str) -> None:
        self._state.stand_ins.pop(seat, None)
        self._changed()

    def set_timer(self, seconds: int | None) -> None:
        """Everyone who is deciding gets the whole of the new time."""
        self._state.seconds, self._state.deadlines = seconds, {}
        for seat in self._state.tokens:
            self._set_clock(seat)

    def pause(self, reason: str) -> None:
        """Stop waiting for anyone, until `unpause`."""
        self._pause_reason = reason
        for alarm in self._alarms.values():
            alarm.cancel()
        while self._waiting:
            if not (answered := self._waiting.popitem()[1]).done():
                answered.set_exception(Paused(reason))

    def unpause(self, paused_for: float) -> None:
        self._pause_reason = None
        self._state.deadlines = {seat: deadline + paused_for for seat, deadline in self._state.deadlines.items()}

    def _set_clock(self, seat: str) -> None:
        if alarm := self._alarms.pop(seat, None):
            alarm.cancel()
        question = next(filter(self.is_waiting_for, self.asked_of(seat)), None)
        if question and self._state.seconds:
            left = self._state.deadlines.setdefault(seat, time.time() + self._state.seconds) - time.time()
            self._alarms[seat] = asyncio.get_running_loop().call_later(left, self.stand_in, seat, question.year)
        self._changed()

    def _scripted(self, question: Question) -> Answer:
        setup = self._run.setup
        return seats_for(replace(setup, cast=setup.cast.scripted()))[question.seat].answer(question)  # type: ignore[return-value]
