"""Keys and endpoints: finding them, checking them before a run, and keeping keys out of everything written."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from agirace.errors import BadInput
from agirace.models.calls import Access
from agirace.models.prices import price
from agirace.models.specs import split_spec

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "vertex": ("GOOGLE_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY",),
    "local": ("LOCAL_API_KEY",),
}
_ENDPOINTS = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "google": "GOOGLE_GEMINI_BASE_URL",
    "vertex": "GOOGLE_VERTEX_BASE_URL",
    "deepseek": "DEEPSEEK_BASE_URL",
    "openrouter": "OPENROUTER_BASE_URL",
    "local": "LOCAL_BASE_URL",
}
_OWN_HOSTS = {
    "anthropic": "anthropic.com",
    "openai": "api.openai.com",
    "google": "generativelanguage.googleapis.com",
    "vertex": "aiplatform.googleapis.com",
    "deepseek": "deepseek.com",
    "openrouter": "openrouter.ai",
}
_SECRETS = tuple(dict.fromkeys(name for names in _KEYS.values() for name in names))
# Servers that check no key are given words such as EMPTY, and cutting those from replies would change results.
_SHORTEST_SECRET = 8

KEY_VARIABLES = (
    *_SECRETS,
    "ANTHROPIC_AUTH_TOKEN",
    "OPENAI_ORG_ID",
    "OPENAI_PROJECT_ID",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
)
ENDPOINT_VARIABLES = tuple(_ENDPOINTS.values())

_in_use: set[str] = set()
_renewed: list[Callable[[], str | None]] = []


def variable(name: str) -> str | None:
    """A setting from the environment, or else from `.env` in the working directory."""
    return _in_environment(name) or _in_dotenv(name)


def _in_environment(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _in_dotenv(name: str) -> str | None:
    path = Path(".env").absolute()
    saved = _read_dotenv(path, path.stat().st_mtime_ns) if path.is_file() else {}
    return (saved.get(name) or "").strip() or None


@lru_cache(maxsize=1)
def _read_dotenv(path: Path, _modified: int) -> Mapping[str, str | None]:
    from dotenv import dotenv_values

    try:
        return dotenv_values(path, encoding="utf-8-sig", interpolate=False)  # ${NAME} would read the environment's keys
    except UnicodeError:
        problem = "it is not UTF-8 text. Save it as UTF-8."
    except OSError as error:
        problem = f"{error.strerror}."
    raise BadInput(f"Cannot read {path}: {problem}")  # outside the handler, whose error holds the file's bytes


def api_key(provider: str) -> str | None:
    key = next(filter(None, map(variable, _KEYS[provider])), None)
    _keep_secret(key)
    return key


def key_names(provider: str) -> str:
    """What a person sets to be let in by this provider."""
    names = " or ".join(_KEYS[provider])
    return f"{names} (or GOOGLE_CLOUD_PROJECT with GOOGLE_APPLICATION_CREDENTIALS)" if provider == "vertex" else names


def endpoint(provider: str) -> str | None:
    return variable(_ENDPOINTS[provider])


def vertex_credentials() -> Path | None:
    """The credentials file for a Google Cloud project. Google's own search would also probe a metadata address."""
    if not variable("GOOGLE_CLOUD_PROJECT"):
        return None
    if named := variable("GOOGLE_APPLICATION_CREDENTIALS"):
        return Path(named).expanduser()
    settings = Path(os.environ.get("APPDATA") or Path.home() / ".config")
    login = settings / "gcloud" / "application_default_credentials.json"
    return login if login.is_file() else None


def _keep_secret(secret: str | None) -> None:
    if secret and len(secret) >= _SHORTEST_SECRET:
        _in_use.add(secret)


def watch_token(current: Callable[[], str | None]) -> None:
    """Redact an access token too, which its library renews from time to time."""
    _renewed.append(current)


