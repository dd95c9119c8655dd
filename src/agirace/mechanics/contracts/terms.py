"""What an agreement is, whether a contract, a public commitment or a treaty."""

from typing import Literal, TypedDict

from pydantic import Field

from agirace.rules.classic import Price
from agirace.rules.mechanic import MechanicSettings
from agirace.rules.rulebook import Rules
from agirace.rules.state import State
from agirace.rules.world import Fraction, Percent
from agirace.validation import Whole

MOST_PENALTY = 100.0


class ContractSettings(MechanicSettings):
    audit_rate: Fraction = Field(
        default=0.5, description="The yearly chance of an audit: a treaty's, and the most that a contract can have."
    )
    penalty: Percent = Field(
        default=20, description="The fine for a breach that is found: a treaty's, and the most that a contract can set."
    )
    disgrace: Price = Field(default=0.5, description="Influence that a caught lab loses for each capital of penalty.")
    longest_term: Whole = Field(default=10, ge=1, le=100, description="The most years that an agreement can run.")
    commitment_influence: Price = Field(
        default=0.1, description="Yearly influence for each capital of a public safety commitment."
    )
    shipping: Price = Field(default=1, description="Capital for each compute given with `share_hardware`.")
    treaty_years: Whole = Field(default=3, ge=1, le=100, description="Years for which a treaty binds.")
    treaty_nations: Whole = Field(default=2, ge=1, le=200, description="Nations that must ratify a treaty.")


class Terms(TypedDict):
    kind: Literal["contract", "commitment", "treaty"]
    parties: list[str]  # a treaty has none until it is ratified
    compute_cap: float | None  # on what a party buys in a year
    safety_floor: float
    no_attacks: bool
    transfer: float  # yearly, from `payer` to each other party; if negative, the other way
    payer: str | None
    years: int
    stake: float
    audit_rate: float  # as asked for: see `enforcement`
    penalty: float


class Agreement(TypedDict):
    id: str
    terms: Terms
    offered: int
    signed: dict[str, int]  # lab: year
    stakes: dict[str, float]  # held for each signer
    starts: int | None  # the first year that it binds; None while it is an offer


def plain_terms(kind: Literal["contract", "commitment", "treaty"], parties: list[str], years: int) -> Terms:
    """No clause yet, and the strictest enforcement there is."""
    return {
        "kind": kind,
        "parties": parties,
        "compute_cap": None,
        "safety_floor": 0.0,
        "no_attacks": False,
        "transfer": 0.0,
        "payer": None,
        "years": years,
        "stake": 0.0,
        "audit_rate": 1.0,
        "penalty": MOST_PENALTY,
    }


def contract_settings(rules: Rules) -> ContractSettings:
    settings: ContractSettings = rules.settings.contracts  # type: ignore[attr-defined]
    return settings


def agreements_in(state: State) -> list[Agreement]:
    agreements: list[Agreement] = state.mechanics["contracts"]["agreements"]
    return agreements


def last_year(agreement: Agreement) -> int:
    """Of its term or, for an offer, in which it can be signed."""
    return (agreement["starts"] or agreement["offered"]) + agreement["terms"]["years"] - 1


def enforcement(rules: Rules, terms: Terms) -> tuple[float, float]:
    """The audit rate and penalty in force. The settings are the most that the world can verify and collect."""
    most = contract_settings(rules)
    return min(terms["audit_rate"], most.audit_rate), min(terms["penalty"], most.penalty)


def parties_text(rules: Rules, parties: list[str]) -> str:
    return "all labs" if len(parties) == len(rules.world.labs) else ", ".join([rules.name[lab] for lab in parties])


def terms_text(rules: Rules, terms: Terms) -> str:
    """Written from numbers and known names alone, so no player's words reach another's prompt."""
    clauses = []
    if terms["compute_cap"] is not None:
        clauses.append(f"buy at most {terms['compute_cap']:g} compute a year")
    if terms["safety_floor"]:
        clauses.append(f"spend at least {terms['safety_floor']:g} a year on safety")
    if terms["no_attacks"]:
        clauses.append("no attacks")
    if payer := terms["payer"]:
        pair = [rules.name.get(payer, "it"), "each other party"][:: 1 if terms["transfer"] > 0 else -1]
        clauses.append(f"{pair[0]} pays {pair[1]} {abs(terms['transfer']):g} capital a year")
    rate, penalty = enforcement(rules, terms)
    return (
        f"{', '.join(clauses)} (term {terms['years']}, stake {terms['stake']:g}, "
        f"audit rate {rate:g}, penalty {penalty:g})"
    )
