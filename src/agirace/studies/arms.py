"""Cross a study's factors into arms, and find the years that they can share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as replace_access
from hashlib import sha256
from itertools import product
from math import lcm, prod
from typing import Any

import msgspec
from msgspec.structs import replace

from agirace.analysis.design import ROTATION, Arm
from agirace.errors import BadInput
from agirace.game.run import is_scripted
from agirace.game.setup import Cast, Player, Setup
from agirace.models.calls import Access
from agirace.rules.scenario import EVERYONE
from agirace.rules.settings import SAMPLING
from agirace.runs.casts import successor
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.runs.waiting import wait_for
from agirace.seats.seating import check_spec, is_model
from agirace.studies.study_file import Level, keys_of

MAX_ARMS = 1000
Levels = dict[str, str]


def cross(
    factors: Mapping[str, list[Level]],
    game: Layer,
    given: Layer,
    older: Mapping[str, str],
    source: str,
    *,
    rotate: bool = False,
) -> tuple[list[tuple[Levels, Setup]], Access]:
    """Every combination of levels, the last factor changing fastest. `given` holds the command's options."""
    check_arms(prod(map(len, factors.values())), source)
    _refuse_overlaps(factors, given, source)
    arms, prices, signatures = [], dict[str, tuple[float, float]](), set[str]()
    for levels in product(*factors.values()):
        setup, access = configure(_layers(game, given, levels), fill=rotate)
        for level in levels:
            if level.older is not None:
                setup = _with_older(setup, older or level.older, level.layer.source)
        arms.append(({name: level.label for name, level in zip(factors, levels, strict=True)}, setup))
        prices, signatures = prices | dict(access.prices), signatures | set(access.signatures)
    _refuse_idle_levels(list(factors), arms, source)
    _check_options(factors, [setup for _, setup in arms], source)
    return arms, replace_access(access, prices=prices, signatures=tuple(sorted(signatures)))


def check_arms(count: int, source: str) -> None:
    if count > MAX_ARMS:
        raise BadInput(f"{source}: factors: they cross into {count:,} arms, and the limit is {MAX_ARMS:,}. Use fewer.")


def _layers(game: Layer, given: Layer, levels: Sequence[Level]) -> list[Layer]:
    """A cast replaces all that comes before it, so a level's cast goes before the other choices of players."""
    casts = [level.layer for level in levels if level.layer.options.cast is not None]
    others = [level.layer for level in levels if level.layer.options.cast is None]
    jury = given.options.jury_model or game.options.jury_model
    if casts and jury and not casts[0].options.jury_model:
        casts.append(Layer.of({"jury_model": jury}))
    return [game, given, *casts, *others]


def _refuse_overlaps(factors: Mapping[str, list[Level]], given: Layer, source: str) -> None:
    options = keys_of(given)
    if given.options.model is not None:
        options.add("cast")
    owners: dict[str, str] = {}
    for name, levels in factors.items():
        for key in sorted({key for level in levels for key in level.keys}):
            if key in options:
                raise BadInput(f"{source}: factors.{name}: an option overrides its {key}. Leave out that option.")
            if owners.setdefault(key, name) != name:
                raise BadInput(f"{source}: factors: {owners[key]} and {name} both set {key}. Keep it in one.")


def _with_older(setup: Setup, older: Mapping[str, str], source: str) -> Setup:
    """The jurors stay, so that the measure does not change with what it measures."""
    labs = setup.cast.labs
    models = {lab: spec for lab, spec in labs.items() if is_model(spec)}
    changed = {}
    for lab, spec in (models or labs).items():
        before = older.get(spec) or older.get(EVERYONE) or (older.get("scripted") if is_scripted(spec) else None)
        if not before:
            raise BadInput(f"{source}: no predecessor of {spec} is known. Name it with --older {spec}=PROVIDER:MODEL.")
        changed[lab] = with_model(setup.cast.player(lab), check_spec(before))
    return replace(setup, cast=setup.cast.seating(changed))


