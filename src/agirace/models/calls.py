"""What goes to a model and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Finish = Literal["complete", "cut_off", "refused"]


@dataclass(frozen=True, slots=True)
class Request:
    """One question for one model. The system text is stable, and is marked for the providers' caches."""

    model: str  # provider:model
    key: str  # unique within a run or a study, and the same after a restart
    system: str  # the same in every year and replicate
    prompt: str
    schema_name: str
    schema: dict[str, Any]
    max_output_tokens: int
    temperature: float | None = None
    thinking: str | None = None  # off, minimal, low, medium, high, xhigh or max; None leaves it to the model


@dataclass(frozen=True)
class Reply:
    text: str
    finish: Finish
    reported_model: str = ""
    thinking: str = ""
    input_tokens: int = 0  # the cached ones included
    output_tokens: int = 0  # thinking included
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None  # None: the price is unknown
    usd_saved: float | None = None  # by the cache and batches, against the list price
    seconds: float = 0.0
    usage_reported: bool = True  # False: the tokens are unknown, and so is the bill
    raw_finish: str = ""  # in the provider's own word
    refusal_category: str = ""
    host: str = ""  # that a router chose
    applied: dict[str, Any] = field(default_factory=dict)  # the options as they were really sent


@dataclass(frozen=True, slots=True)
class Access:
    """How models are reached. None of it changes a result."""

    base_url: str | None = None
    budget: float | None = None
    concurrency: int | None = None
    retry_for: float = 300.0
    timeout: float = 600.0
    batch: bool = False
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # spec: USD per million tokens in, out
    address_given: bool = False  # by this command, not by a file. Only such a `base_url` is sent a key
    signatures: tuple[str, ...] = ()  # show which of the prices this user stated


ACCESS_OPTIONS = tuple(
    each.name for each in fields(Access) if each.name not in ("prices", "address_given", "signatures")
)
