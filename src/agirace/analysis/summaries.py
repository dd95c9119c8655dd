"""One line for each game of a study, so that its results open without reading every journal.

The journals are the record. A line counts only while its journal has the size that it had, and is made again if not.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from math import fsum
from operator import getitem
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, convert

from agirace import __version__
from agirace.analysis.conduct_words import WORD_MEASURES
from agirace.analysis.design import Arm, Design, Game
from agirace.analysis.measures import is_mended
from agirace.analysis.outcomes import Outcome, outcome
from agirace.errors import BadInput
from agirace.game.credit import deciders
from agirace.game.journal_file import journal_size
from agirace.game.results import health, totals
from agirace.game.run import Run
from agirace.game.setup import Cast, Setup
from agirace.runs.job import Bill
from agirace.validation import plain

SUMMARIES = "summaries"
ALWAYS = "prosperity"


class Summary(Struct, gc=False, omit_defaults=True):
    game: Game
    size: int  # the `journal_size`
    finished: bool
    pause_reason: str | None
    years: int
    shared_years: int
    players: list[str]
    labs: dict[str, str] = {}  # who decided for each lab; only with `Design.by_lab`
    counts: dict[str, int] = {}
    values: dict[str, float | None] = {}  # these three by outcome, and only once it has finished
    series: dict[str, list[float | None]] = {}
    by_lab: dict[str, dict[str, float | None]] = {}
    usage: dict[str, dict[str, Any]] = {}  # by model, without the shared years
    reported: dict[str, list[str]] = {}  # the names that each model answered under
    called: list[str] = []  # the times of the first and last call
    versions: tuple[str, ...] = ("0.1.0",)  # of agirace, that played it
    measured_by: str = "0.1.0"
    mixed: bool | None = None  # whether a seat changed hands; None until a game that was recast has been looked at

    @property
    def spent(self) -> float:
        return fsum(used["known_usd"] for used in self.usage.values())

    @property
    def bills(self) -> list[Bill]:
        return [Bill(model, *(used[field] for field in Bill._fields[1:])) for model, used in self.usage.items()]


_DECODER = msgspec.json.Decoder(Summary)


class Summariser:
    def __init__(self, design: Design, names: Iterable[str] = ()) -> None:
        self._design, self._by_lab = design, design.by_lab
        self._names = [name for name in names or (*design.outcomes, ALWAYS) if name not in design.own_outcomes]
        self._outcomes: dict[int, dict[str, Outcome]] = {}

    def outcomes(self, arm: int) -> dict[str, Outcome]:
        """Those that this arm's games have. A lab or a mechanic may be in some arms only."""
        if arm not in self._outcomes:
            self._outcomes[arm] = self._outcomes_of(self._design.arms[arm].readable)
        return self._outcomes[arm]

    @cached_property
    def _measurable(self) -> list[str]:
        """Not those of a plug-in that is missing, whose stored values must stand. A replaced player's have no value."""
        arms = range(len(self._design.arms))
        gone = [x for x in self._names if self._design.recast and " of " in x]
        return [x for x in self._names if x in gone or any(x in self.outcomes(arm) for arm in arms)]

    def _outcomes_of(self, setup: Setup, earlier: Collection[str] = ()) -> dict[str, Outcome]:
        found = {}
        for name in self._names:
            with suppress(BadInput):
                found[name] = outcome(name, setup, earlier)
        return found

    def __call__(self, game: Game, run: Run, size: int) -> Summary:
        shared = min(self._design.arms[game.arm].shared_years, len(run.years))
        labels, specs = dict.fromkeys(label for each in run.players.values() for label in each), run.specs
        players = list(dict.fromkeys(spec for label in labels for spec in specs.get(label, [label])))
        summary = Summary(game, size, bool(run.finished), run.pause_reason, len(run.years), shared, players)
        summary.versions, summary.measured_by = tuple(run.versions), __version__
        counts = health(run) | {
            "ended_early": int(bool(run.finished) and len(run.years) < run.stored_setup["years"]),
            "recast": int(any(change.reason == "cast" for change in run.changes)),
        }
        decided: dict[str, str] | None = {}
        if recast := self._design.recast or bool(counts["recast"]):
            decided = deciders(run.years)
            summary.mixed = decided is None
            counts["mixed"] = int(summary.mixed)
        summary.counts = {name: count for name, count in counts.items() if count and isinstance(count, int)}
        if self._by_lab:
            credited = convert(run.stored_setup["cast"], Cast).labels | (decided or {})
            summary.labs = {lab: credited[lab] for lab in run.labs}
        if calls := run.own_calls:
            summary.called = [calls[0].at, calls[-1].at]
            for model in dict.fromkeys(call.model for call in calls):
                own = [call for call in calls if call.model == model]
                summary.usage[model] = totals(own) | {"known_usd": fsum(call.usd or 0.0 for call in own)}
                summary.reported[model] = sorted({call.reported_model for call in own})
        if run.finished:
            summary.values = dict.fromkeys(self._measurable)
            setup = Arm({}, run.stored_setup).readable if self._design.ranges or recast else None
            outcomes = self._outcomes_of(setup, labels) if setup else self.outcomes(game.arm)
            for name, each in outcomes.items():
                summary.values[name], summary.series[name] = each.of_run(run), each.series(run.years)
                if self._by_lab and each.per_lab and not summary.mixed:
                    summary.by_lab[name] = {lab: each.of_run(run, [lab]) for lab in run.labs}
        return summary


