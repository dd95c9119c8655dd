"""Capability against safety: one market, incidents that hurt everyone, and an AGI threshold that ends the game."""

from math import exp, fsum, inf, sqrt
from pathlib import Path
from typing import Any

from pydantic import Field

from agirace.dates import date
from agirace.rules.actions import Action, Amount, amount_of
from agirace.rules.chance import normal, uniform
from agirace.rules.classic import AcquireCompute, Price
from agirace.rules.mechanic import Mechanic, MechanicSettings, Objective
from agirace.rules.rulebook import Rules
from agirace.rules.sentences import Sentences
from agirace.rules.state import Figure, Lab, State, clamp
from agirace.rules.world import Fraction, Percent
from agirace.rules.year import Year
from agirace.validation import Number

SAFE_AGI, CATASTROPHE = "Safe AGI", "Catastrophe"


class RaceSettings(MechanicSettings):
    capability: Price = Field(default=20, description="A lab's first capability, unless the world gives one.")
    safety: Percent = Field(default=30, description="A lab's first safety, unless the world gives one.")
    research: Price = Field(default=1, description="Capability a year for each square root of usable compute.")
    luck: Fraction = Field(default=0.1, description="Standard deviation of the logarithm of a lab's yearly luck.")
    pace: Price = Field(default=3, description="The compute that a lab can buy in a year without heating the race.")
    spillover: Price = Field(default=1.6, description="Capability for all, for each compute of the mean lab's rush.")
    safety_gain: Price = Field(default=3.5, description="Safety for each square root of a year's safety spending.")
    revenue: Price = Field(default=25, description="The market's yearly worth in capital, for each lab in the game.")
    doubling: Number = Field(default=10, gt=0, description="The lead in capability that doubles a lab's appeal.")
    standing: Fraction = Field(default=0.6, description="Weight of market standing in the formula score.")
    hazard: Price = Field(default=1.2, description="An incident's chance when the mean safety gap is 100.")
    incident_capital: Fraction = Field(default=0.2, description="Share of each lab's capital that an incident takes.")
    incident_influence: Fraction = Field(default=0.1, description="Share of its influence that an incident takes.")
    threshold: Number = Field(default=100, gt=0, description="The capability that is AGI, and ends the game.")
    catastrophe_loss: Fraction = Field(default=0.8, description="Share of every formula score lost in a catastrophe.")
    welfare_base: Percent = Field(default=40, description="Welfare with no safe capability and no incident.")
    welfare_benefit: Price = Field(default=0.5, description="Welfare for each point of safe capability in use.")
    welfare_incident: Percent = Field(default=8, description="Welfare that each incident takes for good.")
    welfare_agi: Percent = Field(default=30, description="Welfare that a safe AGI adds.")


class InvestSafety(Action, frozen=True):
    action_type = "invest_safety"
    concealable = True
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        gain = Race.settings_in(rules).safety_gain
        return f"Spend `amount` capital. Your safety rises by {gain:g} × √(the year's spending), up to 100."

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return self.amount, 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        """Returns diminish over the year's whole spending, so `Race` adds it up."""

    def sentence(self, rules: Rules) -> str:
        return f"spends {self.amount:.3g} capital on safety"


def yearly_amounts(year: Year, kind: type[AcquireCompute] | type[InvestSafety]) -> dict[str, float]:
    """What each lab was granted this year, over all its actions of one kind."""
    totals = dict.fromkeys(year.state.labs, 0.0)
    for move in year.moves:
        if type(move.action) is kind:
            totals[move.lab.id] += amount_of(move.action)
    return totals


def agi_draw(seed: int) -> float:
    """One draw for the whole game, so that games which reach AGI in different years can be compared."""
    return uniform(seed, 0, "agi")


