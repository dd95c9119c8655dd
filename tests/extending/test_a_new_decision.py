"""A newspaper, which is a new kind of actor, decides whom to investigate, and keeps notes."""

import json
from typing import Annotated, Literal

import pytest
from pydantic import Field

import agirace
from agirace.rules.decision import Choices, Decision, Reply
from agirace.rules.mechanic import Mechanic, register
from tests.games import lively
from tests.loopback import Loopback


class Story(Reply):
    target: Annotated[str, Choices(lambda view: view.order)]
    tone: Literal["praise", "expose"]
    strength: int = Field(ge=1, le=5, description="Influence at stake.")
    notes: str = Field("", description="For yourself, next year.")


class Investigate(Decision[Story]):
    name = "investigate"
    Reply = Story
    system = "You edit a newspaper that covers {{ rules.world.labs | length }} labs."
    prompt = """It is {{ view.year }}.
{{ table(rules, view.state.labs.values()) }}
Notes: {{ memory.get('notes', '') | quote }}"""
    remembered = ("notes",)

    def asked(self, year):
        return ["press"]

    def check(self, view, reply):
        return None if 1 <= reply.strength <= 4 else "Keep the strongest story for another day."

    def default(self, view):
        return Story(target=view.order[0], tone="praise", strength=1)

    def apply(self, year, seat, reply):
        year.state.labs[reply.target].influence += reply.strength * (1 if reply.tone == "praise" else -1)


class Press(Mechanic):
    name = "press"
    decisions = (Investigate,)

    def actors(self):
        return ["press"]


@pytest.fixture(autouse=True)
def _press(_registries_of_its_own):
    register(Press)


ON = {"press.enabled": True}
GAME = {"cast": {"labs": {"all": "scripted:idle"}, "others": {"press": "local:editor"}}, "years": 3, "set": ON}


def editor(call):
    if "tone" not in call.schema["properties"]:
        return lively(call)
    strength = 2 if "could not be used" in call.prompt else 5
    return {
        "explanation": "A tip.",
        "target": "openai",
        "tone": "expose",
        "strength": strength,
        "notes": call.prompt[:10],
    }


def influence(run):
    return [year.state.labs["openai"].influence for year in run.years]


def test_a_model_plays_it_and_the_run_resumes_replays_forks_exports_and_reports(cli):
    with Loopback(editor, fault=lambda call: 401 if "It is 2028" in call.prompt else None) as server:
        assert agirace.run(**GAME, base_url=server.url, out="run").status == "paused"
        server.fault = None
        run = agirace.resume("run")
        fork = agirace.fork("run", 2027, cast={"labs": {"all": "scripted:race"}, "others": {"press": "local:editor"}})
    first = server.calls[0]
    assert list(first.schema["properties"]) == ["explanation", "target", "tone", "strength", "notes"]
    assert first.schema["properties"]["strength"] == {"type": "integer", "minimum": 1, "maximum": 5}
    assert '"tone": "praise" or "expose"' in first.prompt and "4 labs" in first.system
    assert influence(run) == [88, 86, 84] == influence(fork)
    assert 'Notes: "It is 2027"' in run.calls[-1].prompt and 'Notes: "It is 2026"' in fork.own_calls[0].prompt
    assert agirace.replay("run").difference is None
    assert run.to_json()["usage"]["by_role"]["investigate"]["calls"] == 6
    rows = agirace.tables("run")["decisions"].filter(field="strength")
    assert rows.select("decision", "seat", "by", "value").unique().rows() == [
        ("investigate", "press", "local:editor", 2)
    ]
    assert "A tip." in agirace.report("run").path.read_text("utf-8")
    assert "Press: investigate" in cli("show", "run").out


def test_a_person_plays_it_in_the_browser_through_a_restart(site):
    form = {"settings": ON, "others": {"press": {"spec": "human"}}, "years": 2}
    _, (link, _) = site.game(**form)
    page = site.page(link, "You edit a newspaper")
    assert all(f'name="{field}"' in page for field in ("target", "tone", "strength", "notes"))
    story = {"target": "openai", "tone": "expose", "strength": "3", "notes": "<b>Follow the money</b>"}
    assert "another day" in site.send(link, **story | {"strength": "5"}).json()["errors"][""]
    assert "less than or equal to 5" in site.send(link, **story | {"strength": "9"}).json()["errors"][""]
    site.send(link, **story)
    site.restart()
    assert "Follow the money" in site.page(link, "It is 2027")
    assert "<b>Follow" not in site.visitor.get(link).text
    site.send(link, **story)
    run = site.until(lambda: (run := site.stored(link)).finished and run)
    assert [year.decisions["investigate"][0].by for year in run.years] == ["human"] * 2
    assert agirace.replay(run.directory).difference is None


def test_a_study_and_a_new_jury_keep_its_seat():
    with Loopback(editor) as server:
        agirace.study({"game": GAME, "replicates": 1}, base_url=server.url, out="study")
        agirace.rejudge("study", out="again", jury_model="scripted:rubric")
        agirace.resume("study", replicates=2, replace={"local:editor": "local:deputy"})
    folders = ["study/games/r0001-a01", "again/games/r0001-a01", "study/games/r0002-a01"]
    seated = [agirace.show(folder).setup.cast.others for folder in folders]
    assert seated == [{"press": "local:editor"}, {"press": "local:editor"}, {"press": "local:deputy"}]


def test_hindsight_repeats_its_answers_whichever_lab_switches():
    with Loopback(editor) as server:
        run = agirace.run(**GAME, base_url=server.url)
    labs = agirace.equilibrium(run, strategies=["idle"], workers=1).to_json()["labs"]
    assert [each["left_on_table"] for each in labs.values()] == [0] * 4  # they were idle already


def test_a_search_measures_its_finalists_with_the_model_in_its_seat():
    assert agirace.search_shocks(**GAME, plan=True, finalists=1, model_replicates=3)["calls"] == 3 * 2 * 3


def test_it_is_priced_and_studied_and_sees_no_secret():
    assert agirace.estimate(**GAME)["calls"] == 3
    with Loopback(editor) as server:
        study = {"game": GAME, "factors": {"scenario": ["baseline_2026", "tariff_escalation"]}, "replicates": 1}
        forked = agirace.show([*agirace.study(study, base_url=server.url).games()][1].folder)
        assert 'Notes: "It is 2026"' in forked.own_calls[0].prompt  # memory outlasts the shared year
        server.calls.clear()
        run = agirace.run(**GAME | {"world": "extended", "years": 1}, base_url=server.url)
    true, estimate = run.years[0].opened.labs["openai"].capital, run.years[0].estimates["openai"]["capital"]
    row = next(line for line in server.calls[0].prompt.splitlines() if line.startswith("OpenAI"))
    assert float(row.split("|")[3]) == pytest.approx(estimate, abs=0.01) != true
    assert json.dumps(agirace.run(set=ON).to_json()["cast"]["others"]) == '{"press": "scripted:default"}'
