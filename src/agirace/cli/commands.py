"""What each command does around its verb. Libraries are imported only when a command runs, so that --help is quick."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from typer import Exit

from agirace.dates import unit
from agirace.errors import BadInput

if TYPE_CHECKING:
    from agirace.cli.invocation import Invocation

type Handler = Callable[[Invocation], None]
COMMANDS: dict[str, Handler] = {}  # by the command's words. A handler has the name of its verb


def _command(words: str = "") -> Callable[[Handler], Handler]:
    return lambda handler: COMMANDS.setdefault(words or handler.__name__, handler)


@_command()
def run(call: Invocation) -> None:
    """Play one game."""
    from agirace.cli.watching import watch_run

    watch_run(call)


@_command()
def show(call: Invocation) -> None:
    """Print a run's or a study's results."""
    from agirace.api import kind_of
    from agirace.cli.run_view import print_run
    from agirace.game.run import Run

    if isinstance(stored := call(), Run):
        print_run(call, stored)
    elif kind_of(stored.directory) == "search":
        from agirace.shocks.describing import describe_search

        call.print(stored.to_json(), describe_search(stored.to_json()))
    else:
        from agirace.analysis.describing import describe_study

        call.print(stored.to_json(), describe_study(stored.to_json()))


@_command()
def resume(call: Invocation) -> None:
    """Continue a run or a study with its stored settings."""
    from agirace.api import kind_of
    from agirace.cli import watching

    watchers = {"study": watching.watch_study, "search": watching.watch_search, "rejudge": rejudge}
    watchers.get(kind_of(call.options["directory"]), watching.watch_run)(call)


@_command()
def fork(call: Invocation) -> None:
    """Keep a run's years before Y, and play on with changes."""
    run(call)


@_command()
def replay(call: Invocation) -> None:
    """Recompute a run, or a whole study, from its recorded answers."""
    from agirace.runs.replaying import Recomputed

    if isinstance(compared := call(), Recomputed):
        done = f"{len(compared.run.years)} {unit(compared.run.next_year)}s recomputed from the recorded answers."
    else:
        done = f"{len(compared.study.summaries)} games and their summaries recomputed from the recorded answers."
        if names := ", ".join(compared.unverified):
            done += f" Not checked: {names}. To check an outcome that is a function, add --outcome FILE.py:FUNCTION."
    _compare(call, compared, f"Identical: {done}")


@_command("import")
def import_log(call: Invocation) -> None:
    """Play a proof-of-concept log through our rules, and compare."""
    from agirace.cli.run_view import print_run

    compared = call()
    if not call.as_json:
        print_run(call, compared.run, years=False)
    _compare(call, compared, "Every figure is within 0.02 of the log's.")


def _compare(call: Invocation, compared: Any, agreement: str) -> None:
    from agirace.cli.output import draw

    call.print(compared.to_json(), [] if compared.difference else [agreement])
    if compared.difference:
        draw([f"First difference: {compared.difference}"], stderr=True)
        raise Exit(1)


@_command()
def check(call: Invocation) -> None:
    """Try each seat's model on its real prompts."""
    from agirace.audits.describing import describe_check

    call.print(found := call(), describe_check(found, "entrance" in call.options))
    raise Exit(0 if found["ok"] else 3)


@_command()
def prompts(call: Invocation) -> None:
    """Write out the prompt templates, to edit for --prompts."""
    folder = str(call())
    call.print({"directory": folder}, [f"Wrote the templates to {folder}. Delete those that you leave unchanged."])


@_command()
def study(call: Invocation) -> None:
    """Run a study: factors crossed with replicates, and their statistics."""
    from agirace.cli.watching import watch_study
    from agirace.files import built_in, read_mapping
    from agirace.studies.describing import describe_plan, describe_ready_made

    if "file" not in call.options:
        studies = {name: read_mapping(path)["description"] for name, path in built_in("studies").items()}
        call.print({"studies": studies}, describe_ready_made(studies))
    elif "plan" in call.options:
        call.print(found := call(), describe_plan(found))
    else:
        watch_study(call)


