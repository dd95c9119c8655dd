import re
import time

import pytest
import yaml

import agirace
from tests.games import LABS, act
from tests.loopback import Loopback
from tests.web.served import game_form, links_in, ticket_in


def seconds_in(html):
    return float(re.search(r'data-seconds="([\d.]+)"', html)[1])


def test_when_time_runs_out_a_script_plays_that_year_only(site):
    game, (link, _) = site.game("openai", seconds=1, hold=True)
    assert "A script decided for you" in site.page(link, "2026 in review")
    site.host(f"{game}/pace", {"seconds": ""})
    site.host(f"{game}/resume", {})
    site.send(link)
    site.page(link, "2027 in review")
    assert [record.turns["openai"].by for record in site.stored(link).years] == ["scripted:values", "human"]


def test_a_pause_stops_the_clock_and_keeps_the_form(site):
    game, (link, _) = site.game("openai", seconds=600)
    ticket = ticket_in(site.page(link, "Send my move"))
    site.host(f"{game}/pause", {})
    paused = site.page(link, "Waiting for the host")
    assert ticket_in(paused) == ticket
    assert site.send(link).status_code == 409
    time.sleep(0.3)
    site.restart()
    assert seconds_in(site.page(link, "Waiting for the host")) == seconds_in(paused)
    site.host(f"{game}/resume", {})
    assert 0 <= seconds_in(paused) - seconds_in(site.page(link, "Send my move")) < 5
    assert site.send(link, ticket=ticket).status_code == 200


def test_time_for_which_the_server_was_down_costs_nobody_a_turn(site):
    game, (link, _) = site.game("openai", seconds=600)
    site.page(link, "Send my move")
    state = site.lobby.state(game.rpartition("/")[2])
    site.close()
    state.deadlines["openai"] -= 5000
    site.lobby.tokens.write(state)
    site.restart()
    assert 20 < seconds_in(site.page(link, "Send my move")) <= 30


def test_a_takeover_outlasts_a_restart_and_the_player_can_come_back(site):
    game, (one, two, _, _) = site.game(*LABS[:2], jurors=["human"])
    for seat in ("anthropic", "juror1"):
        site.host(f"{game}/stand-in", {"seat": seat, "by": "script"})
    site.restart()
    site.send(two)
    site.page(two, "2026 in review")
    assert "A script is playing for you" in site.page(one)
    site.visitor.post(f"{one}/back")
    site.send(two)
    site.page(one, "2027 in review")
    site.send(one)
    run = site.stored(one)
    assert [run.answers[f"{year}/propose/anthropic//0"].by for year in (2026, 2027, 2028)] == [
        *["scripted:values"] * 2,
        "human",
    ]
    assert run.years[0].assessments[0].by == "scripted:rubric"


def test_a_shock_strikes_the_first_year_that_nobody_has_begun(site):
    game, (link, projector) = site.game("openai", years=2, hold=True)
    outage = {"shock": "fab_outage", "target": "us", "size": "1"}
    assert "supply chain robustness −" in site.host(f"{game}/shock?check=1", outage)["notes"][""]
    assert "2027" in site.host(f"{game}/shock", outage)["notes"][""]
    assert "already" in site.host(f"{game}/shock", outage)["errors"][""]
    assert "Fab outage" not in site.page(projector)
    site.send(link)
    site.page(link, "2026 in review")
    assert "2027" in site.host(f"{game}/shock", {"name": "Between the years"})["notes"][""]
    assert "Between the years" in site.page(projector)
    site.host(f"{game}/resume", {})
    assert "No year is left" in site.host(f"{game}/shock", {"name": "Late"})["errors"][""]
    site.send(link)
    site.page(link, "The debrief")
    run = site.stored(link)
    assert [[event.name for event in record.events] for record in run.years] == [
        [],
        ["Fab outage (United States)", "Between the years"],
    ]
    assert agirace.replay(run.directory).difference is None


def test_a_paid_game_is_priced_first_and_waits_for_the_host_after_a_restart(site):
    priced = site.host("/host/new?check=1", game_form(labs={"openai": "anthropic:claude-sonnet-5-6"}))
    assert re.match(r"Estimate: 5 calls, .* likely \$0\.\d\d, .* No spending cap\.", priced["notes"]["cost"])
    assert "ANTHROPIC_API_KEY" in priced["errors"][""]
    with Loopback() as models:
        game, (link, _) = site.game("openai", labs={"anthropic": "local:m"}, base_url=models.url, start=False)
        assert "5 calls" in site.host(game) and not models.calls
        site.host(f"{game}/resume", {})
        site.until(lambda: "2026/propose/anthropic//0" in site.stored(link).answers)
        site.restart()
        assert "Waiting for the host" in site.page(link)
        assert "calls no model until you resume" in site.host(game)
        site.host(f"{game}/resume", {})
        site.send(link)
        site.until(lambda: "2027/propose/anthropic//0" in site.stored(link).answers)
        assert len(models.calls) == 2


@pytest.mark.parametrize("cap", [{"budget": "$5"}, {"no_cap": True}])
def test_a_model_that_cannot_go_on_pauses_the_game_while_a_person_decides(site, monkeypatch, cap):
    with Loopback() as models:
        for name, value in models.env.items():
            monkeypatch.setenv(name, value)
        game, (link, _) = site.game("openai", labs={"anthropic": "anthropic:claude-sonnet-5-6"}, budget=0.0001)
        assert "budget" not in site.page(link, "Waiting for the host").replace("message budget", "")
        assert "The game paused itself" in site.host(game) and not models.calls
        site.host(f"{game}/resume", cap)
        site.until(lambda: models.calls)


