"""Find the JSON object in a model's reply, and read its values where the meaning is plain."""

import json
import math
import re
from typing import Any

from agirace.forms import plain

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|(?<!:)//[^\n]*+', re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPLANATION = ("explanation", "reasoning")  # as models are asked for it, and as records hold it
_MOST_BRACES_TRIED = 100
_LONGEST_REPAIR = 50_000


class Unreadable(ValueError):
    """The reply's meaning is not plain. The message goes back to the model."""


def _plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(plain(key), value) != value and value == value:
            raise Unreadable(f"The key {key[:40]!r} is given twice, with different values.")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_plain_keys, strict=False)


def find_object(reply: str, key: str) -> tuple[dict[str, Any], bool]:
    """The one object that has `key`, with its keys made plain, and whether it was anything but clean JSON."""
    text = _THINKING.sub("", reply).strip()
    if not text:
        raise Unreadable("The reply was empty.")
    found: list[dict[str, Any]] = []
    outside, position, start = "", 0, text.find("{")
    for _ in range(_MOST_BRACES_TRIED):
        if start < 0:
            break
        try:
            candidate, end = _DECODER.raw_decode(text, start)
        except Unreadable:
            raise
        except ValueError, RecursionError:
            end = start + 1
        else:
            if end - start == len(text) and key not in candidate:
                raise Unreadable(f'The JSON object has no "{key}".')
            if key in candidate:
                _refuse_quotation(candidate, text[end:])
                found += [candidate] * (candidate not in found)
                outside, position = outside + text[position:start], end
        start = text.find("{", end)
    outside += text[position:]
    if len(found) > 1:
        raise Unreadable("The reply holds several different JSON objects. Send one.")
    # An object inside a broken one may be a quotation, not the answer.
    if found and not any(_mentions(outside, each) for each in (key, *_EXPLANATION, "messages")):
        return found[0], bool(outside)
    return _repair(text, key), True


def _refuse_quotation(found: dict[str, Any], after: str) -> None:
    """In `I cannot return {"approved": true} for this`, the object is not the answer."""
    rest = after.partition("\n")[0].strip("`*\"' ")
    if rest[:1].islower() or (rest.startswith((",", ";", ":", ".")) and not explanation(found)):
        raise Unreadable("The JSON object stands in the middle of a sentence. Reply with the object alone.")


def _mentions(text: str, key: str) -> int:
    return len(re.findall(rf"""(?:["']|[{{,]\s*+){key}["']?\s*+:""", text, re.IGNORECASE))


def _repair(text: str, key: str) -> dict[str, Any]:
    """Mend quotes and commas. json-repair also guesses, so its result must hold the text's words and no others."""
    from json_repair import repair_json

    failed = Unreadable(f'The reply is not one valid JSON object with "{key}".')
    end = text.rfind("}") + 1
    if len(text) > _LONGEST_REPAIR or _mentions(text, key) != 1 or text[end:].lstrip().startswith((",", "]")):
        raise failed
    source = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text[text.find("{") : end])
    bare = _STRING_OR_COMMENT.sub("", source)
    if not 0 < bare.count("{") == bare.count("}") or bare.count("[") != bare.count("]") or re.search(r"\d,\d", bare):
        raise failed
    try:
        repaired = str(repair_json(source, skip_json_loads=True, ensure_ascii=False))
        mended = _DECODER.decode(repaired)
    except Exception:
        raise failed from None
    if not isinstance(mended, dict) or key not in mended or _words(repaired) != _words(source):
        raise failed
    _refuse_quotation(mended, text[end:])
    # A stray quote can fold a later key into the text before it.
    for name, inner in (("actions", "action_type"), ("messages", "recipient")):
        if _mentions(source, inner) != len(objects(mended.get(name), name)):
            raise failed
    return mended


def _words(source: str) -> list[str | float]:
    spelt = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), source).casefold()
    words = re.findall(r"""[^\s{}\[\],:"'\\]+""", re.sub(r"\\[nrt]", " ", spelt))
    return [float(word) if _NUMBER.fullmatch(word) else word.replace("none", "null") for word in words]


def number(value: Any, name: str, low: float = -1e15, high: float = 1e15) -> float:
    if isinstance(value, str) and _NUMBER.fullmatch(written := value.strip().replace("−", "-")):
        value = float(written)
    if type(value) not in (int, float) or (isinstance(value, float) and not math.isfinite(value)):
        raise Unreadable(f'"{name}" must be a number.')
    if not low <= value <= high:
        raise Unreadable(f'"{name}" must be from {low:g} to {high:g}.')
    return float(value)


def whole(value: Any, name: str, low: float = -1e15, high: float = 1e15) -> int:
    if not (read := number(value, name, low, high)).is_integer():
        raise Unreadable(f'"{name}" must be a whole number.')
    return int(read)


def truth(value: Any, name: str) -> bool:
    if not isinstance(value, str | int) or (read := _TRUTH.get(str(value).strip().casefold())) is None:
        raise Unreadable(f'"{name}" must be true or false.')
    return read


def text(value: Any, name: str) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        raise Unreadable(f'"{name}" must be text.')
    return value.encode(errors="replace").decode()  # JSON can spell half a surrogate pair, which no file can hold


def explanation(data: dict[str, Any]) -> str:
    return next((text(data[key], key) for key in _EXPLANATION if data.get(key) not in (None, "")), "")


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    listed = [] if value is None else [value] if isinstance(value, dict) else value
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise Unreadable(f'"{name}" must be a list of objects.')
    return listed
