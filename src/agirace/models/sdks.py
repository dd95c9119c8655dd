"""Each hosted provider's SDK, set up to make single attempts on a pool with no limit of its own."""

import json
import os
from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx2

from agirace.errors import BadInput
from agirace.models.keys import api_key, endpoint, variable, vertex_credentials, watch_token
from agirace.models.network import is_loopback

if TYPE_CHECKING:
    from pydantic_ai.models import Model

# Or pydantic-ai prints a banner and asks its makers for the latest version.
os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")

# Schemas arrive adapted, so pydantic-ai need not walk them on every call, nor know a new model's name.
_PROFILE: Any = {"json_schema_transformer": None, "supports_json_schema_output": True}
_NO_KEY = "none"  # a dry run needs none
_CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_COMPATIBLE_URLS = {
    "openai": "https://api.openai.com/v1",
    "deepseek": "https://api.deepseek.com",
    "openrouter": "https://openrouter.ai/api/v1",
}


@dataclass(slots=True)
class Exchange:
    """The one HTTP request of a live call, as it went on the wire."""

    dry: bool = False  # stop just before sending it
    body: bytes | None = None
    status: int | None = None


EXCHANGE: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


async def _on_request(request: httpx2.Request) -> None:
    if exchange := EXCHANGE.get():
        if exchange.body is not None:  # the budget holds one worst case, whatever an SDK would like to repeat
            raise RuntimeError(f"HTTP {exchange.status} led to a second request, to {request.url.host}: not sent")
        exchange.body = request.content
        if exchange.dry:
            raise RuntimeError("not sent")


async def _on_response(response: httpx2.Response) -> None:
    if exchange := EXCHANGE.get():
        exchange.status = response.status_code


def _http_options(provider: str, most_connections: int | None) -> dict[str, Any]:
    """No limit on connections is 0 to aiohttp and None to httpx."""
    url = httpx2.URL(endpoint(provider) or "")
    return {
        "limits": httpx2.Limits(max_connections=most_connections, keepalive_expiry=15),
        "event_hooks": {"request": [_on_request], "response": [_on_response]},
        "mounts": {f"all://{url.netloc.decode()}": None} if is_loopback(url.host) else {},  # past any proxy
    }


def open_model(provider: str, name: str, timeout: float, closing: AsyncExitStack) -> Model:
    build = {"anthropic": _anthropic, "google": _google, "vertex": _google}.get(provider, _openai_compatible)
    return build(provider, name, timeout, closing)


def _anthropic(provider: str, name: str, timeout: float, closing: AsyncExitStack) -> Model:
    from anthropic import AsyncAnthropic, DefaultAioHttpClient
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=api_key(provider) or _NO_KEY,
        base_url=endpoint(provider),
        max_retries=0,
        timeout=timeout,
        http_client=DefaultAioHttpClient(**_http_options(provider, 0)),
    )
    closing.push_async_callback(client.close)
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client), profile=_PROFILE)


def _openai_compatible(provider: str, name: str, timeout: float, closing: AsyncExitStack) -> Model:
    from openai import AsyncOpenAI, DefaultAioHttpClient, omit

    headers: dict[str, Any] = {}
    if provider != "openai":  # the SDK adds these from the environment, whoever it is calling
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], omit)
        headers["Authorization"] = f"Bearer {api_key(provider)}"
    client = AsyncOpenAI(
        api_key=api_key(provider) or _NO_KEY,
        base_url=endpoint(provider) or _COMPATIBLE_URLS[provider],
        organization=variable("OPENAI_ORG_ID"),
        project=variable("OPENAI_PROJECT_ID"),
        default_headers=headers,
        max_retries=0,
        timeout=timeout,
        http_client=DefaultAioHttpClient(**_http_options(provider, 0)),
    )
    closing.push_async_callback(client.close)
    if provider == "openai":
        from pydantic_ai.models.openai import OpenAIResponsesModel
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client), profile=_PROFILE)
    if provider == "deepseek":
        from pydantic_ai.models.deepseek import DeepSeekChatModel
        from pydantic_ai.providers.deepseek import DeepSeekProvider

        return DeepSeekChatModel(name, provider=DeepSeekProvider(openai_client=client), profile=_PROFILE)
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    return OpenRouterModel(name, provider=OpenRouterProvider(openai_client=client), profile=_PROFILE)


def _google(provider: str, name: str, timeout: float, closing: AsyncExitStack) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    # Left to use aiohttp by itself, this SDK repeats a dropped request unasked.
    http = httpx2.AsyncClient(timeout=timeout, follow_redirects=True, **_http_options(provider, None))
    closing.push_async_callback(http.aclose)
    options: dict[str, Any] = {"http_client": http, "base_url": endpoint(provider)}
    if provider == "vertex" and (path := vertex_credentials()):
        options["credentials"] = _google_credentials(path)
        options["project"] = variable("GOOGLE_CLOUD_PROJECT")
        options["location"] = variable("GOOGLE_CLOUD_LOCATION") or "global"
    else:
        options["api_key"] = api_key(provider) or _NO_KEY
    source = GoogleProvider(**options) if provider == "google" else GoogleCloudProvider(**options)

    class OneRequest(GoogleModel):
        async def _build_content_and_config(self, *given: Any, **named: Any) -> Any:
            contents, config = await super()._build_content_and_config(*given, **named)
            return contents, config | {"automatic_continuation": False}  # each continuation bills the prompt again

    return OneRequest(name, provider=source, profile=_PROFILE)


def _google_credentials(path: Path) -> Any:
    from google.oauth2 import credentials, service_account

    readers: dict[str, Any] = {
        "service_account": service_account.Credentials.from_service_account_info,
        "authorized_user": credentials.Credentials.from_authorized_user_info,
    }
    try:
        saved = json.loads(path.read_bytes())
        found = readers[saved["type"]](saved)
    except ValueError, LookupError, TypeError:
        raise BadInput(
            f"{path} is neither a service account's key nor a gcloud login. "
            "Set GOOGLE_APPLICATION_CREDENTIALS to one, then resume."
        ) from None
    found = found.with_scopes([_CLOUD_SCOPE]) if found.requires_scopes else found
    watch_token(lambda: found.token)
    return found
