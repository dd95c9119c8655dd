"""The verbs for studies. Keyword options are those of `run`, such as `cast="frontier", budget=50`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace as replace_access
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Unpack, overload

from msgspec.structs import replace as replace_fields

from agirace.analysis.design import Design, Game
from agirace.analysis.study import Study
from agirace.analysis.summaries import Summariser, Summary, bills_in, keep, read_summaries
from agirace.errors import BadInput, require_extra
from agirace.game.bundles import refuse_bundle
from agirace.game.journal import STUDY_FILE, Journal, new_folder
from agirace.game.journal_file import has_journal
from agirace.game.run import Run
from agirace.game.setup import Cast
from agirace.models.calls import Access
from agirace.runs import fingerprints
from agirace.runs.configure import trusted
from agirace.runs.job import Job, spent_on
from agirace.runs.options import COMMAND_LINE, BatchOption, GameOptions, Layer
from agirace.runs.playing import RUNS, check_playable, play_out
from agirace.runs.workers import Pool
from agirace.seats.seating import is_model
from agirace.studies import amending, own_outcomes, planning, stand_ins
from agirace.studies.designing import Pairs, design_study, model_pairs
from agirace.studies.plugins import MEASURE, OUTCOME, refuse_changed, study_fingerprints
from agirace.studies.runner import WRITER, StudyRunner, Watch
from agirace.studies.study_file import StudyFile
from agirace.verbs import Argument, Option, Place, Plan, verb

__all__ = ["Study", "measure", "open_study", "resume_study", "study"]

Watcher = Callable[[Path, Design], Watch]
StudySource = Annotated[
    str | Path | Mapping[str, Any],
    Argument("[FILE_OR_NAME]", "A study file, or a ready-made study. The command lists those if it is left out."),
]


class StudyOptions(GameOptions, BatchOption, total=False):
    out: Annotated[Place | None, Option("DIR", "Where to store it. Default: a new folder under runs/.")]
    replicates: Annotated[int | None, Option("N", "Games in each arm, in place of the file's.")]
    outcomes: Annotated[
        Sequence[str | own_outcomes.Function] | own_outcomes.Function | None,
        Option("NAME", "An outcome or FILE.py:FUNCTION, in place of the file's. Repeatable.", flag="outcome"),
    ]
    older: Annotated[Pairs, Option("NEW=OLD", "For newer_models: a model's predecessor. Repeatable.")]
    dask: Annotated[str | None, Option("ADDRESS", "Run on this Dask cluster.")]
    watcher: Watcher | None


@overload
def study(file: StudySource, *, plan: Literal[False] = False, **options: Unpack[StudyOptions]) -> Study: ...
@overload
def study(file: StudySource, *, plan: Literal[True], **options: Unpack[StudyOptions]) -> dict[str, Any]: ...
@verb
def study(file: StudySource, *, plan: Plan = False, **options: Unpack[StudyOptions]) -> Study | dict[str, Any]:
    """Play a study from a file, a ready-made one's name or a mapping, and return it, finished or paused.

    `outcomes` replace the file's, and may be functions of a Run. With `plan`, return a dict and do nothing else.
    """
    require_extra("analysis")
    out, dask, watcher = options.pop("out", None), options.pop("dask", None), options.pop("watcher", None)
    replicates, outcomes = options.pop("replicates", None), options.pop("outcomes", None)
    older = options.pop("older", None)
    design, functions = design_study(file, options, replicates=replicates, outcomes=outcomes, older=older)
    if plan:
        return planning.plan(design)
    design.plugins = study_fingerprints(design)
    _try_out(design, functions)
    with ExitStack() as held:
        pool = _ready(Path(out) if out else RUNS, design, dask, held)
        directory = Path(out) if out else new_folder(RUNS, design.name)
        job = held.enter_context(Job.hold(directory))
        if has_journal(directory) or (directory / STUDY_FILE).exists() or (directory / "games").exists():
            raise BadInput(f"{directory}: already holds a run or a study. Resume it, or choose another --out.")
        return StudyRunner(job, design, pool, watcher and watcher(directory, design)).play(functions)


def open_study(directory: Place) -> Study:
    return Study(Path(directory))


def resume_study(
    directory: Place,
    *,
    replicates: int | None = None,
    dask: str | None = None,
    replace: Pairs = None,
    watcher: Watcher | None = None,
    **options: Any,
) -> Study:
    """Play what is missing. `replace` puts one model in place of another, in every arm and seat."""
    require_extra("analysis")
    directory = Path(directory)
    with _take_up(directory) as (job, stored):
        design = stored.design
        amending.amend(design, Layer.of(options), replicates, model_pairs(replace, "--replace"))
        design.plugins |= refuse_changed(directory, design)
        # Refuses a budget that cannot be kept, before it is stored.
        spent_on(bills_in(stored.summaries.values()), design.access)
        del stored.summaries  # the runner reads them anew
        pool = _ready(directory, design, dask, job.closing) if design.finished < design.size else Pool()
        functions = own_outcomes.unchanged_functions(design)
        return StudyRunner(job, design, pool, watcher and watcher(directory, design)).play(functions)


@contextmanager
def paying_for_a_game(directory: Path, budget: float | None) -> Iterator[float | None]:
    """Hold a study while one of its games is played by itself, and give the cap on the whole of it."""
    with _take_up(directory) as (job, stored):
        access = trusted(stored.design.access)
        access = access if budget is None else replace_access(access, budget=budget)
        job.connect(access, bills_in(stored.summaries.values()))
        yield access.budget


@verb
def measure(
    directory: Annotated[Place, Argument("DIR", "A study's folder.")],
    *outcomes: Annotated[str | own_outcomes.Function, Argument("OUTCOME...", "Names, or FILE.py:FUNCTION.")],
) -> Study:
    """Add outcomes to a stored study, by name or as functions of a Run. No game is played."""
    require_extra("analysis")
    directory = Path(directory)
    with _take_up(directory) as (_, stored):
        design = stored.design
        written = StudyFile.read({"outcomes": list(outcomes)}, COMMAND_LINE).outcomes
        names, own = own_outcomes.read_outcomes(written, [arm.playable for arm in design.arms], Path(), COMMAND_LINE)
        if added := [name for name in names if name not in design.outcomes]:
            amending.record(design, "outcomes", f"these outcomes were added: {', '.join(added)}")
        earlier = design.own_outcomes
        if changed := [name for name, (origin, _) in own.items() if earlier.get(name, origin).sha256 != origin.sha256]:
            amending.record(design, "outcomes", f"these outcomes were defined anew: {', '.join(changed)}")
        design.outcomes += added
        design.own_outcomes |= {name: origin for name, (origin, _) in own.items()}
        summaries = read_summaries(directory, design, writer=WRITER).values()
        _follow_edits(directory, design, summaries, own)
        own_outcomes.measure(directory, summaries, {name: each for name, (_, each) in own.items()}, WRITER, again=True)
        design.save(directory)
        stand_ins.keep_effects(measured := Study(directory, design))
    return measured


def _follow_edits(directory: Path, design: Design, summaries: Iterable[Summary], own: Iterable[str]) -> None:
    """Where a plug-in's measure has changed, measure every game anew. Fingerprint the measures, and `own` outcomes."""
    named = (MEASURE, *(f"{OUTCOME} `{name}`" for name in own))
    current = {name: files for name, files in study_fingerprints(design).items() if name.startswith(named)}
    if edited := [name for name in fingerprints.changed(design.plugins, current) if name.startswith(MEASURE)]:
        amending.record(design, "outcomes", f"these were defined anew: {', '.join(edited)}")
        summarise = Summariser(design)
        for each in summaries:
            anew = summarise(each.game, Run.open(each.game.folder(directory)), each.size)
            each.values, each.series, each.by_lab = each.values | anew.values, anew.series, anew.by_lab
        keep(directory, WRITER, summaries)
    design.plugins |= current


