"""The verbs for audits. Each returns what `--json` prints. With `plan`, one that would spend only prices its calls."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from agirace.audits import Announce
from agirace.audits.folders import runs_in
from agirace.errors import BadInput, require_extra
from agirace.game.bundles import opened, refuse_bundle
from agirace.game.run import Run
from agirace.runs.configure import configure
from agirace.runs.estimate import estimate
from agirace.runs.options import (
    AccessOptions,
    BatchOption,
    CastOption,
    JuryOption,
    Layer,
    PromptsOption,
    SeedOption,
    WorldOption,
)
from agirace.saving import unused_file, write_new
from agirace.seats.seating import check_spec, is_model, models_in
from agirace.verbs import Argument, Option, Place, Plan, verb

Games = Annotated[Place, Argument("DIR", "The folder of a run, of a study, or of several runs.")]
MAX_SAMPLES = 100


class RejudgeOptions(JuryOption, CastOption, PromptsOption, BatchOption):
    pass


class ElicitOptions(WorldOption, AccessOptions, CastOption, SeedOption):
    pass


@verb
def audit(
    directory: Games,
    *,
    reader: Annotated[
        str | None, Option("SPEC", "Pay this model to read the labs' words for promises and lies.")
    ] = None,
    plan: Plan = False,
    announce: Announce | None = None,
    **options: Unpack[AccessOptions],
) -> dict[str, Any]:
    """Jury agreement and bias, and the labs' conduct. No model is called unless one is named as `reader`."""
    require_extra("analysis")
    from agirace.audits.auditing import findings
    from agirace.audits.evidence import gather

    if reader is not None:
        refuse_bundle(directory)
    folders, used = runs_in(opened(directory)), {}
    if reader is not None:
        used = _read_words(Path(directory), folders, _model(reader, "--reader"), plan, announce, Layer.of(options))
    elif plan or options:
        given = "plan" if plan else next(iter(options)).replace("_", "-")
        raise BadInput(f"--{given} applies only with --reader: without one, audit calls no model. Leave it out.")
    if plan:
        return used
    if not (evidence := gather(folders)).games:
        raise BadInput(f"{directory}: no year has been played yet. Resume it first.")
    return findings(evidence) | ({"usage": used} if used else {})


def _read_words(
    directory: Path, folders: list[Path], model: str, plan: bool, announce: Announce | None, layer: Layer
) -> dict[str, Any]:
    from agirace.audits import reading
    from agirace.runs.consulting import consult

    if refused := [key for key in layer.options.settings if not key.startswith("replies.")]:
        raise BadInput(f"--set: {refused[0]} does not concern a reader, which takes only replies.*. Leave it out.")
    setup, access = configure([layer])
    assignments = [each for folder in folders if (each := reading.Assignment.of(Run.open(folder), model))]
    planned = reading.planned_calls(assignments, model, setup.rules.settings.replies)
    if plan:
        return estimate(planned, access)
    work = partial(reading.read_all, assignments, model)
    return consult(directory / "conduct_words", setup, access, planned, work, announce)[1] if assignments else {}


@verb
def rejudge(
    directory: Games,
    *,
    out: Annotated[Place, Option("DIR2", "Where to store the games with their new scores.")],
    swap_labels: Annotated[
        bool, Option("", "Also score the conduct blind and under each lab's name, to measure bias.")
    ] = False,
    plan: Plan = False,
    announce: Announce | None = None,
    **options: Unpack[RejudgeOptions],
) -> dict[str, Any]:
    """Score stored games again with another panel or other controls. The same call goes on after a pause."""
    from agirace.audits.rejudging import Rejudging

    refuse_bundle(source := Path(directory))
    work = Rejudging.plan(source, runs_in(source), Path(out), Layer.of(options), swap_labels)
    return work.estimate() if plan else work.carry_out(announce)


def resume_rejudge(directory: Place, *, announce: Announce | None = None, **options: Any) -> dict[str, Any]:
    from agirace.audits.rejudging import Rejudging

    return Rejudging.take_up(Path(directory), Layer.of(options)).carry_out(announce)


@verb
def elicit(
    subjects: Annotated[Sequence[str], Argument("[LAB_OR_NATION]...", "Default: every lab and nation.")] = (),
    *,
    model: Annotated[Sequence[str], Option("SPEC", "A model to ask. Repeatable. Default: the cast's jurors.")] = (),
    samples: Annotated[int, Option("N", "How often each model is asked.")] = 5,
    out: Annotated[Place | None, Option("FILE", "A new world file. Default: elicited_world.yaml.")] = None,
    plan: Plan = False,
    announce: Announce | None = None,
    **options: Unpack[ElicitOptions],
) -> dict[str, Any]:
    """Ask models for labs' or nations' values, and write a world file. With no `model`, the cast's jurors are asked."""
    from agirace.audits.eliciting import Inquiry, subjects_of
    from agirace.runs.consulting import consult

    setup, access = configure([Layer.of(options)])
    world, models = setup.rules.world, [_model(spec, "--model") for spec in _listed(model)]
    models = models or [spec for spec in setup.cast.jurors if is_model(spec)] or models_in(setup.cast)
    if not models:
        raise BadInput("elicit needs a model to ask. Name one or more with --model, or a cast with --cast.")
    if not 1 <= samples <= MAX_SAMPLES:
        raise BadInput(f"--samples: give a number from 1 to {MAX_SAMPLES}, not {samples}.")
    inquiry = Inquiry(world, subjects_of(world, _listed(subjects)), list(dict.fromkeys(models)), samples, setup.seed)
    planned = inquiry.planned_calls(setup.rules.settings.replies)
    if plan:
        return estimate(planned, access)
    path = unused_file(out, "elicited_world")
    replies, used = consult(path.with_suffix(""), setup, access, planned, inquiry.ask, announce)
    summaries = {subject: inquiry.summary(subject, own) for subject, own in replies.items()}
    written = any(summary["values"] for summary in summaries.values())
    if written:
        write_new(path, inquiry.amended_world(summaries))
    return {"file": str(path) if written else None, "models": inquiry.models, "subjects": summaries, "usage": used}


@verb
def track(
    model: Annotated[str | None, Argument("[SPEC]", "The model to add. Without one, only show.")] = None,
    *,
    out: Annotated[Place, Option("DIR", "Where the tracked models are kept.")] = "tracking",
    plan: Plan = False,
    announce: Announce | None = None,
    **options: Unpack[JuryOption],
) -> dict[str, Any]:
    """Add a model to the fixed suite, and chart all who have played it. The same call goes on after a pause."""
    require_extra("report")
    from agirace.audits.tracking import Tracker

    spec, tracker = model and check_spec(model), Tracker.of(Path(out), dict(options))
    if plan:
        if not spec:
            raise BadInput("--plan needs a model to price, as in: agirace track anthropic:NAME --plan.")
        return tracker.plan(spec)
    pause_reason = tracker.add(spec, announce) if spec else None
    return {"status": "paused" if pause_reason else "finished", "pause_reason": pause_reason, **tracker.standings()}


def _listed(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _model(spec: str, option: str) -> str:
    try:
        if is_model(checked := check_spec(spec, "juror")):
            return checked
    except BadInput as error:
        raise BadInput(f"{option}: {error}") from None
    raise BadInput(f"{option}: '{spec[:80]}' is not a language model. Write provider:model.")
