"""What a lab's page and the projector show while a game is on. Built from the labs' views and nothing else."""

from collections.abc import Collection, Iterator, Sequence
from math import isfinite, nan
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from agirace.formatting import signed, words
from agirace.mechanics.contracts.actions import ShareHardware
from agirace.mechanics.fog import Fog
from agirace.mechanics.supply import Supply
from agirace.reports import charts
from agirace.reports.figure import Chart
from agirace.rules.classic import DiminishCompetitor
from agirace.rules.records import Deed, FiredEvent, Note
from agirace.rules.rulebook import Rules
from agirace.rules.state import Lab, Nation, figure_of
from agirace.rules.views import LabView


class Movement(NamedTuple):
    figure: str
    before: float
    after: float
    causes: list[str]


def movements(before: LabView, after: LabView) -> Iterator[Movement]:
    """How a lab's own figures moved from one year's opening to the next, and why."""
    rules, me, turn = after.rules, after.me.id, after.last_turn
    assert turn is not None
    for figure in [*rules.lab_figures, *rules.world.axes]:
        known = [
            (-getattr(deed, figure), f"paid for “{words(deed.action['action_type'])}”")
            for deed in turn.deeds
            if figure in ("capital", "influence")
        ]
        known += [(turn.income, "market income")] if figure == "capital" else []
        known += [
            (each.shifts.get(me, {}).get(figure, 0), each.name) for each in after.events if each.year == after.year
        ]
        start, end = figure_of(before.me, figure), figure_of(after.me, figure)
        known.append((end - start - sum(amount for amount, _ in known), _other_causes(after, figure)))
        if causes := [f"{signed(amount).removesuffix('.0')} {cause}" for amount, cause in known if abs(amount) >= 0.05]:
            yield Movement(figure, start, end, causes)


def _other_causes(view: LabView, figure: str) -> str:
    """A view gives no amounts for these, so they are named together."""
    rules, me = view.rules, view.me
    aimed = [(lab, deed) for lab, deeds in view.deeds.items() for deed in deeds if deed.action.get("target") == me.id]
    if figure in me.values:
        authors = dict.fromkeys(lab for lab, deed in aimed if deed.action.get("value_axis") == figure)
        causes = ["your narrative" if lab == me.id else f"{rules.name[lab]}’s narrative" for lab in authors]
        gap = view.state.nations[me.nation].values[figure] - me.values[figure]
        # A narrative's cause is shared only where the gap is wide enough for the tether to have had a part.
        if rules.settings.values.tether and (not causes or rules.tether_step[min(abs(gap) + 1, 100)]):
            causes.append("drift toward your nation’s values")
        return " and ".join(causes) or "by the game’s other rules"
    causes = [
        f"from “{words(name)}”"
        for name in {deed.action["action_type"]: 0 for deed in view.deeds[me.id] if "amount" in deed.action}
        if name.endswith(f"_{figure}")
    ]
    if figure == "influence":
        rivals = dict.fromkeys(
            lab for lab, deed in aimed if deed.action["action_type"] == DiminishCompetitor.action_type
        )
        causes += [f"from {rules.name[lab]}’s move against you" for lab in rivals]
    gifts = [lab for lab, deed in aimed if deed.action["action_type"] == ShareHardware.action_type]
    if figure == "compute":
        causes += [f"from {rules.name[lab]}’s hardware" for lab in dict.fromkeys(gifts)]
        shared = any(deed.action["action_type"] == ShareHardware.action_type for deed in view.deeds[me.id])
        causes += ["less the hardware that you gave"] * shared
    if figure_of(me, figure) >= (limit := rules.lab_figures[figure].maximum):
        causes.append(f"{'within' if causes else 'lost above'} the limit of {limit:g}")
    if figure == "compute" and any(isinstance(mechanic, Supply) for mechanic in rules.mechanics):
        causes.append(f"{'less' if causes else 'from'} chips wearing out")
    owner = next((mechanic.name for mechanic in rules.mechanics if figure in mechanic.lab_figures), "game’s other")
    return ", ".join(causes or [f"by the {owner} rules"])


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
    def is_foggy(self) -> bool:
        return any(isinstance(mechanic, Fog) for mechanic in self.rules.mechanics)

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
    caption = "A rival’s figures are estimates." if boards[-1].is_foggy else ""
    return Chart(
        "compute", "Compute at the start of each year", charts.lines(series, events=events, height=170), caption
    )
