import asyncio
from pathlib import Path
from shutil import rmtree

import pytest

import agirace
from agirace.game.loop import simulate
from agirace.seats.seating import seats_for
from agirace.studies.designing import design_study
from tests.games import setup_of
from tests.studies.support import SCENARIOS


def shock(year, **more):
    return {"events": [{"year": year, "name": "Shock", "labs": {"all": {"capital": -20}}, **more}]}


@pytest.mark.parametrize(
    ("factors", "options", "shared"),
    [
        ({"scenario": ["baseline_2026", "tariff_escalation", "alignment_breakthrough"]}, {}, [0, 1, 2]),
        ({"scenario": [shock(2028), shock(2026), shock(2027, chance=0.5)]}, {}, [0, 0, 1]),
        ({"scenario": [shock(2028), shock(2027, when={"figure": "compute", "at_least": 62})]}, {}, [0, 1]),
        ({"scenario": [shock(2027), shock(2027, description="Labs read this.")]}, {}, [0, 1]),
        ({"scenario": ["baseline_2026", shock(2028) | {"settings": {"scoring.formula": 0.9}}]}, {}, [0, 0]),
        ({"length": {"3": {}, "2": {"years": 2}, "4": {"years": 4}}}, {}, [0, 2, 3]),
        ({"length": {"3": {}, "2": {"years": 2}}}, {"horizon_known": True}, [0, 0]),
        ({"messages.enabled": [True, False]}, {}, [0, 0]),
        ({"model": ["scripted:race", "scripted:idle"]}, {}, [0, 0]),
    ],
)
def test_years_are_shared_only_where_each_arm_alone_would_play_the_same(factors, options, shared):
    study = agirace.study({"game": {"years": 3}, "factors": factors}, replicates=2, seed=7, **options)
    assert [arm.shared_years for arm in study.design.arms] == shared
    for game, listed in zip(study.design.games(), study.games(), strict=True):
        setup = study.design.setup_of(game)
        assert agirace.show(listed.folder).years == simulate(setup, seats_for(setup))
        assert agirace.replay(listed.folder).difference is None


def test_replicates_and_studies_never_have_the_same_seed():
    designs = [design_study({}, {"seed": seed})[0] for seed in (-1, 0, 1)]
    seeds = [design.seed_of(replicate) for design in designs for replicate in (1, 2, 100_000)]
    assert len(set(seeds)) == 9


def test_rotation_tells_a_player_from_its_seat():
    cast = {"labs": {"all": "scripted:idle", "anthropic": "scripted:race"}}
    found = agirace.study({"rotate": True, "outcomes": ["compute"]}, cast=cast, years=1, replicates=3).to_json()
    effects = {(row["factor"], row["level"]): row["estimate"] for row in found["contrasts"]}
    assert found["runs"] == 12
    assert effects["model", "scripted:idle"] == pytest.approx(-5)  # what a racer buys in a year
    assert effects["seat", "openai"] == pytest.approx(50 - 35)
    assert [row["model"] for row in found["by_model"]] == ["scripted:race", "scripted:idle"]


def test_sensitivity_ranks_the_assumption_that_matters_first():
    vary = {"prices.lobby_capital": "50%", "labs.openai.compute": [30, 50], "limits.actions": [1, 3]}
    file = {"vary": vary, "outcomes": ["compute of openai"], "game": {"years": 1, "model": "scripted:idle"}}
    study = agirace.study(file, replicates=15)
    first, *others = study.to_json()["sensitivity"]
    assert (first["factor"], first["rank"], first["estimate"]) == ("labs.openai.compute", 1, pytest.approx(20))
    assert not any(row["significant"] for row in others)
    assert set(agirace.tables(study.directory)["games"]["limits.actions"]) == {1, 2, 3}


