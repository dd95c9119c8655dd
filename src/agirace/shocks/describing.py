"""The catalogue, drafts and a search's result, as tables and sentences."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from agirace.description import Blocks, Card, Cell, Data, Stats, Text, table
from agirace.formatting import count, interval, listed, number, plain, signed, spending, with_interval, words
from agirace.shocks.draft_prompts import describe_shifts
from agirace.shocks.objectives import objectives

_SCOPES = {"nation": "its nation", "labs": "the labs struck", "rivals": "other labs"}


def describe_catalogue(shocks: Sequence[Data]) -> Blocks:
    for shock in shocks:
        yield Text(shock["description"], label=f"{shock['name']}:")
        yield f"    --target: {', '.join(shock['targets'])}"
        for scope, weights in shock["weights"].items():
            moves = ", ".join(f"{name} {'up' if weight > 0 else 'down'}" for name, weight in weights.items())
            yield f"    {_SCOPES[scope]}: {moves}"
    yield "Write one with, for example: agirace shocks make fab_outage --size 0.8"


def describe_scenario(made: Data) -> Blocks:
    rows = [[str(event["year"]), event["name"], describe_shifts(event)] for event in made["scenario"]["events"]]
    ratings = [each["plausibility"] for each in made.get("events", [])]
    for row, rating in zip(rows, ratings, strict=False):
        row.append("unrated" if rating is None else number(rating, 0))
    period = "Month" if rows and "-" in rows[0][0] else "Year"
    yield table("", [period, "Event", "Shifts", *["Plausibility"] * bool(ratings)], rows, 3)
    if made["file"]:
        yield f"Wrote {made['file']}. Play it with --scenario, in the same world."


def describe_draft(drafted: Data) -> Blocks:
    if drafted["events"]:
        yield drafted["scenario"]["description"]
    yield from drafted["notes"]
    yield from (f"Dropped: {each['name'].rstrip('.')}. {each['why']}" for each in drafted["dropped"])
    yield f"{spending(drafted['usage'])}."
    yield from describe_scenario(drafted)


def describe_search(found: Data) -> Blocks:
    if not found["scenarios"]:
        yield f"The search in {found['directory']} has no result yet. Resume it."
        return
    yield from (*search_summary(found), *finalists(found, {}))
    if used := (found["models"] or {}).get("usage"):
        yield f"On models ({', '.join(found['models']['players'])}): {spending(used)}."
    yield Text(str(Path(found["directory"], "scenarios")), label="Scenarios:")
    yield Text(found["report"], label="Report:")


def search_summary(found: Data) -> Blocks:
    aim, outcome, plan = objectives()[found["outcome"]], found["outcome"].replace("_", " "), found["plan"]
    confirmed, baseline = [row for row in found["scenarios"] if row["confirmed"]], number(found["baseline"], aim.digits)
    if confirmed:
        yield (
            f"The most damaging scenario found {'raises' if aim.harm > 0 else 'lowers'} {outcome} by "
            f"{number(abs(confirmed[0]['effect']), aim.digits)}, from {baseline} without it: "
            f"{listed(shock['title'] for shock in confirmed[0]['shocks'])}."
        )
    else:
        yield f"No effect. None of the finalists did damage to {outcome} that held on fresh seeds."
    unless = ", unless they name a model" * bool(found["models"])
    yield Text(
        f"The search and its figures describe the scripts, not language models{unless}.", "scripted", "Scripted seats."
    )
    yield from (Text(note, "note") for note in found["notes"])
    yield Stats(
        {
            "Trials": Cell(str(plan["trials"]), f"{count(plan['trial_seeds'], 'seed')} each"),
            "Severity allowed": Cell(plain(plan["severity"]), f"in up to {count(plan['events'], 'shock')}"),
            "Finalists confirmed": Cell(
                f"{len(confirmed)} of {len(found['scenarios'])}", f"on {plan['replicates']} fresh seeds"
            ),
            "Without a shock": Cell(baseline, outcome),
        }
    )


def finalists(found: Data, shifts: Mapping[tuple[str, int], str]) -> Blocks:
    """`shifts` says what each shock moves, by its finalist's arm and its place there."""
    digits = objectives()[found["outcome"]].digits
    for rank, row in enumerate(found["scenarios"], 1):
        title = Cell(f"{rank}. {words(found['outcome'])} {signed(row['effect'], digits)}", interval(row, digits, "+"))
        shocks = [
            Cell(f"{shock['year']}: {shock['title']}, size {plain(shock['size'])}", shifts.get((row["arm"], place), ""))
            for place, shock in enumerate(row["shocks"])
        ]
        note = f"The search itself saw {signed(row['search_effect'], digits)}, before shrinking."
        if again := row["on_models"]:
            effect = "too few games" if again["effect"] is None else with_interval(again, "effect", digits, "+")
            note = f"On models: {effect}{', confirmed' * again['confirmed']}. {note}"
        note += f" File: scenarios/{Path(row['file']).name}"
        badge = "damage confirmed" if row["confirmed"] else "no damage confirmed"
        yield Card(title, badge, row["confirmed"], shocks, note, f"finalist-{rank}")
