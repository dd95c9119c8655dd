"""A game in play on the server: its journal, its people, and the task that moves it on."""

import asyncio
import logging
import time
from collections import Counter
from hashlib import sha256
from typing import Any, ClassVar

from msgspec.structs import replace

from agirace.dates import date, worded
from agirace.errors import BadInput, Paused
from agirace.game.journal import Journal
from agirace.game.questions import Question, Seat
from agirace.models.calls import Access
from agirace.rules.records import Answer
from agirace.rules.scenario import Scenario
from agirace.rules.views import LabView, lab_views
from agirace.rules.year import Year
from agirace.runs.fingerprints import unchanged
from agirace.runs.job import Job, spent_on
from agirace.runs.playing import check_playable, job_for, play, record_access, stored_access
from agirace.seats.seating import HUMAN, is_model, models_in, seats_for
from agirace.web.people import People
from agirace.web.tokens import HOST, SCREEN, RoomState, TokenStore

BY_HOST = "Paused by the host."
BY_SHUTDOWN = "The server stopped, or nobody had the game open."
_log = logging.getLogger("agirace.web")


class Room:
    """Lives on the server's event loop, and is only touched from there."""

    def __init__(self, state: RoomState, journal: Journal, tokens: TokenStore, access: Access | None = None) -> None:
        self.state, self.journal, self.run, self._store = state, journal, journal.run, tokens
        self.access = access or stored_access(self.run)
        self.people = People(state, self.run, self._changed)
        self.thinking = Counter[str]()  # calls under way, by seat
        self.viewers = Counter[str]()  # open event streams, by seat
        self.used_at = time.monotonic()
        self.closed = False
        self.problem: str | None = None  # why it paused by itself; for the host alone
        self.news = asyncio.Event()  # set, and replaced, at every change
        self._saved = repr(state)
        self._task: asyncio.Task[None] | None = None
        self._job = Job(self.run.directory)
        self._opened: dict[int, tuple[Year, dict[str, LabView]]] = {}
        journal.listener = lambda _: self.announce()
        if self.run.finished:
            journal.close()
        elif state.paused_at is None and self.is_paid:
            self.pause("The server was restarted, and calls no model until you resume.")
        elif state.paused_at is None:
            self._task = asyncio.create_task(self._play())

    @property
    def is_paid(self) -> bool:
        return bool(models_in(self.run.setup.cast))

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def is_paused(self) -> bool:
        return self.state.paused_at is not None and not self.run.finished

    @property
    def year_has_begun(self) -> bool:
        prefix = f"{self.run.next_year}/"
        keys = (key for asked in (self.run.answers, self.run.calls_by_key) for key in reversed(asked))
        return self.is_running or any(key.startswith(prefix) for key in keys)

    @property
    def persons(self) -> list[str]:
        return [seat for seat, spec in self.run.setup.cast.seats.items() if spec == HUMAN]

    def link(self, seat: str) -> str:
        return f"/play/{self.state.id}/{self.state.tokens[seat]}"

    def is_deciding(self, seat: str) -> bool:
        return bool(self.thinking[seat] or self.people.asked_of(seat))

    def edition(self, seat: str) -> str:
        """A hash of what this seat's page shows. It ignores other labs' moves, so an event cannot reveal them."""
        state, run = self.state, self.run
        facts: list[Any] = [run.next_year, run.status, len(run.changes), state.paused_at, state.stand_ins]
        if seat == HOST:
            facts += [len(run.answers), len(run.calls), self.access.budget, +self.viewers, self.problem]
        if seat in (HOST, SCREEN):
            facts += [state.deadlines, [self.is_deciding(each) for each in run.setup.cast.seats]]
        else:
            facts += [state.deadlines.get(seat), [question.key for question in self.people.asked_of(seat)]]
        return sha256(f"{run.header.id}{facts}".encode()).hexdigest()[:12]

    def opening(self, number: int) -> tuple[Year, dict[str, LabView]]:
        """A year after its growth and events, and what each lab saw then."""
        if number not in self._opened:
            setup = self.run.setup_in(number)
            year = Year(setup.rules, setup.scenario.events, setup.seed, self.run.years[: number - setup.first_year])
            self._opened[number] = year, lab_views(year, setup.last_year)
        return self._opened[number]

    async def submit(self, question: Question, answer: Answer) -> None:
        """Returns once the answer is in the journal, and the game has gone as far as it can with it."""
        self.people.give(question, answer)
        while self.is_running and not (question.key in self.run.answers and self._waits_for_someone()):
            await self.news.wait()
        self.journal.flush()  # raises if the disk refused the answer

    async def caught_up(self) -> None:
        """A game that is taken up first runs through its stored answers. Until then its open questions are unknown."""
        while self.is_running and not self._waits_for_someone():
            await self.news.wait()

    async def resume(self, access: Access | None = None) -> None:
        if self.is_paused and self._task:
            await asyncio.wait([self._task])  # calls that were in flight land first
        if (paused_at := self.state.paused_at) is None or self.run.finished or self.closed:
            return
        access = access or self.access
        check_playable(self.run.setup, access, people=True)
        spent_on(self.run.own_calls, access)  # so that a cap which cannot be kept is never stored
        record_access(self.journal, access, unchanged(self.run, self.run.setup))
        self.access = access
        self.people.unpause(time.time() - paused_at)
        self.state.paused_at = self.problem = None
        self._changed()
        self._task = asyncio.create_task(self._play())
        await self.caught_up()

    def pause(self, reason: str = BY_HOST) -> None:
        if self.state.paused_at is None:
            self.state.paused_at, self.problem = time.time(), None if reason == BY_HOST else reason
            if reached := self._job.gateway.budget.reached:
                self.problem = f"{reached.cause} Resume with a higher spending cap."
        self._stop(reason)
        self._changed()

    def set_pace(self, seconds: int | None, hold: bool) -> None:
        self.state.hold = hold
        self.people.set_timer(seconds)

    @property
    def shock_year(self) -> int | None:
        """The first year in which nobody has decided anything, if the game has one left."""
        year = self.run.next_year + self.year_has_begun
        return year if year <= self.run.setup.last_year and not self.run.finished else None

    def fire(self, event: dict[str, Any]) -> None:
        setup, year = self.run.setup, self.shock_year
        if year is None:
            raise BadInput(worded("No year is left for a shock to strike in.", self.run.next_year))
        try:
            shock = Scenario.read({"events": [event | {"year": year}]}, "").resolved(setup.rules, "").events[0]
        except BadInput as error:
            raise BadInput(error.problem, *error.field[2:]) from None  # the form holds the one event
        if any(each.name == shock.name and each.last_year >= year for each in setup.scenario.events):
            raise BadInput(f"An event called “{shock.name}” is already on its way.")
        story = setup.scenario.description if setup.scenario.events else ""
        description = f"{story} The host added “{shock.name}” in {date(year)}.".strip()[-2000:]
        scenario = setup.scenario.model_copy(
            update={"events": [*setup.scenario.events, shock], "description": description}
        )
        self._opened.pop(year, None)
        self.journal.change(replace(setup, scenario=scenario), "shock")

    async def close(self) -> None:
        """Leave the state as it is, so that the game goes on from here when it is next opened."""
        self.closed = True
        self._stop(BY_SHUTDOWN)
        self.announce()
        if self._task:
            await asyncio.wait([self._task])  # calls in flight are paid for
        self.journal.close()

    def announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()

    def _changed(self) -> None:
        if self._saved != (now := repr(self.state)):
            self._store.write(self.state)
            self._saved = now
        self.announce()

    def _waits_for_someone(self) -> bool:
        return self.people.is_waiting or self.thinking.total() > 0

    def _stop(self, reason: str) -> None:
        self.people.pause(reason)
        self._job.gateway.stop(reason)

    async def _play(self) -> None:
        run = self.run
        try:
            self._job = job = job_for(self.journal, self.access)
            async with job.gateway:
                seats = seats_for(run.setup, job, dict.fromkeys(self.persons, self.people))
                models = [seat for seat, spec in run.setup.cast.seats.items() if is_model(spec)]
                seats |= {seat: _Watched(seats[seat], self) for seat in models}
                while not (run.finished or self.is_paused or self.closed):
                    year, run.pause_reason = run.next_year, None
                    await play(job, until=year + 1, seats=seats)
                    if not (run.finished or self.closed) and (run.pause_reason or self.state.hold):
                        self.pause(run.pause_reason or BY_HOST)
                    await asyncio.sleep(0)  # a long game among scripts must not hold up the others
        except Exception as error:
            _log.exception("The game in %s stopped.", run.directory)
            self.pause(f"The game stopped on an error ({type(error).__name__}: {error}).")
        finally:
            if run.finished:
                self.journal.close()
            self.announce()


class _Watched:
    """A model's seat that tells the room when it is at work, and when it cannot go on while people still decide."""

    waits: ClassVar[bool] = True

    def __init__(self, seat: Seat, room: Room) -> None:
        self._seat, self._room = seat, room

    async def answer(self, question: Question) -> Any:
        self._room.thinking[question.seat] += 1
        self._room.announce()
        try:
            return await self._seat.answer(question)  # type: ignore[misc]
        except Paused as paused:
            if not self._room.closed:
                self._room.pause(str(paused))
            raise
        finally:
            self._room.thinking[question.seat] -= 1
