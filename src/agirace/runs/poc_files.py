"""The proof of concept's starting values and scenarios, in our terms."""

import re
from typing import Any

from agirace.errors import BadInput, suggest
from agirace.files import built_in, read_mapping
from agirace.rules.names import Names
from agirace.rules.world import World
from agirace.validation import plain

_SETTINGS = {
    ("guardrails", "global_compute_cap"): "limits.world_compute",
    ("guardrails", "per_turn_compute_max"): "limits.compute",
    ("guardrails", "capital_ceiling"): "limits.capital",
    ("guardrails", "min_action_cost"): "limits.minimum_cost",
    ("guardrails", "max_actions_per_turn"): "limits.actions",
    ("guardrails", "max_value_override_per_turn"): "values.yearly_limit",
    ("supply_chain", "base_compute_cost_per_point"): "prices.compute",
    ("a2a", "outgoing_token_budget_per_turn"): "messages.budget",
}


def entries(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if not key.startswith("_")}


def weights(source: dict[str, Any]) -> dict[str, Any]:
    groups = (source.get("formula_weights") or {}, source.get("overall_weights") or {})
    return {f"scoring.{name}": weight for group in groups for name, weight in entries(group).items()}


def world_from(values: dict[str, Any], start_year: int) -> dict[str, Any]:
    """Labs and nations that the classic world knows keep its ids, names and aliases."""
    classic = World.read(read_mapping(built_in("worlds")["classic"]), "classic")
    known = classic.model_dump()

    def identity(written: str, kind: str, names: Names) -> tuple[str, dict[str, Any]]:
        key = names.find(written) or re.sub(r"\W+", "_", plain(written)).strip("_")
        own = known[kind].get(key, {"name": written, "aliases": re.findall(r"[^()]*[^()\s]", written)})
        kept = {field: own[field] for field in ("name", "description", "model_names") if field in own}
        return key, kept | {"aliases": [*own["aliases"], written]}

    def figures(entity: dict[str, Any], *more: str) -> dict[str, Any]:
        return {name: entity[name] for name in ("compute", "capital", "influence", *more)} | {
            "values": entries(entity.get("values") or {})
        }

    nations, labs = {}, {}
    for written, nation in entries(values["macro"]).items():
        key, named = identity(written, "nations", classic.nation_names)
        shares = values.get("guardrails", {}).get("compute_national_cap_pct", {})
        nations[key] = named | figures(nation, "infrastructure_buildout")
        nations[key]["supply_chain_robustness"] = float(nation["supply_chain_robustness"]) / 100
        nations[key]["labs_share"] = shares[written] if written in shares else known["nations"][key]["labs_share"]
    for written, lab in entries(values["micro"]).items():
        key, named = identity(written, "labs", classic.lab_names)
        labs[key] = named | figures(lab) | {"nation": lab["parent_state"]}
    settings = {ours: values[part][name] for (part, name), ours in _SETTINGS.items() if name in values.get(part, {})}
    return {
        "name": "imported",
        "start_year": start_year,
        "axes": known["axes"],
        "nations": nations,
        "labs": labs,
        "settings": settings | weights(values.get("scoring", {})),
    }


def scenario_from(scenarios: dict[str, Any], name: str, source: str) -> dict[str, Any]:
    if name not in scenarios:
        raise BadInput(f"{source}: has no scenario '{name}', which the log played. {suggest(name, scenarios)}")
    events = []
    for event in scenarios[name].get("events") or []:
        nations: dict[str, dict[str, Any]] = {}
        for part in ("macro_resource_shifts", "macro_value_shifts"):
            for nation, shifts in (event.get(part) or {}).items():
                nations.setdefault(nation, {}).update(shifts)
        for shifts in nations.values():
            if "supply_chain_robustness" in shifts:
                shifts["supply_chain_robustness"] = float(shifts["supply_chain_robustness"]) / 100
        kept = {field: event.get(field) for field in ("year", "name", "description")}
        events.append(kept | {"nations": nations, "labs": event.get("micro_shifts")})
    return {"name": name, "events": events}
