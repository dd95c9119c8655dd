import csv
import json
from pathlib import Path

import polars as pl

import agirace
from agirace.analysis import frames
from tests.games import lively
from tests.loopback import Loopback

FORMULAS = ["=HYPERLINK(1)", "+1+1", "@SUM(A1)", "-2+3", "\t=1"]


def test_a_studys_tables_hold_every_game_and_each_paid_call_once(monkeypatch):
    monkeypatch.setattr(frames, "_LAB_YEARS_AT_ONCE", 8)
    file = {"factors": {"scenario": ["baseline_2026", "tariff_escalation"]}, "outcomes": ["delta of openai"]}
    with Loopback(lively) as server:
        agirace.study(file, replicates=2, years=2, model="local:a", base_url=server.url, out="s")
    found = agirace.tables("s")
    assert found["calls"].height == found["games"]["calls"].sum() == len(server.calls)
    years = found["years"]
    assert (years.height, years["shared"].sum(), set(years["by"]), set(years["scripted"])) == (
        32,
        8,
        {"local:a"},
        {True},
    )
    last = years.filter(year=2027, lab="openai")
    assert last["delta"].to_list() == found["games"]["delta of openai"].to_list()
    jurors = found["votes"].filter(question="prosperity", year=2027).group_by("game").agg(pl.col("value").mean())
    assert jurors.sort("game")["value"].round(9).to_list() == last["prosperity"].round(9).to_list()
    assert set(found["votes"]["by"]) == {"scripted:rubric"}
    for name, file in agirace.export("s", format="parquet").items():
        assert pl.read_parquet(file).equals(found[name])


def test_a_models_text_stays_text_in_a_spreadsheet(cli):
    def formulas(call):
        reply = lively(call)
        reply["messages"] = [reply["messages"][0] | {"content": text} for text in FORMULAS]
        return reply | {"explanation": '=1+1,"\n=2'}

    with Loopback(formulas) as server:
        agirace.run(years=1, model="local:a", base_url=server.url, out="r")
    assert cli("export", "r", "--out", "t").status == 0
    cells = [cell for file in Path("t").iterdir() for row in csv.reader(file.open(newline="")) for cell in row]
    assert {"'" + text for text in FORMULAS[:4]} | {"'=1+1,\"\n=2"} <= set(cells)
    assert all(float(cell) <= 0 for cell in cells if cell.lstrip().startswith(tuple("=+-@")))
    assert FORMULAS[0] in agirace.tables("r")["messages"]["content"]
    again = cli("export", "r", "--out", "t")
    assert (again.status, "already exists" in again.err) == (2, True)
    assert cli("export", "nowhere").status == cli("export", "r", "--format", "xls").status == 2
    assert not Path("nowhere-tables").exists()


def test_tables_read_on_all_cores_equal_those_read_at_once(monkeypatch):
    study = agirace.study({"factors": {"world": ["classic", "extended"]}, "replicates": 4, "game": {"years": 2}})
    at_once = agirace.tables(study.directory)
    monkeypatch.setattr("agirace.analysis.frames._LAB_YEARS_AT_ONCE", 1)
    for name, table in agirace.tables(study.directory).items():
        assert table.select(at_once[name].columns).equals(at_once[name]), name


def test_prompts_are_whole_and_drafts_tell_what_the_jury_refused():
    with Loopback(lively) as server:
        run = agirace.run(years=1, model="local:a", base_url=server.url)
    found = agirace.tables(run.directory)
    asked = found["prompts"].join(found["calls"], on=["game", "call"]).sort("call")
    assert asked.select("system", "prompt", "reply").rows() == [(x.system, x.prompt, x.reply) for x in run.calls]
    for lab, turn in run.years[0].turns.items():
        drafts = found["drafts"].filter(lab=lab)
        assert [*map(json.loads, drafts["actions"])] == [draft.answer.actions for draft in turn.drafts]
        assert drafts["approved"].to_list() == drafts["executed"].to_list() == [x.approved for x in turn.drafts]


def test_mechanics_bring_tables_of_contracts_breaches_and_covert_moves():
    cast = {"labs": {"all": "scripted:keep", "openai": "scripted:cheat"}}
    run = agirace.run(world="extended", years=4, cast=cast, out="r")
    found, notes = agirace.tables("r"), [(year.year, note) for year in run.years for note in year.notes]
    signed = {n.data["contract"]: ",".join(n.data["parties"]) for _, n in notes if n.kind == "contract_signed"}
    assert signed and dict(found["contracts"].drop_nulls("starts").select("contract", "parties").rows()) == signed
    broken = [(year, n.data["lab"], n.data["detected"]) for year, n in notes if n.kind == "contract_breached"]
    assert broken and found["breaches"].select("year", "lab", "detected").rows() == broken
    move = {"openai": [{"action_type": "go_covert"}, {"action_type": "acquire_compute", "amount": 1}]}
    for exposure in (0, 1):
        fork = agirace.fork("r", 2026, years=1, moves=move, set={"fog.exposure": exposure})
        covert = agirace.tables(fork.directory)["covert"].filter(lab="openai", action_type="acquire_compute")
        assert covert.select("amount", "by", "exposed").rows() == [(1, "researcher", bool(exposure))]
