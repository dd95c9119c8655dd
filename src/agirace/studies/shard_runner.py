"""Play one process's shard of a study: replicate by replicate, with the arms of each in a shuffled order."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agirace.analysis.design import Design, Game
from agirace.analysis.summaries import Summariser, keep, read_summaries
from agirace.errors import BadInput, Busy, Paused
from agirace.game.dispatcher import gather_all
from agirace.game.entries import Answered, Call, Entry, Played
from agirace.game.journal import Journal
from agirace.game.journal_file import journal_size
from agirace.game.questions import split_key
from agirace.game.run import Run
from agirace.models.limits import allow_open_files
from agirace.rules.chance import shuffled
from agirace.rules.records import NoAnswer
from agirace.rules.settings import SAMPLING
from agirace.runs.forking import fork_entries
from agirace.runs.job import Job
from agirace.runs.playing import amend, play, record_access
from agirace.runs.workers import TICK, ToldToStop
from agirace.saving import write_whole
from agirace.studies.arms import varied_options
from agirace.studies.plugins import refuse_changed
from agirace.studies.sharding import DEFAULT_CONCURRENCY, Shard

MOST_GAMES = 2000  # in flight in one process; each holds two files and about a megabyte
PROGRESS = "progress.json"
_PAUSES_TOLERATED = 8


class Progress(Struct):
    """Of one shard, since it started."""

    games: int = 0
    years: int = 0
    calls: int = 0
    usd: float = 0.0
    in_flight: int = 0


async def play_shard(shard: Shard, told_to_stop: ToldToStop) -> Paused | None:
    """Returns why it ended early. Once told to stop, it waits for the calls in flight."""
    try:
        with await hold(shard.folder):
            if reason := told_to_stop():
                return Paused(reason)
            runner = _ShardRunner(shard)
            async with runner.job.gateway as gateway:
                work = asyncio.create_task(runner.play_all())
                try:
                    while not (await asyncio.wait([work], timeout=TICK))[0]:
                        if reason := told_to_stop():
                            gateway.stop(reason)
                        runner.report()
                finally:
                    work.cancel()
                    await asyncio.wait([work])
                    runner.report()
                work.result()
                return (gateway.budget.reached or Paused(gateway.stopped)) if gateway.stopped else None
    except (Paused, BadInput, OSError) as problem:
        return Paused(str(problem))


async def hold(folder: Path) -> Job:
    """Lock a shard's folder. A worker that has lost its parent holds it until its last replies are stored."""
    while True:
        with suppress(Busy):
            return Job.hold(folder)
        await asyncio.sleep(TICK)


