"""Resolve options into a checked setup. Everything that can be wrong is found here, before anything is spent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from agirace.errors import BadInput, suggest
from agirace.files import DATA, built_in, locate, read_mapping
from agirace.game.journal import SEARCH_FILE
from agirace.game.setup import JUROR_SCRIPT, LAB_SCRIPT, MAX_YEARS, OTHER_SCRIPT, ROLEPLAY, Cast, Player, Setup
from agirace.models.calls import ACCESS_OPTIONS, Access
from agirace.models.keys import endpoint
from agirace.models.prices import price
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE, Scenario
from agirace.rules.settings import flatten, layered
from agirace.rules.world import World
from agirace.runs.casts import PANEL, CastFile, Reader, Seated, credited
from agirace.runs.options import COMMAND_LINE, DEFAULTS, Layer
from agirace.seats.seating import maker_of
from agirace.signing import signature
from agirace.validation import plain


def configure(
    layers: Sequence[Layer],
    *,
    stored: Setup | None = None,
    access: Access | None = None,
    seated: Cast | None = None,
    fill: bool = False,
) -> tuple[Setup, Access]:
    """Later layers override earlier ones. What none gives comes from `stored` and `access`, or else the defaults.

    `seated` keeps the seats that a cast file leaves out, which are otherwise scripted. With `fill`, two or more
    players named for labs also take the labs that are left out.
    """
    layers = layers if stored else [Layer.of(DEFAULTS), *layers]
    world, world_source = (stored.rules.world, "stored world") if stored else (None, "")
    if chosen := _last(layers, "world"):
        data, world_source = _load(chosen, "world", "worlds")
        world = World.read(data, world_source)
    assert world is not None

    protocol = _protocol(layers, world, world_source, stored)
    settings: list[tuple[str, Mapping[str, Any]]] = [(world_source, world.settings)]
    # A world's settings refine the protocol that it names, and yield to any other.
    settings.insert(protocol != plain(world.protocol or ""), (f"the protocol {protocol}", _settings_of(protocol)))
    scenario, scenario_source = (stored.scenario, "stored scenario") if stored else (Scenario.read({}, ""), "")
    if chosen := _last(layers, "scenario"):
        data, scenario_source = _load(chosen, "scenario", "scenarios")
        scenario = Scenario.read(data, scenario_source)
    if stored and world is stored.rules.world:
        # Stored settings outlive a change of defaults. Those of the old scenario or protocol leave with it.
        kept, leaving = flatten(stored.rules.as_data["settings"], "stored"), flatten(stored.scenario.settings, "stored")
        if protocol != stored.protocol:
            leaving |= _settings_of(stored.protocol) | _settings_of(protocol)
        settings.append(("stored settings", {key: value for key, value in kept.items() if key not in leaving}))
    given = [(layer.source, layer.options.settings) for layer in layers]
    given = [("stored settings", stored.overrides), *given] if stored else given
    rules = Rules(world, layered([*settings, (scenario_source, scenario.settings), *given]))

    cast, prices = _cast(layers, rules, stored, seated, fill)
    setup = Setup(
        rules,
        scenario.resolved(rules, scenario_source),
        cast,
        _length(layers, world, stored),
        _value(layers, "seed", stored),
        _makers(cast, rules),
        _prompts(layers, stored),
        {key: value for _, each in given for key, value in each.items()},
        stored.moves if stored else {},
        stored.planted if stored else [],
        protocol=protocol,
    )
    if setup.prompts:
        from agirace.runs.templates import try_templates

        try_templates(setup)
    access = access_from(layers, access)
    signed = dict.fromkeys([*access.signatures, *(signature("price", *each) for each in prices.items())])
    return setup, replace(access, prices={**access.prices, **prices}, signatures=tuple(signed))


def trusted(stored: Access) -> Access:
    """A folder may be someone else's. Its address gets no key, and only this user's prices may undercut the table."""

    def holds(spec: str, rates: tuple[float, float]) -> bool:
        if signature("price", spec, rates) in stored.signatures:
            return True
        listed = price(spec, 10**6, 0), price(spec, 0, 10**6)
        return all(rate >= (least or 0) for rate, least in zip(rates, listed, strict=True))

    prices = {spec: rates for spec, rates in stored.prices.items() if holds(spec, rates)}
    return replace(stored, prices=prices, address_given=False)


def recast(layer: Layer, stored: Setup, access: Access) -> tuple[Setup, Access]:
    """Other players for a game in progress. The verdicts already given must stand, so the same seats must vote."""
    setup, access = configure([layer], stored=stored, access=access, seated=stored.cast)
    if len(setup.cast.jurors) != len(stored.cast.jurors):
        raise BadInput(f"resume keeps the panel's size. Name {len(stored.cast.jurors)} jurors, or fork a run.")
    if stored.rules.settings.jury.recuse and setup.makers != stored.makers:
        raise BadInput("That would change who stands aside under jury.recuse. Keep each juror's maker, or fork a run.")
    return setup, access


def access_from(layers: Sequence[Layer], earlier: Access | None = None) -> Access:
    given = {name: getattr(layer.options, name) for name in ACCESS_OPTIONS if (layer := _last(layers, name))}
    access, addressed = replace(trusted(earlier or Access()), **given), _last(layers, "base_url")
    typed = bool(addressed and addressed.source == COMMAND_LINE)
    return replace(access, base_url=access.base_url or endpoint("local"), address_given=typed)


def _last(layers: Sequence[Layer], name: str) -> Layer | None:
    return next((layer for layer in reversed(layers) if getattr(layer.options, name) is not None), None)


def _value(layers: Sequence[Layer], name: str, stored: Setup | None) -> Any:
    layer = _last(layers, name)
    return getattr(layer.options if layer else stored, name)


def _protocol(layers: Sequence[Layer], world: World, world_source: str, stored: Setup | None) -> str:
    if chosen := _last(layers, "protocol"):
        name, source = chosen.options.protocol, chosen.source
    elif stored and (world is stored.rules.world or not world.protocol):
        return stored.protocol
    else:
        name, source = world.protocol or ROLEPLAY, world_source
    if plain(name) not in _protocols():
        raise BadInput(f"'{name[:80]}' is not a protocol. {suggest(name, _protocols())}", "protocol", source=source)
    return plain(name)


@cache
def _protocols() -> dict[str, Path]:
    return built_in("protocols")


def _settings_of(protocol: str) -> dict[str, Any]:
    """Empty for a stored game's protocol that this version does not have."""
    return flatten(_built_in(path), f"the protocol {protocol}") if (path := _protocols().get(protocol)) else {}


