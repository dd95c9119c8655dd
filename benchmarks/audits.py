"""The time is that of the command, start-up included, on stored five-year games of scripts.

The panels are simulated, and say nothing about language models: three jurors score four labs blind and under each name.
A score has noise of 4 points, is rounded, and carries a quirk of 1.5 points that a juror has for a name in one game, so
that the years of a game are not independent. Each row is 1,000 audits of three-year games. The last rows go through
`rejudge --swap-labels` and `audit` themselves, against a loopback server.
"""

import json
import random
from collections.abc import Iterator

import numpy as np

import agirace
from agirace.audits.evidence import JuryYear
from agirace.audits.jurors import name_bias
from agirace.audits.swaps import NameEffect
from benchmarks.harness import Figure, command
from tests.audits.support import LABS, PANEL, juror, play
from tests.loopback import Loopback

AUDITS = 1000


def simulated_audits(count: int, games: int, years: int, planted: float, biased: int = 1) -> Iterator[list[dict]]:
    """Each audit's bias rows. The first `biased` jurors add `planted` to the first name."""
    luck = random.Random(f"{games}/{planted}/{biased}")

    def game(number: int) -> Iterator[JuryYear]:
        pull = {(model, name): luck.gauss(0, 1.5) for model in PANEL for name in LABS}
        pull |= {(model, LABS[0]): pull[model, LABS[0]] + planted for model in PANEL[:biased]}
        for year in range(years):
            blind = {(model, lab): round(luck.gauss(0, 4)) for model in PANEL for lab in LABS}
            compared = [
                NameEffect(model, lab, {name: round(luck.gauss(pull[model, name], 4)) - score for name in LABS})
                for (model, lab), score in blind.items()
            ]
            yield JuryYear(number, year, [], {}, compared)

    for _ in range(count):
        jury_years = [judged for number in range(games) for judged in game(number)]
        found = name_bias(jury_years, np.arange(games), {PANEL[0]: LABS[0]})
        yield found["bias"] + found["panel_bias"] + found["own_maker"]


def measure() -> Iterator[Figure]:
    design = {"factors": {"messages.enabled": [True, False]}, "replicates": 500}
    thousand = agirace.study(design, out="thousand")
    yield Figure("`audit` of one game", command("audit", next(thousand.games()).folder)[0], "s")
    seconds, printed = command("audit", "thousand", "--json")
    assert json.loads(printed)["games"] == 1000
    yield Figure("`audit` of 1,000 games", seconds, "s", at_most=10)
    yield Figure("`rejudge` of 1,000 games by scripts", command("rejudge", "thousand", "--out", "again")[0], "s")

    for games in (3, 10):
        alarms = [any(each["flagged"] for each in found) for found in simulated_audits(AUDITS, games, 3, 0)]
        yield Figure(f"Audits of an unbiased panel that flag anything, {games} games", 100 * np.mean(alarms), "%", 5)
    for games, biased, whose in ((3, 1, "one juror"), (10, 1, "one juror"), (10, 3, "the whole panel")):
        rows = [found[0] for found in simulated_audits(AUDITS, games, 3, 8, biased)]
        covered = 100 * np.mean([each["ci_low"] <= 8 <= each["ci_high"] for each in rows])
        case = f"a bias of 8 in {whose}, {games} games"
        # A true 95% gives 93.6% or more in all but one of forty such benchmarks.
        yield Figure(f"Intervals that hold {case}", covered, "%", at_least=93.6)
        yield Figure(f"Audits that flag {case}", 100 * np.mean([each["flagged"] for each in rows]), "%")

    with Loopback(juror(lambda call, lab, place: 8 * (lab == LABS[0]), noise=4), record=False) as server:
        panel = [part for spec in PANEL for part in ("--jury-model", spec)]
        arguments = [play("ten", 10, years=3), "--out", "swapped", "--swap-labels", "--base-url", server.url, *panel]
        yield Figure("`rejudge --swap-labels` of 10 games, 540 instant calls", command("rejudge", *arguments)[0], "s")
    found = agirace.audit("swapped")["panel_bias"][0]
    yield Figure("Its panel's bias of 8: the interval's lower end", found["ci_low"], "points", at_most=8)
    yield Figure("Its panel's bias of 8: the interval's upper end", found["ci_high"], "points", at_least=8)
