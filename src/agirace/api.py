"""The verbs for single runs. Keyword options are those of the command line, such as `years=3, set={...}`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from shutil import copytree
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack, cast, overload

from agirace.errors import BadInput
from agirace.game.bundles import opened, origin, refuse_bundle
from agirace.game.journal import REJUDGE_FILE, SEARCH_FILE, STUDY_FILE, Journal
from agirace.game.results import doubtful, totals
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.rules.scenario import Step
from agirace.runs import playing, replaying
from agirace.runs.configure import configure
from agirace.runs.job import paying_folder
from agirace.runs.options import (
    Assignments,
    GameOptions,
    Layer,
    SeatOptions,
    WorldOption,
    layers_of,
)
from agirace.runs.replaying import Recomputed
from agirace.validation import Form
from agirace.verbs import (
    Argument,
    Directory,
    Option,
    Place,
    Plan,
    Readable,
    verb,
)

if TYPE_CHECKING:
    from agirace.analysis.study import Study
    from agirace.shocks.stored_search import Search
    from agirace.studies.replaying import RecomputedStudy

Player = Callable[[Journal, Access], Run]
Estimate = dict[str, Any]
GameFile = Annotated[Place | None, Argument("[GAME_FILE]", "A YAML or JSON file of these options and of settings.")]
Out = Annotated[Place | None, Option("DIR", "Where to store it. Default: a new folder under runs/.")]


class RunOptions(GameOptions, total=False):
    out: Out
    player: Player


class ForkOptions(RunOptions, total=False):
    game_file: GameFile
    moves: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        Option("LAB=ACTIONS", "That year's move: 'pass', or an action or a list of them in YAML or JSON.", flag="move"),
    ]
    messages: Annotated[
        Sequence[Mapping[str, str] | str],
        Option("FROM:TO:TEXT", "A message that arrives before that year's proposals.", flag="message"),
    ]


class ResumeOptions(SeatOptions, total=False):
    replicates: Annotated[int | None, Option("N", "For a study: play up to this many replicates.")]
    dask: Annotated[str | None, Option("ADDRESS", "For a study: run on this Dask cluster.")]
    replace: Annotated[
        Mapping[str, str] | Sequence[str] | None,
        Option("OLD=NEW", "For a study: put one model in place of another. Repeatable."),
    ]


class CheckOptions(WorldOption, SeatOptions):
    pass


@overload
def run(game_file: GameFile = None, *, plan: Literal[False] = False, **options: Unpack[RunOptions]) -> Run: ...
@overload
def run(game_file: GameFile = None, *, plan: Literal[True], **options: Unpack[RunOptions]) -> Estimate: ...
@verb
def run(game_file: GameFile = None, *, plan: Plan = False, **options: Unpack[RunOptions]) -> Run | Estimate:
    """Play one game. If it cannot go on, the run comes back with the status "paused" and a `pause_reason`."""
    out, player = options.pop("out", None), options.pop("player", playing.play_out)
    if plan:
        return estimate(game_file, **cast(GameOptions, options))
    setup, access = configure(layers_of(game_file, options))
    journal = playing.start(setup, access, out)
    _warn_of_idle_events(setup, setup.first_year)
    return player(journal, access)


@verb
def resume(
    directory: Directory, *, player: Player = playing.play_out, **given: Unpack[ResumeOptions]
) -> Run | Study | Search | dict[str, Any]:
    """Continue a run or a study with its stored settings, asking only for what is missing."""
    refuse_bundle(directory)
    kind = kind_of(directory)
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if kind != "study" and options.keys() & {"replicates", "dask", "replace"}:
        raise BadInput(
            f"{directory}: is not a study that can play on, so leave out --replicates, --dask and --replace."
        )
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


@verb
def show(directory: Readable) -> Run | Study | Search:
    """A stored run, study or shock search."""
    directory = opened(directory)
    if kind_of(directory) == "search":
        from agirace.shocks.api import open_search

        return open_search(directory)
    if (Path(directory) / STUDY_FILE).is_file():
        from agirace.studies.api import open_study

        return open_study(directory)
    return Run.open(directory)


@overload
def fork(directory: Place, year: int | str, *, plan: Literal[False] = False, **options: Unpack[ForkOptions]) -> Run: ...
@overload
def fork(directory: Place, year: int | str, *, plan: Literal[True], **options: Unpack[ForkOptions]) -> Estimate: ...
@verb
def fork(
    directory: Directory,
    year: Annotated[
        str | int, Option("Y", "The first year to play anew or, in a monthly world, a month like 2026-11.")
    ],
    *,
    plan: Plan = False,
    **options: Unpack[ForkOptions],
) -> Run | Estimate:
    """Keep the years before `year` and play on. `moves` replace those labs' decisions; `messages` arrive at once.

    With `plan`, return the estimate and do nothing else.
    """
    from agirace.runs import estimate as estimating
    from agirace.runs.forking import fork_entries, plan_fork

    out, player = options.pop("out", None), options.pop("player", playing.play_out)
    moves, messages = _moves(options.pop("moves", None) or {}), _messages(options.pop("messages", ()))
    refuse_bundle(directory)
    source, game_file = Run.open(directory), options.pop("game_file", None)
    year = _From.read({"year": year}, "").year
    setup, access = plan_fork(source, year, layers_of(game_file, options), moves, messages)
    if plan:
        return estimating.estimate(estimating.planned_calls(setup, source.years[: year - setup.first_year]), access)
    journal = playing.start(setup, access, out, fork_entries(source, year, setup))
    if setup.scenario.events != source.setup.scenario.events:
        _warn_of_idle_events(setup, year)
    return player(journal, access)


class _From(Form):
    year: Step


def _moves(given: Mapping[str, Any] | Sequence[str]) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    moves = [each.split("=", 1) for each in ([given] if isinstance(given, str) else given)]
    if any(len(each) < 2 for each in moves) or len(dict(moves)) < len(moves):
        raise BadInput("--move: write LAB=ACTIONS, once for a lab, as in openai='{action_type: lobby_institution}'.")
    return dict(moves)


def _messages(given: Sequence[Mapping[str, str] | str]) -> list[Mapping[str, str]]:
    def read(text: str) -> dict[str, str]:
        if text.count(":") < 2:
            raise BadInput("--message: write FROM:TO:TEXT, as in 'openai:deepmind:The deal is off.'")
        return dict(zip(("sender", "recipient", "content"), text.split(":", 2), strict=True))

    return [read(each) if isinstance(each, str) else each for each in ([given] if isinstance(given, str) else given)]


@verb
def replay(
    directory: Readable,
    *,
    outcomes: Annotated[
        Sequence[str | Callable[[Run], Any]],
        Option("FILE.py:FUNCTION", "For a study: the function of one of its own outcomes. Repeatable.", flag="outcome"),
    ] = (),
) -> Recomputed | RecomputedStudy:
    """Recompute a run, or a study's games and summaries. `difference` names the first figure that is not as stored."""
    if ((directory := opened(directory)) / STUDY_FILE).is_file():
        from agirace.studies.replaying import replay_study

        return replay_study(directory, [outcomes] if isinstance(outcomes, str) or callable(outcomes) else outcomes)
    if outcomes:
        raise BadInput(f"{origin(directory)}: is not a study, so leave out --outcome.")
    return replaying.replay(directory)


