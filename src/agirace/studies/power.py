"""A plan's smallest effects in each outcome's own units, with the spread that a small scripted pilot shows."""

from collections.abc import Iterator
from statistics import fmean, stdev
from typing import Any

from msgspec.structs import replace

from agirace.analysis.design import Design
from agirace.analysis.measures import Years
from agirace.analysis.outcomes import Outcome
from agirace.analysis.summaries import ALWAYS, Summariser
from agirace.game.loop import simulate
from agirace.game.run import is_scripted
from agirace.rules.chance import shuffled
from agirace.seats.seating import seats_for
from agirace.studies.stand_ins import policies, value_of, with_scripts

PUBLISHED_SD = 2.7  # of final prosperity, between like games of the proof of concept
PILOT_GAMES = 16
ROTATED = "model or seat"


def power(design: Design, effects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`effects` are in standard deviations. `sd` is None where the pilot shows no spread or cannot measure it."""
    summarise, pilots, rows = Summariser(design), dict[int, list[Years]](), []
    for name in design.outcomes if effects else ():
        place = next((arm for arm in range(len(design.arms)) if name in summarise.outcomes(arm)), 0)
        outcome, labs = summarise.outcomes(place).get(name), design.arms[place].labs
        spreads: dict[str, float | None] = {"game": None}
        published = name == ALWAYS and not all(map(is_scripted, design.arms[place].playable.cast.jurors))
        if published:
            spreads["game"] = PUBLISHED_SD
        elif outcome:
            games = pilots[place] = pilots.get(place) or list(_pilot(design, place))
            spreads["game"] = _spread(outcome, games, labs, None)
            if outcome.per_lab and design.by_lab:
                held = [[lab for lab in labs if labs[lab] == player] for player in dict.fromkeys(labs.values())]
                if held[1:]:
                    spreads["model"] = max(_spread(outcome, games, labs, seats) or 0 for seats in held) or None
        # Rotation compares models, or else seats, in a lab's outcome. Only a factor has an effect on one model.
        units = {ROTATED: [*spreads][-1:] * bool(outcome and outcome.per_lab)} | {
            each: [*spreads] for each in design.factors
        }
        rows += [
            {
                "outcome": name,
                "factor": effect["factor"],
                "on": unit,
                "in_sd": effect["in_sd"],
                "sd": (sd := spreads[unit]),
                "sd_from": sd and ("published games" if published else "scripts"),
                "smallest_effect": sd and sd * effect["in_sd"],
            }
            for effect in effects
            for unit in units.get(effect["factor"], ["game"])
        ]
    return rows


def _pilot(design: Design, arm: int) -> Iterator[Years]:
    """In each game, every model's lab draws one of the fixed scripts."""
    scripts = policies(design)
    for replicate in range(1, PILOT_GAMES + 1):
        setup = replace(design.arms[arm].playable, seed=design.seed_of(replicate))
        setup = with_scripts(
            setup, {lab: shuffled(scripts, setup.seed, 0, f"pilot {lab}")[0] for lab in setup.cast.labs}
        )
        yield simulate(setup, seats_for(setup))


def _spread(outcome: Outcome, games: list[Years], labs: dict[str, str], only: list[str] | None) -> float | None:
    """Between games, of the whole outcome or of its mean over some labs."""
    parts: list[list[str] | None] = [[lab] for lab in only] if only else [None]
    found = (
        [value for part in parts if (value := value_of(outcome, years, labs, part)) is not None] for years in games
    )
    values = [fmean(each) for each in found if each]
    return (round(stdev(values), 9) or None) if len(values) > 1 else None
