"""Any chat-completions server, over plain HTTP: a hosted provider's SDK would add its account's headers, a second
of start-up and most of a call's CPU."""

import json
import re
import time
from contextlib import AsyncExitStack, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import msgspec

from agirace.models.attempts import Answer, Failure, Finish, did_no_work, trouble_of, well_formed
from agirace.models.calls import Request
from agirace.models.keys import api_key
from agirace.models.network import connection_failure
from agirace.models.schemas import Adapted

_FINISHES: dict[str | None, Finish] = {"length": "cut_off", "content_filter": "refused"}
_INLINE_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
_OVERFLOW = re.compile(r"context[ _](length|size|window)", re.IGNORECASE)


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
        self._url = base_url.strip().rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        key = api_key("local")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            headers={"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {}),
        )
        closing.push_async_callback(self._session.close)

    async def send(self, request: Request) -> Answer:
        async with self._session.post(self._url, data=self._encode(request), allow_redirects=False) as response:
            body = (await response.read()).decode(errors="replace")
        if response.status != 200:
            raise _failure(response.status, body, response.headers.get("Retry-After"), not did_no_work(response.status))
        # The standard parser, because it lets through the lone surrogates that small models write.
        completion = msgspec.convert(json.loads(body), _Completion, strict=False)
        if completion.error or not completion.choices or completion.choices[0].finish_reason in ("error", "abort"):
            code = completion.error.get("code") if isinstance(completion.error, dict) else None
            raise _failure(code if isinstance(code, int) and code >= 400 else 502, body, None, True)
        return _answer(completion)

    def explain(self, error: Exception) -> Failure:
        return connection_failure(error)

    def _encode(self, request: Request) -> bytes:
        schema = msgspec.Raw(self.schemas(request.schema)[1])
        body: dict[str, Any] = {
            "model": self._name,
            "messages": [
                {"role": "system", "content": well_formed(request.system)},
                {"role": "user", "content": well_formed(request.prompt)},
            ],
            "max_tokens": request.max_output_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": request.schema_name, "strict": True, "schema": schema},
            },
        }
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.thinking:
            body["reasoning_effort"] = "none" if request.thinking == "off" else request.thinking
        return msgspec.json.encode(body)


def _answer(completion: _Completion) -> Answer:
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message
    text = (
        "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content or ""
    )
    thinking, sent = str(message.reasoning_content or message.reasoning or ""), round(usage.prompt_tokens or 0)
    # Some servers count thinking in the total alone.
    received = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - sent if sent else 0)
    if inline := _INLINE_THINKING.match(text):
        thinking, text = inline[1].strip(), text[inline.end() :]
    return Answer(
        text=message.refusal or text,
        finish="refused" if message.refusal else _FINISHES.get(choice.finish_reason, "complete"),
        model=completion.model or "",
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