@contextmanager
def _take_up(directory: Path) -> Iterator[tuple[Job, Study]]:
    refuse_bundle(directory)
    with Job.hold(directory) if (directory / STUDY_FILE).is_file() else Job(directory) as job:
        stored = Study(directory)
        stored.design.finished = stored.finished
        yield job, stored


def _ready(directory: Path, design: Design, dask: str | None, held: ExitStack) -> Pool:
    """Refuse what would stop the games. On a cluster it is the workers that need the keys."""
    specs = [spec for spec in design.players if not (dask and is_model(spec))]
    check_playable(replace_fields(design.arms[0].playable, cast=Cast({}, specs)), design.access)
    if dask is None:
        return Pool()
    require_extra("dask")
    from agirace.studies.cluster import Cluster

    cluster = held.enter_context(closing(Cluster(dask)))
    cluster.check(directory, design)
    return cluster


def _try_out(design: Design, functions: Mapping[str, own_outcomes.Function]) -> None:
    """A function that fails should do so on a scripted game, before the real ones are paid for."""
    if functions:
        setup = design.setup_of(Game(1, 0))
        with TemporaryDirectory(prefix="scripted-trial-") as scratch:
            run = play_out(Journal.create(Path(scratch), replace_fields(setup, cast=setup.cast.scripted())), Access())
            for name, function in functions.items():
                own_outcomes.apply(name, function, run)
