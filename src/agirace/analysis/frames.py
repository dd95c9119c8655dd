"""Tidy tables of a run or a study, some games at a time, and their files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from agirace.analysis.conduct import conduct
from agirace.analysis.rows import COLUMNS, GAME_COLUMNS, YEARLY, Row, call_row, columns_of
from agirace.analysis.study import Study
from agirace.dates import is_month, iso
from agirace.errors import BadInput
from agirace.game.credit import deciders
from agirace.game.journal import STUDY_FILE
from agirace.game.results import health, totals
from agirace.game.run import Run
from agirace.rules.mechanic import Table, known_mechanics, load_plugins
from agirace.rules.names import qualified
from agirace.runs.workers import on_all_cores

_LAB_YEARS_AT_ONCE = 1000
_CALLS_AT_ONCE = 2000
_LINES = msgspec.json.Encoder().encode_lines
_HEALTH = (
    *("messages_sent", "messages_delivered", "messages_cut", "replies_asked_again", "replies_repaired", "revisions"),
    *("abstentions", "refusals", "unreadable_turns", "forfeits"),
)
_KEYS = {"game": str, "year": int, "shared": bool}
_SCHEMAS = {"games": {"game": str} | GAME_COLUMNS} | {name: _KEYS | columns for name, columns in COLUMNS.items()}
_SCHEMAS["conduct"] = {"game": str, "lab": str, "measure": str, "value": float}
_GAME_TAKEN = {"game", "replicate", "arm", "scripted", *GAME_COLUMNS, *_HEALTH}
# What a spreadsheet would take for a formula, and the numbers that are safe to leave.
_FORMULA, _NUMBER = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])", r"^[+-]?\d+(\.\d+)?$"


class _Listed(NamedTuple):
    """A game, before it is read."""

    names: Row
    measured: Row
    folder: Path | None  # None where it has not begun


class _Packed(NamedTuple):
    """Rows as JSON, which reaches polars, and another process, several times faster than Python's objects."""

    lines: bytes
    added: dict[str, list[Any]]  # the columns that a world or a study brings


def schemas() -> dict[str, dict[str, type]]:
    """The columns of every table: the game's own, and those that mechanics bring."""
    load_plugins()
    found = dict(_SCHEMAS)
    for table in _brought():
        if table.name in (*found, "contrasts") or not table.name.isidentifier():
            raise BadInput(f"the table '{table.name[:80]}' needs a name of its own, in one word. Rename it.")
        found[table.name] = _KEYS | columns_of(table.columns)
    return found


def _brought() -> list[Table]:
    return [table for mechanic in known_mechanics() for table in mechanic.tables]