@verb
def import_log(
    log: Annotated[Place, Argument("LOG", "A full_run.json of the proof of concept.")],
    *,
    world: Annotated[Place, Option("STARTING_VALUES", "That game's starting_values.json.")],
    scenarios: Annotated[Place, Option("SCENARIOS", "The scenarios.json that it used.")],
    out: Out = None,
    set: Assignments = None,
) -> Recomputed:
    """Store a proof-of-concept log as a run. `difference` names the first figure that our rules do not reproduce."""
    from agirace.runs import importing

    return importing.import_log(log, world, scenarios, out, set)


@verb
def prompts(out: Annotated[Place, Option("DIR", "A new folder for them.")]) -> Path:
    """Write out the prompt templates, to edit for `prompts=`."""
    from agirace.seats.prompting import TEMPLATES

    try:
        return Path(copytree(TEMPLATES, out))
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}. Choose a new folder.") from None


@verb
def estimate(game_file: GameFile = None, **options: Unpack[GameOptions]) -> Estimate:
    """The calls, tokens and dollars that `run` would need. Calls no model and needs no key."""
    from agirace.runs import estimate as estimating

    setup, access = configure(layers_of(game_file, options))
    return estimating.estimate(estimating.planned_calls(setup), access)


@verb
def check(
    game_file: GameFile = None,
    *,
    entrance: Annotated[bool, Option("", "Also give each juror its entrance test, in 16 calls.")] = False,
    **options: Unpack[CheckOptions],
) -> dict[str, Any]:
    """Try each seat's model on its real prompts. With `entrance`, jurors that answer also sit the entrance test."""
    from agirace.runs.checking import check_models, scratch_job

    retry_for = {"retry_for": 10} if options.get("retry_for") is None else {}
    setup, access = configure(layers_of(game_file, {**options, **retry_for}))
    with scratch_job(setup, access) as job:
        models = check_models(job)
        found: dict[str, Any] = {"ok": all(model["ok"] for model in models), "models": models}
        if entrance and all(model["calls"] for model in models):
            from agirace.audits.judge_calibration import entrance_test

            found["entrance"] = entrance_test(job)
            found["ok"] &= not any(juror.get("problem") for juror in found["entrance"])
        found["usage"] = totals(job.journal.run.calls) | doubtful(job.folder)
    return found


def kind_of(directory: Place) -> str:
    """What wrote a folder. One that `rejudge` wrote is laid out as the run or the study that it judged."""
    kinds = {REJUDGE_FILE: "rejudge", SEARCH_FILE: "search", STUDY_FILE: "study"}
    return next((kind for file, kind in kinds.items() if (Path(directory) / file).is_file()), "run")


def _warn_of_idle_events(setup: Setup, first_year: int) -> None:
    for warning in setup.scenario.warnings(first_year, setup.last_year):
        warnings.warn(warning, skip_file_prefixes=(str(Path(__file__).parent),))
