"""One sitting of a study: divide what is left, play the shares, and pool a budget that some left unused."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from agirace.analysis.design import Design, Game
from agirace.analysis.study import Study
from agirace.analysis.summaries import SUMMARIES, Summary, read_summaries
from agirace.runs.waiting import INTERRUPTED, wait_for
from agirace.studies import own_outcomes
from agirace.studies.dividing import WORK, Share, divide, local_processes
from agirace.studies.planning import study_cost
from agirace.studies.share_player import PROGRESS, TICK, Progress, hold, play_share
from agirace.studies.worker import play_in_process

if TYPE_CHECKING:
    from agirace.studies.cluster import Cluster

WRITER = "study"


class Tally(NamedTuple):
    """Of the whole study, earlier sittings included."""

    runs: int
    finished: int
    done: float  # from 0 to 1; where models play, it counts the years of unfinished games too
    calls: int
    usd: float  # of the calls whose price is known


Watch = Callable[[Tally], None]


class Sitting:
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

    def _interrupt(self, reason: str) -> None:
        self._interrupted = reason

    async def _play(self) -> str | None:
        design = self._design
        await self._take_stock()
        unfinished = design.size - sum(summary.finished for summary in self._summaries.values())
        processes = len(self._cluster.workers) if self._cluster else local_processes(design, unfinished)
        whole = study_cost(design)["usd_high"] if unfinished and design.access.budget is not None else None
        cost = whole and whole / design.replicates
        reasons = await self._round(max(processes, 1), cost)
        short = ["--budget" in reason for reason in reasons if reason]
        if len(reasons) > 1 and short and all(short):
            reasons = await self._round(1, cost)
        paused = (summary.pause_reason for summary in self._summaries.values() if not summary.finished)
        return self._interrupted or next(filter(None, (*reasons, *paused)), None)

    async def _take_stock(self) -> None:
        """Wait until no worker of this or an earlier sitting is writing, then read where every game stands."""
        async with AsyncExitStack() as closing:
            for desk in (self._directory / WORK).glob("*/"):
                await hold(desk, closing)
        rmtree(self._directory / WORK, ignore_errors=True)
        self._summaries = {}  # so that two copies are never in memory
        self._summaries = read_summaries(self._directory, self._design, writer=WRITER)

    async def _round(self, processes: int, replicate_usd: float | None) -> list[str | None]:
        shares = divide(self._directory, self._design, self._summaries, processes, replicate_usd)
        if not shares or self._interrupted:
            return []
        watching = asyncio.create_task(self._report(shares, self._watch)) if self._watch else None
        try:
            if self._cluster:
                reasons = await self._cluster.play(shares, lambda: self._interrupted)
            else:
                others = [play_in_process(share, lambda: self._interrupted) for share in shares[1:]]
                reasons = await asyncio.gather(*others, play_share(shares[0], lambda: self._interrupted))
        finally:
            if watching:
                watching.cancel()
        await self._take_stock()
        if self._watch:
            self._watch(self._tally(self._so_far(), []))
        return reasons

    async def _report(self, shares: Sequence[Share], watch: Watch) -> None:
        earlier, latest = self._so_far(), dict[int, Progress]()
        while True:
            for share in shares:
                with suppress(OSError, msgspec.DecodeError):
                    latest[share.number] = msgspec.json.decode((share.desk / PROGRESS).read_bytes(), type=Progress)
            watch(self._tally(earlier, list(latest.values())))
            await asyncio.sleep(TICK)

    def _so_far(self) -> Progress:
        total = Progress()
        for summary in self._summaries.values():
            total.games += summary.finished
            total.years += summary.years - summary.shared_years
            total.calls += sum(used["calls"] for used in summary.usage.values())
            total.usd += summary.spent
        return total

    def _tally(self, earlier: Progress, shares: list[Progress]) -> Tally:
        design = self._design
        games, years, calls, usd = map(sum, zip(*map(msgspec.structs.astuple, (earlier, *shares)), strict=True))
        planned = design.replicates * sum(arm.setup["years"] - arm.shared_years for arm in design.arms)
        return Tally(design.size, games, max(games / design.size, years / planned), calls, usd)
