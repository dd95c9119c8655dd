"""Decide which events fire this year, and apply their shifts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from agirace.rules.chance import uniform
from agirace.rules.records import FigureChange, FiredEvent
from agirace.rules.scenario import ANY_LAB, ANY_NATION, COMPUTE_SHARE, EVERYONE, TRIGGER, Condition, Event
from agirace.rules.state import Bloc, Figure, Lab, Nation, State, clamp, figure_of
from agirace.rules.world import CORE_FIGURES

if TYPE_CHECKING:
    from agirace.rules.year import Year


def fire_events(year: Year, events: list[Event]) -> None:
    # Conditions are all read before any shift, so the order of the events does not decide which fire.
    due = [(event, triggers) for event in events if (triggers := _due(year, event)) is not None]
    state, rules = year.state, year.rules
    for event, triggers in due:
        fired = FiredEvent(year.number, event.name, event.description, {})
        groups: tuple[tuple[dict[str, dict[str, float]], Mapping[str, Lab | Nation | Bloc], dict[str, Figure]], ...] = (
            (event.blocs, state.blocs, {}),
            (event.nations, state.nations, rules.nation_figures),
            (event.labs, state.labs, rules.lab_figures),
        )
        for shifts, group, figures in groups:
            for name, amounts in shifts.items():
                for key in group if name == EVERYONE else triggers if name == TRIGGER else [name]:
                    for figure, amount in amounts.items():
                        moved = _shift(group[key], figure, amount, figures)
                        totals = fired.shifts.setdefault(key, {})
                        totals[figure] = totals.get(figure, 0.0) + moved
                        if moved:
                            year.record.changes.append(FigureChange(key, figure, moved, "event", event.name))
        year.record.events.append(fired)


def _due(year: Year, event: Event) -> list[str] | None:
    """Those who met the event's condition, or None if it does not fire."""
    if not event.year <= year.number <= event.last_year:
        return None
    earlier = (past for record in year.history if record.year >= event.year for past in record.events)
    if not event.repeats and any(past.name == event.name for past in earlier):
        return None
    if event.chance is not None and uniform(year.seed, year.number, "event", event.name) >= event.chance:
        return None
    return _meeting(event.when, year.state) or None if event.when else []


def _meeting(when: Condition, state: State) -> list[str]:
    group: Mapping[str, Lab | Nation] = state.labs if when.of == ANY_LAB or when.of in state.labs else state.nations
    total = sum(entity.compute for entity in group.values()) or 1.0
    met = []
    for key in group if when.of in (ANY_LAB, ANY_NATION) else [when.of]:
        value = group[key].compute / total if when.figure == COMPUTE_SHARE else figure_of(group[key], when.figure)
        if (when.at_least is None or value >= when.at_least) and (when.at_most is None or value <= when.at_most):
            met.append(key)
    return met


def _shift(entity: Lab | Nation | Bloc, figure: str, amount: float, figures: dict[str, Figure]) -> float:
    if isinstance(entity, Bloc) or figure in entity.values:
        value = entity.values[figure]
        entity.values[figure] = int(clamp(value + amount, 100))
        return float(entity.values[figure] - value)
    before = figure_of(entity, figure)
    after = clamp(before + amount, figures[figure].maximum)
    if figure in CORE_FIGURES:
        setattr(entity, figure, after)
    else:
        entity.extra[figure] = after
    return amount if after == before + amount else after - before
