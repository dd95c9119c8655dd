# mypy: ignore-errors
"""Commands for shocks: the catalogue, drafting from the news, and the search."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from agirace.cli.options import ACCESS, CAST, GAME, Json, Plan, takes
from agirace.cli.output import print_json
from agirace.errors import BadInput

ScenarioOut = Annotated[
    Path | None, Option(metavar="FILE_OR_DIR", help="A new .yaml or .json file, or a folder for it. Default: here.")
]


@takes("world", "set")
def list_shocks(json: Json = False, **options: Any) -> None:
    """Show the ready-made shocks, and what each shifts in a world."""
    from agirace.cli.shocks_view import print_catalogue
    from agirace.shocks import api

    shocks = api.list_shocks(**options)
    print_json({"shocks": shocks}) if json else print_catalogue(shocks)


@takes("world", "scenario", "set")
def make(
    shocks: Annotated[list[str], Argument(metavar="SHOCK...", help="Names from `agirace shocks list`.")],
    target: Annotated[str, Option(metavar="NAME", help="A nation or lab, all, or trigger: who meets --when.")] = "all",
    size: Annotated[float, Option(metavar="0-1", help="1 is the most severe.")] = 0.5,
    year: Annotated[int | None, Option(metavar="Y", help="Its year, or its first. Default: the second.")] = None,
    chance: Annotated[float | None, Option(metavar="0-1", help="Its chance in each year.")] = None,
    when: Annotated[str | None, Option(metavar="CONDITION", help="Such as 'compute_share>=0.6'.")] = None,
    until: Annotated[int | None, Option(metavar="Y", help="The last year in which it can fire.")] = None,
    repeats: Annotated[bool, Option("--repeats", help="Let it fire in more than one year.")] = False,
    out: ScenarioOut = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a scenario of ready-made shocks, added to the events of --scenario. Needs no model."""
    from agirace.cli.shocks_view import print_scenario
    from agirace.shocks.api import make_shocks

    timing = {"year": year, "chance": chance, "when": when, "until": until, "repeats": repeats}
    made = make_shocks(*shocks, out=out, target=target, size=size, **(options | timing))
    print_json(made) if json else print_scenario(made)


@takes("world", *CAST, "years", "seed", "set", *ACCESS)
def draft(
    sources: Annotated[list[str], Argument(metavar="FILE_OR_URL...", help="Text, Markdown, HTML, RSS or Atom.")],
    out: ScenarioOut = None,
    events: Annotated[int, Option(metavar="N", help="The most events to keep.")] = 6,
    min_plausibility: Annotated[float, Option(metavar="0-100", help="The least rating that keeps an event.")] = 50,
    plan: Plan = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Have a model (--model) draft a scenario from news, and a jury rate it."""
    from agirace.cli.shocks_view import print_draft
    from agirace.cli.watching import announce, print_estimate
    from agirace.shocks.api import draft_shocks

    options |= {"events": events, "min_plausibility": min_plausibility, "plan": plan, "announce": announce}
    drafted = draft_shocks(sources, out=out, **options)
    if plan:
        print_estimate(drafted, json)
        return
    print_json(drafted) if json else print_draft(drafted)
    if not drafted["file"]:
        cause = "Every event was dropped" if drafted["dropped"] else "The model found no event in the text"
        raise BadInput(f"{cause}, so no scenario is written. Try another source or model, or --seed for a new draw.")


@takes(*GAME)
def search(
    outcome: Annotated[
        str | None,
        Option(metavar="NAME", help="prosperity (the default), welfare, concentration or contract_keeping."),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Sets of shocks to try. Default: 200.")] = None,
    severity: Annotated[float | None, Option(metavar="S", help="The most that sizes add up to. Default: 2.")] = None,
    events: Annotated[int | None, Option(metavar="N", help="The most shocks in a scenario. Default: 3.")] = None,
    finalists: Annotated[int | None, Option(metavar="N", help="Scenarios to measure again. Default: 5.")] = None,
    trial_seeds: Annotated[int | None, Option(metavar="N", help="Games in each trial. Default: 6.")] = None,
    replicates: Annotated[int | None, Option(metavar="N", help="Fresh games for a finalist. Default: 100.")] = None,
    model_replicates: Annotated[int | None, Option(metavar="N", help="The same on models. Default: 8.")] = None,
    script: Annotated[
        str | None, Option(metavar="NAME", help="The labs' strategy, which stands in for models. Default: values.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: a folder under runs/, named by the options.")
    ] = None,
    plan: Annotated[bool, Option("--plan", help="Only price the games on models, at their most.")] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Hunt for the most damaging shocks with scripts. With a model cast, measure the finalists on it too."""
    from agirace.cli.shocks_view import watch_search
    from agirace.cli.watching import announce, print_estimate
    from agirace.shocks.api import search_shocks

    options |= {"outcome": outcome, "trials": trials, "severity": severity, "events": events, "finalists": finalists}
    options |= {"trial_seeds": trial_seeds, "replicates": replicates, "model_replicates": model_replicates}
    most = search_shocks(plan=True, script=script, **options)
    if plan:
        return print_estimate(most, json)
    announce(most)
    return watch_search(lambda progress: search_shocks(out=out, script=script, progress=progress, **options), json)


def show_search(directory: Path, json: bool) -> None:
    from agirace.cli.shocks_view import print_search
    from agirace.shocks.stored_search import Search

    print_search(Search.open(directory), json)


def resume_search(directory: Path, json: bool, **options: Any) -> None:
    from agirace.cli.shocks_view import watch_search
    from agirace.shocks import api

    watch_search(lambda progress: api.resume_search(directory, progress=progress, **options), json)


def register(app: Typer) -> None:
    shocks = Typer(no_args_is_help=True, rich_markup_mode=None)
    shocks.command("list")(list_shocks)
    for command in (make, draft, search):
        shocks.command()(command)
    app.add_typer(shocks, name="shocks", help="Make scenarios from a catalogue or from news; hunt for damaging ones.")