def parts(directory: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each table's name and next rows. Every row says which game it is from, and whether a script sat in that game."""
    study = Study(directory) if (directory / STUDY_FILE).is_file() else None
    games = list(_of_study(study)) if study else [_Listed({"game": directory.resolve().name}, {}, directory)]
    size = max(len(arm.setup["world"]["labs"]) * arm.setup["years"] for arm in study.design.arms) if study else 1
    calls = [sum(used["calls"] for used in each.usage.values()) for each in study.summaries.values()] if study else []
    step, columns = max(1, min(_LAB_YEARS_AT_ONCE // size, _CALLS_AT_ONCE // max([1, *calls]))), schemas()
    jobs = [partial(_read, games[start : start + step]) for start in range(0, len(games), step)]
    for labels, tables in on_all_cores(jobs):
        named = pl.DataFrame(labels, schema_overrides={"scripted": pl.Boolean})
        for name, packed in tables.items():
            yield name, _labelled(named, dated(_frame(packed, columns[name])))
    if study and not (contrasts := study.contrasts()).is_empty():
        yield "contrasts", contrasts


def _read(games: list[_Listed]) -> tuple[list[Row], dict[str, _Packed]]:
    columns = schemas()
    rows: dict[str, list[Row]] = {name: [] for name in columns}
    labels = []
    for names, measured, folder in games:
        run = Run.open(folder) if folder else None
        labels.append(names | {"scripted": run and run.scripted})
        rows["games"].append({"game": names["game"]} | _game_row(run) | measured)
        if run:
            _add_rows(rows, names, run)
    return labels, {name: _pack(found, columns[name]) for name, found in rows.items()}


def _of_study(study: Study) -> Iterator[_Listed]:
    design, taken = study.design, _GAME_TAKEN.union(*schemas().values())
    # Final prosperity and the years played are columns already, with the same meaning.
    outcomes = {
        f"outcome_{name}" if name in (*_GAME_TAKEN, *design.factors) else name: name
        for name in design.outcomes
        if name not in ("prosperity", "years_played")
    }
    for game, listed in zip(design.games(), study.games(), strict=True):
        levels = {f"factor_{name}" if name in taken else name: level for name, level in listed.levels.items()}
        names = {"game": listed.name, "replicate": listed.replicate, "arm": listed.arm, **levels}
        summary = study.summaries.get(game)
        values = {column: summary.values.get(name) if summary else None for column, name in outcomes.items()}
        yield _Listed(names, design.assumptions(game.replicate) | values, listed.folder if summary else None)


def _game_row(run: Run | None) -> Row:
    if not run:
        return {"status": "not started", "years_played": 0}
    setup = run.stored_setup
    return {
        "status": run.status,
        "seed": setup["seed"],
        "years_played": len(run.years),
        "world_name": setup["world"]["name"],
        "scenario_name": setup["scenario"]["name"],
        "ending": run.years[-1].ending if run.years else None,
        "prosperity": run.finished and run.finished.prosperity,
        "dominant_winner": run.finished and run.finished.dominant_winner,
        "mixed": deciders(run.years) is None,
        **{f"{seat}_by": " then ".join(specs) for seat, specs in sorted(run.players.items())},
        **totals(run.own_calls),
        **{name: count for name, count in health(run).items() if name in _HEALTH},
    }


def _add_rows(rows: dict[str, list[Row]], labels: Row, run: Run) -> None:
    """Years that came from another game are this one's too, and marked. Their calls belong to that game alone."""
    game, forked_in = labels["game"], run.forked_in or 0
    taken = {name: {*_SCHEMAS[name], *labels, "scripted", "replicate", "arm"} for name in YEARLY}
    for record in run.years:
        keys = {"game": game, "year": record.year, "shared": record.year < forked_in}
        for name, rows_of in YEARLY.items():
            for row in rows_of(run, record, taken[name]):
                row.update(keys)
                rows[name].append(row)
    for lab, found in conduct(run.years).items():
        rows["conduct"] += [{"game": game, "lab": lab, "measure": name, "value": x} for name, x in found.items()]
    for name in ("calls", "prompts"):
        numbered = enumerate(run.own_calls, 1)
        rows[name] += [call_row(call, name) | {"game": game, "shared": False, "call": n} for n, call in numbered]
    for table in _brought():
        own = {*labels, "scripted", "replicate", "arm"}.difference(columns_of(table.columns))
        for row in table.rows(run.years):
            rows[table.name].append(qualified("field", row, own) | {"game": game, "shared": row["year"] < forked_in})


def _pack(rows: list[Row], columns: dict[str, type]) -> _Packed:
    added = sorted(set().union(*rows) - columns.keys())
    return _Packed(_LINES(rows), {name: [row.get(name) for row in rows] for name in added})


def _frame(packed: _Packed, columns: dict[str, type]) -> pl.DataFrame:
    schema = pl.Schema(columns)
    known = pl.read_ndjson(packed.lines, schema=schema) if packed.lines else pl.DataFrame(schema=schema)
    return known.hstack([pl.Series(name, values, strict=False) for name, values in packed.added.items()])


def _labelled(labels: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Each row behind its game's labels. Picking rows costs far less than a join."""
    places = {game: place for place, game in enumerate(labels["game"])}
    return labels[[places[game] for game in table.drop_in_place("game").to_list()]].hstack(table)


def dated(table: pl.DataFrame) -> pl.DataFrame:
    """With a monthly world's steps written as 2026-08."""
    steps = {name: table[name].drop_nulls().unique() for name in ("year", "arrives", "starts") if name in table.columns}
    written = {name: {step: str(iso(step)) for step in own} for name, own in steps.items() if any(map(is_month, own))}
    return table.with_columns(pl.col(name).replace_strict(dates, default=None) for name, dates in written.items())


def joined[Frame: (pl.DataFrame, pl.LazyFrame)](frames: list[Frame]) -> Frame:
    """Arms may differ in their worlds, and so in their columns."""
    whole = pl.concat(frames, how="diagonal_relaxed") if frames[1:] else frames[0]
    return whole.cast({pl.Null: pl.Float64}) if pl.Null in whole.collect_schema().dtypes() else whole


def write(table: pl.LazyFrame, path: Path) -> None:
    if path.suffix == ".parquet":
        table.sink_parquet(path, row_group_size=20_000)
        return
    names = pl.DataFrame({"name": table.collect_schema().names()})
    renamed: dict[str, Any] = dict(zip(names["name"], _as_text(names)["name"], strict=True))
    _as_text(table).rename(renamed).sink_csv(path, quote_style="non_numeric")


def _as_text[Frame: (pl.DataFrame, pl.LazyFrame)](table: Frame) -> Frame:
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return table.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())
