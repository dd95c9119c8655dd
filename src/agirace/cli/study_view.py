"""A study in the terminal: its plan, its progress and its results."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import groupby
from math import floor, log10
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agirace.analysis.design import Design
from agirace.analysis.study import SCRIPTED_STUDY, Study
from agirace.cli.output import console, print_json, printable, say, section, table, to_go_on
from agirace.errors import Paused
from agirace.files import built_in, read_mapping
from agirace.formatting import cost, dollars

if TYPE_CHECKING:
    from agirace.studies.api import Watcher
    from agirace.studies.runner import StudyProgress, Watch

Row = dict[str, Any]
_LINE_EVERY = 10.0  # seconds, where progress goes to a file
_TOP_ASSUMPTIONS = 10


def print_ready_made(as_json: bool) -> None:
    studies = {name: read_mapping(path)["description"] for name, path in built_in("studies").items()}
    if as_json:
        return print_json({"studies": studies})
    console().print(table(["Ready-made study", "Asks"], studies.items(), text_columns=2))
    return say("\nRun one with `agirace study NAME`. Its seats are scripted until you give --cast or --model.")


def print_plan(plan: Row) -> None:
    from agirace.runs.estimate import estimate_in_words

    say(f"{plan['name']}: {plan['runs']:,} games, {plan['replicates']:,} in each of {plan['arms']} arms", "bold")
    for factor, levels in plan["factors"].items():
        say(f"  {factor}: {', '.join(levels)}")
    say(f"Players: {', '.join(plan['players'])}")
    say(f"Years: {plan['years_played']:,} to play, and {plan['years_shared']:,} shared between arms")
    say(estimate_in_words(plan))
    say(f"Time: about {_duration(plan['seconds'])}, assuming {plan['assumes']}")
    section(
        f"The smallest effect found 80% of the time, in {plan['tests']} tests. Shared years usually make it smaller.",
        ["Of", "Standard deviations", "Prosperity points", "Points, if tested alone"],
        (
            [each["factor"], *(f"{each[key]:.2f}" for key in ("in_sd", "points", "points_uncorrected"))]
            for each in plan["smallest_effects"]
        ),
    )
    if plan["smallest_effects"]:
        say(f"Points assume a standard deviation of {plan['assumed_sd']}, as between published games.")
    else:
        say("Smallest effect: none, since it has no factor or too few replicates.")
    for note in [*plan["notes"], *[SCRIPTED_STUDY] * plan["scripted"]]:
        say(note, "yellow")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def watch(play: Callable[[Watcher], Study], as_json: bool) -> None:
    """Play with progress on standard error, then print the result."""
    begun: list[Path] = []
    with ExitStack() as showing:

        def watcher(directory: Path, design: Design) -> Watch:
            begun.append(directory)
            return _progress(design, showing)

        try:
            study = play(watcher)
        except KeyboardInterrupt:
            if not begun:
                raise
            study = Study(begun[0])
    print_study(study, as_json, paused=False)
    if study.pause_reason:
        raise Paused(f"{study.pause_reason}\n{to_go_on(study.directory)}")


def _progress(design: Design, showing: ExitStack) -> Watch:
    from agirace.runs.estimate import estimate_in_words
    from agirace.studies.planning import study_cost

    screen, paid, printed = console(stderr=True), design.paid, time.monotonic()
    for note in design.notes:
        screen.print(printable(f"Warning: {note}"), soft_wrap=True)
    if paid and design.finished < design.size:
        screen.print(f"{design.size:,} games in all. {estimate_in_words(study_cost(design))}", soft_wrap=True)

    def words(tally: StudyProgress) -> str:
        spent = f", {tally.calls:,} calls{f', {dollars(tally.usd)}' if tally.usd else ''}" if paid else ""
        return f"{tally.finished:,} of {tally.runs:,} games{spent}"

    def line(tally: StudyProgress) -> None:
        nonlocal printed
        if time.monotonic() - printed > _LINE_EVERY:
            printed = time.monotonic()
            screen.print(f"{tally.done:.0%}: {words(tally)}")

    if not screen.is_terminal:
        return line
    from rich.progress import Progress

    bar = showing.enter_context(Progress(console=screen, transient=True))
    task = bar.add_task("", total=1)
    return lambda tally: bar.update(task, completed=tally.done, description=words(tally))


def print_study(study: Study, as_json: bool, *, paused: bool = True) -> None:
    found = study.to_json()
    if as_json:
        return print_json(found)
    say(f"{found['name']}: {found['finished']:,} of {found['runs']:,} games finished", "bold")
    if found["description"]:
        say(found["description"])
    if found["scripted"]:
        say(SCRIPTED_STUDY, "yellow")
    _print_means(found)
    _print_tests(found)
    say()
    if tests := found["methods"]["tests"]:
        say(f"* p < 0.05 after Holm's correction for {tests} tests. The intervals are not corrected.")
    if (used := found["usage"])["calls"] or used["usd_possibly_billed"]:
        saved = "" if used["usd_saved"] is None else f"; caching and batches saved {dollars(used['usd_saved'])}"
        say(
            f"Cost: {used['calls']:,} calls, {used['input_tokens']:,} tokens in "
            f"({used['cached_share'] or 0:.0%} cached) and {used['output_tokens']:,} out, {cost(used)}{saved}"
        )
    if shared := found["methods"]["years_shared"]:
        say(f"Shared: {shared:,} years were played once for several arms")
    for note in [*found["notes"], *[f"Paused: {found['pause_reason']}"] * (paused and bool(found["pause_reason"]))]:
        say(note, "yellow")
    return say(f"Stored: {found['directory']}")


def _print_means(found: Row) -> None:
    arms = found["arms"]
    counted = [name for name, value in arms[0].items() if type(value) is int and name not in ("runs", "shared_years")]
    shown = [name for name in counted if name == "finished" or any(arm[name] for arm in arms)]
    columns = ["Arm", *(name.replace("_", " ").capitalize() for name in shown)]
    section("Games", columns, ([arm["arm"], *(f"{arm[name]:,}" for name in shown)] for arm in arms))
    rows = [
        *((name, arm["arm"], arm["outcomes"][name]) for name in found["outcomes"] for arm in arms),
        *(
            (each["outcome"], f"{kind}={each[kind]}", each)
            for kind in ("model", "seat")
            for each in found[f"by_{kind}"]
        ),
    ]
    means = ([name, label, *_figures(each, "mean", ""), f"{each['n']:,}"] for name, label, each in rows)
    section("Means", ["Outcome", "In", "Mean", "95% interval", "Games"], _unrepeated(means), 2)


def _print_tests(found: Row) -> None:
    def against(row: Row, prefix: str = "") -> str:
        return f"{row[f'{prefix}factor']}: {row[f'{prefix}level']} vs {row[f'{prefix}reference']}"

    ranked = [
        row
        for _, rows in groupby(found["sensitivity"], lambda row: row["outcome"])
        for row in [*rows][:_TOP_ASSUMPTIONS]
    ]
    for title, rows in (
        (
            "Contrasts: each level less its reference",
            [row for row in found["contrasts"] if row["kind"] != "assumption"],
        ),
        ("Interactions: how much one factor's effect changes with the other", found["interactions"]),
        (f"The {_TOP_ASSUMPTIONS} assumptions that matter most, from the low end of a range to its high end", ranked),
    ):
        cells = (
            [
                row["outcome"],
                against(row) + (f" × {against(row, 'other_')}" if "other_factor" in row else ""),
                *_figures(row, "estimate", "+"),
                "" if row["effect_size"] is None else f"{row['effect_size']:+.2f}",
                _p(row),
                f"{row['n']:,}",
            ]
            for row in rows
        )
        section(title, ["Outcome", "Compared", "Effect", "95% interval", "Size", "p", "Games"], _unrepeated(cells), 2)


def _unrepeated(rows: Iterable[list[str]]) -> list[list[str]]:
    groups = groupby(rows, lambda row: row[0])
    return [[name if place == 0 else "", *row[1:]] for name, group in groups for place, row in enumerate(group)]


def _figures(row: Row, key: str, sign: str) -> list[str]:
    """A figure and its interval, to the digits that the interval can bear."""
    if row["ci_low"] is None:
        return ["" if row[key] is None else f"{row[key]:.2f}", "too few"]
    width = row["ci_high"] - row["ci_low"]
    digits = min(8, max(1, 1 - floor(log10(width)))) if width else 2
    value, low, high = (f"{row[name]:{sign}.{digits}f}" for name in (key, "ci_low", "ci_high"))
    return [value, f"{low} to {high}" if width else "no variation"]


def _p(row: Row) -> str:
    if (p := row["p_adjusted"]) is None:
        return ""
    return f"{'<0.001' if p < 0.001 else f'{p:.3f}'}{'*' if row['significant'] else ' '}"
