"""scripts.json: the effects that fixed scripts show in a study's design, which are the rules' own doing."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from agirace import __version__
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


class Stored(Struct):
    version: str
    finished: int
    outcomes: list[str]
    effects: list[ScriptEffect]


def which_test(row: Mapping[str, Any]) -> tuple[str | None, ...]:
    """The same for a study's test and for a script's."""
    return tuple(row.get(key) for key in ("outcome", "kind", "factor", "level", "other_factor", "other_level"))


def read(study: Study, *, of_this_version: bool = False) -> list[ScriptEffect]:
    """Empty unless they are of the games and outcomes that the study has now."""
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        stored = msgspec.json.decode((study.directory / FILE).read_bytes(), type=Stored)
        current = (stored.finished, stored.outcomes) == (study.finished, study.design.outcomes)
        if current and (stored.version == __version__ or not of_this_version):
            return stored.effects
    return []


def write(study: Study, effects: list[ScriptEffect]) -> None:
    stored = Stored(__version__, study.finished, study.design.outcomes, effects)
    with suppress(OSError):  # the next `resume` makes them again
        write_whole(study.directory / FILE, msgspec.json.encode(stored))
