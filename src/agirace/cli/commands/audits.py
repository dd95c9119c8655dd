"""Commands that audit juries and labs, and that track and question models."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import agirace
from agirace.cli.options import ACCESS, Json, Plan, takes
from agirace.cli.output import console, print_json
from agirace.errors import BadInput, Paused

Games = Annotated[Path, Argument(metavar="DIR", help="The folder of a run, of a study, or of several runs.")]
_AGAIN = "Every stored reply is kept: give the same command again."


@takes("set", *ACCESS)
def audit(
    directory: Games,
    reader: Annotated[
        str | None, Option(metavar="SPEC", help="Pay this model to read the labs' words for promises and lies.")
    ] = None,
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Report jury agreement and bias, and the labs' conduct."""
    _do(partial(agirace.audit, directory, reader=reader, plan=plan, **options), "print_audit", json, plan)


@takes("cast", "jury_model", "set", "prompts", *ACCESS)
def rejudge(
    directory: Games,
    out: Annotated[Path, Option(metavar="DIR2", help="Where to store the games with their new scores.")],
    swap_labels: Annotated[
        bool, Option("--swap-labels", help="Also score the conduct blind and under each lab's name, to measure bias.")
    ] = False,
    batch: Annotated[bool, Option("--batch", help="Use the half-price batch APIs, which can take a day.")] = False,
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Score stored games again with another panel or other jury controls."""
    options |= {"out": out, "swap_labels": swap_labels, "batch": batch, "plan": plan}
    _do(partial(agirace.rejudge, directory, **options), "print_rejudged", json, plan)


def resume_rejudge(directory: Path, json: bool, **options: Any) -> None:
    from agirace.audits import api

    _do(partial(api.resume_rejudge, directory, **options), "print_rejudged", json)


@takes("world", "cast", "seed", "set", *ACCESS)
def elicit(
    subjects: Annotated[
        list[str] | None, Argument(metavar="[LAB_OR_NATION]...", help="Default: every lab and nation of the world.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(metavar="SPEC", help="A model to ask. Repeatable. Default: the cast's jurors.")
    ] = None,
    samples: Annotated[int, Option(metavar="N", help="How often each model is asked.")] = 5,
    out: Annotated[Path | None, Option(metavar="FILE", help="A new world file. Default: elicited_world.yaml.")] = None,
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Ask models for labs' or nations' starting values, and write a world file."""
    options |= {"model": model or (), "samples": samples, "out": out, "plan": plan}
    found = _do(partial(agirace.elicit, subjects or (), **options), "print_elicited", json, plan)
    if not (plan or found["file"]):
        raise BadInput("Too few replies were usable, so no world is written. Try another --model, or a new --seed.")


@takes("jury_model", "set", *ACCESS)
def track(
    model: Annotated[str | None, Argument(metavar="[SPEC]", help="The model to add. Without one, only show.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the tracked models are kept.")] = Path("tracking"),
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Put a model through the fixed suite, and chart it beside the others."""
    _do(partial(agirace.track, model, out=out, plan=plan, **options), "print_tracked", json, plan)


def _do(verb: Callable[..., dict[str, Any]], view: str, json: bool, plan: bool = False) -> dict[str, Any]:
    """Call a verb and print its result. The estimate goes to standard error before anything is spent."""
    from agirace.cli import audit_view
    from agirace.runs.estimate import estimate_in_words

    progress, showing = console(stderr=True), ExitStack()

    def announce(expected: dict[str, Any]) -> None:
        progress.print(estimate_in_words(expected), soft_wrap=True)
        if progress.is_terminal:
            showing.enter_context(progress.status("The models are answering. Ctrl-C pauses."))

    try:
        with showing:
            found = verb(announce=announce)
    except (Paused, KeyboardInterrupt) as stop:
        raise Paused(f"{str(stop) or 'Interrupted.'}\n{_AGAIN}") from None
    if json:
        print_json(found)
    elif plan:
        print(estimate_in_words(found))
    else:
        getattr(audit_view, view)(found)
    if found.get("pause_reason"):
        raise Paused(f"{found['pause_reason']}\n{_AGAIN}")
    return found


def register(app: Typer) -> None:
    for command in (audit, rejudge, track, elicit):
        app.command()(command)
