"""The template environment of the report and the app."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from agirace import __version__, dates, formatting
from agirace.description import usage_table
from agirace.game.questions import dated_key
from agirace.game.run import is_scripted
from agirace.reports import palette
from agirace.rules.mechanic import known_mechanics

TEMPLATES = Path(__file__).parent / "templates"
# Not in an id, a class, a name or an address.
_SPOKEN_YEAR = re.compile(r"""(?:\bYear|(?<![\w"'#/;&=.-])year)(?:s|ly)?\b(?![=-])""")


class _ByTheMonth(Extension):
    """Rewords a template's own text as it is compiled, so what players and worlds wrote is never touched."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data" or (token.type == "string" and (" " in token.value or token.value.istitle())):
                yield token._replace(value=_SPOKEN_YEAR.sub(lambda found: dates.by_the_month(found[0]), token.value))
            else:
                yield token


def environment(*folders: Path, monthly: bool = False) -> Environment:
    """Templates from these folders, then the shared ones. Everything is escaped, and a misspelt name is an error."""
    pages = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=[_ByTheMonth] * monthly,
    )
    filters = ("number", "signed", "words", "listed", "unplaced", "plain", "dotted", "scaled")
    pages.filters |= {name: getattr(formatting, name) for name in filters}
    worded: Any = dates.by_the_month if monthly else str  # for the game's own sentences that come from Python
    pages.filters |= {"date": dates.date, "worded": worded, "dollars": formatting.dollars, "cost": formatting.cost}
    pages.filters["dated_key"] = dated_key
    pages.filters["counted"] = lambda amount, noun: formatting.count(amount, worded(noun))
    pages.tests["scripted"] = is_scripted

    @cache
    def macros(mechanic: Any) -> Any:
        return mechanic.page and pages.from_string(mechanic.page.read_text("utf-8")).make_module({"mechanic": mechanic})

    def fragments(slot: str, subject: Any) -> dict[str, str]:
        """What each mechanic's macro of this name writes, where that is anything."""
        mechanics: tuple[Any, ...] = known_mechanics()
        found = {each.name: getattr(macros(each), slot, None) for each in mechanics}
        return {name: html for name, macro in found.items() if macro and (html := macro(subject).strip())}

    pages.globals |= {"fragments": fragments, "monthly": monthly, "iso": dates.iso}
    pages.globals |= {"version": __version__, "lab_class": palette.lab_class, "usage_table": usage_table}
    return pages
