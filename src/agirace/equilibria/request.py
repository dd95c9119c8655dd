"""The options of `equilibrium` beyond those of a game."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from agirace.analysis.statistics import FEWEST
from agirace.errors import suggest
from agirace.runs.casts import Specs
from agirace.seats.scripted import LAB_SCRIPTS
from agirace.validation import Form, Number, Whole, plain


def _known(written: Sequence[str]) -> list[str]:
    names = [plain(name).removeprefix("scripted:") for each in written for name in each.split(",") if name.strip()]
    for name in names:
        if name not in LAB_SCRIPTS:
            raise ValueError(f"'{name[:80]}' is not a strategy. {suggest(name, LAB_SCRIPTS)}")
    return list(dict.fromkeys(names))


class Request(Form):
    strategies: Annotated[Specs, AfterValidator(_known)] = []
    replicates: Whole = Field(12, ge=FEWEST, le=10_000)
    samples: Whole = Field(10, ge=0, le=10_000)
    tolerance: Number = Field(0.1, ge=0, le=100)
    workers: Whole | None = Field(None, ge=1, le=1024)
