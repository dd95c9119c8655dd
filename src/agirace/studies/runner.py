"""Play what is left of a study: divide it into shards, and give those to a pool of processes."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from operator import itemgetter
from shutil import rmtree
from typing import NamedTuple

import msgspec

from agirace.analysis.design import Design, Game
from agirace.analysis.study import Study
from agirace.analysis.summaries import SUMMARIES, Summary, bills_in, read_summaries
from agirace.errors import OverBudget, Paused
from agirace.runs.job import Job
from agirace.runs.workers import TICK, Pool
from agirace.studies import own_outcomes, stand_ins
from agirace.studies.planning import study_cost
from agirace.studies.shard_runner import PROGRESS, Progress, hold, play_shard
from agirace.studies.sharding import WORK, divide, useful_processes

WRITER = "study"


class StudyProgress(NamedTuple):
    """Of the whole study, from its first start."""

    runs: int
    finished: int
    done: float  # from 0 to 1; where models play, it counts the years of unfinished games too
    calls: int
    usd: float  # of the calls whose price is known


Watch = Callable[[StudyProgress], None]


class StudyRunner:
    def __init__(self, job: Job, design: Design, pool: Pool, watch: Watch | None) -> None:
        self._job, self._directory, self._design, self._pool, self._watch = job, job.folder, design, pool, watch
        self._interrupted: str | None = None
        self._summaries: dict[Game, Summary] = {}

    def play(self, functions: Mapping[str, own_outcomes.Function]) -> Study:
        directory, design = self._directory, self._design
        (directory / SUMMARIES).mkdir(exist_ok=True)
        design.pause_reason = None
        design.save(directory)
        try:
            with suppress(Paused):
                self._job.wait(self._play(), self._interrupt)
        finally:
            design.pause_reason = self._job.pause_reason
            design.finished = sum(summary.finished for summary in self._summaries.values())
            design.save(directory)
        own_outcomes.measure(directory, self._summaries.values(), functions, WRITER)
        study = Study(directory, design)
        study.summaries = self._summaries
        if not self._interrupted:
            stand_ins.keep_effects(study)
        return study

    def _interrupt(self, reason: str) -> int:
        self._interrupted = reason
        return sum(each.in_flight for each in self._progress())

    def _progress(self) -> Iterator[Progress]:
        for path in (self._directory / WORK).glob(f"*/{PROGRESS}"):
            with suppress(OSError, msgspec.DecodeError):
                yield msgspec.json.decode(path.read_bytes(), type=Progress)

    async def _play(self) -> None:
        design, likely = self._design, None
        await self._take_stock()
        unfinished = design.size - sum(summary.finished for summary in self._summaries.values())
        if unfinished and design.paid:
            likely, most = itemgetter("usd", "usd_high")(study_cost(design))
            self._job.connect(design.access, bills_in(self._summaries.values()), most)
        processes = self._pool.size(useful_processes(design, unfinished))
        pauses = await self._round(processes, likely)
        # A shard stops when its next call does not fit beside the others' calls, which may since have cost less.
        if processes > 1 and pauses and all(isinstance(paused, OverBudget) for paused in pauses):
            pauses = await self._round(1, likely)
        of_games = (summary.pause_reason for summary in self._summaries.values() if not summary.finished)
        if reason := self._interrupted or next(filter(None, (*map(str, pauses), *of_games)), None):
            raise Paused(reason)

    async def _take_stock(self) -> None:
        """Wait until no worker of this or an earlier command is writing, then read where every game stands."""
        for folder in (self._directory / WORK).glob("*/"):
            (await hold(folder)).closing.close()
        rmtree(self._directory / WORK, ignore_errors=True)
        self._summaries = {}  # so that two copies are never in memory
        self._summaries = read_summaries(self._directory, self._design, writer=WRITER)

    async def _round(self, processes: int, likely: float | None) -> list[Paused]:
        shards = divide(self._directory, self._design, self._summaries, processes, self._job.bound, likely)
        if not shards or self._interrupted:
            return []
        watching = asyncio.create_task(self._report(self._watch)) if self._watch else None
        try:
            pauses = await self._pool.run([partial(play_shard, shard) for shard in shards], lambda: self._interrupted)
        finally:
            if watching:
                watching.cancel()
        await self._take_stock()
        if self._watch:
            self._watch(self._tally(self._so_far(), []))
        return [paused for paused in pauses if paused]

    async def _report(self, watch: Watch) -> None:
        earlier = self._so_far()
        while True:
            watch(self._tally(earlier, list(self._progress())))
            await asyncio.sleep(TICK)

    def _so_far(self) -> Progress:
        total = Progress()
        for summary in self._summaries.values():
            total.games += summary.finished
            total.years += summary.years - summary.shared_years
            total.calls += sum(used["calls"] for used in summary.usage.values())
            total.usd += summary.spent
        return total

    def _tally(self, earlier: Progress, shards: list[Progress]) -> StudyProgress:
        design = self._design
        games, years, calls, usd, _ = map(sum, zip(*map(msgspec.structs.astuple, (earlier, *shards)), strict=True))
        planned = design.replicates * sum(arm.setup["years"] - arm.shared_years for arm in design.arms)
        return StudyProgress(design.size, games, max(games / design.size, years / planned), calls, usd)
