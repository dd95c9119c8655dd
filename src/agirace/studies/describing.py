"""A study's plan as tables and sentences."""

from agirace.description import Blocks, Data, Row, Table, Text, table
from agirace.formatting import MISSING, duration, number, scaled
from agirace.runs.estimate import estimate_in_words
from agirace.studies.power import ROTATED


def describe_ready_made(studies: Data) -> Blocks:
    yield table("", ["Ready-made study", "Asks"], studies.items(), 2)
    yield "Run one with `agirace study NAME`. Its seats are scripted until you give --cast or --model."


def _power(row: Data) -> Row:
    name = row["factor"] + ", on one model" * (row["on"] == "model" and row["factor"] != ROTATED)
    effect, sd = (MISSING if row[key] is None else scaled(row[key]) for key in ("smallest_effect", "sd"))
    return Row([name, effect, number(row["in_sd"], 2), sd, row["sd_from"] or "unknown"], row["outcome"])


def describe_plan(plan: Data) -> Blocks:
    yield Text("{name}: {runs:,} games, {replicates:,} in each of {arms} arms".format(**plan), "title")
    yield from (f"  {factor}: {', '.join(levels)}" for factor, levels in plan["factors"].items())
    yield f"Players: {', '.join(plan['players'])}"
    period = plan.get("unit", "year")
    yield f"{period.title()}s: {plan['years_played']:,} to play, and {plan['years_shared']:,} shared between arms"
    yield estimate_in_words(plan)
    yield f"Time: about {duration(plan['seconds'])}, assuming {plan['assumes']}"
    if plan["power"]:
        yield Table(
            f"The smallest effect found 80% of the time, in {plan['tests']} tests. Shared {period}s usually lower it.",
            ["Of", "Smallest effect", "In standard deviations", "Standard deviation", "Taken from"],
            [_power(each) for each in plan["power"]],
        )
        yield "Models may vary more or less than scripts do. Multiply the middle column by a pilot study's `sd`."
    else:
        yield "Smallest effect: none, since it has no factor or too few replicates."
    yield from (Text(note, "note") for note in [*plan["notes"], *[plan["scripted_note"]] * plan["scripted"]])
