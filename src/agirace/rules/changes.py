"""Why figures changed: the causes, what a lab may know of them, and the account that pages and prompts show."""

from collections.abc import Iterable, Mapping
from math import fsum
from typing import NamedTuple

from msgspec.structs import replace

from agirace.dates import worded
from agirace.formatting import words
from agirace.rules.records import FigureChange, YearRecord
from agirace.rules.state import Lab, Nation, figures_of

Figures = dict[tuple[str, str], float]
CAUSES = {
    "growth": "yearly growth",
    "event": "{source}",
    "cost": "paid for “{action}”",
    "action": "from {whose}“{action}”",
    "income": "market income",
    "limit": "to stay within its range",
    "mechanic": "{source}",
    "own_narrative": "own narrative",
    "other_narrative": "{whose}narrative",
    "lobby": "{whose}lobbying",
    "macro_jury": "MacroJury",
    "tether": "tether to {parent}",
    "unknown": "from an unknown cause",
    "other": "by other rules",
}


class Movement(NamedTuple):
    """One figure's year, rounded so that before + the amounts = after."""

    figure: str
    before: float
    after: float
    causes: list[tuple[float, str]]


def unexplained(before: Figures, changes: Iterable[FigureChange], after: Figures) -> Figures:
    """after − before − changes, wherever that is more than a rounding error."""
    left = {key: after.get(key, 0.0) - before.get(key, 0.0) for key in before | after}
    size = {key: 1 + abs(before.get(key, 0.0)) for key in left}
    for each in changes:
        key = each.entity, each.figure
        left[key], size[key] = left.get(key, 0.0) - each.amount, size.get(key, 1.0) + abs(each.amount)
    return {key: float(amount) for key, amount in left.items() if abs(amount) > 1e-12 * size[key]}


def conceal(record: YearRecord) -> None:
    """Let only its author know the cause of what a covert action changed."""
    covert = {
        (lab, source)
        for lab, turn in record.turns.items()
        for deed in turn.deeds
        if not record.was_seen(deed)
        for source in (deed.action["action_type"], lab if deed.conduct == "narrative" else None)
    }
    actors = {lab for lab, _ in covert}
    for place, each in enumerate(record.changes if covert else ()):
        if each.actor in actors and (each.actor, each.source) in covert:
            record.changes[place] = replace(each, seen_by=(each.actor,))


def own_changes(record: YearRecord) -> dict[str, list[FigureChange]]:
    """Each lab's changes as it may know them. Those with hidden causes are summed, which hides their number too."""
    known: dict[str, list[FigureChange]] = {lab: [] for lab in record.state.labs}
    hidden: Figures = {}
    for each in record.changes:
        if each.entity in known:
            if each.seen_by is None or each.entity in each.seen_by:
                known[each.entity].append(each)
            else:
                hidden[each.entity, each.figure] = hidden.get((each.entity, each.figure), 0.0) + each.amount
    for (lab, figure), amount in hidden.items():
        known[lab].append(FigureChange(lab, figure, amount, "unknown"))
    return known


def cause_text(change: FigureChange, names: Mapping[str, str], step: int = 0) -> str:
    whose = f"{names[change.actor]}’s " if change.actor and change.actor != change.entity else ""
    source, text = change.source, worded(CAUSES[change.cause], step)
    return text.format(source=source, action=words(source), whose=whose, parent=names.get(source))


def account(
    entity: Lab | Nation,
    changes: Iterable[FigureChange],
    names: Mapping[str, str],
    later: Iterable[FigureChange] = (),
    step: int = 0,
) -> list[Movement]:
    """How these changes moved each of its figures. `entity` stands after them and the `later` ones."""
    held, moved = figures_of(entity), dict[str, dict[str, float]]()
    for each in later:
        held[each.figure] = held.get(each.figure, 0.0) - each.amount
    for each in changes:
        if each.entity == entity.id:
            causes, text = moved.setdefault(each.figure, {}), cause_text(each, names, step)
            causes[text] = causes.get(text, 0.0) + each.amount
    found = [_rounded(name, held.get(name, 0.0), moved[name]) for name in held | moved if name in moved]
    return [each for each in found if each.causes]


def _rounded(figure: str, after: float, causes: dict[str, float]) -> Movement:
    """Round by largest remainder. Rounding twice keeps a float's last bit from tipping a half."""
    before = after - fsum(causes.values())
    # An exact half of a hundredth is shown whole, since tables could round it the other way.
    scale = 1000 if max(before, after) < 1 or 0.5 in (round(100 * each, 6) % 1 for each in (before, after)) else 100
    start, end, *exact = (round(amount * scale, 6) for amount in (before, after, *causes.values()))
    units = [round(amount) for amount in exact]
    while gap := round(end) - round(start) - sum(units):
        step = 1 if gap > 0 else -1
        units[max((step * (exact[place] - unit), place) for place, unit in enumerate(units))[1]] += step
    lines = [(unit / scale, text) for unit, text in zip(units, causes, strict=True) if unit]
    return Movement(figure, round(start) / scale, round(end) / scale, lines)
