"""The figures of a study, by the section of the page that shows them. Every number comes from its analysis."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from agirace.analysis.describing import name_of_test, outcome_title, part_of
from agirace.analysis.design import ROTATION
from agirace.analysis.findings import trajectories
from agirace.analysis.script_effects import which_test
from agirace.analysis.study import Study
from agirace.analysis.summaries import ALWAYS
from agirace.formatting import digits_for, listed, unplaced
from agirace.reports import charts
from agirace.reports.charts import Effect, Point, Series
from agirace.reports.figure import Chart, Spec

Row = dict[str, Any]
MOST_ROWS = 24  # in one figure; the tables hold them all
_MOST_BANDS = 4  # arms in one figure, beyond which each factor gets its own
_PLACES = [2, 0, 3, 1, *range(4, MOST_ROWS)]  # in the palette: a pair of arms is blue and orange
_MARKERS = "Bars are 95% intervals; a solid marker has a corrected p below 0.05."


def study_figures(study: Study) -> dict[str, list[Chart]]:
    draw = _Drawing(study)
    crossed = " A × marks an interaction." * any(not part_of(draw.found, row) for row in draw.found["interactions"])
    return {
        "effects": [*draw.tests("effects", f"Each level minus its reference.{crossed}", "factor", "interaction")],
        "assumptions": [
            *draw.tests("assumptions", "From the bottom of each range to its top, largest first.", "assumption")
        ],
        "rotation": [
            *draw.responses(),
            *draw.rotation(),
            *draw.tests("rotation", "Each minus the first, in the same games.", "model", "seat"),
        ],
        "means": [*draw.means()],
        "trajectories": [*draw.trajectories()],
    }


class _Drawing:
    def __init__(self, study: Study) -> None:
        self.study, self.found, self.outcomes = study, study.to_json(), study.design.outcomes
        self._names: set[str] = set()
        done, size = self.found["finished"], self.found["runs"]
        self.label = f"{study.scripted_note} {f'Only {done:,} of {size:,} games are finished.' * (done < size)}".strip()

    def figure(self, name: str, title: str, caption: str, spec: Spec) -> Chart:
        """Its name becomes a file's, so it is made safe and unique."""
        name = re.sub(r"[^a-z0-9]+", "_", unplaced(name).lower()).strip("_")[:80]
        name += f"_{len(self._names)}" * (name in self._names)
        self._names.add(name)
        return Chart(name, title, spec, caption, self.label)

    def rows(self, name: str, title: str, caption: str, rows: list[Effect], unit: str, zero: bool) -> Iterator[Chart]:
        if any(row.estimate is not None for row in rows):
            caption += f" The first {MOST_ROWS} of {len(rows):,}." * (len(rows) > MOST_ROWS)
            yield self.figure(name, title, caption, charts.effects(rows[:MOST_ROWS], unit, zero=zero))

    def tests(self, section: str, caption: str, *kinds: str) -> Iterator[Chart]:
        for name in self.outcomes:
            tests = [
                row
                for row in (*self.found["contrasts"], *self.found["interactions"])
                if row["outcome"] == name and row["kind"] in kinds and not part_of(self.found, row)
            ]
            rows = [*map(_effect, tests)]
            beside = [
                Effect(f"Script {row['script'].partition(':')[2]}, {name_of_test(test)}", *_figures(row), False)
                for test in tests
                for row in self.found["script_effects"]
                if test["kind"] == "factor" and which_test(row) == which_test(test)
            ]
            scripts = " A row marked Script is a fixed script in the models' seats, not a model." * bool(beside)
            title, text = f"{outcome_title(name)}: effects", f"{caption} {_MARKERS}{scripts}"
            yield from self.rows(f"{section} {name}", title, text, rows + beside, "Difference", True)

    def responses(self) -> Iterator[Chart]:
        for name, kind in product(self.outcomes, ("model", "seat")):
            own = [row for row in self.found["simple_effects"] if (row["outcome"], row["other_factor"]) == (name, kind)]
            title, caption = f"{outcome_title(name)}: effects by {kind}", f"Each {kind}'s own response. {_MARKERS}"
            yield from self.rows(f"responses {kind} {name}", title, caption, [*map(_effect, own)], "Difference", True)

    def rotation(self) -> Iterator[Chart]:
        for name, (kind, over) in product(self.outcomes, (("model", "seats"), ("seat", "models"))):
            rows = [_mean(row[kind], row, "#tests") for row in self.found[f"by_{kind}"] if row["outcome"] == name]
            if len(rows) > 1:
                title = f"{outcome_title(name)}, by {kind}"
                caption = f"The mean over all {over}, with its 95% interval."
                yield from self.rows(f"{kind}s {name}", title, caption, rows, "Mean", False)

    def means(self) -> Iterator[Chart]:
        arms = self.found["arms"]
        for name in self.outcomes if len(arms) > 1 and list(self.found["factors"]) != [ROTATION] else ():
            rows = [_mean(arm["arm"], arm["outcomes"][name], f"#arm-{place}") for place, arm in enumerate(arms, 1)]
            caption = "Each arm's mean, with its 95% interval. Arms are paired, so judge differences by the effects."
            yield from self.rows(f"means {name}", f"{outcome_title(name)}, by arm", caption, rows, "Mean", False)

    def trajectories(self) -> Iterator[Chart]:
        factors = [name for name in self.found["factors"] if name != ROTATION]
        few = len(factors) > 1 and len(self.found["arms"]) <= _MOST_BANDS
        groupings: list[str | None] = ["arm"] if few else [*factors] or [None]
        # "mean prosperity" and "prosperity" have the same course over the years.
        courses = {re.sub(r"(?i)^(mean|average|final) ", "", name): name for name in (*self.outcomes[::-1], ALWAYS)}
        for course, name in sorted(courses.items(), key=lambda pair: [*self.outcomes, ALWAYS].index(pair[1])):
            for by in groupings if name not in self.study.design.own_outcomes else ():
                yield from self.trajectory(course, name, by)

    def trajectory(self, course: str, name: str, by: str | None) -> Iterator[Chart]:
        points: dict[str, list[Point]] = {}
        for row in trajectories(self.study, name, by):
            line = points.setdefault(row["arm"], [])
            if row["ci_low"] is not None:
                line.append(Point(row["year"], row["mean"], "#arms", row["ci_low"], row["ci_high"]))
        names = {arm["arm"]: ", ".join(arm["levels"].values()) for arm in self.found["arms"] if by == "arm"}
        series = [
            Series(unplaced(names.get(arm, arm)) if by else "", line, _PLACES[place] if by else None)
            for place, (arm, line) in enumerate(list(points.items())[:MOST_ROWS])
        ]
        if values := [point.value for each in series for point in each.points]:
            grouped = listed(self.found["factors"]) if by == "arm" else by
            caption = f"Each {self.found['methods'].get('unit', 'year')}'s mean over finished games, with its 95% band."
            caption += f" The first {MOST_ROWS} of {len(points)} levels." * (len(points) > MOST_ROWS)
            spec = charts.lines(series, digits=digits_for(values))
            title = outcome_title(course) + (f", by {grouped}" if by else "")
            yield self.figure(f"years {course} {by or ''}", title, caption, spec)


def _figures(row: Row) -> tuple[float | None, float | None, float | None]:
    return row["estimate"], row["ci_low"], row["ci_high"]


def _effect(row: Row) -> Effect:
    return Effect(name_of_test(row), *_figures(row), row["significant"], "#tests")


def _mean(name: str, row: Row, link: str) -> Effect:
    """One or two games have a mean, but no interval says how little it means."""
    mean = None if row["ci_low"] is None else row["mean"]
    return Effect(unplaced(name), mean, row["ci_low"], row["ci_high"], True, link)
