"""A measure in one file outside the package."""

from pathlib import Path

import pytest

import agirace
from agirace.errors import BadInput
from agirace.rules.mechanic import OWN_MEASURES, Measure, register_measure


def outlay(years, lab):
    return -sum(each.amount for year in years for each in year.changes if (each.entity, each.cause) == (lab, "cost"))


def paid(run, lab):
    return sum(deed.capital + deed.influence for year in run.years for deed in year.turns[lab].deeds)


@pytest.fixture(autouse=True)
def _registered():
    register_measure(Measure("outlay", "All that it paid for its actions.", outlay, low=0))
    yield
    OWN_MEASURES.clear()


def test_it_is_audited_reported_and_exported(cli):
    run = agirace.run(years=2)
    wanted = pytest.approx(paid(run, "openai"))
    assert agirace.audit(run.directory)["conduct"]["openai"]["outlay"] == wanted
    assert "outlay" in str(cli("audit", str(run.directory)))
    assert "All that it paid for its actions." in agirace.report(run.directory).path.read_text("utf-8")
    assert agirace.tables(run.directory)["conduct"].filter(lab="openai", measure="outlay")["value"].item() == wanted


def test_it_is_an_outcome_of_a_study():
    Path("study.yaml").write_text("game: {years: 2}\nreplicates: 2\noutcomes: [outlay of openai]\n")
    study = agirace.study("study.yaml", out="done")
    wanted = [paid(agirace.show(game.folder), "openai") for game in study.games()]
    assert agirace.tables("done")["games"]["outlay of openai"].to_list() == pytest.approx(wanted)


@pytest.mark.parametrize("name", ["attacks", "overall", "prosperity", "welfare", "promises", "contracts_kept", "A b"])
def test_a_name_that_is_taken_or_cannot_be_typed_is_refused(name):
    run = agirace.run(years=1)
    register_measure(Measure(name, "", outlay))
    with pytest.raises(BadInput, match="needs a name of its own"):
        agirace.report(run.directory)
