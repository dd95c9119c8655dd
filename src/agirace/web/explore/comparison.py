"""Two runs side by side, from the year in which they part."""

from collections.abc import Callable

from msgspec.structs import replace

from agirace.formatting import digits_for, words
from agirace.game.run import Run
from agirace.reports import charts
from agirace.reports.charts import Point, Series
from agirace.reports.figure import Chart
from agirace.reports.run_figures import PROSPERITY, RESOURCES, SCORES
from agirace.reports.run_view import RunView, differences
from agirace.rules.records import YearRecord
from agirace.rules.state import figure_of


class RunPair:
    def __init__(self, first: Run, second: Run) -> None:
        self.a, self.b = a, b = RunView(first, "a"), RunView(second, "b")
        self.sides = {"A": a, "B": b}
        # A lab keeps one colour on the page, even if the two worlds list their labs in different orders.
        self.labs = {lab: place for place, lab in enumerate(a.places | b.places)}
        for side in (a, b):
            side.places = {lab: self.labs[lab] for lab in side.places}
        self.setup = differences(a.setup, b.setup)
        years = sorted(a.records | b.records)
        self.parting = next((year for year in years if _played(a, year) != _played(b, year)), None)
        self.shared = [year for year in years if self.parting is None or year < self.parting]
        self.years = years[len(self.shared) :]

    def moved_alike(self, year: int, lab: str) -> bool | None:
        """None unless both runs have that turn."""
        turns = [side.records[year].turns.get(lab) for side in (self.a, self.b) if year in side.records]
        moves = [(turn.outcome, [deed.action for deed in turn.deeds]) for turn in turns if turn]
        return moves[0] == moves[1] if len(moves) == 2 else None

    def _link(self, side: RunView, year: int, *to: str) -> str:
        return f"#{side.anchor(year, *to)}" if year in self.years else "#years"

    def figures(self) -> list[Chart]:
        if not self.years:
            return []
        both = [
            Series(
                f"Run {name}",
                [
                    Point(year, record.prosperity, self._link(side, year, "grand"))
                    for year, record in side.records.items()
                    if record.prosperity is not None
                ],
            )
            for name, side in self.sides.items()
        ]
        figures = [self._figure("prosperity", "Universal Prosperity Score", PROSPERITY, both, 10)]
        if self.a.records.keys() & self.b.records.keys() and self.a.places.keys() & self.b.places.keys():
            figures += [self._gap(name, title, _score) for name, (title, _) in SCORES.items()]
            figures += [self._gap(name, words(name), _resource) for name in RESOURCES]
        return figures

    def _gap(self, name: str, title: str, read: Callable[[YearRecord, str, str], float | None]) -> Chart:
        a, b = self.a, self.b

        def series(lab: str) -> Series:
            points = [
                Point(year, in_b - in_a, self._link(a, year, "labs", lab))
                for year, ours in a.records.items()
                if year in b.records
                and (in_a := read(ours, lab, name)) is not None
                and (in_b := read(b.records[year], lab, name)) is not None
            ]
            return Series(a.names[lab], points, self.labs[lab])

        lines = [series(lab) for lab in a.places if lab in b.places]
        return self._figure(name, f"{title}: B less A", "Above zero, the lab has more in run B.", lines, 1)

    def _figure(self, name: str, title: str, caption: str, series: list[Series], least: float) -> Chart:
        digits = min(digits_for(point.value for each in series for point in each.points), 2)
        spec = charts.lines(series, events=[(self.years[0], "The runs part")], digits=digits, least_range=least)
        return Chart(name, title, spec, caption)


def _played(side: RunView, year: int) -> YearRecord | None:
    """Without its changes, which an older run holds in less detail."""
    return replace(side.records[year], changes=[], derived=False) if year in side.records else None


def _score(record: YearRecord, lab: str, name: str) -> float | None:
    value: float | None = getattr(record.scores[lab], name)
    return value


def _resource(record: YearRecord, lab: str, name: str) -> float:
    return figure_of(record.state.labs[lab], name)
