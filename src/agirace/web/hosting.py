"""The host's pages: the list of games, and one game watched live with its controls."""

from dataclasses import replace
from typing import Any, Self

from fastapi import APIRouter, Request
from pydantic import Field, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from agirace.dates import date
from agirace.errors import BadInput
from agirace.game.journal_file import has_journal
from agirace.game.questions import split_key
from agirace.game.results import doubtful, totals
from agirace.reports.run_figures import run_figures
from agirace.reports.run_view import RunView
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.runs.configure import access_from
from agirace.runs.options import Layer
from agirace.shocks.catalogue import CATALOGUE, Strike, shock_named
from agirace.validation import Form, Number
from agirace.web.event_forms import event_from_form, filled, place_error
from agirace.web.exchange import Games, Posted, Remarks, page, shifts_in_words
from agirace.web.people import FOR_GOOD
from agirace.web.setups import Cap, Pace, cost_in_words
from agirace.web.tokens import HOST, SCREEN

router = APIRouter(prefix="/host")


class _Resumption(Form):
    """An empty box changes nothing, so a page that is out of date cannot lift or restore a cap."""

    budget: Cap = None
    no_cap: bool = False
    base_url: str | None = None

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.no_cap and self.budget is not None:
            raise ValueError("Give a cap or lift it, not both.")
        return self


class _ReadyShock(Form):
    shock: str
    target: str
    size: Number = Field(gt=0, le=1)

    def event(self, rules: Rules) -> dict[str, Any]:
        if self.target not in (EVERYONE, *rules.world.labs, *rules.world.nations):
            raise BadInput("choose a lab or a nation.", "target")
        return Strike(0, shock_named(self.shock), self.target, self.size).event(rules)


@router.get("")
def list_games(request: Request, lobby: Games) -> Response:
    states = filter(None, map(lobby.tokens.read, lobby.tokens.ids("hosted")))
    games = [state for state in states if has_journal(lobby.root / state.run)]
    return page(request, "host.html", games=games, section="host")


@router.get("/games/{game}")
async def watch(request: Request, lobby: Games, game: str) -> Response:
    room = await lobby.room(game)
    run, access = room.run, room.access
    cost = None
    if room.is_paid and room.is_paused:
        cost = await run_in_threadpool(cost_in_words, run.setup, access, run.years[:])
    view = RunView(run)
    return page(
        request,
        "watch.html",
        step=run.next_year,
        room=room,
        run=run,
        setup=run.setup,
        screen=SCREEN,
        edition=room.edition(HOST),
        answers=[(split_key(key), each) for key, each in run.answers.items() if key.startswith(f"{run.next_year}/")],
        usage=totals(run.own_calls) | doubtful(run.directory),
        access=access,
        cost=cost,
        d=view,
        charts=run_figures(view).get("scores", [])[:2],
        shocks=CATALOGUE,
        section="host",
    )


@router.get("/games/{game}/events")
async def events(lobby: Games, game: str) -> Response:
    return lobby.stream(await lobby.room(game), HOST)


@router.post("/games/{game}/pause")
async def pause(lobby: Games, game: str) -> Response:
    (await lobby.room(game)).pause()
    return Remarks().send()


@router.post("/games/{game}/resume")
async def resume(lobby: Games, game: str, data: Posted) -> Response:
    room = await lobby.room(game)
    try:
        asked = _Resumption.read(filled(data), "")
        access = access_from([Layer.of({"budget": asked.budget, "base_url": asked.base_url})], room.access)
        access = replace(access, address_given=access.address_given or room.access.address_given)
        await room.resume(replace(access, budget=None) if asked.no_cap else access)
    except BadInput as error:
        return place_error(error).send()
    return Remarks().send()


@router.post("/games/{game}/pace")
async def set_pace(lobby: Games, game: str, data: Posted) -> Response:
    pace = Pace.read(filled(data), "")
    (await lobby.room(game)).set_pace(pace.seconds, pace.hold)
    return Remarks(notes={"": "Saved."}).send()


@router.post("/games/{game}/stand-in")
async def stand_in(lobby: Games, game: str, data: Posted) -> Response:
    room = await lobby.room(game)
    seat: Any = data.get("seat")
    if seat not in room.persons:
        raise BadInput("no person has that seat.", "seat")
    if data.get("by") == "script":
        room.people.stand_in(seat, FOR_GOOD)
    else:
        room.people.come_back(seat)
    return Remarks().send()


@router.post("/games/{game}/shock")
async def fire_shock(lobby: Games, game: str, data: Posted, check: bool = False) -> Response:
    """One from the catalogue, which `check` describes, or one that the host wrote."""
    room = await lobby.room(game)
    rules = room.run.setup.rules
    try:
        event = _ReadyShock.read(data, "").event(rules) if "shock" in data else event_from_form(data)
        if check and "shock" in data:
            shifts = event.get("nations", {}) | event.get("labs", {})
            lines = [f"{rules.name.get(who, who)}: {shifts_in_words(moved)}" for who, moved in shifts.items()]
            return Remarks(notes={"": "\n".join([event.get("description", ""), *lines])}).send()
        room.fire(event)
    except BadInput as error:
        return place_error(error).send()
    return Remarks(notes={"": f"Fired. It strikes as {date(room.shock_year or 0)} opens."}).send()