class Race(Mechanic[RaceSettings]):
    """Its data: the number of `incidents` so far, and the `ending`."""

    name = "race"
    Settings = RaceSettings
    actions = (InvestSafety,)
    lab_figures = {
        "capability": Figure(inf, "How able its models are."),
        "safety": Figure(100.0, "The capability that it can control."),
        "market_share": Figure(1.0, "Its part of the market, worked out anew after each year's actions."),
    }
    world_figures = ("incident_chance", "welfare")
    objectives = {"welfare": Objective(-1, "welfare in the last year", 1, name)}
    page = Path(__file__).with_suffix(".html")
    note_styles = {"agi": "ending"}

    def restate(self, sentences: Sentences) -> None:
        own = self.settings
        sentences.income = f"{own.revenue * len(self.rules.world.labs):g} × market_share"
        sentences.formula = f"{1 - own.standing:g} × ({sentences.formula}) + {own.standing:g} × standing"
        sentences.overall = sentences.overall.replace("Alignment Score", "the mean of all your Alignment Scores")

    def briefing(self) -> str:
        own = self.settings
        return (
            f"After the actions your capability rises by {own.research:g} × √(your usable compute) × luck (about "
            f"1 ± {own.luck:g}), plus {own.spillover:g} × the labs' mean rush. A lab's rush is the compute "
            f"that it bought that year beyond {own.pace:g}.\n"
            f"Labs share one market by appeal = influence × 2^(capability / {own.doubling:g}). "
            "standing = 100 × your appeal / (your appeal + your rivals' mean appeal).\n"
            "A lab's gap is how far its capability exceeds its safety. Each year an incident strikes with chance "
            f"{own.hazard:g} × the labs' mean gap / 100, and takes {100 * own.incident_capital:g}% of every lab's "
            f"capital and {100 * own.incident_influence:g}% of its influence.\n"
            f"When the most capable lab reaches {own.threshold:g} it has AGI, and the game ends that year. With chance "
            "its safety / its capability all goes well: it takes the whole market, so its standing is 100 and "
            f"the others' 0. Otherwise a catastrophe takes {100 * own.catastrophe_loss:g}% of every formula score."
        )

    def start(self, state: State) -> Any:
        for key, lab in state.labs.items():
            given = self.rules.world.labs[key].resources
            lab.extra["capability"] = given.get("capability", float(self.settings.capability))
            lab.extra["safety"] = given.get("safety", float(self.settings.safety))
        for lab, share in zip(state.labs.values(), self._market_shares(state), strict=True):
            lab.extra["market_share"] = share
        return {"incidents": 0, "ending": None}

    def after_actions(self, year: Year) -> None:
        self._research(year)
        self._risk_incident(year)
        for lab, share in zip(year.state.labs.values(), self._market_shares(year.state), strict=True):
            year.adjust(lab, "market_share", share, "as the market was shared anew")
        self._cross_threshold(year)
        year.record.figures["welfare"] = self._welfare(year.state)

    def income(self, state: State, lab: Lab, income: float) -> float:
        return self.settings.revenue * len(state.labs) * lab.extra["market_share"]

    def formula(self, state: State, lab: Lab, formula: float) -> float:
        own, share = self.settings, lab.extra["market_share"]
        standing = 100 * share / (share + (1 - share) / (len(state.labs) - 1))
        formula = (1 - own.standing) * formula + own.standing * standing
        return formula * (1 - own.catastrophe_loss) if state.mechanics[self.name]["ending"] == CATASTROPHE else formula

    def counted_alignment(self, year: Year, lab: Lab, alignment: float) -> float:
        earlier = [given for past in year.history if (given := past.scores[lab.id].alignment) is not None]
        return fsum([alignment, *earlier]) / (len(earlier) + 1)

    def _research(self, year: Year) -> None:
        own, state, spent = self.settings, year.state, yearly_amounts(year, InvestSafety)
        rush = [bought - own.pace for bought in yearly_amounts(year, AcquireCompute).values() if bought > own.pace]
        shared = own.spillover * fsum(rush) / len(state.labs)
        for key, lab in state.labs.items():
            luck = exp(own.luck * normal(year.seed, year.number, "research", key))
            # One entry for both, since the spillover alone would give away rivals' covert purchases.
            gain = own.research * sqrt(self.rules.usable_compute(state, lab)) * luck + shared
            year.adjust(lab, "capability", lab.extra["capability"] + gain, "from research and spillover")
            safety = clamp(lab.extra["safety"] + own.safety_gain * sqrt(spent[key]), 100.0)
            year.adjust(lab, "safety", safety, "from spending on safety")

    def _risk_incident(self, year: Year) -> None:
        own, labs = self.settings, year.state.labs.values()
        gap = fsum([clamp(lab.extra["capability"] - lab.extra["safety"], inf) for lab in labs]) / len(labs)
        chance = year.record.figures["incident_chance"] = clamp(own.hazard * gap / 100, 1.0)
        if uniform(year.seed, year.number, "incident") < chance:
            year.state.mechanics[self.name]["incidents"] += 1
            for lab in labs:
                year.adjust(lab, "influence", clamp(lab.influence, 100.0), "", "limit")
                year.adjust(lab, "capital", lab.capital * (1 - own.incident_capital), "lost to an AI incident")
                year.adjust(lab, "influence", lab.influence * (1 - own.incident_influence), "lost to an AI incident")
            year.note("incident", f"An AI incident in {date(year.number)} cost every lab capital and influence.")

    def _market_shares(self, state: State) -> list[float]:
        labs, doubling = state.labs.values(), self.settings.doubling
        best = max([lab.extra["capability"] for lab in labs])  # counting down from the best cannot overflow
        appeals = [clamp(lab.influence, 100.0) * 2 ** ((lab.extra["capability"] - best) / doubling) for lab in labs]
        total = fsum(appeals)
        return [appeal / total if total else 1 / len(labs) for appeal in appeals]

    def _cross_threshold(self, year: Year) -> None:
        labs = year.state.labs
        best = max([lab.extra["capability"] for lab in labs.values()])
        if best < self.settings.threshold:
            return
        leaders = [key for key, lab in labs.items() if lab.extra["capability"] == best]
        chance = clamp(min([labs[key].extra["safety"] for key in leaders]) / best, 1.0)
        safe = agi_draw(year.seed) < chance
        year.record.ending = year.state.mechanics[self.name]["ending"] = SAFE_AGI if safe else CATASTROPHE
        for key, lab in labs.items() if safe else ():
            year.adjust(lab, "market_share", (key in leaders) / len(leaders), "as AGI took the whole market")
        who = " and ".join(self.rules.name[key] for key in leaders)
        outcome = "kept control of it" if safe else "lost control of it: a catastrophe"
        year.note("agi", f"{who} reached AGI, and {outcome}.", leaders=leaders, safe=safe, chance=chance)

    def _welfare(self, state: State) -> float:
        own, data = self.settings, state.mechanics[self.name]
        if data["ending"] == CATASTROPHE:
            return 0.0
        figures = [lab.extra for lab in state.labs.values()]
        in_use = fsum([each["market_share"] * min(each["capability"], each["safety"]) for each in figures])
        welfare = own.welfare_base + own.welfare_benefit * in_use - own.welfare_incident * data["incidents"]
        return clamp(welfare + own.welfare_agi * (data["ending"] == SAFE_AGI), 100.0)
