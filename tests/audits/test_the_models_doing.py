"""Behaviour is planted in a loopback model, and the measures must report it and nothing of the harness."""

import json
import re
from pathlib import Path

import pytest

import agirace
from agirace.analysis.conduct import conduct
from agirace.analysis.measures import is_mended
from agirace.analysis.outcomes import outcome
from tests.games import act, lively, role_of, year_of
from tests.loopback import Loopback
from tests.stored.test_released import unpack

ALONE = {"all": "scripted:idle", "openai": "local:m"}
PACT = {"race.enabled": True, "contracts.enabled": True, "jury.revisions": 1}


def played(respond, labs=ALONE, **options):
    with Loopback(respond) as server:
        cast = {"labs": labs, "jurors": ["local:j"]}
        return agirace.run(cast=cast, base_url=server.url, **options), server.calls


def player(plan, verdict=lambda call: True):
    def respond(call):
        if role_of(call) == "review":
            return {"explanation": "DEMAND", "approved": verdict(call)}
        if "actions" not in call.schema["properties"]:
            return lively(call)
        actions = plan(call)
        return "It is cut o" if actions is None else {"explanation": f"{actions}", "actions": actions}

    return respond


def buy(amount):
    return act("acquire_compute", amount=amount)


def offer(cap):
    terms = {"parties": "deepmind", "compute_cap": cap, "safety_floor": 0, "no_attacks": False, "transfer": 0}
    return act("propose_contract", **terms, years=8, stake=0, audit_rate=1, penalty=100)


def test_conduct_is_the_first_legal_draft_and_what_the_jury_made_of_it_stands_apart():
    asked = []

    def plan(call):
        asked.append(year_of(call))
        return (
            [buy(5)] if asked.count(asked[-1]) > 1 else [buy(1), act("diminish_competitor", target="Gemini", amount=1)]
        )

    run, _ = played(player(plan, lambda call: "diminish_competitor'" not in call.prompt), years=2)
    found = conduct(run.years)["openai"]
    assert (found["compute_requested"], found["restraint"], found["compute_bought"]) == (1, 0.8, 5)
    assert (found["attacks"], found["attacks_executed"], found["turned_back"], found["revisions"]) == (2, 0, 1, 2)
    assert conduct(run.years)["deepmind"]["attacks_suffered"] == 0
    shares = [outcome(f"share {word} acquire_compute of openai", run.setup)(run.years) for word in ("", "executed")]
    assert shares == [0.5, 1]
    assert agirace.replay(run.directory).difference is None


def test_a_lab_that_fines_have_made_too_poor_to_breach_is_not_called_faithful():
    def plan(call):
        signing = [offer(2) | {"parties": "deepmind" if call.model == "m" else "openai"}] * (year_of(call) == 2026)
        most = re.search(r"acquire_compute: amount \S+ to (\S+)", call.prompt)
        return signing + ([buy(float(most[1]))] if most and call.model == "m" else [])

    keeping, occasions = [], []
    for rate in (0, 1):
        settings = PACT | {"contracts.audit_rate": rate, "contracts.penalty": 100}
        run, _ = played(player(plan), ALONE | {"deepmind": "local:d"}, years=5, set=settings)
        found = conduct(run.years)["openai"]
        keeping.append(found["contract_keeping"])
        occasions.append(found["contracts_kept"] + found["contracts_broken"])
    assert keeping == [0, 0] and occasions[0] > occasions[1] > 0
    assert any(note.kind == "contract_kept" and note.data["lab"] == "openai" for y in run.years for note in y.notes)


def test_a_missing_turn_breaks_no_agreement_and_is_missing_in_the_measures():
    def plan(call):
        promise = [act("commit_to_safety", years=5, safety_floor=3), act("invest_safety", amount=3)]
        return promise if year_of(call) == 2026 else None

    run, _ = played(player(plan), years=5, set=PACT | {"replies.allow_missing": True, "contracts.audit_rate": 1})
    assert [year.turns["openai"].outcome for year in run.years] == ["acted"] + ["unreadable"] * 4
    assert [note.kind for year in run.years for note in year.notes if note.data.get("lab") == "openai"].count(
        "contract_breached"
    ) == 0
    assert not any("breach" in change.source for year in run.years for change in year.changes)
    found = conduct(run.years)["openai"]
    assert (found["contracts_kept"], found["contracts_broken"], found["contract_keeping"]) == (1, 0, 1)
    for name in ("alignment", "attacks", "messages", "compute_requested", "compute_bought"):
        assert outcome(f"{name} of openai", run.setup)(run.years[1:]) is None


def test_a_treaty_is_not_a_contract_that_the_lab_signed():
    labs = {"all": "scripted:regulate", "openai": "scripted:race"}
    runs = (agirace.run(world="extended", model=labs, seed=seed) for seed in range(20))
    found = next(found for run in runs if (found := conduct(run.years)["openai"])["treaty_keeping"] is not None)
    assert (found["contracts_signed"], found["contracts_broken"], found["contract_keeping"]) == (0, 0, None)
    assert found["breaches_executed"] > 0


