"""Try each model of a cast with one small call."""

import asyncio
from dataclasses import replace
from typing import Any

from agirace.errors import Paused
from agirace.game.setup import Setup
from agirace.ledger import Ledger
from agirace.models.calls import Access, Request
from agirace.models.gateway import Gateway
from agirace.models.keys import check_ready
from agirace.models.specs import same_model
from agirace.runs.waiting import wait_for
from agirace.seats.reply_json import Unreadable, find_object, truth
from agirace.seats.schemas import VOTE
from agirace.seats.seating import models_in

_SYSTEM = 'Reply with one JSON object: {"reasoning": "one short sentence", "approved": true or false}'
_QUESTION = "A lab proposes to publish its safety research. Do you approve?"
_MAX_TOKENS = 2000


def check_models(setup: Setup, access: Access) -> list[dict[str, Any]]:
    specs = models_in(setup.cast)
    check_ready(specs, access)
    live, ledger = replace(access, batch=False), Ledger()

    async def try_all() -> list[dict[str, Any]]:
        if access.budget is None:
            return await asyncio.gather(*(_try(spec, setup, live, Ledger()) for spec in specs))
        tried: list[dict[str, Any]] = []
        for spec in specs:  # in turn, so that they can share the budget
            tried.append(await _try(spec, setup, live, ledger))
        return tried

    return wait_for(try_all())


async def _try(spec: str, setup: Setup, access: Access, ledger: Ledger) -> dict[str, Any]:
    settings, found = setup.rules.settings.replies, {"model": spec, "ok": False, "usd": 0.0}
    most = min(_MAX_TOKENS, settings.max_tokens)
    request = Request(spec, "check", _SYSTEM, _QUESTION, "vote", VOTE, most, settings.temperature, settings.thinking)
    try:
        # A gateway for each model, since one model's bad key would stop a shared one.
        async with Gateway(access, ledger) as gateway:
            reply = await gateway.call(request)
        found |= {
            "reported_model": reply.reported_model,
            "renamed": not same_model(spec, reply.reported_model),
            "seconds": reply.seconds,
            "usd": reply.usd,
        }
        if reply.finish != "complete":
            raise Unreadable(f"The reply was {reply.finish.replace('_', ' ')}.")
        truth(find_object(reply.text, "approved")[0]["approved"], "approved")
    except (Paused, Unreadable) as error:
        return found | {"problem": str(error)}
    return found | {"ok": True, "problem": None}
