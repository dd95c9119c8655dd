"""scripts.json: the effects that fixed scripts show in a study's design, which are the rules' own doing."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from agirace.analysis.study import Study
from agirace.saving import write_whole

FILE = "scripts.json"


class ScriptEffect(Struct, kw_only=True):
    script: str
    outcome: str
    kind: str
    factor: str
    level: str
    reference: str
    other_factor: str | None = None
    other_level: str | None = None
    other_reference: str | None = None
    n: int
    estimate: float
    ci_low: float
    ci_high: float


class _Stored(Struct):
    finished: int
    outcomes: list[str]
    effects: list[ScriptEffect]


def which_test(row: Mapping[str, Any]) -> tuple[str | None, ...]:
    """The same for a study's test and for a script's."""
    return tuple(row.get(key) for key in ("outcome", "kind", "factor", "level", "other_factor", "other_level"))


def read(study: Study) -> list[dict[str, Any]]:
    """Empty unless they are of the games and outcomes that the study has now."""
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        stored = msgspec.json.decode((study.directory / FILE).read_bytes(), type=_Stored)
        if (stored.finished, stored.outcomes) == (study.finished, study.design.outcomes):
            return [msgspec.structs.asdict(each) for each in stored.effects]
    return []


def write(study: Study, rows: list[dict[str, Any]]) -> None:
    stored = _Stored(study.finished, study.design.outcomes, msgspec.convert(rows, list[ScriptEffect]))
    with suppress(OSError):  # the next `resume` makes them again
        write_whole(study.directory / FILE, msgspec.json.encode(stored))
