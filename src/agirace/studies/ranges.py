"""The `vary` section of a study file: which assumptions each replicate draws, and from where to where."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, floor, inf
from typing import Any

from agirace.analysis.design import Range, assuming
from agirace.errors import BadInput, suggest
from agirace.game.setup import Setup
from agirace.rules.settings import setting_fields
from agirace.rules.state import figure_of
from agirace.validation import Form, Number, plain

MAX_RANGES = 1000
EACH = "each"
_PERCENT = re.compile(r"(?:±|\+/?-)?\s*(\d+(?:\.\d+)?)\s*%")


class _Ends(Form):
    range: tuple[Number, Number]


def read_ranges(written: Mapping[str, Any], setups: Sequence[Setup], taken: set[str], source: str) -> list[Range]:
    """A later line replaces an earlier one's range. `taken` holds what factors and options decide."""
    ranges: dict[str, Range] = {}
    for name, given in written.items():
        place = f"{source}: vary.{name[:80]}"
        try:
            found = list(_assumptions(plain(name), setups[0]))
            if any(list(_assumptions(plain(name), setup)) != found for setup in setups[1:]):
                raise ValueError("a factor changes it too. Keep it in one place.")
            if plain(name) in taken and not isinstance(given, str):
                raise ValueError("an option overrides it. Leave out that option, or give the range as a percentage.")
        except ValueError as error:
            raise BadInput(f"{place}: {error}") from None
        spans = [_range(key, value, top, given, place) for key, value, top in found]
        if not (spans := [each for each in spans if each.low < each.high]):
            raise BadInput(f"{place}: the range is empty. Give it as [LOW, HIGH].")
        ranges |= {each.key: each for each in spans}
    if len(ranges) > MAX_RANGES:
        raise BadInput(f"{source}: vary: has {len(ranges):,} assumptions, and the limit is {MAX_RANGES:,}. Use fewer.")
    for setup in setups if ranges else ():
        for end in ("low", "high"):
            assuming(setup, {key: getattr(each, end) for key, each in ranges.items()}, f"{source}: vary")
    return list(ranges.values())


def _assumptions(name: str, setup: Setup) -> Iterator[tuple[str, float, float]]:
    """The key, present value and greatest value of each assumption that a name stands for."""
    rules, world = setup.rules, setup.rules.world
    kind, _, rest = name.partition(".")
    if kind not in ("labs", "nations"):
        fields = setting_fields()
        if name not in fields:
            raise ValueError(f"is neither a setting nor a figure like labs.each.capital. {suggest(name, fields)}")
        section = getattr(rules.settings, kind)
        value = getattr(section, rest) if rest else section
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError("is not a number. Make it a factor.")
        if not getattr(section, "enabled", True):
            raise ValueError(f"changes nothing while {kind}.enabled is false. Switch that on under `game`.")
        top = min((each.le for each in fields[name].metadata if hasattr(each, "le")), default=inf)
        yield name, value if fields[name].annotation is int else float(value), top
        return
    who, _, figure = rest.replace(".values.", ".").rpartition(".")
    labs = kind == "labs"
    group, figures = (rules.start.labs, rules.lab_figures) if labs else (rules.start.nations, rules.nation_figures)
    if figure not in (known := [*figures, *world.axes]):
        raise ValueError(f"has no such figure. {suggest(figure, known)}")
    for key in group if who == EACH else [(world.lab_names if labs else world.nation_names).resolve(who)]:
        value, axis = figure_of(group[key], figure), figure in world.axes
        yield f"{kind}.{key}.{figure}", value if axis else float(value), 100 if axis else figures[figure].maximum


def _range(key: str, value: float, top: float, given: Any, place: str) -> Range:
    if isinstance(given, str) and (percent := _PERCENT.fullmatch(given.strip())):
        reach = value * float(percent[1]) / 100
        low, high = round(max(0.0, value - reach), 9), round(min(top, value + reach), 9)
    elif isinstance(given, list | tuple) and len(given) == 2:
        low, high = _Ends.read({"range": given}, place).range
    else:
        raise BadInput(f"{place}: needs [LOW, HIGH], or a percentage around its present value, as in 25%.")
    return Range(key, ceil(low), floor(high), True) if isinstance(value, int) else Range(key, low, high, False)
