"""The tables of agreements and of their breaches, for `export`."""

from collections.abc import Iterator, Sequence
from typing import Any

from agirace.mechanics.contracts.measures import shows_breach
from agirace.mechanics.contracts.terms import Agreement, agreements_in
from agirace.rules.mechanic import Table
from agirace.rules.records import YearRecord


def _contracts(years: Sequence[YearRecord]) -> Iterator[dict[str, Any]]:
    """Each as it last stood. One that lapses in its first year is there only after the actions."""
    held = [state.mechanics.get("contracts") for record in years for state in (record.executed, record.state)]
    latest: dict[str, Agreement] = {each["id"]: each for own in held if own for each in own["agreements"]}
    texts = {n.data["contract"]: n.text for record in years for n in record.notes if n.kind == "contract_signed"}
    for key, each in latest.items():
        terms: dict[str, Any] = dict(each["terms"])
        terms |= {"asked_audit_rate": terms.pop("audit_rate"), "asked_penalty": terms.pop("penalty")}
        named = {"contract": key, "parties": ",".join(terms["parties"]), "signed_by": ",".join(each["signed"])}
        yield terms | named | {"year": each["offered"], "starts": each["starts"], "text": texts.get(key)}


def _breaches(years: Sequence[YearRecord]) -> Iterator[dict[str, Any]]:
    for record in years:
        for note in record.notes:
            if note.kind == "contract_breached":
                turn = record.turns[lab := note.data["lab"]]
                terms = next(x["terms"] for x in agreements_in(record.executed) if x["id"] == note.data["contract"])
                told = {"year": record.year, "kind": terms["kind"], "by": turn.by, "outcome": turn.outcome}
                yield note.data | told | {"visible": shows_breach(record, lab, terms)}


TABLES = (
    Table(
        "contracts",
        "contract kind parties signed_by starts:i years:i compute_cap:f safety_floor:f no_attacks:b transfer:f payer "
        "stake:f asked_audit_rate:f asked_penalty:f text",
        _contracts,
    ),
    Table("breaches", "contract kind lab by outcome clause detected:b visible:b", _breaches),
)