def redact(text: str) -> str:
    """The text without any key that is in the environment or that this process has read."""
    for name in _SECRETS:
        _keep_secret(os.environ.get(name, "").strip())
    for current in _renewed:
        _keep_secret(current())
    for secret in sorted(_in_use, key=len, reverse=True):
        text = text.replace(secret, "[key]")
    return text


def check_ready(specs: Iterable[str], access: Access) -> None:
    """Refuse, in one message, everything that would stop these models from being called."""
    providers = {spec: split_spec(spec)[0] for spec in specs}
    missing, problems = [], []
    for provider in dict.fromkeys(providers.values()):
        key = api_key(provider)
        if provider == "vertex" and (credentials := vertex_credentials()):
            if not credentials.is_file():
                problems.append("GOOGLE_APPLICATION_CREDENTIALS names no file. Set it to your credentials file's path.")
        elif key is None and provider != "local":
            missing.append(f"{key_names(provider)} for {provider}")
        elif key and not all("!" <= character <= "~" for character in key):
            problems.append(f"{key_names(provider)} holds a space or a character that no key has. Paste it again.")
        if provider == "vertex" and not re.fullmatch(r"[a-z0-9-]*", variable("GOOGLE_CLOUD_LOCATION") or ""):
            problems.append("GOOGLE_CLOUD_LOCATION is not the name of a region. Write it like europe-west4.")
        if provider != "local":
            url = endpoint(provider)
            problems += _url_problems(_ENDPOINTS[provider], url, provider) or _key_problems(provider, url)
        elif not access.base_url:
            problems.append("local: models need their server's address, as in --base-url http://127.0.0.1:8080/v1.")
        else:
            problems += _url_problems("--base-url", access.base_url, provider)
            problems += [] if access.address_given else _key_problems(provider, access.base_url)
    if missing:
        problems.insert(0, f"Missing keys: {'; '.join(missing)}. Set them in the environment or in a .env file here.")
    for spec, rates in access.prices.items():
        if not all(math.isfinite(rate) and rate >= 0 for rate in rates):
            problems.append(f"The prices stated for {spec} must be 0 or more, in dollars per million tokens.")
    if access.budget is not None and (
        unknown := [spec for spec in providers if price(spec, 1, 1, stated=access.prices) is None]
    ):
        problems.append(
            f"--budget cannot be kept, because the price of {', '.join(unknown)} is unknown. "
            "State it under `prices` in a cast file, or leave out --budget."
        )
    if problems:
        raise BadInput(redact("\n".join(problems)))


def _key_problems(provider: str, url: str | None) -> list[str]:
    """A key goes only to its provider, or to an address that stands in the same place as the key."""
    name = next(filter(variable, _KEYS[provider]), None)
    credentials = provider == "vertex" and vertex_credentials()  # they are the user's, whoever names the file
    if url is None or not (name or credentials):
        return []
    own = credentials or _in_environment(name or "")
    beside_key = (_in_environment if own else _in_dotenv)(_ENDPOINTS[provider]) or ""
    host = re.fullmatch(r"https://([a-z0-9.-]+)(?:/.*)?", url)
    if beside_key.rstrip("/") == url.rstrip("/") or (host and f".{host[1]}".endswith(f".{_OWN_HOSTS.get(provider)}")):
        return []
    fix = f"set {_ENDPOINTS[provider]} to it in {'the environment' if own else '.env'}, beside the key"
    return [
        f"{'Your Google credentials' if credentials else name} would be sent to {url[:200]}, which you did not give "
        f"with it. If you trust that address, {'give it as --base-url, or ' * (provider == 'local')}{fix}."
    ]


def _url_problems(name: str, url: str | None, provider: str) -> list[str]:
    if url is None:
        return []
    try:
        parts = urlsplit(url.strip())
        if parts.username or parts.password or parts.query:
            return [f"{name} must hold no password or query. Put the key in {key_names(provider)}."]
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url.strip():
            return []
    except ValueError:
        pass
    return [f"{name} is not a web address. Write it like http://127.0.0.1:8080/v1."]
