"""A result as tables and sentences. `cli/output.py` draws these in a terminal, and `blocks.html` on a page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from agirace.formatting import dollars, number

Data = Mapping[str, Any]  # a result, or a part of it, as --json prints it


class Text(NamedTuple):
    text: str
    tone: Literal["", "title", "note", "warn", "scripted"] = ""
    label: str = ""  # in bold, before the text


class Cell(NamedTuple):
    text: str
    detail: str = ""  # in small print, such as an interval
    link: str = ""
    muted: bool = False
    shade: int = 0  # how much harm it shows, in percent
    lab: int | None = None  # the place of the lab whose colour it takes


class Row(NamedTuple):
    cells: Sequence[str | Cell]
    group: str = ""  # a heading that it shares with its neighbours
    strong: bool = False
    anchor: str = ""


class Table(NamedTuple):
    """The first `text_columns` hold names, and the rest figures. A table with no rows is not drawn."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    text_columns: int = 1


class Stats(NamedTuple):
    """Headline figures by name."""

    figures: Mapping[str, Cell]


class Card(NamedTuple):
    title: Cell
    badge: str
    alarming: bool
    entries: Sequence[Cell]
    note: str
    anchor: str


Block = str | Text | Table | Stats | Card
Blocks = Iterator[Block]


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str | Cell]], text_columns: int = 1) -> Table:
    return Table(title, columns, [Row(cells) for cells in rows], text_columns)


def usage_table(used: Data) -> Table:
    def row(name: str, each: Data, group: str) -> Row:
        counts = (number(each[key], 0) for key in ("calls", "input_tokens", "cached_tokens", "output_tokens"))
        return Row([name, *counts, dollars(each["usd"])], group)

    kinds = {f"By {kind}": used.get(f"by_{kind}", {}) for kind in ("model", "role", "seat")}
    rows = [row(name, each, group) for group, parts in kinds.items() for name, each in parts.items()]
    columns = ["", "Calls", "Tokens in", "Of them cached", "Tokens out", "Cost"]
    return Table("Calls, tokens and cost", columns, [row("In all", used, ""), *rows])


def describe_usage(used: Data) -> Blocks:
    if used["calls"]:
        yield usage_table(used)
        saved = "" if used["usd_saved"] is None else f"; caching and batches saved {dollars(used['usd_saved'])}"
        yield Text(f"{used['cached_share'] or 0:.0%} of the input{saved}", label="Cache:")
    if doubtful := used["usd_possibly_billed"]:
        yield Text(f"up to {dollars(doubtful)} more, for calls with no known bill", label="Possibly billed:")
    if unused := used.get("usd_unused"):
        yield Text(
            f"{dollars(unused)} more, for batch replies to an earlier version's prompts", label="Paid but unused:"
        )
