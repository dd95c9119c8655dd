"""What all routes share: reading a posted form, and answering with a page or with notes for that form."""

from functools import cache
from math import isfinite
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Request
from jinja2 import Environment
from markupsafe import Markup
from starlette.responses import HTMLResponse, JSONResponse

from agirace.dates import is_month
from agirace.errors import BadInput
from agirace.formatting import number
from agirace.reports.pages import environment
from agirace.rules.actions import fields_of
from agirace.rules.state import figure_of
from agirace.web.lobby import Lobby

HERE = Path(__file__).parent


@cache
def templates(monthly: bool = False) -> Environment:
    pages = environment(HERE / "templates", monthly=monthly)
    pages.filters |= {"figure": figure, "shifts": shifts_in_words, "fields": _field_names}
    pages.globals |= {"figure_of": figure_of, "fields_of": fields_of}
    return pages


def figure(value: float, digits: int = 1) -> str:
    """Without trailing zeros. A hidden figure, which is NaN, shows as a question mark."""
    if not isfinite(value):
        return "?"
    return number(value, digits).rstrip("0").rstrip(".") if digits else number(value, 0)


def shifts_in_words(moved: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {'+' * (by > 0)}{figure(by, 2)}" for name, by in moved.items())


def _field_names(description: str) -> Markup:
    """An action's description puts its fields between backticks."""
    parts = description.replace("_", " ").split("`")
    return Markup().join(Markup("<i>{}</i>").format(part) if place % 2 else part for place, part in enumerate(parts))


def page(request: Request, template: str, status: int = 200, /, *, step: int = 0, **context: Any) -> HTMLResponse:
    """`step` is any step of the game that the page is about, and chooses its calendar."""
    return HTMLResponse(templates(is_month(step)).get_template(template).render(request=request, **context), status)


class Remarks(msgspec.Struct, omit_defaults=True):
    """What forms.js shows in a form, by path: `actions.0` is the first item of its list `actions`, "" the whole."""

    errors: dict[str, str] = {}
    notes: dict[str, str] = {}
    blocked: list[str] = []  # kinds of item that cannot be added now
    fill: dict[str, Any] | None = None  # new contents for the form
    go: str | None = None  # the next page

    def send(self) -> JSONResponse:
        """A form with mistakes is an ordinary answer, not a failed request."""
        return JSONResponse(msgspec.to_builtins(self))


async def _posted(request: Request) -> dict[str, Any]:
    try:
        return msgspec.json.decode(await request.body(), type=dict[str, Any])
    except ValueError, RecursionError:
        raise BadInput("The request must be one JSON object.") from None


async def _lobby(request: Request) -> Lobby:
    lobby: Lobby = request.app.state.lobby
    return lobby


Posted = Annotated[dict[str, Any], Depends(_posted)]
Games = Annotated[Lobby, Depends(_lobby)]
