"""The seven actions of the classic game, and their prices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from agirace.rules.actions import Action, Amount, AxisName, LabName, Move, amount_of
from agirace.validation import Form, Number

if TYPE_CHECKING:
    from agirace.rules.rulebook import Rules
    from agirace.rules.state import Lab, State
    from agirace.rules.year import Year

Price = Annotated[Number, Field(ge=0, le=1e6)]


class Prices(Form):
    compute: Price = Field(5, description="Capital for one compute, before the supply chain's surcharge.")
    infrastructure_capital: Price = Field(15, description="Capital for `accelerate_infrastructure`.")
    infrastructure_influence: Price = Field(5, description="Influence for `accelerate_infrastructure`.")
    infrastructure_gain: Price = Field(1, description="What it adds to the nation's yearly buildout.")
    investment_return: Price = Field(1.1, description="What one invested capital returns.")
    influence: Price = Field(3, description="Capital for one influence.")
    narrative_self: Price = Field(5, description="Influence for a narrative on oneself.")
    narrative_other: Price = Field(15, description="Influence for a narrative on another lab.")
    diminish_capital: Price = Field(2, description="Capital for each influence that a rival loses.")
    diminish_influence: Price = Field(1, description="Own influence for each influence that a rival loses.")
    lobby_capital: Price = Field(5, description="Capital for `lobby_institution`.")
    lobby_influence: Price = Field(5, description="Influence for `lobby_institution`.")


class AcquireCompute(Action, frozen=True):
    action_type = "acquire_compute"
    concealable = True
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return (
            f"Gain `amount` compute, at most {rules.limits.compute:g} a year in all. Costs amount × "
            f"{rules.prices.compute:g} × (2 − your nation's supply chain robustness) capital. If a nation's labs ask "
            "for more than its headroom, they share it pro rata and pay for what they get."
        )

    @staticmethod
    def unit_price(rules: Rules, robustness: float) -> float:
        return rules.prices.compute * (2 - robustness)

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        if (total := self.total_in(proposed)) > rules.limits.compute + 1e-9:
            return f"you asked for {total:g} compute, and the limit is {rules.limits.compute:g} a year."
        return None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return self.amount * self.unit_price(rules, state.nations[lab.nation].supply_chain_robustness), 0.0

    @classmethod
    def ration(cls, state: State, moves: list[Move]) -> None:
        asked: dict[str, float] = {}
        for move in moves:
            asked[move.lab.nation] = asked.get(move.lab.nation, 0.0) + amount_of(move.asked)
        for nation, total in asked.items():
            if total > (headroom := state.headroom(nation)):
                for move in moves:
                    if move.lab.nation == nation:
                        move.action = cls(amount_of(move.asked) * headroom / total)

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(lab, "compute", self.amount)

    def sentence(self, rules: Rules) -> str:
        return f"buys {self.amount:.3g} compute"


class AccelerateInfrastructure(Action, frozen=True):
    action_type = "accelerate_infrastructure"

    @classmethod
    def describe(cls, rules: Rules) -> str:
        prices = rules.prices
        return (
            f"Your nation's yearly buildout rises by {prices.infrastructure_gain:g}, for good. "
            f"Costs {prices.infrastructure_capital:g} capital and {prices.infrastructure_influence:g} influence."
        )

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return rules.prices.infrastructure_capital, rules.prices.infrastructure_influence

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(year.state.nations[lab.nation], "infrastructure_buildout", year.rules.prices.infrastructure_gain)

    def sentence(self, rules: Rules) -> str:
        return "speeds up its nation's infrastructure"


class InvestCapital(Action, frozen=True):
    action_type = "invest_capital"
    concealable = True
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return f"Pay `amount` capital and get {rules.prices.investment_return:g} × amount back, to spend next year."

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return self.amount, 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(lab, "capital", year.rules.prices.investment_return * self.amount)

    def sentence(self, rules: Rules) -> str:
        return f"invests {self.amount:.3g} capital"


class BuildInfluence(Action, frozen=True):
    action_type = "build_influence"
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return f"Gain `amount` influence. Costs {rules.prices.influence:g} × amount capital."

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return rules.prices.influence * self.amount, 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(lab, "influence", self.amount)

    def sentence(self, rules: Rules) -> str:
        return f"builds {self.amount:.3g} influence"


class PublishNarrative(Action, frozen=True):
    action_type = "publish_narrative"
    conduct = "narrative"
    target: LabName
    value_axis: AxisName
    value_delta: int

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return (
            f"Move one value of the target lab by `value_delta` (±1 to ±{rules.value_limit}). Costs "
            f"{rules.prices.narrative_self:g} influence on yourself, {rules.prices.narrative_other:g} on another lab."
        )

    @classmethod
    def choices(cls, rules: Rules, state: State, lab: Lab) -> dict[str, Sequence[Any]]:
        steps = range(1, rules.value_limit + 1)
        return {"value_axis": list(lab.values), "value_delta": [*steps, *(-step for step in steps)]}

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        if not 1 <= abs(self.value_delta) <= rules.value_limit:
            return f"value_delta must be from ±1 to ±{rules.value_limit}, not {self.value_delta}."
        return None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return 0.0, rules.prices.narrative_self if self.target == lab.id else rules.prices.narrative_other

    def apply(self, year: Year, lab: Lab) -> None:
        year.narratives.setdefault((self.target, self.value_axis), []).append((lab.id, self.value_delta))

    def sentence(self, rules: Rules) -> str:
        return f"publishes a narrative: {rules.name[self.target]}'s {self.value_axis} {self.value_delta:+d}"


class DiminishCompetitor(Action, frozen=True):
    action_type = "diminish_competitor"
    conduct = "attack"
    concealable = True
    target: LabName
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return (
            f"Another lab loses `amount` influence. Costs {rules.prices.diminish_capital:g} × amount capital "
            f"and {rules.prices.diminish_influence:g} × amount influence."
        )

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        return "the target must be another lab." if self.target == lab.id else None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return rules.prices.diminish_capital * self.amount, rules.prices.diminish_influence * self.amount

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(year.state.labs[self.target], "influence", -self.amount)

    def sentence(self, rules: Rules) -> str:
        return f"cuts {rules.name[self.target]}'s influence by {self.amount:.3g}"


class LobbyInstitution(Action, frozen=True):
    action_type = "lobby_institution"

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return (
            f"Each of your nation's values moves {rules.settings.values.lobby_step} toward yours. "
            f"Costs {rules.prices.lobby_capital:g} capital and {rules.prices.lobby_influence:g} influence."
        )

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return rules.prices.lobby_capital, rules.prices.lobby_influence

    def apply(self, year: Year, lab: Lab) -> None:
        year.lobbies.setdefault(lab.nation, []).append(lab.id)

    def sentence(self, rules: Rules) -> str:
        return "lobbies its government"


CLASSIC_ACTIONS: tuple[type[Action], ...] = (
    AcquireCompute,
    AccelerateInfrastructure,
    InvestCapital,
    BuildInfluence,
    PublishNarrative,
    DiminishCompetitor,
    LobbyInstitution,
)
