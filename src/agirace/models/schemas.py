"""A reply's JSON Schema, cut down to what each provider accepts."""

import json
from typing import Any

_LENGTHS = {"minLength", "maxLength"}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"}
_GEMINI = _LENGTHS | {"exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_REFUSED = {
    "anthropic": _LENGTHS | _BOUNDS,
    "openrouter": _LENGTHS | _BOUNDS,  # it may route to any of the others
    "openai": _LENGTHS,
    "google": _GEMINI,
    "vertex": _GEMINI,
}
_LONGEST_REPETITION = 1999  # more breaks llama.cpp's grammar

SCHEMA_IN_WORDS = "\n\nReply with one JSON object that fits this JSON Schema:\n"  # where a server enforces none

Schema = dict[str, Any]


def adapt(schema: Schema, provider: str) -> Schema:
    adapted: Schema = {}
    for keyword, value in schema.items():
        if keyword in _REFUSED.get(provider, ()):
            continue
        if provider == "local" and keyword in ("maxLength", "maxItems") and value > _LONGEST_REPETITION:
            continue
        if provider in ("google", "vertex") and keyword == "maxItems" and "anyOf" in schema.get("items", ()):
            continue  # it draws a bare 400 from Gemini
        if keyword == "properties":
            value = {name: adapt(field, provider) for name, field in value.items()}
        elif keyword == "anyOf":
            value = [adapt(choice, provider) for choice in value]
        elif keyword == "items":
            value = adapt(value, provider)
        adapted[keyword] = value
    return adapted


class Adapted:
    """One provider's schemas as objects and as text, worked out once for each long-lived original."""

    _MOST_KEPT = 1024

    def __init__(self, provider: str) -> None:
        self._provider = provider
        self._known: dict[int, tuple[Schema, Schema, str]] = {}

    def __call__(self, schema: Schema) -> tuple[Schema, str]:
        if id(schema) not in self._known:
            if len(self._known) >= self._MOST_KEPT:
                self._known.clear()
            adapted = adapt(schema, self._provider)
            # Keeping the original alive keeps its id its own.
            self._known[id(schema)] = schema, adapted, json.dumps(adapted, ensure_ascii=False, separators=(",", ":"))
        return self._known[id(schema)][1:]
