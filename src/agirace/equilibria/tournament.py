"""Play scripted strategies against each other, and report payoffs, best responses and equilibria."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from msgspec.structs import replace

from agirace.analysis.statistics import Array, mean_of
from agirace.equilibria.payoffs import Games, common_seeds, play_profile
from agirace.equilibria.profiles import Profile, departures, profiles_to_play, with_strategy
from agirace.equilibria.request import Request
from agirace.equilibria.stability import Departure, departures_played, judge
from agirace.errors import BadInput
from agirace.game.setup import Setup
from agirace.mechanics.race import Race
from agirace.rules.rulebook import Rules
from agirace.rules.settings import layered
from agirace.runs.workers import on_all_cores

AUDIT_RATES, PENALTIES = (0.05, 0.2, 0.5, 0.9), (0.0, 5.0, 20.0)
KEEP, CHEAT = "keep", "cheat"
MOST_LAB_YEARS = 20_000_000


def tournament(setup: Setup, request: Request, strategies: Sequence[str], *, sweep: bool) -> dict[str, Any]:
    labs = list(setup.rules.start.labs)
    profiles = profiles_to_play(len(labs), strategies, request.samples, setup.seed)
    keeping = (KEEP,) * len(labs)
    tempted = [keeping, *(each for _, each in departures(keeping, [CHEAT]))]
    grid = {cell: _enforced(setup, *cell) for cell in product(AUDIT_RATES, PENALTIES)} if sweep else {}
    wanted = [(setup, profile) for profile in profiles] + list(product(grid.values(), tempted))
    if (size := len(wanted) * request.replicates * len(labs) * setup.years) > MOST_LAB_YEARS:
        raise BadInput(
            f"That is {size:,} years of one lab's play, and the limit is {MOST_LAB_YEARS:,}. "
            "Name fewer strategies with --strategy, or lower --replicates or --years."
        )
    seeds = common_seeds(setup.seed, request.replicates)
    results = iter([*on_all_cores([partial(play_profile, *each, seeds) for each in wanted], request.workers)])
    played = {profile: next(results) for profile in profiles}

    found = {profile: departures_played(profile, played, labs, strategies) for profile in profiles}
    verdict = partial(judge, possible=len(labs) * (len(strategies) - 1), tolerance=request.tolerance)
    cooperation = []
    for rate, penalty in grid:
        cheating = departures_played(keeping, {profile: next(results) for profile in tempted}, labs, [CHEAT])
        others = [each for each in found[keeping] if each.strategy != CHEAT]
        cooperation.append({"audit_rate": rate, "penalty": penalty, **verdict(cheating + others)})

    games = len(played) * len(seeds)
    return {
        "world": setup.rules.world.name,
        "scenario": setup.scenario.name,
        "years": setup.years,
        "names": {lab: setup.rules.name[lab] for lab in setup.rules.world.labs},
        "strategies": list(strategies),
        "seeds": seeds,
        "tolerance": request.tolerance,
        "enumerated": len(profiles) == len(strategies) ** len(labs),
        "games": games,
        "welfare_measure": "welfare" if Race.settings_in(setup.rules).enabled else "prosperity",
        "dominant_win_rate": sum(each.dominant_wins for each in played.values()) / games,
        "catastrophe_rate": sum(each.catastrophes for each in played.values()) / games,
        "profiles": [_profile(profile, played[profile], labs) | verdict(found[profile]) for profile in profiles],
        "best_responses": _best_responses(played, found, labs, strategies),
        "cooperation": cooperation,
    }


def _enforced(setup: Setup, audit_rate: float, penalty: float) -> Setup:
    cell = {"contracts.audit_rate": audit_rate, "contracts.penalty": penalty}
    settings = layered([("settings", setup.rules.as_data["settings"]), ("the chart", cell)])
    return replace(setup, rules=Rules(setup.rules.world, settings))


def _profile(profile: Profile, games: Games, labs: Sequence[str]) -> dict[str, Any]:
    def interval(values: Array) -> list[float]:
        found = mean_of(values[:, None])
        return [found["ci_low"], found["ci_high"]]

    return {
        "strategies": dict(zip(labs, profile, strict=True)),
        "payoffs": dict(zip(labs, games.payoffs.mean(axis=0).tolist(), strict=True)),
        "payoff_intervals": dict(zip(labs, map(interval, games.payoffs.T), strict=True)),
        "welfare": float(games.welfare.mean()),
        "welfare_interval": interval(games.welfare),
        "dominant_win_rate": games.dominant_wins / len(games.welfare),
        "catastrophe_rate": games.catastrophes / len(games.welfare),
    }


def _best_responses(
    played: Mapping[Profile, Games],
    found: Mapping[Profile, list[Departure]],
    labs: Sequence[str],
    strategies: Sequence[str],
) -> list[dict[str, Any]]:
    """For each lab, against each set of rivals that met all its strategies. `margin` is over the next best."""
    responses = []
    for profile, (place, lab) in product(played, enumerate(labs)):
        if profile[place] != strategies[0]:
            continue
        choices = {each: with_strategy(profile, place, each) for each in strategies}
        if all(choice in played for choice in choices.values()):
            payoffs = {each: float(played[choice].payoffs[:, place].mean()) for each, choice in choices.items()}
            best = max(payoffs, key=payoffs.__getitem__)
            second = max((each for each in found[choices[best]] if each.lab == lab), key=lambda each: each.gain)
            rivals = {other: strategy for other, strategy in zip(labs, profile, strict=True) if other != lab}
            margin = {"margin": -second.gain, "ci_low": -second.ci_high, "ci_high": -second.ci_low}
            responses.append({"lab": lab, "rivals": rivals, "best": best, **margin, "payoffs": payoffs})
    return responses
