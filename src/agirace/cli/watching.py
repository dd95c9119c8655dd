"""Play a run in front of the user, and turn how it ended into output and an exit status."""

import sys
from contextlib import nullcontext, suppress
from typing import Any

from rich.console import Console

from agirace.cli.output import console, print_json, printable, to_go_on
from agirace.cli.run_view import health_line, print_ending, print_opening, print_year
from agirace.errors import Paused
from agirace.formatting import dollars
from agirace.game.entries import Call, Entry, Played
from agirace.game.journal import Journal
from agirace.game.questions import split_key
from agirace.game.results import health, role_of, totals
from agirace.game.run import Run
from agirace.models.calls import Access
from agirace.runs.estimate import estimate, estimate_in_words, planned_calls
from agirace.runs.playing import play_out
from agirace.runs.waiting import INTERRUPTED
from agirace.seats.seating import models_in


def announce(found: dict[str, Any]) -> None:
    if found["calls"]:
        print(estimate_in_words(found), file=sys.stderr)


def print_estimate(found: dict[str, Any], as_json: bool) -> None:
    print_json(found) if as_json else print(estimate_in_words(found))


class Watcher:
    """A `player` for the API. With --json the years go unprinted, and progress goes to standard error."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._screen, self._progress = console(), console(stderr=True)

    def __call__(self, journal: Journal, access: Access) -> Run:
        run = journal.run
        paid = not run.finished and bool(models_in(run.setup.cast))
        if not self._as_json:
            print_opening(self._screen, run)
        if paid:
            announce(estimate(planned_calls(run.setup, run.years), access))
        # On a terminal the spinner must share the screen that the years are printed on, or it overwrites them.
        spinning: Console = self._screen if self._screen.is_terminal and not self._as_json else self._progress
        spinner = spinning.status(f"{run.next_year}: the labs are deciding") if paid and spinning.is_terminal else None

        def listen(entry: Entry) -> None:
            if isinstance(entry, Call) and spinner:
                year, _, seat, _, _ = split_key(entry.key)
                spinner.update(f"{year}: {seat} answered ({role_of(entry.key).replace('_', ' ')}). {_spending(run)}")
            elif isinstance(entry, Played):
                with suppress(OSError):  # `| head`, or a full log, must not stop a paid run
                    if not self._as_json:
                        print_year(self._screen, run, entry.record)
                    if paid and not spinner:
                        print(f"{entry.record.year} played. {_spending(run)}", file=sys.stderr)

        journal.listener = listen
        with spinner or nullcontext():
            try:
                return play_out(journal, access)
            except KeyboardInterrupt:
                run.pause_reason = INTERRUPTED
                return run

    def conclude(self, run: Run) -> None:
        if self._as_json:
            print_json(run.to_json())
            self._progress.print(printable(f"Health: {health_line(health(run))}"), soft_wrap=True)
        else:
            print_ending(self._screen, run)
        if not run.finished:
            raise Paused(f"{run.pause_reason}\n{to_go_on(run.directory)}")


def _spending(run: Run) -> str:
    used = totals(run.own_calls)
    return f"{used['calls']} calls, {used['input_tokens'] + used['output_tokens']:,} tokens, {dollars(used['usd'])}"


def print_run(run: Run, *, years: bool = True) -> None:
    screen = console()
    print_opening(screen, run)
    for record in run.years if years else []:
        print_year(screen, run, record)
    print_ending(screen, run)
    if not run.finished:
        screen.print(printable(f"Paused: {run.to_json()['pause_reason']}"), style="bold yellow", soft_wrap=True)
