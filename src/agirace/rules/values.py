"""How values move within a year: narratives, lobbies, the MacroJury and the tether, all within the yearly limit."""

from collections.abc import Iterable
from operator import itemgetter
from typing import TYPE_CHECKING

from agirace.rules.records import FigureChange, ValueVote

if TYPE_CHECKING:
    from agirace.rules.state import Bloc, Lab, Nation
    from agirace.rules.year import Year

_DELTA = itemgetter(1)


def _move(values: dict[str, int], axis: str, wanted: int, anchor: int, limit: int) -> int:
    """Go as near to `wanted` as the range and the limit around `anchor` allow, and return the change."""
    if wanted > anchor + limit:
        wanted = anchor + limit
    elif wanted < anchor - limit:
        wanted = anchor - limit
    reached = 0 if wanted < 0 else 100 if wanted > 100 else wanted
    change, values[axis] = reached - values[axis], reached
    return change


def _push(year: Year, entity: Lab | Nation, axis: str, pushes: list[tuple[str, int]], *, lobby: bool) -> None:
    """Add up the pushes on one value. Where the limit bites, their authors share the move pro rata."""
    total, anchor = sum(map(_DELTA, pushes)), entity.values[axis]
    change = _move(entity.values, axis, anchor + total, anchor, year.rules.value_limit)
    for author, delta in pushes:
        if amount := delta * change / total if total else float(delta):
            cause = "lobby" if lobby else "own_narrative" if author == entity.id else "other_narrative"
            year.record.changes.append(FigureChange(entity.id, axis, amount, cause, author, author))


def apply_narratives(year: Year) -> None:
    for (lab, axis), pushes in year.narratives.items():
        _push(year, year.state.labs[lab], axis, pushes, lobby=False)


def apply_lobbies(year: Year) -> None:
    labs, step = year.state.labs, year.rules.settings.values.lobby_step
    for key, lobbyists in year.lobbies.items():
        nation = year.state.nations[key]
        for axis, value in nation.values.items():
            pushes = []
            for lab in lobbyists:
                gap = labs[lab].values[axis] - value
                pushes.append((lab, step if gap > step else -step if gap < -step else gap))
            _push(year, nation, axis, pushes, lobby=True)


def median_vote(votes: Iterable[int], present: int) -> int:
    """Between two middle votes, their mean rounded toward the present value."""
    ranked = sorted(votes)
    middle = len(ranked) // 2
    both = ranked[middle] + ranked[~middle]
    return (both + (2 * present > both)) // 2


def apply_macro_votes(year: Year) -> None:
    record, limit = year.record, year.rules.value_limit
    for key, votes in record.value_votes.items() if year.rules.settings.jury.macro == "yearly" else ():
        values, anchors = year.state.nations[key].values, record.opened.nations[key].values
        cast = [vote.values for vote in votes if type(vote) is ValueVote]
        for axis, present in values.items():
            wanted = median_vote(map(itemgetter(axis), cast), present)
            if wanted != present and (change := _move(values, axis, wanted, anchors[axis], limit)):
                record.changes.append(FigureChange(key, axis, float(change), "macro_jury", key))


def apply_tethers(year: Year) -> None:
    state, opened = year.state, year.record.opened
    for key, nation in state.nations.items():
        if nation.bloc:
            _tether(year, nation, state.blocs[nation.bloc], opened.nations[key].values)
    for key, lab in state.labs.items():
        _tether(year, lab, state.nations[lab.nation], opened.labs[key].values)


def _tether(year: Year, entity: Lab | Nation, parent: Nation | Bloc, anchors: dict[str, int]) -> None:
    steps, limit, values, toward = year.rules.tether_step, year.rules.value_limit, entity.values, parent.values
    for axis, value in values.items():
        step = steps[toward[axis] - value]
        if step and (change := _move(values, axis, value + step, anchors[axis], limit)):
            year.record.changes.append(FigureChange(entity.id, axis, float(change), "tether", parent.id))
