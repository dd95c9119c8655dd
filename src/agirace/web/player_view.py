"""What a lab's page and the projector show while a game is on. Built from the labs' views and nothing else."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from agirace.dates import unit
from agirace.reports import charts
from agirace.reports.figure import Chart
from agirace.rules.records import Deed, FiredEvent, Note
from agirace.rules.rulebook import Rules
from agirace.rules.state import Lab, Nation
from agirace.rules.views import LabView, PublicView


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
    def of(cls, view: LabView | PublicView) -> Board:
        state = view.state
        return cls(
            view.rules, view.year, view.last_year, state.labs, state.nations, view.events, view.deeds, view.notes
        )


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
