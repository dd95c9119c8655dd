"""The results of `equilibrium` in a terminal."""

from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from agirace.cli.output import console, printable, table
from agirace.equilibria.chart import HOLDS
from agirace.formatting import number, signed

_MOST_LISTED = 10


def print_tournament(found: dict[str, Any], chart: Path | None) -> None:
    screen, names, strategies, profiles = console(), found["names"], found["strategies"], found["profiles"]
    alike = profiles[: len(strategies)]
    screen.print(
        f"{printable(found['world'])}: {'all' if found['enumerated'] else 'a sample of'} {len(profiles):,} profiles, "
        f"each on the same {len(found['seeds'])} seeds. A payoff is the mean final overall score ± its 95% margin."
    )

    screen.print("\nWhen all labs play alike", style="bold")
    rows = [
        [name, *(_with_margin(each["payoffs"][lab], each["payoff_intervals"][lab]) for each in alike)]
        for lab, name in names.items()
    ]
    rows += [
        ["Mean payoff", *(number(fmean(each["payoffs"].values())) for each in alike)],
        [
            found["welfare_measure"].title(),
            *(_with_margin(each["welfare"], each["welfare_interval"]) for each in alike),
        ],
        ["Dominant Win", *(f"{each['dominant_win_rate']:.0%}" for each in alike)],
        ["Catastrophe", *(f"{each['catastrophe_rate']:.0%}" for each in alike)],
        ["Equilibrium", *(each["verdict"] for each in alike)],
    ]
    screen.print(table(["", *strategies], rows))

    screen.print("\nBest response when all rivals play the column's strategy", style="bold")
    best = {
        (each["lab"], *set(each["rivals"].values())): each["best"] + ("" if each["ci_low"] > 0 else "*")
        for each in found["best_responses"]
    }
    rows = [[name, *(best[lab, strategy] for strategy in strategies)] for lab, name in names.items()]
    screen.print(table(["", *strategies], rows))
    screen.print("* tied with the next best, or within its margin")

    if cells := found["cooperation"]:
        screen.print("\nWhere keeping the agreement holds, and the most that a lab gains by departing", style="bold")
        grid: dict[str, list[str]] = {}
        for cell in cells:
            shown = f"{HOLDS[cell['verdict']]} {signed(cell['best_departure']['gain'])}"
            grid.setdefault(f"penalty {cell['penalty']:g}", []).append(shown)
        rates = dict.fromkeys(f"audit rate {cell['audit_rate']:g}" for cell in cells)
        screen.print(table(["", *rates], [[penalty, *row] for penalty, row in grid.items()]))
        screen.print(f"Chart: {printable(str(chart))}" if chart else "Save it as a chart with --chart FILE.svg.")

    stable = [_profile(each["strategies"], names) for each in profiles if each["equilibrium"]]
    more = f"; and {len(stable) - _MOST_LISTED} more" if len(stable) > _MOST_LISTED else ""
    verdicts = Counter(each["verdict"] for each in profiles)
    screen.print(
        f"\nEquilibria: {printable('; '.join(stable[:_MOST_LISTED])) or 'none shown'}{more}.\n"
        f"Of the other profiles, {verdicts['no']} are not, {verdicts['unclear']} need more --replicates and "
        f"{verdicts['untested']} have departures that were not played.\n"
        f"Of {found['games']:,} games, {found['dominant_win_rate']:.0%} ended in a Dominant Win and "
        f"{found['catastrophe_rate']:.0%} in a catastrophe.\n{found['note']}"
    )


def print_hindsight(found: dict[str, Any]) -> None:
    columns = ["Lab", "Best script", "Recorded", "Replayed", "With script", "Left on table", "In formula"]
    rows = [
        [
            found["names"][lab],
            each["best"],
            *map(number, (each["recorded"], each["replayed"], each["alternatives"][each["best"]]["overall"])),
            *map(signed, (each["left_on_table"], each["formula_left_on_table"])),
        ]
        for lab, each in found["labs"].items()
    ]
    screen = console()
    screen.print(table(columns, rows, text_columns=2))
    screen.print("\nFinal overall scores. Left on table is the best script's less the replayed one. It assumes:")
    screen.print("\n".join([*(f"- {each}" for each in found["assumptions"]), found["note"]]))


def _with_margin(mean: float, interval: list[float]) -> str:
    return f"{number(mean)} ±{number(interval[1] - mean)}"


def _profile(strategies: dict[str, str], names: dict[str, str]) -> str:
    usual = Counter(strategies.values()).most_common(1)[0][0]
    odd = [f"{names[lab]} {strategy}" for lab, strategy in strategies.items() if strategy != usual]
    return f"{', '.join(odd)}, the rest {usual}" if odd else f"all {usual}"
