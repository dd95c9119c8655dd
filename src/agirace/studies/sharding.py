"""Deal a study's unfinished games and its limit on calls among processes. They all draw on one ledger."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from agirace.analysis.design import Design, Game
from agirace.analysis.summaries import Summary
from agirace.models.calls import Access

DEFAULT_CONCURRENCY = 256
WORK = ".work"
_CALLS_PER_PROCESS = 256  # in flight: one core keeps up with this many
_LAB_YEARS_PER_PROCESS = 4000  # of scripts: about a second, which pays for starting one


class Shard(Struct):
    """One process's part. Playing it twice, as after a worker's death, spends no more than playing it once."""

    directory: str
    number: int
    replicates: list[int]
    access: Access
    bound: float | None  # on the ledger's total, from the estimate
    replicate_usd: float | None  # the likely cost of one replicate in every shard

    @property
    def folder(self) -> Path:
        """Holds its lock and its progress."""
        return Path(self.directory, WORK, str(self.number))


def useful_processes(design: Design, games: int) -> int:
    """As many as the work can keep busy."""
    if design.paid:
        return min(design.access.concurrency or 0, 4 * games) // _CALLS_PER_PROCESS
    lab_years = sum(arm.setup["years"] * len(arm.setup["world"]["labs"]) for arm in design.arms) / len(design.arms)
    return int(games * lab_years) // _LAB_YEARS_PER_PROCESS


def divide(
    directory: Path,
    design: Design,
    summaries: Mapping[Game, Summary],
    processes: int,
    bound: float | None,
    likely: float | None,
) -> list[Shard]:
    """A shard gets whole replicates, so that no arm is confounded with a machine."""
    access = design.access
    open_games = (game for game in design.games() if not (game in summaries and summaries[game].finished))
    replicates = list(dict.fromkeys(game.replicate for game in open_games))
    calls = access.concurrency or DEFAULT_CONCURRENCY
    count = min(processes, len(replicates), calls if design.paid else processes)
    if count and design.paid and (access.batch or (directory / "batches").exists()):
        count = 1  # batches are gathered across all games, and pending ones have one owner
    shards = []
    for number in range(count):
        limits = replace(access, concurrency=len(range(number, calls, count))) if count > 1 else access
        usd = likely and likely * count / design.replicates
        shards.append(Shard(str(directory.resolve()), number, replicates[number::count], limits, bound, usd))
    return shards
