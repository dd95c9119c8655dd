"""What a lab's page and the projector show while a game is on. Built from the labs' views and nothing else."""

from collections.abc import Collection, Sequence
from math import isfinite, nan
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from agirace.dates import unit
from agirace.reports import charts
from agirace.reports.figure import Chart
from agirace.rules.records import Deed, FiredEvent, Note
from agirace.rules.rulebook import Rules
from agirace.rules.state import Lab, Nation
from agirace.rules.views import LabView


class Board(NamedTuple):
    """The world at the opening of a year, as one lab or all of them know it."""

    rules: Rules
    year: int
    last_year: int | None
    labs: dict[str, Lab]
    nations: dict[str, Nation]
    events: list[FiredEvent]
    deeds: dict[str, list[Deed]]
    notes: list[Note]

    @property
    def shows_estimates(self) -> bool:
        return any(mechanic.shows_estimates for mechanic in self.rules.mechanics)

    @classmethod
    def of(cls, view: LabView) -> Board:
        state = view.state
        return cls(
            view.rules, view.year, view.last_year, state.labs, state.nations, view.events, view.deeds, view.notes
        )

    @classmethod
    def shared_by(cls, views: dict[str, LabView]) -> Board:
        """A lab appears as its rivals see it: comparing that with its own view would show whether it lies."""
        boards = [cls.of(view) for view in views.values()]
        first = boards[0]
        rivals = {lab: [view for me, view in views.items() if me != lab] for lab in first.labs}
        return first._replace(
            labs={lab: _agreed([view.state.labs[lab] for view in rivals[lab]]) for lab in first.labs},
            nations={key: _agreed([each.nations[key] for each in boards]) for key in first.nations},
            events=[_as_all_heard(reports) for reports in zip(*(each.events for each in boards), strict=True)],
            deeds={lab: _in_all([view.deeds[lab] for view in rivals[lab]]) for lab in first.deeds},
            notes=_in_all([each.notes for each in boards]),
        )


def _in_all[T](lists: Sequence[Collection[T]]) -> list[T]:
    return [item for item in lists[0] if all(item in each for each in lists[1:])]


def _as_all_heard(reports: Sequence[FiredEvent]) -> FiredEvent:
    shifts = {key: dict(_in_all([each.shifts.get(key, {}).items() for each in reports])) for key in reports[0].shifts}
    return replace(reports[0], shifts=shifts)


def _agreed[Entity: (Lab, Nation)](sightings: list[Entity]) -> Entity:
    """With NaN for each figure that the labs do not all see alike."""

    def agreed(values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            return {key: agreed([each.get(key) for each in values]) for key in values[0]}
        return values[0] if values.count(values[0]) == len(values) else nan

    return type(sightings[0])(**agreed([asdict(each) for each in sightings]))


def history_chart(boards: Sequence[Board]) -> Chart:
    rules = boards[-1].rules
    series = [
        charts.Series(
            rules.name[lab],
            [charts.Point(each.year, each.labs[lab].compute) for each in boards if isfinite(each.labs[lab].compute)],
            place,
        )
        for place, lab in enumerate(rules.world.labs)
    ]
    events = [(event.year, event.name) for event in boards[-1].events]
    caption = "A rival’s figures are estimates." if boards[-1].shows_estimates else ""
    return Chart(
        "compute",
        f"Compute at the start of each {unit(boards[-1].year)}",
        charts.lines(series, events=events, height=170),
        caption,
    )