def with_model(player: Player, spec: str) -> Player:
    """Another model with the same options."""
    made = player.name.startswith(f"{player.model}+")  # from its spec and options, for want of a name
    name = spec + player.name.removeprefix(player.model) if made else player.name
    return successor(player, replace(player, model=spec, name=name)) if is_model(spec) else Player(spec)


def _refuse_idle_levels(factors: list[str], arms: list[tuple[Levels, Setup]], source: str) -> None:
    prints = [_digest(_in_effect(setup)) for _, setup in arms]
    for name in factors:
        by_level: dict[str, list[bytes]] = {}
        for (levels, _), each in zip(arms, prints, strict=True):
            by_level.setdefault(levels[name], []).append(each)
        seen: dict[tuple[bytes, ...], str] = {}
        for level, games in by_level.items():
            if (twin := seen.setdefault(tuple(games), level)) != level:
                raise BadInput(
                    f"{source}: factors.{name}: the levels '{twin}' and '{level}' give the same game. "
                    "Remove one, or switch on the rule that they change."
                )


def _check_options(factors: Mapping[str, list[Level]], setups: list[Setup], source: str) -> None:
    """An effort or a temperature that is varied must reach a model, and be taken by it."""
    varied, keys = varied_options(setups), {key for levels in factors.values() for each in levels for key in each.keys}
    for option, (section, juror) in product(SAMPLING, (("replies", False), ("jury", True))):
        if chosen := {(spec, juror) for name, spec, sits in varied if (name, sits) == (option, juror)}:
            wait_for(refuse_ignored(option, setups, source, chosen.__contains__))
        elif (key := f"{section}.{option}") in keys and any(
            getattr(own, option) is not None and (seat in setup.cast.juror_seats) == juror
            for setup in setups
            for seat, own in setup.cast.options.items()
        ):
            raise BadInput(f"{source}: factors: {key} would reach no model, as each has its own. Leave theirs out.")


def varied_options(setups: Sequence[Setup]) -> set[tuple[str, str, bool]]:
    """The option, the model and whether as a juror, wherever one seat or one model is tried under two values."""
    values: dict[tuple[Any, ...], set[Any]] = {}
    found = [
        (name, seat, spec, seat in setup.cast.juror_seats, getattr(replies, name))
        for setup in setups
        for seat, spec in setup.cast.seats.items()
        if is_model(spec) and (replies := setup.replies(seat))
        for name in SAMPLING
    ]
    for name, seat, spec, juror, value in found:
        for key in ((name, seat), (name, spec, juror)):
            values.setdefault(key, set()).add(value)
    return {(n, spec, juror) for n, seat, spec, juror, _ in found if len(values[n, seat] | values[n, spec, juror]) > 1}


async def refuse_ignored(
    option: str, setups: list[Setup], source: str, chosen: Callable[[tuple[str, bool]], bool] = lambda seat: not seat[1]
) -> None:
    """A level that a hosted model drops, or takes for another, would be reported as an effect of nothing.

    `chosen` is given a model and whether it sits as a juror.
    """
    from agirace.models.hosted import dry_run

    levels: dict[tuple[Any, ...], Any] = {}
    used = (
        (spec, setup.replies(seat))
        for setup in setups
        for seat, spec in setup.cast.seats.items()
        if is_model(spec) and chosen((spec, seat in setup.cast.juror_seats))
    )
    for spec, replies in {(spec, repr(replies)): (spec, replies) for spec, replies in used}.values():
        if not spec.startswith("local:"):
            asked = getattr(replies, option)
            sent = (await dry_run(spec, replies.temperature, replies.thinking, replies.max_tokens)).get(option)
            twin = levels.setdefault((spec, sent), asked)
            if twin != asked or (asked not in (None, sent) and not str(sent).endswith(" tokens")):
                does = "ignores it" if sent is None else f"takes it as {sent}"
                raise BadInput(
                    f"{source}: {option} {twin if asked is None else asked} cannot be a level, "
                    f"because {spec} {does}. Choose other levels or another model."
                )


