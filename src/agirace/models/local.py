"""Any chat-completions server, over plain HTTP: a hosted provider's SDK would add its account's headers, a second
of start-up and most of a call's CPU."""

import json
import re
import sys
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from agirace.models.attempts import (
    OUTAGES,
    Failure,
    content_block,
    did_no_work,
    trouble_of,
    well_formed,
)
from agirace.models.calls import Finish, Reply, Request
from agirace.models.keys import api_key
from agirace.models.network import connection_failure, proxy_for
from agirace.models.options import Applied, applied_in, lower_cap
from agirace.models.schemas import SCHEMA_IN_WORDS, Adapted

_FINISHES: dict[str | None, Finish] = {"length": "cut_off", "content_filter": "refused"}
_INLINE_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
_JSON_STRING = re.compile(r'"\s*:\s*"(?:[^"\\]|\\.)*+"(?=\s*[,}])')  # a field's value
_OVERFLOW = re.compile(r"context[ _](length|size|window)", re.IGNORECASE)
# The parts of a request that can be done without, and the words in which servers refuse them.
_REFUSALS = {
    "json_schema": r"response_format|json.schema|grammar|structured output|guided",
    "json_object": r"response_format|json.object|json mode",
    "reasoning_effort": r"reasoning.effort|support thinking|think value",
    "temperature": r"temperature",
    "max_tokens": r"use\W+max_completion_tokens",
    "system": r"system (role|message|prompt)|roles must alternate",
}


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Details(msgspec.Struct):
    cached_tokens: float | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    total_tokens: float | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] = []
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


class Local:
    def __init__(self, name: str, base_url: str, closing: AsyncExitStack) -> None:
        self.schemas = Adapted("local")
        self._name = name
        self._url = URL(base_url.strip().rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._doubtful_url = "v1" not in self._url.parts  # until it answers
        key = api_key("local")
        # Given with each request, since a session's headers go to its proxy too.
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            proxy=proxy_for(self._url),
        )
        closing.push_async_callback(self._session.close)
        self._refused: set[str] = set()
        self._most_output = sys.maxsize

    def explain(self, error: Exception) -> Failure:
        return connection_failure(error)

    async def send(self, request: Request) -> Reply:
        refused = frozenset(self._refused)
        sent, applied = self._encode(request)
        async with self._session.post(self._url, data=sent, headers=self._headers, allow_redirects=False) as response:
            status, body = response.status, (await response.read()).decode(errors="replace")
        lost = not did_no_work(status)
        if self._doubtful_url and (status in (404, 405) or (status == 200 and '"choices"' not in body)):
            raise Failure("address", f"HTTP {status} from {self._url}: {body}", lost=lost)
        if status == 200:
            # The standard parser, because it lets through the lone surrogates that small models write.
            completion = msgspec.convert(json.loads(body), _Completion, strict=False)
            if completion.choices and not completion.error and completion.choices[0].finish_reason not in OUTAGES:
                self._doubtful_url = False
                return _answer(completion, applied)
            code = completion.error.get("code") if isinstance(completion.error, dict) else None
            status = code if isinstance(code, int) and code >= 400 else 502
        if blocked := content_block(status, body):
            return replace(blocked, applied=applied)
        if status in (400, 422, 500, 501) and self._adapt(body, refused, applied):
            raise Failure("adapted", f"HTTP {status}: {body}", lost=lost)
        raise _failure(status, body, response.headers.get("Retry-After"), lost)

    def _adapt(self, refusal: str, refused: frozenset[str], applied: Applied) -> bool:
        """Do without the part that a refusal names first: it may go on to quote the whole request."""
        absent = {"temperature": "temperature" not in applied, "reasoning_effort": "thinking" not in applied}
        absent["json_object"] = "json_schema" not in refused
        parts = (part for part in _REFUSALS if part not in refused and not absent.get(part))
        named = [(found.start(), part) for part in parts if (found := re.search(_REFUSALS[part], refusal, re.I))]
        if named:
            self._refused.add(min(named)[1])
        elif cap := lower_cap(refusal, applied["max_tokens"]):
            self._most_output = min(self._most_output, cap)
        else:
            return False
        return True

    def _encode(self, request: Request) -> tuple[bytes, Applied]:
        refused, schema = self._refused, self.schemas(request.schema)[1]
        system, user = well_formed(request.system), well_formed(request.prompt)
        wanted = {"name": request.schema_name, "strict": True, "schema": msgspec.Raw(schema)}
        kind = next(each for each in ("json_schema", "json_object", "text") if each not in refused)
        if kind != "json_schema":
            system += SCHEMA_IN_WORDS + schema
        said = {"user": f"{system}\n\n{user}"} if "system" in refused else {"system": system, "user": user}
        options = {
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": min(
                request.max_output_tokens, self._most_output
            ),
            "response_format": {"json_schema": {"type": kind, kind: wanted}, "json_object": {"type": kind}}.get(kind),
            "temperature": request.temperature,
            "reasoning_effort": "none" if request.thinking == "off" else request.thinking,
        }
        body = {"model": self._name, "messages": [{"role": role, "content": text} for role, text in said.items()]} | {
            name: value for name, value in options.items() if value is not None and name not in refused
        }
        return msgspec.json.encode(body), applied_in(body) | ({} if kind == "json_schema" else {"format": kind})


def _split_thinking(text: str) -> tuple[str, str]:
    """A chat template may open the thinking itself, and leave only its end in the reply."""
    if opened := _INLINE_THINKING.match(text):
        return opened[1].strip(), text[opened.end() :]
    strings = [found.span() for found in _JSON_STRING.finditer(text)]
    for tag in re.finditer(r"</think>\s*", text):
        if not any(start < tag.start() < end for start, end in strings):
            return text[: tag.start()].strip(), text[tag.end() :]
    return "", text


def _answer(completion: _Completion, applied: Applied) -> Reply:
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message
    text = (
        "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content or ""
    )
    thinking, sent = str(message.reasoning_content or message.reasoning or ""), round(usage.prompt_tokens or 0)
    # Some servers count thinking in the total alone.
    received = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - sent if sent else 0)
    finish = "refused" if message.refusal else _FINISHES.get(choice.finish_reason, "complete")
    # Where a server's parser sees no end to the thinking, the answer arrives at the end of the reasoning field.
    only_thinking = finish == "complete" and not text.strip() and thinking.rstrip(" \n`").endswith(("}", "｝"))
    inline, text = _split_thinking(thinking if only_thinking else text)
    thinking = inline or thinking
    return Reply(
        text=message.refusal or text,
        finish=finish,
        raw_finish=choice.finish_reason or "",
        applied=applied,
        reported_model=completion.model or "",
        thinking=thinking,
        input_tokens=sent,
        output_tokens=round(received),
        cached_tokens=round((usage.prompt_tokens_details or _Details()).cached_tokens or 0),
    )


def _failure(status: int, body: str, retry_after: str | None, lost: bool) -> Failure:
    overflow = status != 429 and _OVERFLOW.search(body)
    trouble = "quota" if "insufficient_quota" in body else "context" if overflow else trouble_of(status)
    return Failure(
        trouble, f"HTTP {status}: {body}", retry_after=_seconds(retry_after) if retry_after else None, lost=lost
    )


def _seconds(retry_after: str) -> float | None:
    """The header holds either seconds or a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None
