"""The six steps of a year, and the game as a row of years."""

import asyncio
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from agirace.game import juries
from agirace.game.deliberation import apply_decisions, ask_decisions, decide, negotiate, questions_due
from agirace.game.dispatcher import Dispatcher
from agirace.game.entries import Finished, Played
from agirace.game.journal import Journal
from agirace.game.questions import Seat
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.rules.records import YearRecord
from agirace.rules.scoring import dominant_winner
from agirace.rules.year import Year


async def play_year(
    setup: Setup, history: list[YearRecord], dispatcher: Dispatcher, panel: Setup | None = None
) -> YearRecord:
    """`panel` gives the Grand Jury other jurors and controls, and says when the game ends: see `Run.panel_in`."""
    async with dispatcher:
        year = Year(setup.rules, setup.scenario.events, setup.seed, history)  # 1. growth and events
        if due := questions_due(setup, year, "before_moves"):
            await ask_decisions(year, dispatcher, due)
            apply_decisions(year, "before_moves")
        await negotiate(setup, year, dispatcher)
        # 2. proposals, 3. the Jury of Alignment, 4. execution
        if due := questions_due(setup, year, "with_moves"):
            both: list[Coroutine[Any, Any, Any]] = [
                decide(setup, year, dispatcher),
                ask_decisions(year, dispatcher, due),
            ]
            year.execute((await dispatcher.together(both))[0])
            apply_decisions(year, "with_moves")
        else:
            year.execute(await decide(setup, year, dispatcher))
        if due := questions_due(setup, year, "after_moves"):
            await ask_decisions(year, dispatcher, due)
            apply_decisions(year, "after_moves")
        await juries.judge(setup, year, dispatcher, panel or setup)  # 5. the Grand Jury, 6. the MacroJuries
        await dispatcher.late_votes()
        record = year.close()  # the tether, and scoring
        if not setup.rules.settings.jury.scores_yearly and (record.ending or year.number == (panel or setup).last_year):
            await juries.judge_whole_game(year, dispatcher, panel or setup)
        return record


async def rehearse(run: Run, seats: Mapping[str, Seat]) -> None:
    """Show the stored years to the scripts that keep a state of their own, so that they go on as if never stopped."""
    if sum(vars(seat).pop("is_new", False) for seat in seats.values()):
        dispatcher = Dispatcher(seats, recorded=run.answers)
        for played, record in enumerate(run.years):
            await play_year(run.setup_in(record.year), run.years[:played], dispatcher, run.panel_in(record.year))


def is_over(setup: Setup, history: list[YearRecord]) -> bool:
    return len(history) >= setup.years or bool(history and history[-1].ending)


async def advance(journal: Journal, seats: Mapping[str, Seat]) -> None:
    """Play a stored run's next year, asking only what is missing, and mark the run finished after its last."""
    run = journal.run
    if not is_over(run.setup, run.years):
        await rehearse(run, seats)
        setup, dispatcher = run.setup, Dispatcher(seats)
        # A year of built-in scripts costs nothing to play again, so it is stored whole or not at all.
        whole = dispatcher.is_direct and not (run.is_mid_year or setup.rules.decisions or setup.moves)
        record = await play_year(setup, run.years, dispatcher if whole else Dispatcher(seats, journal))
        journal.append(Played(record, whole), flush=False)
    if is_over(run.setup, run.years):
        last = run.years[-1]
        winner = dominant_winner(last.scores, run.setup.rules.scoring.dominance)
        journal.append(Finished(winner, last.prosperity, len(run.years), len(run.changes), run.scripted), flush=False)


def simulate(setup: Setup, seats: Mapping[str, Seat], history: list[YearRecord] | None = None) -> list[YearRecord]:
    """An unstored game, from the start or from the years given."""
    played, dispatcher = list(history or ()), Dispatcher(seats)

    async def play() -> list[YearRecord]:
        while not is_over(setup, played):
            played.append(await play_year(setup, played, dispatcher))
        return played

    return run_with(seats, play())


def run_with[T](seats: Mapping[str, Seat], work: Coroutine[Any, Any, T]) -> T:
    """Run unstored play from ordinary code, with an event loop only if one of these seats waits."""
    if not any(seat.waits for seat in seats.values()):
        return without_waiting(work)
    with ThreadPoolExecutor(1) as thread:  # this one may have an event loop already, as in a notebook
        return thread.submit(asyncio.run, work).result()


def without_waiting[T](work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that has nothing to wait for, with no event loop."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("a seat that waits needs an event loop")
