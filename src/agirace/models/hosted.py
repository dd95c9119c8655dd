"""A hosted model, called through pydantic-ai and the provider's own SDK."""

from contextlib import AsyncExitStack
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.batch import BatchRequest
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from agirace.models.attempts import Answer, Failure, Finish, Trouble, did_no_work, trouble_of, well_formed
from agirace.models.calls import Request
from agirace.models.network import connection_failure
from agirace.models.schemas import Adapted
from agirace.models.sdks import EXCHANGE, Exchange, open_model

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
    def __init__(self, provider: str, name: str, timeout: float, closing: AsyncExitStack) -> None:
        self.provider = provider
        self.schemas = Adapted(provider)
        self.model = open_model(provider, name, timeout, closing)
        self._settings = {"framing_announcement": "never", **_SETTINGS.get(provider, {})}
        if provider == "openai" and self.model.profile.get("openai_supports_prompt_cache_breakpoints"):
            # By default OpenAI also writes the whole prompt to its cache, at a premium that no later call earns back.
            self._settings["openai_prompt_cache_options"] = {"mode": "explicit"}

    async def send(self, request: Request) -> Answer:
        call, exchange = self.prepare(request), Exchange()
        try:
            with EXCHANGE.set(exchange):
                response = await model_request(
                    self.model,
                    call.messages,
                    model_settings=call.model_settings,
                    model_request_parameters=call.model_request_parameters,
                    instrument=False,
                )
        except Exception as error:
            failure = self.explain(error)
            if (
                exchange.status or exchange.body is None
            ):  # the SDKs give an error inside a 200 the status that it quotes
                failure.lost = exchange.body is not None and not did_no_work(exchange.status)
            raise failure from None
        return self.read(response)

    def prepare(self, request: Request, custom_id: str = "") -> BatchRequest:
        """The request in pydantic-ai's terms, the same live and in a batch."""
        schema, schema_text = self.schemas(request.schema)
        system, user = well_formed(request.system), UserPromptPart(well_formed(request.prompt))
        if self.provider == "deepseek":
            system += f"\n\nReply with one JSON object that fits this JSON Schema:\n{schema_text}"
        settings = self._settings | {"max_tokens": request.max_output_tokens}
        if request.temperature is not None:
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

    def read(self, response: ModelResponse) -> Answer:
        details, usage = response.provider_details or {}, response.usage
        if response.finish_reason == "error":
            raise Failure("down", f"the reply ended in an error: {details}")
        if not (response.finish_reason or response.text or usage.output_tokens):
            raise Failure("down", "the reply holds no answer")  # how Google's SDK passes on an error inside a 200
        return Answer(
            text=response.text or str(details.get("refusal") or ""),
            finish=_FINISHES.get(response.finish_reason, "complete"),
            model=response.model_name or "",
            thinking=response.thinking or "",
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            billed=float(usage.cost) if self.provider == "openrouter" and details.get("cost") and usage.cost else None,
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
            known or (trouble_of(status) if status >= 400 else "down"),
            f"HTTP {status}: {getattr(error, 'body', error)}",
            retry_after=getattr(error, "retry_after", None),
            lost=not did_no_work(status),
        )
