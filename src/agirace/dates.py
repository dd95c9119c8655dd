"""Time is a step number. In a yearly world that is the year; in a monthly one it is 12 × year + month − 1.

So steps follow each other by 1 in both, and a step says by its size which calendar it belongs to. In code and in
stored files, `year` always holds a step.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

NEVER = 999_999
_LAST_YEAR = 9999
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WRITTEN = re.compile(r"(?P<year>\d{4})[-/](?P<number>\d\d?)|(?P<name>[a-z]{3,9})\.? (?P<named_year>\d{4})", re.I)


def is_month(step: int) -> bool:
    return step > _LAST_YEAR


def first_step(world: Mapping[str, Any]) -> int:
    year: int = world["start_year"]
    return 12 * year + int(world["start_month"]) - 1 if world.get("calendar") == "monthly" else year


def unit(step: int) -> str:
    return "month" if is_month(step) else "year"


def unit_field(worlds: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """For a result's JSON: says so where its counts of `years` are of months."""
    return {"unit": "month"} if all(world.get("calendar") == "monthly" for world in worlds) else {}


def date(step: int) -> str:
    """For readers: 2026, or August 2026."""
    return f"{_MONTHS[step % 12]} {step // 12}" if is_month(step) else str(step)


def iso(step: int) -> int | str:
    """For files and tables: 2026, or "2026-08"."""
    return f"{step // 12}-{step % 12 + 1:02}" if is_month(step) else step


def read_step(written: Any) -> Any:
    """The step of a month written as 2026-08 or August 2026. Anything else is left to be read as a number."""
    if not (isinstance(written, str) and (found := _WRITTEN.fullmatch(written.strip()))):
        return written
    named = [number for number, name in enumerate(_MONTHS, 1) if name.startswith((found["name"] or "-").title())]
    if not 1 <= (month := int(found["number"] or (named or [0])[0])) <= 12:
        raise ValueError(f"'{written}' has no such month. Write it like 2026-08.")
    return 12 * int(found["year"] or found["named_year"]) + month - 1


def check_calendar(step: int, first: int) -> None:
    if is_month(step) != is_month(first):
        raise ValueError(f"this world is played by the {unit(first)}, so write a date like {iso(first)}.")


def by_the_month(text: str, kept: Iterable[str] = ()) -> str:
    """The game's own sentences with months for years. Quoted text, field names and the `kept` passages stay."""

    def month(found: re.Match[str]) -> str:
        return {"Y": "Month", "y": "month"}[found[1][0]] if found[1] else found[0]

    return _years(tuple(kept)).sub(month, text)


def worded(text: str, step: int) -> str:
    """One of the game's own sentences, in the calendar that this step belongs to."""
    return by_the_month(text) if is_month(step) else text


@lru_cache(maxsize=64)
def _years(kept: tuple[str, ...]) -> re.Pattern[str]:
    skipped = "|".join([*map(re.escape, kept), r'"(?:[^"\\\n]|\\.)*"', r"`\w+`", r"\b\w+\([\w, ]*\)"])
    return re.compile(rf"{skipped}|\b([Yy]ear)(?=(?:s|ly)?\b)")
