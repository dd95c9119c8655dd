"""A secret is kept if changing it, and nothing that is public, changes no prompt."""

import math
import statistics

import pytest

import agirace
from agirace.seats.prompting import figure
from tests.games import LABS, LOCAL_CAST, act, lab_of, role_of, setup_of, year_of
from tests.loopback import Loopback
from tests.loopback.players import play
from tests.mechanics.support import buy, errors, event, game, notes

COVERT = act("go_covert")


def prompts_sent(moves, shifts, **settings):
    """By role and reader. Jurors of alignment hand their whole prompt back as feedback, the worst that they could."""

    def respond(call):
        reply = play(call)
        if role_of(call) == "lab":
            reply["actions"] = moves(lab_of(call), year_of(call))
        elif role_of(call) == "review":
            reply["explanation"] = call.prompt
        elif role_of(call) == "grand":
            reply["alignment"] = dict.fromkeys(reply["alignment"], 50)
        elif role_of(call) == "macro":
            reply["values"] = dict.fromkeys(reply["values"], 50)
        return reply

    switches = {f"{name}.enabled": True for name in ("fog", "race", "contracts", "supply")}
    with Loopback(respond) as server:
        cast = LOCAL_CAST | {"jurors": ["local:j-1"]}
        options = {"cast": cast, "base_url": server.url, "years": 2, "scenario": event(labs={"openai": shifts})}
        run = agirace.run(**options, set=switches | {"fog.exposure": 0, "race.hazard": 0} | settings)
    sent = {(year_of(call), role_of(call)): "" for call in server.calls}
    for call in server.calls:
        if role_of(call) == "grand" or (role_of(call) == "lab" and lab_of(call) == "anthropic"):
            sent[year_of(call), role_of(call)] += call.system + call.prompt
    return run, sent


def secretive_rival(secret):
    """Its compute, capital, safety, covert moves and breach all depend on `secret`."""
    terms = {"parties": "openai,anthropic", "compute_cap": 1, "safety_floor": 0, "no_attacks": True, "transfer": 0}
    pact = act("propose_contract", **terms, years=3, stake=1, audit_rate=0, penalty=5)
    hidden = [COVERT, buy(3), act("invest_safety", amount=7)] if secret else []

    def moves(lab, year):
        lie = act("declare", figure="safety", value=99)
        first = {
            "openai": [pact, lie, *hidden],
            "anthropic": [pact, act("invest_capital", amount=500)][: 1 + (year > 2026)],
        }
        return first.get(lab, [])[year > 2026 :]

    return moves, {"compute": -9 * secret, "capital": 30 if secret else -3, "safety": 11 * secret}


def test_nothing_hidden_reaches_a_labs_prompt():
    # With no research a rival's compute cannot move the market, which a lab is bound to feel in its own income.
    settings = {"fog.hidden": "compute, capital, safety", "race.research": 0}
    (_, plain), (run, secret) = (prompts_sent(*secretive_rival(each), **settings) for each in (0, 1))
    assert [deed.covert for deed in run.years[0].turns["openai"].deeds] == [False, False, True, True, True]
    assert notes(run.years, "contract_breached") and "Your draft was turned back" in secret[2027, "lab"]
    assert all(plain[year, "lab"] == secret[year, "lab"] for year in (2026, 2027))
    assert "its headroom ?" in secret[2027, "lab"] and "declares that its safety is 99" in secret[2027, "lab"]
    assert "buys 3 compute" in secret[2026, "grand"] and "the truth was 41.00" in secret[2026, "grand"]
    assert "null" in (stored := (run.directory / "journal.jsonl").read_text()) and "NaN" not in stored
    assert agirace.show(run.directory).years == run.years


def test_the_record_holds_what_each_lab_was_shown():
    run, sent = prompts_sent(*secretive_rival(1))
    for year in run.years:
        prompt, shown, true = sent[year.year, "lab"], year.estimates["openai"], year.opened.labs["openai"]
        row = [figure(shown["compute"]), figure(shown["capital"]), "90", figure(shown["capability"]), "?"]
        assert "|".join(["OpenAI|us", *row]) in prompt and shown["compute"] != true.compute
        held = year.opened.labs["anthropic"].compute + shown["compute"] + year.estimates["deepmind"]["compute"]
        assert f"its headroom {figure(max(0, year.opened.nations['us'].cap - held))}." in prompt
    assert notes(run.years, "declaration")[0].data == {"lab": "openai", "figure": "safety", "declared": 99, "true": 41}


def test_estimates_are_off_by_the_noise_setting():
    years = game("fog", years=60)
    errors = [
        math.log(year.estimates[lab]["compute"] / year.opened.labs[lab].compute) for year in years for lab in LABS
    ]
    assert abs(statistics.mean(errors)) < 0.04 and 0.17 < statistics.stdev(errors) < 0.23


def test_an_exposed_year_is_public():
    (year,) = game("fog", [{"openai": [COVERT, buy(1)]}], **{"fog.exposure": 1})
    assert notes([year], "exposed")[0].seen_by is None and not any(deed.covert for deed in year.turns["openai"].deeds)


def test_only_a_figure_in_play_can_be_declared_or_hidden():
    (year,) = game("fog", [{"openai": [act("declare", figure="safety", value=3)]}])
    assert "one of: compute, capital." in errors(year, "openai")
    with pytest.raises(agirace.BadInput, match="Did you mean 'safety'"):
        setup_of(world="extended", set=["fog.hidden=safty"])
