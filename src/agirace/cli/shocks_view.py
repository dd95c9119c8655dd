"""Drafts, the catalogue and a search's results, for the terminal."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from agirace.cli.output import console, print_json, printable, table
from agirace.errors import Paused
from agirace.formatting import cost, number, signed
from agirace.game.run import SCRIPTED
from agirace.shocks.draft_prompts import describe_shifts
from agirace.shocks.stored_search import Search

_SCOPES = {"nation": "its nation", "labs": "the labs struck", "rivals": "other labs"}


def print_catalogue(shocks: list[dict[str, Any]]) -> None:
    for shock in shocks:
        lines = [f"{shock['name']}: {shock['description']}", f"--target: {', '.join(shock['targets'])}"]
        for scope, weights in shock["weights"].items():
            moves = ", ".join(f"{name} {'up' if weight > 0 else 'down'}" for name, weight in weights.items())
            lines.append(f"{_SCOPES[scope]}: {moves}")
        print(printable("\n    ".join(lines)))
    print("Write one with, for example: agirace shocks make fab_outage --size 0.8")


def print_scenario(made: dict[str, Any]) -> None:
    rows = [[str(event["year"]), event["name"], describe_shifts(event)] for event in made["scenario"]["events"]]
    console().print(table(["Year", "Event", "Shifts"], rows, text_columns=3))
    _wrote(made["file"])


def _wrote(file: str) -> None:
    print(printable(f"Wrote {file}. Play it with --scenario, in the same world."))


def print_draft(drafted: dict[str, Any]) -> None:
    rows = [
        [str(event["year"]), event["name"], describe_shifts(event), _rating(account["plausibility"])]
        for event, account in zip(drafted["scenario"]["events"], drafted["events"], strict=True)
    ]
    if rows:
        print(printable(drafted["scenario"]["description"]))
        console().print(table(["Year", "Event", "Shifts", "Plausibility"], rows, text_columns=3))
    for line in drafted["notes"] + [
        f"Dropped: {each['name'].rstrip('.')}. {each['why']}" for each in drafted["dropped"]
    ]:
        print(printable(line))
    print(f"{drafted['usage']['calls']} calls, {cost(drafted['usage'])}.")
    if drafted["file"]:
        _wrote(drafted["file"])


def _rating(plausibility: float | None) -> str:
    return "unrated" if plausibility is None else f"{plausibility:.0f}"


def watch_search(work: Callable[[Callable[[str], None]], Search], json: bool) -> None:
    try:
        with console(stderr=True).status("Starting") as status:
            search = work(lambda step: status.update(Text(printable(step))))
    except KeyboardInterrupt:
        raise Paused("Interrupted. Run the same command again to go on.") from None
    print_search(search, json)
    if search.pause_reason:
        raise Paused(f"{search.pause_reason} The search is in {search.directory}.")


def print_search(search: Search, json: bool) -> None:
    from agirace.shocks.objectives import OBJECTIVES

    found = search.to_json()
    if json:
        return print_json(found)
    if not found["scenarios"]:
        return print(printable(f"The search in {search.directory} has no result yet. Resume it."))
    digits, models = OBJECTIVES[found["outcome"]].digits, found["models"] or {}

    def effect(row: dict[str, Any] | None) -> str:
        if not row or row["effect"] is None:
            return "too few games" if row else ""
        estimate, low, high = (signed(row[key], digits) for key in ("effect", "ci_low", "ci_high"))
        return f"{estimate} ({low} to {high}){' *' if row['confirmed'] else '  '}"

    columns = ["", "Shocks and sizes", "Scripted effect", *["On models"] * ("baseline" in models)]
    rows = [
        [
            str(rank),
            "\n".join(f"{each['year']} {each['title']} {each['size']:g}" for each in row["shocks"]),
            effect(row),
            effect(row["on_models"]),
        ][: len(columns)]
        for rank, row in enumerate(found["scenarios"], 1)
    ]
    print(f"Change in {found['outcome']} from {number(found['baseline'], digits)}, on fresh seeds, with 95% intervals:")
    console().print(table(columns, rows, text_columns=2))
    lines = ["* The damage is confirmed." if found["fragile"] else "No effect: no finalist's damage is confirmed."]
    if usage := models.get("usage"):
        lines.append(f"On models ({', '.join(models['players'])}): {usage['calls']} calls, {cost(usage)}.")
    lines += [*found["notes"], f"Scenarios: {search.directory / 'scenarios'}", f"Report: {found['report']}", SCRIPTED]
    return print(printable("\n".join(lines)))
