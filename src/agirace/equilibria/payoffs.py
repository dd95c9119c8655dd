"""Play one profile on seeds that all profiles share."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from agirace.analysis.statistics import Array
from agirace.equilibria.profiles import Profile
from agirace.game.loop import simulate
from agirace.game.setup import Setup
from agirace.mechanics.race import CATASTROPHE, agi_draw
from agirace.rules.chance import dice
from agirace.rules.scoring import dominant_winner
from agirace.seats.seating import seats_for


class Games(NamedTuple):
    """One row for each seed."""

    payoffs: Array  # final overall scores, a column for each lab
    welfare: Array  # or prosperity, where no mechanic gives welfare
    dominant_wins: int
    catastrophes: int


def common_seeds(seed: int, replicates: int) -> list[int]:
    """One from each equal slice of the draw that decides how AGI goes, since that draw outweighs all the others."""
    slices: dict[int, int] = {}
    for attempt in count():
        candidate = int.from_bytes(dice(seed, attempt, "replicate", "", 4))
        slices.setdefault(int(agi_draw(candidate) * replicates), candidate)
        if len(slices) == replicates:
            break
    return list(slices.values())


def play_profile(setup: Setup, profile: Profile, seeds: Sequence[int]) -> Games:
    rules = setup.rules
    specs = {lab: f"scripted:{strategy}" for lab, strategy in zip(rules.start.labs, profile, strict=True)}
    games = [replace(setup, cast=replace(setup.cast, labs=specs), seed=seed) for seed in seeds]
    ends = [simulate(game, seats_for(game))[-1] for game in games]
    return Games(
        np.array([[end.scores[lab].overall for lab in specs] for end in ends]),
        np.array([end.figures.get("welfare", end.prosperity) for end in ends]),
        sum(dominant_winner(end.scores, rules.scoring.dominance) is not None for end in ends),
        sum(end.ending == CATASTROPHE for end in ends),
    )
