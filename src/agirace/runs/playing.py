"""Start a stored run, or take one up again, and play it until it finishes or pauses."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from msgspec import convert

from agirace.errors import BadInput, Paused
from agirace.game.entries import Entry, Started, Stopped
from agirace.game.journal import Journal, header_for, new_folder, now
from agirace.game.loop import advance, without_waiting
from agirace.game.questions import Seat
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.gateway import Gateway
from agirace.models.keys import check_ready
from agirace.rules.settings import REPLY_LIMITS
from agirace.runs.configure import access_from, recast
from agirace.runs.job import Job
from agirace.runs.options import Layer
from agirace.runs.spending import gateway_for, spent_on
from agirace.runs.waiting import INTERRUPTED, wait_for
from agirace.seats.seating import HUMAN, models_in, seats_for

RUNS: Path = Path("runs")


def check_playable(setup: Setup, access: Access, *, people: bool = False) -> None:
    specs = setup.cast.seats.values()
    if HUMAN in specs and not people:
        raise BadInput("People play in the browser: use `agirace serve`, or give their seats to others with --cast.")
    if any(spec.startswith("recorded:") for spec in specs):
        raise BadInput("An imported game has nobody to play on with. Name the players with --cast.")
    if models := models_in(setup.cast):
        check_ready(models, access)


def start(setup: Setup, access: Access, out: str | Path | None = None, entries: Sequence[Entry] = ()) -> Journal:
    """`entries` are a fork's first ones. The budget is stored with them, so that no resume can be without it."""
    check_playable(setup, access)
    entries = [*(entries or [header_for(setup.as_data())]), Started(now(), asdict(access))]
    return Journal.create(Path(out) if out else new_folder(RUNS, setup.scenario.name), setup, entries)


def stored_access(run: Run) -> Access:
    return convert(run.starts[-1].access | {"address_given": False}, Access) if run.starts else Access()


def take_up(directory: str | Path, layer: Layer) -> tuple[Journal, Access]:
    """Reopen a run with its stored settings. Only the cast, the reply limits and the means of access may change."""
    fixed = [
        name for name in ("world", "scenario", "prompts", "years", "seed") if getattr(layer.options, name) is not None
    ]
    if fixed or layer.options.settings.keys() - REPLY_LIMITS:
        raise BadInput(f"resume keeps a run's {fixed[0] if fixed else 'settings'}. To change that, fork it.")
    journal = Journal.reopen(Path(directory))
    run = journal.run
    try:
        access = access_from([layer], stored_access(run))
        if not run.finished:
            if run.rejudged:
                raise BadInput(f"{directory}: is being judged again. Resume the folder that `rejudge` wrote.")
            setup, access = recast(layer, run.setup, access)
            check_playable(setup, access)
            spent_on(run.own_calls, access)  # so that a budget which cannot be kept is never stored
            begin_sitting(journal, access)
            if setup.cast != run.setup.cast:
                journal.change(setup, "cast")
            elif setup.rules.settings.replies != run.setup.rules.settings.replies:
                journal.change(setup, "reply limits")
    except BaseException:
        journal.close()
        raise
    return journal, access


def begin_sitting(journal: Journal, access: Access) -> None:
    journal.append(Started(now(), asdict(access)))


async def play(
    journal: Journal, gateway: Gateway | None, *, until: int | None = None, seats: Mapping[str, Seat] | None = None
) -> None:
    """Play to the end, or up to but not including the year `until`. A pause is recorded, not raised.

    With only scripts seated and no gateway this never waits, so `without_waiting` can drive it.
    """
    run = journal.run
    try:
        seated = seats_for(run.setup, gateway and Job(gateway, journal), seats)
        while not run.finished and (until is None or run.next_year < until):
            await advance(journal, seated)
            if gateway:
                journal.flush()
        journal.flush()
        if gateway:
            await asyncio.to_thread(journal.sync)
    except (Paused, asyncio.CancelledError, KeyboardInterrupt) as stop:
        if not journal.is_written:
            run.finished = None  # the disk does not say so yet
        with suppress(Paused):
            journal.append(Stopped(str(stop) or INTERRUPTED))
        if not isinstance(stop, Paused):
            raise


def play_out(journal: Journal, access: Access) -> Run:
    """Play from ordinary code, then close the journal."""
    run = journal.run
    with journal:
        if run.finished:
            return run
        if not models_in(run.setup.cast):
            without_waiting(play(journal, None))
            return run
        gateway = gateway_for(run, access)

        async def connected() -> None:
            async with gateway:
                await play(journal, gateway)

        wait_for(connected(), gateway.stop)
    return run
