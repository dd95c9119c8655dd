"""The study file as written, and each factor's levels as options of a game."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from agirace.analysis.design import MAX_GAMES, ROTATION
from agirace.errors import BadInput
from agirace.files import Spelt, locate, read_mapping
from agirace.rules.settings import settings_form
from agirace.runs.options import Layer, Options
from agirace.validation import Form, Whole, plain

OLDER = "older"
_NAMED = ("world", "protocol", "scenario", "cast", "model", "jury_model", "prompts")
_VARIED = (*_NAMED, "years", "months", "settings")
_LONGEST_LABEL = 80


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) or callable(given) else given


class StudyFile(Form):
    name: str = Field("", max_length=200, description="Default: the file's name.")
    description: str = Field("", description="The question that it asks.")
    game: dict[str, Any] = Field({}, description="The options and settings that all of its games share.")
    factors: dict[str, Any] = Field({}, description="The levels of each factor. The first is its reference.")
    rotate: bool = Field(False, description="Play each arm once for every rotation of the labs' players.")
    vary: dict[str, Any] = Field({}, description="Ranges from which each replicate draws its assumptions.")
    replicates: Whole = Field(20, ge=1, le=MAX_GAMES, description="Games in each arm.")
    outcomes: Annotated[list[Any], BeforeValidator(_listed)] = Field(
        ["prosperity"], min_length=1, max_length=200, description="What to measure: names, or FILE.py:FUNCTION."
    )


class Level(NamedTuple):
    label: str
    layer: Layer
    older: Mapping[str, str] | None  # for each of the labs' models, the one that takes its place

    @property
    def keys(self) -> set[str]:
        return keys_of(self.layer) | ({OLDER} if self.older is not None else set())


def read_study(given: str | Path | Mapping[str, Any]) -> tuple[StudyFile, str, Path]:
    """The study, what to call it in messages, and the folder in which to look for the files that it names."""
    if isinstance(given, Mapping):
        return StudyFile.read(dict(given), "study"), "study", Path()
    path = locate(given, "studies")
    file = StudyFile.read(read_mapping(path), str(path))
    return file.model_copy(update={"name": file.name or path.stem}), str(path), path.parent


def keys_of(layer: Layer) -> set[str]:
    """What a layer decides. Models given by lab count one by one."""
    options = layer.options
    keys = {name for name in Options.model_fields if name != "settings" and getattr(options, name) is not None}
    if isinstance(options.model, dict) and "model" not in options.model:
        keys = keys - {"model"} | {f"model.{plain(lab)}" for lab in options.model}
    return keys | set(options.settings)


def read_factors(file: StudyFile, source: str, base: Path) -> dict[str, list[Level]]:
    factors: dict[str, list[Level]] = {}
    for written, given in file.factors.items():
        if written.startswith(("_", "$")):
            continue
        if isinstance(given, dict) and plain(written) in settings_form().model_fields and _all_lists(given):
            named = {f"{written}.{key}": levels for key, levels in given.items()}  # a nested setting
        else:
            named = {written: given}
        for key, levels in named.items():
            name, place = plain(key), f"{source}: factors.{key[:80]}"
            if name in factors or name == ROTATION or (file.rotate and name in ("model", "seat")):
                taker = "another factor" if name in factors else "the comparisons of `rotate`"
                raise BadInput(f"{place}: that name is taken by {taker}. Use another, with its levels as options.")
            factors[name] = _levels(name, levels, place, base)
    return factors


def _all_lists(given: dict[str, Any]) -> bool:
    return bool(given) and all(isinstance(levels, list | tuple) for levels in given.values())


def _levels(name: str, given: Any, place: str, base: Path) -> list[Level]:
    if not isinstance(given, dict | list | tuple | range) or len(given) < 2:
        raise BadInput(f"{place}: needs a list of two or more levels, as in [a, b]. A fixed value goes under `game`.")
    if name in _NAMED and not isinstance(given, dict):
        given = [str(value) if isinstance(value, Spelt) else value for value in given]
    pairs = list(given.items()) if isinstance(given, dict) else [(_label(value), value) for value in given]
    is_option = "." in name or name in Options.model_fields or name in settings_form().model_fields
    levels: dict[str, Level] = {}
    for written, value in pairs:
        label = _label(written)
        if label in levels:
            raise BadInput(
                f"{place}: the level '{label}' is given twice. Keep one, or name them as in {{a: ..., b: ...}}."
            )
        options = dict(value or {}) if not is_option and isinstance(value, dict | None) else {name: value}
        older = options.pop(OLDER, None)
        if older is not None and not (
            isinstance(older, dict) and all(isinstance(each, str) for each in older.values())
        ):
            raise BadInput(f"{place}: {OLDER}: write it as {{MODEL: ITS_PREDECESSOR}}.")
        levels[label] = level = Level(label, Layer.of(options, place, base), older)
        if fixed := [key for key in level.keys if key in Options.model_fields and key not in _VARIED]:
            raise BadInput(
                f"{place}: {fixed[0]} is the same for a whole study, and cannot be a factor. Put it under `game`."
            )
    return list(levels.values())


def _label(value: Any) -> str:
    if isinstance(value, dict) and isinstance(value.get("name"), str | int | float):
        value = str(value["name"])
    text = str(value) if isinstance(value, str | Path) else json.dumps(value, default=str, ensure_ascii=False)
    return text if isinstance(value, str | Path) or len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"
