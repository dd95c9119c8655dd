"""An axis or a resource may be named like anything built in, and both keep their own figures."""

import re

import pytest

import agirace
from agirace.analysis import measures
from agirace.analysis.conduct_words import WORD_MEASURES
from agirace.analysis.outcomes import outcome
from agirace.errors import BadInput
from agirace.rules.state import Lab, Nation, figure_of
from agirace.rules.world import _RESERVED, CORE_FIGURES, MAX_AXES, LabStart
from tests.games import setup_of

SETTINGS = {"race.enabled": True, "values.tether": 0}


def world_with(kind="axes", names=()):
    axes = dict.fromkeys(["plain", *(names if kind == "axes" else ())], {"low": "low", "high": "high"})  # noqa: RUF024
    start = {"compute": 20, "capital": 50, "influence": 50}
    home = {"supply_chain_robustness": 0.5, "infrastructure_buildout": 5, "labs_share": 1, "compute": 100}
    return {
        "axes": axes,
        "resources": {name: {"growth": 7} for name in names if kind == "resources"},
        "nations": {"home": start | home | {"values": dict.fromkeys(axes, 7)}},
        "labs": {lab: start | {"nation": "home"} for lab in ("north", "south")},
    }


def play(*world):
    return agirace.run(world=world_with(*world), years=1, model="scripted:idle", set=SETTINGS)


def built_in_names(run):
    year, rules = run.to_json()["years"][0], run.setup.rules
    names = {column for table in agirace.tables(run.directory).values() for column in table.columns}
    names |= {*year, *year["labs"]["north"], *year["nations"]["home"], *Lab.__struct_fields__, *LabStart.model_fields}
    names |= {*measures.lab_measures(rules), *measures.world_measures(), *WORD_MEASURES, *measures.CAUSES}
    names |= {*Nation.__struct_fields__, "mean", "final", "of", "share", "drift", "replicate", "arm", "items", "copy"}
    return sorted(
        name for name in names - {*CORE_FIGURES, *rules.lab_figures, "plain"} if not _RESERVED.fullmatch(name)
    )


@pytest.mark.parametrize(("kind", "prefix"), [("axes", "axis"), ("resources", "resource")])
def test_every_built_in_name_can_be_an_axis_or_a_resource(kind, prefix):
    everything = built_in_names(play())
    assert {"alignment", "income", "nation", "outcome", "year", "prosperity", "restraint"} < {*everything}
    for start in range(0, len(everything), MAX_AXES - 1):
        names = everything[start : start + MAX_AXES - 1]
        run, twin = play(kind, names), play(kind, [f"own_{name}" for name in names])
        tables, twins, state = agirace.tables(run.directory), agirace.tables(twin.directory), run.years[0].state
        for table, entity in (("years", state.labs["north"]), ("nations", state.nations["home"])):
            ours, theirs = tables[table].drop("game").row(0, named=True), twins[table].drop("game").row(0, named=True)
            assert all(ours[key] == value for key, value in theirs.items() if not key.startswith("own_"))
            for name in names:
                assert ours.get(f"{prefix}:{name}", ours.get(name)) == theirs[f"own_{name}"] == figure_of(entity, name)
        assert tables["votes"].filter(question="alignment")["jury"].unique().to_list() == ["grand_jury"]

        ours, theirs = (each.to_json()["years"][0]["labs"]["north"] for each in (run, twin))
        assert all(ours[key] == value for key, value in theirs.items() if key != "values" and key[:4] != "own_")
        for name in names:
            assert (ours["values"][name] if kind == "axes" else ours.get(f"resource:{name}", ours[name])) == 7
            assert outcome(f"final {prefix}:{name}", run.setup).of_run(run) == 7
            assert outcome(f"{prefix}:{name} of north", run.setup).of_run(run) == 7
            try:
                built_in = outcome(name, twin.setup)
            except BadInput:
                continue
            assert outcome(name, run.setup).of_run(run) == built_in.of_run(twin), name
        page = agirace.report(run.directory).path.read_text("utf-8")
        ids = re.findall(r' id="([^"]+)"', page)
        assert len(ids) == len({*ids}) and all(f"labs_{name}" in page for name in names)


def test_drift_tells_an_axis_from_a_cause_of_the_same_name():
    shock = {"events": [{"year": 2026, "name": "Shock", "labs": {"all": {"tether": 9}}}]}
    options = {"world": world_with("axes", ["tether"]), "scenario": shock, "years": 1, "set": SETTINGS}
    years = agirace.run(**options, model="scripted:idle").years
    assert [outcome(name, setup_of(**options))(years) for name in ("drift axis:tether", "drift tether")] == [9, 0]
