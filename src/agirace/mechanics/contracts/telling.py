"""Agreements and breaches, as prompts tell of them."""

from collections.abc import Sequence

from agirace.dates import date
from agirace.mechanics.contracts.terms import Agreement, last_year, parties_text, terms_text
from agirace.rules.records import Note, YearRecord
from agirace.rules.rulebook import Rules

_DATES_TOLD = 3


def agreement_line(rules: Rules, agreement: Agreement) -> str:
    terms = agreement["terms"]
    parties = parties_text(rules, terms["parties"])
    if starts := agreement["starts"]:
        status = f"binds {parties} until {date(last_year(agreement))}, from {date(starts)} on"
    else:
        waiting = parties_text(rules, [lab for lab in terms["parties"] if lab not in agreement["signed"]])
        status = f"is an offer to {parties}, not yet signed by {waiting}"
    return f"{agreement['id']} {status}: {terms_text(rules, terms)}."


def breaches_in(history: Sequence[YearRecord]) -> list[tuple[int, Note]]:
    return [(past.year, note) for past in history for note in past.notes if note.kind == "contract_breached"]


def known_breaches(rules: Rules, breaches: list[tuple[int, Note]], reader: str) -> list[str]:
    """A line for each rival with a breach that the reader was told of. Its length does not grow with the game."""
    by_lab: dict[str, dict[int, None]] = {}
    for year, note in breaches:
        if note.data["lab"] != reader and (note.seen_by is None or reader in note.seen_by):
            by_lab.setdefault(note.data["lab"], {})[year] = None
    lines = []
    for lab, years in by_lab.items():
        more = (
            f" and in {earlier} earlier year{'s' * (earlier > 1)}" if (earlier := len(years) - _DATES_TOLD) > 0 else ""
        )
        dates = ", ".join([str(date(year)) for year in list(years)[-_DATES_TOLD:]])
        lines.append(
            rules.world.in_its_calendar(f"{rules.name[lab]} is known to have broken an agreement in {dates}{more}.")
        )
    return lines
