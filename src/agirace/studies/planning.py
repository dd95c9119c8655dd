"""What a study will ask, cost and be able to detect, before anything is spent."""

import time
from math import sqrt
from typing import Any

from agirace.analysis.design import ROTATION, Design, Game
from agirace.analysis.summaries import Summariser
from agirace.dates import unit_field
from agirace.game.loop import simulate
from agirace.game.run import is_scripted
from agirace.runs.estimate import estimate, planned_calls
from agirace.runs.workers import Pool
from agirace.seats.seating import seats_for
from agirace.studies.power import PUBLISHED_SD, ROTATED, power
from agirace.studies.sharding import DEFAULT_CONCURRENCY, useful_processes

SECONDS_PER_CALL = 20
SECONDS_PER_BATCH = 3600
_STORING = 2  # a stored scripted game takes about this many times as long as an unstored one


def study_cost(design: Design) -> dict[str, Any]:
    """From one game in each arm, with shared years counted once."""
    calls = [
        call
        for arm in design.arms
        for call in planned_calls(arm.playable)
        if call.year >= arm.playable.first_year + arm.shared_years
    ]
    return estimate(calls, design.access, design.replicates)


def plan(design: Design) -> dict[str, Any]:
    cost = study_cost(design)
    years = design.replicates * sum(arm.setup["years"] for arm in design.arms)
    shared = design.replicates * sum(arm.shared_years for arm in design.arms)
    tests = max(1, _count_tests(design))
    effects = _smallest_effects(design, tests)
    return {
        "name": design.name,
        "runs": design.size,
        "games": design.size,
        "finished": 0,
        "arms": len(design.arms),
        "replicates": design.replicates,
        "factors": design.factors,
        "outcomes": design.outcomes,
        "players": design.players,
        "scripted": any(map(is_scripted, design.players)),
        "scripted_note": design.scripted_note,
        "years_played": years - shared,
        "years_shared": shared,
        **unit_field(arm.setup["world"] for arm in design.arms),
        **cost,
        **_duration(design, cost["calls"], years - shared),
        "tests": tests,
        "assumed_sd": PUBLISHED_SD,
        "smallest_effect": max((each["points"] for each in effects), default=None),
        "smallest_effects": effects,
        "power": power(design, effects),
        "notes": design.notes,
    }


def _duration(design: Design, calls: int, years: int) -> dict[str, Any]:
    if not calls:
        setup, started = design.setup_of(Game(1, 0)), time.process_time()
        played = simulate(setup, seats_for(setup))
        seconds = _STORING * (time.process_time() - started) * years / len(played)
        return {
            "seconds": seconds / Pool().size(useful_processes(design, design.size)),
            "assumes": "this machine's speed",
        }
    trips = max(arm.setup["years"] * (3 + arm.setup["settings"]["negotiation"]["rounds"]) for arm in design.arms)
    if design.access.batch:
        return {
            "seconds": trips * SECONDS_PER_BATCH,
            "assumes": f"{trips} batches in a row of an hour; each may take 24",
        }
    at_once = design.access.concurrency or DEFAULT_CONCURRENCY
    seconds = SECONDS_PER_CALL * max(trips, calls / at_once)
    return {"seconds": seconds, "assumes": f"{SECONDS_PER_CALL} s a call and {at_once} calls at once"}


def _contrasted(design: Design) -> dict[str, int]:
    return {name: len(levels) for name, levels in design.factors.items() if name != ROTATION}


def _count_tests(design: Design) -> int:
    """By running the comparisons on a replicate of zeros."""
    import numpy as np

    from agirace.analysis.comparisons import outcome_tests, seating

    summarise, zeros = Summariser(design), np.zeros((1, len(design.arms)))
    of_labs = {
        name for arm in range(len(design.arms)) for name, each in summarise.outcomes(arm).items() if each.per_lab
    }
    by_lab = seating(design) if design.by_lab and of_labs else {}
    plain, split = (sum(1 for _ in outcome_tests(design, zeros, each)) for each in ({}, by_lab))
    return sum(split if name in of_labs else plain for name in design.outcomes)


def _smallest_effects(design: Design, tests: int) -> list[dict[str, Any]]:
    """For games that are independent. Pairing usually does better."""
    from agirace.analysis.statistics import FEWEST, SPARE_GAMES, smallest_effect

    replicates, ranges = design.replicates, len(design.ranges)
    errors = {}
    if replicates >= FEWEST:
        for name, levels in (_contrasted(design) | ({ROTATED: 1} if design.rotated else {})).items():
            errors[name] = sqrt(2 * levels / design.size), replicates - 1
    if ranges and replicates >= ranges + SPARE_GAMES:  # a uniform draw has a twelfth of its range's square as variance
        errors["an assumption"] = sqrt(12 / (replicates - ranges - 1) / len(design.arms)), replicates - ranges - 1
    return [
        {
            "factor": name,
            "in_sd": (size := smallest_effect(error, df, tests)),
            "points": size * PUBLISHED_SD,
            "points_uncorrected": smallest_effect(error, df, 1) * PUBLISHED_SD,
        }
        for name, (error, df) in errors.items()
    ]
