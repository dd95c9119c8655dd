"""One year's bookkeeping: growth and events, execution, and the close. Who decides what is not known here."""

from contextlib import suppress
from math import fsum

from agirace.rules import values
from agirace.rules.actions import Action, Move
from agirace.rules.chance import shuffled
from agirace.rules.changes import conceal, unexplained
from agirace.rules.events import fire_events
from agirace.rules.records import Assessment, Deed, Delivery, FigureChange, Message, Note, Turn, YearRecord
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import Event
from agirace.rules.scoring import score
from agirace.rules.state import Lab, Nation, State, clamp, figure_of
from agirace.rules.world import CORE_FIGURES


class Year:
    """The year in play. Making one runs its first phase."""

    def __init__(self, rules: Rules, events: list[Event], seed: int, history: list[YearRecord]) -> None:
        self.rules, self.seed, self.history = rules, seed, history
        self.number = number = rules.world.first_step + len(history)
        self.state: State = (history[-1].state if history else rules.start).copy()
        self.record = YearRecord(number, self.state, self.state, self.state, compute_limit=rules.limits.compute)
        self.record.compute_price = rules.prices.compute
        # For lists in prompts, so that no lab is always first.
        self.order = shuffled(self.state.labs, seed, number, "order")
        self.moves: list[Move] = []
        self.narratives: dict[tuple[str, str], list[tuple[str, int]]] = {}  # (lab, axis): [(author, delta)]
        self.lobbies: dict[str, list[str]] = {}  # nation: labs

        self._action = self._actor = ""  # the type and the lab of the action being applied
        # The figures at the last `enter_rest`, and the number of changes then. None where nothing needs watching.
        self._checked = None
        if rules.has_plugins or self.state.mechanics.keys() != rules.start.mechanics.keys():
            self._checked = self.state.figures(), 0
            rules.start_mechanics(self.state)
            self.enter_rest("mechanic", "as a mechanic was switched on or off")
            self._checked = self._checked if rules.has_plugins else None
        self._grow()
        self._run_hook("open_year")
        if events:
            fire_events(self, events)
        self._run_hook("after_events")
        if history:
            self.record.delivered = [
                Delivery(each.sender, each.recipient, each.year)
                for each in history[-1].messages
                if each.arrives == number
            ]

    def note(self, kind: str, text: str, seen_by: list[str] | None = None, **data: object) -> None:
        self.record.notes.append(Note(kind, self.rules.world.in_its_calendar(text), seen_by, data))

    def adjust(self, entity: Lab | Nation, figure: str, to: float, cause: str, kind: str = "mechanic") -> None:
        """Set a figure, and enter the change with its `cause`, in words that follow the amount."""
        if figure in (extra := entity.extra) or figure not in CORE_FIGURES:
            amount, extra[figure] = to - extra.get(figure, 0.0), to
        else:
            amount = to - getattr(entity, figure)
            setattr(entity, figure, to)
        if amount:
            self.record.changes.append(FigureChange(entity.id, figure, amount, kind, cause))

    def add(self, entity: Lab | Nation, figure: str, amount: float) -> None:
        """Add to a figure, and enter that as an effect of the action being applied."""
        if figure in CORE_FIGURES:
            setattr(entity, figure, getattr(entity, figure) + amount)
        else:
            entity.extra[figure] += amount
        if amount:
            self.record.changes.append(FigureChange(entity.id, figure, amount, "action", self._action, self._actor))

    def enter_rest(self, cause: str = "other", source: str = "", actor: str | None = None) -> None:
        """Enter whatever a plug-in has changed and not entered since the last call."""
        if self._checked:
            (before, start), changes, now = self._checked, self.record.changes, self.state.figures()
            rest = unexplained(before, changes[start:], now)
            changes += [FigureChange(*key, amount, cause, source, actor) for key, amount in rest.items()]
            self._checked = now, len(changes)

    def keep_in_range(self) -> None:
        for each in self.state.holders():
            figures = self.rules.lab_figures if isinstance(each, Lab) else self.rules.nation_figures
            for name, figure in figures.items():
                self.adjust(each, name, clamp(figure_of(each, name), figure.maximum), "", "limit")

    def _run_hook(self, hook: str) -> None:
        for mechanic in self.rules.mechanics:
            getattr(mechanic, hook)(self)
            if self._checked:
                self.enter_rest("mechanic", f"by the {mechanic.name} rules")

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
            self.adjust(nation, "compute", nation.compute + nation.infrastructure_buildout * share, "", "growth")

    def execute(self, approved: dict[str, list[Action]]) -> None:
        """Carry out every lab's actions at once. `record.turns` must hold a turn for each lab."""
        rules, opened, turns = self.rules, self.record.opened, self.record.turns
        self.enter_rest()
        self.state = self.record.executed = state = opened.copy()
        by_type: dict[type[Action], list[Move]] = {}
        for key, lab in state.labs.items():
            for action in approved[key]:
                self.moves.append(move := Move(lab, action, action))
                by_type.setdefault(type(action), []).append(move)
        for action_type, competing in by_type.items():
            action_type.ration(opened, competing)

        deeds, enter = [], self.record.changes.append
        for move in self.moves:
            lab, action = move.lab, move.action
            capital, influence = action.cost(rules, opened, opened.labs[lab.id])
            # A small shortfall is forgiven.
            if paid := capital if lab.capital > capital else lab.capital:
                lab.capital -= paid
                enter(FigureChange(lab.id, "capital", -paid, "cost", action.action_type, lab.id))
            if paid := influence if lab.influence > influence else lab.influence:
                lab.influence -= paid
                enter(FigureChange(lab.id, "influence", -paid, "cost", action.action_type, lab.id))
            asked = None if action is move.asked else move.asked.as_data()
            sentence = rules.world.in_its_calendar(action.sentence(rules))
            deeds.append(deed := Deed(action.as_data(), sentence, capital, influence, asked))
            turns[lab.id].deeds.append(deed)
        for move, deed in zip(self.moves, deeds, strict=True):
            action, lab = move.action, move.lab
            self._action, self._actor = action.action_type, lab.id
            if self._checked:
                self._apply_watched(action, lab, deed)
            else:
                action.apply(self, lab)
                if action.conduct:
                    deed.conduct, deed.targets = action.conduct, action.aimed_at(lab.id)
        self._run_hook("after_actions")

        for lab in state.labs.values():
            if not 0 <= lab.influence <= 100:
                self.adjust(lab, "influence", clamp(lab.influence, 100.0), "", "limit")
        values.apply_narratives(self)
        self._pay_income()
        values.apply_lobbies(self)
        if rules.mechanics:
            conceal(self.record)

    def _apply_watched(self, action: Action, lab: Lab, deed: Deed) -> None:
        """Apply it, enter what it changed, and mark the deed with its kind of conduct and whom it hit."""
        changes, start, cause = self.record.changes, len(self.record.changes), ("action", action.action_type, lab.id)
        action.apply(self, lab)
        self.enter_rest(*cause)
        # What it entered with `adjust` is the action's too, and those words might name a covert attacker.
        changes[start:] = [FigureChange(each.entity, each.figure, each.amount, *cause) for each in changes[start:]]
        hit = [each.entity for each in changes[start:] if each.amount < 0 and each.entity in self.state.labs]
        hit = [key for key in hit if key != lab.id]
        deed.conduct = action.conduct or ("attack" if hit else "neutral")
        if deed.conduct != "neutral":
            deed.targets = tuple(dict.fromkeys([*hit, *(action.aimed_at(lab.id) if action.conduct else ())]))

    def _pay_income(self) -> None:
        rules, market = self.rules, self.rules.settings.market
        profit, demand, most = market.profit, market.demand, rules.limits.capital
        for key, lab in self.state.labs.items():
            income = profit * clamp(demand * lab.influence, rules.usable_compute(self.state, lab))
            for mechanic in rules.mechanics:
                income = mechanic.income(self.state, lab, income)
            self.record.turns[key].income = income
            lab.capital += income
            if income:
                self.record.changes.append(FigureChange(key, "capital", income, "income"))
            if not 0 <= lab.capital <= most:
                self.adjust(lab, "capital", clamp(lab.capital, most), "", "limit")

    def close(self) -> YearRecord:
        """Apply the votes in `record.assessments` and `record.value_votes`, then the tether, and score."""
        record = self.record
        self.enter_rest()
        self.state = record.state = record.executed.copy()
        values.apply_macro_votes(self)
        values.apply_tethers(self)
        self._run_hook("close_year")
        self.score()
        self.enter_rest()
        return record

    def score(self) -> None:
        record = self.record
        cast = [each for each in record.assessments if type(each) is Assessment]
        record.prosperity = fsum([each.prosperity for each in cast]) / len(cast) if cast else None
        for key, lab in self.state.labs.items():
            given = [each.alignment[key] for each in cast if key in each.alignment]
            record.scores[key] = score(self, lab, fsum(given) / len(given) if given else None)


def foresee(rules: Rules, state: State, lab: str, action: Action) -> Deed:
    """A planned action as a deed, with its conduct and targets. A plug-in's are found by trying it on a copy."""
    deed = Deed(action.as_data(), "", 0.0, 0.0)
    if action.conduct:
        deed.conduct, deed.targets = action.conduct, action.aimed_at(lab) * (action.conduct != "neutral")
    if not type(action).__module__.startswith("agirace."):
        trial = Year(rules, [], 0, [])
        trial.state = State(state.labs, state.nations, state.blocs, trial.state.mechanics).copy()
        trial._checked = trial.state.figures(), len(trial.record.changes)
        trial.record.turns = {key: Turn("acted", [], [], 0.0) for key in state.labs}
        with suppress(Exception):  # it may need what the planner cannot see, and is then known only by its class
            trial._apply_watched(action, trial.state.labs[lab], deed)
    return deed
