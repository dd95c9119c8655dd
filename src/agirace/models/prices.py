"""What calls cost, from the genai-prices table on disk or from prices that the user states."""

import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from agirace.models.specs import same_model, split_spec

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

Stated = Mapping[str, tuple[float, float]]

_BATCH_SHARE = 0.5
_CACHE_WRITE_PREMIUM = 1.25
_PRICE_STEP = 900  # seconds; prices that follow the clock change on a quarter hour


def supports_batch(spec: str) -> bool:
    return split_spec(spec)[0] in ("anthropic", "openai", "google")


def price(
    spec: str,
    input_tokens: int,
    output_tokens: int,
    *,
    cached_tokens: int = 0,
    cache_write_tokens: int = 0,
    batch: bool = False,
    stated: Stated | None = None,
) -> float | None:
    """One call's cost in dollars now, or None if unknown. `input_tokens` includes those read from or written to cache.

    A long prompt can move a call to a dearer tier, so price calls one by one and add them up.
    """
    rates = _rates(spec, input_tokens, batch, stated, int(time.time() // _PRICE_STEP))
    if rates is None:
        return None
    counts = (
        max(0, input_tokens - cached_tokens - cache_write_tokens),
        cached_tokens,
        cache_write_tokens,
        output_tokens,
    )
    return sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6


def worst_price(spec: str, input_tokens: int, output_tokens: int, *, batch: bool, stated: Stated) -> float | None:
    """The most that so many tokens can cost: all written to the cache, at the dearest time of the next hour."""
    rates = worst_rates(spec, input_tokens, batch=batch, stated=stated)
    return None if rates is None else (input_tokens * max(rates[:3]) + output_tokens * rates[3]) / 1e6


def worst_rates(spec: str, input_tokens: int, *, batch: bool, stated: Stated) -> list[float] | None:
    step = int(time.time() // _PRICE_STEP)
    now, later = (_rates(spec, input_tokens, batch, stated, each) for each in (step, step + 3600 // _PRICE_STEP))
    return now and later and list(map(max, now, later, strict=True))


def _rates(spec: str, input_tokens: int, batch: bool, stated: Stated | None, step: int) -> list[float] | None:
    """Dollars per million tokens that are fresh, read from the cache, written to it, and output."""
    if stated and spec in stated:
        fresh, output = stated[spec]
        share = _BATCH_SHARE if batch and supports_batch(spec) else 1
        return [share * rate for rate in (fresh, fresh, fresh * _CACHE_WRITE_PREMIUM, output)]
    if (listed := _listed_rates(spec, batch, step)) is None:
        return None
    return [next(rate for start, rate in tiers if input_tokens > start) for tiers in listed]


@lru_cache(maxsize=256)
def _listed_rates(spec: str, batch: bool, step: int) -> list[list[tuple[int, float]]] | None:
    if (model := _listed_model(spec)) is None:
        return None
    when = datetime.fromtimestamp(step * _PRICE_STEP, UTC)
    prices = model.get_prices(when)
    if prices.input_mtok is None or prices.output_mtok is None:
        return None
    share = 1.0
    if batch and supports_batch(spec):
        discounted = model.get_prices(when, {"processing": "batch"})
        share = _BATCH_SHARE if discounted.input_mtok == prices.input_mtok else 1.0
        prices = discounted
    rates = (prices.input_mtok, prices.cache_read_mtok, prices.cache_write_mtok, prices.output_mtok)
    return [_tiers(prices.input_mtok if rate is None else rate, share) for rate in rates]


def _tiers(rate: Any, share: float) -> list[tuple[int, float]]:
    """(more input tokens than this, rate), the longest prompts first."""
    tiers = [(tier.start, tier.price) for tier in reversed(getattr(rate, "tiers", []))]
    return [(start, float(usd) * share) for start, usd in [*tiers, (-1, getattr(rate, "base", rate))]]


@cache
def _listed_model(spec: str) -> ModelInfo | None:
    provider, name = split_spec(spec)
    if provider == "local":
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model = get_snapshot().find_provider_model(name, None, "google" if provider == "vertex" else provider, None)
    except LookupError:
        return None
    # The table also matches by prefix, which would price a new model as the old one that its name starts with.
    names = [model.id, *_named_in(model.match)]
    known = any(same_model(f"local:{_dashed(listed)}", _dashed(name)) for listed in names)
    return model if known else None


def _named_in(clause: Any) -> list[str]:
    if inner := getattr(clause, "or_", None) or getattr(clause, "and_", None):
        return [name for part in inner for name in _named_in(part)]
    return [getattr(clause, kind) for kind in ("equals", "starts_with", "contains") if hasattr(clause, kind)]


def _dashed(name: str) -> str:
    return re.sub(r"(?<=\d)\.(?=\d)", "-", name)
