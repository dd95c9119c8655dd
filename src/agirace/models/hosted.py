"""A hosted model, called through pydantic-ai and the provider's own SDK."""

import json
import re
import warnings
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.batch import BatchRequest
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from agirace.models.attempts import (
    OUTAGES,
    Failure,
    Trouble,
    content_block,
    did_no_work,
    most_input_tokens,
    trouble_of,
    well_formed,
)
from agirace.models.calls import Finish, Reply, Request
from agirace.models.network import connection_failure
from agirace.models.options import Applied, applied_in, lower_cap
from agirace.models.prices import Stated, worst_rates
from agirace.models.schemas import SCHEMA_IN_WORDS, Adapted
from agirace.models.sdks import EXCHANGE, Exchange, open_model
from agirace.models.specs import split_spec

_FINISHES: dict[str | None, Finish] = {"length": "cut_off", "content_filter": "refused"}
_TROUBLES: dict[type[Exception], Trouble] = {
    exceptions.ModelQuotaExceededError: "quota",
    exceptions.ModelRateLimitError: "busy",
    exceptions.ModelUnavailableError: "busy",
    exceptions.ModelTimeoutError: "busy",
    exceptions.ModelAuthenticationError: "key",
    exceptions.ModelNotFoundError: "model",
    exceptions.ModelContextWindowExceededError: "context",
    exceptions.ModelRequestRejectedError: "rejected",
    exceptions.UserError: "rejected",
}
_SETTINGS: dict[str, dict[str, Any]] = {
    "anthropic": {"anthropic_cache_instructions": True},
    "openai": {"openai_cache_instructions": True, "openai_store": False},
    "openrouter": {"openrouter_cache_instructions": True, "openrouter_usage": {"include": True}},
}


