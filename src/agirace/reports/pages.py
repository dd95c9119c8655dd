"""The template environment of the report and the app."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agirace import __version__, formatting
from agirace.description import usage_table
from agirace.game.run import is_scripted
from agirace.reports import palette
from agirace.rules.mechanic import known_mechanics

TEMPLATES = Path(__file__).parent / "templates"


def environment(*folders: Path) -> Environment:
    """Templates from these folders, then the shared ones. Everything is escaped, and a misspelt name is an error."""
    pages = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = ("number", "signed", "words", "listed", "unplaced", "plain", "dotted", "scaled")
    pages.filters |= {name: getattr(formatting, name) for name in filters}
    pages.filters |= {"counted": formatting.count, "dollars": formatting.dollars, "cost": formatting.cost}
    pages.tests["scripted"] = is_scripted

    @cache
    def macros(mechanic: Any) -> Any:
        return mechanic.page and pages.from_string(mechanic.page.read_text("utf-8")).make_module({"mechanic": mechanic})

    def fragments(slot: str, subject: Any) -> dict[str, str]:
        """What each mechanic's macro of this name writes, where that is anything."""
        mechanics: tuple[Any, ...] = known_mechanics()
        found = {each.name: getattr(macros(each), slot, None) for each in mechanics}
        return {name: html for name, macro in found.items() if macro and (html := macro(subject).strip())}

    pages.globals["fragments"] = fragments
    pages.globals |= {"version": __version__, "lab_class": palette.lab_class, "usage_table": usage_table}
    return pages
