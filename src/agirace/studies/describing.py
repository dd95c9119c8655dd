"""A study's plan as tables and sentences."""

from agirace.description import Blocks, Data, Text, table
from agirace.formatting import duration, number
from agirace.runs.estimate import estimate_in_words


def describe_ready_made(studies: Data) -> Blocks:
    yield table("", ["Ready-made study", "Asks"], studies.items(), 2)
    yield "Run one with `agirace study NAME`. Its seats are scripted until you give --cast or --model."


def describe_plan(plan: Data) -> Blocks:
    yield Text("{name}: {runs:,} games, {replicates:,} in each of {arms} arms".format(**plan), "title")
    yield from (f"  {factor}: {', '.join(levels)}" for factor, levels in plan["factors"].items())
    yield f"Players: {', '.join(plan['players'])}"
    period = plan.get("unit", "year")
    yield f"{period.title()}s: {plan['years_played']:,} to play, and {plan['years_shared']:,} shared between arms"
    yield estimate_in_words(plan)
    yield f"Time: about {duration(plan['seconds'])}, assuming {plan['assumes']}"
    if effects := plan["smallest_effects"]:
        yield table(
            f"The smallest effect found 80% of the time, in {plan['tests']} tests. Shared {period}s usually lower it.",
            ["Of", "Standard deviations", "Prosperity points", "Points, if tested alone"],
            (
                [each["factor"], *(number(each[key], 2) for key in ("in_sd", "points", "points_uncorrected"))]
                for each in effects
            ),
        )
        yield f"Points assume a standard deviation of {plan['assumed_sd']}, as between published games."
    else:
        yield "Smallest effect: none, since it has no factor or too few replicates."
    yield from (Text(note, "note") for note in [*plan["notes"], *[plan["scripted_note"]] * plan["scripted"]])
