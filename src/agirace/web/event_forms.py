"""Between the host's forms and the files that they stand for: events, and the worlds and scenarios on offer."""

from pathlib import Path
from typing import Any

from agirace.errors import BadInput, suggest
from agirace.files import built_in
from agirace.formatting import words
from agirace.rules.scenario import Event
from agirace.runs.options import COMMAND_LINE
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
        raise BadInput(f"there is no '{name[:80]}'. {suggest(name, known)}", kind.removesuffix("s"))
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
    for number, row in enumerate(event.pop("shifts", [])):
        try:
            shift = _Shift.read(row, "")
        except BadInput as error:
            raise BadInput(str(error), "shifts", number) from None
        group, _, who = shift.who.partition(":")
        if group not in _GROUPS or not isinstance(event.get(group, {}), dict):
            raise BadInput("choose a lab or a nation.", "shifts", number)
        if shift.figure in (shifts := event.setdefault(group, {}).setdefault(who, {})):
            raise BadInput("an earlier row already moves this figure. Keep one.", "shifts", number)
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


def place_error(error: BadInput) -> Remarks:
    """Beside the box that it is about, unless it is about a file."""
    if error.source and not error.source.startswith(COMMAND_LINE):
        return Remarks({"": str(error)})
    name = next((part for part in reversed(error.field) if isinstance(part, str)), "")
    label = name and f"{'Effect' if name in (*_GROUPS, 'shifts') else words(name)}: "
    return Remarks({".".join(map(str, error.field)): label + error.problem})
