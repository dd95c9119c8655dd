"""Figures and names as a reader sees them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from math import floor, isfinite, log10
from typing import Any

MISSING = "–"
_FOLDERS = re.compile(r"""(?<![^\s'"(=:,\[])(?:[A-Za-z]:|~)?[/\\](?![/\\\s])(?:[^/\\\n'",;:()]+[/\\])+""")


def number(value: float | None, digits: int = 1, sign: str = "", unit: str = "") -> str:
    """With the unit "%", `value` is a share."""
    if value is None or not isfinite(value):
        return MISSING
    value *= 100 if unit == "%" else 1
    return f"{value:{sign if round(value, digits) else ''}z,.{digits}f}{unit}".replace("-", "−")


def signed(value: float | None, digits: int = 1) -> str:
    return number(value, digits, "+")


def interval(row: Mapping[str, Any], digits: int = 1, sign: str = "", unit: str = "") -> str:
    if row["ci_low"] is None:
        return "too few"
    return " to ".join(number(row[end], digits, sign, unit) for end in ("ci_low", "ci_high"))


def with_interval(
    row: Mapping[str, Any] | None, key: str = "estimate", digits: int = 1, sign: str = "", unit: str = ""
) -> str:
    if not row or row[key] is None:
        return MISSING
    return f"{number(row[key], digits, sign, unit)} ({interval(row, digits, sign, unit)})"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, 3)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def scaled(value: float) -> str:
    """A figure whose scale is not known: a share gets more decimals than a score."""
    return number(value, 3 if 0 < abs(value) < 0.1 else 2 if 0 < abs(value) < 1 else 1)


def words(name: str) -> str:
    """An identifier as a heading."""
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def digits_for(values: Iterable[float | None]) -> int:
    """Decimals that give the largest of these about three figures."""
    largest = max((abs(value) for value in values if value and isfinite(value)), default=10)
    return min(max(2 - floor(log10(largest)), 1), 6)


def interval_digits(rows: Iterable[Mapping[str, Any]]) -> int:
    """Decimals that show the widest of these intervals to two figures or more."""
    known = [row for row in rows if row["ci_low"] is not None]
    widths = [row["ci_high"] - row["ci_low"] for row in known]
    return max(digits_for(10 * width for width in widths), digits_for(row["ci_high"] for row in known))


def dollars(usd: float | None) -> str:
    return "price unknown" if usd is None else "$" + number(usd, 4 if 0 < usd < 0.1 else 2)


def cost(usage: Mapping[str, Any]) -> str:
    """What is spent, and apart from it what calls with no known bill may have cost."""
    extras = {
        "usd_unused": ", and {} more on batch replies to an earlier version's prompts, which could not be used",
        "usd_possibly_billed": ", and up to {} more possibly billed",
    }
    more = "".join(words.format(dollars(usage[key])) for key, words in extras.items() if usage.get(key))
    return dollars(usage["usd"]) + (more and f" spent{more}")


def spending(usage: Mapping[str, Any]) -> str:
    return f"{count(usage['calls'], 'call')}, {usage['input_tokens'] + usage['output_tokens']:,} tokens, {cost(usage)}"


def listed(parts: Iterable[Any], most: int = 12) -> str:
    names = [*map(str, parts)]
    if len(names) > most:
        names[most:] = [f"{len(names) - most} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def unplaced(text: Any) -> str:
    """Without the folders of absolute paths, which say more about the author's machine than a report should."""
    return _FOLDERS.sub("", str(text))


def plain(value: Any) -> str:
    """A setting or an action's field, as it would be typed."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {plain(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(plain, value)) + "]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def dotted(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings under the keys that `--set` takes."""
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", unplaced(plain(value))