class _ShardRunner:
    def __init__(self, shard: Shard) -> None:
        self._shard, self._directory = shard, Path(shard.directory)
        self._design = design = Design.load(self._directory)
        if design.plugins:  # a worker imports them anew, and may be on another machine
            refuse_changed(self._directory, design)
        self._summarise, self._progress = Summariser(design), Progress()
        self._pauses = 0
        # For each arm: by the number of years shared, the arms that continue from it.
        self._branches: list[dict[int, list[int]]] = [{} for _ in design.arms]
        for place, arm in enumerate(design.arms):
            if arm.parent is not None:
                self._branches[arm.parent].setdefault(arm.shared_years, []).append(place)
        games = [Game(replicate, arm) for replicate in shard.replicates for arm in range(len(design.arms))]
        begun = read_summaries(self._directory, design, games)
        self._begun, self._finished = set(begun), {game for game, summary in begun.items() if summary.finished}
        # However short the games, none ends without a decision from a lab until that lab has made one in its arm.
        self._answered = {
            (game.arm, lab) for game in self._finished for lab in design.arms[game.arm].setup["cast"]["labs"]
        }
        self._held: dict[Game, set[str]] = {}
        self._varied = varied_options([arm.playable for arm in design.arms]) if design.paid else set()
        self.job = Job(self._directory)
        self.job.bound, self._paid = shard.bound, design.paid
        self._gateway = self.job.connect(shard.access).gateway

    def report(self) -> None:
        self._progress.in_flight = self._gateway.sending
        with suppress(OSError):
            write_whole(self._shard.folder / PROGRESS, msgspec.json.encode(self._progress))

    async def play_all(self) -> None:
        design, playing = self._design, set[asyncio.Task[None]]()
        roots = [str(place) for place, arm in enumerate(design.arms) if arm.parent is None]
        games_in_one = len(design.arms) / len(roots)
        if self._paid:
            allow_open_files(
                2 * (MOST_GAMES + len(design.arms)) + 4 * (self._shard.access.concurrency or DEFAULT_CONCURRENCY)
            )

        async def make_room(most: Callable[[], float]) -> None:
            while playing and len(playing) * games_in_one >= most():
                for task in (await asyncio.wait(playing, return_when=asyncio.FIRST_COMPLETED))[0]:
                    playing.remove(task)
                    task.result()

        try:
            for replicate in self._shard.replicates:
                for arm in shuffled(roots, design.seed_of(replicate), 0, "arms"):
                    await make_room(self._room)
                    if not self._gateway.stopped:
                        playing.add(asyncio.create_task(self._play(Game(replicate, int(arm)))))
            await make_room(lambda: 0)
            for root in dict.fromkeys(map(self._root, filter(self._is_released, self._held))):
                await make_room(self._room)
                playing.add(asyncio.create_task(self._play(root)))
            await make_room(lambda: 0)
        finally:
            for task in playing:
                task.cancel()
            await asyncio.gather(*playing, return_exceptions=True)

    def _must_answer(self, game: Game, lab: str) -> bool:
        if must := (game.arm, lab) not in self._answered:
            self._held.setdefault(game, set()).add(lab)
        return must

    def _is_released(self, game: Game) -> bool:
        return game in self._held and all((game.arm, lab) in self._answered for lab in self._held[game])

    def _root(self, game: Game) -> Game:
        parent = self._design.arms[game.arm].parent
        return game if parent is None else self._root(Game(game.replicate, parent))

    def _room(self) -> float:
        """Games to have in flight: enough to fill the limit on calls, and no more than the budget can finish."""
        access, arms = self._shard.access, len(self._design.arms)
        if not self._paid:
            return 1
        games: float = MOST_GAMES if access.batch else (access.concurrency or DEFAULT_CONCURRENCY) / 2
        if access.budget is not None and self._shard.replicate_usd:
            games = min(games, arms * (access.budget - self._gateway.budget.ledger.paid) / self._shard.replicate_usd)
        return min(max(games, arms), MOST_GAMES)

    async def _play(self, game: Game, parent: Run | None = None) -> None:
        """A game, and those that branch from it, each as soon as the years that it shares are stored."""
        branches = sorted(self._branches[game.arm].items())
        following: list[asyncio.Task[None]] = []

        def branch(arms: list[int], run: Run | None) -> list[Coroutine[Any, Any, None]]:
            return [self._play(Game(game.replicate, arm), run) for arm in arms]

        if game in self._finished:
            await gather_all(branch([arm for _, arms in branches for arm in arms], None))
            return
        if self._gateway.stopped:
            return
        try:
            with self._open(game, parent) as journal:
                run, first = journal.run, self._design.arms[game.arm].playable.first_year
                for shared, arms in branches:
                    await play(self.job.within(journal), until=first + shared)
                    if not run.finished and len(run.years) < shared:
                        break
                    following += map(asyncio.create_task, branch(arms, run))
                    await asyncio.sleep(0)  # they copy the journal now, while it is short
                else:
                    await play(self.job.within(journal))
                journal.compress()
            self._close(game, run, journal.is_written)
            await asyncio.gather(*following)
        except (Paused, BadInput) as problem:
            self._gateway.stop(str(problem))
            await asyncio.gather(*following)
        finally:
            for task in following:
                task.cancel()

    def _open(self, game: Game, parent: Run | None) -> Journal:
        folder, arm = game.folder(self._directory), self._design.arms[game.arm]
        if game in self._begun:
            journal = Journal.reopen(folder)
            amend(journal, self._design.setup_of(game))
        else:
            setup, entries = self._design.setup_of(game), list[Entry]()
            if arm.parent is not None:
                parent = parent or Run.open(Game(game.replicate, arm.parent).folder(self._directory))
                entries = fork_entries(parent, setup.first_year + min(arm.shared_years, len(parent.years)), setup)
            journal = Journal.create(folder, setup, entries, locked=not self._paid)
        record_access(journal, self._design.access, self._design.plugins)
        journal.listener = partial(self._count, game) if self._paid else None
        journal.must_answer = partial(self._must_answer, game)
        self._begun.add(game)
        return journal

    def _count(self, game: Game, entry: Entry) -> None:
        if isinstance(entry, Call):
            self._progress.calls += 1
            self._progress.usd += entry.usd or 0.0
            setup, seat = self._design.arms[game.arm].playable, split_key(entry.key)[2]
            for name in SAMPLING if self._varied else ():  # what a local server refuses is not known until it is asked
                varied = (name, entry.model, seat in setup.cast.juror_seats) in self._varied
                asked = getattr(setup.replies(seat), name)
                if varied and asked is not None and entry.applied and name not in entry.applied:
                    self._gateway.stop(
                        f"{entry.model}: {name} {asked} was not applied, though the arms differ in it. "
                        "Study a model that takes it."
                    )
        elif isinstance(entry, Answered) and not isinstance(entry.answer, NoAnswer):
            if not self._design.arms[game.arm].playable.rules.is_outside(split_key(entry.key)[1]):
                self._answered.add((game.arm, entry.answer.seat))
        elif isinstance(entry, Played):
            self._progress.years += 1

    def _close(self, game: Game, run: Run, is_written: bool) -> None:
        if not is_written:
            raise Paused(run.pause_reason or "")
        keep(self._directory, str(self._shard.number), [self._summarise(game, run, journal_size(run.directory))])
        self._progress.games += bool(run.finished)
        if run.finished:
            self._finished.add(game)
        self._pauses += not (run.finished or self._is_released(game))
        if self._pauses > max(_PAUSES_TOLERATED, self._progress.games):  # most games fail, so more would waste money
            self._gateway.stop(run.pause_reason or "")