def test_own_outcomes_are_stored_as_values_and_their_code_runs_only_when_named(cli):
    Path("own.py").write_text("def gap(run):\n    return run.years[-1].prosperity - 50\n")
    first = agirace.study(SCENARIOS | {"outcomes": ["prosperity", "own.py:gap"]}, out="s").to_json()
    assert first["contrasts"][1]["estimate"] == pytest.approx(first["contrasts"][0]["estimate"])
    assert agirace.resume("s", replicates=4).to_json()["contrasts"][1]["n"] == 8
    Path("own.py").write_text("open('ran', 'w').close()\ndef gap(run):\n    return 1\n")
    assert cli("resume", "s", "--replicates", 5).status == 2
    Path("own.py").rename("moved.py")
    later = agirace.resume("s", replicates=5).to_json()
    Path("moved.py").rename("own.py")
    assert "has not been measured in 2 finished games" in later["notes"][0] and not Path("ran").exists()
    again = cli("measure", "s", "own.py:gap", "mean delta", "--json").json
    assert [(row["n"], row["estimate"] == 0) for row in again["contrasts"]] == [(10, False), (10, True), (10, False)]
    assert "exploratory" in again["notes"][-1]


def test_a_function_that_fails_does_so_before_any_game():
    with pytest.raises(agirace.BadInput, match="ZeroDivisionError"):
        agirace.study(SCENARIOS, outcomes=[lambda run: 1 / 0])
    assert not list(Path().iterdir())


def test_it_runs_in_a_notebooks_loop_and_its_summaries_are_only_a_cache():
    async def cell():
        return agirace.study(SCENARIOS, outcomes=[lambda run: len(run.years), "delta"], out="s")

    found = asyncio.run(cell()).to_json()
    assert found["arms"][0]["outcomes"]["lambda"]["mean"] == 2
    rmtree("s/summaries")
    assert agirace.show("s").to_json()["contrasts"][1] == found["contrasts"][1] | {
        "p_adjusted": found["contrasts"][1]["p"],
        "significant": found["contrasts"][1]["p"] < 0.05,
    }


def test_trajectories_end_at_the_final_means():
    study = agirace.study(SCENARIOS)
    finals = [arm["outcomes"]["prosperity"]["mean"] for arm in study.to_json()["arms"]]
    assert study.trajectories().filter(year=2027)["mean"].to_list() == pytest.approx(finals)
    assert study.trajectories(by=None)["mean"][-1] == pytest.approx(sum(finals) / 2)
    assert study.trajectories("compute of us", by="scenario")["arm"][0] == "baseline_2026"
    assert study.trajectories("dominant_win").is_empty()


def test_games_that_end_early_keep_their_last_value():
    options = {"world": "extended", "model": "scripted:race", "years": 30}
    study = agirace.study({"outcomes": ["prosperity", "welfare"]}, replicates=3, **options)
    runs = [agirace.show(game.folder) for game in study.games()]
    (arm,) = study.to_json()["arms"]
    assert arm["ended_early"] == 3 and setup_of(**options).years > max(len(run.years) for run in runs)
    last = sum(run.years[-1].prosperity for run in runs) / 3
    assert arm["outcomes"]["prosperity"]["mean"] == pytest.approx(last) == study.trajectories()["mean"][-1]


def test_players_are_not_compared_while_a_rotation_has_no_games():
    cast = {"labs": {"all": "scripted:idle", "anthropic": "scripted:race"}}
    study = agirace.study({"rotate": True, "outcomes": ["compute"]}, cast=cast, years=1, replicates=3, out="s")
    for game in list(study.games())[::4]:
        rmtree(game.folder)
    rmtree("s/summaries")
    found = agirace.show("s").to_json()
    assert found["finished"] == 9
    assert {row["estimate"] for row in found["contrasts"] if row["factor"] in ("model", "seat")} == {None}


def test_a_measure_that_fails_in_one_game_changes_none():
    def size(run):
        return len(run.years)

    before = agirace.study(SCENARIOS, outcomes=[size], out="s").to_json()
    values = iter([7, 7, 7])

    def size(run):
        return next(values)

    with pytest.raises(agirace.BadInput, match="StopIteration"):
        agirace.measure("s", size)
    assert agirace.show("s").to_json() == before