def test_only_an_explicit_choice_lifts_a_cap_and_it_is_always_shown(site, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    paid = {"labs": {"anthropic": "anthropic:claude-sonnet-5-6"}}
    game, _ = site.game("openai", **paid, budget="0.0001")
    for typed in ("5 euro", "5x", "1,50", "-1", "1e9", "nan"):
        assert "number of US dollars" in site.host("/host/new", game_form(**paid, budget=typed))["errors"]["budget"]
        assert "number of US dollars" in site.host(f"{game}/resume", {"budget": typed})["errors"]["budget"]
    site.host(f"{game}/resume", {"budget": "", "no_cap": False})  # as from a second tab
    page = site.until(lambda: "paused itself" in (page := site.host(game)) and page)
    assert re.search(r"Spending cap</dt>\s*<dd>\$0\.0001", page)
    assert 'type="number" step="any" min="0" name="budget"' not in page  # a browser would send its typos as empty


def test_a_fork_keeps_the_earlier_years_and_seats_a_person(site):
    source = agirace.run(out=site.root / "first", years=3)
    assert "Fork from 2028" in site.host("/host/fork?run=first&year=2028")
    assert "can be forked from" in site.host("/host/new", game_form(run="first", year=2040))["errors"][""]
    game, (link, _) = site.game("openai", run="first", year=2028)
    site.send(link, actions=[act("invest_capital", amount=1)])
    site.page(link, "The debrief")
    fork = site.stored(link)
    assert fork.years[:2] == source.years[:2] and fork.years[2].turns["openai"].by == "human"
    assert agirace.replay(fork.directory).difference is None
    assert "Open the full record" in site.host(game) and game in site.host("/host")


def test_a_game_of_scripts_plays_at_once(site):
    game = site.host("/host/new", game_form(years=2, settings={"scoring.formula": "0.5", "jury.blind": ""}))["go"]
    site.until(lambda: "Open the full record" in site.host(game))
    assert site.stored(game).setup.rules.scoring.alignment == 0.5
    assert len(links_in(site.host(game))) == 1


SHIFT = {"who": "nations:us", "figure": "capital", "amount": "-5"}


@pytest.mark.parametrize(
    ("event", "place"),
    [
        ({"name": ""}, "events.1.name"),
        ({"year": "soon"}, "events.1.year"),
        ({"shifts": [SHIFT, SHIFT]}, "events.1.shifts.1"),
        ({"shifts": [SHIFT | {"amount": ""}]}, "events.1.shifts.0"),
        ({"shifts": [SHIFT | {"figure": "labs_share"}]}, "events.1.nations"),
        ({"when": {"of": "any_lab", "figure": "compute"}}, "events.1.when"),
    ],
)
def test_a_scenarios_error_names_its_place(site, event, place):
    good = {"name": "Quake", "year": "2027", "shifts": [SHIFT], "when": {"of": "any_lab", "figure": ""}}
    assert list(site.host("/host/scenario", {"name": "mine", "events": [good, good | event]})["errors"]) == [place]
    assert not (site.root / "scenarios").exists()


def test_a_scenario_is_saved_as_an_ordinary_file_and_never_replaced_unasked(site):
    form = {
        "name": "../My quake",
        "settings": "scoring.formula: 0.5",
        "events": [{"name": "Q", "year": 2026, "shifts": [SHIFT]}],
    }
    assert "errors" not in site.host("/host/scenario", form)
    (path,) = site.root.glob("scenarios/*")
    run = agirace.run(scenario=path, years=1)
    assert run.years[0].events[0].shifts == {"us": {"capital": -5}} and run.setup.rules.scoring.formula == 0.5
    assert "name" in site.host("/host/scenario", form | {"description": "New"})["errors"]
    site.host("/host/scenario", form | {"description": "New", "overwrite": True})
    assert yaml.safe_load(path.read_text())["description"] == "New"
    assert "scoring.formula: 0.5" in site.host(f"/host/scenario?start={path.name}")


def test_a_scenario_is_drafted_from_pasted_text_and_played(site):
    quote = "A flood has shut the country's largest chip plant for a year."
    shift = {"holder": "us", "figure": "supply_chain_robustness", "direction": "falls", "size": "large"}
    event = {
        "quote": quote,
        "name": "Plant flooded",
        "description": "Chips run short.",
        "year": 2026,
        "shifts": [shift],
    }
    invented = event | {"name": "Invented", "quote": "Nothing like this is in the article at all."}
    with Loopback() as models:
        models.respond = lambda call: {"events": [event, invented], "reasoning": "Likely.", "plausibility": 80}
        asked = {"text": f"{quote} Buyers expect delays. " * 5, "model": "local:writer", "base_url": models.url}
        assert "errors" in site.host("/host/scenario/draft", asked | {"text": " "}) and not models.calls
        drafted = site.host("/host/scenario/draft", asked | {"budget": ""})
    assert "Drafted by local:writer: 1 event kept" in drafted["notes"][""] and "Invented" in drafted["notes"][""]
    assert site.host("/host/scenario", drafted["fill"])["go"].endswith("scenario=drafted.yaml")
    assert quote in yaml.safe_load((site.root / "scenarios/drafted.yaml").read_text())["events"][0]["source"]
    _, (link, _) = site.game("openai", scenario="drafted.yaml")
    assert "Plant flooded" in site.page(link) and quote not in site.page(link)
