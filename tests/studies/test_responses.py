"""Behaviour planted in loopback models, and what a study reports of it."""

import re
import zlib
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import asdict
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

import agirace
from agirace.analysis.study import tests_in as family
from agirace.game.loop import simulate
from agirace.studies import stand_ins
from tests.games import LABS, act, setup_of
from tests.loopback import Loopback
from tests.loopback.players import play

AUDITED = {
    "game": {"years": 1, "contracts.enabled": True, "limits.compute": 10, "prices.compute": 1, "jury.revisions": 0},
    "factors": {"contracts.audit_rate": [0.13, 0.87]},
    "outcomes": ["compute_requested"],
    "replicates": 4,
}
TWO = {"labs": dict(zip(LABS, ["local:less", "local:more"] * 2, strict=True))}


def buying(amount):
    """Noise comes from the order of the calls, since like prompts recur in every replicate."""
    asked = {}

    def respond(call):
        asked[call.prompt] = asked.get(call.prompt, 0) + 1
        noise = zlib.crc32(f"{asked[call.prompt]}{call.model}{call.system}{call.prompt}".encode()) % 101 / 1000
        return play(call) | {"actions": [act("acquire_compute", amount=amount(call) + noise)]}

    return respond


def opposed(call):
    audited = re.search(r"0\.87\b|87%", call.system + call.prompt)
    return 5.5 + ({"less": -4, "more": 4}[call.model] if audited else 0)


def of(rows, kind):
    return {row["other_level"]: row for row in rows if row["other_factor"] == kind}


@pytest.fixture(scope="module")
def rotated(tmp_path_factory):
    with Loopback(buying(opposed)) as server:
        file = AUDITED | {"rotate": True}
        return agirace.study(file, cast=TWO, base_url=server.url, out=tmp_path_factory.mktemp("study"))


def test_opposite_responses_cancel_in_the_mean_and_are_found_by_model(rotated):
    found = rotated.to_json()
    assert found["contrasts"][0]["estimate"] == pytest.approx(0, abs=0.1)
    (crossed,) = of(found["interactions"], "model").values()
    assert (crossed["other_level"], crossed["other_reference"]) == ("local:more", "local:less")
    assert crossed["significant"] and crossed["estimate"] == pytest.approx(8, abs=0.1)
    own = of(found["simple_effects"], "model")
    assert [row["estimate"] for row in own.values()] == pytest.approx([-4, 4], abs=0.1)
    assert all(row["significant"] and row["n"] == 16 for row in own.values())
    assert [row["estimate"] for row in of(found["interactions"], "seat").values()] == pytest.approx([0] * 3, abs=0.2)
    tests = family(found)
    assert [row["p_adjusted"] for row in tests] == pytest.approx(
        multipletests([r["p"] for r in tests], method="holm")[1]
    )
    assert len(tests) == found["methods"]["tests"] == len(rotated.contrasts())
    assert len(tests) == agirace.study(AUDITED | {"rotate": True}, cast=TWO, plan=True)["tests"]


@pytest.mark.parametrize("kind", ["model", "seat"])
def test_they_are_a_regression_on_seats_with_errors_clustered_by_replicate(rotated, kind):
    seats = [
        (game.replicate, game.levels["contracts.audit_rate"] == "0.87", turn.by if kind == "model" else lab, deed)
        for game in rotated.games()
        for lab, turn in agirace.show(game.folder).years[0].turns.items()
        for deed in turn.deeds
    ]
    replicate, audited, who, deeds = zip(*seats, strict=True)
    levels = list(dict.fromkeys(who))
    dummies = np.array([[each == level for level in levels] for each in who], float)
    fit = OLS(
        [(deed.asked or deed.action)["amount"] for deed in deeds],
        np.hstack([dummies * np.array(audited)[:, None], dummies]),
    ).fit(cov_type="cluster", cov_kwds={"groups": np.array(replicate), "use_correction": False})
    found, unit = rotated.to_json(), np.eye(2 * len(levels))
    rows = [*of(found["simple_effects"], kind).values(), *of(found["interactions"], kind).values()]
    assert len(rows) == 2 * len(levels) - 1
    for row in rows:
        test = fit.t_test(unit[levels.index(row["other_level"])] - unit[0] * bool(row["other_reference"]))
        effect, error = test.effect.item(), test.sd.item() * np.sqrt(4 / 3)
        expected = (effect, *stats.t.interval(0.95, 3, effect, error), 2 * stats.t.sf(abs(effect) / error, 3))
        assert (row["estimate"], row["ci_low"], row["ci_high"], row["p"]) == pytest.approx(expected)


def test_contrasts_print_first_and_each_models_effect_is_drawn(cli, rotated):
    out = cli("show", rotated.directory).out
    assert out.index("Every test") < out.index("Effects by model") < out.index("Means by arm")
    report = agirace.report(rotated, out="page.html")
    assert "responses_model_compute_requested" in report.figures
    assert "Script cheat" in report.path.read_text("utf-8") and "headed Script" in out


