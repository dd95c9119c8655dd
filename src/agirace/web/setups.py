"""The form that sets up a game or a fork, and what that will cost."""

import re
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import BeforeValidator, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from agirace.dates import date, unit
from agirace.errors import BadInput
from agirace.files import built_in, locate, read_mapping
from agirace.formatting import dollars
from agirace.game.entries import Entry
from agirace.game.run import Run
from agirace.game.setup import JUROR_SCRIPT, LAB_SCRIPT, OTHER_SCRIPT, Setup
from agirace.models.calls import Access
from agirace.rules.records import YearRecord
from agirace.rules.settings import flatten, setting_fields
from agirace.runs.configure import configure
from agirace.runs.estimate import estimate, estimate_in_words, planned_calls
from agirace.runs.forking import fork_entries, plan_fork
from agirace.runs.options import Layer
from agirace.runs.playing import check_playable, stored_access
from agirace.seats.scripted import SCRIPTS
from agirace.seats.seating import HUMAN, models_in
from agirace.validation import Form, Number, Whole
from agirace.web.event_forms import filled, library, pick, place_error
from agirace.web.exchange import Games, Posted, Remarks, page
from agirace.web.explore.run_index import RunIndex

router = APIRouter(prefix="/host")
_MOST_PRICED_YEARS = 30  # past this, pricing a game at every keystroke is too slow


def _in_dollars(written: Any) -> Any:
    if isinstance(written, str) and not re.fullmatch(r"\$? ?(\d+\.?\d*|\.\d+)", written := written.strip(), re.ASCII):
        raise ValueError(f"write the cap as a number of US dollars, such as 5 or 2.50, not “{written[:40]}”.")
    return written.lstrip("$ ") if isinstance(written, str) else written


type Cap = Annotated[Annotated[Number, Field(ge=0)] | None, BeforeValidator(_in_dollars)]


class Pace(Form):
    seconds: Whole | None = Field(None, ge=1, le=86_400)
    hold: bool = False


class _Seat(Form):
    spec: str = ""  # empty where the host typed a model's name
    model: str = ""


class _Game(Pace):
    title: str = Field("", max_length=80)
    run: str | None = None  # with `year`, the source of a fork
    year: Whole = 0
    world: str | None = None
    scenario: str | None = None
    protocol: str | None = None
    labs: dict[str, _Seat] = {}
    jurors: list[_Seat] = []
    others: dict[str, _Seat] = {}
    settings: dict[str, Any] = {}
    years: Any = None
    months: Any = None
    seed: Any = None
    budget: Cap = None
    base_url: str | None = None


def cost_in_words(setup: Setup, access: Access, history: list[YearRecord]) -> str:
    return estimate_in_words(estimate(planned_calls(setup, history), access))


def suggested_models() -> tuple[dict[str, str], list[str]]:
    """The frontier cast's labs and jurors."""
    cast = read_mapping(locate("frontier", "casts"))
    return cast["labs"], cast["jurors"]


def _source(root: Path, run: str) -> Run:
    return Run.open(RunIndex(root).folder(run))


def _form_page(request: Request, root: Path, setup: Setup, first: dict[str, Any], **context: Any) -> Response:
    labs, jurors = suggested_models()

    def seat(spec: str, script: str) -> dict[str, str]:
        return {"spec": script if spec.startswith("recorded:") else spec}

    first |= {
        f"{unit(setup.first_year)}s": setup.years,
        "seed": setup.seed,
        "labs": {lab: seat(spec, LAB_SCRIPT) for lab, spec in setup.cast.labs.items()},
        "jurors": [seat(spec, JUROR_SCRIPT) for spec in setup.cast.jurors],
        "others": {actor: seat(spec, OTHER_SCRIPT) for actor, spec in setup.cast.others.items()},
    }
    everyone = {
        "People": dict.fromkeys(setup.cast.labs, HUMAN),
        "Scripts": dict.fromkeys(setup.cast.labs, LAB_SCRIPT),
        "Each lab’s own model": {lab: spec for lab, spec in labs.items() if lab in setup.cast.labs},
    }
    return page(
        request,
        "setup.html",
        step=setup.first_year,
        rules=setup.rules,
        first=first,
        worlds=library(root, "worlds"),
        scenarios=library(root, "scenarios"),
        protocols=built_in("protocols"),
        protocol=setup.protocol,
        scripts=SCRIPTS,
        models=sorted({*labs.values(), *jurors, *models_in(setup.cast)}),
        lab_presets={name: {"labs": {lab: {"spec": each[lab]} for lab in each}} for name, each in everyone.items()},
        juror_presets={
            name: {"jurors": [{"spec": spec} for spec in panel]}
            for name, panel in {"People": [HUMAN] * 3, "Scripts": [JUROR_SCRIPT] * 3, "Models": jurors}.items()
        },
        fields=setting_fields(),
        in_force=flatten(setup.rules.as_data["settings"], "settings"),
        section="host",
        **context,
    )


