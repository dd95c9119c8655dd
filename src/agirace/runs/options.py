"""The options of a game, as a game file, a command line or a Python call gives them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, model_validator

from agirace.errors import suggest
from agirace.files import parse, read_mapping, unique_keys
from agirace.game.setup import MAX_YEARS
from agirace.rules.settings import flatten, setting_fields
from agirace.runs.casts import Specs
from agirace.validation import Form, Number, Whole, plain

COMMAND_LINE = "options"
Seconds = Annotated[Number, Field(ge=0, le=1e7)]


class Options(Form):
    """Settings may stand under `settings` or beside the other keys, nested or dotted."""

    world: Any = Field(None, description="A built-in's name, a file, or the world itself.")
    scenario: Any = Field(None, description="A built-in's name, a file, or the scenario itself.")
    cast: Any = Field(None, description="A built-in's name, a file, or the cast itself.")
    model: str | dict[str, str] | None = Field(None, description="One spec for all labs, or specs by lab.")
    jury_model: Specs | None = Field(None, description="One spec for all jurors, or three.")
    prompts: Any = Field(None, description="A folder of templates, or their texts by name.")
    years: Whole | None = Field(None, ge=1, le=MAX_YEARS)
    seed: Whole | None = Field(None, ge=-(2**63), lt=2**63)
    settings: dict[str, Any] = {}
    base_url: str | None = None
    budget: Number | None = Field(None, ge=0)
    concurrency: Whole | None = Field(None, ge=1, le=100_000)
    retry_for: Seconds | None = None
    timeout: Seconds | None = Field(None, gt=0)
    batch: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        own: dict[str, Any] = {}
        settings: list[tuple[str, Any]] = []
        for key, value in data.items():
            name = plain(str(key))
            if name in ("set", "settings"):
                settings += _assignments(value)
            elif name in cls.model_fields or name.startswith(("_", "$")):
                own[key] = value
            elif "." in name or isinstance(value, dict) or name in setting_fields():
                settings.append((key, value))
            else:
                raise ValueError(f"unknown key '{key[:80]}'. {suggest(name, [*cls.model_fields, *setting_fields()])}")
        return own | {"settings": unique_keys(settings)}


def _assignments(given: Any) -> list[tuple[str, Any]]:
    """From a mapping, or from KEY=VALUE texts, of which the last for a key counts."""
    if given is None or isinstance(given, Mapping):
        return [(str(key), value) for key, value in (given or {}).items()]
    pairs = {}
    for assignment in given if isinstance(given, list | tuple) else [given]:
        key, equals, value = str(assignment).partition("=")
        if not equals:
            raise ValueError(f"set: '{key[:80]}' has no value. Write KEY=VALUE, as in scoring.formula=0.5.")
        pairs[key.strip()] = parse(value, f"set {key}")
    return list(pairs.items())


class Layer(NamedTuple):
    """Options with where they came from, for messages and for the files that they name."""

    options: Options
    source: str
    base: Path

    @classmethod
    def of(cls, data: Mapping[str, Any], source: str = COMMAND_LINE, base: Path = Path()) -> Layer:
        options = Options.read(dict(data), source)
        return cls(options.model_copy(update={"settings": flatten(options.settings, source)}), source, base)

    @classmethod
    def from_file(cls, path: str | Path) -> Layer:
        return cls.of(read_mapping(Path(path)), str(path), Path(path).parent)


def layers_of(game_file: str | Path | None, options: Mapping[str, Any]) -> list[Layer]:
    """A game file, then the options that override it."""
    return [*([Layer.from_file(game_file)] if game_file else []), Layer.of(options)]
