"""Draw a result in a terminal or a pipe. Text from files and models is never read as markup or control codes."""

import re
from collections.abc import Iterable
from itertools import batched, groupby

from rich import box, table as grids
from rich.console import Console
from rich.text import Text as Styled

from agirace.description import Block, Card, Cell, Stats, Table, Text

_MOST_ROWS = 100  # in a group
_MOST_INTERVALS = 3  # side by side
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = ("dark_orange", "spring_green3", "dodger_blue1", "orchid", "gold3", "turquoise2", "indian_red1", "grey70")


def printable(text: str) -> str:
    return _CONTROL.sub("�", text)


def console(*, stderr: bool = False) -> Console:
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = 200
    return screen


def styled(cell: str | Cell) -> Styled:
    if isinstance(cell, str):
        return Styled(printable(cell))
    style = "dim" if cell.muted else "" if cell.lab is None else f"bold {_COLOURS[cell.lab % len(_COLOURS)]}"
    return Styled.assemble((printable(cell.text), style), (printable(cell.detail and f" ({cell.detail})"), "dim"))


def draw(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    screen, after_table = console(stderr=stderr), False

    def say(label: str, text: str | Cell = "", style: str = "") -> None:
        lead = printable(label) + " " * bool(label and text)
        screen.print(Styled.assemble((lead, "bold"), styled(text), style=style), soft_wrap=True)

    for block in blocks:
        if isinstance(block, Table) and not block.rows:
            continue
        if after_table or isinstance(block, Table | Card):
            screen.print()
        after_table = isinstance(block, Table | Card)
        match block:
            case Text(text, tone, label):
                say(label, text, "bold" if tone == "title" else "yellow" if tone else "")
            case Stats(figures):
                for name, cell in figures.items():
                    say(f"{name}:", cell)
            case Card(title, badge, alarming, entries, note):
                say(title.text, f"({title.detail}): {badge}", "red" if alarming else "")
                for entry in [*entries, Cell(note, muted=True)]:
                    say("  ", entry)
            case Table(title, columns, rows, names):
                if title:
                    say(title)
                intervals = sum(isinstance(cell, Cell) and bool(cell.detail) for cell in rows[0].cells)
                across = _MOST_INTERVALS if intervals > _MOST_INTERVALS else len(columns)
                for part in [*batched(range(names, len(columns)), across, strict=False)] or [()]:
                    screen.print(_grid(block, [*range(names), *part], screen.is_terminal))
            case str():
                say("", block)


def _grid(table: Table, places: list[int], ruled: bool) -> grids.Table:
    grid = grids.Table(box=box.SIMPLE_HEAD if ruled else None, collapse_padding=ruled, pad_edge=False, show_edge=False)
    for place in places:
        grid.add_column(
            styled(table.columns[place]), justify="left" if place < table.text_columns else "right", overflow="fold"
        )
    for group, grouped in groupby(table.rows, lambda row: row.group):
        rows = list(grouped)
        if group:
            grid.add_row(styled(group), style="bold")
        for row in rows[:_MOST_ROWS]:
            first, *rest = (styled(row.cells[place]) for place in places)
            grid.add_row(Styled.assemble("  " * bool(group), first, " *" * row.strong), *rest)
        if rows[_MOST_ROWS:]:
            grid.add_row(f"and {len(rows) - _MOST_ROWS:,} more, in --json", style="dim")
    return grid
