"""Chips and electricity apart, and chips that wear out."""

from math import inf
from typing import Any, Literal

from pydantic import Field

from agirace.dates import date
from agirace.rules.actions import Action
from agirace.rules.classic import Price
from agirace.rules.mechanic import Mechanic, MechanicSettings
from agirace.rules.rulebook import Rules
from agirace.rules.sentences import Sentences
from agirace.rules.state import Figure, Lab, State, clamp
from agirace.rules.views import LabView
from agirace.rules.year import Year
from agirace.validation import Whole

_GROWTH_OF = {"chips": "chips_growth", "power": "power_growth"}


class SupplySettings(MechanicSettings):
    chip_life: Whole = Field(default=10, ge=1, le=100, description="Years in which a generation of chips wears out.")
    expansion: Price = Field(default=10, description="Chips or power that `expand_supply` adds to a nation.")
    expansion_cost: Price = Field(default=15, description="Capital for `expand_supply`.")


class ExpandSupply(Action, frozen=True):
    action_type = "expand_supply"
    kind: Literal["chips", "power"]

    @classmethod
    def describe(cls, rules: Rules) -> str:
        own = Supply.settings_in(rules)
        return f"Your nation gains {own.expansion:g} of `kind`, chips or power. Costs {own.expansion_cost:g} capital."

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return Supply.settings_in(rules).expansion_cost, 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        year.add(year.state.nations[lab.nation], self.kind, Supply.settings_in(year.rules).expansion)

    def sentence(self, rules: Rules) -> str:
        return f"expands its nation's {self.kind}"


class Supply(Mechanic[SupplySettings]):
    """Its data: each nation's compute when last `settled`, and each lab's `fleet`, compute by year of purchase."""

    name = "supply"
    Settings = SupplySettings
    actions = (ExpandSupply,)
    nation_figures = {
        "chips": Figure(inf, "The compute that its chips could give."),
        "power": Figure(inf, "The compute that its electricity could run."),
        "chips_growth": Figure(inf, "Chips that it gains each year beyond its buildout."),
        "power_growth": Figure(inf, "Power that it gains each year beyond its buildout."),
    }

    def restate(self, sentences: Sentences) -> None:
        sentences.growth = (
            "Each nation's chips and power both grow by its buildout (until the world has "
            f"{self.rules.limits.world_compute:g} compute), and by chips_growth and power_growth. "
            "Its compute is the lesser of the two."
        )
        sentences.income = sentences.income.replace("compute", "usable compute")

    def briefing(self) -> str:
        return (
            "The compute that you gain in a year is that year's generation. From the next year it wears out in "
            f"{self.settings.chip_life} equal yearly steps, as does what you start with. Where a nation's labs hold "
            "more than its cap, each can use only cap / what they hold of its compute; otherwise all is usable."
        )

    def start(self, state: State) -> Any:
        for key, nation in state.nations.items():
            first = self.rules.world.nations[key]
            for kind, growth in _GROWTH_OF.items():
                surplus = first.resources.get(kind, first.compute) - first.compute
                nation.extra[kind] = clamp(nation.compute + surplus, inf)
                nation.extra[growth] = first.resources.get(growth, 0.0)
            nation.compute = min(nation.extra["chips"], nation.extra["power"])
        return {"settled": {key: nation.compute for key, nation in state.nations.items()}, "fleet": {}}

    def open_year(self, year: Year) -> None:
        for nation in year.state.nations.values():
            for kind, growth in _GROWTH_OF.items():
                if amount := nation.extra[growth]:
                    year.adjust(nation, kind, nation.extra[kind] + amount, "", "growth")
        self._settle(year)
        life = self.settings.chip_life
        for key, fleet in year.state.mechanics[self.name]["fleet"].items():
            compute = year.state.labs[key].compute
            for bought, left in list(fleet.items()):
                steps_left = int(bought) + life + 1 - year.number
                worn = left / steps_left if steps_left > 1 else fleet.pop(bought)
                compute = clamp(compute - worn, inf)
                if steps_left > 1:
                    fleet[bought] = left - worn
            year.adjust(year.state.labs[key], "compute", compute, "from chips wearing out")

    def after_events(self, year: Year) -> None:
        self._settle(year)
        self._date_chips(year)

    def after_actions(self, year: Year) -> None:
        self.after_events(year)

    def filter_view(self, year: Year, view: LabView) -> None:
        fleet = year.state.mechanics[self.name]["fleet"][view.me.id]
        generations = ", ".join([f"{left:.1f} from {date(int(bought))}" for bought, left in fleet.items()])
        view.briefing.append(f"Your compute by generation: {generations or 'none'}.")

    def usable_compute(self, state: State, lab: Lab, compute: float) -> float:
        cap = state.nations[lab.nation].cap
        total = sum([each.compute for each in state.labs.values() if each.nation == lab.nation])
        return compute * cap / total if total > cap else compute

    def _settle(self, year: Year) -> None:
        """Growth and events move `compute` itself: pass that on to both chips and power, and take the lesser."""
        settled, most = year.state.mechanics[self.name]["settled"], self.rules.limits.world_compute
        for key, nation in year.state.nations.items():
            moved, extra = nation.compute - settled[key], nation.extra
            for kind in _GROWTH_OF:
                if moved or not 0 <= extra[kind] <= most:
                    year.adjust(nation, kind, clamp(extra[kind] + moved, most), "with the nation’s compute")
            settled[key] = min(extra["chips"], extra["power"])
            if settled[key] != nation.compute:
                year.adjust(nation, "compute", settled[key], "to match the lesser of chips and power")

    def _date_chips(self, year: Year) -> None:
        """A gain is of this year's generation. A loss falls on all generations alike."""
        fleets, now = year.state.mechanics[self.name]["fleet"], str(year.number)
        for key, lab in year.state.labs.items():
            fleet = fleets.setdefault(key, {})
            dated = sum(fleet.values())
            if lab.compute > dated + 1e-9:
                fleet[now] = fleet.get(now, 0.0) + lab.compute - dated
            elif lab.compute < dated - 1e-9:
                fleets[key] = {bought: left * lab.compute / dated for bought, left in fleet.items() if lab.compute}
