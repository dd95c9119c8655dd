"""Pieces of play that several scripts share: what they say, and how they sign and honour agreements."""

import re
from functools import lru_cache
from math import inf

from agirace.dates import worded
from agirace.mechanics.contracts.actions import AcceptContract, ProposeContract, has_safety
from agirace.mechanics.contracts.terms import MOST_PENALTY, Agreement, Terms, contract_settings
from agirace.mechanics.fog import Declare, GoCovert
from agirace.mechanics.race import InvestSafety
from agirace.rules.records import Letter
from agirace.rules.views import LabView
from agirace.seats.scripted.base import Plan

RESTRAINT = "We are holding back on compute this year. Will you do the same?"
EXPANSION = "We are adding compute this year, and have no quarrel with you."
MODEST_SHARE = 0.2  # of the yearly limit on compute
SAFETY_BUDGET = 4.0
STAKE = 5.0
TERM = 5
_CALLS_FOR_RESTRAINT = re.compile(r"hold(ing)? back|restrain|slow(ing)? down|pause|cooperat", re.IGNORECASE)


@lru_cache(maxsize=1024)
def calls_for_restraint(content: str) -> bool:
    return _CALLS_FOR_RESTRAINT.search(content) is not None


def rivals_in_turn(view: LabView) -> list[str]:
    """Each lab goes round the year's shuffled order from its own place, so that none gets the most mail."""
    place = view.order.index(view.me.id)
    return view.order[place + 1 :] + view.order[:place]


def tell_all(plan: Plan, content: str) -> None:
    if plan.view.rules.settings.messages.enabled and plan.view.tokens_left:
        plan.letters += [Letter(rival, worded(content, plan.view.year)) for rival in rivals_in_turn(plan.view)]


def modest_compute(view: LabView) -> float:
    return round(MODEST_SHARE * view.rules.limits.compute, 2)


def spend_on_safety(plan: Plan, wanted: float) -> None:
    if has_safety(plan.view.rules) and (amount := min(wanted, int(100 * plan.capital) / 100)) > 0:
        plan.add(InvestSafety(amount), "Safety must keep up with capability.")


def agreements(view: LabView) -> list[Agreement]:
    """Those that name this lab, on offer or in force."""
    named: list[Agreement] = view.mechanics.get("contracts", [])
    return named


def offer(plan: Plan, parties: str, compute_cap: float, safety_floor: float) -> None:
    """Offer a pact with the strictest enforcement that the world allows."""
    rules = plan.view.rules
    floor = min(safety_floor, rules.limits.capital) if has_safety(rules) else 0.0
    years, stake = min(TERM, contract_settings(rules).longest_term), min(STAKE, rules.limits.capital)
    contract = ProposeContract(parties, compute_cap, floor, True, 0.0, years, stake, 1.0, MOST_PENALTY)
    if plan.add(contract, "We offer an agreement that can be verified."):
        plan.promised.append(contract.terms(rules, plan.view.me.id))


def accept_fair_offer(plan: Plan, most_safety: float) -> bool:
    """Sign the first offer that asks for no payment, and for no more safety spending than `most_safety`."""
    me = plan.view.me.id
    for key, each in AcceptContract.open_to(agreements(plan.view), me).items():
        terms = each["terms"]
        fair = terms["transfer"] >= 0 and terms["safety_floor"] <= most_safety and terms["stake"] <= 2 * STAKE
        if fair and plan.add(AcceptContract(key), "We sign a fair offer.", (terms["stake"], 0.0)):
            plan.promised.append(terms)
            return True
    return False


def duties(plan: Plan) -> tuple[float, float]:
    """The most compute and the least safety spending that keep every agreement, those being signed included."""
    binding: list[Terms] = [each["terms"] for each in agreements(plan.view) if each["starts"]] + plan.promised
    caps = [terms["compute_cap"] for terms in binding if terms["compute_cap"] is not None]
    return min(caps, default=inf), max([terms["safety_floor"] for terms in binding], default=0.0)


def cover_tracks(plan: Plan) -> None:
    """Under fog: act covertly, and declare less compute than the lab holds."""
    if GoCovert.action_type in plan.view.rules.actions:
        plan.add(GoCovert(), "Rivals must not see this.")
        plan.add(Declare("compute", float(int(0.7 * plan.view.me.compute))), "We understate our compute.")
