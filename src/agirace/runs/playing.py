"""Start a stored run, or take one up again, and play it until it finishes or pauses."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from msgspec import convert

from agirace.errors import BadInput, Paused
from agirace.game.entries import Entry, Fingerprints, Started, Stopped
from agirace.game.journal import Journal, header_for, new_folder, now
from agirace.game.loop import advance, without_waiting
from agirace.game.questions import Seat
from agirace.game.run import SIDE_CALLS, Run
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.keys import check_ready
from agirace.models.prices import price
from agirace.rules.settings import REPLY_LIMITS
from agirace.runs.configure import access_from, recast, trusted
from agirace.runs.estimate import estimate, planned_calls
from agirace.runs.fingerprints import fingerprints, plugins_of, unchanged
from agirace.runs.job import Job, paying_folder, spent_on
from agirace.runs.options import Layer
from agirace.runs.waiting import INTERRUPTED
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
    plugins = fingerprints(plugins_of(setup))
    entries = [*(entries or [header_for(setup.as_data())]), Started(now(), asdict(access), plugins)]
    return Journal.create(Path(out) if out else new_folder(RUNS, setup.scenario.name), setup, entries)


def stored_access(run: Run) -> Access:
    return trusted(convert(run.starts[-1].access, Access)) if run.starts else Access()


def take_up(directory: str | Path, layer: Layer) -> tuple[Journal, Access]:
    """Reopen a run with its stored settings. Only the cast, the reply limits and the means of access may change."""
    kept = ("world", "protocol", "scenario", "prompts", "years", "seed")
    fixed = [name for name in kept if getattr(layer.options, name) is not None]
    if fixed or layer.options.settings.keys() - REPLY_LIMITS:
        raise BadInput(f"resume keeps a run's {fixed[0] if fixed else 'settings'}. To change that, fork it.")
    if Path(directory).name.endswith(SIDE_CALLS):
        raise BadInput(f"{directory}: holds the calls of an audit, an elicitation or a draft. Give that command again.")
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
            record_access(journal, access, unchanged(run, setup))
            amend(journal, setup)
    except BaseException:
        journal.close()
        raise
    return journal, access


def amend(journal: Journal, setup: Setup) -> None:
    """Record a new cast or new reply limits, if `setup` has them."""
    if setup.cast != journal.run.setup.cast:
        journal.change(setup, "cast")
    elif setup.rules.settings.replies != journal.run.setup.rules.settings.replies:
        journal.change(setup, "reply limits")


def job_for(journal: Journal, access: Access) -> Job:
    """The job of one run, whose journal holds its folder."""
    run = journal.run
    job = Job(paying_folder(run.directory)).within(journal)
    if not (models := models_in(run.setup.cast)):
        return job
    priced = all(price(spec, 1, 1, stated=access.prices) is not None for spec in models)
    most = estimate(planned_calls(run.setup, run.years), access)["usd_high"] if priced else None
    return job.connect(access, run.own_calls, most)


def record_access(journal: Journal, access: Access, plugins: Fingerprints | None = None) -> None:
    journal.append(Started(now(), asdict(access), plugins or {}))


async def play(job: Job, *, until: int | None = None, seats: Mapping[str, Seat] | None = None) -> None:
    """Play to the end, or up to but not including the year `until`. A pause is recorded, not raised.

    With only scripts seated this never waits, so `without_waiting` can drive it.
    """
    journal, run = job.journal, job.journal.run
    paid = models_in(run.setup.cast)
    try:
        seated = seats_for(run.setup, job, seats)
        while not run.finished and (until is None or run.next_year < until):
            await advance(journal, seated)
            if paid:
                journal.flush()
        journal.flush()
        if paid:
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
    with journal:
        if not journal.run.finished:
            job = job_for(journal, access)
            seats = seats_for(journal.run.setup, job)
            (job.wait if any(seat.waits for seat in seats.values()) else without_waiting)(play(job, seats=seats))
    return journal.run