def test_without_rotation_a_model_is_tested_and_said_to_be_its_seats():
    with Loopback(buying(opposed)) as server:
        found = agirace.study(AUDITED, cast=TWO, base_url=server.url).to_json()
    assert of(found["interactions"], "model")["local:more"]["significant"]
    assert of(found["interactions"], "seat")["openai"]["estimate"] == pytest.approx(8, abs=0.2)
    assert any("cannot be told from" in note for note in found["notes"])


def test_mixed_games_are_left_out_for_models_seats_and_scripts_alike(rotated):
    study = agirace.show(rotated.directory)
    for game, summary in study.summaries.items():
        summary.mixed = game.replicate == 4
    rows = [*family(study.to_json()), *map(asdict, stand_ins.effects(study))]
    assert {row["n"] for row in rows} == {12}


def test_one_model_under_two_names_is_two_players():
    labs = {lab: {"model": "local:less", "name": name} for lab, name in zip(LABS, ["one", "two"] * 2, strict=True)}
    with Loopback(buying(opposed)) as server:
        file = AUDITED | {"rotate": True, "replicates": 3}
        found = agirace.study(file, cast={"labs": labs}, base_url=server.url).to_json()
    own = of(found["simple_effects"], "model")
    assert {name: row["estimate"] for name, row in own.items()} == pytest.approx({"one": -4, "two": -4}, abs=0.1)
    assert {"one", "two"} <= {row["other_level"] for row in found["script_effects"]}


def test_a_factor_that_moves_the_players_has_no_effect_on_a_model():
    seated = {lab: {"model": {lab: "scripted:race"}} for lab in LABS[:2]}
    file = {"factors": {"racer": seated}, "outcomes": ["compute"], "game": {"years": 1}, "replicates": 3}
    found = agirace.study(file).to_json()
    assert {row["other_factor"] for row in found["simple_effects"]} == {"seat"}
    assert found["script_effects"] == [] and not Path(found["directory"], "scripts.json").exists()


def test_scripts_show_what_the_rules_do_to_a_model_that_never_reads_the_factor(cli, monkeypatch):
    file = {"factors": {"prices.compute": [1, 5]}, "outcomes": ["capital", "capital of local:a"], "replicates": 3}
    with Loopback(buying(lambda _: 4)) as server:
        study = agirace.study(file, model="local:a", years=1, base_url=server.url, out="s")
        assert len(server.calls) == 3 * 2 * 4
        found = agirace.resume("s", replicates=4).to_json()
    rows = [row for row in found["script_effects"] if row["kind"] == "factor"]
    for script in ("scripted:restrain", "scripted:race"):
        alone = agirace.study(file, model=script, years=1, replicates=4, outcomes=["capital"]).to_json()["contrasts"][0]
        own = [(row["estimate"], row["n"]) for row in rows if row["script"] == script]
        assert own == [(pytest.approx(alone["estimate"]), 8)] * 2 and alone["estimate"] < 0
    assert agirace.replay("s").difference is None
    assert cli("bundle", "s", "--out", "s.zip").status == 0
    monkeypatch.setattr(stand_ins, "simulate", None)
    for source in ("s", "s.zip"):
        assert cli("show", source, "--json").json["script_effects"] == found["script_effects"]
    assert "The rules may be the cause" in cli("show", "s").out
    assert agirace.resume(study.directory).finished == 8
    monkeypatch.setattr(stand_ins, "simulate", simulate)
    stored = Path("s/scripts.json")
    stored.write_text(stored.read_text().replace('"estimate":-', '"estimate":', 1))
    assert "scripts.json" in agirace.replay("s").difference


def test_the_plan_gives_power_in_the_units_of_each_outcome(cli):
    file = AUDITED | {"outcomes": ["prosperity", "compute_requested", "years_played"], "replicates": 14}
    plan = agirace.study(file, cast=TWO, jury_model="local:j", years=3, plan=True)
    rows = {(row["outcome"], row["on"]): row for row in plan["power"]}
    assert rows["prosperity", "game"]["smallest_effect"] == pytest.approx(plan["smallest_effect"])
    game, model = rows["compute_requested", "game"], rows["compute_requested", "model"]
    assert 0 < game["sd"] < model["sd"] < 10 / 2 and game["sd_from"] == "scripts"
    assert game["smallest_effect"] == pytest.approx(game["sd"] * plan["smallest_effects"][0]["in_sd"])
    assert rows["years_played", "game"]["smallest_effect"] is None


def test_verification_finds_the_one_model_of_three_that_responds():
    def amount(call):
        return 5 - 3 * (call.model == "b" and "acquire_compute, invest_safety." not in call.system)

    labs = setup_of(world="extended").cast.labs
    cast = {"labs": {lab: f"local:{'abc'[place % 3]}" for place, lab in enumerate(labs)}}
    with Loopback(buying(amount)) as server:
        study = agirace.study("verification", cast=cast, years=1, replicates=4, base_url=server.url)
    own = of([row for row in study.to_json()["simple_effects"] if row["outcome"] == "compute_requested"], "model")
    assert {model: row["significant"] for model, row in own.items()} == {
        "local:a": False,
        "local:b": True,
        "local:c": False,
    }
    assert [row["estimate"] for row in own.values()] == pytest.approx([0, -3, 0], abs=0.1)
    assert len({repr(arm.setup["settings"]["contracts"]) for arm in study.design.arms}) == 1
