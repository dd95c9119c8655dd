from pathlib import Path
from xml.etree import ElementTree

import pytest

import agirace
from agirace.game.journal_file import read_journal
from agirace.reports.api import figures
from tests.games import LABS, LOCAL_CAST, lively, role_of
from tests.loopback import Canned, Loopback
from tests.reports.samples import CROSSED, anchors, links, part, text_of


def page(study):
    return agirace.report(study, out="page.html").path.read_text("utf-8")


def marks(figure):
    return [(row["estimate"], row["low"], row["high"]) for row in figure.spec["datasets"]["marks"]]


def estimates(rows, centre="estimate"):
    return [(row[centre], row["ci_low"], row["ci_high"]) for row in rows]


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    return agirace.study(CROSSED, out=tmp_path_factory.mktemp("study"))


def test_the_figures_are_the_analysis_own_numbers(crossed):
    found, drawn = crossed.to_json(), figures(crossed)
    tests = [row for row in found["contrasts"] + found["interactions"] if row["outcome"] == "prosperity"]
    assert marks(drawn["effects_prosperity"]) == estimates(tests)
    assert [row["firm"] for row in drawn["effects_prosperity"].spec["datasets"]["marks"]] == [
        row["p_adjusted"] < 0.05 for row in tests
    ]
    assert marks(drawn["means_compute_requested"]) == estimates(
        [arm["outcomes"]["compute_requested"] for arm in found["arms"]], "mean"
    )
    bands = [(row["value"], row["low"], row["high"]) for row in drawn["years_prosperity_arm"].spec["datasets"]["rows"]]
    assert bands == estimates(crossed.trajectories().to_dicts(), "mean")


def test_a_scripted_study_says_so_first_and_its_methods_name_the_design(crossed):
    html = page(crossed)
    assert "This study describes the scripts, not language models." in text_of(html).partition("Games finished")[0]
    methods = text_of(part(html, "method", "<details>"))
    for fact in (
        crossed.design.created[:10],
        "4 arms of 4 replicates; 16 of its 16 games finished",
        "baseline_2026 (the reference) and tariff_escalation",
        "scripted:rubric (a script)",
        "Holm",
        "6 tests",
        "No arm had unfinished games, refusals or abstentions.",
    ):
        assert fact in methods
    shared = text_of(html).partition("Settings that all arms share")[2]
    assert "values.tether 0.05" in shared
    assert "messages.enabled" not in shared
    assert links(html) <= set(anchors(html))


def test_saved_figures_are_vector_files_that_carry_the_scripted_label(crossed):
    written = agirace.report(crossed, out="page.html", figures="figures")
    assert sorted(Path("figures").iterdir()) == sorted(written.saved)
    assert len(written.saved) == 2 * len(written.figures)
    for name in written.figures:
        assert Path(f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        picture = ElementTree.parse(f"figures/{name}.svg").getroot()
        assert "describes the scripts, not language models" in " ".join(picture.itertext())
        assert "var(--" not in Path(f"figures/{name}.svg").read_text("utf-8")
    assert agirace.report(crossed, out="page.html", figures="figures").saved == written.saved


def test_too_few_games_give_no_number_and_trouble_is_counted_by_arm(tmp_path):
    def respond(call):
        silent = role_of(call) == "lab" and "messages" not in call.schema["properties"]
        return Canned("", "refused") if silent and call.model == "openai-1" else lively(call)

    (tmp_path / "calm.yaml").write_text("name: calm")
    game = {"years": 1, "cast": LOCAL_CAST, "replies.allow_missing": True}
    factors = {"messages.enabled": [True, False], "scenario": ["tariff_escalation", str(tmp_path / "calm.yaml")]}
    with Loopback(respond) as server:
        design = {"game": game, "factors": factors, "replicates": 1}
        study = agirace.study(design, out=tmp_path / "study", base_url=server.url)
    html = page(study)
    methods = text_of(part(html, "method", "<details>"))
    assert "Too few games for any comparison" in text_of(html)
    assert "messages.enabled: false vs true too few 4" in text_of(html)
    assert not figures(study)
    assert "Refusals: 1 in messages.enabled=false, scenario=tariff_escalation; 1 in messages.enabled=false," in methods
    assert "local:openai-1 for OpenAI (reported as openai-1)" in methods
    assert "Models were called on" in methods
    assert str(tmp_path) not in html


def test_a_paused_study_says_so_in_the_page_and_in_its_figures(crossed, tmp_path):
    study = agirace.study(CROSSED | {"factors": {"values.tether": [0.05, 0]}}, out="study")
    journal = next(study.games()).folder / "journal.jsonl"
    journal.write_bytes(read_journal(journal.parent).rstrip().rpartition(b"\n")[0] + b"\n")
    text = text_of(page("study"))
    assert "Paused, with 7 of 8 games finished." in text
    assert "Unfinished games: 1 in values.tether=0.05." in text
    assert "Only 7 of 8 games are finished." in figures("study")["effects_prosperity"].label


def test_rotation_tells_models_from_seats_and_pools_its_arms_over_the_years():
    labs = dict.fromkeys(LABS, "scripted:values") | {"openai": "scripted:idle"}
    game = {"years": 2, "cast": {"labs": labs, "jurors": ["scripted:rubric"]}}
    study = agirace.study({"game": game, "rotate": True, "replicates": 3, "outcomes": ["delta"]}, out="study")
    found, drawn = study.to_json(), figures(study)
    assert marks(drawn["models_delta"]) == estimates(found["by_model"], "mean")
    assert marks(drawn["seats_delta"]) == estimates(found["by_seat"], "mean")
    assert len(drawn["years_delta"].spec["datasets"]["rows"]) == 2


def test_assumptions_are_drawn_in_their_rank():
    vary = {"prices.influence": [2, 4], "labs.openai.capital": [20, 100]}
    study = agirace.study({"game": {"years": 1}, "vary": vary, "replicates": 14, "outcomes": ["capital"]}, out="study")
    figure = figures(study)["assumptions_capital"]
    assert marks(figure) == estimates(study.to_json()["sensitivity"])
    assert figure.spec["datasets"]["rows"][0]["name"] == "labs.openai.capital: 20 to 100"


def test_outcomes_that_a_model_labels_are_marked():
    study = agirace.study(CROSSED | {"factors": {}, "replicates": 1, "outcomes": ["broken_promises"]}, out="study")
    assert "Broken promises (model-labelled)" in page(study)
