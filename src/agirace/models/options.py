"""A request's options as they really went: what a server refuses of them, and how they differ from those asked for."""

import re
from collections.abc import Mapping
from typing import Any

from agirace.models.calls import Request

Applied = dict[
    str, Any
]  # max_tokens, temperature, thinking and summary as sent, and `format` where no schema was enforced

_CAPS = ("maxtokens", "maxcompletiontokens", "maxoutputtokens")
_GROUPS = ("body", "params", "request", "generationconfig", "outputconfig", "thinking", "thinkingconfig", "reasoning")
_NAMES_CAP = re.compile(r"max_?(\w+_)?(output)?tokens|(for|in) the (completion|output)|output tokens", re.IGNORECASE)
_NAMES_CONTEXT = re.compile(r"(?:context[ _](?:length|size|window|limit)|max_model_len)\D{0,20}(\d*)", re.IGNORECASE)
_LEAST_CAP = 256


def applied_in(body: Mapping[str, Any]) -> Applied:
    """Read from a request in any provider's wire format."""
    sent = _flat(body)
    effort = sent.get("effort") or sent.get("reasoningeffort") or sent.get("thinkinglevel")
    budget = sent.get("budgettokens", sent.get("thinkingbudget"))
    off = effort == "none" or budget == 0 or sent.get("type") == "disabled" or sent.get("enabled") is False
    found = {
        "max_tokens": next(filter(None, map(sent.get, _CAPS)), None),
        "temperature": sent.get("temperature"),
        "thinking": "off" if off else effort.lower() if effort else budget and f"{budget} tokens",
        "summary": sent.get("summary") or sent.get("display") or sent.get("includethoughts"),
    }
    return {name: value for name, value in found.items() if value is not None}


def _flat(body: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for written, value in body.items():
        name = written.replace("_", "").lower()
        flat |= _flat(value) if name in _GROUPS and isinstance(value, dict) else {name: value}
    return flat


def not_applied(request: Request, applied: Applied) -> list[str]:
    """Each difference in words that start with the option's name."""
    asked = {"max_tokens": request.max_output_tokens, "temperature": request.temperature, "thinking": request.thinking}
    return [
        f"{name} {value} " + (f"was sent as {applied[name]}" if name in applied else "was not applied")
        for name, value in asked.items()
        if applied and value is not None and applied.get(name) != value
    ] + ([f"format json_schema was sent as {applied['format']}"] if "format" in applied else [])


def lower_cap(refusal: str, cap: int) -> int | None:
    """The output cap to try next, if the refusal is of this one."""
    if not _NAMES_CAP.search(refusal):
        return None
    if context := _NAMES_CONTEXT.search(refusal):
        lower = min(cap, int(context[1] or cap)) // 2  # the rest is for the prompt
    else:
        limits = [number for number in map(int, re.findall(r"\b\d{4,6}\b", refusal)) if number < cap]
        lower = max(limits, default=cap // 2)
        lower -= lower % 2 * ("exclusive" in refusal)  # Gemini's "to 8193 (exclusive)"
    return lower if lower >= _LEAST_CAP else None
