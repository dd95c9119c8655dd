"""study.json: all that decides a study's games, resolved, so that its folder needs no other file."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agirace.errors import BadInput, Paused
from agirace.files import read_bytes
from agirace.game.credit import Scripts
from agirace.game.entries import Fingerprints
from agirace.game.journal import STUDY_FILE
from agirace.game.journal_file import refuse_later_format
from agirace.game.run import is_scripted
from agirace.game.setup import Cast, Setup
from agirace.models.calls import Access
from agirace.rules.chance import uniform
from agirace.rules.mechanic import known_mechanics
from agirace.rules.rulebook import Rules
from agirace.rules.settings import layered, settings_form
from agirace.rules.world import World
from agirace.saving import write_whole
from agirace.seats.seating import models_in

FORMAT = 1
MAX_GAMES = 100_000
SEEDS_PER_STUDY = 1_000_000
ROTATION = "rotation"
_MAX_BYTES = 1_000_000_000


class Arm(Struct, dict=True):
    levels: dict[str, str]  # by factor
    setup: dict[str, Any]
    parent: int | None = None  # the arm whose first years it shares
    shared_years: int = 0

    @cached_property
    def labs(self) -> dict[str, str]:
        """Who plays each lab, by name or else by spec."""
        cast = msgspec.convert(self.setup["cast"], Cast)
        return {lab: cast.player(lab).label for lab in cast.labs}

    @property
    def label(self) -> str:
        return ", ".join(f"{factor}={level}" for factor, level in self.levels.items()) or "all"

    @cached_property
    def playable(self) -> Setup:
        return Setup.from_data(self.setup, STUDY_FILE)

    @cached_property
    def readable(self) -> Setup:
        """Enough to measure its stored games: without the mechanics that are not installed, and their figures."""
        with suppress(BadInput):
            return self.playable
        known, world = settings_form().model_fields, deepcopy(self.setup["world"])
        figures = [
            *world["resources"],
            *(x for each in known_mechanics() for x in each.lab_figures | each.nation_figures),
        ]
        for entity in (*world["labs"].values(), *world["nations"].values()):
            entity["resources"] = {name: amount for name, amount in entity["resources"].items() if name in figures}
        settings = {name: section for name, section in self.setup["settings"].items() if name in known}
        return Setup.from_data(self.setup | {"world": world, "settings": settings}, STUDY_FILE)


class Range(Struct):
    """An assumption that each replicate draws anew: a setting, or a starting figure such as labs.openai.capital."""

    key: str
    low: float
    high: float
    whole: bool

    def draw(self, seed: int) -> float:
        point = uniform(seed, 0, "assumption", self.key)
        if self.whole:
            return int(self.low + point * (self.high - self.low + 1))
        return self.low + point * (self.high - self.low)


class OwnOutcome(Struct):
    """Where a researcher's function came from. A study's folder holds its values, and never code."""

    file: str | None
    function: str
    sha256: str
    signature: str = ""  # shows that this user named the file


class Amendment(Struct):
    at: str
    what: str  # replicates, cast, settings or outcomes
    detail: str
    finished: int  # games at that time


class Game(NamedTuple):
    replicate: int  # from 1
    arm: int  # from 0

    @property
    def name(self) -> str:
        return f"r{self.replicate:04}-a{self.arm + 1:02}"

    def folder(self, study: Path) -> Path:
        return study.joinpath("games", self.name)


class Design(Struct, kw_only=True):
    """Stored studies hold this: add fields only with defaults, or raise FORMAT and migrate."""

    format: int
    version: str
    created: str
    name: str
    description: str
    seed: int
    replicates: int
    factors: dict[str, list[str]]  # the first level of each is its reference
    rotated: bool = False
    ranges: list[Range] = []
    outcomes: list[str]
    own_outcomes: dict[str, OwnOutcome] = {}
    plugins: Fingerprints = {}
    notes: list[str] = []
    amendments: list[Amendment] = []
    access: Access
    finished: int = 0  # these two as the last process left them
    pause_reason: str | None = None
    arms: list[Arm]

    @classmethod
    def load(cls, directory: Path) -> Design:
        path = directory / STUDY_FILE
        if not path.is_file():
            raise BadInput(f"{directory}: holds no study (no {STUDY_FILE}). Give a study's folder.")
        content = read_bytes(path, _MAX_BYTES)
        try:
            refuse_later_format(content, path, FORMAT)
            design = msgspec.json.decode(content, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadInput(f"{path}: is damaged ({error}). Restore the file from a copy.") from None
        if not 0 < design.size <= MAX_GAMES:
            raise BadInput(f"{path}: is damaged (it has {design.size:,} games). Restore the file from a copy.")
        return design

    def save(self, directory: Path) -> None:
        path = directory / STUDY_FILE
        try:
            write_whole(path, msgspec.json.format(msgspec.json.encode(self), indent=1), durable=True)
        except OSError as error:
            raise Paused(f"{path} cannot be written ({error.strerror}). Fix that, then go on.") from None

    @property
    def size(self) -> int:
        return self.replicates * len(self.arms)

    @property
    def players(self) -> list[str]:
        casts = (msgspec.convert(arm.setup["cast"], Cast) for arm in self.arms)
        return list(dict.fromkeys(spec for cast in casts for spec in cast.seats.values()))

    @property
    def scripted_note(self) -> str:
        scripts = Scripts()
        for arm in self.arms:
            seats = msgspec.convert(arm.setup["cast"], Cast).seats
            names = {lab: each["name"] or lab for lab, each in arm.setup["world"]["labs"].items()}
            scripts.add({seat: [spec] for seat, spec in seats.items()}, names)
        return scripts.note("Scripted seats: this study describes the scripts, not language models.")

    @property
    def recast(self) -> bool:
        return any(each.what == "cast" for each in self.amendments)

    @property
    def paid(self) -> bool:
        return any(models_in(arm.playable.cast) for arm in self.arms)

    @property
    def by_lab(self) -> bool:
        """Whether each lab's own outcomes are kept."""
        return self.rotated or self.tests_responses

    @property
    def tests_responses(self) -> bool:
        """Whether factors are tested by model and by seat. A study of 0.1.0 keeps its family of tests."""
        players = {spec for arm in self.arms for spec in arm.setup["cast"]["labs"].values()}
        one_script = len(players) == 1 and all(map(is_scripted, players))
        return self.version != "0.1.0" and bool(self.factors.keys() - {ROTATION}) and (self.rotated or not one_script)

    def games(self) -> Iterator[Game]:
        return (Game(replicate, arm) for replicate in range(1, self.replicates + 1) for arm in range(len(self.arms)))

    def seed_of(self, replicate: int) -> int:
        """The arms of a replicate have one seed, which no other replicate has, in this study or one with another."""
        return self.seed * SEEDS_PER_STUDY + replicate

    def assumptions(self, replicate: int) -> dict[str, float]:
        return {each.key: each.draw(self.seed_of(replicate)) for each in self.ranges}

    def setup_of(self, game: Game) -> Setup:
        setup = replace(self.arms[game.arm].playable, seed=self.seed_of(game.replicate))
        return assuming(setup, self.assumptions(game.replicate), STUDY_FILE) if self.ranges else setup


def assuming(setup: Setup, values: dict[str, float], source: str) -> Setup:
    """The setup with these settings and starting figures."""
    world, settings = setup.rules.world.model_dump(mode="json"), {}
    for key, value in values.items():
        kind, _, rest = key.partition(".")
        if kind in ("labs", "nations"):
            entity, _, figure = rest.rpartition(".")
            held = world[kind][entity]
            holder = held["values"] if figure in world["axes"] else held if figure in held else held["resources"]
            holder[figure] = value
        else:
            settings[key] = value
    layers = [(source, setup.rules.as_data["settings"]), (source, settings)]
    rules = Rules(World.read(world, source), layered([*layers]))
    return replace(setup, rules=rules, overrides=setup.overrides | settings)