def _in_effect(setup: Setup) -> dict[str, Any]:
    data = setup.as_data()
    settings = {name: each for name, each in data["settings"].items() if not _switched_off(each)}
    return data | {"settings": settings, "overrides": None, "protocol": None}


def _switched_off(section: Any) -> bool:
    return isinstance(section, dict) and section.get("enabled") is False


def rotations[T](seated: Sequence[T], *, alone: bool = False) -> list[list[T]]:
    """One game for each player, the fewest in which each can hold each seat equally often, with seats shared evenly.

    With `alone`, the players keep their numbers of seats, and all move one seat along at a time.
    """
    players = list(seated) if alone else list(dict.fromkeys(seated))
    shares = [*map(seated.count, players)]
    even = not alone and max(shares) - min(shares) <= 1
    places = [*map(players.index, seated)] if even else range(len(seated))
    return [[players[(place - game) % len(players)] for place in places] for game in range(len(players))]


def _rotations_of(cast: Cast) -> list[Cast]:
    seated = [*map(cast.player, cast.labs)]
    field = [each for each in seated if is_scripted(each.model) and seated.count(each) == len(seated) - 1]
    games = rotations(seated, alone=bool(field))  # one player against a field of one script stays alone
    return [cast.seating(dict(zip(cast.labs, game, strict=True))) for game in games]


def rotated(arms: list[tuple[Levels, Setup]], source: str) -> list[tuple[Levels, Setup]]:
    """One copy of each arm for every rotation of its players through the labs' seats."""
    if len({len(setup.cast.labs) for _, setup in arms}) > 1:
        raise BadInput(f"{source}: rotate: the worlds have different numbers of labs. Study each by itself.")
    casts = [_rotations_of(setup.cast) for _, setup in arms]
    period = lcm(*map(len, casts))
    check_arms(len(arms) * period, source)
    if period == 1:
        return arms
    return [
        (levels | {ROTATION: str(n)}, replace(setup, cast=own[n % len(own)]))
        for (levels, setup), own in zip(arms, casts, strict=True)
        for n in range(period)
    ]


def with_shared_years(arms: Sequence[tuple[Levels, Setup]]) -> list[Arm]:
    """Give each arm a parent: the earlier arm with which it shares the most opening years, which are played once."""
    first_with: dict[bytes, int] = {}
    result = []
    for place, (levels, setup) in enumerate(arms):
        arm = Arm(levels, setup.as_data())
        for years, key in enumerate(_histories(setup), 1):
            if first_with.setdefault(key, place) != place:
                arm.parent, arm.shared_years = first_with[key], years
        result.append(arm)
    return result


def _histories(setup: Setup) -> list[bytes]:
    """For each year, a digest of everything that can reach a question or a rule up to its end.

    Nobody sees a scenario's name or an event before its first year, nor the game's length unless the horizon is known.
    """
    data = setup.as_data()
    unseen = {"scenario", "overrides", "protocol"} | (set() if setup.rules.settings.horizon_known else {"years"})
    key, keys = _digest({name: value for name, value in data.items() if name not in unseen}), []
    for year in range(setup.first_year, setup.last_year + 1):
        events = zip(setup.scenario.events, data["scenario"]["events"], strict=True)
        key = _digest([key, [each | {"source": ""} for event, each in events if event.year <= year <= event.last_year]])
        # An unannounced Grand Jury sits in the last year only, which a longer game therefore cannot share.
        keys.append(key + b"last" * (year == setup.last_year and not setup.rules.settings.jury.scores_yearly))
    return keys


def _digest(data: Any) -> bytes:
    return sha256(msgspec.json.encode(data)).digest()
