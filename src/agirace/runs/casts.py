"""The cast file, and the options that change a cast."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from agirace.errors import BadInput
from agirace.files import unique_keys
from agirace.game.setup import Cast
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
    prices: dict[str, StatedPrice] = {}


def read_cast(
    data: Any, world: World, source: str, seated: Cast | None = None, *, built_in: bool = False
) -> tuple[Cast, dict[str, tuple[float, float]]]:
    """The cast, and the prices that it states. A built-in cast serves several worlds, but must fill each."""
    file = CastFile.read(data, source)
    written = {lab: spec for lab, spec in file.labs.items() if not built_in or lab in (EVERYONE, *world.labs)}
    labs = lab_specs(written, world, f"{source}: labs")
    if built_in and (missing := [lab for lab in world.labs if lab not in labs]):
        raise BadInput(f"{source}: has no model for {', '.join(missing)}. Write a cast file that has.")
    if file.jurors == []:
        raise BadInput(f"{source}: jurors: the list is empty. Name at least one juror, or leave the key out.")
    seated = seated or Cast(dict.fromkeys(world.labs, "scripted:values"), ["scripted:rubric"] * PANEL)
    jurors = _juror_specs(file.jurors, f"{source}: jurors") if file.jurors else seated.jurors
    if any(plain(key) == "jurors" and isinstance(value, str) for key, value in data.items()):
        jurors = jurors * len(seated.jurors)
    cast = Cast(seated.labs | labs, jurors)
    stated = {_checked(spec, f"{source}: prices", juror=False): each for spec, each in file.prices.items()}
    return cast, {spec: (price.input, price.output) for spec, price in stated.items()}


def lab_specs(written: Mapping[str, str], world: World, source: str) -> dict[str, str]:
    """Specs by lab id. `all` stands for every lab that is not named."""
    try:
        named = unique_keys(
            (EVERYONE if plain(lab) == EVERYONE else world.lab_names.resolve(lab), spec)
            for lab, spec in written.items()
        )
    except ValueError as error:
        raise BadInput(f"{source}: {error}") from None
    labs = dict.fromkeys(world.labs, named.pop(EVERYONE)) | named if EVERYONE in named else named
    return {lab: _checked(spec, source, juror=False) for lab, spec in labs.items()}


def panel(specs: Sequence[str], source: str) -> list[str]:
    if len(specs) not in (1, PANEL):
        raise BadInput(
            f"{source}: give one model for all jurors or {PANEL} for the panel. A cast file can have any number."
        )
    return _juror_specs(list(specs) * (PANEL // len(specs)), source)


def _juror_specs(specs: list[str], source: str) -> list[str]:
    return [_checked(spec, source, juror=True) for spec in specs]


def _checked(spec: str, source: str, *, juror: bool) -> str:
    try:
        return check_spec(spec, juror=juror)
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None
