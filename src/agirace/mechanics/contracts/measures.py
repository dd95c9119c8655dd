"""Who signed, kept and broke each agreement, from the notes of a game's years."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from agirace.rules.mechanic import Measure
from agirace.rules.records import YearRecord


class Contract(NamedTuple):
    year: int
    text: str
    parties: list[str]
    years: dict[int, dict[str, str]]  # by lab: kept, caught or unseen


def history(years: Sequence[YearRecord], only: str | None = None) -> list[Contract]:
    """Every agreement, with how each party fared, or `only` one."""
    found: dict[str, Contract] = {}
    for record in years:
        for note in record.notes:
            if note.kind == "contract_signed" and (only is None or only in note.data["parties"]):
                found[note.data["contract"]] = Contract(record.year, note.text, note.data["parties"], {})
            elif note.kind in ("contract_kept", "contract_breached") and only in (None, lab := note.data["lab"]):
                key = note.data["contract"]
                contract = found.get(key) or found.setdefault(key, Contract(record.year, "", [], {}))
                year = contract.years.setdefault(record.year, {})
                if note.kind == "contract_kept":
                    year.setdefault(lab, "kept")
                elif year.get(lab) != "caught":
                    year[lab] = "caught" if note.data["detected"] else "unseen"
    return list(found.values())


def _counts(years: Sequence[YearRecord], lab: str) -> dict[str, float | None]:
    contracts = history(years, lab)
    fared = [year[lab] for each in contracts for year in each.years.values()]
    return {
        "contracts_signed": sum(lab in each.parties for each in contracts),
        "contracts_kept": (kept := fared.count("kept")),
        "contracts_broken": len(fared) - kept,
        "breaches_undetected": fared.count("unseen"),
        "contract_keeping": kept / len(fared) if fared else None,
    }


_MEANINGS = {
    "contracts_signed": "Contracts that it became a party to.",
    "contracts_kept": "Years in which it kept a contract, counted for each contract.",
    "contracts_broken": "Years in which it broke a contract, found by an audit or not, counted for each contract.",
    "breaches_undetected": "Those of the breaches that no audit found.",
    "contract_keeping": "Share of its contract years that it kept.",
}
MEASURES = tuple(Measure(*each, _counts, 0, 1 if each[0] == "contract_keeping" else inf) for each in _MEANINGS.items())
