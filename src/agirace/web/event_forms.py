"""Between the host's forms and the files that they stand for: events, and the worlds and scenarios on offer."""

import re
from pathlib import Path
from typing import Any

from agirace.errors import BadInput, suggest
from agirace.files import built_in
from agirace.formatting import words
from agirace.rules.scenario import Event
from agirace.saving import SUFFIXES
from agirace.validation import Form, Number
from agirace.web.exchange import Remarks

_GROUPS = ("nations", "labs", "blocs")


class _Shift(Form):
    who: str  # labs:openai
    figure: str
    amount: Number


def library(root: Path, kind: str) -> dict[str, Path]:
    """The built-in worlds or scenarios, then those in the served folder's own `worlds` or `scenarios`."""
    own = {path.name: path for path in sorted((root / kind).glob("*")) if path.suffix.casefold() in SUFFIXES}
    return built_in(kind) | own


def pick(root: Path, kind: str, name: str) -> Path:
    if name not in (known := library(root, kind)):
        raise BadInput(f"{kind.removesuffix('s')}: there is no '{name[:80]}'. {suggest(name, known)}")
    return known[name]


def filled(data: Any, depth: int = 5) -> Any:
    """A form's data without the boxes that were left empty."""
    if depth and isinstance(data, dict):
        return {key: filled(value, depth - 1) for key, value in data.items() if value not in ("", None)}
    return [filled(each, depth - 1) for each in data] if depth and isinstance(data, list) else data


def event_from_form(form: Any) -> dict[str, Any]:
    """The form lists an event's shifts one to a row."""
    if not isinstance(form, dict) or not isinstance(form.get("shifts", []), list):
        raise BadInput("An event must hold keys and values, with a list of `shifts`.")
    event: dict[str, Any] = {key: value for key, value in filled(form).items() if value is not False}
    if not isinstance(when := event.get("when"), dict) or "figure" not in when:
        event.pop("when", None)
    for number, row in enumerate(event.pop("shifts", []), 1):
        shift = _Shift.read(row, f"shifts[{number}]")
        group, _, who = shift.who.partition(":")
        if group not in _GROUPS or not isinstance(event.get(group, {}), dict):
            raise BadInput(f"shifts[{number}]: choose a lab or a nation.")
        if shift.figure in (shifts := event.setdefault(group, {}).setdefault(who, {})):
            raise BadInput(f"shifts[{number}]: an earlier row already moves this figure. Keep one.")
        shifts[shift.figure] = shift.amount
    return event


def event_to_form(event: Event) -> dict[str, Any]:
    rows = [
        {"who": f"{group}:{who}", "figure": figure, "amount": amount}
        for group in _GROUPS
        for who, shifts in getattr(event, group).items()
        for figure, amount in shifts.items()
    ]
    return event.model_dump(exclude=set(_GROUPS), exclude_none=True) | {"shifts": rows}


def place_error(message: str) -> Remarks:
    """A message that begins like `events[2].name: ...` goes beside that box."""
    place = re.match(r"([a-z_]+(?:\[\d+\]|\.[a-z_]+)*): (.*)", message, re.DOTALL)
    if place is None:
        return Remarks({"": message})
    path = re.sub(r"\[(\d+)\]", lambda number: f".{int(number[1]) - 1}", place[1])
    name = place[1].rpartition(".")[2].partition("[")[0]
    return Remarks({path: f"{'Effect' if name in (*_GROUPS, 'shifts') else words(name)}: {place[2]}"})
