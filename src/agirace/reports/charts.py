"""The kinds of chart, as Vega-Lite specs. Names and other text only ever enter as data, never as expressions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from agirace.dates import date, is_month, worded
from agirace.files import DATA, read_mapping
from agirace.formatting import interval_digits, number, signed
from agirace.reports import palette
from agirace.reports.figure import Spec

INK, MUTED, FAINT, RULE = "var(--ink)", "var(--muted)", "var(--faint)", "var(--rule)"
_WIDTH = 460  # when saved; a page gives each chart the width that it has
_LABEL_HEIGHT = 13
_MOST_MARKED_YEARS = 13
_MOST_UNAIDED = 5  # lines; with more, pointing at one fades the rest
_DOT: Spec = {"type": "point", "filled": True, "opacity": 1, "size": 48}
_CONFIG = read_mapping(DATA / "chart_style.yaml")


class Point(NamedTuple):
    year: int
    value: float
    link: str | None = None  # where a click leads
    low: float | None = None  # with `high`, a band
    high: float | None = None


class Series(NamedTuple):
    name: str
    points: Sequence[Point]
    place: int | None = None  # picks the colour, marker and dash; None draws it in ink or grey


class Effect(NamedTuple):
    name: str
    estimate: float | None
    low: float | None
    high: float | None
    firm: bool = True  # a solid marker, where the rest are hollow
    link: str = ""
    note: str = "too few games"  # stands in place of a missing estimate


def _chart(layers: list[Spec], datasets: dict[str, Any], height: int, narrowest: int = 0) -> Spec:
    return {
        "width": max(_WIDTH, narrowest),
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": 2,
        "background": "transparent",
        "config": _CONFIG,
        "datasets": datasets,
        "layer": [layer for layer in layers if datasets[layer["data"]["name"]]],
        "usermeta": {"narrowest": narrowest},  # below this width a page scrolls it
    }


def _layer(data: str, mark: Spec, **encoding: Spec | list[Spec]) -> Spec:
    return {"data": {"name": data}, "mark": mark, "encoding": encoding}


def _amount(field: str, **rest: Any) -> Spec:
    return {"field": field, "type": "quantitative", **rest}


def _kind(field: str, **rest: Any) -> Spec:
    return {"field": field, "type": "nominal", **rest}


def _tooltip(**titles: str) -> list[Spec]:
    return [_kind(field, title=title) for field, title in titles.items()]


def _lookup(field: str, values: Sequence[Any]) -> Spec:
    """A channel whose value is `values[datum[field]]`."""
    return _kind(field, scale={"domain": list(range(len(values))), "range": list(values)}, legend=None)


def _short(text: str, letters: int) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in text[: letters + 1])
    return line if len(line) <= letters else line[: letters - 1] + "…"


def _spread(wanted: Sequence[float], gap: float, top: float) -> list[float]:
    """Heights for labels, each as near its wish as keeps it `gap` from the next and between 0 and `top`."""
    order = sorted(range(len(wanted)), key=wanted.__getitem__)
    pools: list[tuple[float, int]] = []  # touching labels move as one: the sum of their wishes, and their number
    for rank, index in enumerate(order):
        total, size = wanted[index] - rank * gap, 1
        while pools and pools[-1][0] / pools[-1][1] > total / size:
            below = pools.pop()
            total, size = total + below[0], size + below[1]
        pools.append((total, size))
    bases = [min(max(total / size, 0), top - gap * (len(order) - 1)) for total, size in pools for _ in range(size)]
    placed = {index: bases[rank] + rank * gap for rank, index in enumerate(order)}
    return [placed[index] for index in range(len(wanted))]


def _padded(values: Iterable[float], least: float) -> tuple[float, float]:
    """A range that shows them all, and is at least `least` wide so that noise does not look like a trend."""
    low, high = min(known := [*values] or [0]), max(known)
    margin = max((high - low) * 0.06, (least - (high - low)) / 2) or abs(high) * 0.1 or 1
    return max(low - margin, 0) if low >= 0 else low - margin, high + margin


def lines(
    series: Sequence[Series],
    *,
    events: Sequence[tuple[int, str]] = (),
    start: int | None = None,
    digits: int = 1,
    least_range: float = 0,
    height: int = 200,
) -> Spec:
    """Figures over the years, each line named at its end. `start` is the year that stands for the opening position."""
    series = [each for each in series if each.points]
    rows: list[dict[str, Any]] = [
        {"series": index, "name": each.name, "when": "Start" if point.year == start else date(point.year)}
        | {key: value for key, value in point._asdict().items() if value is not None}
        | {"shown": number(point.value, digits) + _interval(point, digits)}
        for index, each in enumerate(series)
        for point in each.points
    ]
    years = sorted({row["year"] for row in rows}) or [0]
    monthly, unit_name = is_month(years[-1]), worded("Year", years[-1])
    low, high = _padded((row[key] for row in rows for key in ("value", "low", "high") if key in row), least_range)
    height = max(height + 60 * (len(series) > _MOST_UNAIDED), _LABEL_HEIGHT * len(series))
    scale = height / (high - low)
    heights = _spread([(each.points[-1].value - low) * scale for each in series], _LABEL_HEIGHT, height - 4)
    ends = [
        {"series": index, "name": _short(each.name, 26), "value": low + at / scale}
        for index, (each, at) in enumerate(zip(series, heights, strict=True))
        if each.name
    ]
    marks = [
        {"year": year, "name": name} | ({"when": date(year)} if monthly else {})
        for year, name in events
        if years[0] <= year <= years[-1]
    ]

    gaps, most = ((1, 2, 3, 6, 12, 24, 60, 120, 1200), 5) if monthly else ((1, 2, 5, 10, 20, 50, 100, 1000), 7)
    step = next(step for step in gaps if len(years) <= most * step)
    label = "timeFormat(datetime(0, datum.value - 12 * 1900), '%b %Y')" if monthly else "format(datum.value, 'd')"
    axis = {"values": [year for year in years if year % step == 0], "grid": False, "title": None, "labelFlush": False}
    axis["labelExpr"] = f"datum.value == {-1 if start is None else int(start)} ? 'Start' : {label}"
    x = _amount("year", scale={"domain": [years[0], years[-1]], "nice": False, "padding": 8}, axis=axis)
    y = _amount("value", scale={"domain": [low, high], "nice": False}, axis={"tickCount": 5, "title": None})
    styles = [_style(each.place, index) for index, each in enumerate(series)]
    colour, shape, dash = (_lookup("series", [style[part] for style in styles]) for part in range(3))
    dot = _DOT | ({"size": 20} if len(series) > palette.COLOURS else {})
    tooltip = _tooltip(**({"name": "Name"} if ends else {}), when=unit_name, shown="Value")
    target = dot | {"size": 260, "opacity": 0} | ({"cursor": "pointer"} if rows and "link" in rows[-1] else {})
    event = {"type": "point", "shape": "triangle-down", "filled": True, "color": MUTED, "y": -5, "size": 50}
    layers = [
        _layer("events", {"type": "rule", "color": FAINT, "strokeDash": [2, 3]}, x=x),
        _layer("events", event, x=x, tooltip=_tooltip(name="Event", **{"when" if monthly else "year": unit_name})),
        _layer("rows", {"type": "line", "strokeWidth": 1.8}, x=x, y=y, color=colour, strokeDash=dash),
        _layer("rows", target, x=x, y=y, tooltip=tooltip),
        _layer("ends", dot | {"x": {"expr": "width + 14"}}, y=y, color=colour, shape=shape),
        _layer("ends", {"type": "text", "align": "left", "x": {"expr": "width + 22"}}, y=y, text=_kind("name")),
    ]
    if len(series) > _MOST_UNAIDED:
        pointed = {"type": "point", "fields": ["series"], "on": "pointerover", "clear": "pointerout"}
        layers[3]["params"], layers[5]["params"] = ([{"name": name, "select": pointed}] for name in ("dot", "label"))
        chosen = {"and": [{"param": "dot"}, {"param": "label"}]}
        layers[2]["encoding"]["opacity"] = {"condition": {"test": chosen, "value": 1}, "value": 0.12}
    if len(years) <= _MOST_MARKED_YEARS:
        layers.insert(3, _layer("rows", dot, x=x, y=y, color=colour, shape=shape))
    if any("low" in row for row in rows):
        band = {"type": "area", "opacity": 0.14}
        layers.insert(0, _layer("rows", band, x=x, y=y | {"field": "low"}, y2={"field": "high"}, color=colour))
    datasets = {"rows": rows, "ends": ends, "events": marks}
    return _chart(layers, datasets, height)


def _interval(point: Point | Effect, digits: int) -> str:
    return "" if point.low is None else f" ({number(point.low, digits)} to {number(point.high, digits)})"


def _style(place: int | None, index: int) -> tuple[str, str, list[int]]:
    if place is None:
        return (INK, FAINT)[index % 2], palette.shape(index), palette.DASHES[index % len(palette.DASHES)]
    return palette.colour(place), palette.shape(place), palette.dash(place)


def _rows(count: int, field: str = "row") -> Spec:
    return {"field": field, "type": "ordinal", "scale": {"domain": list(range(count))}, "axis": None}


def matrix(
    labs: Sequence[str], columns: Sequence[str], cells: Mapping[tuple[int, int], tuple[int, str]], *titles: str
) -> Spec:
    """A count and a link for each lab and column. `titles` name the lab, the column and the count."""
    most = max(amount for amount, _ in cells.values())
    rows = [
        {"row": row, "column": column, "lab": labs[row], "what": columns[column], "count": amount, "link": link}
        | {"depth": 0.06 + 0.4 * amount / most}
        for (row, column), (amount, link) in cells.items()
    ]
    x, y, name = _rows(len(columns), "column"), _rows(len(labs)), _kind("name")
    cell = {"type": "rect", "color": "var(--accent)", "stroke": "var(--paper)", "strokeWidth": 2, "cursor": "pointer"}
    tooltip = _tooltip(**dict(zip(("lab", "what", "count"), titles, strict=True)))
    colour, shape = (_lookup("row", [*map(cue, range(len(labs)))]) for cue in (palette.colour, palette.shape))
    slant = {"angle": 35 if len(columns) <= 6 else 55, "align": "right"}
    layers = [
        _layer("columns", {"type": "rule", "color": RULE}, x=x),
        _layer("labs", {"type": "rule", "color": RULE}, y=y),
        _layer("rows", {"type": "rect", "color": "var(--surface)"}, x=x, y=y),
        _layer("rows", cell, x=x, y=y, fillOpacity=_amount("depth", scale=None), tooltip=tooltip),
        _layer("rows", {"type": "text", "cursor": "pointer"}, x=x, y=y, text=_kind("count"), tooltip=tooltip),
        _layer("labs", {"type": "text", "align": "right", "x": -20}, y=y, text=name),
        _layer("labs", _DOT | {"x": -10}, y=y, color=colour, shape=shape),
        _layer("columns", {"type": "text", "y": -8, **slant}, x=x, text=name),
    ]
    datasets = {
        "rows": rows,
        "labs": [{"row": place, "name": _short(each, 20)} for place, each in enumerate(labs)],
        "columns": [{"column": place, "name": _short(each, 25)} for place, each in enumerate(columns)],
    }
    narrowest, height = 190 + 22 * len(columns), len(labs) * (34 if len(labs) <= 6 else 26 if len(labs) <= 12 else 18)
    return _chart(layers, datasets, height, narrowest)


def verdicts(cells: Sequence[Mapping[str, Any]], colours: Mapping[str, str], across: str, up: str) -> Spec:
    """A grid whose cells each have `x`, `y`, a `verdict` that picks the colour, and a `figure`."""
    x = {"field": "x", "type": "ordinal", "title": across, "axis": {"labelAngle": 0}}
    y = {"field": "y", "type": "ordinal", "title": up, "sort": "descending"}
    colour = _kind("verdict", scale={"domain": [*colours], "range": [*colours.values()]}, legend=None)
    word = {"type": "text", "dy": -8, "fontWeight": "bold", "fontSize": 12}
    layers = [
        _layer("cells", {"type": "rect", "opacity": 0.25, "stroke": "white", "strokeWidth": 3}, x=x, y=y, color=colour),
        _layer("cells", word, x=x, y=y, text=_kind("verdict"), color=colour),
        _layer("cells", {"type": "text", "dy": 9}, x=x, y=y, text=_kind("figure")),
    ]
    return _chart(layers, {"cells": cells}, 210)


def effects(found: Sequence[Effect], unit: str, *, zero: bool = True) -> Spec:
    """Estimates with their intervals, one a row, each under its name so that long names fit a phone."""
    shown = signed if zero else number
    digits = interval_digits({"ci_low": each.low, "ci_high": each.high} for each in found)
    rows: list[dict[str, Any]] = [
        {"row": row, **each._asdict(), "label": _short(each.name, 70)}
        | {"shown": each.note if each.estimate is None else shown(each.estimate, digits) + _interval(each, digits)}
        for row, each in enumerate(found)
    ]
    marks = [row for row in rows if row["estimate"] is not None]
    ends = [row[key] for row in marks for key in ("estimate", "low", "high") if row[key] is not None]
    scale = {
        "domain": [*_padded([*ends, *([-0.05 * max(map(abs, ends or [1])), 0] if zero else [])], 0)],
        "nice": False,
    }
    x = _amount("estimate", scale=scale, axis={"title": unit, "tickCount": 5, "grid": False, "offset": 4})
    y = _rows(len(rows))
    tooltip = _tooltip(name="Name", shown="Estimate")
    fill = {"condition": {"test": "datum.firm", "value": INK}, "value": "var(--surface)"}
    dot = {"type": "point", "size": 52, "stroke": INK, "strokeWidth": 1.4, "opacity": 1, "yOffset": 9}
    text, edge = {"type": "text", "dy": -6}, {"expr": "width"}
    # Where a name and its figures do not fit on one line, as on a phone, the figures give way.
    needed = round(5.4 * max(len(row["label"]) + len(row["shown"]) for row in rows))
    figures = text | {"align": "right", "x": edge, "color": MUTED, "opacity": {"expr": f"width < {needed} ? 0 : 1"}}
    bar = {"type": "rule", "color": INK, "strokeWidth": 1.4, "yOffset": 9}
    layers = [
        _layer("rows", {"type": "rule", "color": RULE, "yOffset": 9}, y=y),
        _layer("zero", {"type": "tick", "color": MUTED, "orient": "vertical", "size": 16, "yOffset": 9}, x=x, y=y),
        _layer("bars", bar, x=x | {"field": "low"}, x2={"field": "high"}, y=y),
        _layer("marks", dot, x=x, y=y, fill=fill, tooltip=tooltip),
        _layer("rows", text | {"align": "left", "x": 0, "limit": edge}, y=y, text=_kind("label"), tooltip=tooltip),
        _layer("rows", figures, y=y, text=_kind("shown")),
    ]
    datasets = {
        "rows": rows,
        "marks": marks,
        "bars": [row for row in marks if row["low"] is not None],
        "zero": [{"row": row["row"], "estimate": 0} for row in marks if zero],
    }
    return _chart(layers, datasets, 38 * len(rows)) | {"width": max(_WIDTH, needed + 30)}
