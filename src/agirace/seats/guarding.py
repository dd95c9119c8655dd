"""Keep a plug-in's code away from the game's own objects: it works on copies of its view and of its answer."""

from inspect import isawaitable, iscoroutinefunction
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from agirace.game.questions import Question, Seat
from agirace.rules.rulebook import Rules


def copied(value: Any, copies: dict[int, Any]) -> Any:
    """Like `deepcopy` for records, at a tenth of its cost. `copies` keeps `view.me is view.state.labs[ID]` true."""
    if isinstance(value, dict):
        return {key: copied(each, copies) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)([copied(each, copies) for each in value])
    if isinstance(value, Struct):
        if id(value) not in copies:
            copies[id(value)] = type(value)(*[copied(each, copies) for each in astuple(value)])
        return copies[id(value)]
    return value.copy() if isinstance(value, Rules) else value


class Guarded:
    waits: ClassVar[bool] = False
    remembers = True

    def __init__(self, seat: Any, script: str | None) -> None:
        self._seat = seat
        if script:
            self.rehearses, self.is_new = script, True

    @staticmethod
    def of(seat: Any, script: str | None = None) -> Seat:
        """`script` is the spec of a seat that costs nothing to ask again."""
        methods = (getattr(seat, name, None) for name in ("answer", "decide", "negotiate"))
        return (_Waiting if seat.waits or any(map(iscoroutinefunction, methods)) else Guarded)(seat, script)

    def _ask(self, question: Question) -> Any:
        return self._seat.answer(replace(question, view=copied(question.view, {})))

    def answer(self, question: Question) -> Any:
        return copied(self._ask(question), {})


class _Waiting(Guarded):
    waits = True

    async def answer(self, question: Question) -> Any:
        answer = self._ask(question)
        return copied(await answer if isawaitable(answer) else answer, {})
