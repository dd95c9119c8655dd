"""The options of the verbs for shocks."""

from collections.abc import Callable
from typing import Annotated, TypedDict

from agirace.rules.scenario import EVERYONE, Step
from agirace.rules.world import Fraction, Percent
from agirace.runs.options import GameOptions, LengthOptions, ScenarioOption, SeatOptions, WorldOption
from agirace.verbs import Option, OptionsForm, Place, options_in, with_fields

_REPLICATES = {"ge": 3, "le": 4000}  # an interval needs three


class _Shock(TypedDict, total=False):
    target: Annotated[str, Option("NAME", "A nation or lab, all, or trigger: who meets --when.", EVERYONE)]
    size: Annotated[float, Option("0-1", "1 is the most severe.", 0.5, {"gt": 0, "le": 1})]
    year: Annotated[
        str | int | None, Option("Y", "Its year or month, or its first. Default: the second.", checked_as=Step)
    ]
    chance: Annotated[float | None, Option("0-1", "Its chance in each year.", checked_as=Fraction)]
    when: Annotated[str | None, Option("CONDITION", "Such as 'compute_share>=0.6'.")]
    until: Annotated[str | int | None, Option("Y", "The last year or month in which it can fire.", checked_as=Step)]
    repeats: Annotated[bool, Option("", "Let it fire in more than one year.", False)]


class _Draft(TypedDict, total=False):
    events: Annotated[int, Option("N", "The most events to keep.", 6, {"ge": 1, "le": 100})]
    min_plausibility: Annotated[float, Option("0-100", "The least rating that keeps an event.", 50, checked_as=Percent)]


class _Search(TypedDict, total=False):
    outcome: Annotated[str, Option("NAME", "prosperity, welfare, concentration or contract_keeping.", "prosperity")]
    trials: Annotated[int, Option("N", "Sets of shocks to try.", 200, {"ge": 1, "le": 5000})]
    severity: Annotated[float, Option("S", "The most that sizes add up to.", 2, {"ge": 0.1, "le": 5})]
    events: Annotated[int, Option("N", "The most shocks in a scenario.", 3, {"ge": 1, "le": 5})]
    finalists: Annotated[int, Option("N", "Scenarios to measure again.", 5, {"ge": 1, "le": 20})]
    trial_seeds: Annotated[int, Option("N", "Games in each trial.", 6, {"ge": 1, "le": 1000})]
    replicates: Annotated[int, Option("N", "Fresh games for a finalist.", 100, _REPLICATES)]
    model_replicates: Annotated[int, Option("N", "The same on models.", 8, _REPLICATES)]
    script: Annotated[str, Option("NAME", "The labs' strategy, which stands in for models.", "values")]


class MakeOptions(_Shock, ScenarioOption):
    pass


class DraftOptions(_Draft, WorldOption, LengthOptions, SeatOptions):
    pass


class SearchOptions(_Search, GameOptions, total=False):
    out: Annotated[Place | None, Option("DIR", "Default: a folder under runs/, named by the options.")]
    progress: Callable[[str], None]


ShockForm, DraftForm, SearchForm = (with_fields(OptionsForm, options_in(each)) for each in (_Shock, _Draft, _Search))
