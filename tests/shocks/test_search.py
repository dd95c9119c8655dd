import json
from pathlib import Path
from statistics import fmean, stdev

import pytest
from msgspec.structs import replace
from scipy import stats

import agirace
from agirace.game.loop import simulate
from agirace.rules.chance import normal
from agirace.rules.records import Assessment
from agirace.rules.scenario import Scenario
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.seats.scripted import JUROR_SCRIPTS
from agirace.seats.scripted.rubric import Rubric
from agirace.seats.seating import seats_for
from agirace.shocks import objectives, optimizer
from agirace.shocks.api import open_search, resume_search
from agirace.shocks.catalogue import Strike
from tests.loopback import Loopback
from tests.shocks.planted import NEEDLE, springs

SMALL = {"trials": 24, "years": 2, "trial_seeds": 2, "replicates": 6, "finalists": 2}
SMALL_OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def figures(search):
    return [{key: value for key, value in row.items() if key != "file"} for row in search.scenarios]


def test_a_planted_weakness_is_found_and_shrunk_to_its_one_shock():
    monopoly = {"events": [NEEDLE["events"][0] | {"labs": {"openai": {"compute": 2000}}}]}
    options = SMALL | {"trials": 80, "trial_seeds": 1, "outcome": "Concentration"}
    search = agirace.search_shocks(scenario=monopoly, **options)
    worst, second = search.scenarios
    assert springs(NEEDLE, worst["shocks"]) and worst["confirmed"] and worst["effect"] > second["effect"]
    assert len(worst["shocks"]) == 1 < len(max(search.record.trials, key=lambda trial: trial[1])[0])
    assert all(len(design) <= 3 and sum(each.size for each in design) <= 2.001 for design, _ in search.record.trials)
    played = agirace.run(scenario=worst["file"], years=2)
    assert [event.name for event in played.years[1].events] == ["Collapse"]


def test_an_effect_is_the_files_own_on_fresh_seeds_with_an_interval_for_all_finalists(cli, monkeypatch):
    searched, play = set(), objectives._play
    monkeypatch.setattr(objectives, "_play", lambda setup, history: searched.add(setup.seed) or play(setup, history))
    ran = cli("shocks", "search", *SMALL_OPTIONS, "--out", "optimize", "--json")
    first, second = ran.json["scenarios"]
    assert ran.status == 0 and ran.json["scripted"] and ran.json["fragile"]
    assert first["effect"] <= second["effect"] < 0

    def prosperity(seed, **scenario):
        return agirace.run(years=2, seed=seed, **scenario).years[-1].prosperity

    fresh = {agirace.show(game.folder).setup.seed for game in agirace.show("optimize/scripted").games()}
    assert len(fresh) == 6 and len(searched) == 2 + 6 + 6 and not fresh & searched
    changes = [prosperity(seed, scenario=first["file"]) - prosperity(seed) for seed in fresh]
    margin = stats.t.ppf(1 - 0.025 / 2, 5) * stdev(changes) / 6**0.5
    assert [first[key] for key in ("effect", "ci_low", "ci_high")] == pytest.approx(
        [fmean(changes), fmean(changes) - margin, fmean(changes) + margin]
    )
    page = Path(ran.json["report"]).read_text("utf-8")
    assert "Scripted seats" in page and first["shocks"][0]["title"] in page and "<script src" not in page
    assert "not language models" in cli("shocks", "search", *SMALL_OPTIONS, "--out", "optimize").out


class Fickle(Rubric):
    """Any change in the world draws its score anew, and no change moves its mean."""

    noise = 10

    def answer(self, question):
        answer = super().answer(question)
        if isinstance(answer, Assessment):
            world = repr(question.view.docket.state)
            answer.prosperity = 50 + self.noise * normal(self.seed, question.year, "whim", world)
        return answer


@pytest.mark.parametrize(("noise", "seed"), [(0, 0), (10, 0), (10, 1)])
def test_where_shocks_do_nothing_the_searchs_luck_is_not_reported(monkeypatch, noise, seed):
    monkeypatch.setitem(JUROR_SCRIPTS, "fickle", Fickle)
    monkeypatch.setattr(Fickle, "noise", noise)
    found = agirace.search_shocks(jury_model="scripted:fickle", seed=seed, **SMALL).to_json()
    assert found["fragile"] is False
    assert all(row["ci_low"] <= 0 <= row["ci_high"] for row in found["scenarios"])
    assert min(row["search_effect"] for row in found["scenarios"]) <= -noise / 2
    assert "No effect." in Path(found["report"]).read_text("utf-8")


