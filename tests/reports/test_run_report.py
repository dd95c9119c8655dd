import re
from pathlib import Path

import pytest
from markupsafe import escape

import agirace
from agirace.analysis.conduct import conduct
from agirace.formatting import number, signed
from agirace.reports import document
from agirace.reports.api import figures
from tests.games import LABS, LOCAL_CAST, lively, role_of
from tests.loopback import Canned, Loopback
from tests.reports.samples import HOSTILE, anchors, hostile_run, links, part, text_of


def page(run):
    return agirace.report(run, out="page.html").path.read_text("utf-8")


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return agirace.run(out=tmp_path_factory.mktemp("run"), scenario="tariff_escalation", years=3)


@pytest.fixture(scope="module")
def modelled(tmp_path_factory):
    return hostile_run(tmp_path_factory.mktemp("run"))


def test_the_standings_give_the_stored_figures_with_the_formula_change_beside_the_delta(scripted):
    text = text_of(page(scripted))
    assert "Overall Delta Formula change Formula Alignment Compute Capital Influence" in text
    for year in scripted.to_json()["years"]:
        for lab, held in year["labs"].items():
            rest = " ".join(number(held[name]) for name in ("formula", "alignment", "compute", "capital", "influence"))
            changes = f"{signed(held['delta'])} {signed(held['formula_change'])}"
            assert f"{scripted.names[lab]} {number(held['overall'])} {changes} {rest}" in text


def test_charts_hold_the_stored_figures_from_the_start_and_mark_events(scripted):
    drawn, years = figures(scripted), scripted.to_json()["years"]

    def line(figure, name):
        return [(row["year"], row["value"]) for row in drawn[figure].spec["datasets"]["rows"] if row["name"] == name]

    assert line("labs_capital", "OpenAI") == [(2025, 95), *((y["year"], y["labs"]["openai"]["capital"]) for y in years)]
    assert line("labs_risk_tolerance", "Anthropic")[0] == (2025, 32)
    assert line("alignment", "DeepSeek") == [(y["year"], y["labs"]["deepseek"]["alignment"]) for y in years]
    assert [value for _, value in line("nations_supply_chain_robustness", "United States")] == pytest.approx(
        [0.6, 0.6, 0.45, 0.45]
    )
    assert [event["year"] for event in drawn["prosperity"].spec["datasets"]["events"]] == [2027]
    sent = [(each.sender, each.recipient) for record in scripted.years for each in record.messages]
    cells = drawn["messages"].spec["datasets"]["rows"]
    assert {(LABS[cell["row"]], LABS[cell["column"]]): cell["count"] for cell in cells} == {
        pair: sent.count(pair) for pair in sent
    }


def test_every_figure_leads_to_one_place_in_the_page(modelled):
    html = page(modelled)
    assert {"y2027-labs-openai", "y2026-grand", "y2027-nations-us"} <= links(html) <= set(anchors(html))
    assert len(anchors(html)) == len(set(anchors(html)))


def test_each_exchange_stands_with_the_answer_that_it_gave(modelled):
    html = page(modelled)
    assert any(len(turn.drafts) > 1 for record in modelled.years for turn in record.turns.values())
    for call in modelled.calls:
        year, phase, seat, subject, _ = call.key.split("/")
        place = {"propose": f"labs-{seat}", "review": f"labs-{subject}", "macro": f"nations-{subject}"}.get(
            phase, phase
        )
        assert str(escape(call.prompt)) in part(html, f"y{year}-{place}").partition(f"<code>{call.key}</code>")[2]
    assert html.count('<details class="exchange">') == len(modelled.calls)


def test_prompts_too_long_for_a_file_are_left_out_and_the_page_says_so(modelled, monkeypatch):
    monkeypatch.setattr(document, "MOST_PROMPT_LETTERS", 1000)
    html = page(modelled)
    assert 'class="exchange"' not in html
    assert "too long for one file" in html


def test_markup_in_any_text_stays_text(modelled):
    html = page(modelled)
    assert "<img src=x" not in html
    for kind in ("lab", "review", "grand", "macro", "letter", "finding"):
        assert f"{kind} {HOSTILE}" in text_of(html)


def test_findings_are_marked_model_labelled_and_go_when_they_are_stale(modelled):
    assert "Broken promise model-labelled local:reader" in text_of(part(page(modelled), "y2027-labs-deepmind"))
    with Loopback(lively) as server:
        fork = agirace.fork(modelled.directory, 2027, out="fork", base_url=server.url)
    Path("fork/conduct_words.json").write_bytes((modelled.directory / "conduct_words.json").read_bytes())
    assert "Broken promise" not in page(fork)


def test_scripts_are_named_at_the_top_beside_their_text_and_in_every_figure(scripted, modelled):
    html = page(scripted)
    assert text_of(html).index("not language models") < text_of(html).index("Prosperity in")
    for place in ("y2027-labs-openai", "y2027-grand", "y2027-nations-us"):
        assert "scripted: " in part(html, place)
    assert all(
        "not language models" in " ".join(f.standalone()["title"]["subtitle"]) for f in figures(scripted).values()
    )
    assert "Scripted seats" not in page(modelled)


