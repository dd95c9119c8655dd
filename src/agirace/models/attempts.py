"""One attempt at a call: what a provider answered or how it failed, and what that cost."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import replace
from typing import Any, Literal, Protocol

from agirace.models.calls import Reply, Request
from agirace.models.keys import key_names, redact
from agirace.models.prices import Stated, price, worst_price
from agirace.models.schemas import Adapted
from agirace.models.specs import split_spec

Trouble = Literal[
    "busy",
    "down",
    "key",
    "quota",
    "model",
    "context",
    "rejected",
    "certificate",
    "account",
    "address",
    "truncated",
    "adapted",
]

_FRAMING_TOKENS = 1000  # room for the chat template, and for the text that a provider wraps a schema in
_LONGEST_DETAIL = 500
_BLOCKED = re.compile(
    r"Content Exists Risk|invalid_prompt|content_filter|content_policy_violation|\b(?:cyber|bio)_policy|moderation"
)
OUTAGES = ("error", "abort", "aborted", "insufficient_system_resource", "OTHER")  # as raw finish reasons


class Failure(Exception):
    """An attempt that gave no answer. `lost`: the provider may have done the work, and billed it."""

    def __init__(self, trouble: Trouble, detail: str, *, retry_after: float | None = None, lost: bool = True) -> None:
        printable = "".join(c if c.isprintable() else " " for c in redact(detail)[:_LONGEST_DETAIL])
        super().__init__(" ".join(printable.split()))
        self.trouble, self.retry_after, self.lost = trouble, retry_after, lost

    @property
    def passing(self) -> bool:
        return self.trouble in ("busy", "down", "adapted")  # adapted: the next request will differ, so it need not wait

    def advice(self, spec: str) -> str:
        what, fix = {
            "key": ("refused the key", f"Check {key_names(split_spec(spec)[0])}"),
            "quota": ("has no quota or credit left", "Add credit or wait for the quota to renew"),
            "model": ("was not found, and may be retired", "Check its name and address, or replace it with --cast"),
            "context": ("has too small a context for the prompt", "Give it a larger one, or replace it with --cast"),
            "certificate": ("has a certificate that is not trusted", "Check the address, or set SSL_CERT_FILE"),
            "account": ("serves this account no more", "Take it up with the provider, or use --cast"),
            "address": ("is not at this address", "Most servers need /v1 at the end of --base-url: add it"),
            "truncated": (
                "cuts long prompts short in silence, so its reply was not used",
                "Raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: --ctx-size)",
            ),
            "rejected": ("rejected the request", "Fix what it names, or replace the model with --cast"),
        }.get(self.trouble, ("keeps failing", "Check the connection and the server, or raise --retry-for"))
        return f"{spec} {what} ({self}). {fix}, then resume."


class Connection(Protocol):
    """One model, ready to be called."""

    schemas: Adapted

    async def send(self, request: Request) -> Reply:
        """Make exactly one HTTP request."""

    def explain(self, error: Exception) -> Failure:
        """What an error raised by this connection means."""


async def attempt[T](connection: Connection, work: Awaitable[T], timeout: float) -> T | Failure:
    deadline = asyncio.timeout(timeout)
    try:
        async with deadline:
            return await work
    except Failure as failure:
        return failure
    except Exception as error:
        return Failure("busy", f"no reply in {timeout:g} s") if deadline.expired() else connection.explain(error)


def did_no_work(status: int | None) -> bool:
    """Whether a response's own HTTP status, not one quoted inside a 200, says that nothing was computed."""
    return status in (503, 529) or (status is not None and status // 100 == 4 and status not in (408, 499))


def content_block(status: int | None, body: str) -> Reply | None:
    """A refusal that came as an HTTP error. It has no token counts, and may be billed."""
    if status not in (400, 403) or not (block := _BLOCKED.search(body)):
        return None
    reasons = re.search(r"reasons['\"]: ?\[(.+?)\]", body)  # OpenRouter's
    category = re.sub("['\"]", "", reasons[1]) if reasons else block[0]
    return Reply(redact(body)[:_LONGEST_DETAIL], "refused", raw_finish=f"HTTP {status}", refusal_category=category)


def trouble_of(status: int) -> Trouble:
    known: dict[int, Trouble] = {401: "key", 402: "quota", 403: "key", 404: "model", 410: "model", 413: "context"}
    if status in (429, 503, 529):
        return "busy"
    return "down" if status >= 500 or status in (408, 409, 425, 499) else known.get(status, "rejected")


def well_formed(text: str) -> str:
    """The text with any lone surrogate replaced, so that it can be written as UTF-8."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def most_input_tokens(request: Request, connection: Connection) -> int:
    """No tokenizer makes more than one token of a byte."""
    texts = (request.system, request.prompt, connection.schemas(request.schema)[1])
    return _FRAMING_TOKENS + sum(len(text.encode(errors="surrogatepass")) for text in texts)


def worst_cost(request: Request, connection: Connection, stated: Stated, *, batch: bool) -> float | None:
    tokens = most_input_tokens(request, connection)
    return worst_price(request.model, tokens, request.max_output_tokens, batch=batch, stated=stated)


def priced(spec: str, reply: Reply, seconds: float, worst: float | None, stated: Stated, *, batch: bool) -> Reply:
    """The reply as it is stored: with its cost, unless the provider stated one, and with no key in its texts."""
    tokens = reply.input_tokens, reply.output_tokens
    reported = reply.input_tokens > 0 and (reply.output_tokens > 0 or not reply.text)
    usd = saved = None if worst is None else 0.0  # with no counts, its worst case stays in the ledger instead
    if reported and (listed := price(spec, *tokens, stated=stated)) is not None:
        read, written = reply.cached_tokens, reply.cache_write_tokens
        usd = price(spec, *tokens, cached_tokens=read, cache_write_tokens=written, batch=batch, stated=stated)
        saved = None if usd is None else listed - usd
    texts: dict[str, Any] = {name: redact(well_formed(text)) for name, text in vars(reply).items() if type(text) is str}
    usd = usd if reply.usd is None else reply.usd
    return replace(reply, **texts, usd=usd, usd_saved=saved, seconds=seconds, usage_reported=reported)