def _length(layers: Sequence[Layer], world: World, stored: Setup | None) -> int:
    """In steps. Without a stored game the first layer holds the defaults, whose 5 counts in the world's own unit."""
    given = [layer for layer in layers if layer.options.years or layer.options.months]
    if not given or (not stored and given[-1] is layers[0]):
        return int(_value(layers, "years", stored))
    options, monthly = given[-1].options, world.calendar == "monthly"
    if options.months and (options.years or not monthly):
        raise BadInput(f"{given[-1].source}: months: is for a monthly world, and in place of years. Leave it out.")
    if (steps := int(options.months or options.years * (12 if monthly else 1))) > MAX_YEARS:
        raise BadInput(f"{given[-1].source}: years: makes {steps} months, and the limit is {MAX_YEARS}.")
    return steps


@cache
def _built_in(path: Path) -> dict[str, Any]:
    return read_mapping(path)


def _load(layer: Layer, name: str, kind: str) -> tuple[dict[str, Any], str]:
    """A world's, scenario's or cast's data, and what to call it in messages."""
    given = getattr(layer.options, name)
    if isinstance(given, Mapping):
        return dict(given), f"{layer.source}: {name}"
    try:
        path = locate(given if isinstance(given, Path) else str(given), kind, layer.base)
    except BadInput as error:
        raise BadInput(str(error), name, source=layer.source) from None
    if path.is_relative_to(DATA):
        return _built_in(path), f"the built-in {name} {path.stem}"
    data = read_mapping(path)
    named = any(key.strip().casefold() == "name" for key in data)
    return data if named else {"name": path.stem[:80]} | data, str(path)


