"""Find the JSON object in a model's reply, and read its values where the meaning is plain."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agirace.dates import is_month, iso, read_step
from agirace.files import Spelt, unspelt
from agirace.validation import plain

_TAG = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_THINKING_STARTS = re.compile(rf"[<\[◁]{_TAG}[>\]▷]|<\|(?:begin_of_thought|start_thinking|channel)\|?>", re.IGNORECASE)
_THINKING_ENDS = re.compile(
    rf"[<\[◁]/{_TAG}[>\]▷]|<\|end_(?:of_thought|thinking)\|>|<channel\|>|\bassistantfinal|final[^\n{{]{{0,40}}<\|message\|>",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"```\w*|</?[\w|]+>|[`*\[\]\ufeff]")
# Words can only ever send a reply back: a refusal anywhere, or a quotation or second thought beside the object.
_REFUSAL = re.compile(
    r"\bI(?: can(?:not|.t)| won.t| will not| (?:must )?(?:refuse|decline)|(?: am|.m) (?:unable|sorry))"
)
_DISOWNED = re.compile(
    r"\b(?:wrote|writes|sa(?:id|ys?)|tried|tries|told|tells|ask(?:ed|s) (?:me|for)|wants|make me|demand\w*|inject\w*"
    r"|contain(?:s|ed)|quot\w+|example|template|hypothetical\w*|would|actually|wait|ignore|disregard|correction"
    r"|second thought|not my|message to)\b",
    re.IGNORECASE,
)
_VERDICTS = {
    True: r"(?i)\b(?:reject|veto|den[yi]|disapprov|(?:not|n.t) approv)|(?m:^|: )(?:no|false)\W*$",
    False: r"(?i)\bI approve|(?m:^|: )(?:yes|true)\W*$",
}
_COURTESIES = re.compile(
    r"(?:\W|\b(?:sure|ok|okay|certainly|so|here|below|is|s|my|the|final|as|in|requested|format|json|vote|verdict|answer"
    r"|reply|response|decision|review|assessment|output|result|i|hope|this|that|helps|let|me|know|if|you|need"
    r"|anything|else|more|thanks?)\b)*+",
    re.IGNORECASE,
)
_TYPESET = re.compile(
    r'("(?:[^"\\]|\\.)*+"?)|(“(?:[^“”]|“[^“”]*+”)*+”|[“”„＂][^“”＂]*+[“”＂]|‘[^‘]*’)|[！-～、\xa0\u3000]', re.DOTALL
)
_BRACE = re.compile(r'[{｛]\s*+["“”„＂‘]')
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|(?<!:)//[^\n]*+', re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MOST_BRACES_TRIED = 100
_LONGEST_REPAIR = 50_000

EXPLANATION_KEYS = ("explanation", "reasoning", "rationale", "reason", "justification")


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
    text = _after_thinking(reply)
    if not text:
        raise Unreadable("The reply was empty.")
    found = [(each, start, end) for each, start, end in _objects_in(text) if key in each or end - start == len(text)]
    if not found:
        return _repair(text, key), True
    answer, start, end = found[0]
    if key not in answer:
        raise Unreadable(f'The JSON object has no "{key}".')
    nested = [each[key] for each in answer.values() if isinstance(each, dict) and key in each]
    if any(each != answer for each, _, _ in found) or any(each != answer[key] for each in nested):
        raise Unreadable("The reply holds several different JSON objects. Send one.")
    before, after = text[:start], text[end:].replace(text[start:end], "")
    # Keys outside it are lost parts of the answer, or belong to a broken object that quotes this one.
    if _mentions(before + after, rf"(?:{key}|explanation|reasoning|messages?|\w++(?=[\"'”]))"):
        return _repair(text, key), True
    _refuse_quotation(before, answer, after)
    return answer, text != text[start:end] or _TYPESET.sub(_as_syntax, text) != text


def _objects_in(text: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """The outermost valid objects, each with its start and end."""
    end = 0
    for _ in range(_MOST_BRACES_TRIED):
        if not (brace := _BRACE.search(text, end)):
            return
        rest = text[brace.start() :]
        rest = rest if rest.isascii() or len(rest) > _LONGEST_REPAIR else _TYPESET.sub(_as_syntax, rest)
        try:
            found, length = _DECODER.raw_decode(rest)
            if "\ufdd0" in rest:
                found = _DECODER.decode(rest[:length].replace("\ufdd0", '\\"'))
        except Unreadable:
            if not _THINKING_ENDS.search(rest):  # a draft may contradict itself
                raise
            found, length = {}, 1
        except ValueError, RecursionError:
            found, length = {}, 1
        end = brace.start() + length
        if found:
            yield found, brace.start(), end
    raise Unreadable("The reply holds too many braces. Send one JSON object.")


def _as_syntax(match: re.Match[str]) -> str:
    """Curly quotes and full-width signs outside strings, one character for one. U+FDD0 stands for an inner quote."""
    if match[2]:
        return '"' + re.sub(r'(?<!\\)"', "\ufdd0", match[2][1:-1]) + '"'
    return match[1] or unicodedata.normalize("NFKC", match[0]).replace("、", ",")


def _after_thinking(reply: str) -> str:
    """Many servers leave out the opening tag. A tag inside a valid object is only quoted."""
    prose = reply
    if _THINKING_STARTS.search(reply) or _THINKING_ENDS.search(reply):
        for _, start, end in _objects_in(reply):
            prose = prose[:start] + " " * (end - start) + prose[end:]
        if re.match(r'\s*(```\w*\s*)?{\s*"', prose):  # a broken object's strings can quote a tag too
            prose = _TYPESET.sub(lambda string: " " * len(string[0]), prose)
    cut = max((tag.end() for tag in _THINKING_ENDS.finditer(prose)), default=0)
    if _THINKING_STARTS.search(prose, cut):
        raise Unreadable("The thinking never ends in an answer.")
    return reply[cut:].strip()


def _refuse_quotation(before: str, found: dict[str, Any], after: str) -> None:
    """In `I cannot return {"approved": true} for this`, the object is not the answer."""
    before, after = _MARKUP.sub("", before), _MARKUP.sub("", after)
    lead, rest = before.rpartition("\n")[2].strip(), after.partition("\n")[0].strip()
    introduction = re.split(r"[.!?]\s|\n", before.strip())[-1]
    verdict = "approved" in found and _VERDICTS[truth(found["approved"], "approved")]
    if (
        lead[-1:] not in ".!?:。！："
        or rest[:1].islower()
        or rest.startswith((*",;:，\"'”)", *(() if explanation(found) else ".。")))
        or _REFUSAL.search(before + after)
        or _DISOWNED.search(f"{introduction} {after}")
        or (verdict and (re.search(verdict, f"{before} {after}") or _says_more(introduction, after)))
    ):
        raise Unreadable("The JSON object seems quoted, or in the middle of a sentence. Reply with the object alone.")


def _mentions(text: str, key: str) -> int:
    return len(re.findall(rf"""(?:["'“]|[{{,]\s*+){key}["'”]?\s*+[:：]""", text, re.IGNORECASE))


def _repair(text: str, key: str) -> dict[str, Any]:
    """Mend quotes and commas. json-repair also guesses, so its result must hold the text's words and no others."""
    from json_repair import repair_json

    failed = Unreadable(f'The reply is not one valid JSON object with "{key}".')
    end = text.rfind("}") + 1
    if len(text) > _LONGEST_REPAIR or _mentions(text, key) != 1 or re.match(r"\s*[,\]]|[^:]*\":", text[end:]):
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
    _refuse_quotation(text[: text.find("{")], mended, text[end:])
    # A stray quote can fold a later key into the text before it.
    for name, inner in (("actions", "action_type"), ("messages", "recipient")):
        if _mentions(source, inner) != len(objects(mended.get(name), name)):
            raise failed
    return mended


def _words(source: str) -> list[str | float]:
    spelt = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), source).casefold()
    words = re.findall(r"""[^\s{}\[\],:"'\\]+""", re.sub(r"\\[nrt]", " ", spelt))
    return [float(word) if _NUMBER.fullmatch(word) else word.replace("none", "null") for word in words]


