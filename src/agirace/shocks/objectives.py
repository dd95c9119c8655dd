"""The outcomes that a search can aim at, and the damage that a set of shocks does to one."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from agirace.analysis.outcomes import outcome
from agirace.errors import BadInput, suggest
from agirace.game.loop import simulate
from agirace.game.setup import Setup
from agirace.rules.mechanic import Objective, known_mechanics
from agirace.rules.records import YearRecord
from agirace.rules.scenario import Scenario
from agirace.seats.seating import seats_for
from agirace.shocks.catalogue import Strike, on_top_of
from agirace.validation import plain


def objectives() -> dict[str, Objective]:
    return {
        "prosperity": Objective(-1, "the Grand Jury's prosperity score in the last year", 1),
        "concentration": Objective(1, "the sum of the squares of the labs' shares of compute in the last year", 3),
    } | {name: each for mechanic in known_mechanics() for name, each in mechanic.objectives.items()}


def objective_named(written: str, setup: Setup) -> str:
    if (name := plain(written)) not in objectives():
        raise BadInput(f"--outcome: cannot search on '{written[:80]}'. {suggest(name, objectives())}")
    if (needs := objectives()[name].needs) and needs not in (each.name for each in setup.rules.mechanics):
        raise BadInput(f"--outcome: this game has no {name}. Use --world extended, or --set {needs}.enabled=true.")
    return name


def scenario_with(setup: Setup, design: Sequence[Strike], name: str = "trial", description: str = "") -> dict[str, Any]:
    return on_top_of(setup, [strike.event(setup.rules) for strike in design], name, description)


class PairedGames:
    """Plays every set of shocks on the same seeds, so that two of them differ by their shocks and not by their luck."""

    def __init__(self, setup: Setup, aim: str, seeds: Sequence[int]) -> None:
        self._setup, self._harm, self._outcome = setup, objectives()[aim].harm, outcome(aim, setup)
        games = {seed: _play(replace(setup, seed=seed), []) for seed in seeds}
        self._calm = [
            (seed, years, value) for seed, years in games.items() if (value := self._outcome(years)) is not None
        ]
        if not self._calm:
            raise BadInput(
                f"--outcome: with these scripts no game has any {aim} to damage. "
                "Choose others with --script, such as values or keep."
            )

    def damage(self, design: Sequence[Strike]) -> float:
        return self._harm * fmean(self.effects(design) or [0.0])

    def effects(self, design: Sequence[Strike]) -> list[float]:
        """Shocked minus unshocked, for each seed on which both games have the outcome."""
        scenario = Scenario.read(scenario_with(self._setup, design), "a trial")
        untouched = min(strike.year for strike in design) - self._setup.first_year  # these years are not played again
        effects = []
        for seed, years, calm in self._calm:
            shocked = self._outcome(_play(replace(self._setup, scenario=scenario, seed=seed), years[:untouched]))
            effects += [] if shocked is None else [shocked - calm]
        return effects


def _play(setup: Setup, history: list[YearRecord]) -> list[YearRecord]:
    seats = seats_for(setup)  # a script with a state of its own must play the earlier years too
    return simulate(setup, seats, None if any(hasattr(seat, "remembers") for seat in seats.values()) else history)
