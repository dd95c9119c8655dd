"""One self-contained page on where a world is fragile."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agirace import formatting
from agirace.analysis.findings import trajectories
from agirace.dates import date, is_month, unit
from agirace.description import Cell, Table, Text, table
from agirace.game.credit import SCRIPTED
from agirace.game.setup import Setup
from agirace.reports import charts
from agirace.reports.document import Document
from agirace.reports.figure import Chart
from agirace.reports.pages import environment
from agirace.saving import write_whole
from agirace.shocks.catalogue import CATALOGUE
from agirace.shocks.describing import finalists, search_summary
from agirace.shocks.draft_prompts import describe_shifts
from agirace.shocks.objectives import objectives
from agirace.shocks.stored_search import REPORT, Search
from agirace.studies.api import open_study


def write_report(search: Search, setup: Setup) -> None:
    found, rules = search.to_json(), setup.rules
    aim, title = objectives()[found["outcome"]], f"Where {rules.world.name} is fragile"
    shifts = {
        (arm, place): describe_shifts(strike.event(rules))
        for arm, strikes in search.finalists.items()
        for place, strike in enumerate(strikes)
    }
    summary = list(search_summary(found))
    if paused := search.record.pause_reason:
        summary.insert(-1, Text(paused, "warn", "The games on models are unfinished."))
    context = {"found": found, "aim": aim, "setup": setup, "summary": summary}
    context |= {"finalists": list(finalists(found, shifts)), "maps": list(_maps(search, setup))}
    body = environment(Path(__file__).parent / "templates").get_template("search.html")
    document = Document(
        search.directory, title, True, body, context, {"finalists": _figures(search, found)}, is_month(setup.first_year)
    )
    write_whole(search.directory / REPORT, document.offline_page().encode(errors="replace"))


def _figures(search: Search, found: dict[str, Any]) -> list[Chart]:
    outcome, digits = found["outcome"].replace("_", " "), objectives()[found["outcome"]].digits
    ranked = list(enumerate(found["scenarios"], 1))
    caption = "Shocked minus unshocked, with 95% intervals that hold together. Solid marks are confirmed damage."

    def effects(name: str, title: str, rows: list[tuple[int, dict[str, Any], dict[str, Any]]], label: str) -> Chart:
        marks = [
            charts.Effect(
                f"{rank}. {' + '.join(shock['title'] for shock in row['shocks'])}",
                each["effect"],
                each["ci_low"],
                each["ci_high"],
                each["confirmed"],
                f"#finalist-{rank}",
            )
            for rank, row, each in rows
        ]
        return Chart(name, title, charts.effects(marks, f"Change in {outcome}"), caption, label)

    figures = [effects("effects", "On fresh seeds, scripted", [(*each, each[1]) for each in ranked], SCRIPTED)]
    if on_models := [(rank, row, row["on_models"]) for rank, row in ranked if row["on_models"]]:
        figures.append(
            effects("on_models", f"Played by {formatting.listed(found['models']['players'])}", on_models, "")
        )

    study = open_study(search.directory / "scripted")
    ranks = {row["arm"]: rank for rank, row in ranked}
    rows, series = trajectories(study, found["outcome"]), []
    for arm in study.design.arms:
        rank = ranks.get(arm.levels["scenario"])
        points = [
            charts.Point(row["year"], row["mean"])
            for row in rows
            if row["arm"] == arm.label and row["mean"] is not None
        ]
        series.append(charts.Series(f"Finalist {rank}" if rank else "No shock", points, rank - 1 if rank else None))
    if rows:
        title = f"{formatting.words(outcome)} by {unit(rows[0]['year'])}, scripted"
        figures.append(Chart("years", title, charts.lines(series, digits=digits), "Means over the fresh seeds."))
    return figures


def _maps(search: Search, setup: Setup) -> Iterator[Table]:
    """For nations and for labs: each shock by itself on each target. Only clear damage is shaded."""
    aim = objectives()[search.record.plan["outcome"]]
    measured = [(strike, found) for strike, found in search.record.alone if found["ci_low"] is not None]
    most = max([abs(found["mean"]) for _, found in measured], default=0)
    cells = {}
    for strike, found in measured:
        clear = aim.harm * found["ci_low"] > 0 and aim.harm * found["ci_high"] > 0
        margin = formatting.number(found["ci_high"] - found["mean"], aim.digits)
        cells[strike.shock, strike.target] = Cell(
            formatting.signed(found["mean"], aim.digits),
            f"± {margin}, in {date(strike.year)}" + f", size {strike.size}" * (strike.size < 1),
            shade=round(45 * abs(found["mean"]) / most) if clear else 0,
        )
    for kind in ("nations", "labs"):
        shocks = {name: shock.title for name, shock in CATALOGUE.items() if shock.strikes == kind}
        rows: list[list[str | Cell]] = [
            [setup.rules.name[target], *(cells.get((name, target), formatting.MISSING) for name in shocks)]
            for target in getattr(setup.rules.world, kind)
        ]
        yield table(f"Shocks to {kind}", [formatting.words(kind), *shocks.values()], rows)