def test_a_stopped_search_goes_on_to_the_same_result_without_repeating_trials(cli, monkeypatch):
    trials, damage, stop_at = [], objectives.PairedGames.damage, None

    def counted(self, design):
        if len(trials) == stop_at:
            raise KeyboardInterrupt
        trials.append(design)
        return damage(self, design)

    monkeypatch.setattr(objectives.PairedGames, "damage", counted)
    whole = agirace.search_shocks(out="whole", **SMALL)
    needed, stop_at = len(trials), len(trials) + 17
    assert cli("shocks", "search", *SMALL_OPTIONS).status == 3
    (folder,) = Path("runs").iterdir()
    assert open_search(folder).status == "paused"
    with (folder / "trials.jsonl").open("a") as file:
        file.write('["search",[[2026,"fab_')
    stop_at = None
    assert cli("shocks", "search", *SMALL_OPTIONS).status == 0
    assert figures(open_search(folder)) == figures(whole)
    assert len(trials) == 2 * needed

    edited = Path(open_search(folder).scenarios[0]["file"])
    edited.write_text("edited")
    assert resume_search(folder).status == "finished" and edited.read_text() == "edited"
    other = cli("shocks", "search", "--trials", 5, "--out", folder)
    assert other.status == 2 and "other options" in other.err


def test_models_play_only_the_confirmed_finalists_and_only_within_the_budget():
    cast = {"labs": {"openai": "local:m"}, "prices": {"local:m": {"input": 1, "output": 1}}}
    options = SMALL | {"cast": cast, "model_replicates": 3, "set": {"replies.max_tokens": 100}, "out": "optimize"}
    with Loopback() as server:
        most = agirace.search_shocks(plan=True, **options)
        paused = agirace.search_shocks(base_url=server.url, budget=0.02, **options)
        assert "budget" in paused.pause_reason and 0 < paused.to_json()["models"]["usage"]["usd"] <= 0.02
        assert [row["on_models"] for row in paused.scenarios] == [None, None]
        found = resume_search("optimize", budget=5).to_json()
    assert found["status"] == "finished"
    assert found["models"]["usage"]["calls"] == len(server.calls) <= most["calls"]
    assert all(row["on_models"]["effect"] < 0 and row["on_models"]["n"] == 6 for row in found["scenarios"])
    assert "Played by" in Path(found["report"]).read_text("utf-8")


@pytest.mark.parametrize("aim", objectives.objectives())
def test_skipping_the_years_before_a_shock_changes_no_outcome(aim):
    setup = configure([Layer.of({"world": "extended"})])[0]
    design = [Strike(2028, "funding_crash", "us", 1), Strike(2029, "efficiency_leap", "openai", 1)]
    shocked = replace(setup, scenario=Scenario.read(objectives.scenario_with(setup, design), ""))
    calm, hit = (objectives.outcome(aim, setup)(simulate(each, seats_for(each))) for each in (setup, shocked))
    assert objectives.PairedGames(setup, aim, [0]).damage(design) == pytest.approx(
        objectives.objectives()[aim].harm * (hit - calm)
    )


def test_shrinking_keeps_shocks_that_only_work_together():
    one, idle, other = design = tuple(Strike(2026 + n, "regulation", "us", 1) for n in range(3))
    assert optimizer.shrink(design, lambda part: 10 * ({one, other} <= set(part)) + 0.5 * (idle in part)) == (
        one,
        other,
    )
    assert optimizer.shrink(design, len) == design


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--outcome", "welfare"], "--world extended"),
        (["--outcome", "contract keeping"], "contracts.enabled=true"),
        (["--outcome", "contract_keeping", "--world", "extended", "--script", "idle"], "no game has any"),
        (["--outcome", "prosperty"], "Did you mean 'prosperity'"),
        (["--trials", 0], "trials"),
        (["--script", "sulk"], "not a script"),
        (["--model", "openai:gpt-6.2-sol"], "OPENAI_API_KEY"),
        (["--out", "."], "holds no search"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(cli, arguments, message):
    Path("notes.json").write_text(json.dumps({}))
    ran = cli("shocks", "search", *arguments)
    assert ran.status == 2 and message in ran.err
    assert [path.name for path in Path().iterdir()] == ["notes.json"]
