"""One sitting of a study: divide what is left, and play the shards."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from agirace.analysis.design import Design, Game
from agirace.analysis.study import Study
from agirace.analysis.summaries import SUMMARIES, Summary, read_summaries, spent_in
from agirace.errors import Paused
from agirace.runs.spending import open_ledger
from agirace.runs.waiting import INTERRUPTED, wait_for
from agirace.runs.workers import Worker
from agirace.studies import own_outcomes
from agirace.studies.planning import study_cost
from agirace.studies.shard_runner import PROGRESS, TICK, Progress, Stop, hold, play_in_worker, play_shard
from agirace.studies.sharding import WORK, Shard, divide, local_processes

if TYPE_CHECKING:
    from agirace.studies.cluster import Cluster

WRITER = "study"


class StudyProgress(NamedTuple):
    """Of the whole study, earlier sittings included."""

    runs: int
    finished: int
    done: float  # from 0 to 1; where models play, it counts the years of unfinished games too
    calls: int
    usd: float  # of the calls whose price is known


Watch = Callable[[StudyProgress], None]


class StudyRunner:
    """The caller holds the study's lock."""

    def __init__(self, directory: Path, design: Design, cluster: Cluster | None, watch: Watch | None) -> None:
        self._directory, self._design, self._cluster, self._watch = directory, design, cluster, watch
        self._interrupted: str | None = None
        self._summaries: dict[Game, Summary] = {}

    def play(self, functions: Mapping[str, own_outcomes.Function]) -> Study:
        directory, design = self._directory, self._design
        (directory / SUMMARIES).mkdir(exist_ok=True)
        design.pause_reason = None
        design.save(directory)
        try:
            design.pause_reason = wait_for(self._play(), self._interrupt)
        except KeyboardInterrupt:
            design.pause_reason = INTERRUPTED
            raise
        finally:
            design.finished = sum(summary.finished for summary in self._summaries.values())
            design.save(directory)
        own_outcomes.measure(directory, self._summaries.values(), functions, WRITER)
        study = Study(directory, design)
        study.summaries = self._summaries
        return study

    def _interrupt(self, reason: str) -> int:
        self._interrupted = reason
        return sum(each.in_flight for each in self._progress())

    def _progress(self) -> Iterator[Progress]:
        for path in (self._directory / WORK).glob(f"*/{PROGRESS}"):
            with suppress(OSError, msgspec.DecodeError):
                yield msgspec.json.decode(path.read_bytes(), type=Progress)

    async def _play(self) -> str | None:
        design = self._design
        await self._take_stock()
        unfinished = design.size - sum(summary.finished for summary in self._summaries.values())
        processes = len(self._cluster.workers) if self._cluster else local_processes(design, unfinished)
        bound = likely = None
        if unfinished and design.paid:
            cost, ledger = (
                study_cost(design),
                open_ledger(self._directory, spent_in(self._summaries.values(), design.access)),
            )
            likely, bound = cost["usd"], None if cost["usd"] is None else ledger.committed + cost["usd_high"]
        stops = await self._round(max(processes, 1), bound, likely)
        # A shard stops when its next call does not fit beside the others' calls, which may since have cost less.
        if len(stops) > 1 and any(stops) and all(stop.out_of_budget for stop in stops if stop):
            stops = await self._round(1, bound, likely)
        paused = (summary.pause_reason for summary in self._summaries.values() if not summary.finished)
        return self._interrupted or next(filter(None, (*(stop.reason for stop in stops if stop), *paused)), None)

    async def _take_stock(self) -> None:
        """Wait until no worker of this or an earlier sitting is writing, then read where every game stands."""
        async with AsyncExitStack() as folders:
            for folder in (self._directory / WORK).glob("*/"):
                await hold(folder, folders)
        rmtree(self._directory / WORK, ignore_errors=True)
        self._summaries = {}  # so that two copies are never in memory
        self._summaries = read_summaries(self._directory, self._design, writer=WRITER)

    async def _round(self, processes: int, bound: float | None, likely: float | None) -> list[Stop | None]:
        shards = divide(self._directory, self._design, self._summaries, processes, bound, likely)
        if not shards or self._interrupted:
            return []
        watching = asyncio.create_task(self._report(self._watch)) if self._watch else None
        try:
            if self._cluster:
                reasons = await self._cluster.play(shards, lambda: self._interrupted)
            else:
                others = map(self._in_worker, shards[1:])
                reasons = await asyncio.gather(*others, play_shard(shards[0], lambda: self._interrupted))
        finally:
            if watching:
                watching.cancel()
        await self._take_stock()
        if self._watch:
            self._watch(self._tally(self._so_far(), []))
        return reasons

    async def _in_worker(self, shard: Shard) -> Stop | None:
        with ThreadPoolExecutor(1) as thread, closing(Worker()) as worker:
            playing = asyncio.wrap_future(thread.submit(worker.call, partial(play_in_worker, shard)))
            while not (await asyncio.wait([playing], timeout=TICK))[0]:
                if self._interrupted:
                    worker.release()
            try:
                return playing.result()
            except Paused as ended:
                return Stop(str(ended))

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
