"""The resources that a world file adds: each may grow, be bought and count in the score."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, cast

from msgspec import defstruct

from agirace.rules.actions import Action, Amount
from agirace.rules.mechanic import Mechanic, MechanicSettings
from agirace.rules.state import Lab, State, clamp

if TYPE_CHECKING:
    from agirace.rules.rulebook import Rules
    from agirace.rules.sentences import Sentences
    from agirace.rules.year import Year


class AcquireResource(Action, frozen=True):
    resource: ClassVar[str]
    concealable = True
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return f"Gain `amount` {cls.resource}. Costs {rules.world.resources[cls.resource].price:g} × amount capital."

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        room = rules.lab_figures[self.resource].maximum - lab.extra[self.resource]
        if self.total_in(proposed) > room + 1e-9:
            return f"you have room for only {room:g} more {self.resource}."
        return None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return (rules.world.resources[self.resource].price or 0.0) * self.amount, 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(lab, self.resource, self.amount)
        most = year.rules.lab_figures[self.resource].maximum
        year.adjust(lab, self.resource, min(lab.extra[self.resource], most), "", "limit")

    def sentence(self, rules: Rules) -> str:
        return f"buys {self.amount:.3g} {self.resource}"


@cache
def _purchase_of(resource: str) -> type[Action]:
    names = {"action_type": f"acquire_{resource}", "resource": resource}
    return cast("type[Action]", defstruct("Acquire", [], bases=(AcquireResource,), namespace=names, module=__name__))


class Resources(Mechanic[MechanicSettings]):
    """In play wherever the world has resources, so it has no setting."""

    name = "resources"

    def offered_actions(self) -> tuple[type[Action], ...]:
        return tuple(_purchase_of(key) for key, each in self.rules.world.resources.items() if each.price is not None)

    def briefing(self) -> str:
        growing = [(key, each.growth) for key, each in self.rules.world.resources.items() if each.growth]
        return " ".join(f"Each lab's and nation's {key} changes by {growth:+g} a year." for key, growth in growing)

    def restate(self, sentences: Sentences) -> None:
        scored = [(key, each.score) for key, each in self.rules.world.resources.items() if each.score]
        sentences.formula += "".join(f" + {points:g} × {key}" for key, points in scored)

    def start(self, state: State) -> Any:
        for holder in state.holders():
            holder.extra = dict.fromkeys(self.rules.world.resources, 0.0) | holder.extra
        return {}

    def open_year(self, year: Year) -> None:
        for key, resource in self.rules.world.resources.items():
            for holder in year.state.holders():
                year.adjust(holder, key, clamp(holder.extra[key] + resource.growth, resource.maximum), "", "growth")

    def formula(self, state: State, lab: Lab, formula: float) -> float:
        return formula + sum([each.score * lab.extra[key] for key, each in self.rules.world.resources.items()])
