"""Recompute a run from its recorded answers, and find the first difference."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from agirace.dates import date
from agirace.errors import Paused
from agirace.game.dispatcher import Dispatcher
from agirace.game.loop import play_year, without_waiting
from agirace.game.questions import Question
from agirace.game.run import Run
from agirace.rules.format_1 import adopt_derived
from agirace.rules.records import Answer, NoAnswer, YearRecord
from agirace.rules.scoring import dominant_winner
from agirace.runs.fingerprints import changed, fingerprints, plugins_of, stored_fingerprints
from agirace.seats.recorded import NotRecorded, RecordedSeat
from agirace.seats.replies import read_reply
from agirace.seats.reply_json import Unreadable

# Causes come before their effects, so that the first difference named is the root.
_IN_ORDER = ("events", "opened", "delivered", "talks", "turns", "messages", "executed", "assessments", "value_votes")


class Recomputed(NamedTuple):
    run: Run
    difference: str | None

    def to_json(self) -> dict[str, Any]:
        return self.run.to_json() | {"identical": self.difference is None, "difference": self.difference}


class _CheckingSeat(RecordedSeat):
    """Also notes the keys whose stored reply says something other than their stored answer."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.answers)
        self._calls, self._specs = run.calls_by_key, run.specs
        self.misread: list[str] = []

    def answer(self, question: Question) -> Answer:
        answer, calls = super().answer(question), self._calls.get(question.key)
        if calls and calls[-1].model in self._specs.get(answer.by, [answer.by]) and not isinstance(answer, NoAnswer):
            with suppress(Unreadable):  # an earlier version may have been more lenient
                read, repaired = read_reply(question, answer.by, calls[-1].reply)
                # The version that asked for `reasoning` mended replies, and chose their explanation, by other rules.
                if "reasoning" in calls[-1].schema.get("properties", ()):
                    read = answer if repaired else replace(read, reasoning=answer.reasoning)
                if read != answer:
                    self.misread.append(question.key)
        return answer


def replay(directory: str | Path) -> Recomputed:
    run = Run.open(directory, answers=True)
    if difference := next(differences_in(run), None):
        difference = " ".join(
            [difference, *changed(stored_fingerprints(run), fingerprints(plugins_of(run.setup))).values()]
        )
    return Recomputed(run, difference)


def differences_in(run: Run) -> Iterator[str]:
    seat, history = _CheckingSeat(run), list[YearRecord]()
    for stored in run.years:
        setup = run.setup_in(stored.year)
        table = Dispatcher(dict.fromkeys(setup.cast.seats | run.setup.cast.seats, seat))
        try:
            history.append(without_waiting(play_year(setup, history, table, run.panel_in(stored.year))))
        except NotRecorded as missing:
            yield f"{date(stored.year)}: the game now asks {missing}, which the journal does not answer."
        except (Paused, LookupError, TypeError, AttributeError) as error:
            yield f"{date(stored.year)}: the recorded answers do not fit the game ({type(error).__name__}: {error})."
        for key in seat.misread:
            yield f"{date(stored.year)}: the stored reply to {key} does not say what its stored answer says."
        adopt_derived(history[-1], stored)
        then, now = to_builtins(stored), to_builtins(history[-1])
        for part in dict.fromkeys([*_IN_ORDER, *then]):
            yield from differences(then[part], now[part], f"{date(stored.year)} {part}")
    if run.finished:
        winner = dominant_winner(history[-1].scores, run.setup.rules.scoring.dominance)
        yield from differences(run.finished.dominant_winner, winner, "dominant_winner")


def differences(stored: Any, ours: Any, path: str, tolerance: float = 0.0, them: str = "stored") -> Iterator[str]:
    if stored == ours:
        return
    if isinstance(stored, dict) and isinstance(ours, dict):
        for key in stored | ours:
            yield from differences(stored.get(key), ours.get(key), f"{path}.{key}", tolerance, them)
    elif isinstance(stored, list | tuple) and isinstance(ours, list | tuple):
        for number, (one, other) in enumerate(zip(stored, ours, strict=False), 1):
            yield from differences(one, other, f"{path}[{number}]", tolerance, them)
        if len(stored) != len(ours):
            yield f"{path}: {them} {len(stored)} items, recomputed {len(ours)}."
    elif not (_is_number(stored) and _is_number(ours) and abs(stored - ours) <= tolerance):
        shown = round(ours, 3) if tolerance and _is_number(ours) else ours
        yield f"{path}: {them} {repr(stored)[:120]}, recomputed {repr(shown)[:120]}."


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)
