"""Show work in progress on standard error, then print its result or pause."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agirace.cli.invocation import AGAIN, Invocation
from agirace.cli.output import console, draw, styled
from agirace.cli.run_view import print_year
from agirace.dates import date, unit
from agirace.description import Blocks, Data
from agirace.errors import Paused
from agirace.formatting import dollars, spending
from agirace.game.entries import Call, Entry, Played
from agirace.game.journal import Journal
from agirace.game.questions import split_key
from agirace.game.results import doubtful, health, role_of, totals
from agirace.game.run import Run
from agirace.models.calls import Access
from agirace.runs.describing import describe_ending, describe_health, describe_opening
from agirace.runs.estimate import estimate, estimate_in_words, planned_calls
from agirace.runs.job import paying_folder
from agirace.runs.playing import play_out
from agirace.runs.waiting import INTERRUPTED
from agirace.seats.seating import models_in

if TYPE_CHECKING:
    from agirace.analysis.design import Design
    from agirace.studies.runner import StudyProgress, Watch

_LINE_EVERY = 10.0  # seconds, where progress goes to a file


def announce(expected: Data) -> None:
    if expected["calls"]:
        draw([estimate_in_words(expected)], stderr=True)


def print_plan(call: Invocation) -> bool:
    """Print the estimate, if --plan asks for nothing else."""
    if "plan" in call.options:
        call.print(expected := call(), [estimate_in_words(expected)])
    return "plan" in call.options


def _to_go_on(directory: Path) -> str:
    if unknown := doubtful(paying_folder(directory))["usd_possibly_billed"]:
        return f"Calls with no known bill may have cost {dollars(unknown)}. Go on: agirace resume {directory}"
    return f"Nothing is lost: agirace resume {directory}"


def watch_run(call: Invocation) -> None:
    if not print_plan(call):
        run = call(player=partial(_play, as_json=call.as_json))
        if call.as_json:
            draw([describe_health(health(run), unit(run.next_year))], stderr=True)
        found = run.to_json() if call.as_json or not run.finished else {}
        call.conclude(found, describe_ending(run), _to_go_on(run.directory))


def _play(journal: Journal, access: Access, *, as_json: bool) -> Run:
    run, screen = journal.run, console()
    paid = not run.finished and bool(models_in(run.setup.cast))
    if not as_json:
        draw(describe_opening(run))
    if paid:
        announce(estimate(planned_calls(run.setup, run.years), access))
    # On a terminal the spinner must share the screen that the years are printed on, or it overwrites them.
    spinning = screen if screen.is_terminal and not as_json else console(stderr=True)
    spinner = (
        spinning.status(f"{date(run.next_year)}: the labs are deciding") if paid and spinning.is_terminal else None
    )

    def listen(entry: Entry) -> None:
        if isinstance(entry, Call) and spinner:
            year, _, seat, _, _ = split_key(entry.key)
            role = role_of(entry.key).replace("_", " ")
            spinner.update(styled(f"{date(year)}: {seat} answered ({role}). {spending(totals(run.own_calls))}"))
        elif isinstance(entry, Played):
            with suppress(OSError):  # `| head`, or a full log, must not stop a paid run
                if not as_json:
                    print_year(screen, run, entry.record)
                if paid and not spinner:
                    print(f"{date(entry.record.year)} played. {spending(totals(run.own_calls))}", file=sys.stderr)

    journal.listener = listen
    with spinner or nullcontext():
        try:
            return play_out(journal, access)
        except KeyboardInterrupt:
            run.pause_reason = INTERRUPTED
            return run


def watch_calls(call: Invocation, describe: Callable[[Data], Blocks]) -> Data | None:
    """For a verb that announces an estimate and then asks models. Gives its result, or None for a plan."""
    if print_plan(call):
        return None

    def begin(expected: Data) -> None:
        announce(expected)
        if (screen := console(stderr=True)).is_terminal:
            showing.enter_context(screen.status("The models are answering. Ctrl-C pauses."))

    try:
        with ExitStack() as showing:
            found: Data = call(announce=begin)
    except (Paused, KeyboardInterrupt) as stop:
        raise Paused(f"{str(stop) or 'Interrupted.'}\n{AGAIN}") from None
    call.conclude(found, describe(found))
    return found


def watch_search(call: Invocation) -> None:
    from agirace.shocks.describing import describe_search

    try:
        with console(stderr=True).status("Starting") as status:
            found = call(progress=lambda step: status.update(styled(step))).to_json()
    except KeyboardInterrupt:
        raise Paused("Interrupted. Run the same command again to go on.") from None
    call.conclude(found, describe_search(found), f"The search is in {found['directory']}.")


def watch_study(call: Invocation) -> None:
    from agirace.analysis.study import Study

    begun: list[Path] = []

    def watcher(directory: Path, design: Design) -> Watch:
        begun.append(directory)
        return _progress(design, showing)

    with ExitStack() as showing:
        try:
            study = call(watcher=watcher)
        except KeyboardInterrupt:
            if not begun:
                raise
            study = Study(begun[0])
    from agirace.analysis.describing import describe_study

    call.conclude(study.to_json(), describe_study(study.to_json()), _to_go_on(study.directory))


def _progress(design: Design, showing: ExitStack) -> Watch:
    from agirace.studies.planning import study_cost

    screen, paid, printed = console(stderr=True), design.paid, time.monotonic()
    draw([f"Warning: {note}" for note in design.notes], stderr=True)
    if paid and design.finished < design.size:
        draw([f"{design.size:,} games in all. {estimate_in_words(study_cost(design))}"], stderr=True)

    def words(tally: StudyProgress) -> str:
        spent = f", {tally.calls:,} calls{f', {dollars(tally.usd)}' if tally.usd else ''}" if paid else ""
        return f"{tally.finished:,} of {tally.runs:,} games{spent}"

    def line(tally: StudyProgress) -> None:
        nonlocal printed
        if time.monotonic() - printed > _LINE_EVERY:
            printed = time.monotonic()
            screen.print(f"{tally.done:.0%}: {words(tally)}")

    if not screen.is_terminal:
        return line
    from rich.progress import Progress

    bar = showing.enter_context(Progress(console=screen, transient=True))
    task = bar.add_task("", total=1)
    return lambda tally: bar.update(task, completed=tally.done, description=words(tally))
