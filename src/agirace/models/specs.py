"""Model names, written provider:model."""

import re

from agirace.errors import BadInput, suggest
from agirace.providers import PROVIDERS as PROVIDERS

_ALSO_CALLED = {"claude": "anthropic", "gpt": "openai", "gemini": "google", "ollama": "local", "vllm": "local"}
_SNAPSHOT = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|00\d|latest)$|:latest$|\.gguf$")


def split_spec(spec: str) -> tuple[str, str]:
    """The provider, in lower case, and the model's name as written."""
    provider, colon, model = (part.strip() for part in spec.partition(":"))
    provider = provider.casefold()
    meant = next((name for word, name in _ALSO_CALLED.items() if provider.startswith(word)), None)
    if not colon and provider not in PROVIDERS:
        meant = meant or next((name for name in PROVIDERS if provider.startswith(name)), None)
        fix = f"Did you mean '{meant}:{spec.strip()}'?" if meant else f"The providers are {', '.join(PROVIDERS)}."
        raise BadInput(f"The model '{spec}' names no provider: write provider:model. {fix}")
    if provider not in PROVIDERS:
        raise BadInput(f"The model '{spec}' has an unknown provider. {suggest(meant or provider, PROVIDERS)}")
    if not model:
        raise BadInput(f"The model '{spec}' has no name after its provider: write {provider}:NAME.")
    return provider, model


def same_model(spec: str, reported_name: str) -> bool:
    """Whether a reply came from the model asked for. A server that reports no name has claimed no other."""
    provider, model = split_spec(spec)
    asked, reported = (re.split(r"[/\\]", name.strip().casefold())[-1] for name in (model, reported_name))
    if provider == "openrouter":  # :free, :nitro and the like choose a route to the same model
        asked, reported = asked.partition(":")[0], reported.partition(":")[0]
    # Two different snapshots are two models, so only one side may drop its date.
    asked = asked.removesuffix("-latest")
    return reported in ("", asked, _SNAPSHOT.sub("", asked)) or _SNAPSHOT.sub("", reported) == asked
