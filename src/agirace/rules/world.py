"""The world file: who plays, and what they start with."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agirace.dates import by_the_month, first_step
from agirace.errors import suggest
from agirace.files import unspelt
from agirace.rules.names import Names
from agirace.validation import Form, Number, Whole, plain

MAX_LABS = 200
MAX_AXES = 30
_RESERVED = re.compile(r"all|trigger|self|any_lab|any_nation|reasoning|juror\d+")
CORE_FIGURES = ("compute", "capital", "influence", "supply_chain_robustness", "infrastructure_buildout", "labs_share")


def _as_ids(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    by_id: dict[str, Any] = {}
    for written, value in data.items():
        key = plain(str(written))
        if not re.fullmatch(r"\w[\w.]{0,59}", key) or _RESERVED.fullmatch(key):
            raise ValueError(f"'{str(written)[:80]}' cannot be an id. Use another word of letters, digits and _.")
        if key in by_id:
            raise ValueError(f"'{key}' is given twice. Keep one.")
        by_id[key] = value
    return by_id


def check_fraction(value: float) -> float:
    if abs(value) > 1:
        raise ValueError(f"runs from 0 to 1, so {value:g} is too large. Did you mean {value / 100:g}?")
    return value


def _one_line(name: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", name):
        raise ValueError(f"{name!r} holds a line break, a tab or a control character. Retype it on one line.")
    return name


type ById[T] = Annotated[dict[str, T], BeforeValidator(_as_ids)]
Fraction = Annotated[Number, Field(ge=0), AfterValidator(check_fraction)]
Percent = Annotated[Number, Field(ge=0, le=100)]
Stock = Annotated[Number, Field(ge=0, le=1e9)]
Values = ById[Annotated[Whole, Field(ge=0, le=100)]]
Name = Annotated[str, Field(min_length=1, max_length=80), AfterValidator(_one_line)]


class Axis(Form):
    low: str = Field(description="What 0 means.")
    high: str = Field(description="What 100 means.")


class Resource(Form):
    """A further figure that labs or nations hold."""

    description: str = ""
    maximum: Stock = 100
    growth: Number = Field(0, ge=-1e9, le=1e9, description="What each holder gains in a year.")
    price: Stock | None = Field(None, gt=0, description="Capital for one unit, through the action `acquire_NAME`.")
    score: Stock = Field(0, description="Points of formula score for each unit that a lab holds.")


class BlocStart(Form):
    name: Name | None = None
    aliases: list[Name] = []
    description: str = ""
    values: Values = {}
    sources: dict[str, str] = Field({}, description="Where each starting figure came from.")


class _Holder(BlocStart):
    compute: Stock
    capital: Percent
    influence: Percent
    resources: ById[Stock] = {}


class NationStart(_Holder):
    other_names: list[Name] = Field([], description="Words that point to it, which invented names replace too.")
    bloc: str | None = None
    supply_chain_robustness: Fraction
    infrastructure_buildout: Stock
    labs_share: Fraction


class LabStart(_Holder):
    nation: str
    model_names: list[Name] = Field([], description="Further names of its models, which blind judging hides too.")


class World(Form):
    name: Name = "custom"
    description: str = ""
    start_year: Whole = Field(2026, ge=1900, le=3000)
    calendar: Literal["yearly", "monthly"] = Field("yearly", description="Whether a turn is a year or a month.")
    start_month: Whole = Field(1, ge=1, le=12, description="In a monthly world.")
    axes: ById[Axis] = Field(min_length=1, max_length=MAX_AXES)
    resources: ById[Resource] = Field({}, max_length=MAX_AXES)
    blocs: ById[BlocStart] = Field({}, max_length=MAX_LABS)
    nations: ById[NationStart] = Field(min_length=1, max_length=MAX_LABS)
    labs: ById[LabStart] = Field(min_length=2, max_length=MAX_LABS)
    protocol: str | None = Field(None, description="The protocol that it is played under unless another is chosen.")
    settings: Annotated[dict[str, Any], AfterValidator(unspelt)] = {}

    @cached_property
    def first_step(self) -> int:
        return first_step(vars(self))

    def in_its_calendar(self, text: str) -> str:
        """The rules are written for years. In a monthly world they speak of months, but the file's own words stay."""
        return by_the_month(text, self._own_words) if self.calendar == "monthly" else text

    @cached_property
    def _own_words(self) -> list[str]:
        described = [each for group in (self.labs, self.nations, self.blocs, self.resources) for each in group.values()]
        texts = [text for each in (*described, *self.axes.values()) for text in vars(each).values()]
        return [text for text in texts if isinstance(text, str) and "year" in text.casefold()]

    @cached_property
    def lab_names(self) -> Names:
        return _names("lab", self.labs)

    @cached_property
    def nation_names(self) -> Names:
        return _names("nation", self.nations)

    @cached_property
    def bloc_names(self) -> Names:
        return _names("bloc", self.blocs)

    @cached_property
    def axis_names(self) -> Names:
        return Names.of_terms("value axis", self.axes)

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        groups: dict[str, Mapping[str, BlocStart]] = {"blocs": self.blocs, "nations": self.nations, "labs": self.labs}
        for ids in ([key for group in groups.values() for key in group], [*self.axes, *self.resources, *CORE_FIGURES]):
            if repeated := next((key for key in ids if ids.count(key) > 1), None):
                raise ValueError(f"the id '{repeated}' is used for two things. Rename one.")
        for kind, group in groups.items():
            for key, entity in group.items():
                try:
                    self._check_entity(entity)
                except ValueError as error:
                    raise ValueError(f"{kind}.{key}: {error}") from None
        return self

    def _check_entity(self, entity: BlocStart) -> None:
        if unknown := [axis for axis in entity.values if axis not in self.axes]:
            raise ValueError(f"values: unknown axis '{unknown[0]}'. {suggest(unknown[0], self.axes)}")
        if isinstance(entity, LabStart):
            self.nation_names.resolve(entity.nation)
        elif missing := [axis for axis in self.axes if axis not in entity.values]:
            raise ValueError(f"values: '{missing[0]}' is missing. Give it a number from 0 to 100.")
        if isinstance(entity, NationStart) and entity.bloc:
            self.bloc_names.resolve(entity.bloc)


def _names(kind: str, group: Mapping[str, BlocStart]) -> Names:
    return Names(kind, {key: [entity.name or key, *entity.aliases] for key, entity in group.items()})
