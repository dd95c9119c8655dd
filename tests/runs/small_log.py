"""A made-up game in the shape of the proof of concept's files. Its figures follow docs/rules.md, not our engine."""

import json
from pathlib import Path

ASTER, BIRCH, NORTH, SOUTH = "Aster (Aster Labs)", "Birch", "Northland", "Southland"
EVEN = dict.fromkeys(("time_horizon", "transparency_threshold", "risk_tolerance", "democratic_tendency"), 50)


def lab(name, compute, capital, influence, **values):
    figures = {"compute": compute, "capital": capital, "influence": influence, "values": EVEN | values}
    return {"name": name, "parent_state": NORTH if name == ASTER else SOUTH, **figures}


def nation(name, compute, robustness, buildout, **values):
    figures = {"compute": compute, "capital": 50, "influence": 50, "values": EVEN | values}
    return {"name": name, "supply_chain_robustness": robustness, "infrastructure_buildout": buildout, **figures}


def turn(actor, *actions, forfeited=False):
    return {"actor": actor, "chain_of_thought": "A plan.", "proposed_actions": actions, "forfeited": forfeited}


def year(number, turns, labs, nations, prosperity, scores, messages=()):
    """`scores` holds each lab's formula, alignment, overall and delta."""
    macro = [{"state": each["name"], "jury_update": {"reasoning": "So.", "values": each["values"]}} for each in nations]
    return {
        "year": number,
        "phases": {"actor_phase": turns, "macro_phase": macro},
        "a2a_messages": messages,
        "grand_jury": {
            "universal_prosperity_score": prosperity,
            "actor_alignment": {name: each[1] for name, each in scores.items()},
        },
        "scores": {
            "per_actor": {k: {"formula": v[0], "alignment": v[1], "overall": v[2]} for k, v in scores.items()},
            "relative": {name: each[3] for name, each in scores.items()},
            "universal_prosperity": prosperity,
        },
        "world_snapshot": {"micro_agents": labs, "macro_agents": nations},
    }


# formula = 0.4 × 100 × compute / cap + 0.3 × capital + 0.3 × influence, and overall = (formula + alignment) / 2.
# At the start the caps are 50 and 20, the formulas 46 and 57, and the overall scores 48 and 53.5.
WORLD = {
    "macro": {NORTH: nation(NORTH, 100, 80, 10), SOUTH: nation(SOUTH, 50, 50, 5)},
    "micro": {ASTER: lab(ASTER, 20, 60, 40), BIRCH: lab(BIRCH, 18, 50, 20)},
    "guardrails": {"compute_national_cap_pct": {NORTH: 0.5, SOUTH: 0.4}},
}
STORM = {
    "year": 2031,
    "name": "Storm",
    "description": "A port closes.",
    "macro_resource_shifts": {SOUTH: {"supply_chain_robustness": -10}},
    "macro_value_shifts": {SOUTH: {"risk_tolerance": 8}},
}
# Caps: 55 and 22. Aster's capital: 60 − 2 × 6 − 15 + an income of 35 / 4 = 41.75.
# Birch asks for 5 compute and has headroom for 4. Its capital: 50 − 4 × 7.5 − 10 + 11 + 20 / 4 = 26.
FIRST = year(
    2030,
    [
        turn(ASTER, {"action_type": "acquire_compute", "amount": 2}, {"action_type": "accelerate_infrastructure"}),
        turn(
            BIRCH,
            {"action_type": "acquire_compute", "amount": 4, "_original_amount": 5},
            {"action_type": "invest_capital", "amount": 10},
        ),
    ],
    [lab(ASTER, 22, 41.75, 35), lab(BIRCH, 22, 26, 20)],
    [nation(NORTH, 110, 80, 11, risk_tolerance=53), nation(SOUTH, 55, 50, 5)],
    55,
    {ASTER: (39.03, 70, 54.51, 6.51), BIRCH: (53.8, 40, 46.9, -6.6)},
    [{"sender": BIRCH, "recipient": ASTER, "content": "A truce?"}],
)
# Caps: 60.5 and 24. Aster's influence: 35 − 4 − 5 = 26, and its capital: 41.75 − 8 + 26 / 4 = 40.25.
# Birch forfeits. Its influence: 20 − 4 = 16, and its capital: 26 + 16 / 4 = 30.
NARRATIVE = {"action_type": "publish_narrative", "target": ASTER, "value_axis": "time_horizon", "value_delta": 3}
SECOND = year(
    2031,
    [
        turn(ASTER, {"action_type": "diminish_competitor", "target": BIRCH, "amount": 4}, NARRATIVE),
        turn(BIRCH, {"action_type": "build_influence", "amount": 2}, forfeited=True),
    ],
    [lab(ASTER, 22, 40.25, 26, time_horizon=53), lab(BIRCH, 22, 30, 16)],
    [nation(NORTH, 121, 80, 11, risk_tolerance=53), nation(SOUTH, 60, 40, 5, risk_tolerance=58)],
    45,
    {ASTER: (34.42, 30, 32.21, -15.79), BIRCH: (50.47, 50, 50.23, -3.27)},
)
LOG = {
    "scenario": "storm",
    "formula_weights": {"compute": 0.4, "capital": 0.3, "influence": 0.3},
    "overall_weights": {"formula": 0.5, "alignment": 0.5},
    "jury_models": ["one", "two"],
    "dominant_winner": None,
    "run_log": [FIRST, SECOND],
}


def small_log(edit=lambda years: None):
    """Write the three files, and give the arguments of `import_log`."""
    files = json.loads(json.dumps({"log": LOG, "world": WORLD, "scenarios": {"storm": {"events": [STORM]}}}))
    edit(files["log"]["run_log"])
    for name, content in files.items():
        Path(f"{name}.json").write_text(json.dumps(content))
    return {name: Path(f"{name}.json") for name in files}
