"""From a cast's specs to seats."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agirace.errors import BadInput, suggest
from agirace.game.questions import Seat
from agirace.game.run import is_scripted
from agirace.game.setup import Cast, Setup
from agirace.models.specs import split_spec
from agirace.rules.world import World
from agirace.seats.scripted import JUROR_SCRIPTS, LAB_SCRIPTS
from agirace.validation import plain

if TYPE_CHECKING:
    from agirace.runs.job import Job

HUMAN = "human"


def check_spec(spec: str, *, juror: bool) -> str:
    """The spec in its usual spelling."""
    provider, _, name = spec.partition(":")
    if plain(spec) == HUMAN:
        return HUMAN
    if plain(provider) != "scripted":
        return ":".join(split_spec(spec))
    scripts = JUROR_SCRIPTS if juror else LAB_SCRIPTS
    name = plain(name) or next(iter(scripts))
    if name not in scripts:
        raise BadInput(f"'{spec[:80]}' is not a script for a {'juror' if juror else 'lab'}. {suggest(name, scripts)}")
    return f"scripted:{name}"


def is_model(spec: str) -> bool:
    return spec.partition(":")[0] not in ("scripted", "recorded", HUMAN)


def models_in(cast: Cast) -> list[str]:
    return [spec for spec in dict.fromkeys(cast.seats.values()) if is_model(spec)]


def maker_of(spec: str, world: World) -> str | None:
    """The lab whose name or alias is in the model's name or, failing that, is its provider."""
    provider, _, model = spec.partition(":")
    for name in [*re.findall(r"[^\W\d_]+", model), provider] if is_model(spec) else []:
        if lab := world.lab_names.find(name):
            return lab
    return None


def seats_for(setup: Setup, job: Job | None = None, given: Mapping[str, Seat] | None = None) -> dict[str, Seat]:
    """Every seat of a game. Models need the job; people must be among the `given` seats."""
    seats = dict(given or {})
    made: dict[str, Seat] = {}
    for seat, spec in setup.cast.seats.items():
        if seat in seats:
            continue
        if spec not in made:
            made[spec] = _seat(spec, setup, job)
        seats[seat] = made[spec]
    return seats


def _seat(spec: str, setup: Setup, job: Job | None) -> Seat:
    if is_scripted(spec):
        name = spec.partition(":")[2]
        return (LAB_SCRIPTS.get(name) or JUROR_SCRIPTS[name])(spec, setup.seed)
    if not (job and is_model(spec)):
        raise BadInput(f"A seat filled by '{spec}' cannot be played here.")
    from agirace.seats.model import ModelSeat

    return ModelSeat(spec, job)
