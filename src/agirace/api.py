"""The verbs for single runs. Keyword options are those of the command line, such as `years=3, set={...}`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agirace.game.journal import REJUDGE_FILE, SEARCH_FILE, STUDY_FILE, Journal
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.runs import playing
from agirace.runs.configure import configure
from agirace.runs.options import Layer, layers_of
from agirace.runs.replaying import Recomputed, replay
from agirace.runs.spending import paying_folder

if TYPE_CHECKING:
    from agirace.analysis.study import Study
    from agirace.shocks.stored_search import Search

__all__ = ["check", "estimate", "fork", "import_log", "replay", "resume", "run", "show"]

Place = str | Path
Player = Callable[[Journal, Access], Run]


def run(
    game_file: Place | None = None, *, out: Place | None = None, player: Player = playing.play_out, **options: Any
) -> Run:
    """Play one game. If it cannot go on, the run comes back with the status "paused" and a `pause_reason`."""
    setup, access = configure(layers_of(game_file, options))
    journal = playing.start(setup, access, out)
    _warn_of_idle_events(setup, setup.first_year)
    return player(journal, access)


def resume(directory: Place, *, player: Player = playing.play_out, **options: Any) -> Any:
    """Continue a run or a study with its stored settings, asking only for what is missing."""
    kind = kind_of(directory)
    if kind == "search":
        from agirace.shocks.api import resume_search

        return resume_search(directory, **options)
    if kind == "rejudge":
        from agirace.audits.api import resume_rejudge

        return resume_rejudge(directory, **options)
    if kind == "study":
        from agirace.studies.api import resume_study

        return resume_study(directory, **options)
    if (study := paying_folder(Path(directory))) != Path(directory):
        from agirace.studies.api import paying_for_a_game

        with paying_for_a_game(study, Layer.of(options).options.budget) as budget:
            return player(*playing.take_up(directory, Layer.of(options | {"budget": budget})))
    return player(*playing.take_up(directory, Layer.of(options)))


def show(directory: Place) -> Run | Study | Search:
    """A stored run, study or shock search."""
    if kind_of(directory) == "search":
        from agirace.shocks.api import open_search

        return open_search(directory)
    if (Path(directory) / STUDY_FILE).is_file():
        from agirace.studies.api import open_study

        return open_study(directory)
    return Run.open(directory)


def fork(
    directory: Place,
    year: int,
    *,
    out: Place | None = None,
    moves: Mapping[str, Any] | None = None,
    messages: Sequence[Mapping[str, str]] = (),
    game_file: Place | None = None,
    plan: bool = False,
    player: Player = playing.play_out,
    **options: Any,
) -> Any:
    """Keep the years before `year` and play on. `moves` replace those labs' decisions; `messages` arrive at once.

    With `plan`, return the estimate and do nothing else.
    """
    from agirace.runs import estimate as estimating
    from agirace.runs.forking import fork_entries, plan_fork

    source = Run.open(directory)
    setup, access = plan_fork(source, year, layers_of(game_file, options), moves, messages)
    if plan:
        return estimating.estimate(estimating.planned_calls(setup, source.years[: year - setup.first_year]), access)
    journal = playing.start(setup, access, out, fork_entries(source, year, setup))
    if setup.scenario.events != source.setup.scenario.events:
        _warn_of_idle_events(setup, year)
    return player(journal, access)


def import_log(log: Place, *, world: Place, scenarios: Place, out: Place | None = None, set: Any = None) -> Recomputed:
    """Store a proof-of-concept log as a run. `difference` names the first figure that our rules do not reproduce."""
    from agirace.runs import importing

    return importing.import_log(log, world, scenarios, out, set)


def estimate(game_file: Place | None = None, **options: Any) -> dict[str, Any]:
    """The calls, tokens and dollars that `run` would need. Calls no model and needs no key."""
    from agirace.runs import estimate as estimating

    setup, access = configure(layers_of(game_file, options))
    return estimating.estimate(estimating.planned_calls(setup), access)


def check(game_file: Place | None = None, *, entrance: bool = False, **options: Any) -> dict[str, Any]:
    """Try each seat's model on its real prompts. With `entrance`, jurors that answer also sit the entrance test."""
    from agirace.runs.checking import check_models

    retry_for = {"retry_for": 10} if options.get("retry_for") is None else {}
    setup, access = configure(layers_of(game_file, options | retry_for))
    models = check_models(setup, access)
    found: dict[str, Any] = {"ok": all(model["ok"] for model in models), "models": models}
    if entrance and all(model["calls"] for model in models):
        from agirace.audits.judge_calibration import entrance_test

        left = access.budget and access.budget - sum(model["usd"] for model in models)
        found["entrance"] = entrance_test(setup, replace(access, budget=left))
        found["ok"] &= not any(juror.get("problem") for juror in found["entrance"])
    return found


def kind_of(directory: Place) -> str:
    """What wrote a folder. One that `rejudge` wrote is laid out as the run or the study that it judged."""
    kinds = {REJUDGE_FILE: "rejudge", SEARCH_FILE: "search", STUDY_FILE: "study"}
    return next((kind for file, kind in kinds.items() if (Path(directory) / file).is_file()), "run")


def _warn_of_idle_events(setup: Setup, first_year: int) -> None:
    for warning in setup.scenario.warnings(first_year, setup.last_year):
        warnings.warn(warning, stacklevel=3)
