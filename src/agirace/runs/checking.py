"""Put to each seat's model the first question of every kind that the game will ask it."""

import asyncio
from dataclasses import replace
from itertools import starmap
from typing import Any

from msgspec import structs

from agirace.errors import Paused
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.ledger import Ledger
from agirace.models.calls import Access, Request
from agirace.models.gateway import Gateway
from agirace.models.keys import check_ready
from agirace.models.options import not_applied
from agirace.models.specs import same_model
from agirace.runs.dry_run import dry_run
from agirace.runs.waiting import wait_for
from agirace.seats.prompting import Prompt, write_prompt
from agirace.seats.replies import read_reply
from agirace.seats.reply_json import Unreadable
from agirace.seats.seating import models_in


def check_models(setup: Setup, access: Access) -> list[dict[str, Any]]:
    specs = models_in(setup.cast)
    check_ready(specs, access)
    live, ledger = replace(access, batch=False), Ledger()
    first: dict[tuple[str, str], tuple[Question, Prompt]] = {}

    def note(question: Question, _: object) -> None:
        first.setdefault((question.seat, question.phase), (question, write_prompt(setup, question)))

    dry_run(structs.replace(setup, years=1), note)
    asked = {spec: [each for (seat, _), each in first.items() if setup.cast.seats[seat] == spec] for spec in specs}

    async def try_all() -> list[dict[str, Any]]:
        if access.budget is None:
            return await asyncio.gather(*(_try(spec, asked[spec], live, Ledger()) for spec in specs))
        tried: list[dict[str, Any]] = []
        for spec in specs:  # in turn, so that they can share the budget
            tried.append(await _try(spec, asked[spec], live, ledger))
        return tried

    return wait_for(try_all())


async def _try(spec: str, asked: list[tuple[Question, Prompt]], access: Access, ledger: Ledger) -> dict[str, Any]:
    found: dict[str, Any] = {"model": spec, "usd": 0.0, "calls": 0, "not_applied": []}

    async def ask(question: Question, prompt: Prompt) -> str | None:
        settings = question.view.rules.settings.replies
        request = Request(
            spec,
            f"check/{question.key}",
            prompt.system,
            prompt.text,
            prompt.schema_name,
            prompt.schema,
            settings.output_cap(0),
            settings.temperature,
            settings.thinking,
        )
        try:
            reply = await gateway.call(request)
            found.update(
                reported_model=reply.reported_model,
                renamed=found.get("renamed") or not same_model(spec, reply.reported_model),
                seconds=max(reply.seconds, found.get("seconds", 0)),
                usd=None if None in (reply.usd, found["usd"]) else found["usd"] + reply.usd,
                calls=found["calls"] + 1,
                not_applied=sorted({*found["not_applied"], *not_applied(request, reply.applied)}),
            )
            if reply.finish != "complete":
                category = f" ({reply.refusal_category})" if reply.refusal_category else ""
                raise Unreadable(f"The reply was {reply.finish.replace('_', ' ')}{category}.")
            read_reply(question, spec, reply.text)
        except Paused as error:
            return str(error)
        except Unreadable as error:
            return f"As {question.seat}, in the {question.phase} phase: {error}"
        return None

    # A gateway for each model, since one model's bad key would stop a shared one.
    async with Gateway(access, ledger) as gateway:
        problem = await ask(*asked[0])  # alone, as most faults show here
        problem = problem or next(filter(None, await asyncio.gather(*starmap(ask, asked[1:]))), None)
    return found | {"ok": not problem, "problem": problem}
