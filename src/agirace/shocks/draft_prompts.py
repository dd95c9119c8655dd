"""What the drafting model and its jury are asked. Every choice is an enum or a small integer, which servers enforce."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agirace.dates import is_month, iso
from agirace.game.setup import Setup
from agirace.rules.rulebook import Rules
from agirace.rules.state import figure_of
from agirace.runs.consulting import system_prompt
from agirace.seats.prompting import Prompt, quote
from agirace.seats.schemas import SCORE, TEXT, Schema, one_of, record
from agirace.shocks.bounds import AXIS_POINTS, SHARE, figures_of
from agirace.shocks.sources import Article

EVENTS_PER_CALL = 3
MAX_SHIFTS = 6
SIZES = {"slight": 0.2, "moderate": 0.5, "large": 0.75, "extreme": 1.0}
DIRECTIONS = {"falls": -1, "rises": 1}
_MEANINGS = {
    "supply_chain_robustness": "how easily a nation gets chips, from 0 to 1; the lower, the more compute costs",
    "infrastructure_buildout": "the compute that a nation adds each year",
    "labs_share": "the share of a nation's compute that its labs may hold",
}


class Passage(NamedTuple):
    article: Article
    text: str


def drafting_prompt(setup: Setup, passages: Sequence[Passage], drafter: str) -> Prompt:
    rules = setup.rules
    system = _system("draft", rules, setup=setup, events=EVENTS_PER_CALL, shifts=MAX_SHIFTS, sizes=SIZES)
    listed = "\n".join(quote(passage.text) for passage in passages)
    # Small models misquote, and miscount numbered passages. A local server's grammar can hold them to real ones;
    # hosted providers limit the size of enums.
    texts = dict.fromkeys(passage.text for passage in passages)
    shift = {"anyOf": [_shift_schema(rules, kind) for kind in ("nations", "labs")]}
    event = record(
        quote=one_of(texts) if drafter.startswith("local:") else TEXT,
        name=TEXT | {"minLength": 1, "maxLength": 120},
        description=TEXT | {"minLength": 1, "maxLength": 600},
        **{"month": one_of([str(iso(each)) for each in range(setup.first_year, setup.last_year + 1)])}
        if is_month(setup.first_year)
        else {"year": {"type": "integer", "minimum": setup.first_year, "maximum": setup.last_year}},
        shifts={"type": "array", "items": shift, "minItems": 1, "maxItems": MAX_SHIFTS},
    )
    schema = record(events={"type": "array", "items": event, "maxItems": EVENTS_PER_CALL})
    return Prompt(system, f"The news, one passage a line:\n{listed}\n\nWrite the events.", "events", schema)


def rating_prompt(rules: Rules, event: dict[str, Any], passage: str) -> Prompt:
    system = _system("rate", rules)
    text = f"""Passage: {quote(passage)}
Event in {event["year"]}: {quote(event["name"])}: {quote(event["description"])}
Shifts: {describe_shifts(event)}"""
    return Prompt(system, text, "plausibility", record(explanation=TEXT | {"maxLength": 400}, plausibility=SCORE))


def shifts_of(event: dict[str, Any]) -> list[tuple[str, str, float]]:
    """Holder, figure and amount."""
    holders = event.get("nations", {}) | event.get("labs", {})
    return [(holder, name, amount) for holder, shifts in holders.items() for name, amount in shifts.items()]


def describe_shifts(event: dict[str, Any]) -> str:
    return ", ".join(f"{holder} {name} {amount:+g}" for holder, name, amount in shifts_of(event))


def _shift_schema(rules: Rules, kind: str) -> Schema:
    return record(
        figure=one_of(figures_of(rules, kind)),
        holder=one_of(getattr(rules.world, kind)),
        direction=one_of(DIRECTIONS),
        size=one_of(SIZES),
    )


def _system(template: str, rules: Rules, **more: Any) -> str:
    figures = figures_of(rules, "nations") | figures_of(rules, "labs")
    more["meanings"] = {name: each.description for name, each in figures.items()} | _MEANINGS
    return system_prompt(template, rules=rules, figure_of=figure_of, share=SHARE, points=AXIS_POINTS, **more)
