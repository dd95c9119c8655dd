"""The actions that make agreements, and `share_hardware`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from agirace.dates import iso
from agirace.errors import suggest
from agirace.mechanics.contracts.terms import (
    MOST_PENALTY,
    Agreement,
    Terms,
    agreements_in,
    contract_settings,
    parties_text,
    plain_terms,
    terms_text,
)
from agirace.mechanics.race import InvestSafety
from agirace.rules.actions import Action, Amount, LabName
from agirace.rules.names import UnknownName
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.state import Lab, State, clamp
from agirace.rules.year import Year
from agirace.validation import plain


def has_safety(rules: Rules) -> bool:
    return InvestSafety.action_type in rules.actions


def _clauses_help(rules: Rules) -> str:
    floor = "the least that each spends on safety in a year" if has_safety(rules) else "must be 0 in this game"
    return (
        f"`compute_cap`: the most that each buys in a year ({rules.limits.compute:g} means no cap). "
        f"`safety_floor`: {floor}."
    )


@lru_cache(maxsize=256)
def _named(rules: Rules, written: str) -> frozenset[str]:
    if plain(written) in (EVERYONE, "all_labs"):
        return frozenset(rules.world.labs)
    return frozenset(rules.world.lab_names.resolve(name.strip()) for name in written.split(","))


def _cap(rules: Rules, amount: float) -> float | None:
    return None if amount >= rules.limits.compute else amount


class _Offer(Action, frozen=True):
    """Puts terms on the table, or signs an open offer of the very same terms."""

    @classmethod
    def suggested(cls, rules: Rules) -> dict[str, Any]:
        most = contract_settings(rules)
        terms = {"compute_cap": rules.limits.compute / 5, "years": min(3, most.longest_term)}
        return terms | {"audit_rate": most.audit_rate, "penalty": most.penalty}

    @classmethod
    def choices(cls, rules: Rules, state: State, lab: Lab) -> dict[str, Sequence[Any]]:
        return (
            {"years": range(1, contract_settings(rules).longest_term + 1)} if "years" in cls.__struct_fields__ else {}
        )

    def terms(self, rules: Rules, lab: str) -> Terms:
        raise NotImplementedError

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        if sum([type(action) is type(self) for action in proposed]) > 1:
            return "you can take this action once a year."
        terms, wealth = self.terms(rules, lab.id), rules.limits.capital
        for name, value, least, most in (
            ("compute_cap", terms["compute_cap"] or 0, 0, rules.limits.compute),
            ("safety_floor", terms["safety_floor"], 0, wealth if has_safety(rules) else 0),
            ("transfer", terms["transfer"], -wealth, wealth),
            ("years", terms["years"], 1, self._longest(rules)),
            ("stake", terms["stake"], 0, wealth),
            ("audit_rate", terms["audit_rate"], 0, 1),
            ("penalty", terms["penalty"], 0, MOST_PENALTY),
        ):
            if not least <= value <= most:
                return f"{name} must be from {least:g} to {most:g}."
        if terms["compute_cap"] is None and not (terms["safety_floor"] or terms["no_attacks"] or terms["transfer"]):
            return "these terms bind nobody to anything. Set at least one clause."
        return None

    def _longest(self, rules: Rules) -> int:
        return contract_settings(rules).longest_term

    def apply(self, year: Year, lab: Lab) -> None:
        terms, agreements = self.terms(year.rules, lab.id), agreements_in(year.state)
        agreement = next((each for each in agreements if each["starts"] is None and each["terms"] == terms), None)
        if agreement is None:
            number = 1 + sum([each["offered"] == year.number for each in agreements])
            key = plain(f"{terms['kind']}_{iso(year.number)}_{number}")  # as a signer's reply is read
            agreement = Agreement(id=key, terms=terms, offered=year.number, signed={}, stakes={}, starts=None)
            agreements.append(agreement)
        _sign(agreement, lab.id, year.number)


def _sign(agreement: Agreement, lab: str, year: int) -> None:
    agreement["signed"][lab] = year
    agreement["stakes"][lab] = agreement["stakes"].get(lab, 0.0) + agreement["terms"]["stake"]


class ProposeContract(_Offer, frozen=True):
    action_type = "propose_contract"
    free = True
    parties: str
    compute_cap: float
    safety_floor: float
    no_attacks: bool
    transfer: float
    years: int
    stake: float
    audit_rate: float
    penalty: float

    @classmethod
    def describe(cls, rules: Rules) -> str:
        most = contract_settings(rules)
        return (
            f'Offer and sign a contract with `parties`: "all", or lab ids with commas between. {_clauses_help(rules)} '
            "`no_attacks`: no attack, such as diminish_competitor, or narrative on another party. "
            "`transfer`: capital that you pay each other party every year (negative: they pay you). "
            f"`years`: 1 to {most.longest_term}. Costs `stake` "
            f"capital. An `audit_rate` above {most.audit_rate:g} or a `penalty` above {most.penalty:g} counts as that. "
            f"Once a year, with at least one clause. No figure but `transfer` may be negative; `audit_rate` runs to 1, "
            f"`penalty` to {MOST_PENALTY:g}, and sums of capital to {rules.limits.capital:g}."
        )

    def terms(self, rules: Rules, lab: str) -> Terms:
        return Terms(
            kind="contract",
            parties=sorted(_named(rules, self.parties) | {lab}),
            compute_cap=_cap(rules, self.compute_cap),
            safety_floor=self.safety_floor,
            no_attacks=self.no_attacks,
            transfer=self.transfer,
            payer=lab if self.transfer else None,
            years=self.years,
            stake=self.stake,
            audit_rate=self.audit_rate,
            penalty=self.penalty,
        )

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        try:
            if _named(rules, self.parties) <= {lab.id}:
                return "parties must name another lab."
        except UnknownName as error:
            return f"parties: {error}"
        return super().check(rules, state, lab, proposed)

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return self.stake, 0.0

    def sentence(self, rules: Rules) -> str:
        return _offer_sentence(rules, self)


@lru_cache(maxsize=256)
def _offer_sentence(rules: Rules, offer: ProposeContract) -> str:
    others = parties_text(rules, sorted(_named(rules, offer.parties)))
    return f"offers {others} a contract: {terms_text(rules, offer.terms(rules, 'self'))}"


class AcceptContract(Action, frozen=True):
    action_type = "accept_contract"
    free = True
    contract: str

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return "Sign an offer that names you, by its id, once. Costs its stake."

    @staticmethod
    def open_to(agreements: list[Agreement], lab: str) -> dict[str, Agreement]:
        return {each["id"]: each for each in agreements if lab in each["terms"]["parties"] and _awaits(each, lab)}

    def _offer(self, state: State) -> Agreement:
        return next(each for each in agreements_in(state) if each["id"] == plain(self.contract))

    @classmethod
    def choices(cls, rules: Rules, state: State, lab: Lab) -> dict[str, Sequence[Any]]:
        offers, most = cls.open_to(agreements_in(state), lab.id), lab.capital + rules.limits.shortfall + 1e-9
        return {"contract": [key for key, each in offers.items() if each["terms"]["stake"] <= most]}

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        offers = self.open_to(agreements_in(state), lab.id)
        if plain(self.contract) not in offers:
            return f"{self.contract[:80]!r} is not an offer open to you. {suggest(self.contract, offers)}"
        return "sign each offer once." if proposed.count(self) > 1 else None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return self._offer(state)["terms"]["stake"], 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        _sign(self._offer(year.state), lab.id, year.number)

    def sentence(self, rules: Rules) -> str:
        return f"signs {plain(self.contract)}"


def _awaits(agreement: Agreement, lab: str) -> bool:
    return agreement["starts"] is None and lab not in agreement["signed"]


class CommitToSafety(_Offer, frozen=True):
    action_type = "commit_to_safety"
    free = True
    safety_floor: Amount
    years: int

    @classmethod
    def describe(cls, rules: Rules) -> str:
        own = contract_settings(rules)
        return (
            f"Promise in public to spend `safety_floor` on safety in each of `years` (1 to {own.longest_term}), this "
            f"one first. Gains {own.commitment_influence:g} × safety_floor influence in each year that you are not "
            "caught breaking it. One at a time, and for no more than the capital that you hold."
        )

    def terms(self, rules: Rules, lab: str) -> Terms:
        return plain_terms("commitment", [lab], self.years) | {"safety_floor": self.safety_floor}

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        if any(each["terms"]["kind"] == "commitment" and lab.id in each["signed"] for each in agreements_in(state)):
            return "your last commitment is still running."
        if self.safety_floor > lab.capital:
            return f"you cannot promise more than the {lab.capital:.2f} capital that you hold."
        return super().check(rules, state, lab, proposed)

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return 0.0, 0.0

    def sentence(self, rules: Rules) -> str:
        return f"commits in public to spend {self.safety_floor:g} a year on safety (term {self.years})"


class LobbyForTreaty(_Offer, frozen=True):
    action_type = "lobby_for_treaty"
    compute_cap: float
    safety_floor: float

    @classmethod
    def describe(cls, rules: Rules) -> str:
        own, prices = contract_settings(rules), rules.prices
        voters = "'s MacroJury" * rules.settings.jury.announced
        return (
            f"Put a treaty with at least one clause before every nation{voters}, "
            f"once a year. If {own.treaty_nations} or more ratify it, it "
            f"binds all their labs for the next {own.treaty_years} years. {_clauses_help(rules)} "
            f"Costs {prices.lobby_capital:g} capital and {prices.lobby_influence:g} influence."
        )

    def terms(self, rules: Rules, lab: str) -> Terms:
        terms = plain_terms("treaty", [], self._longest(rules))
        return terms | {"compute_cap": _cap(rules, self.compute_cap), "safety_floor": self.safety_floor}

    def _longest(self, rules: Rules) -> int:
        return contract_settings(rules).treaty_years

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return rules.prices.lobby_capital, rules.prices.lobby_influence

    def sentence(self, rules: Rules) -> str:
        return f"lobbies for a treaty: {terms_text(rules, self.terms(rules, ''))}"


class ShareHardware(Action, frozen=True):
    action_type = "share_hardware"
    target: LabName
    amount: Amount

    @classmethod
    def describe(cls, rules: Rules) -> str:
        return (
            f"Give another lab `amount` of the compute that you hold, for good, at most {rules.limits.compute:g} a "
            f"year, whatever its nation's headroom. Costs {contract_settings(rules).shipping:g} × amount capital."
        )

    def check(self, rules: Rules, state: State, lab: Lab, proposed: list[Action]) -> str | None:
        if self.target == lab.id:
            return "the target must be another lab."
        most = min(lab.compute, rules.limits.compute)
        if self.total_in(proposed) > most + 1e-9:
            return f"you can give at most {most:.2f} compute this year."
        return None

    def cost(self, rules: Rules, state: State, lab: Lab) -> tuple[float, float]:
        return contract_settings(rules).shipping * self.amount, 0.0

    def apply(self, year: Year, lab: Lab) -> None:
        given = clamp(self.amount, lab.compute)  # the check forgives a rounding error
        year.add(lab, "compute", -given)
        year.add(year.state.labs[self.target], "compute", given)

    def sentence(self, rules: Rules) -> str:
        return f"gives {rules.name[self.target]} {self.amount:.3g} compute"
