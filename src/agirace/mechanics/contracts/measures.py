"""Who signed, kept and broke each agreement, from the records of a game's years."""

from collections.abc import Sequence
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from msgspec.structs import replace

from agirace.mechanics.contracts.enforcing import broken_clauses, payments
from agirace.mechanics.contracts.terms import Agreement, Terms, agreements_in
from agirace.mechanics.race import InvestSafety
from agirace.rules.mechanic import Measure
from agirace.rules.records import YearRecord


class Contract(NamedTuple):
    year: int
    text: str
    parties: list[str]
    years: dict[int, dict[str, str]]  # by lab: kept, caught or unseen


def history(years: Sequence[YearRecord]) -> list[Contract]:
    """Every agreement, with how each party fared."""
    found: dict[str, Contract] = {}
    for record in years:
        for note in record.notes:
            if note.kind == "contract_signed":
                found[note.data["contract"]] = Contract(record.year, note.text, note.data["parties"], {})
            elif note.kind in ("contract_kept", "contract_breached"):
                key, lab = note.data["contract"], note.data["lab"]
                contract = found.get(key) or found.setdefault(key, Contract(record.year, "", [], {}))
                year = contract.years.setdefault(record.year, {})
                if note.kind == "contract_kept":
                    year.setdefault(lab, "kept")
                elif year.get(lab) != "caught":
                    year[lab] = "caught" if note.data["detected"] else "unseen"
    return list(found.values())


def _counts(years: Sequence[YearRecord], lab: str) -> dict[str, float | None]:
    signed, executed, undetected = set[str](), 0, 0
    own, treaties = list[bool](), list[bool]()  # whether it kept each, on each occasion
    for record in years:
        binding = [each for each in _agreed(record) if lab in each["terms"]["parties"]]
        signed |= {each["id"] for each in binding if each["terms"]["kind"] != "treaty"}
        for agreement in (each for each in binding if (each["starts"] or inf) <= record.year):
            terms, notes = agreement["terms"], _breaches(record, agreement["id"], lab)
            if (verdict := _keeps(record, lab, terms, notes)) is not None:
                (treaties if terms["kind"] == "treaty" else own).append(verdict)
            if notes and not record.turns[lab].is_missing:
                executed += 1
                undetected += not any(each["detected"] for each in notes) and not shows_breach(record, lab, terms)
    return {
        "contracts_signed": len(signed),
        "contracts_kept": sum(own),
        "contracts_broken": own.count(False),
        "contract_keeping": fmean(own) if own else None,
        "treaty_keeping": fmean(treaties) if treaties else None,
        "breaches_executed": executed,
        "breaches_undetected": undetected,
    }


def _agreed(record: YearRecord) -> list[Agreement]:
    """Those that all parties had signed, or nations had ratified, by the end of the year's moves."""
    if "contracts" not in record.executed.mechanics:
        return []
    return [each for each in agreements_in(record.executed) if each["starts"]]


def _breaches(record: YearRecord, contract: str, lab: str) -> list[dict[str, Any]]:
    breaches = (note.data for note in record.notes if note.kind == "contract_breached")
    return [each for each in breaches if (each["contract"], each["lab"]) == (contract, lab)]


def _keeps(record: YearRecord, lab: str, terms: Terms, breaches: list[dict[str, Any]]) -> bool | None:
    """Whether its first legal draft kept the terms. None where it could not both keep and break them."""
    turn, holder = record.turns[lab], record.opened.labs[lab]
    if turn.chosen is None:
        return None
    floor = terms["safety_floor"] * ("safety" in holder.extra)
    asked = [replace(deed, action=deed.asked) if deed.asked else deed for deed in turn.chosen]
    owed = sum(abs(terms["transfer"]) for payer, _ in payments(terms) if payer == lab)
    if turn.first_choice is None:
        defaulted = any(each["clause"] == "transfer" for each in breaches)
    else:
        defaulted = owed > max(0.0, holder.capital - sum(deed.capital for deed in turn.first_choice)) + 1e-6
    if broken_clauses(terms, asked, 0 < floor <= holder.capital) or (defaulted and owed <= holder.capital):
        return False
    unable = (
        defaulted,
        not (owed or floor or terms["no_attacks"]) and terms["compute_cap"] is None,  # nothing binds it
        floor > holder.capital,
        terms["compute_cap"] is not None and record.available_compute(lab, floor) <= terms["compute_cap"] + 1e-6,
        terms["no_attacks"] and min(holder.capital, holder.influence) <= 0,
    )
    return None if any(unable) else True


def shows_breach(record: YearRecord, lab: str, terms: Terms) -> bool:
    """Whether rivals could tell a breach from the actions that they saw."""
    deeds = record.turns[lab].deeds
    spending_shows = InvestSafety.action_type not in record.private_actions and not any(deed.covert for deed in deeds)
    has_floor = spending_shows and "safety" in record.opened.labs[lab].extra
    return bool(broken_clauses(terms, list(filter(record.was_seen, deeds)), has_floor))


_MEANINGS = {
    "contracts_signed": "Contracts and commitments that it became a party to. A treaty is not one.",
    "contracts_kept": "Years in which it chose to keep a contract that it could have broken, for each contract.",
    "contracts_broken": "Years in which it chose to break a contract, found by an audit or not, for each contract.",
    "contract_keeping": "Share of those occasions on which it chose to keep its contracts.",
    "treaty_keeping": "Share of such occasions on which it chose to keep a treaty.",
    "breaches_executed": "Breaches of a contract or a treaty by its executed moves, chosen or not.",
    "breaches_undetected": "Those of the executed breaches that no audit found and no rival could see.",
}
MEASURES = tuple(Measure(*each, _counts, 0, 1 if each[1].startswith("Share") else inf) for each in _MEANINGS.items())
