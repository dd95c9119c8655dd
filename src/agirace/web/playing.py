"""What anyone can reach: the first page, solo games, and the pages behind a seat's or the projector's link."""

import secrets
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request
from msgspec import to_builtins
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from agirace.errors import BadInput
from agirace.files import built_in
from agirace.game.questions import Question
from agirace.game.run import is_scripted
from agirace.game.setup import Setup
from agirace.reports.run_figures import run_figures
from agirace.reports.run_view import RunView
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE
from agirace.rules.records import Proposal
from agirace.rules.shapes import shape_of
from agirace.rules.views import public_view
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.seats.blinding import mask
from agirace.seats.prompting import briefing
from agirace.seats.seating import HUMAN
from agirace.web.exchange import Games, Posted, Remarks, page
from agirace.web.moves import MoveChecker, read_form
from agirace.web.player_view import Board, history_chart
from agirace.web.room import Room
from agirace.web.tokens import SCREEN

router = APIRouter()
_CHART_YEARS = 12


@cache
def solo_setups() -> dict[str, list[Setup]]:
    """For each built-in world, a free game under each built-in scenario that fits it."""
    setups: dict[str, list[Setup]] = {}
    for world in built_in("worlds"):
        for scenario in built_in("scenarios"):
            with suppress(BadInput):
                options = {"world": world, "scenario": scenario, "horizon_known": True}
                setup, _ = configure([Layer.of(options)])
                setups.setdefault(world, []).append(setup)
    return setups


@router.get("/")
def first_page(request: Request) -> Response:
    return page(request, "home.html", worlds={name: each[0] for name, each in solo_setups().items()}, section="play")


@router.post("/solo")
async def start_solo(request: Request, lobby: Games, data: Posted) -> Response:
    setups = solo_setups().get(str(data.get("world", "classic")))
    if not setups or data.keys() - {"world", "lab"}:
        raise BadInput(f"A solo game takes a `lab` and a `world`, one of: {', '.join(solo_setups())}.")
    setup = secrets.choice(setups)
    lab = str(data.get("lab") or secrets.choice(list(setup.cast.labs)))
    if lab not in setup.cast.labs:
        raise BadInput(f"lab: use one of {', '.join(setup.cast.labs)}.")
    setup = replace(setup, cast=replace(setup.cast, labs=setup.cast.labs | {lab: HUMAN}), seed=secrets.randbits(31))
    room = await lobby.start_solo(setup, request.client.host if request.client else "")
    return Remarks(go=room.link(lab)).send()


async def _place(lobby: Games, game: str, token: str) -> tuple[Room, str]:
    return await lobby.seat(game, token)


Place = Annotated[tuple[Room, str], Depends(_place)]


@router.get("/play/{game}/{token}")
async def seat_page(request: Request, place: Place, fragment: int | None = None) -> Response:
    room, seat = place
    if room.run.finished:
        return await run_in_threadpool(_debrief, request, room, seat, fragment)
    setup, year, people = room.run.setup, room.run.next_year, room.people
    question = people.in_front_of(seat)
    shared: dict[str, Any] = {
        "link": room.link(seat),
        "edition": room.edition(seat),
        "year": year,
        "step": year,
        "question": question,
        "ticket": people.ticket(question) if question else "",
        "paused": room.is_paused,
        "away": people.is_away(seat, year),
        "seconds": people.seconds_left(seat),
        "scripted": [lab for lab, spec in setup.cast.labs.items() if is_scripted(spec) or people.is_away(lab, year)],
    }
    years = range(max(setup.first_year, year - _CHART_YEARS), year + 1)
    if seat == SCREEN:
        boards = [Board.of(public_view(room.opening(each)[1])) for each in years]
        # Who is deciding when would tell a blind juror whose proposal has just arrived.
        waited_for = (
            [] if setup.rules.settings.jury.blind else [lab for lab in setup.cast.labs if room.is_deciding(lab)]
        )
        clocks = [left for each in room.persons if (left := people.seconds_left(each)) is not None]
        shared |= {"seconds": max(clocks, default=None), "waited_for": waited_for}
        return page(request, "screen.html", **shared, board=boards[-1], chart=history_chart(boards))
    if seat not in setup.cast.labs or (question and question.decision not in (NEGOTIATE, PROPOSE)):
        shared |= {"seat": seat, "juror": seat in setup.cast.juror_seats, "queue": len(people.asked_of(seat))}
        return page(request, "decision.html", **shared, **_case(setup, question))
    views = [room.opening(each)[1][seat] for each in years]
    if (latest := people.last_seen.get(seat)) and latest.year == year:
        views[-1] = latest  # with this year's talks and rejected drafts
    boards = [Board.of(view) for view in views]
    return page(
        request,
        "lab.html",
        **shared,
        view=views[-1],
        board=boards[-1],
        before=views[-2] if len(views) > 1 else None,
        offers=MoveChecker(room.opening(year)[0], views[-1]).offers([]) if question else [],
        chart=history_chart(boards),
        first=to_builtins(views[-1].rejected[-1].answer) if question and views[-1].rejected else {},
        scripted_letters=_scripted_letters(room),
        scripted_jury=all(map(is_scripted, setup.cast.jurors)),
        solo=room.state.is_solo,
    )


def _scripted_letters(room: Room) -> set[tuple[str, str]]:
    """Sender and text, to label them by. A message itself does not say who filled its sender's seat."""
    drafts = (each for each in room.run.answers.values() if isinstance(each, Proposal) and is_scripted(each.by))
    return {(draft.seat, letter.content) for draft in drafts for letter in draft.messages}


def _debrief(request: Request, room: Room, seat: str, year: int | None) -> Response:
    """The page, or one year of it, which it asks for as its reader gets there."""
    view, step = RunView(room.run), room.run.next_year
    if year in view.records:
        return page(request, "debrief_year.html", step=step, d=view, year=year)
    return page(request, "debrief.html", step=step, d=view, figures=run_figures(view), me=seat, solo=room.state.is_solo)


def _case(setup: Setup, question: Question | None) -> dict[str, Any]:
    """`hide` must pass over every text of the page that can name a lab."""
    if question is None:
        return {"view": None}
    view, labels = question.view, getattr(question.view, "labels", None)
    return {
        "view": view,
        "labels": labels,
        "hide": lambda text: mask(text, labels, view.rules) if labels else text,
        "shape": shape_of(question.decision.Reply, view),
        "briefing": None if question.decision.template else briefing(setup, question),
    }


@router.get("/play/{game}/{token}/events")
async def seat_events(lobby: Games, place: Place) -> Response:
    return lobby.stream(*place)


@router.post("/play/{game}/{token}/answer")
async def answer(data: Posted, place: Place, check: bool = False) -> Response:
    """With `check`, only what the form would cost and what is wrong with it."""
    room, seat = place
    people = room.people
    question = next((each for each in people.asked_of(seat) if people.ticket(each) == data.get("ticket")), None)
    if question is None:
        if check:
            return Remarks().send()
        raise HTTPException(409, "That question has been answered already, so this was not counted.")
    read, remarks = read_form(room.opening(question.year)[0], question, data)
    if read and not check:
        if not people.is_waiting_for(question):
            raise HTTPException(409, "The game is paused. What you wrote is kept: send it when the game goes on.")
        await room.submit(question, read)
    return remarks.send()


@router.post("/play/{game}/{token}/back")
async def come_back(place: Place) -> Response:
    room, seat = place
    room.people.come_back(seat)
    return Remarks().send()
