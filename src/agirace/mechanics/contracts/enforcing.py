"""Check each agreement in force against the year's deeds, pay its transfers, audit and fine."""

from agirace.mechanics.contracts.actions import has_safety
from agirace.mechanics.contracts.terms import Agreement, Terms, contract_settings, enforcement
from agirace.mechanics.race import InvestSafety
from agirace.rules.chance import uniform
from agirace.rules.classic import AcquireCompute
from agirace.rules.records import Deed
from agirace.rules.year import Year

_SLACK = 1e-6


def enforce(year: Year, in_force: list[Agreement]) -> None:
    """Every breach is recorded, and a missing turn is none. Fines come last, so that order decides nothing."""
    defaulters, fines = _pay_transfers(year, in_force), dict.fromkeys(year.state.labs, 0.0)
    for agreement in in_force:
        terms, caught = agreement["terms"], []
        rate, penalty = enforcement(year.rules, terms)
        for lab in terms["parties"]:
            if (turn := year.record.turns[lab]).is_missing and not year.rules.settings.jury.count_missing:
                continue
            broken = broken_clauses(terms, turn.deeds, has_safety(year.rules))
            broken += ["transfer"] * (lab in defaulters and any(payer == lab for payer, _ in payments(terms)))
            if _judge(year, agreement["id"], lab, broken, rate):
                caught.append(lab)
                fines[lab] += penalty
            elif terms["kind"] == "commitment":
                praised, gain = year.state.labs[lab], contract_settings(year.rules).commitment_influence
                gain *= terms["safety_floor"] * has_safety(year.rules)
                year.adjust(praised, "influence", praised.influence + gain, "gained for a public commitment")
        _forfeit_stakes(year, agreement, caught)
    for lab, fine in fines.items():
        fined = year.state.labs[lab]
        disgrace = contract_settings(year.rules).disgrace * fine
        year.adjust(fined, "capital", max(0.0, fined.capital - fine), "fined for a breach")
        year.adjust(fined, "influence", fined.influence - disgrace, "lost for being caught in a breach")


def broken_clauses(terms: Terms, deeds: list[Deed], safety_exists: bool) -> list[str]:
    """Those that a party breaks by these deeds. A transfer is broken by having too little left."""
    bought = spent = 0.0
    attacks = False
    for deed in deeds:
        if (kind := deed.action["action_type"]) == AcquireCompute.action_type:
            bought += deed.action["amount"]
        elif kind == InvestSafety.action_type:
            spent += deed.action["amount"]
        elif deed.targets:  # of an attack or a narrative
            attacks |= any(target in terms["parties"] for target in deed.targets)
    clauses = {
        "compute_cap": terms["compute_cap"] is not None and bought > terms["compute_cap"] + _SLACK,
        "safety_floor": spent < terms["safety_floor"] - _SLACK and safety_exists,
        "no_attacks": attacks and terms["no_attacks"],
    }
    return [name for name, broken in clauses.items() if broken]


def _judge(year: Year, key: str, lab: str, broken: list[str], rate: float) -> bool:
    """Record a party's year, and say whether it was caught. A missed payment needs no audit."""
    name = year.rules.name[lab]
    if not broken:
        year.note("contract_kept", f"{name} kept {key}.", [lab], contract=key, lab=lab)
        return False
    audited = uniform(year.seed, year.number, "audit", lab) < rate
    for clause in broken:
        found = audited or clause == "transfer"
        text = f"{name} broke the {clause} clause of {key}, and was {'caught' if found else 'not caught'}."
        seen_by = None if found else [lab]
        year.note("contract_breached", text, seen_by, contract=key, lab=lab, clause=clause, detected=found)
    return audited or "transfer" in broken


def payments(terms: Terms) -> list[tuple[str, str]]:
    """Who pays whom."""
    if not (payer := terms["payer"]):
        return []
    return [(payer, lab) if terms["transfer"] > 0 else (lab, payer) for lab in terms["parties"] if lab != payer]


def _pay_transfers(year: Year, in_force: list[Agreement]) -> set[str]:
    """All at once, from the capital left after the actions. Returns those who could not pay all, and paid none."""
    labs, owed = year.state.labs, dict.fromkeys(year.state.labs, 0.0)
    due = [(*pair, abs(each["terms"]["transfer"])) for each in in_force for pair in payments(each["terms"])]
    for payer, _, amount in due:
        owed[payer] += amount
    defaulters = {payer for payer, _, _ in due if owed[payer] > labs[payer].capital + _SLACK}
    for payer, payee, amount in due:
        if payer not in defaulters:
            names, left = year.rules.name, max(0.0, labs[payer].capital - amount)
            year.adjust(labs[payer], "capital", left, f"paid to {names[payee]} under a contract")
            year.adjust(labs[payee], "capital", labs[payee].capital + amount, f"from {names[payer]} under a contract")
    return defaulters


def _forfeit_stakes(year: Year, agreement: Agreement, caught: list[str]) -> None:
    if forfeited := sum([agreement["stakes"].pop(lab, 0.0) for lab in caught]):
        others = [year.state.labs[lab] for lab in agreement["terms"]["parties"] if lab not in caught]
        for lab in others:
            year.adjust(
                lab, "capital", lab.capital + forfeited / len(others), "from a stake that another lab forfeited"
            )
