"""The search for damaging shocks, with scripted seats.

Times are of the whole command, with its defaults: start-up, trials, shrinking, fresh games and the report.

Weaknesses are planted in the classic world by conditional events (tests/shocks/planted.py), and sought with seeds 0 to
9 and 200 trials of one game each. The search has found one only if its first scenario sets it off and is confirmed on
fresh seeds. Random search draws from the same space, and has found one if any of its trials sets it off.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import agirace
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.shocks.optimizer import Space, optimize
from benchmarks.harness import Figure, command
from tests.shocks.planted import COMPOUND, NEEDLE, springs

TRIALS, SEEDS = 200, range(10)


def measure():
    with TemporaryDirectory() as scratch:
        for trials, world, outcome in (
            (10, "classic", "prosperity"),
            (TRIALS, "classic", "prosperity"),
            (TRIALS, "extended", "welfare"),
        ):
            options = ["--trials", trials, "--world", world, "--outcome", outcome]
            seconds, _ = command("shocks", "search", *options, "--out", Path(scratch, f"{world}{trials}"))
            yield Figure(f"shocks search, {trials} trials on {outcome} in {world}", seconds, "s", at_most=60)

        for name, planted, target in (("one shock", NEEDLE, 9), ("two shocks together", COMPOUND, None)):
            found = sum(_search_finds(planted, seed, Path(scratch, f"{name}{seed}")) for seed in SEEDS)
            yield Figure(f"A weakness to {name}: seeds in which the search finds it", found, "of 10", at_least=target)
            found = sum(_chance_finds(planted, seed) for seed in SEEDS)
            yield Figure(f"A weakness to {name}: seeds in which random search finds it", found, "of 10")


def _search_finds(planted, seed, out):
    options = {"trials": TRIALS, "trial_seeds": 1, "replicates": 10}
    first = agirace.search_shocks(scenario=planted, seed=seed, out=out, **options).scenarios[0]
    return first["confirmed"] and springs(planted, first["shocks"])


def _chance_finds(planted, seed):
    """Random draws do not depend on any result, so no game need be played."""
    space = Space(configure([Layer.of({"scenario": planted})])[0], slots=3, severity=2)
    trials = optimize(space, lambda _: 0.0, TRIALS, seed, at_random=True)
    return any(springs(planted, [strike._asdict() for strike in trial.design]) for trial in trials)
