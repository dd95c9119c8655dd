"""The template environment of the report and the app."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agirace import __version__, formatting
from agirace.description import usage_table
from agirace.game.run import is_scripted
from agirace.reports import palette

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
    pages.globals |= {"version": __version__, "lab_class": palette.lab_class, "usage_table": usage_table}
    return pages
