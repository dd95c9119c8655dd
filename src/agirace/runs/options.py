"""The options of a game, as a game file, a command line or a Python call gives them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

from pydantic import model_validator

from agirace.errors import suggest
from agirace.files import parse, read_mapping, unique_keys
from agirace.game.setup import MAX_YEARS
from agirace.models.calls import Access
from agirace.rules.settings import flatten, setting_fields
from agirace.validation import plain
from agirace.verbs import COMMAND_LINE as COMMAND_LINE, Option, OptionsForm, options_in, with_fields

Source = str | Path | Mapping[str, Any] | None  # a built-in's name, a file, or the thing itself
Assignments = Annotated[
    Mapping[str, Any] | Sequence[str] | None,
    Option("KEY=VALUE", "Any setting, such as scoring.formula=0.5. Repeatable."),
]


class SetOption(TypedDict, total=False):
    set: Assignments


class WorldOption(SetOption, total=False):
    world: Annotated[Source, Option("NAME_OR_FILE", "classic, extended, or a file.", "classic")]
    protocol: Annotated[
        str | None, Option("NAME", "A named set of settings: roleplay or neutral. Default: the world's, or roleplay.")
    ]


class ScenarioOption(WorldOption, total=False):
    scenario: Annotated[Source, Option("NAME_OR_FILE", "A built-in scenario or a file.", "baseline_2026")]


class SeedOption(TypedDict, total=False):
    seed: Annotated[int | None, Option("N", "Fixes all chance.", 0, {"ge": -(2**63), "lt": 2**63})]


class LengthOptions(SeedOption, total=False):
    years: Annotated[int | None, Option("N", "Years to play.", 5, {"ge": 1, "le": MAX_YEARS})]
    months: Annotated[int | None, Option("N", "Months to play, in a monthly world.", None, {"ge": 1, "le": MAX_YEARS})]


class AccessOptions(SetOption, total=False):
    base_url: Annotated[str | None, Option("URL", "Where local: models are served.")]
    budget: Annotated[float | None, Option("USD", "Pause before spending more than this in all.", None, {"ge": 0})]
    concurrency: Annotated[
        int | None,
        Option("N", "The most calls in flight. Default: adapts for each model.", None, {"ge": 1, "le": 100_000}),
    ]
    retry_for: Annotated[
        float | None,
        Option("SECONDS", "How long an outage is waited out before pausing.", Access().retry_for, {"ge": 0, "le": 1e7}),
    ]
    timeout: Annotated[
        float | None, Option("SECONDS", "How long one call may take.", Access().timeout, {"gt": 0, "le": 1e7})
    ]


class CastOption(TypedDict, total=False):
    cast: Annotated[
        Source, Option("NAME_OR_FILE", "Who fills the seats: offline (scripts), frontier, or a file.", "offline")
    ]


class JuryOption(AccessOptions, total=False):
    jury_model: Annotated[
        Sequence[str] | None, Option("SPEC", "One provider:model for all jurors, or given three times for the panel.")
    ]


class SeatOptions(JuryOption, CastOption, total=False):
    model: Annotated[str | dict[str, Any] | None, Option("SPEC", "One provider:model for all labs.")]


class PromptsOption(TypedDict, total=False):
    prompts: Annotated[Source, Option("DIR", "A folder of templates that replace the built-in prompts.")]


class BatchOption(TypedDict, total=False):
    batch: Annotated[bool | None, Option("", "Use the providers' half-price batches, which can take a day.")]


class GameOptions(ScenarioOption, LengthOptions, SeatOptions, PromptsOption):
    pass


class _GameFile(OptionsForm):
    """Settings may stand under `settings` or `set`, or beside the other keys, nested or dotted."""

    settings: dict[str, Any] = {}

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


_OPTIONS = {name: each for name, each in (options_in(GameOptions) | options_in(BatchOption)).items() if name != "set"}
Options = with_fields(_GameFile, _OPTIONS, defaults=False)  # so that a later layer overrides only what it gives
DEFAULTS = {name: _OPTIONS[name].default for name in ("world", "scenario", "cast", "years", "seed")}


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

    options: _GameFile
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
