"""The JSON schema of each reply, built from the action classes and the world."""

from collections.abc import Iterable
from functools import lru_cache
from math import ceil, floor
from typing import Any

from agirace.rules.actions import ActionField, fields_of
from agirace.rules.proposals import MAX_FREE_ACTIONS
from agirace.rules.ranges import Limits, Span
from agirace.rules.rulebook import Rules

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
BOOLEAN: Schema = {"type": "boolean"}
SCORE: Schema = {"type": "integer", "minimum": 0, "maximum": 100}


def record(**fields: Schema) -> Schema:
    """An object as strict modes want it: named fields, all required, and no others."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def one_of(choices: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(choices)}


VOTE = record(explanation=TEXT, approved=BOOLEAN)


@lru_cache(maxsize=256)
def proposal_schema(rules: Rules, with_actions: bool) -> Schema:
    """The same for every seat and year, since hosted providers compile and cache it."""
    return lab_schema(rules, None, tuple((name, ()) for name in rules.actions) if with_actions else None)


@lru_cache(maxsize=256)
def lab_schema(rules: Rules, lab: str | None, legal: tuple[tuple[str, Limits], ...] | None) -> Schema:
    """What one lab may do now. No schema can limit a sum, so only the rules see whether actions fit together."""
    fields = {"explanation": TEXT}
    if legal is not None:
        actions = [_action(rules, name, limits) for name, limits in legal]
        most = rules.limits.actions + MAX_FREE_ACTIONS * any(action.free for action in rules.actions.values())
        items = {"anyOf": actions} if actions else record()
        fields["actions"] = {"type": "array", "items": items, "maxItems": most if actions else 0}
    if rules.settings.messages.enabled:
        others = one_of(each for each in rules.start.labs if each != lab)
        fields["messages"] = {"type": "array", "items": record(recipient=others, content=TEXT)}
    return record(**fields)


@lru_cache(maxsize=1024)
def _action(rules: Rules, name: str, limits: Limits) -> Schema:
    fields = {field.name: _field(rules, field) for field in fields_of(rules.actions[name])}
    for key, limit in limits:
        fields[key] = _amount(limit) if isinstance(limit, Span) else fields[key] | {"enum": list(limit)}
    return record(action_type=one_of([name]), **fields)


def _amount(span: Span) -> Schema:
    """llama.cpp ignores bounds on floats. So: whole numbers, every tenth below 10, and both ends."""
    tenths = range(round(10 * span.least), min(round(10 * span.most), 100))
    listed = {"type": "number", "enum": sorted({*span, *(each / 10 for each in tenths)})}
    whole = {"type": "integer", "minimum": ceil(span.least), "maximum": floor(span.most)}
    return {"anyOf": [whole, listed]} if ceil(span.least) <= span.most else listed


def _field(rules: Rules, field: ActionField) -> Schema:
    if choices := field.options(rules):
        return one_of(choices)
    return {"type": {"amount": "number", "text": "string"}.get(field.kind, field.kind)}


@lru_cache(maxsize=256)
def assessment_schema(labs: tuple[str, ...]) -> Schema:
    return record(explanation=TEXT, prosperity=SCORE, alignment=record(**dict.fromkeys(labs, SCORE)))


@lru_cache(maxsize=256)
def value_vote_schema(axes: tuple[str, ...], motions: tuple[str, ...]) -> Schema:
    ratify = {"ratify": record(**dict.fromkeys(motions, BOOLEAN))} if motions else {}
    return record(explanation=TEXT, values=record(**dict.fromkeys(axes, SCORE)), **ratify)
