"""The base of everything that users fill in: forgiving about spelling, strict about meaning."""

import re
import unicodedata
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from agirace.errors import BadInput, suggest

_SEPARATORS = re.compile(r"[\s_-]+")


def plain(name: str) -> str:
    """A name without its letter case, and with one kind of separator."""
    return _SEPARATORS.sub("_", unicodedata.normalize("NFKC", name).casefold().strip())


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}.")
    return value.replace("−", "-") if isinstance(value, str) else value


Number = Annotated[float, BeforeValidator(_as_number)]
Whole = Annotated[int, BeforeValidator(_as_number)]


class Form(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        str_max_length=20_000,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given: dict[str, Any] = {}
        for written, value in data.items():
            key = plain(str(written))
            if key.startswith(("_", "$")):  # JSON's stand-ins for comments
                continue
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{str(written)[:80]}'. {suggest(key, cls.model_fields)}")
            if key in given:
                raise ValueError(f"the key '{key}' is given twice. Keep one.")
            given[key] = value
        # An empty list, mapping or text may be left blank. A blank number is an error, not its default.
        return {key: value for key, value in given.items() if value is not None or not cls._empty_by_default(key)}

    @classmethod
    def _empty_by_default(cls, key: str) -> bool:
        return cls.model_fields[key].get_default(call_default_factory=True) in ("", [], {}, ())

    @classmethod
    def read(cls, data: Any, source: str) -> Self:
        """Validate, or raise one message that names the source, the field and the fix."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problem = error.errors()[0]
        if problem["type"] == "value_error":
            fix = str(problem["ctx"]["error"])
        elif problem["type"] == "missing":
            fix = "is missing. Add it."
        elif problem["type"] == "model_type":
            fix = f"should hold keys and values, not {repr(problem['input'])[:60]}."
        else:
            fix = f"{problem['msg'].removeprefix('Input ')}, not {repr(problem['input'])[:60]}."
        raise BadInput(fix, *problem["loc"], source=source)
