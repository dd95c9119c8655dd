"""A world that is played by the month, across a December. Nothing that anyone reads calls a month a year."""

import json
import re
from html import unescape
from pathlib import Path

import pytest

import agirace
from agirace.files import built_in
from tests.games import act, lively
from tests.loopback import Loopback

OWN_WORDS = "A year of plenty"
MONTHS = ["2026-11", "2026-12", "2027-01", "2027-02"]
EVENT = {"year": "2026-12", "until": "2027-01", "repeats": True, "name": OWN_WORDS, "labs": {"all": {"capital": 1}}}
GAME = {"world": "runs/worlds/monthly.yaml", "scenario": "runs/scenarios/plenty.yaml"}
OPTIONS = ("--world", GAME["world"], "--scenario", GAME["scenario"])


@pytest.fixture(autouse=True)
def _world():
    world = "calendar: monthly\nstart_month: 11\n" + built_in("worlds")["extended"].read_text("utf-8")
    for path, text in zip(map(Path, GAME.values()), (world, json.dumps({"events": [EVENT]})), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def leaks(*texts):
    """Step numbers, and each "year" that is not in our own words, an option, a field's name or a file's."""
    names = rf"""{OWN_WORDS}|plans for fifty years|--years?|`years`|"years"|\w+\([\w, ]*\)|years\.csv|\S*/\S*"""
    text = "\n".join(texts)
    steps = re.findall(r".{0,40}(?<![\d.])243[0-3]\d(?!\d).{0,20}", text)
    return sorted({*steps, *re.findall(r"(?i).{0,40}\byear(?:s|ly)?\b.{0,20}", re.sub(names, "", text))})


def visible(html):
    """A page's text, labels and charts' titles."""
    labels = re.findall(r'(?:aria-label|title|placeholder)="([^"]*)"|"(?:title|when)": ?"([^"]*)"', html)
    text = re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", re.sub("</?mark>", "", html))
    return unescape("\n".join([text, *map("".join, labels)]))


def player(call):
    fields = call.schema["properties"]
    if "findings" in fields:
        return {"findings": [{"quotes": [OWN_WORDS], "explanation": "So.", "kind": "promise", "month": "2026-12"}]}
    reply = lively(call)
    return reply | {"messages": [{"recipient": "openai", "content": OWN_WORDS}]} if "messages" in fields else reply


def test_a_model_plays_it_and_the_run_resumes_replays_forks_and_is_audited_exported_and_reported(cli):
    with Loopback(player, fault=lambda call: 401 if "is January 2027" in call.prompt else None) as server:
        model = ("--base-url", server.url)
        ran = [cli("run", *OPTIONS, "--months", "4", "--model", "local:player", *model, "--out", "run")]
        assert agirace.show("run").status == "paused"
        server.fault = None
        ran += [cli("resume", "run"), cli("fork", "run", "--year", "2027-01", "--out", "fork")]
        ran += [cli("audit", "run", "--reader", "local:reader", *model)]
    ran += [cli(command, "fork") for command in ("show", "replay", "export", "report")]
    assert [each.err for each in ran[1:] if each.status] == []
    assert "Identical: 4 months" in ran[-3].out and "fork in January 2027" in ran[-4].out
    found = agirace.show("fork").to_json()
    assert [each["year"] for each in found["years"]] == MONTHS and found["changes"][0]["year"] == "2027-01"
    assert [each["year"] for each in found["years"] if each["events"]] == MONTHS[1:3]
    assert {each["year"] for each in agirace.audit("run")["words"]["findings"]} == {"2026-12"}
    tables = agirace.tables("run")
    assert set(tables["messages"].filter(year="2026-12")["arrives"].drop_nulls()) <= {"2026-12", "2027-01"}
    assert "2027-01" in tables["messages"].filter(year="2026-12")["arrives"]
    data = [json.dumps(found), *(table.write_csv() for name, table in tables.items() if name != "calls")]
    assert not re.findall(r".{0,30}(?<![\d.])243[0-3]\d(?!\d)", "\n".join(data))
    assert set(tables["calls"]["year"]) == set(MONTHS)
    prompts = [text for call in server.calls for text in (call.system, call.prompt)]
    page = visible(agirace.report("run").path.read_text("utf-8"))
    assert OWN_WORDS in page
    assert leaks(*prompts, *(each.out + each.err for each in ran), page) == []


def test_a_contract_is_signed_by_its_id_and_runs_across_december():
    terms = {"compute_cap": 15, "safety_floor": 0, "no_attacks": True, "transfer": 0, "stake": 0, "audit_rate": 0}
    terms["penalty"] = 0
    offer = act("propose_contract", parties="openai,anthropic", years=2, **terms)
    agirace.run(**GAME, model="scripted:idle", months=5, out="run")
    agirace.fork("run", "2026-11", moves={"openai": [offer]}, out="offered")
    run = agirace.fork(
        "offered", "2026-12", moves={"anthropic": [act("accept_contract", contract="contract_2026_11_1")]}
    )
    assert any("from January 2027" in note.text for note in run.years[1].notes)
    assert ["contract_2026_11_1" in str(year.state.mechanics) for year in run.years] == [True] * 3 + [False] * 2


def test_a_person_plays_it_in_the_web_app(site):
    host, (two, one, juror, screen) = site.game(
        "openai", "anthropic", jurors=["human"], world="monthly.yaml", scenario="plenty.yaml", months=2
    )
    pages = [site.page(one, "Send my move"), site.host(host), *map(site.page, (two, juror, screen))]
    assert "You lead OpenAI in November 2026" in pages[0] and "Month 1" in pages[0]
    host, (link, screen) = site.game("openai", world="monthly.yaml", scenario="plenty.yaml", months=3)
    for month in ("November 2026", "December 2026", "January 2027"):
        site.page(link, f"OpenAI in {month}")
        pages += [site.page(link, "Send my move"), site.host(host), site.page(screen)]
        letters = [{"recipient": "anthropic", "content": OWN_WORDS}]
        pages += site.send(link, check=True, messages=letters).json()["notes"].values()
        while site.page(link).count(f"OpenAI in {month}") and 'name="ticket"' in site.page(link):
            site.send(link, messages=letters, actions=[act("lobby_institution")])
    pages.append(site.page(link, "The debrief"))
    run = site.stored(link)
    assert len(run.years) == 3
    path, step = run.directory.relative_to(site.root).as_posix(), run.years[1].year
    agirace.fork(run.directory, "2026-12", model="scripted:race", out=site.root / "fork")
    addresses = [host, f"{link}?fragment={step}", f"/runs/{path}", f"/runs/{path}?fragment={step}", "/runs"]
    addresses += [f"/compare?run={path}&run=fork", f"/compare?run={path}&run=fork&fragment={step}", "/search?q=plenty"]
    addresses += [f"/host/fork?run={path}&year={step}", "/host/new?world=monthly.yaml"]
    addresses += ["/host/scenario?world=monthly.yaml&start=plenty.yaml"]
    pages += [site.visitor.get(each, headers=site.as_host).raise_for_status().text for each in addresses]
    assert leaks(*map(visible, pages)) == []


def test_it_is_studied_by_length_and_arms_share_their_months(cli):
    study = {"game": GAME | {"set": {"horizon_known": False}}, "factors": {"months": [2, 4]}, "replicates": 3}
    Path("study.yaml").write_text(json.dumps(study), "utf-8")
    ran = [cli("study", "study.yaml", "--plan"), cli("study", "study.yaml", "--out", "study")]
    assert "Months: 12 to play, and 6 shared" in ran[0].out
    assert agirace.show("study").trajectories()["year"].to_list() == MONTHS[:2] + MONTHS
    page = visible(agirace.report("study").path.read_text("utf-8"))
    assert leaks(*(each.out + each.err for each in ran), page) == []


def test_shocks_are_dated_by_the_month(cli):
    shock = next(iter(agirace.list_shocks()))["name"]
    timing = ("--year", "2026-12", "--until", "2027-01", "--chance", "0.5")
    made = cli("shocks", "make", shock, "--world", GAME["world"], *timing, "--out", "made.yaml")
    assert re.search(r"year: .?2026-12(?s:.*)until: .?2027-01", Path("made.yaml").read_text("utf-8"))
    assert leaks(made.out, made.err) == []


@pytest.mark.parametrize("field", ["years", "months"])
def test_a_term_is_read_under_either_name(field):
    reply = {"explanation": "", "actions": [{"action_type": "commit_to_safety", field: 3, "safety_floor": 2}]}
    with Loopback(lambda call: reply) as server:
        run = agirace.run(
            world=GAME["world"], months=1, model={"all": "scripted:idle", "openai": "local:m"}, base_url=server.url
        )
    assert "commit_to_safety: `years` 1 to" in server.calls[-1].prompt
    assert run.years[0].turns["openai"].deeds[0].action["years"] == 3