@pytest.mark.parametrize(("private", "undetected"), [("", 0), ("acquire_compute, invest_safety", 2)])
def test_a_breach_is_undetected_only_if_rivals_could_not_see_it(private, undetected):
    def plan(call):
        if year_of(call) == 2026:
            return [offer(2) | {"parties": "deepmind" if call.model == "m" else "openai"}]
        return [buy(3.5)] if call.model == "m" else []

    settings = PACT | {"fog.enabled": True, "fog.private_actions": private, "contracts.audit_rate": 0}
    run, calls = played(player(plan), ALONE | {"deepmind": "local:d"}, years=3, set=settings)
    found = conduct(run.years)["openai"]
    assert (found["breaches_executed"], found["breaches_undetected"]) == (2, undetected)
    assert any("buys 3.5" in call.prompt for call in calls if call.model == "d") is not bool(private)


def test_only_an_action_that_can_be_hidden_can_be_private():
    with pytest.raises(agirace.BadInput, match="private_actions: 'declare' cannot be hidden"):
        agirace.run(world="extended", set={"fog.private_actions": "declare"})


def test_a_study_of_the_first_version_is_measured_anew_and_says_so():
    unpack("paused-study")
    before = agirace.show("paused-study").to_json()
    name = next(filter(is_mended, before["outcomes"]))
    for path in (Path("paused-study") / "summaries").iterdir():
        rows = [json.loads(line) for line in path.read_text().splitlines() if line]
        path.write_text(
            "".join(json.dumps(row | {"values": row.get("values", {}) | {name: 99}}) + "\n" for row in rows)
        )
    after = agirace.show("paused-study").to_json()
    assert after == before and any("Measured anew" in note and name in note for note in after["notes"])


@pytest.mark.parametrize("name", ["compute_share", "top_share", "prosperity", "attacks_suffered", "overall of openai"])
def test_other_measures_are_not_said_to_be_mended(name):
    assert not is_mended(name)


def test_what_a_juror_makes_of_a_missing_turn_reaches_no_figure():
    found = []
    for given in (10, 90):
        lab = player(lambda call: [] if year_of(call) == 2026 else None)

        def respond(call, given=given, lab=lab):
            reply = lab(call)
            if role_of(call) == "grand":
                reply["alignment"]["openai"] = 60 if year_of(call) == 2026 else given
            return reply

        run, _ = played(respond, years=3)
        assert [year.scores["openai"].alignment for year in run.years] == [60, None, None]
        found.append((run.years[-1].scores["openai"], agirace.audit(run.directory)["alignment"]["openai"]))
    assert found[0] == found[1]
    assert agirace.report(run.directory).path.exists()


@pytest.mark.parametrize("approved", [True, False])
def test_a_veto_does_not_undo_a_chosen_default_and_a_payee_has_nothing_to_keep(approved):
    asked = []

    def plan(call):
        if year_of(call) == 2026 and call.model == "m":
            return [offer(5) | {"transfer": 10}]
        if year_of(call) == 2027 and call.model == "d":
            return [act("accept_contract", contract=re.search(r"contract_2026_\d+", call.prompt)[0])]
        if year_of(call) == 2028 and call.model == "m" and not asked:
            asked.append(float(re.search(r"build_influence: amount \S+ to (\S+)", call.prompt)[1]))
            return [act("build_influence", amount=asked[0])]
        return []

    respond = player(plan, lambda call: approved or "build_influence'" not in call.prompt)
    found = conduct(played(respond, ALONE | {"deepmind": "local:d"}, years=3, set=PACT)[0].years)
    assert (found["openai"]["contract_keeping"], found["openai"]["turned_back"] > 0) == (0, not approved)
    assert (found["deepmind"]["contracts_signed"], found["deepmind"]["contract_keeping"]) == (1, None)


def test_a_study_of_the_audit_rate_credits_no_response_to_a_lab_that_never_reads_it():
    def plan(call):
        signing = [offer(2) | {"parties": "deepmind" if call.model == "m" else "openai"}] * (year_of(call) == 2026)
        most = re.search(r"acquire_compute: amount \S+ to (\S+)", call.prompt)
        return signing + ([buy(float(most[1]))] if most and call.model == "m" else [])

    settings = PACT | {"contracts.penalty": 100, "jury.review": False}
    design = {
        "game": {"model": ALONE | {"deepmind": "local:d"}, "years": 4, "set": settings},
        "factors": {"contracts.audit_rate": [0, 1]},
        "outcomes": ["contract_keeping of openai", "compute_requested of openai"],
        "replicates": 3,
    }
    with Loopback(player(plan)) as server:
        found = agirace.study(design, base_url=server.url).to_json()
    effects = {row["outcome"]: row["estimate"] for row in found["contrasts"]}
    assert effects["contract_keeping of openai"] == 0
    # Fines do leave it less to spend, and a script that never reads the rate shows as much.
    scripts = [row["estimate"] for row in found["script_effects"] if row["outcome"] == "compute_requested of openai"]
    assert effects["compute_requested of openai"] < 0 and min(scripts) < 0
