"""Put questions to seats. Every answer passes through here, and is journalled before it is used."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import Any, Self

from msgspec import json

from agirace.dates import date
from agirace.errors import BadInput, Paused
from agirace.game.entries import Answered, Withdrawn
from agirace.game.journal import Journal
from agirace.game.questions import Question, Seat
from agirace.rules.records import Answer, Decided, NoAnswer, Vote


async def gather_all[T](work: Iterable[Coroutine[Any, Any, T]], *, eager: bool = False) -> list[T]:
    """Results in the order given. If one part fails, the others still run to their end, since they are paid for."""
    tasks = [asyncio.create_task(part, eager_start=eager) for part in work]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


class Dispatcher:
    """An async context manager for each year. With no seat that waits, it never needs an event loop.

    Tasks start eagerly, so a game runs through its stored answers and puts all open questions without yielding.
    A seat may have `remembers = True`, to be given its memory with no journal too, and `rehearses`, its spec, to be
    shown again each recorded question that it answered, so that it can rebuild what it keeps outside its memory.
    """

    def __init__(
        self,
        seats: Mapping[str, Seat],
        journal: Journal | None = None,
        recorded: Mapping[str, Answer] | None = None,
        memory: dict[str, dict[str, Any]] | None = None,
    ) -> None:
        self._seats, self._journal = seats, journal
        self._recorded = journal.run.answers if journal else recorded or {}
        self._memory = journal.run.memory if journal else {} if memory is None else memory
        self._opening = self._memory
        self._instant = not any(seat.waits for seat in seats.values())
        plain = not (journal or recorded or any(hasattr(seat, "remembers") for seat in seats.values()))
        self.is_direct = self._instant and plain  # a scripted game makes no key and copies no memory
        self._tasks: list[asyncio.Future[Any]] = []
        self._late: list[tuple[list[Any], list[asyncio.Future[Any]]]] = []

    async def __aenter__(self) -> Self:
        self._opening = self._journal.run.opening_memory if self._journal else self._memory.copy()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._tasks:
            if kind and not issubclass(kind, Exception):
                for task in self._tasks:
                    task.cancel()
            # Calls in flight are paid for, so even a pause waits for them.
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def ask(self, question: Question) -> Any:
        if self.is_direct and not question.decision.remembered:
            return self._seats[question.seat].answer(question)
        recorded = self._recorded.get(key := question.key)
        if recorded and recorded.by != getattr(self._seats.get(question.seat), "rehearses", None):
            return recorded
        if self._recorded and not (recorded or self._journal):
            raise BadInput(f"The stored years no longer replay: {key} has no answer. See why with `agirace replay`.")
        seat = self._seats[question.seat]
        # A question outside the game must not read what this year's move wrote, whichever is answered first.
        if before := (self._opening if question.decision.outside else self._memory).get(question.seat, {}):
            question.memory = json.decode(json.encode(before))
        answer: Any = await seat.answer(question) if seat.waits else seat.answer(question)  # type: ignore[misc]
        if isinstance(answer, Decided):
            question.memory |= {name: answer.fields[name] for name in question.decision.remembered}
        unchanged = question.decision.outside or question.memory == before
        memory = None if unchanged else self._remember(question, before)
        if self._journal and not recorded:
            self._journal.append(Answered(key, answer, memory), flush=seat.waits)
        elif memory is not None and not self._journal:
            self._memory[question.seat] = memory
        return recorded or answer

    def _remember(self, question: Question, before: dict[str, Any]) -> dict[str, Any]:
        """Only what this answer changed, since a juror answers several questions at once."""
        try:
            after = json.decode(json.encode(question.memory))
        except TypeError as error:
            raise BadInput(f"{question.seat}'s memory must be plain JSON data: {error}.") from None
        changed = {name: value for name, value in after.items() if name not in before or before[name] != value}
        present = self._memory.get(question.seat, {})
        return {name: value for name, value in present.items() if name in after or name not in before} | changed

    async def ask_all(self, questions: Sequence[Question]) -> list[Any]:
        if self.is_direct and not (questions and questions[0].decision.remembered):
            return [self._seats[question.seat].answer(question) for question in questions]
        return await self.together(map(self.ask, questions))

    async def together[T](self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        if not self._instant:
            return await gather_all(work, eager=True)
        parts = iter(work)
        try:
            return [await part for part in parts]
        finally:
            for part in parts:  # left over after a failure
                part.close()

    async def poll(self, questions: Sequence[Question], votes: list[Any]) -> bool:
        """Add a jury's votes to `votes`. True means that a majority approved early: `late_votes` then adds them."""
        if self._instant:
            votes += await self.ask_all(questions)
            return False
        tasks: list[asyncio.Future[Any]] = [asyncio.create_task(self.ask(each), eager_start=True) for each in questions]
        self._tasks += tasks
        pending, approvals = set(tasks), 0
        while pending and 2 * approvals <= len(tasks) + len(votes):
            done = {task for task in pending if task.done()}
            done = done or (await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED))[0]
            pending -= done
            cast = [task.result() for task in done if not task.exception()]
            approvals += sum(isinstance(vote, Vote) and vote.approved for vote in cast)
        if pending:
            self._late.append((votes, tasks))
        else:
            if self._journal and any(task.exception() for task in tasks):
                # No verdict came of these abstentions, so they are asked again with the question that failed.
                given = [None if task.exception() else task.result() for task in tasks]
                if absent := [each.key for each, vote in zip(questions, given, strict=True) if type(vote) is NoAnswer]:
                    self._journal.append(Withdrawn(absent))
            votes += [task.result() for task in tasks]
        return bool(pending)

    async def late_votes(self) -> None:
        while self._late:
            votes, tasks = self._late.pop(0)
            votes += [await task for task in tasks]

    def require_quorum(self, jury: str, questions: Sequence[Question], answers: Sequence[Any]) -> None:
        """A verdict needs more than half of the jurors asked. With fewer, their questions reopen and the run pauses."""
        if NoAnswer not in map(type, answers):
            return
        absent = [(asked, got) for asked, got in zip(questions, answers, strict=False) if isinstance(got, NoAnswer)]
        if 2 * len(absent) >= len(answers):
            if self._journal:
                self._journal.append(Withdrawn([question.key for question, _ in absent]))
            causes = "; ".join(f"{answer.by} {answer.why}: {answer.reasoning}" for _, answer in absent)
            raise Paused(
                f"{jury} has no verdict for {date(questions[0].year)}: {len(absent)} of {len(answers)} jurors "
                f"abstained ({causes})",
                "Resume to ask them again, or resume with --cast to replace them.",
            )
