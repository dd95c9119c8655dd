"""Jobs that ask models about something other than a game's next step, and keep the calls in a folder STEM.calls."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agirace.dates import iso, unit
from agirace.game.entries import Withdrawn
from agirace.game.journal import Journal
from agirace.game.journal_file import has_journal
from agirace.game.results import doubtful, totals
from agirace.game.run import SIDE_CALLS
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.keys import check_ready
from agirace.runs.estimate import PlannedCall, estimate
from agirace.runs.job import Job
from agirace.runs.playing import record_access, stored_access
from agirace.saving import inside
from agirace.seats.prompting import figure

Announce = Callable[[dict[str, Any]], None]
_PROMPTS = Environment(loader=PackageLoader("agirace.runs", "prompts"), undefined=StrictUndefined, trim_blocks=True)
_PROMPTS.filters |= {"n": figure, "iso": iso, "unit": unit}


def system_prompt(name: str, /, **context: Any) -> str:
    return _PROMPTS.get_template(f"{name}.jinja").render(context)


@contextmanager
def job_of_calls(folder: Path, setup: Setup) -> Iterator[Job]:
    """A job whose journal holds calls but no game. It asks with the reply settings of `setup`."""
    with Job.hold(folder) as job:
        stored = has_journal(folder)
        with Journal.reopen(folder, locked=True) if stored else Journal.create(folder, setup, locked=True) as journal:
            journal.run.remember_setup(setup)
            yield job.within(journal)


def consult[T](
    stem: Path,
    setup: Setup,
    access: Access,
    planned: Sequence[PlannedCall],
    work: Callable[[Job], Awaitable[T]],
    announce: Announce | None = None,
) -> tuple[T, dict[str, Any]]:
    """Do `work`, and return its result and the usage of the models planned. Raises Paused.

    Doing it again reuses every stored reply, and keeps the earlier cap unless `access` has one. `work` must let all of
    its calls end before it raises, as `gather_all` does.
    """
    models = list(dict.fromkeys(call.model for call in planned))
    check_ready(models, access)
    with job_of_calls(inside(stem.parent, stem.name + SIDE_CALLS), setup) as job:
        run = job.journal.run
        if access.budget is None:
            check_ready(models, access := replace(access, budget=stored_access(run).budget))
        expected = estimate(planned, access)
        job.connect(access, run.calls, expected["usd_high"])
        record_access(job.journal, access)
        cap = setup.rules.settings.replies.max_tokens
        last = {key: calls[-1] for key, calls in run.calls_by_key.items()}
        if lost := [
            key for key, call in last.items() if call.finish == "cut_off" and call.applied.get("max_tokens", 0) < cap
        ]:
            job.journal.append(Withdrawn(lost))  # the cap has risen since, so they are asked afresh
        if announce:
            announce(expected)
        result = job.wait(work(job))
        job.require_answers()
        return result, totals([call for call in run.calls if call.model in models]) | doubtful(job.folder)
