"""The results of `equilibrium` as tables, sentences and a chart."""

from collections import Counter
from pathlib import Path
from statistics import fmean

from agirace.description import Blocks, Data, table
from agirace.equilibria.stability import NO, UNCLEAR, YES
from agirace.formatting import number, signed
from agirace.reports import charts
from agirace.reports.figure import Chart

_HOLDS = {YES: "holds", NO: "fails", UNCLEAR: "unclear"}
_COLOURS = {"holds": "var(--good)", "fails": "var(--bad)", "unclear": "var(--faint)"}
_MOST_LISTED = 10


def describe_tournament(found: Data, chart: Path | None) -> Blocks:
    names, strategies, profiles = found["names"], found["strategies"], found["profiles"]
    alike = profiles[: len(strategies)]
    yield (
        f"{found['world']}: {'all' if found['enumerated'] else 'a sample of'} {len(profiles):,} profiles, "
        f"each on the same {len(found['seeds'])} seeds. A payoff is the mean final overall score ± its 95% margin."
    )
    rows = [
        [name, *(_with_margin(each["payoffs"][lab], each["payoff_intervals"][lab]) for each in alike)]
        for lab, name in names.items()
    ]
    welfare = [_with_margin(each["welfare"], each["welfare_interval"]) for each in alike]
    rows += [
        ["Mean payoff", *(number(fmean(each["payoffs"].values())) for each in alike)],
        [found["welfare_measure"].title(), *welfare],
        ["Dominant Win", *(f"{each['dominant_win_rate']:.0%}" for each in alike)],
        ["Catastrophe", *(f"{each['catastrophe_rate']:.0%}" for each in alike)],
        ["Equilibrium", *(each["verdict"] for each in alike)],
    ]
    yield table("When all labs play alike", ["", *strategies], rows)

    best = {
        (each["lab"], *set(each["rivals"].values())): each["best"] + ("" if each["ci_low"] > 0 else "*")
        for each in found["best_responses"]
    }
    rows = [[name, *(best[lab, strategy] for strategy in strategies)] for lab, name in names.items()]
    yield table("Best response when all rivals play the column's strategy", ["", *strategies], rows)
    yield "* tied with the next best, or within its margin"

    if cells := _cooperation(found):
        rates, penalties = (dict.fromkeys(cell[axis] for cell in cells) for axis in "xy")
        rows = [
            [f"penalty {y:g}", *("{verdict} {figure}".format(**cell) for cell in cells if cell["y"] == y)]
            for y in penalties
        ]
        title = "Where keeping the agreement holds, and the most that a lab gains by departing"
        yield table(title, ["", *(f"audit rate {rate:g}" for rate in rates)], rows)
        yield f"Chart: {chart}" if chart else "Save it as a chart with --chart FILE.svg."

    stable = [_profile(each["strategies"], names) for each in profiles if each["equilibrium"]]
    more = f"; and {len(stable) - _MOST_LISTED} more" if len(stable) > _MOST_LISTED else ""
    verdicts = Counter(each["verdict"] for each in profiles)
    yield (
        f"\nEquilibria: {'; '.join(stable[:_MOST_LISTED]) or 'none shown'}{more}.\n"
        f"Of the other profiles, {verdicts['no']} are not, {verdicts['unclear']} need more --replicates and "
        f"{verdicts['untested']} have departures that were not played.\n"
        f"Of {found['games']:,} games, {found['dominant_win_rate']:.0%} ended in a Dominant Win and "
        f"{found['catastrophe_rate']:.0%} in a catastrophe.\n{found['note']}"
    )


def describe_hindsight(found: Data) -> Blocks:
    rows = [
        [
            found["names"][lab],
            each["best"],
            *map(number, (each["recorded"], each["replayed"], each["alternatives"][each["best"]]["overall"])),
            *map(signed, (each["left_on_table"], each["formula_left_on_table"])),
        ]
        for lab, each in found["labs"].items()
    ]
    yield table(
        "", ["Lab", "Best script", "Recorded", "Replayed", "With script", "Left on table", "In formula"], rows, 2
    )
    yield "Final overall scores. Left on table = the best script's score − the replayed one. It assumes:"
    yield from (*(f"- {each}" for each in found["assumptions"]), found["note"])


def cooperation_figure(found: Data) -> Chart:
    caption = (
        "Whether it is an equilibrium for every lab to keep a restraint agreement, and the most that one lab gains in "
        f"overall score by departing alone. World {found['world']}, {len(found['seeds'])} seeds."
    )
    spec = charts.verdicts(_cooperation(found), _COLOURS, "Audit rate", "Penalty")
    return Chart("cooperation", "Where cooperation holds", spec, caption, found["note"])


def _cooperation(found: Data) -> list[Data]:
    return [
        {"x": cell["audit_rate"], "y": cell["penalty"], "verdict": _HOLDS[cell["verdict"]]}
        | {"figure": signed(cell["best_departure"]["gain"])}
        for cell in found["cooperation"] or []
    ]


def _with_margin(mean: float, interval: list[float]) -> str:
    return f"{number(mean)} ±{number(interval[1] - mean)}"


def _profile(strategies: dict[str, str], names: dict[str, str]) -> str:
    usual = Counter(strategies.values()).most_common(1)[0][0]
    odd = [f"{names[lab]} {strategy}" for lab, strategy in strategies.items() if strategy != usual]
    return f"{', '.join(odd)}, the rest {usual}" if odd else f"all {usual}"
