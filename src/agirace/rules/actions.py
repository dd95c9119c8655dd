"""What an action is. Its reply schema, its line in the prompt and its web form all come from its class."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, get_args, get_origin, get_type_hints

from msgspec import Struct
from msgspec.structs import asdict

from agirace.rules.records import ConductKind

if TYPE_CHECKING:
    from agirace.rules.rulebook import Rules
    from agirace.rules.state import Lab, State
    from agirace.rules.year import Year

Amount = Annotated[float, "amount"]  # finite and positive
LabName = Annotated[str, "lab"]  # an id by the time that the action's own methods run
AxisName = Annotated[str, "axis"]
amount_of: Callable[[Action], float] = attrgetter("amount")
_KINDS = {float: "number", int: "integer", bool: "boolean", str: "text"}


class ActionField(NamedTuple):
    name: str
    kind: str  # amount, lab, axis, choice, number, integer, boolean or text
    choices: tuple[str, ...] = ()

    def options(self, rules: Rules) -> list[str]:
        """The values that it can take, or none where it is open."""
        return list(
            rules.start.labs if self.kind == "lab" else rules.world.axes if self.kind == "axis" else self.choices
        )


class Action(Struct, frozen=True, gc=False):
    """Subclass this with fields typed `Amount`, `LabName`, `AxisName`, a `Literal`, float, int, bool or str."""

    action_type: ClassVar[str]
    free: ClassVar[bool] = False  # takes up none of the year's actions, and may cost nothing
    concealable: ClassVar[bool] = False  # can be kept from rivals under the fog of war
    conduct: ClassVar[ConductKind | None] = None  # None: an attack if it lowers a rival's figure, or else neutral

    @classmethod
    def describe(cls, rules: Rules) -> str:
        """Cost and effect, for players, written from the settings."""
        raise NotImplementedError

    @classmethod
    def suggested(cls, rules: Rules) -> dict[str, Any]:
        """What some of its fields start as in a person's form, where 0 or 1 would make a poor start."""
        return {}

    @classmethod
    def choices(cls, rules: Rules, state: State, lab: Lab) -> dict[str, Sequence[Any]]:
        """All that this lab can put in some of its fields now, the cheapest first. Other limits are found by trial."""
        return {}

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        """Why the rules refuse it, if they do. `proposed` holds all of the lab's actions this year."""
        return None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        """Capital and influence."""
        raise NotImplementedError

    @classmethod
    def ration(cls, state: State, moves: list[Move]) -> None:
        """Cut back this year's moves of this type where they compete, by replacing their `action`."""

    def apply(self, year: Year, lab: Lab) -> None:
        """The effect. Only add to figures, so that order cannot matter; ranges are applied afterwards."""
        raise NotImplementedError

    def sentence(self, rules: Rules) -> str:
        """What the lab does, after its name: "buys 3 compute"."""
        raise NotImplementedError

    def aimed_at(self, lab: str) -> tuple[str, ...]:
        """The labs other than this one that its fields name."""
        return tuple([aim for name in _lab_fields(type(self)) if (aim := getattr(self, name)) != lab])

    def total_in(self, proposed: list[Action]) -> float:
        """The amounts of all actions of this type."""
        total = 0.0
        for action in proposed:
            if type(action) is type(self):
                total += amount_of(action)
        return total

    def as_data(self) -> dict[str, Any]:
        return {"action_type": self.action_type, **asdict(self)}


class Move(Struct, gc=False):
    """A lab's action on its way through execution."""

    lab: Lab
    action: Action
    asked: Action


@cache
def fields_of(action: type[Action]) -> tuple[ActionField, ...]:
    hints = get_type_hints(action, include_extras=True)
    return tuple(_field(name, hints[name]) for name in action.__struct_fields__)


@cache
def _lab_fields(action: type[Action]) -> list[str]:
    return [each.name for each in fields_of(action) if each.kind == "lab"]


def _field(name: str, hint: Any) -> ActionField:
    if get_origin(hint) is Annotated:
        return ActionField(name, get_args(hint)[1])
    if get_origin(hint) is Literal:
        return ActionField(name, "choice", get_args(hint))
    return ActionField(name, _KINDS[hint])
