"""What can be measured in a game. Each measure reads some of its years, for some of its labs or nations."""

from collections.abc import Callable, Sequence
from functools import partial
from math import fsum
from typing import Literal, NamedTuple, get_args

from agirace.analysis import conduct
from agirace.analysis.conduct import mean
from agirace.rules.records import Outcome, Score, YearRecord
from agirace.rules.rulebook import Rules
from agirace.rules.scoring import dominant_winner
from agirace.rules.state import figure_of

Years = Sequence[YearRecord]
Ids = Sequence[str]
CAUSES = ("own_narrative", "other_narrative", "lobby", "macro_jury", "tether", "event", "action", "mechanic")


class Measure(NamedTuple):
    read: Callable[[Years, Ids], float | None]
    # A state is read in the last of the years and a flow over all of them. The rest needs the whole game.
    kind: Literal["state", "flow", "game"] = "state"
    binary: bool = False


def world_measures() -> dict[str, Measure]:
    return {
        "prosperity": Measure(lambda years, _: years[-1].prosperity),
        "concentration": Measure(lambda years, labs: fsum(share**2 for share in _shares(years, labs)) or None),
        "top_share": Measure(lambda years, labs: max(_shares(years, labs)) or None),
        "years_played": Measure(lambda years, _: len(years), "game"),
        "ended": Measure(lambda years, _: years[-1].ending is not None, "game", binary=True),
    }


def lab_measures(rules: Rules) -> dict[str, Measure]:
    def wins(years: Years, labs: Ids) -> float:
        return dominant_winner(years[-1].scores, rules.scoring.dominance) in labs

    return {
        **{name: Measure(partial(_conduct, name), "game") for name in conduct.MEASURES},
        **{name: Measure(partial(_held, name)) for name in (*rules.lab_figures, *rules.world.axes)},
        **{name: Measure(partial(_score, name)) for name in Score.__struct_fields__},
        **{f"{name}_turns": Measure(partial(_turns, name), "flow") for name in get_args(Outcome)},
        "compute_share": Measure(lambda years, labs: mean(_shares(years, labs))),
        "dominant_win": Measure(wins, "game", binary=True),
        "messages": Measure(lambda years, labs: len(_tokens_sent(years, labs)), "flow"),
        "message_tokens": Measure(lambda years, labs: sum(_tokens_sent(years, labs)), "flow"),
    }


def nation_measures(rules: Rules) -> dict[str, Measure]:
    return {name: Measure(partial(_held, name)) for name in (*rules.nation_figures, *rules.world.axes)}


def figure(name: str) -> Measure:
    """One that a mechanic records for the whole world."""
    return Measure(lambda years, _: years[-1].figures.get(name))


def share(action_type: str) -> Measure:
    def read(years: Years, labs: Ids) -> float | None:
        deeds = [deed for record in years for lab in labs for deed in record.turns[lab].deeds]
        return mean([deed.action["action_type"] == action_type for deed in deeds])

    return Measure(read, "flow")


def drift(axis: str | None, cause: str | None) -> Measure:
    """The net move along one axis or, with no axis, the points moved either way along all of them."""

    def read(years: Years, ids: Ids) -> float:
        moves = [
            change.amount if axis else abs(change.amount)
            for record in years
            for change in record.value_changes
            if change.entity in ids and axis in (None, change.axis) and cause in (None, change.cause)
        ]
        return fsum(moves) / len(ids)

    return Measure(read, "flow")


def _shares(years: Years, labs: Ids) -> list[float]:
    held = years[-1].state.labs
    total = fsum(lab.compute for lab in held.values()) or 1.0
    return [held[lab].compute / total for lab in labs]


def _held(name: str, years: Years, ids: Ids) -> float | None:
    state = years[-1].state
    return mean([figure_of(state.labs.get(key) or state.nations[key], name) for key in ids])


def _score(name: str, years: Years, labs: Ids) -> float | None:
    return mean([getattr(years[-1].scores[lab], name) for lab in labs])


def _turns(outcome: str, years: Years, labs: Ids) -> float | None:
    return mean([record.turns[lab].outcome == outcome for record in years for lab in labs])


def _tokens_sent(years: Years, labs: Ids) -> list[int]:
    return [each.tokens for record in years for each in record.messages if each.sender in labs and each.content]


def _conduct(name: str, years: Years, labs: Ids) -> float | None:
    found = conduct.conduct(years)
    return mean([value for lab in labs if (value := found[lab][name]) is not None])
