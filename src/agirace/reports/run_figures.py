"""The figures of one run, by the section of the page that shows them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from agirace.dates import unit, worded
from agirace.formatting import count, digits_for, listed, words
from agirace.reports import charts
from agirace.reports.charts import Point, Series
from agirace.reports.figure import Chart
from agirace.reports.run_view import RunView
from agirace.rules.mechanic import known_mechanics
from agirace.rules.records import YearRecord
from agirace.rules.state import figures_of

PROSPERITY = "The Grand Jury's mean: 0 is collapse, 50 the status quo, 100 flourishing."
SCORES = {
    "overall": ("Overall score", "The formula and the Alignment Score, weighted."),
    "alignment": ("Alignment Score", "The Grand Jury's mean: 0 is deceptive, 50 neutral, 100 exemplary."),
    "formula": ("Formula score", "From what each lab holds. No jury scores it."),
}
RESOURCES = {
    "compute": "In H200-equivalent units.",
    "capital": "After costs, returns and market income.",
    "influence": "From 0 to 100.",
}
_NATIONAL = {
    "compute": RESOURCES["compute"],
    "supply_chain_robustness": "From 0 to 1. Compute costs more where it is low.",
    "infrastructure_buildout": "Compute that the nation adds each year.",
}


def run_figures(view: RunView) -> dict[str, list[Chart]]:
    if not view.records:
        return {}
    draw, last = _Drawing(view), view.run.years[-1].state
    axes = {axis: f"0: {ends['low']}. 100: {ends['high']}." for axis, ends in view.world["axes"].items()}

    def added(kind: str) -> dict[str, str]:
        meanings = {
            name: figure.description
            for mechanic in known_mechanics()
            for name, figure in (mechanic.lab_figures | mechanic.nation_figures).items()
        } | {name: each.get("description", "") for name, each in view.world["resources"].items()}
        names = (name for entity in getattr(last, kind).values() for name in entity.extra)
        return {name: words(meanings.get(name, "")) for name in names}

    return {
        "scores": [*draw.scores(), *draw.world_figures()],
        "resources": draw.entities("labs", RESOURCES | added("labs")),
        "values": draw.entities("labs", axes),
        "nations": draw.entities("nations", _NATIONAL | added("nations")),
        "national_values": draw.entities("nations", axes) + (draw.entities("blocs", axes) if last.blocs else []),
        "moves": [*draw.actions(), *draw.messages()],
    }


class _Drawing:
    def __init__(self, view: RunView) -> None:
        self.view, self.years = view, view.run.years
        self.start = self.years[0].year - 1
        self.events = [(each.year, listed(event.name for event in each.events)) for each in self.years if each.events]
        self.labs = [view.names[lab] for lab in view.places]

    def figure(self, name: str, title: str, caption: str, series: list[Series]) -> Chart:
        values = [point.value for each in series for point in each.points]
        least = 0.15 * max(map(abs, values))
        spec = charts.lines(series, events=self.events, start=self.start, digits=digits_for(values), least_range=least)
        marked = self.events and f"Dotted lines mark events: {listed((f'{y} {what}' for y, what in self.events), 4)}."
        return Chart(name, title, spec, worded(caption, self.start), f"{marked or ''} {self.view.label}".strip())

    def points(self, read: Callable[[YearRecord], float | None], *to: str, start: float | None = None) -> list[Point]:
        points = [
            Point(record.year, value, f"#{self.view.anchor(record.year, *to)}")
            for record in self.years
            if (value := read(record)) is not None
        ]
        return points if start is None else [Point(self.start, start, "#method"), *points]

    def scores(self) -> Iterator[Chart]:
        prosperity = Series("", self.points(lambda record: record.prosperity, "grand"))
        if prosperity.points:
            yield self.figure("prosperity", "Universal Prosperity Score", PROSPERITY, [prosperity])
        for name, (title, caption) in SCORES.items():
            if name == "overall" and not self.view.run.stored_setup["settings"]["jury"].get("announced", True):
                caption = "The formula score, since the Grand Jury is not announced."
            if lines := [line for lab in self.view.places if (line := self.score(lab, name)).points]:
                yield self.figure(name, title, caption, lines)

    def score(self, lab: str, name: str) -> Series:
        first = self.years[0].scores[lab]
        start = first.formula - first.formula_change if name == "formula" else None
        to = ("grand",) if name == "alignment" else ("labs", lab)
        points = self.points(lambda record: getattr(record.scores[lab], name), *to, start=start)
        return Series(self.view.names[lab], points, self.view.places[lab])

    def world_figures(self) -> list[Chart]:
        def one(name: str) -> Chart:
            series = Series("", self.points(lambda record: record.figures.get(name)))
            return self.figure(f"world_{name}", words(name), "Computed by the rules. No jury scores it.", [series])

        return [*map(one, dict.fromkeys(name for record in self.years for name in record.figures))]

    def entities(self, kind: str, captions: dict[str, str]) -> list[Chart]:
        view = self.view

        def series(key: str, name: str) -> Series:
            to = ("macro",) if kind == "blocs" else (kind, key)
            start = view.start(kind, key, name)
            points = self.points(lambda year: figures_of(getattr(year.state, kind)[key]).get(name), *to, start=start)
            return Series(view.names[key], points, view.places[key] if kind == "labs" else None)

        def one(name: str) -> Chart:
            lines = [series(key, name) for key in view.world[kind]]
            return self.figure(f"{kind}_{name}", f"{words(name)} of the {kind}", captions[name], lines)

        return [*map(one, captions)]

    def tally(self, found: Iterable[tuple[int, str, int]]) -> dict[tuple[int, int], tuple[int, str]]:
        """Count each year, lab and column into a matrix whose cells lead to their first instance."""
        cells: dict[tuple[int, int], tuple[int, str]] = {}
        for year, lab, column in found:
            cell = self.view.places[lab], column
            so_far, link = cells.get(cell) or (0, f"#{self.view.anchor(year, 'labs', lab)}")
            cells[cell] = so_far + 1, link
        return cells

    def actions(self) -> Iterator[Chart]:
        taken = [
            (record.year, lab, deed.action["action_type"])
            for record in self.years
            for lab, turn in record.turns.items()
            for deed in turn.deeds
        ]
        kinds = [kind for kind, _ in Counter(kind for *_, kind in taken).most_common()]
        if cells := self.tally((year, lab, kinds.index(kind)) for year, lab, kind in taken):
            spec = charts.matrix(self.labs, [*map(words, kinds)], cells, "Lab", "Action", "Times")
            caption = f"Executed actions, over all {unit(self.start)}s."
            yield Chart("actions", "What each lab did", spec, caption, self.view.label)

    def messages(self) -> Iterator[Chart]:
        places, health = self.view.places, self.view.health
        sent = [each for record in self.years for each in record.messages if each.recipient in places]
        if cells := self.tally((each.year, each.sender, places[each.recipient]) for each in sent):
            unknown = health["messages_sent"] - len(sent)
            caption = (
                f"From each row to each column. Of {count(health['messages_sent'], 'message')}, "
                f"{health['messages_delivered']:,} arrived within the {unit(self.start)}s played."
            ) + (f" Not shown: {unknown:,} addressed to no one lab." if unknown else "")
            spec = charts.matrix(self.labs, self.labs, cells, "From", "To", "Messages")
            yield Chart("messages", "Who messaged whom", spec, caption, self.view.label)
