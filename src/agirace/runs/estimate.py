"""What a game will ask of models, its likely cost, and the most that it can cost."""

from collections.abc import Iterable, Mapping
from math import ceil
from typing import Any, NamedTuple

import msgspec

from agirace.formatting import dollars
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.prices import price, worst_price
from agirace.rules.records import Answer, YearRecord
from agirace.rules.settings import Replies
from agirace.runs.dry_run import dry_run
from agirace.seats.prompting import Prompt, write_prompt
from agirace.seats.seating import is_model

BYTES_PER_TOKEN = 4
# Assumed for each call, by effort. None is the model's own choice.
THINKING_TOKENS = {"off": 0, "minimal": 300, "low": 1000, None: 2500, "medium": 2500, "high": 6000}
_MOST_THINKING, _FRAMING_TOKENS = 12_000, 1000


class PlannedCall(NamedTuple):
    year: int
    model: str
    input_tokens: int
    output_tokens: int  # without thinking
    replies: Replies
    drafts: int = 1  # how often the rules let its question be put


def planned(
    spec: str, prompt: Prompt, reply_bytes: int, replies: Replies, year: int = 0, drafts: int = 1
) -> PlannedCall:
    sent = len((prompt.system + prompt.text).encode()) + len(msgspec.json.encode(prompt.schema))
    return PlannedCall(year, spec, sent // BYTES_PER_TOKEN, reply_bytes // BYTES_PER_TOKEN, replies, drafts)


def planned_calls(setup: Setup, history: list[YearRecord] | None = None) -> list[PlannedCall]:
    """From the real prompts, with replies of typical length and no revisions by models."""
    seats, settings, calls = setup.cast.seats, setup.rules.settings, []

    def count(question: Question, answer: Answer) -> None:
        if is_model(spec := seats.get(question.seat, "")):
            drafts = 1 + settings.jury.revisions * question.decision.revisable
            prompt, size = write_prompt(setup, question), len(msgspec.json.encode(answer))
            calls.append(planned(spec, prompt, size, setup.replies(question.seat), question.year, drafts))

    if any(map(is_model, seats.values())):
        dry_run(setup, count, history)
    return calls


def estimate(calls: Iterable[PlannedCall], access: Access, times: int = 1) -> dict[str, Any]:
    """For these calls, `times` over. `usd` is likely. Work that reaches `usd_high` pauses, so that bound is true."""
    calls = list(calls)
    likely, most = [_likely(call, access) for call in calls], [_most(call, access) for call in calls]
    priced, bound = None not in likely, ceil(100 * times * sum(usd or 0.0 for usd in most)) / 100
    return {
        "calls": times * len(calls),
        "input_tokens": times * sum(call.input_tokens for call in calls),
        "output_tokens": times * sum(map(_likely_output, calls)),
        "usd": times * sum(usd or 0.0 for usd in likely) if priced else None,
        "usd_high": (bound if access.budget is None else access.budget * bool(calls)) if priced else None,
    }


def _likely_output(call: PlannedCall) -> int:
    thinking = THINKING_TOKENS.get(call.replies.thinking, _MOST_THINKING)
    return min(call.output_tokens + thinking, call.replies.output_cap(0))


def _likely(call: PlannedCall, access: Access) -> float | None:
    return price(call.model, call.input_tokens, _likely_output(call), batch=access.batch, stated=access.prices)


def _most(call: PlannedCall, access: Access) -> float | None:
    """Every draft is turned back, and every reply fills its cap and is asked for again."""
    sent, attempts = _FRAMING_TOKENS + BYTES_PER_TOKEN * call.input_tokens, call.replies.retries + 1
    output = sum(map(call.replies.output_cap, range(attempts))) // attempts
    each = worst_price(call.model, sent, output, batch=access.batch, stated=access.prices)
    return each and each * attempts * call.drafts


def estimate_in_words(found: Mapping[str, Any]) -> str:
    tokens = f"{found['input_tokens']:,} tokens in and {found['output_tokens']:,} out, thinking included"
    cost = "price unknown"
    if found["usd"] is not None:
        cost = f"likely {dollars(found['usd'])}, and it pauses rather than pass {dollars(found['usd_high'])}"
    return f"Estimate: {found['calls']:,} calls, {tokens}; {cost}."
