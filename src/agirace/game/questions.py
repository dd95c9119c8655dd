"""A question, and the seat that answers it."""

from collections.abc import Awaitable, Iterator
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from agirace.dates import iso
from agirace.rules.decision import Decision
from agirace.rules.records import Answer, YearRecord


class Question(Struct, gc=False):
    year: int
    decision: Decision[Any]
    seat: str  # a lab's id, juror1, juror2, ..., or a mechanic's actor
    subject: str  # the lab under review, the MacroJury's nation, or the negotiation round
    attempt: int  # 0, then one more for each revision
    view: Any
    memory: dict[str, Any] = {}  # the seat's own JSON data. What it leaves here is stored with its answer

    @property
    def key(self) -> str:
        return f"{self.year}/{self.decision.name}/{self.seat}/{self.subject}/{self.attempt}"


def dated_key(key: str) -> str:
    """For readers: a monthly world's step is written as 2026-08."""
    step, slash, rest = key.partition("/")
    return f"{iso(int(step))}{slash}{rest}" if step.isdecimal() else key


def split_key(key: str) -> tuple[int, str, str, str, int]:
    """Year, decision, seat, subject and attempt."""
    year, decision, seat, subject, attempt = key.split("/")
    return int(year), decision, seat, subject, int(attempt)


def keyed_answers(record: YearRecord, revisions: int) -> Iterator[tuple[str, Answer]]:
    """A year's answers to the five classic decisions, under their questions' keys."""
    year, asked = record.year, dict[str, tuple[int, int]]()
    for draft in record.talks:
        number, attempt = asked.get(lab := draft.answer.seat, (1, 0))
        asked[lab] = (number + 1, 0) if draft.approved or attempt == revisions else (number, attempt + 1)
        yield f"{year}/negotiate/{lab}/{number}/{attempt}", draft.answer
    for lab, turn in record.turns.items():
        for attempt, draft in enumerate(turn.drafts):
            yield f"{year}/propose/{lab}//{attempt}", draft.answer
            yield from ((f"{year}/review/{vote.seat}/{lab}/{attempt}", vote) for vote in draft.votes)
    yield from ((f"{year}/grand/{each.seat}//0", each) for each in record.assessments)
    for nation, votes in record.value_votes.items():
        yield from ((f"{year}/macro/{vote.seat}/{nation}/0", vote) for vote in votes)


class Seat(Protocol):
    waits: ClassVar[bool]  # whether `answer` is a coroutine function

    def answer(self, question: Question) -> Answer | Awaitable[Answer]: ...
