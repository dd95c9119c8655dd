"""What all scripts share. A script sees a view and the seed, and never asks which company it plays."""

from collections.abc import Awaitable
from inspect import isawaitable
from typing import Any, ClassVar

from agirace.errors import BadInput
from agirace.game.questions import Question
from agirace.mechanics.contracts.terms import Terms
from agirace.rules.actions import Action
from agirace.rules.classic import AcquireCompute, DiminishCompetitor
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE
from agirace.rules.records import Letter, Proposal
from agirace.rules.views import LabView


class Script:
    """Each seat has its own instance, which must give the same answers if it is asked the same questions again.

    It answers a mechanic's decision with its method `on_NAME(view)`, or else with that decision's default.
    """

    waits: ClassVar[bool] = False

    def __init__(self, spec: str, seed: int) -> None:
        self.spec, self.seed = spec, seed

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("agirace.")

    def answer(self, question: Question) -> Any:
        decision, view = question.decision, question.view
        reply = getattr(self, f"on_{decision.name}", decision.default)(view)
        if problem := decision.check(view, reply):
            raise BadInput(f"{self.spec}'s reply to {decision.name} is refused: {problem}")
        return decision.answer(view, reply, question.seat, self.spec, "")


class Plan:
    """A lab's turn as a script builds it, within what the lab can afford."""

    __slots__ = ("actions", "capital", "influence", "letters", "memory", "promised", "reasons", "slots", "view")

    def __init__(self, view: LabView, memory: dict[str, Any]) -> None:
        self.view, self.slots = view, view.rules.limits.actions
        self.memory = memory  # the seat's own JSON data, which is stored with the run
        self.capital, self.influence = view.me.capital, view.me.influence
        self.actions: list[dict[str, Any]] = []
        self.letters: list[Letter] = []
        self.reasons: list[str] = []
        self.promised: list[Terms] = []  # what it is signing this year

    def add(self, action: Action, reason: str, cost: tuple[float, float] | None = None) -> bool:
        """Take the action if there is room and money for it. `cost` spares working it out again."""
        view = self.view
        capital, influence = cost or action.cost(view.rules, view.state, view.me)
        if capital > self.capital + 1e-9 or influence > self.influence + 1e-9:
            return False
        if not action.free:
            least = view.rules.limits.minimum_cost
            if not self.slots or (capital < least and influence < least):
                return False
            self.slots -= 1
        self.capital -= capital
        self.influence -= influence
        self.actions.append(action.as_data())
        self.reasons.append(reason)
        return True

    def attack_leader(self, amount: float) -> bool:
        rivals = [lab for lab in self.view.listed_labs if lab is not self.view.me]
        leader = max(rivals, key=lambda lab: lab.influence).id
        return self.add(DiminishCompetitor(leader, amount), "The best-known rival must be cut down.")

    def buy_compute(self, wanted: float, reason: str) -> float:
        """Ask for as much of `wanted` as the lab can pay for, and return that."""
        view = self.view
        price = AcquireCompute.unit_price(view.rules, view.state.nations[view.me.nation].supply_chain_robustness)
        amount = int(100 * (wanted if wanted * price <= self.capital else self.capital / price) + 1e-9) / 100
        return amount if amount > 0 and self.add(AcquireCompute(amount), reason, (amount * price, 0.0)) else 0.0


class LabScript(Script):
    def answer(self, question: Question) -> Any:
        if question.decision is not PROPOSE and question.decision is not NEGOTIATE:
            return super().answer(question)
        plan = Plan(question.view, question.memory)
        planning: Any = self.decide if question.decision is PROPOSE else self.negotiate
        if (waiting := planning(question.view, plan)) is not None and isawaitable(waiting):
            return self._propose_after(waiting, question.seat, plan)
        return Proposal(question.seat, self.spec, " ".join(plan.reasons) or "We wait.", plan.actions, plan.letters)

    async def _propose_after(self, waiting: Awaitable[None], seat: str, plan: Plan) -> Proposal:
        await waiting
        return Proposal(seat, self.spec, " ".join(plan.reasons) or "We wait.", plan.actions, plan.letters)

    def decide(self, view: LabView, plan: Plan) -> None:
        raise NotImplementedError

    def negotiate(self, view: LabView, plan: Plan) -> None:
        """Add letters for a negotiation round."""
