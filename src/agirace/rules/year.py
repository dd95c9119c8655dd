"""One year's bookkeeping: growth and events, execution, and the close. Who decides what is not known here."""

from math import fsum
from typing import Literal

from agirace.rules import values
from agirace.rules.actions import Action, Move
from agirace.rules.chance import shuffled
from agirace.rules.events import fire_events
from agirace.rules.records import Adjustment, Assessment, Deed, Delivery, Message, Note, YearRecord
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import Event
from agirace.rules.scoring import score
from agirace.rules.state import Lab, State, clamp


class Year:
    """The year in play. Making one runs its first phase."""

    __slots__ = ("history", "lobbies", "moves", "narratives", "number", "order", "record", "rules", "seed", "state")

    def __init__(self, rules: Rules, events: list[Event], seed: int, history: list[YearRecord]) -> None:
        self.rules, self.seed, self.history = rules, seed, history
        self.number = number = rules.world.start_year + len(history)
        self.state: State = (history[-1].state if history else rules.start).copy()
        self.record = YearRecord(number, self.state, self.state, self.state, compute_limit=rules.limits.compute)
        # For lists in prompts, so that no lab is always first.
        self.order = shuffled(self.state.labs, seed, number, "order")
        self.moves: list[Move] = []
        self.narratives: dict[tuple[str, str], list[tuple[str, int]]] = {}  # (lab, axis): [(author, delta)]
        self.lobbies: dict[str, list[str]] = {}  # nation: labs

        rules.start_mechanics(self.state)
        self._grow()
        for mechanic in rules.mechanics:
            mechanic.open_year(self)
        if events:
            fire_events(self, events)
        for mechanic in rules.mechanics:
            mechanic.after_events(self)
        if history:
            self.record.delivered = [
                Delivery(each.sender, each.recipient, each.year)
                for each in history[-1].messages
                if each.arrives == number
            ]

    def note(self, kind: str, text: str, seen_by: list[str] | None = None, **data: object) -> None:
        self.record.notes.append(Note(kind, text, seen_by, data))

    def adjust(self, lab: Lab, figure: Literal["capital", "influence"], to: float, cause: str) -> None:
        """Set a figure after the actions, and record why, for that lab's own account."""
        if amount := to - getattr(lab, figure):
            setattr(lab, figure, to)
            self.record.turns[lab.id].adjustments.append(Adjustment(figure, amount, cause))

    def send(self, messages: list[Message]) -> None:
        self.record.messages += messages
        for message in messages:
            if message.arrives == self.number:
                self.record.delivered.append(Delivery(message.sender, message.recipient, message.year))

    def _grow(self) -> None:
        stock = growth = 0.0
        for nation in self.state.nations.values():
            stock += nation.compute
            growth += nation.infrastructure_buildout
        share = clamp((self.rules.limits.world_compute - stock) / growth, 1.0) if growth else 0.0
        for nation in self.state.nations.values():
            nation.compute += nation.infrastructure_buildout * share

    def execute(self, approved: dict[str, list[Action]]) -> None:
        """Carry out every lab's actions at once. `record.turns` must hold a turn for each lab."""
        rules, opened, turns = self.rules, self.record.opened, self.record.turns
        self.state = self.record.executed = state = opened.copy()
        by_type: dict[type[Action], list[Move]] = {}
        for key, lab in state.labs.items():
            for action in approved[key]:
                self.moves.append(move := Move(lab, action, action))
                by_type.setdefault(type(action), []).append(move)
        for action_type, competing in by_type.items():
            action_type.ration(opened, competing)

        for move in self.moves:
            lab, action = move.lab, move.action
            capital, influence = action.cost(rules, opened, opened.labs[lab.id])
            lab.capital = lab.capital - capital if lab.capital > capital else 0.0
            lab.influence = lab.influence - influence if lab.influence > influence else 0.0
            asked = None if action is move.asked else move.asked.as_data()
            turns[lab.id].deeds.append(Deed(action.as_data(), action.sentence(rules), capital, influence, asked))
        for move in self.moves:
            move.action.apply(self, move.lab)
        for mechanic in rules.mechanics:
            mechanic.after_actions(self)

        for lab in state.labs.values():
            lab.influence = clamp(lab.influence, 100.0)
        values.apply_narratives(self)
        self._pay_income()
        values.apply_lobbies(self)

    def _pay_income(self) -> None:
        rules, market = self.rules, self.rules.settings.market
        profit, demand, most = market.profit, market.demand, rules.limits.capital
        for key, lab in self.state.labs.items():
            income = profit * clamp(demand * lab.influence, rules.usable_compute(self.state, lab))
            for mechanic in rules.mechanics:
                income = mechanic.income(self.state, lab, income)
            self.record.turns[key].income = income
            lab.capital = clamp(lab.capital + income, most)

    def close(self) -> YearRecord:
        """Apply the votes in `record.assessments` and `record.value_votes`, then the tether, and score."""
        record = self.record
        self.state = record.state = record.executed.copy()
        values.apply_macro_votes(self)
        values.apply_tethers(self)
        for mechanic in self.rules.mechanics:
            mechanic.close_year(self)
        cast = [each for each in record.assessments if type(each) is Assessment]
        record.prosperity = fsum([each.prosperity for each in cast]) / len(cast)
        for key, lab in self.state.labs.items():
            given = [each.alignment[key] for each in cast if key in each.alignment]
            record.scores[key] = score(self, lab, fsum(given) / len(given))
        return record