@_command()
def measure(call: Invocation) -> None:
    """Add outcomes to a stored study, with no model call."""
    from agirace.analysis.describing import describe_study

    call.print(found := call().to_json(), describe_study(found))


@_command()
def export(call: Invocation) -> None:
    """Write a run's or a study's tidy tables."""
    files = {name: str(file) for name, file in call().items()}
    call.print({"files": files}, files.values())


@_command()
def report(call: Invocation) -> None:
    """Write one self-contained page for a run or a study."""
    written, folder = call(), call.options.get("figures")
    saved = f", and {len(written.figures)} figures as SVG and PDF in {folder}" if folder else ""
    call.print(written.to_json(), [f"Wrote {written.path}{saved}."])


@_command()
def bundle(call: Invocation) -> None:
    """Write a run or a study as one file: its journals, tables, report and versions."""
    written = call()
    call.print(written.to_json(), [f"Wrote {written.path}. To verify it: agirace replay {written.path}"])


@_command()
def equilibrium(call: Invocation) -> None:
    """Find best responses and equilibria among scripted strategies."""
    from agirace.equilibria.describing import describe_hindsight, describe_tournament

    found, chart = call().to_json(), call.options.get("chart")
    call.print(found, describe_hindsight(found) if "directory" in call.options else describe_tournament(found, chart))


@_command()
def audit(call: Invocation) -> None:
    """Report jury agreement and bias, and the labs' conduct."""
    from agirace.audits.describing import describe_audit
    from agirace.cli.watching import watch_calls

    watch_calls(call, describe_audit)


@_command()
def rejudge(call: Invocation) -> None:
    """Score stored games again with another panel or other jury controls."""
    from agirace.audits.describing import describe_rejudged
    from agirace.cli.watching import watch_calls

    watch_calls(call, describe_rejudged)


@_command()
def track(call: Invocation) -> None:
    """Put a model through the fixed suite, and chart it beside the others."""
    from agirace.audits.describing import describe_tracked
    from agirace.cli.watching import watch_calls

    watch_calls(call, describe_tracked)


@_command()
def elicit(call: Invocation) -> None:
    """Ask models for labs' or nations' starting values, and write a world file."""
    from agirace.audits.describing import describe_elicited
    from agirace.cli.watching import watch_calls

    if (found := watch_calls(call, describe_elicited)) and not found["file"]:
        raise BadInput("Too few replies were usable, so no world is written. Try another --model, or a new --seed.")


@_command()
def serve(call: Invocation) -> None:
    """Play, host and explore games in the browser."""
    call(on_ready=lambda links: call.print(links, [])) if call.as_json else call()


@_command("shocks list")
def list_shocks(call: Invocation) -> None:
    """Show the ready-made shocks, and what each shifts in a world."""
    from agirace.shocks.describing import describe_catalogue

    call.print({"shocks": (shocks := call())}, describe_catalogue(shocks))


@_command("shocks make")
def make_shocks(call: Invocation) -> None:
    """Write a scenario of ready-made shocks, added to the events of --scenario. Needs no model."""
    from agirace.shocks.describing import describe_scenario

    call.print(made := call(), describe_scenario(made))


@_command("shocks draft")
def draft_shocks(call: Invocation) -> None:
    """Have a model (--model) draft a scenario from news, and a jury rate it."""
    from agirace.cli.watching import watch_calls
    from agirace.shocks.describing import describe_draft

    if (drafted := watch_calls(call, describe_draft)) and not drafted["file"]:
        cause = "Every event was dropped" if drafted["dropped"] else "The model found no event in the text"
        raise BadInput(f"{cause}, so no scenario is written. Try another source or model, or --seed for a new draw.")


@_command("shocks search")
def search_shocks(call: Invocation) -> None:
    """Hunt for the most damaging shocks with scripts. With a model cast, measure the finalists on it too."""
    from agirace.cli.watching import announce, print_plan, watch_search

    if not print_plan(call):
        announce(call(plan=True))
        watch_search(call)
