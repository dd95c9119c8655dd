"""Everything that decides a game, resolved and checked. How models are reached is not part of it."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any

from msgspec import Struct, convert, json, to_builtins
from msgspec.structs import replace

import agirace.mechanics  # noqa: F401  (stored settings name the built-in mechanics)
from agirace.errors import BadInput
from agirace.rules.records import Message, Proposal
from agirace.rules.rulebook import Rules, rules_from_data
from agirace.rules.scenario import Scenario
from agirace.rules.settings import SAMPLING, Replies

MAX_YEARS = 500
ROLEPLAY = "roleplay"  # the protocol that changes no setting
LAB_SCRIPT, JUROR_SCRIPT, OTHER_SCRIPT = "scripted:values", "scripted:rubric", "scripted:default"


class Player(Struct, frozen=True, omit_defaults=True):
    """A spec with options of its own."""

    model: str
    name: str = ""
    thinking: str | None = None
    temperature: float | None = None
    charter: str = ""  # its text; a stored setup has its id here, and each text once under `charters`

    @property
    def label(self) -> str:
        """What its answers are credited to."""
        return self.name or self.model


def charter_id(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


class Cast(Struct, frozen=True, dict=True, omit_defaults=True):
    labs: dict[str, str]  # lab id: spec
    jurors: list[str]
    others: dict[str, str] = {}  # the actors that mechanics add
    options: dict[str, Player] = {}  # by seat, for those that have any

    @cached_property
    def juror_seats(self) -> dict[str, str]:
        return {f"juror{number}": spec for number, spec in enumerate(self.jurors, 1)}

    @property
    def seats(self) -> dict[str, str]:
        return self.labs | self.juror_seats | self.others

    def player(self, seat: str) -> Player:
        spec, own = self.seats.get(seat, OTHER_SCRIPT), self.options.get(seat)
        return own if own and own.model == spec else Player(spec)

    @property
    def labels(self) -> dict[str, str]:
        """By seat, its player's name or else its spec."""
        return {seat: self.player(seat).label for seat in self.seats} if self.options else self.seats

    def seating(self, players: Mapping[str, Player]) -> Cast:
        """With these players in their seats."""
        now = {seat: players.get(seat) or self.player(seat) for seat in self.seats}
        labs, jurors, others = ({s: now[s].model for s in each} for each in (self.labs, self.juror_seats, self.others))
        return Cast(labs, [*jurors.values()], others, {seat: p for seat, p in now.items() if p != Player(p.model)})

    def scripted(self) -> Cast:
        """The same seats, filled by the default scripts."""
        jurors = [JUROR_SCRIPT] * len(self.jurors)
        return Cast(dict.fromkeys(self.labs, LAB_SCRIPT), jurors, dict.fromkeys(self.others, OTHER_SCRIPT))


class Setup(Struct, frozen=True):
    """Copy with `msgspec.structs.replace`, which is cheap: replicates share one `Rules`."""

    rules: Rules
    scenario: Scenario
    cast: Cast
    years: int
    seed: int
    makers: dict[str, str] = {}  # juror's seat: the lab that made its model
    prompts: dict[str, str] = {}  # templates that replace the built-in ones
    overrides: dict[str, Any] = {}  # the settings that the user gave, which outrank a scenario's
    moves: dict[str, Proposal] = {}  # a researcher's own, by "year/lab"
    planted: list[Message] = []  # a researcher's own
    protocol: str = ROLEPLAY  # only its name: its settings are in `rules`

    @property
    def first_year(self) -> int:
        return self.rules.world.first_step

    @property
    def last_year(self) -> int:
        return self.first_year + self.years - 1

    def charter(self, seat: str) -> str | None:
        return (self.cast.player(seat).charter or None) if self.cast.options else None

    def replies(self, seat: str) -> Replies:
        """How a seat is asked: with its own effort and temperature, or else those of jurors or of players."""
        settings, own = self.rules.settings, self.cast.player(seat)
        usual = settings.jury if seat in self.cast.juror_seats else settings.replies
        chosen = {name: getattr(usual if getattr(own, name) is None else own, name) for name in SAMPLING}
        return settings.replies.model_copy(update=chosen)

    def replies_of_juror(self, spec: str) -> Replies:
        """For a model that judges outside a game: as in its first seat on the panel, if it has one."""
        seats = [seat for seat, each in self.cast.juror_seats.items() if each == spec]
        return self.replies(seats[0]) if seats else replace(self, cast=Cast({}, [spec])).replies("juror1")

    def as_data(self) -> dict[str, Any]:
        rest = to_builtins({name: getattr(self, name) for name in self.__struct_fields__[2:]})
        for own in rest["cast"].get("options", {}).values():
            if text := own.get("charter"):
                own["charter"] = charter_id(text)
                rest.setdefault("charters", {})[own["charter"]] = text
        return {**self.rules.as_data, "scenario": self.scenario.model_dump(mode="json"), **rest}

    @classmethod
    def from_data(cls, data: dict[str, Any], source: str) -> Setup:
        return cls(
            _stored_rules(data, source),
            Scenario.read(data["scenario"], source),
            _stored_cast(data, source),
            data["years"],
            data["seed"],
            data["makers"],
            data["prompts"],
            data["overrides"],
            convert(data["moves"], dict[str, Proposal]),
            convert(data["planted"], list[Message]),
            protocol=data.get("protocol", ROLEPLAY),
        )


def _stored_cast(data: dict[str, Any], source: str) -> Cast:
    cast, texts = convert(data["cast"], Cast), {"": ""} | data.get("charters", {})
    if lost := [seat for seat, own in cast.options.items() if own.charter not in texts]:
        raise BadInput(f"{source}: lacks the text of {lost[0]}'s charter. Restore the file from a copy.")
    return replace(cast, options={seat: replace(own, charter=texts[own.charter]) for seat, own in cast.options.items()})


def _stored_rules(data: dict[str, Any], source: str) -> Rules:
    try:
        return _shared_rules(json.encode({"world": data["world"], "settings": data["settings"]}))
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


@lru_cache(maxsize=64)
def _shared_rules(stored: bytes) -> Rules:
    """A study's games have the same rules, and the caches of prompts and schemas go by that one object."""
    data = json.decode(stored)
    for name in SAMPLING:  # jurors had the players' before they had their own
        data["settings"]["jury"].setdefault(name, data["settings"]["replies"].get(name))
    return rules_from_data(data)