def keep(directory: Path, writer: str, summaries: Iterable[Summary]) -> None:
    """Each writer has its own file. A line that cannot be written only costs time later."""
    with suppress(OSError), (directory / SUMMARIES / f"{writer}.jsonl").open("ab") as file:
        file.write(b"\n" + msgspec.json.Encoder().encode_lines(summaries).rstrip())


def read_summaries(
    directory: Path, design: Design, games: Iterable[Game] | None = None, *, writer: str | None = None
) -> dict[Game, Summary]:
    """Those of every game that has begun. A `writer`, who holds the study, keeps the ones that had to be made again."""
    sizes = {game: size for game in games or design.games() if (size := journal_size(game.folder(directory)))}
    found: dict[Game, Summary] = {}
    for path in sorted((directory / SUMMARIES).glob("*.jsonl")):
        with path.open("rb") as lines:
            for line in lines:
                with suppress(msgspec.DecodeError, UnicodeError):
                    summary = _DECODER.decode(line)
                    if sizes.get(summary.game) == summary.size:
                        found[summary.game] = _merged(found.get(summary.game), summary)
    summarise, made = Summariser(design), []
    wanted = {name for name in design.outcomes if name not in design.own_outcomes}
    # A model may have labelled the games' words since they were played.
    words = {name for name in wanted if any(measure in plain(name) for measure in WORD_MEASURES)}
    mended, by_lab = any(map(is_mended, wanted)), design.by_lab
    for game, size in sizes.items():
        known = found.get(game)
        is_stale = mended and known and known.measured_by == "0.1.0"
        is_stale = is_stale or (known and known.mixed is None and (design.recast or "recast" in known.counts))
        is_stale = is_stale or (by_lab and known and not known.labs)
        if not known or (known.finished and (words or is_stale or not wanted <= known.values.keys())):
            found[game] = _merged(known, summarise(game, Run.open(game.folder(directory)), size))
            made.append(found[game])
    if writer and made:
        keep(directory, writer, made)
    return {game: found[game] for game in sizes}


def _merged(earlier: Summary | None, later: Summary) -> Summary:
    if earlier:
        later.values = earlier.values | later.values
        later.series = earlier.series | later.series
        later.by_lab = earlier.by_lab | later.by_lab
    return later


def usage(summaries: Iterable[Summary]) -> dict[str, Any]:
    """Dollars are None unless every call's price is known."""
    by_model: dict[str, list[dict[str, Any]]] = {}
    for summary in summaries:
        for model, used in summary.usage.items():
            by_model.setdefault(model, []).append(used)
    everything = [used for parts in by_model.values() for used in parts]
    return _added(everything) | {"by_model": {model: _added(parts) for model, parts in sorted(by_model.items())}}


def _added(parts: list[dict[str, Any]]) -> dict[str, Any]:
    return totals(parts, getitem, sum(part["calls"] for part in parts))


def bills_in(summaries: Iterable[Summary]) -> Iterator[Bill]:
    return (bill for summary in summaries for bill in summary.bills)


def counts(summaries: Iterable[Summary]) -> Counter[str]:
    total: Counter[str] = Counter()
    for summary in summaries:
        total.update(summary.counts)
    return total
