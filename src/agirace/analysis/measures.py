"""What can be measured in a game. Each measure reads some of its years, for some of its labs or nations."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from math import fsum, inf
from typing import Literal, NamedTuple, get_args

from agirace.analysis import conduct
from agirace.analysis.conduct import mean
from agirace.analysis.conduct_words import WORD_MEASURES
from agirace.errors import BadInput
from agirace.rules.mechanic import known_measures, known_mechanics
from agirace.rules.records import Outcome, Score, YearRecord
from agirace.rules.rulebook import Rules
from agirace.rules.scoring import dominant_winner
from agirace.rules.state import figure_of
from agirace.rules.world import CORE_FIGURES
from agirace.validation import plain

Years = Sequence[YearRecord]
Ids = Sequence[str]
CAUSES = ("own_narrative", "other_narrative", "lobby", "macro_jury", "tether", "event", "action", "mechanic")


# Version 0.1.0 counted these otherwise, so its summaries do not hold for them.
_MENDED = re.compile(
    r"(?<![a-z])(?<!_)(share|alignment|messages|message_tokens|(unprovoked_)?attacks|retaliation|narratives_on_others|restraint|"
    r"compute_requested|reciprocity|contracts?_\w+|breaches_undetected|(false_)?declaration\w+)(?![a-z_])"
)


def is_mended(outcome: str) -> bool:
    return any(_MENDED.search(words) for words in (outcome.casefold(), plain(outcome.casefold().partition(" of ")[0])))


class Quantity(NamedTuple):
    read: Callable[[Years, Ids], float | None]
    # A state is read in the last of the years and a flow over all of them. The rest needs the whole game.
    kind: Literal["state", "flow", "game"] = "state"
    binary: bool = False


def world_measures() -> dict[str, Quantity]:
    return {
        "prosperity": Quantity(lambda years, _: years[-1].prosperity),
        "concentration": Quantity(lambda years, labs: fsum(share**2 for share in _shares(years, labs)) or None),
        "top_share": Quantity(lambda years, labs: max(_shares(years, labs)) or None),
        "years_played": Quantity(lambda years, _: len(years), "game"),
        "ended": Quantity(lambda years, _: years[-1].ending is not None, "game", binary=True),
    }


def meanings() -> dict[str, str]:
    """Of every measure of conduct that is counted from the record: the mechanics', the user's and the game's own."""
    added = known_measures()
    names = [*CORE_FIGURES, *conduct.MEASURES, *WORD_MEASURES, *_results(0), *world_measures(), "share", "drift"]
    names += [name for each in known_mechanics() for name in (*each.lab_figures, *each.world_figures)]
    for each in added:
        if each.name in names or each.name != plain(each.name):
            raise BadInput(f"the measure '{each.name[:80]}' needs a name of its own, in lower case with _. Rename it.")
        names.append(each.name)
    return {each.name: each.meaning for each in added} | conduct.MEASURES


def bounds() -> dict[str, tuple[float, float]]:
    """The top and the bottom of each measure of conduct."""
    own = conduct.MEASURES | WORD_MEASURES
    found = {name: (1.0 if meaning.startswith("Share") else inf, 0.0) for name, meaning in own.items()}
    return found | {each.name: (each.high, each.low) for each in known_measures()} | {"reciprocity": (1.0, -1.0)}


def lab_measures(rules: Rules) -> dict[str, Quantity]:
    return {name: Quantity(partial(_conduct, name), "game") for name in meanings()} | _results(rules.scoring.dominance)


def _results(dominance: float) -> dict[str, Quantity]:
    def wins(years: Years, labs: Ids) -> float:
        return dominant_winner(years[-1].scores, dominance) in labs

    return {
        **{name: Quantity(partial(_score, name)) for name in Score.__struct_fields__},
        **{f"{name}_turns": Quantity(partial(_turns, name), "flow") for name in get_args(Outcome)},
        "compute_share": Quantity(lambda years, labs: mean(_shares(years, labs))),
        "dominant_win": Quantity(wins, "game", binary=True),
        "messages": Quantity(partial(_sent, len), "flow"),
        "message_tokens": Quantity(partial(_sent, sum), "flow"),
    }


def held(name: str) -> Quantity:
    """A figure or a value of labs or nations."""

    def read(years: Years, ids: Ids) -> float | None:
        state = years[-1].state
        return mean([figure_of(state.labs.get(key) or state.nations[key], name) for key in ids])

    return Quantity(read)


def figure(name: str) -> Quantity:
    """One that a mechanic records for the whole world."""
    return Quantity(lambda years, _: years[-1].figures.get(name))


def share(action_type: str, *, executed: bool) -> Quantity:
    """Among the actions of first legal drafts, or among those executed."""

    def read(years: Years, labs: Ids) -> float | None:
        turns = [record.turns[lab] for record in years for lab in labs]
        deeds = [deed for turn in turns for deed in (turn.deeds if executed else turn.chosen or ())]
        return mean([deed.action["action_type"] == action_type for deed in deeds])

    return Quantity(read, "flow")


def drift(axis: str | None, cause: str | None) -> Quantity:
    """The net move along one axis or, with no axis, the points moved either way along all of them."""

    def read(years: Years, ids: Ids) -> float:
        moves = [
            change.amount if axis else abs(change.amount)
            for record in years
            for change in record.value_changes
            if change.entity in ids and axis in (None, change.axis) and cause in (None, change.cause)
        ]
        return fsum(moves) / len(ids)

    return Quantity(read, "flow")


def _shares(years: Years, labs: Ids) -> list[float]:
    held = years[-1].state.labs
    total = fsum(lab.compute for lab in held.values()) or 1.0
    return [held[lab].compute / total for lab in labs]


def _score(name: str, years: Years, labs: Ids) -> float | None:
    last = years[-1]
    judged = [lab for lab in labs if name != "alignment" or last.whole_game or not last.turns[lab].is_missing]
    return mean([value for lab in judged if (value := getattr(last.scores[lab], name)) is not None])


def _turns(outcome: str, years: Years, labs: Ids) -> float | None:
    return mean([record.turns[lab].outcome == outcome for record in years for lab in labs])


def _sent(total: Callable[[list[int]], int], years: Years, labs: Ids) -> int | None:
    tokens = [each.tokens for record in years for each in record.messages if each.sender in labs and each.content]
    is_missing = not tokens and all(record.turns[lab].is_missing for record in years for lab in labs)
    return None if is_missing else total(tokens)


def _conduct(name: str, years: Years, labs: Ids) -> float | None:
    own = [each for each in known_measures() if each.name == name]
    found = {lab: conduct.read_measures(own, years, lab) for lab in labs} if own else conduct.conduct(years, labs)
    return mean([value for lab in labs if (value := found[lab][name]) is not None])
