"""What a stored study can change: replicates, players, reply limits and means of access. Each change is recorded."""

from collections.abc import Mapping
from dataclasses import replace

from agirace.analysis.design import Amendment, Arm, Design
from agirace.errors import BadInput, suggest
from agirace.game.journal import now
from agirace.game.setup import Cast, Player
from agirace.models.calls import ACCESS_OPTIONS
from agirace.rules.settings import REPLY_LIMITS
from agirace.runs.casts import as_written
from agirace.runs.configure import access_from, recast
from agirace.runs.options import COMMAND_LINE, Layer
from agirace.studies.arms import with_model
from agirace.studies.designing import check_size
from agirace.studies.study_file import StudyFile, keys_of

Move = tuple[bool, Player, Player]  # whether the seat is a lab's, who had it, and who gets it
_PLAYERS = {"cast", "model", "jury_model"}


def amend(design: Design, layer: Layer, replicates: int | None, swaps: Mapping[str, str]) -> None:
    keys = {key.partition(".")[0] for key in keys_of(layer) if key.removeprefix("settings.") not in REPLY_LIMITS}
    if fixed := sorted(keys - _PLAYERS - {*ACCESS_OPTIONS}):
        raise BadInput(f"resume keeps a study's {fixed[0]}. To change that, start another study.")
    design.access = access_from([layer], design.access)
    if replicates is not None:
        _grow(design, StudyFile.read({"replicates": replicates}, COMMAND_LINE).replicates)
    if limits := layer.options.settings:
        _set_limits(design, layer)
        record(design, "settings", ", ".join(f"{key} became {value}" for key, value in limits.items()))
    before = [arm.playable.cast for arm in design.arms]
    if keys & _PLAYERS:
        _recast(design, layer)
    if swaps:
        if unknown := [spec for spec in swaps if spec not in design.players]:
            raise BadInput(
                f"--replace: write OLD=NEW, where OLD is in the study. {suggest(unknown[0], design.players)}"
            )
        players = {cast.player(seat) for cast in (arm.playable.cast for arm in design.arms) for seat in cast.seats}
        moves = {old: with_model(old, swaps[old.model]) for old in players if old.model in swaps}
        _swap(design, moves, moves)
    after = [arm.playable.cast for arm in design.arms]
    if len({repr(cast) for cast in after}) < len({repr(cast) for cast in before}):
        raise BadInput("That would give arms with different casts the same one. Choose a model that the study lacks.")
    pairs = (zip(old.labels.values(), new.labels.values(), strict=True) for old, new in zip(before, after, strict=True))
    changed = dict.fromkeys((old, new) for each in pairs for old, new in each if old != new)
    if before != after:
        record(design, "cast", ", ".join(f"{new} replaced {old}" for old, new in changed))
        _rename_levels(design, dict(changed.keys()))


def _rename_levels(design: Design, successors: Mapping[str, str]) -> None:
    """A level that is named after a model says who else has played it, so that neither gets the other's credit."""

    def renamed(level: str) -> str:
        return f"{level} then {new}" if (new := successors.get(level.rpartition(" then ")[2])) else level

    design.factors = {name: [*map(renamed, levels)] for name, levels in design.factors.items()}
    for arm in design.arms:
        arm.levels = {name: renamed(level) for name, level in arm.levels.items()}


def record(design: Design, what: str, detail: str) -> None:
    design.amendments.append(Amendment(now(), what, detail, design.finished))


def _grow(design: Design, replicates: int) -> None:
    if replicates < design.replicates:
        raise BadInput(f"--replicates: the study has {design.replicates}, and none is ever dropped. Give that or more.")
    if replicates > design.replicates:
        record(design, "replicates", f"the replicates rose from {design.replicates} to {replicates}")
        design.replicates = replicates
        check_size(design, COMMAND_LINE)


def _set_limits(design: Design, layer: Layer) -> None:
    for key in layer.options.settings:
        if len({arm.setup["settings"]["replies"].get(key.partition(".")[2]) for arm in design.arms}) > 1:
            raise BadInput(f"The arms differ in {key}, so resume keeps it. To change that, start another study.")
    limits = Layer.of({"settings": layer.options.settings})
    design.arms = [_configured(design, arm, limits, ("settings", "overrides")) for arm in design.arms]


def _recast(design: Design, layer: Layer) -> None:
    """Where arms differ in their casts, the new one is read as a change to the cast that it is most like."""
    arms = {repr(arm.playable.cast): arm for arm in design.arms}
    if len(arms) == 1:
        design.arms = [_configured(design, arm, layer) for arm in design.arms]
        return
    readings: dict[int, dict[frozenset[Move], set[Move]]] = {}  # by the number of seats changed, then by the changes
    for arm in arms.values():
        old, new = arm.playable.cast, _configured(design, arm, layer).playable.cast
        moves = [(seat in old.labs, old.player(seat), new.player(seat)) for seat in old.seats]
        changed = [move for move in moves if move[1] != move[2]]
        readings.setdefault(len(changed), {})[frozenset(changed)] = set(moves)
    nearest = list(readings[min(readings)].values())
    if len(nearest) != 1 or len({move[:2] for move in nearest[0]}) < len(nearest[0]):
        raise BadInput("The arms have different casts, so it is unclear which model is to go. Use --replace OLD=NEW.")
    labs, rest = ({old: new for is_lab, old, new in nearest[0] if is_lab == wanted} for wanted in (True, False))
    _swap(design, labs, rest)


def _swap(design: Design, labs: Mapping[Player, Player], rest: Mapping[Player, Player]) -> None:
    """`labs` maps old players to new ones in the labs' seats, and `rest` in all other seats."""

    def swapped(cast: Cast) -> Layer:
        seats = {seat: cast.player(seat) for seat in cast.seats}
        moved = {seat: (labs if seat in cast.labs else rest).get(old, old) for seat, old in seats.items()}
        return Layer.of({"cast": as_written(cast.seating(moved), in_full=True)})

    design.arms = [_configured(design, arm, swapped(arm.playable.cast)) for arm in design.arms]


def _configured(design: Design, arm: Arm, layer: Layer, keys: tuple[str, ...] = ("cast", "makers", "charters")) -> Arm:
    setup, access = recast(layer, arm.playable, design.access)
    design.access = replace(design.access, prices=access.prices, signatures=access.signatures)
    data = setup.as_data()
    return Arm(arm.levels, arm.setup | {key: data[key] for key in keys if key in data}, arm.parent, arm.shared_years)
