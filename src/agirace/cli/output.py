"""Print to a terminal or a pipe. Text from files and models is never read as markup or control codes."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agirace.formatting import dollars

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_MOST_ROWS = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub("�", text)


def print_json(data: Any) -> None:
    print(json.dumps(data, allow_nan=False))


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = 200
    return screen


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, text_columns: int = 1) -> Table:
    """The first `text_columns` are aligned left, and the figures after them right."""
    from rich import box
    from rich.table import Table

    ruled = console().is_terminal
    result = Table(box=box.SIMPLE_HEAD if ruled else None, collapse_padding=ruled, pad_edge=False, show_edge=False)
    for place, column in enumerate(columns):
        result.add_column(printable(column), justify="left" if place < text_columns else "right", overflow="fold")
    for row in rows:
        result.add_row(*(printable(cell) if isinstance(cell, str) else cell for cell in row))
    return result


def say(text: str = "", style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def section(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """A table under a title, or nothing if it has no rows."""
    if listed := list(rows):
        say(f"\n{title}", "bold")
        console().print(table(columns, listed[:_MOST_ROWS], text_columns=text_columns))
        if len(listed) > _MOST_ROWS:
            say(f"and {len(listed) - _MOST_ROWS:,} more, in --json", "dim")


def to_go_on(directory: Path) -> str:
    from agirace.ledger import possibly_billed

    if doubtful := possibly_billed(directory):
        return f"Calls with no known bill may have cost {dollars(doubtful)}. Go on: agirace resume {directory}"
    return f"Nothing is lost: agirace resume {directory}"