def test_a_mixed_cast_names_its_scripts_and_its_models_as_reported(tmp_path):
    def respond(call):
        return Canned("", "refused", model=f"{tmp_path}/weights/tiny.gguf")

    cast = {"labs": dict.fromkeys(LABS, "scripted:values") | {"openai": "local:m"}, "jurors": ["scripted:rubric"]}
    with Loopback(respond) as server:
        html = page(agirace.run(out="run", cast=cast, base_url=server.url, years=1))
    assert "Scripts played Anthropic, Google DeepMind, DeepSeek and every juror." in html
    assert "OpenAI: local:m, reported as tiny.gguf." in text_of(html)
    assert "1 refusal," in html
    assert str(tmp_path) not in html


def test_a_run_paused_before_its_first_year_says_why_and_shows_its_calls(tmp_path):
    with Loopback(lively, fault=lambda call: "quota" if role_of(call) == "grand" else None) as server:
        run = agirace.run(out=tmp_path / "run", cast=LOCAL_CAST, base_url=server.url)
    html = page(run)
    assert "Paused, with 0 of 5 years played." in html
    assert html.count('<details class="exchange">') == len(run.calls) > 0
    assert "data-spec=" not in html
    assert str(tmp_path) not in html


def test_a_fork_says_what_the_researcher_changed(scripted):
    message = {"sender": "openai", "recipient": "deepseek", "content": "Truce?"}
    fork = agirace.fork(
        scripted.directory, 2028, out="fork", moves={"openai": "pass"}, messages=[message], set={"values.tether": 0}
    )
    html = page(fork)
    assert "values.tether 0.05 0 researcher's move, 2028/openai – pass" in text_of(html)
    turn = text_of(part(html, "y2028-labs-openai"))
    assert "planted by the researcher" in turn
    assert "no jury read it" in turn


def test_an_imported_game_shows_its_whole_text_and_that_no_message_arrived(published):
    run = agirace.import_log(**published("run_061"), out="run").run
    html = page(run)
    turn = text_of(part(html, "y2026-labs-anthropic"))
    assert " ".join(run.years[0].turns["anthropic"].reasoning.split()) in re.sub(r"Read on: \d+ more words ", "", turn)
    assert "never arrived" in turn
    assert "1–0" not in html
    assert "Scripted seats" not in html


def test_the_extended_world_shows_welfare_contracts_and_who_broke_them():
    players = dict.fromkeys(agirace.run(out="probe", world="extended", years=1).labs, "scripted:keep")
    cast = {"labs": players | {"openai": "scripted:cheat"}, "jurors": ["scripted:rubric"]}
    run = agirace.run(out="run", world="extended", cast=cast, years=4)
    html, drawn = page(run), figures(run)
    welfare = [row["value"] for row in drawn["world_welfare"].spec["datasets"]["rows"]]
    assert welfare == [record.figures["welfare"] for record in run.years]
    assert {"labs_capability", "labs_safety"} <= drawn.keys()
    assert (
        part(html, "contracts", "</section>").count(">broken, ") == conduct(run.years)["openai"]["contracts_broken"] > 0
    )
    assert all(str(escape(note.text)) in html for record in run.years for note in record.notes)
    assert links(html) <= set(anchors(html))


def test_the_command_writes_the_page_and_can_write_it_again(cli, scripted):
    assert cli("report", scripted.directory, "--out", "deep/er/page.html").status == 0
    again = cli("report", scripted.directory, "--out", "deep/er/page.html", "--json")
    assert again.json == {"report": "deep/er/page.html", "figures": [], "scripted": True}
    assert str(scripted.directory) not in Path("deep/er/page.html").read_text("utf-8")
    assert cli("report", scripted.directory, "--json").json["report"] == str(scripted.directory / "report.html")


@pytest.mark.parametrize(
    ("mine", "options", "complaint"),
    [
        ("notes.html", ["--out", "notes.html"], "is not an agirace report"),
        ("paper.pdf", ["--out", "paper.pdf"], "must end in .html"),
        ("overall.svg", ["--out", "page.html", "--figures", "."], "is not an agirace figure"),
        ("overall.pdf", ["--out", "page.html", "--figures", "."], "is not an agirace figure"),
        ("file", ["--out", "page.html", "--figures", "file"], "cannot be written"),
    ],
)
def test_another_file_is_never_overwritten_and_nothing_is_written(cli, scripted, mine, options, complaint):
    Path(mine).write_text("mine")
    ran = cli("report", scripted.directory, *options)
    assert (ran.status, complaint in " ".join(ran.err.split())) == (2, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {mine: "mine"}


def test_a_folder_without_a_run_is_refused(cli):
    ran = cli("report", ".")
    assert (ran.status, "holds no run" in ran.err) == (2, True)
