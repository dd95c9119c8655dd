"""The cast file, and the options that change a cast."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from agirace.errors import BadInput, suggest
from agirace.files import unique_keys
from agirace.game.setup import JUROR_SCRIPT, LAB_SCRIPT, Cast
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.world import Stock, World
from agirace.seats.seating import check_spec
from agirace.validation import Form, plain
from agirace.verbs import Specs

PANEL = 3
MAX_JURORS = 25


class StatedPrice(Form):
    """Dollars per million tokens."""

    input: Stock
    output: Stock


class CastFile(Form):
    """Seats that it leaves out are scripted or, on resuming, stay as they are."""

    name: str = ""
    description: str = ""
    labs: dict[str, str] = {}
    jurors: Specs | None = Field(None, max_length=MAX_JURORS)
    others: dict[str, str] = Field({}, description="The actors that mechanics add, by id, or `all`.")
    prices: dict[str, StatedPrice] = {}


def read_cast(
    data: Any, rules: Rules, source: str, seated: Cast | None = None, *, built_in: bool = False
) -> tuple[Cast, dict[str, tuple[float, float]]]:
    """The cast, and the prices that it states. A built-in cast serves several worlds, but must fill each."""
    file, world = CastFile.read(data, source), rules.world
    written = {lab: spec for lab, spec in file.labs.items() if not built_in or lab in (EVERYONE, *world.labs)}
    labs = lab_specs(written, world, f"{source}: labs")
    if built_in and (missing := [lab for lab in world.labs if lab not in labs]):
        raise BadInput(f"{source}: has no model for {', '.join(missing)}. Write a cast file that has.")
    if file.jurors == []:
        raise BadInput("the list is empty. Name at least one juror, or leave the key out.", "jurors", source=source)
    seated = seated or Cast(dict.fromkeys(world.labs, LAB_SCRIPT), [JUROR_SCRIPT] * PANEL)
    jurors = _juror_specs(file.jurors, f"{source}: jurors") if file.jurors else seated.jurors
    if any(plain(key) == "jurors" and isinstance(value, str) for key, value in data.items()):
        jurors = jurors * len(seated.jurors)
    cast = Cast(seated.labs | labs, jurors, seated.others | _other_specs(file.others, rules, f"{source}: others"))
    stated = {_checked(spec, f"{source}: prices", "lab"): each for spec, each in file.prices.items()}
    return cast, {spec: (price.input, price.output) for spec, price in stated.items()}


def lab_specs(written: Mapping[str, str], world: World, source: str) -> dict[str, str]:
    """Specs by lab id. `all` stands for every lab that is not named."""
    try:
        named = unique_keys(
            (EVERYONE if plain(lab) == EVERYONE else world.lab_names.resolve(lab), spec)
            for lab, spec in written.items()
        )
    except ValueError as error:
        raise BadInput(str(error), source=source) from None
    labs = dict.fromkeys(world.labs, named.pop(EVERYONE)) | named if EVERYONE in named else named
    return {lab: _checked(spec, source, "lab") for lab, spec in labs.items()}


def _other_specs(written: Mapping[str, str], rules: Rules, source: str) -> dict[str, str]:
    specs = {plain(actor): _checked(spec, source, "other") for actor, spec in written.items()}
    if unknown := [actor for actor in specs if actor not in (EVERYONE, *rules.actors)]:
        raise BadInput(f"{source}: no mechanic in play has a seat '{unknown[0]}'. {suggest(unknown[0], rules.actors)}")
    return {actor: spec for actor in rules.actors if (spec := specs.get(actor, specs.get(EVERYONE)))}


def panel(specs: Sequence[str], source: str) -> list[str]:
    if len(specs) not in (1, PANEL):
        raise BadInput(
            f"{source}: give one model for all jurors or {PANEL} for the panel. A cast file can have any number."
        )
    return _juror_specs(list(specs) * (PANEL // len(specs)), source)


def _juror_specs(specs: list[str], source: str) -> list[str]:
    return [_checked(spec, source, "juror") for spec in specs]


def _checked(spec: str, source: str, actor: str) -> str:
    try:
        return check_spec(spec, actor)
    except BadInput as error:
        raise BadInput(str(error), source=source) from None
