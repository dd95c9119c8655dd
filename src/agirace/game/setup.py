"""Everything that decides a game, resolved and checked. How models are reached is not part of it."""

from functools import cached_property, lru_cache
from typing import Any

from msgspec import Struct, convert, json, to_builtins

import agirace.mechanics  # noqa: F401  (stored settings name the built-in mechanics)
from agirace.errors import BadInput
from agirace.rules.records import Message, Proposal
from agirace.rules.rulebook import Rules, rules_from_data
from agirace.rules.scenario import Scenario

MAX_YEARS = 500
ROLEPLAY = "roleplay"  # the protocol that changes no setting
LAB_SCRIPT, JUROR_SCRIPT, OTHER_SCRIPT = "scripted:values", "scripted:rubric", "scripted:default"


class Cast(Struct, frozen=True, dict=True, omit_defaults=True):
    labs: dict[str, str]  # lab id: spec
    jurors: list[str]
    others: dict[str, str] = {}  # the actors that mechanics add

    @cached_property
    def juror_seats(self) -> dict[str, str]:
        return {f"juror{number}": spec for number, spec in enumerate(self.jurors, 1)}

    @property
    def seats(self) -> dict[str, str]:
        return self.labs | self.juror_seats | self.others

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

    def as_data(self) -> dict[str, Any]:
        rest = to_builtins({name: getattr(self, name) for name in self.__struct_fields__[2:]})
        return {**self.rules.as_data, "scenario": self.scenario.model_dump(mode="json"), **rest}

    @classmethod
    def from_data(cls, data: dict[str, Any], source: str) -> Setup:
        return cls(
            _stored_rules(data, source),
            Scenario.read(data["scenario"], source),
            convert(data["cast"], Cast),
            data["years"],
            data["seed"],
            data["makers"],
            data["prompts"],
            data["overrides"],
            convert(data["moves"], dict[str, Proposal]),
            convert(data["planted"], list[Message]),
            protocol=data.get("protocol", ROLEPLAY),
        )


def _stored_rules(data: dict[str, Any], source: str) -> Rules:
    try:
        return _shared_rules(json.encode({"world": data["world"], "settings": data["settings"]}))
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


@lru_cache(maxsize=64)
def _shared_rules(stored: bytes) -> Rules:
    """A study's games have the same rules, and the caches of prompts and schemas go by that one object."""
    return rules_from_data(json.decode(stored))
