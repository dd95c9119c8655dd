"""Edit a scenario in a form, or have a model draft one from pasted text."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.responses import Response

from agirace.errors import BadInput, Paused
from agirace.files import parse, read_mapping
from agirace.formatting import cost, count
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import Scenario
from agirace.runs.configure import configure
from agirace.runs.estimate import estimate_in_words
from agirace.runs.options import Layer
from agirace.saving import as_text, inside, write_whole
from agirace.validation import Form, plain
from agirace.web.event_forms import event_from_form, event_to_form, filled, library, pick, place_error
from agirace.web.exchange import Games, Posted, Remarks, page
from agirace.web.setups import Cap, suggested_models

router = APIRouter(prefix="/host/scenario")


class _Edited(Form):
    name: str = Field(max_length=60)
    description: str = ""
    events: list[dict[str, Any]] = []
    settings: str = ""  # as YAML
    overwrite: bool = False


class _Drafting(Form):
    model: str
    base_url: str | None = None
    budget: Cap = None


def _checked(root: Path, world: str, scenario: Any) -> tuple[Scenario, Rules]:
    setup, _ = configure([Layer.of({"world": pick(root, "worlds", world), "scenario": scenario})])
    return setup.scenario, setup.rules


def _as_form(scenario: Scenario) -> dict[str, Any]:
    return {
        "name": scenario.name,
        "description": scenario.description,
        "events": [event_to_form(event) for event in scenario.events],
        "settings": as_text(scenario.settings) if scenario.settings else "",
    }


@router.get("")
def editor(request: Request, lobby: Games, world: str = "classic", start: str = "") -> Response:
    written = read_mapping(pick(lobby.root, "scenarios", start)) if start else {"name": ""}
    scenario, rules = _checked(lobby.root, world, written)
    return page(
        request,
        "scenario.html",
        world=world,
        start=start,
        step=rules.world.first_step,
        rules=rules,
        first=_as_form(scenario),
        worlds=library(lobby.root, "worlds"),
        scenarios=library(lobby.root, "scenarios"),
        models=suggested_models()[1],
        section="scenarios",
    )


@router.post("")
def save(lobby: Games, data: Posted, world: str = "classic", check: bool = False) -> Response:
    try:
        edited = _Edited.read(filled(data), "")
        events = []
        for number, form in enumerate(edited.events):
            try:
                events.append(event_from_form(form))
            except BadInput as error:
                raise error.within("events", number) from None
        written = {"name": edited.name, "description": edited.description, "events": events}
        try:
            settings = parse(edited.settings, "the text")
        except BadInput as error:
            raise error.within("settings") from None
        scenario, _ = _checked(lobby.root, world, written | {"settings": settings})
    except BadInput as error:
        return place_error(error).send()
    stem = "".join(letter if letter.isalnum() else "_" for letter in plain(edited.name))[:60]
    path = inside(lobby.root, "scenarios") / f"{stem}.yaml"
    if path.exists() and not edited.overwrite:
        return Remarks({"name": f"You already have {path.name}. Choose another name, or tick Replace."}).send()
    if check:
        return Remarks(notes={"": f"It loads. It will be saved as scenarios/{path.name}."}).send()
    try:
        path.parent.mkdir(exist_ok=True)
        write_whole(path, as_text(scenario.model_dump(exclude_defaults=True)).encode())
    except OSError as error:
        return Remarks({"": f"{path.name} cannot be written ({error.strerror})."}).send()
    return Remarks(go=f"/host/new?{urlencode({'world': world, 'scenario': path.name})}").send()


@router.post("/draft")
def draft(lobby: Games, data: Posted, world: str = "classic", check: bool = False) -> Response:
    """With `check`, only its price."""
    from agirace.shocks.api import draft_from_text

    try:
        text = str(data.pop("text", ""))
        options = _Drafting.read(filled(data), "").model_dump()
        drafted = draft_from_text(
            text,
            calls_under=inside(lobby.root, "drafts"),
            world=pick(lobby.root, "worlds", world),
            plan=check,
            **options,
        )
    except BadInput as error:
        return (Remarks() if check else place_error(error)).send()
    except Paused as paused:
        return Remarks({"": str(paused)}).send()
    if check:
        return Remarks(notes={"": estimate_in_words(drafted)}).send()
    report = [
        f"Drafted by {drafted['drafted_by']}: {count(len(drafted['events']), 'event')} kept, {cost(drafted['usage'])}.",
        *(f"Dropped “{each['name']}”: {each['why']}" for each in drafted["dropped"]),
    ]
    form = _as_form(_checked(lobby.root, world, drafted["scenario"])[0]) if drafted["events"] else None
    return Remarks(notes={"": "\n".join(report)}, fill=form).send()
