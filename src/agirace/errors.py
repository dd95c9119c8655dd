"""The two ways that a command stops on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

_EXTRA_MODULES = {
    "analysis": ("polars", "scipy"),
    "report": ("polars", "scipy", "vl_convert"),
    "web": ("polars", "scipy", "vl_convert", "fastapi", "uvicorn"),
    "shocks": ("polars", "scipy", "vl_convert", "optuna", "trafilatura", "feedparser"),
    "dask": ("polars", "scipy", "distributed"),
    "rl": ("pettingzoo",),
}


class BadInput(ValueError):
    """An option or a file is wrong. The message names the place and the fix. Exit status 2."""

    def __init__(self, problem: str, *field: str | int, source: str = "") -> None:
        """`field` is the path to the wrong value, with lists counted from 0. `source` is the file or the option."""
        path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part[:80]}" for part in field).lstrip(".")
        super().__init__(": ".join(filter(None, (source, path, problem))))
        self.problem, self.field, self.source = problem, field, source

    def within(self, *outer: str | int, source: str = "") -> BadInput:
        return BadInput(self.problem, *outer, *self.field, source=source)


class Busy(BadInput):
    """Another process holds the folder."""


class Paused(Exception):
    """The work cannot go on now, and nothing is lost. The message says what to do. Exit status 3."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause  # without the remedy, for callers that offer another


class OverBudget(Paused):
    """The next call does not fit the cap, or the estimate's bound."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(word[:100].casefold(), choices, n=1):
        return f"Did you mean '{choices[nearest[0]]}'?"
    return f"Use one of: {', '.join(choices.values())}." if choices else "There are none to choose from."


def require_extra(extra: str) -> None:
    """Stop with the install command when an optional part of agirace is missing."""
    if not all(find_spec(module) for module in _EXTRA_MODULES[extra]):
        raise BadInput(f'This needs the "{extra}" extra. In your copy of agirace, run: pip install ".[{extra}]"')
