"""The JSON schema of each reply, built from its shape and the action classes."""

from collections.abc import Iterable
from functools import lru_cache
from math import ceil, floor
from typing import Any

from agirace.rules.actions import ActionField, fields_of
from agirace.rules.proposals import MAX_FREE_ACTIONS
from agirace.rules.ranges import Limits, Span
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.shapes import Shape

Schema = dict[str, Any]
type Legal = tuple[tuple[str, Limits], ...]  # by action
TEXT: Schema = {"type": "string"}
SCORE: Schema = {"type": "integer", "minimum": 0, "maximum": 100}


def record(**fields: Schema) -> Schema:
    """An object as strict modes want it: named fields, all required, and no others."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def one_of(choices: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(choices)}


@lru_cache(maxsize=1024)
def reply_schema(shape: Shape, rules: Rules, lab: str | None = None, legal: Legal | None = None) -> Schema:
    """With `lab` and `legal`, only what that lab may do now. Without, the same for every seat and year."""
    everyone = [EVERYONE] * rules.settings.messages.to_all

    def of(part: Shape) -> Schema:
        match part.kind:
            case "object":
                return record(**{each.name: of(each) for each in part.parts})
            case "list":
                return {"type": "array", "items": of(part.parts[0])}
            case "actions":
                return _actions(rules, tuple((name, ()) for name in rules.actions) if legal is None else legal)
            case "messages":
                others = one_of([each for each in rules.start.labs if each != lab] + everyone)
                return {"type": "array", "items": record(recipient=others, content=TEXT)}
            case "choice":
                return one_of(map(str, part.choices))
        bounds = {name: end for name, end in (("minimum", part.low), ("maximum", part.high)) if end is not None}
        return {"type": {"text": "string", "score": "integer"}.get(part.kind, part.kind), **bounds}

    schema = record(explanation=TEXT, **of(shape)["properties"])
    return _renamed(schema, rules.invented.id) if rules.invented else schema


def _renamed(schema: Schema, ids: dict[str, str]) -> Schema:
    renamed = dict(schema)
    for key, value in schema.items():
        if key in ("enum", "required"):
            renamed[key] = [ids.get(each, each) for each in value]
        elif key == "properties":
            renamed[key] = {ids.get(name, name): _renamed(each, ids) for name, each in value.items()}
        elif key == "items":
            renamed[key] = _renamed(value, ids)
        elif key == "anyOf":
            renamed[key] = [_renamed(each, ids) for each in value]
    return renamed


def _actions(rules: Rules, legal: Legal) -> Schema:
    """No schema can limit a sum, so only the rules see whether actions fit together."""
    actions = [_action(rules, name, limits) for name, limits in legal]
    most = rules.limits.actions + MAX_FREE_ACTIONS * any(action.free for action in rules.actions.values())
    return {"type": "array", "items": {"anyOf": actions} if actions else record(), "maxItems": most if actions else 0}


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
