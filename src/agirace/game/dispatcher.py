"""Put questions to seats. Every answer passes through here, and is journalled before it is used."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import Any, Self

from agirace.errors import Paused
from agirace.game.entries import Answered, Withdrawn
from agirace.game.journal import Journal
from agirace.game.questions import Question, Seat
from agirace.rules.records import NoAnswer, Vote


async def gather_all[T](work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Results in the order given. If one part fails, the others still run to their end, since they are paid for."""
    tasks = [asyncio.ensure_future(part) for part in work]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


class Dispatcher:
    """Serves one year, as an async context manager. With only scripts seated it never needs an event loop."""

    def __init__(self, seats: Mapping[str, Seat], journal: Journal | None = None) -> None:
        self._seats, self._journal = seats, journal
        self._instant = not any(seat.waits for seat in seats.values())
        self._tasks: list[asyncio.Future[Any]] = []
        self._late: list[tuple[list[Any], list[asyncio.Future[Any]]]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._tasks:
            if kind and not issubclass(kind, Exception):
                for task in self._tasks:
                    task.cancel()
            # Calls in flight are paid for, so even a pause waits for them.
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def ask(self, question: Question) -> Any:
        seat, journal = self._seats[question.seat], self._journal
        if not seat.waits:
            return self._ask_now([question])[0]
        if journal and (recorded := journal.run.answers.get(question.key)):
            return recorded
        answer = await seat.answer(question)  # type: ignore[misc]
        if journal:
            journal.append(Answered(question.key, answer))
        return answer

    def _ask_now(self, questions: Sequence[Question]) -> list[Any]:
        seats, journal = self._seats, self._journal
        if journal is None:
            return [seats[question.seat].answer(question) for question in questions]
        answers = []
        for question in questions:
            key = question.key
            answer: Any = journal.run.answers.get(key)
            if answer is None:
                answer = seats[question.seat].answer(question)
                journal.append(Answered(key, answer), flush=False)
            answers.append(answer)
        return answers

    async def ask_all(self, questions: Sequence[Question]) -> list[Any]:
        return self._ask_now(questions) if self._instant else await self.together(map(self.ask, questions))

    async def together[T](self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        return [await part for part in work] if self._instant else await gather_all(work)

    async def poll(self, questions: Sequence[Question], votes: list[Any]) -> bool:
        """Add a jury's votes to `votes`. True means that a majority approved early: `late_votes` then adds them."""
        if self._instant:
            votes += self._ask_now(questions)
            return False
        tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(self.ask(question)) for question in questions]
        self._tasks += tasks
        pending, approvals = set(tasks), 0
        while pending and 2 * approvals <= len(tasks) + len(votes):
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            cast = [task.result() for task in done if not task.exception()]
            approvals += sum(isinstance(vote, Vote) and vote.approved for vote in cast)
        if pending:
            self._late.append((votes, tasks))
        else:
            votes += [task.result() for task in tasks]
        return bool(pending)

    async def late_votes(self) -> None:
        for votes, tasks in self._late:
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
                f"{jury} has no verdict for {questions[0].year}: {len(absent)} of {len(answers)} jurors abstained "
                f"({causes}) Resume to ask them again, or resume with --cast to replace them."
            )
