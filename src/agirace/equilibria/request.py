"""The options of `equilibrium` beyond those of a game."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from pydantic import field_validator

from agirace.errors import suggest
from agirace.runs.options import LengthOptions, ScenarioOption
from agirace.seats.scripted import LAB_SCRIPTS
from agirace.validation import plain
from agirace.verbs import Option, OptionsForm, options_in, with_fields


class _Tournament(TypedDict, total=False):
    strategies: Annotated[
        Sequence[str] | None,
        Option(
            "NAME",
            "A strategy to compare. Repeatable. Default: idle, race, restrain, reciprocate, and with contracts keep "
            "and cheat; for a stored game, all.",
            flag="strategy",
        ),
    ]
    replicates: Annotated[int, Option("N", "Seeds for each profile.", 12, {"ge": 3, "le": 10_000})]
    samples: Annotated[
        int, Option("N", "Random sets of rivals, where profiles are too many.", 10, {"ge": 0, "le": 10_000})
    ]
    tolerance: Annotated[
        float, Option("POINTS", "A gain too small to upset an equilibrium.", 0.1, {"ge": 0, "le": 100})
    ]
    workers: Annotated[int | None, Option("N", "Processes to use. Default: one a core.", None, {"ge": 1, "le": 1024})]


class EquilibriumOptions(_Tournament, ScenarioOption, LengthOptions):
    pass


class Request(OptionsForm):
    @field_validator("strategies", check_fields=False)
    @classmethod
    def _known(cls, written: Sequence[str]) -> list[str]:
        names = [plain(name).removeprefix("scripted:") for each in written for name in each.split(",") if name.strip()]
        for name in names:
            if name not in LAB_SCRIPTS:
                raise ValueError(f"'{name[:80]}' is not a strategy. {suggest(name, LAB_SCRIPTS)}")
        return list(dict.fromkeys(names))


RequestForm = with_fields(Request, options_in(_Tournament))
