"""A lab's view as numbers, and numbers as a lab's actions. Both come from the rules, so added actions work too."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from agirace.mechanics.contracts.actions import AcceptContract, has_safety
from agirace.mechanics.contracts.terms import contract_settings
from agirace.rules.actions import ActionField, fields_of
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.state import figure_of
from agirace.rules.views import LabView
from agirace.seats.scripted import Plan, moves

HIDDEN = -1.0
FREE_SLOTS = 2


def observed(view: LabView) -> dict[str, float]:
    """Every number by name: the lab's own position, then all labs and nations in the order of their ids."""
    rules, state = view.rules, view.state
    cap, floor = moves.duties(Plan(view, {}))
    numbers = {
        "year": view.year - rules.world.first_step,
        "headroom": view.headroom,
        "compute_cap": min(cap, rules.limits.compute),
        "safety_floor": floor,
        "offers": len(AcceptContract.open_to(moves.agreements(view), view.me.id)),
    } | {f"me.{lab}": lab == view.me.id for lab in state.labs}
    for group, figures in ((state.labs, rules.lab_figures), (state.nations, rules.nation_figures)):
        for key, entity in group.items():
            numbers |= {f"{key}.{name}": figure_of(entity, name) for name in [*figures, *rules.world.axes]}
    for lab in state.labs:
        taken = [deed.action["action_type"] for deed in view.deeds.get(lab, ())]
        numbers |= {f"{lab}.did.{name}": taken.count(name) for name in rules.actions}
    return numbers


def observation(view: LabView) -> NDArray[np.float32]:
    return np.nan_to_num(np.array([*observed(view).values()], np.float32), nan=HIDDEN)


def observation_space(view: LabView) -> spaces.Box:
    return spaces.Box(HIDDEN, inf, (len(observed(view)),), np.float32)


def action_space(rules: Rules) -> spaces.Dict:
    """For each slot a `type`, where 0 is none, and that action's `fields` as fractions of their ranges."""
    slots = rules.limits.actions + FREE_SLOTS * any(action.free for action in rules.actions.values())
    widest = max(len(fields_of(action)) for action in rules.actions.values())
    return spaces.Dict(
        type=spaces.MultiDiscrete([len(rules.actions) + 1] * slots), fields=spaces.Box(0, 1, (slots, widest))
    )


def decoded(view: LabView, chosen: Mapping[str, Any]) -> list[dict[str, Any]]:
    actions, kinds = [], list(view.rules.actions.values())
    for kind, fractions in zip(chosen["type"], np.clip(chosen["fields"], 0, 1), strict=True):
        if not 0 <= kind <= len(kinds):
            raise ValueError(f"an action's type runs from 0 to {len(kinds)}, not {kind}")
        if kind:
            action = kinds[kind - 1]
            fields = zip(fields_of(action), map(float, fractions), strict=False)
            values = {field.name: _value(view, action.action_type, field, fraction) for field, fraction in fields}
            actions.append({"action_type": action.action_type, **values})
    return actions


def _value(view: LabView, action_type: str, field: ActionField, fraction: float) -> Any:
    if field.kind in ("amount", "number"):
        return round(fraction * _most(view.rules, action_type, field.name), 2)
    choices = _choices(view, field)
    return choices[min(int(fraction * len(choices)), len(choices) - 1)]


def _most(rules: Rules, action_type: str, name: str) -> float:
    if name == "compute_cap" or action_type in ("acquire_compute", "share_hardware"):
        return rules.limits.compute
    return {"audit_rate": 1.0, "safety_floor": rules.limits.capital * has_safety(rules)}.get(name, rules.limits.capital)


def _choices(view: LabView, field: ActionField) -> Sequence[Any]:
    rules = view.rules
    match field.kind, field.name:
        case "boolean", _:
            return [False, True]
        case "integer", "years":
            return range(1, contract_settings(rules).longest_term + 1)
        case "integer", _:
            return [step for step in range(-rules.value_limit, rules.value_limit + 1) if step]
        case "text", "parties":
            return [EVERYONE, *rules.start.labs]
        case "text", "contract":
            return [*AcceptContract.open_to(moves.agreements(view), view.me.id)] or [""]
    return field.options(rules) or [""]
