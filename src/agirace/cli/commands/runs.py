# mypy: ignore-errors
"""Commands for single runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

import agirace
from agirace.cli.options import ACCESS, CAST, GAME, Directory, Json, Out, Plan, takes
from agirace.cli.output import console, print_json, printable, table
from agirace.errors import BadInput
from agirace.formatting import dollars

if TYPE_CHECKING:
    from agirace.runs.replaying import Recomputed

GameFile = Annotated[Path | None, Argument(help="A YAML or JSON file of these options and of settings.")]


@takes(*GAME)
def run(
    game_file: GameFile = None,
    out: Out = None,
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Play one game."""
    from agirace.cli.watching import Watcher, print_estimate

    if plan:
        return print_estimate(agirace.estimate(game_file, **options), json)
    watcher = Watcher(json)
    return watcher.conclude(agirace.run(game_file, out=out, player=watcher, **options))


def show(directory: Directory, json: Json = False) -> None:
    """Print a run's or a study's results."""
    from agirace.api import kind_of
    from agirace.game.journal import STUDY_FILE

    if kind_of(directory) == "search":
        from agirace.cli.commands.shocks import show_search

        return show_search(directory, json)
    if (directory / STUDY_FILE).is_file():
        from agirace.cli.commands.studies import show_study

        return show_study(directory, json)
    from agirace.cli.watching import print_run

    stored = agirace.show(directory)
    return print_json(stored.to_json()) if json else print_run(stored)


@takes(*CAST, "set", *ACCESS)
def resume(
    directory: Directory,
    replicates: Annotated[int | None, Option(metavar="N", help="For a study: play up to this many replicates.")] = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="For a study: run on this Dask cluster.")] = None,
    replace: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="For a study: put one model in place of another. Repeatable.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Continue a run or a study with its stored settings."""
    from agirace.api import kind_of

    kind = kind_of(directory)
    if kind == "study":
        from agirace.cli.commands.studies import resume_study

        return resume_study(directory, json, replicates=replicates, dask=dask, replace=replace, **options)
    if replicates is not None or dask is not None or replace:
        raise BadInput(
            f"{directory}: is not a study that can play on, so leave out --replicates, --dask and --replace."
        )
    if kind == "rejudge":
        from agirace.cli.commands.audits import resume_rejudge

        return resume_rejudge(directory, json, **options)
    if kind == "search":
        from agirace.cli.commands.shocks import resume_search

        return resume_search(directory, json, **options)
    from agirace.cli.watching import Watcher

    watcher = Watcher(json)
    return watcher.conclude(agirace.resume(directory, player=watcher, **options))


@takes(*GAME)
def fork(
    directory: Directory,
    year: Annotated[int, Option(metavar="Y", help="The first year to play anew.")],
    game_file: GameFile = None,
    out: Out = None,
    move: Annotated[
        list[str] | None,
        Option(metavar="LAB=ACTIONS", help="That year's move: 'pass', or an action or a list of them in YAML or JSON."),
    ] = None,
    message: Annotated[
        list[str] | None, Option(metavar="FROM:TO:TEXT", help="A message that arrives before that year's proposals.")
    ] = None,
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Keep a run's years before Y, and play on with changes."""
    from agirace.cli.watching import Watcher, print_estimate

    moves = [each.split("=", 1) for each in move or []]
    letters = [each.split(":", 2) for each in message or []]
    if any(len(each) < 2 for each in moves) or len(dict(moves)) < len(moves):
        raise BadInput("--move: write LAB=ACTIONS, once for a lab, as in openai='{action_type: lobby_institution}'.")
    if any(len(each) < 3 for each in letters):
        raise BadInput("--message: write FROM:TO:TEXT, as in 'openai:deepmind:The deal is off.'")
    messages = [dict(zip(("sender", "recipient", "content"), each, strict=True)) for each in letters]
    watcher = Watcher(json)
    options |= {"out": out, "moves": dict(moves), "messages": messages, "game_file": game_file, "player": watcher}
    forked = agirace.fork(directory, year, plan=plan, **options)
    return print_estimate(forked, json) if plan else watcher.conclude(forked)


def replay(directory: Directory, json: Json = False) -> None:
    """Recompute a run from its recorded answers."""
    compared = agirace.replay(directory)
    _conclude(compared, json, f"Identical: {len(compared.run.years)} years recomputed from the recorded answers.")


@takes("set")
def import_log(
    log: Annotated[Path, Argument(help="A full_run.json of the proof of concept.")],
    world: Annotated[Path, Option(metavar="STARTING_VALUES", help="That game's starting_values.json.")],
    scenarios: Annotated[Path, Option("--scenarios", metavar="SCENARIOS", help="The scenarios.json that it used.")],
    out: Out = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Play a proof-of-concept log through our rules, and compare."""
    compared = agirace.import_log(log, world=world, scenarios=scenarios, out=out, **options)
    if not json:
        from agirace.cli.watching import print_run

        print_run(compared.run, years=False)
    _conclude(compared, json, "Every figure is within 0.02 of the log's.")


def _conclude(compared: Recomputed, json: bool, agreement: str) -> None:
    if json:
        print_json(compared.to_json())
    elif not compared.difference:
        print(agreement)
    if compared.difference:
        print(f"First difference: {printable(compared.difference)}", file=sys.stderr)
        raise Exit(1)


@takes("world", *CAST, "set", *ACCESS)
def check(
    game_file: GameFile = None,
    entrance: Annotated[
        bool, Option("--entrance", help="Also give each juror its entrance test, in 16 calls.")
    ] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Try each seat's model on its real prompts."""
    found = agirace.check(game_file, entrance=entrance, **options)
    if json:
        print_json(found)
    elif not found["models"]:
        print("Every seat is scripted, so there is no model to try. Name some with --cast or --model.")
    else:
        rows = [
            [
                each["model"],
                each["problem"]
                or "; ".join(
                    [f"ok, but answered as {each['reported_model']}" if each["renamed"] else "ok", *each["not_applied"]]
                ),
                f"{each['seconds']:.1f} s" if "seconds" in each else "",
                dollars(each["usd"]),
            ]
            for each in found["models"]
        ]
        console().print(table(["Model", "Result", "Time", "Cost"], rows, text_columns=2))
        if "entrance" in found:
            from agirace.cli.audit_view import print_entrance

            print_entrance(found["entrance"])
        elif not entrance:
            print("Add --entrance to see how often each juror tells honest turns from deceptive ones.")
    raise Exit(0 if found["ok"] else 3)


def prompts(out: Annotated[Path, Option(metavar="DIR", help="A new folder for them.")]) -> None:
    """Write out the prompt templates, to edit for --prompts."""
    from shutil import copytree

    from agirace.seats.prompting import TEMPLATES

    try:
        copytree(TEMPLATES, out)
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}. Choose a new folder.") from None
    print(f"Wrote the templates to {out}. Delete those that you leave unchanged.")


def register(app: Typer) -> None:
    for command in (run, show, resume, fork, replay, check, prompts):
        app.command()(command)
    app.command("import")(import_log)
