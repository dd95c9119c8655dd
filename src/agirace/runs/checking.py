"""Put to each seat's model the first question of every kind that the game will ask it."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import structs

from agirace.errors import Paused
from agirace.game.dispatcher import gather_all
from agirace.game.questions import Question
from agirace.game.results import totals
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.keys import check_ready
from agirace.rules.records import NoAnswer
from agirace.runs.consulting import job_of_calls
from agirace.runs.dry_run import dry_run
from agirace.runs.job import Job
from agirace.runs.waiting import wait_for
from agirace.seats.prompting import Prompt, write_prompt
from agirace.seats.replies import read_reply
from agirace.seats.seating import models_in

Result = dict[str, Any]


@contextmanager
def scratch_job(setup: Setup, access: Access) -> Iterator[Job]:
    """One budget for all that `check` asks. Nothing is kept."""
    check_ready(models_in(setup.cast), access)
    with TemporaryDirectory() as scratch, job_of_calls(Path(scratch), setup) as job:
        yield job.connect(replace(access, batch=False))


def each_model(job: Job, models: list[str], work: Callable[[Job, str], Awaitable[Result]]) -> list[Result]:
    """Each model has a gateway to itself, so that one's bad key does not stop the others."""
    parts: list[Job] = []

    async def alone(model: str) -> Result:
        if job.gateway.stopped:
            raise Paused(job.gateway.stopped)
        parts.append(part := job.within(job.journal).connect(job.access))
        async with part.gateway:
            return {"model": model} | await work(part, model)

    async def together() -> list[Result]:  # in turn where they share a budget
        return await gather_all(map(alone, models)) if job.access.budget is None else [await alone(m) for m in models]

    return wait_for(together(), lambda reason: sum(part.gateway.stop(reason) for part in (job, *parts)))


def check_models(job: Job) -> list[Result]:
    setup, first = job.journal.run.setup, dict[tuple[str, str], tuple[Question, Prompt]]()

    def note(question: Question, _: object) -> None:
        first.setdefault((question.seat, question.decision.name), (question, write_prompt(setup, question)))

    async def problem_with(part: Job, model: str, question: Question, prompt: Prompt) -> str | None:
        settings = setup.replies(question.seat).model_copy(update={"retries": 0})
        try:
            answer = await part.ask(model, question.key, prompt, partial(read_reply, question, model), settings)
        except Paused as error:
            return str(error)
        if not isinstance(answer, NoAnswer):
            return None
        call = part.calls(model, question.key)[-1]
        category = call.refusal_category and f" ({call.refusal_category})"
        lost = f"The reply was {call.finish.replace('_', ' ')}{category}."
        why = answer.reasoning if call.finish == "complete" else lost
        return f"As {question.seat}, in the {question.decision.name} phase: {why}"

    async def check(part: Job, model: str) -> Result:
        asked = [each for (seat, _), each in first.items() if setup.cast.seats[seat] == model]
        problem = await problem_with(part, model, *asked[0])  # alone, as most faults show here
        rest = [] if problem else await gather_all(problem_with(part, model, *each) for each in asked[1:])
        problem = problem or next(filter(None, rest), None)
        calls = [call for call in job.journal.run.calls if call.model == model]
        notes = sorted({note for call in calls for note in call.not_applied})
        found = {"usd": totals(calls)["usd"], "calls": len(calls), "not_applied": notes}
        if calls:
            found |= {"reported_model": calls[-1].reported_model, "renamed": any(call.renamed for call in calls)}
            found["seconds"] = max(call.seconds for call in calls)
        return found | {"ok": not problem, "problem": problem}

    dry_run(structs.replace(setup, years=1), note)
    return each_model(job, models_in(setup.cast), check)