@router.get("/new")
def new_game(request: Request, lobby: Games, world: str = "classic", scenario: str = "baseline_2026") -> Response:
    setup, _ = configure([Layer.of({"world": pick(lobby.root, "worlds", world), "model": HUMAN})])
    return _form_page(request, lobby.root, setup, {"world": world, "scenario": scenario}, source=None)


@router.get("/fork")
def new_fork(request: Request, lobby: Games, run: str, year: int) -> Response:
    source = _source(lobby.root, run)
    setup, access = source.setup, stored_access(source)
    first = {"run": run, "year": year, "scenario": "", "budget": access.budget}
    return _form_page(request, lobby.root, setup, first, source=source)


def _plan(root: Path, game: _Game, *, check: bool) -> tuple[Setup, Access, list[Entry], Remarks]:
    cast = {
        "labs": {lab: seat.spec or seat.model for lab, seat in game.labs.items()},
        "jurors": [seat.spec or seat.model for seat in game.jurors],
        "others": {actor: seat.spec or seat.model for actor, seat in game.others.items()},
    }
    options = game.model_dump(include={"years", "months", "seed", "budget", "base_url", "settings"}) | {"cast": cast}
    options |= {kind: pick(root, f"{kind}s", name) for kind in ("world", "scenario") if (name := getattr(game, kind))}
    options["protocol"] = game.protocol or None
    layers, history, entries = [Layer.of(options)], list[YearRecord](), list[Entry]()
    if game.run is None:
        setup, access = configure(layers)
    else:
        source = _source(root, game.run)
        setup, access = plan_fork(source, game.year, layers)
        history = source.years[: game.year - setup.first_year]
        entries = [] if check else fork_entries(source, game.year, setup)

    weights, remarks = setup.rules.scoring, Remarks()
    warnings = setup.scenario.warnings(setup.first_year, setup.last_year)
    remarks.notes["scenario"] = " ".join([setup.scenario.description, *warnings])
    remarks.notes["weights"] = (
        f"A lab’s score is {weights.formula:.0%} resources and {weights.alignment:.0%} alignment."
        if setup.rules.settings.jury.announced
        else "A lab’s score is its formula score."
    )
    if not models_in(setup.cast):
        remarks.notes["cost"] = "Free: no model is called."
    elif setup.years - len(history) > _MOST_PRICED_YEARS:
        remarks.notes["cost"] = "The next page shows the cost, before anything is spent."
    else:
        remarks.notes["cost"] = cost_in_words(setup, access, history)
    if models_in(setup.cast):
        remarks.notes["cost"] += " No spending cap." if access.budget is None else f" Cap: {dollars(access.budget)}."
    try:
        check_playable(setup, access, people=True)
    except BadInput as error:  # a missing key, which must not hide the price
        remarks.errors[""] = str(error)
    return setup, access, entries, remarks


@router.post("/new")
async def create_game(lobby: Games, data: Posted, check: bool = False) -> Response:
    try:
        game = _Game.read(filled(data), "")
        setup, access, entries, remarks = await run_in_threadpool(_plan, lobby.root, game, check=check)
    except BadInput as error:
        return place_error(error).send()
    if not check and not remarks.errors:
        title = game.title or (
            f"Fork from {date(game.year)}" if game.run else f"Game in the {setup.rules.world.name} world"
        )
        room = lobby.start_hosted(setup, access, entries, title, game.seconds, game.hold)
        remarks.go = f"/host/games/{room.state.id}"
    return remarks.send()
