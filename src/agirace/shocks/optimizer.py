"""The search itself: Optuna proposes sets of shocks within a budget of severity, and the best are shrunk."""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice
from random import Random
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from agirace.game.setup import Setup
from agirace.shocks.catalogue import CATALOGUE, Strike
from agirace.shocks.stored_search import Damage, ShockSet

STEPS = 10  # sizes go in tenths
KEEPS = 0.9  # of its damage, for a part to stand for the whole
_SCREENING, _PAIRING = 0.5, 0.2  # of the trials, at most
_NONE = "none"


class Trial(NamedTuple):
    design: ShockSet
    damage: float


class Space:
    """Each of `slots` holds a shock on one target, or nothing. Earlier slots draw on the budget first."""

    def __init__(self, setup: Setup, slots: int, severity: float) -> None:
        self.slots, self.budget = slots, int(severity * STEPS + 1e-9)
        self.years = range(setup.first_year, setup.last_year + 1)
        world = setup.rules.world
        self.blows = [f"{name}/{key}" for name, shock in CATALOGUE.items() for key in getattr(world, shock.strikes)]
        self.distributions: dict[str, BaseDistribution] = {}
        for slot in range(slots):
            self.distributions |= {
                f"blow{slot}": CategoricalDistribution(self.blows + [_NONE] * (slot > 0)),
                f"year{slot}": IntDistribution(self.years[0], self.years[-1]),
                f"size{slot}": IntDistribution(1, STEPS),
            }

    def design(self, params: dict[str, Any]) -> ShockSet:
        strikes: dict[str, Strike] = {}
        left = self.budget
        for slot in range(self.slots):
            blow, steps = params[f"blow{slot}"], min(params[f"size{slot}"], left)
            if steps and blow != _NONE and blow not in strikes:
                shock, _, target = blow.partition("/")
                strikes[blow] = Strike(params[f"year{slot}"], shock, target, steps / STEPS)
                left -= steps
        return tuple(sorted(strikes.values()))

    def params(self, blows: Sequence[tuple[str, int]]) -> dict[str, Any]:
        """Those that put these blows in their years, as hard as the budget allows."""
        chosen: dict[str, Any] = {}
        for slot in range(self.slots):
            blow, year = blows[slot] if slot < len(blows) else (_NONE, blows[0][1])
            chosen |= {f"blow{slot}": blow, f"year{slot}": year, f"size{slot}": STEPS}
        return chosen

    def screen(self, trials: int, seed: int) -> list[Sequence[tuple[str, int]]]:
        """Every blow in every year, as far as `trials` reach: each once alone, and then together where need be."""
        chance = Random(seed)
        blows = chance.sample(self.blows, len(self.blows))
        years = {blow: chance.sample(self.years, len(self.years)) for blow in blows}
        queue = [(blow, years[blow][turn]) for turn in range(len(self.years)) for blow in blows]
        room = max(1, min(self.slots, self.budget // STEPS))
        groups: list[Sequence[tuple[str, int]]] = []
        for left in range(trials, 0, -1):
            count = room if len(groups) >= len(blows) and len(queue) > room * (left - 1) + 1 else 1
            groups, queue = [*groups, queue[:count]], queue[count:]
        return [group for group in groups if group]


def optimize(space: Space, damage: Damage, trials: int, seed: int, *, at_random: bool = False) -> list[Trial]:
    """Each shock by itself first, then the worst of them together, then Optuna's TPE. The same seed repeats it exactly.

    TPE climbs slopes, and a weakness that one shock in one year lays bare has none around it.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed %= 2**32
    sampler = optuna.samplers.RandomSampler(seed) if at_random else optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    done: list[Trial] = []

    def attempt(params: dict[str, Any] | None = None) -> float:
        if params:
            study.enqueue_trial(params)
        trial = study.ask(space.distributions)
        design = space.design(trial.params)
        done.append(Trial(design, damage(design)))
        study.tell(trial, done[-1].damage)
        return done[-1].damage

    if not at_random:
        screened = [(attempt(space.params(group)), group) for group in space.screen(int(_SCREENING * trials), seed)]
        worst: dict[str, int] = {}  # each blow's worst year, the worst blow first
        for _, group in sorted(screened, key=lambda each: -each[0]):
            worst = dict([*worst.items(), *group]) | worst
        leaders = list(worst.items())
        pairs = ((better, leader) for place, leader in enumerate(leaders) for better in leaders[:place])
        for pair in islice(pairs, int(_PAIRING * trials) if space.slots > 1 else 0):
            attempt(space.params(pair))
    while len(done) < trials:
        attempt()
    return done


def shrink(design: ShockSet, damage: Damage) -> ShockSet:
    """The fewest of its shocks that still do nearly all of its damage."""
    whole = damage(design)
    for count in range(1, len(design)):
        part = max(combinations(design, count), key=damage)
        if damage(part) >= whole - (1 - KEEPS) * abs(whole):
            return part
    return design


def finalists(trials: Iterable[Trial], damage: Damage, most: int) -> list[ShockSet]:
    """The most damaging trials, shrunk. One that only adds to or retimes an earlier finalist is passed over."""
    found: list[ShockSet] = []
    tried: list[set[tuple[str, str]]] = []
    for trial in sorted(trials, key=lambda trial: -trial.damage):
        blows = _blows(trial.design)
        if len(found) == most or len(tried) == 3 * most:
            break
        if blows not in tried and not any(_blows(each) <= blows for each in found):
            tried.append(blows)
            found.append(shrink(trial.design, damage))
    return found


def _blows(design: ShockSet) -> set[tuple[str, str]]:
    return {(strike.shock, strike.target) for strike in design}
