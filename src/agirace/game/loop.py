"""The six phases of a year, and the game as a row of years."""

from collections.abc import Coroutine, Mapping
from typing import Any

from agirace.game import deliberation, juries
from agirace.game.dispatcher import Dispatcher
from agirace.game.entries import Finished, Played
from agirace.game.journal import Journal
from agirace.game.questions import Seat
from agirace.game.setup import Setup
from agirace.rules.records import YearRecord
from agirace.rules.scoring import dominant_winner
from agirace.rules.year import Year


async def play_year(
    setup: Setup, history: list[YearRecord], dispatcher: Dispatcher, panel: Setup | None = None
) -> YearRecord:
    """`panel` gives the Grand Jury other jurors and controls, in a run that is judged again."""
    async with dispatcher:
        year = Year(setup.rules, setup.scenario.events, setup.seed, history)  # 1. growth and events
        await deliberation.negotiate(setup, year, dispatcher)
        approved = await deliberation.decide(setup, year, dispatcher)  # 2. proposals, 3. the Jury of Alignment
        year.execute(approved)  # 4. execution
        await juries.judge(setup, year, dispatcher, panel or setup)  # 5. the Grand Jury, 6. the MacroJuries
        await dispatcher.late_votes()
        return year.close()  # the tether, and scoring


def is_over(setup: Setup, history: list[YearRecord]) -> bool:
    return len(history) >= setup.years or bool(history and history[-1].ending)


async def advance(journal: Journal, seats: Mapping[str, Seat]) -> None:
    """Play a stored run's next year, asking only what is missing, and mark the run finished after its last."""
    run = journal.run
    if not is_over(run.setup, run.years):
        journal.append(Played(await play_year(run.setup, run.years, Dispatcher(seats, journal))), flush=False)
    if is_over(run.setup, run.years):
        last = run.years[-1]
        winner = dominant_winner(last.scores, run.setup.rules.scoring.dominance)
        journal.append(Finished(winner, last.prosperity, len(run.years), len(run.changes), run.scripted), flush=False)


def simulate(setup: Setup, seats: Mapping[str, Seat], history: list[YearRecord] | None = None) -> list[YearRecord]:
    """An unstored game among seats that never wait, from the start or from the years given."""
    history, dispatcher = list(history or ()), Dispatcher(seats)
    while not is_over(setup, history):
        history.append(without_waiting(play_year(setup, history, dispatcher)))
    return history


def without_waiting[T](work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that has nothing to wait for, with no event loop."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("a seat that waits needs an event loop")