def _cast(
    layers: Sequence[Layer], rules: Rules, stored: Setup | None, seated: Cast | None, fill: bool
) -> tuple[Cast, dict[str, tuple[float, float]]]:
    """A cast replaces everything before it; `model` and `jury_model` then replace its labs and its jurors."""
    chosen, world, prices = _last(layers, "cast"), rules.world, dict[str, tuple[float, float]]()
    before = stored.cast if stored else None
    kept = (seated if chosen else before) or Cast({}, [JUROR_SCRIPT] * PANEL)
    labs: dict[str, Seated] = {lab: kept.player(lab) for lab in kept.labs}
    jurors: list[Seated] = [*map(kept.player, kept.juror_seats)]
    others: dict[str, Seated] = {actor: kept.player(actor) for actor in kept.others}
    if chosen:
        data, source = _load(chosen, "cast", "casts")
        file, ours, given = CastFile.read(data, source), source.startswith("the built-in"), chosen.options.cast
        read = (
            _reader(chosen)._replace(source=source)
            if isinstance(given, Mapping)
            else Reader(source, Path(source).parent)
        )
        # A built-in cast serves several worlds, but must fill each.
        written = {lab: seat for lab, seat in file.labs.items() if not ours or lab in (EVERYONE, *world.labs)}
        named = read.at("labs").labs(written, world)
        if ours and (missing := [lab for lab in world.labs if lab not in named]):
            raise BadInput(f"{source}: has no model for {', '.join(missing)}. Write a cast file that has.")
        labs |= {lab: seat for lab, seat in named.items() if not (fill and ours and seat == LAB_SCRIPT)}
        jurors = jurors if file.jurors is None else read.at("jurors").jurors(file.jurors, len(jurors))
        others |= read.at("others").others(file.others, rules)
        prices = {read.at("prices").spec(spec, "lab"): (each.input, each.output) for spec, each in file.prices.items()}
        layers = layers[max(place for place, layer in enumerate(layers) if layer is chosen) :]
    for layer in layers:
        if (model := layer.options.model) is not None:
            written = {EVERYONE: model} if isinstance(model, str) or "model" in model else model
            labs |= _reader(layer).at("model").labs(written, world)
        if layer.options.jury_model is not None:
            jurors = _reader(layer).at("jury_model").panel(layer.options.jury_model)
    rivals = dict.fromkeys(labs[lab] for lab in world.labs if lab in labs)
    spare = cycle(rivals if fill and len(rivals) > 1 else [LAB_SCRIPT])
    labs = {lab: labs.get(lab) or next(spare) for lab in world.labs}
    others = {actor: others.get(actor, OTHER_SCRIPT) for actor in rules.actors}
    seats = Cast(dict.fromkeys(labs, ""), [""] * len(jurors), dict.fromkeys(others, ""))

    def player(seat: str, given: Seated) -> Player:
        if isinstance(given, Player):
            return given
        return before.player(seat) if before and before.seats.get(seat) == given else Player(given)

    filled = labs | dict(zip(seats.juror_seats, jurors, strict=True)) | others
    return credited({seat: player(seat, each) for seat, each in filled.items()}, seats, before, world), prices


def _reader(layer: Layer) -> Reader:
    return Reader(layer.source, None if layer.source == SEARCH_FILE else layer.base)


def _makers(cast: Cast, rules: Rules) -> dict[str, str]:
    makers = {seat: lab for seat, spec in cast.juror_seats.items() if (lab := maker_of(spec, rules.world))}
    if rules.settings.jury.recuse and len(makers) == len(cast.jurors) and len(labs := set(makers.values())) == 1:
        raise BadInput(
            f"jury.recuse would leave {labs.pop()} with no juror, since it made them all. Add another maker's model."
        )
    return makers


def _prompts(layers: Sequence[Layer], stored: Setup | None) -> dict[str, str]:
    if chosen := _last(layers, "prompts"):
        from agirace.runs.templates import read_templates

        return read_templates(chosen.options.prompts, chosen.base, f"{chosen.source}: prompts")
    return stored.prompts if stored else {}