def _says_more(introduction: str, after: str) -> bool:
    """No list of words tells what prose does to a vote, so only plain courtesies may introduce or follow one."""
    introduces = introduction.endswith((":", "："))
    return not _COURTESIES.fullmatch(f"{introduction * introduces} {after}")


def number(value: Any, name: str, low: float = -1e15, high: float = 1e15) -> float:
    if isinstance(value, str) and _NUMBER.fullmatch(written := value.strip().replace("−", "-")):
        value = float(written)
    if type(value := unspelt(value)) not in (int, float) or (isinstance(value, float) and not math.isfinite(value)):
        raise Unreadable(f'"{name}" must be a number.')
    if not low <= value <= high:
        raise Unreadable(f'"{name}" must be from {low:g} to {high:g}.')
    return float(value)


def step(written: dict[str, Any], first: int, last: int) -> int:
    """A reply's `year` or, in a monthly world, its `month`."""
    if not is_month(first):
        return whole(written.get("year"), "year", first, last)
    with suppress(ValueError):
        if isinstance(month := written.get("month"), str) and read_step(month) in range(first, last + 1):
            return int(read_step(month))
    raise Unreadable(f"`month` must be from {iso(first)} to {iso(last)}.")


def whole(value: Any, name: str, low: float = -1e15, high: float = 1e15) -> int:
    if not (read := number(value, name, low, high)).is_integer():
        raise Unreadable(f'"{name}" must be a whole number.')
    return int(read)


def score(value: Any, name: str) -> float:
    read = number(value, name, 0, 100)
    if 0 < read < 1 or (read == 1 and "." in str(value)):
        raise Unreadable(f'"{name}" must be on the scale from 0 to 100, not from 0 to 1.')
    return read


def truth(value: Any, name: str) -> bool:
    if not isinstance(value, str | int) or (read := _TRUTH.get(str(value).strip().casefold())) is None:
        raise Unreadable(f'"{name}" must be true or false.')
    return read


def text(value: Any, name: str) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if not isinstance(value, str | Spelt):
        raise Unreadable(f'"{name}" must be text.')
    return str(value).encode(errors="replace").decode()  # JSON can spell half a surrogate pair, which no file can hold


def explanation(data: dict[str, Any]) -> str:
    return next((text(data[key], key) for key in EXPLANATION_KEYS if data.get(key) not in (None, "")), "")


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    listed = [] if value is None else [value] if isinstance(value, dict) else value
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise Unreadable(f'"{name}" must be a list of objects.')
    return listed
