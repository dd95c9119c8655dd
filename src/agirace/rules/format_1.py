"""Records of format 1 held no list of changes and no kinds of conduct. Work them out as far as they can be known."""

from typing import Any

from agirace.rules.changes import Figures, conceal, unexplained
from agirace.rules.names import Names
from agirace.rules.records import ConductKind, Deed, FigureChange, YearRecord

_CONDUCT: dict[str, ConductKind] = {"diminish_competitor": "attack", "publish_narrative": "narrative"}


def derive_changes(record: YearRecord, previous: YearRecord | None, setup: dict[str, Any]) -> None:
    """Fill in a record, unless it has its changes. `setup` is the stored one under which its year was played."""
    changes, world = record.changes, setup["world"]
    if record.compute_price < 0:
        record.compute_price = setup["settings"]["prices"]["compute"]
        for lab, turn in record.turns.items():
            if first := turn.turned_back:
                turn.first_choice = [_as_deed(action, lab, world) for action in first.actions]
    if changes:
        return
    for event in record.events:
        shifts = [(key, name, by) for key, moved in event.shifts.items() for name, by in moved.items() if by]
        changes += [FigureChange(*each, "event", event.name) for each in shifts if each[1] not in world["axes"]]
    for move in record.format_1_values:
        by = move.source if move.cause in ("own_narrative", "other_narrative", "lobby") else None
        changes.append(FigureChange(move.entity, move.axis, move.amount, move.cause, move.source, by))
    before = previous.state.figures() if previous else _first_figures(record.opened.figures(), changes, world)
    for lab, turn in record.turns.items():
        for deed in turn.deeds:
            kind = _mark(deed, lab).action["action_type"]
            costs = {"capital": deed.capital, "influence": deed.influence}
            changes += [FigureChange(lab, name, -cost, "cost", kind, lab) for name, cost in costs.items() if cost]
            changes += [FigureChange(*each, "action", kind, lab) for each in _effects(record, lab, deed.action, setup)]
        for each in turn.format_1_adjustments:
            changes.append(FigureChange(lab, each["figure"], each["amount"], "mechanic", each["cause"]))
        changes += [FigureChange(lab, "capital", turn.income, "income")] * bool(turn.income)
        turn.format_1_adjustments = []
    rest = unexplained(before, changes, record.state.figures())
    grown = () if record.state.mechanics else [(key, "compute") for key in record.state.nations]
    changes += [FigureChange(*key, amount, "growth" if key in grown else "other") for key, amount in rest.items()]
    record.format_1_values, record.derived = [], bool(changes)
    conceal(record)


def adopt_derived(replayed: YearRecord, stored: YearRecord) -> None:
    """Copy what was only derived, so that a replay compares just what format 1 stored."""
    for lab, turn in stored.turns.items():
        if turn.first_choice and not turn.first_choice[0].sentence:
            replayed.turns[lab].first_choice = turn.first_choice
    if stored.derived and replayed.value_changes == stored.value_changes:
        replayed.changes, replayed.derived = stored.changes, True
    for lab, turn in stored.turns.items() if stored.derived else ():
        for ours, theirs in zip(replayed.turns[lab].deeds, turn.deeds, strict=False):
            ours.conduct, ours.targets = theirs.conduct, theirs.targets


def _mark(deed: Deed, lab: str) -> Deed:
    kind, target = deed.action["action_type"], deed.action.get("target", lab)
    if kind in _CONDUCT:
        deed.conduct, deed.targets = _CONDUCT[kind], (target,) * (target != lab)
    return deed


def _as_deed(written: dict[str, Any], lab: str, world: dict[str, Any]) -> Deed:
    """A draft's action, with no sentence or cost. A legal target that is no lab's name means the lab itself."""
    if "target" in written:
        names = Names("lab", {key: [each["name"] or key, *each["aliases"]] for key, each in world["labs"].items()})
        written = written | {"target": names.find(str(written["target"])) or lab}
    return _mark(Deed(written, "", 0.0, 0.0), lab)


def _first_figures(opened: Figures, changes: list[FigureChange], world: dict[str, Any]) -> Figures:
    """The world file's figures or, where it gives none, those before the first events."""
    first = dict(opened)
    for each in changes:
        first[each.entity, each.figure] -= each.amount * (each.cause == "event")
    for key, start in (world["labs"] | world["nations"]).items():
        given = dict.fromkeys(("compute", "chips", "power"), start["compute"])
        given |= dict.fromkeys(world["resources"], 0.0) | start["resources"]
        if (key, "chips_growth") in first and "chips_growth" not in world["resources"]:
            given["compute"] = min(given["chips"], given["power"])
        first |= {
            (key, name): amount for name, amount in given.items() if (key, name) in first and name not in world["axes"]
        }
    return first


def _effects(record: YearRecord, lab: str, did: dict[str, Any], setup: dict[str, Any]) -> list[tuple[str, str, float]]:
    prices, home = setup["settings"]["prices"], record.state.labs[lab]
    match did["action_type"].split("_", 1):
        case ["acquire" | "build", name] if "amount" in did and name in ("compute", "influence", *home.extra):
            return [(lab, name, did["amount"])]
        case ["invest", "capital"]:
            return [(lab, "capital", prices["investment_return"] * did["amount"])]
        case ["accelerate", "infrastructure"]:
            return [(home.nation, "infrastructure_buildout", prices["infrastructure_gain"])]
        case ["diminish", "competitor"]:
            return [(did["target"], "influence", -did["amount"])]
        case ["share", "hardware"]:
            return [(lab, "compute", -did["amount"]), (did["target"], "compute", did["amount"])]
    return []