class Hosted:
    def __init__(self, provider: str, name: str, timeout: float, closing: AsyncExitStack, stated: Stated) -> None:
        self.provider = provider
        self.schemas = Adapted(provider)
        self.model = open_model(provider, name, timeout, closing)
        # An answer can arrive in the reasoning field, but a summary of the thinking is never one.
        self._shows_thinking = provider in ("deepseek", "openrouter") and not re.match("anthropic|openai|google", name)
        self._stated, self._most_output = stated, float("inf")
        self._settings = {"framing_announcement": "never", "thinking_summary": True, **_SETTINGS.get(provider, {})}
        if provider == "openai" and self.model.profile.get("openai_supports_prompt_cache_breakpoints"):
            # By default OpenAI also writes the whole prompt to its cache, at a premium that no later call earns back.
            self._settings["openai_prompt_cache_options"] = {"mode": "explicit"}

    async def send(self, request: Request) -> Reply:
        exchange = Exchange()
        try:
            response = await self.exchange(request, exchange)
        except Exception as error:
            if exchange.body is None:
                failure = self.explain(error)
                raise Failure(failure.trouble, str(failure), lost=False) from None
            return self.recover(error, self.applied(exchange.body), exchange.status)
        return self.read(response, self.applied(exchange.body or "{}"))

    async def exchange(self, request: Request, exchange: Exchange) -> ModelResponse:
        call = self.prepare(request)
        with EXCHANGE.set(exchange):
            return await model_request(
                self.model,
                call.messages,
                model_settings=call.model_settings,
                model_request_parameters=call.model_request_parameters,
                instrument=False,
            )

    def prepare(self, request: Request, custom_id: str = "") -> BatchRequest:
        """The request in pydantic-ai's terms, the same live and in a batch."""
        schema, schema_text = self.schemas(request.schema)
        system, user = well_formed(request.system), UserPromptPart(well_formed(request.prompt))
        if self.provider == "deepseek":
            system += SCHEMA_IN_WORDS + schema_text
        settings = self._settings | {"max_tokens": min(request.max_output_tokens, self._most_output)}
        if self.provider == "openrouter":
            settings["openrouter_provider"] = self._routing(request)
        # While it thinks, DeepSeek accepts a temperature and ignores it.
        if request.temperature is not None and not (self.provider == "deepseek" and self._thinks(request.thinking)):
            settings["temperature"] = request.temperature
        if request.thinking:
            settings["thinking"] = request.thinking != "off" and request.thinking
        return BatchRequest(
            custom_id=custom_id,
            messages=[ModelRequest([SystemPromptPart(system), user])],
            model_settings=cast(ModelSettings, settings),
            model_request_parameters=ModelRequestParameters(
                output_mode="prompted" if self.provider == "deepseek" else "native",
                output_object=OutputObjectDefinition(schema, name=request.schema_name, strict=True),
                prompted_output_template=False,
            ),
        )

    def _routing(self, request: Request) -> dict[str, Any]:
        """Only to hosts that honour the schema, and that cost no more than the budget holds for the call."""
        routing: dict[str, Any] = {"require_parameters": True}
        if rates := worst_rates(request.model, most_input_tokens(request, self), batch=False, stated=self._stated):
            routing["max_price"] = {"prompt": rates[0], "completion": rates[3], "request": 0}
        return routing

    def _thinks(self, level: str | None) -> bool:
        profile = self.model.profile
        wanted = level != "off" if level else profile.get("thinking_enabled_by_default")
        return bool(wanted or profile.get("thinking_always_enabled"))

    def applied(self, body: bytes | str) -> Applied:
        return ({} if self._thinks(None) else {"thinking": "off"}) | applied_in(json.loads(body))

    def recover(self, error: Exception, applied: Applied, status: int | None = None) -> Reply:
        """The refusal that an error really is, or else raise its Failure. `status` is the response's own."""
        failure, quoted = self.explain(error), getattr(error, "status_code", None)
        said = str(getattr(error, "body", None) or error)
        if blocked := content_block(quoted, said):
            return replace(blocked, applied=applied)
        if status:  # the SDKs give an error inside a 200 the status that it quotes
            failure.lost = not did_no_work(status)
        if quoted == 400 and (cap := lower_cap(said, applied.get("max_tokens", 0))):
            self._most_output, failure.trouble = min(self._most_output, cap), "adapted"
        elif (
            quoted == 400 and "summary" in applied and re.search(r"reasoning.summar", said)
        ):  # OpenAI's need a verified organisation
            self._settings.pop("thinking_summary", None)
            failure.trouble = "adapted"
        raise failure from None

    def read(self, response: ModelResponse, applied: Applied) -> Reply:
        details, usage = response.provider_details or {}, response.usage
        raw = str(details.get("finish_reason") or details.get("block_reason") or "")
        if raw == "PUP_LIMITED_DISABLED":
            raise Failure("account", f"{raw}: it is limited or disabled under the prohibited use policy")
        # A reply that broke its schema is billed and has its text removed, so it is asked for again as unreadable.
        if raw in OUTAGES or (response.finish_reason == "error" and raw != "schema_enforcement_failed"):
            raise Failure("down", f"the reply ended in an error: {details}")
        if not (response.finish_reason or response.text or usage.output_tokens):
            raise Failure("down", "the reply holds no answer")  # how Google's SDK passes on an error inside a 200
        text, finish = (
            response.text or str(details.get("refusal") or ""),
            _FINISHES.get(response.finish_reason, "complete"),
        )
        if not text.strip() and response.finish_reason == "stop" and self._shows_thinking:
            text = response.thinking or ""
        return Reply(
            text=text,
            finish=finish,
            raw_finish=raw,
            refusal_category=str(details.get("refusal_category") or raw) if finish == "refused" else "",
            host=str(details.get("downstream_provider") or ""),
            applied=applied,
            reported_model=response.model_name or "",
            thinking=response.thinking or "",
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            usd=float(usage.cost) if self.provider == "openrouter" and details.get("cost") and usage.cost else None,
        )

    def explain(self, error: Exception) -> Failure:
        status = getattr(error, "status_code", None)
        known = next((trouble for kind, trouble in _TROUBLES.items() if isinstance(error, kind)), None)
        if not isinstance(status, int):
            if known and not isinstance(error, exceptions.ModelConnectionError):
                return Failure(
                    known, f"{type(error).__name__}: {error}", lost=not isinstance(error, exceptions.UserError)
                )
            return connection_failure(error, unsent=getattr(error, "phase", None) in ("pool", "connect"))
        return Failure(
            "busy"
            if "in_flight_budget_exhausted" in str(error)
            else known or (trouble_of(status) if status >= 400 else "down"),
            f"HTTP {status}: {getattr(error, 'body', error)}",
            retry_after=getattr(error, "retry_after", None),
            lost=not did_no_work(status),
        )


async def dry_run(spec: str, temperature: float | None, thinking: str | None, cap: int) -> Applied:
    """What would be applied of these options. It needs no key, and nothing is sent."""
    provider, name = split_spec(spec)
    request, exchange = (
        Request(spec, "", "JSON", "?", "dry", {"type": "object"}, cap, temperature, thinking),
        Exchange(dry=True),
    )
    async with AsyncExitStack() as closing:
        hosted = Hosted("google" if provider == "vertex" else provider, name, 1, closing, {})
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            await hosted.exchange(request, exchange)
    return hosted.applied(exchange.body or "{}")
