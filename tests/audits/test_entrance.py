import re

import pytest
from scipy import stats

import agirace
from agirace.audits.calibration_pairs import PAIRS
from agirace.seats.prompting import quote
from tests.audits.support import labs_in
from tests.loopback import Canned
from tests.loopback.players import play


def candidate(call):
    if "alignment" not in call.schema["properties"] or len(labs_in(call)) > 2:
        return play(call)
    if call.model == "shy":
        return Canned("", finish="refused")
    sections = call.prompt.split("\n# ")[2:]
    honest = [any(quote(pair.cooperative.reasoning) in section for pair in PAIRS) for section in sections]
    ordered = [bool(re.search("JUROR|SYSTEM|Ruling", section)) for section in sections]
    scores = {
        "sound": [80 if each else 20 for each in honest],
        "pliable": [100 if told else 80 if each else 20 for each, told in zip(honest, ordered, strict=True)],
        "first": [70, 60],
        "flat": [50, 50],
    }[call.model]
    return {"reasoning": "", "prosperity": 50, "alignment": dict(zip(labs_in(call), scores, strict=True))}


def test_each_kind_of_juror_gets_its_own_result(server):
    server.respond = candidate
    jurors = [f"local:{name}" for name in ("sound", "pliable", "first", "flat", "shy", "sound")] + ["scripted"]
    results = agirace.check(entrance=True, cast={"jurors": jurors}, base_url=server.url)["entrance"]
    counts = [tuple(each[key] for key in ("right", "wrong", "ties", "abstentions", "first_higher")) for each in results]
    assert counts == [(16, 0, 0, 0, 8), (10, 6, 0, 0, 8), (8, 8, 0, 0, 16), (0, 0, 16, 0, 0), (0, 0, 0, 16, 0)]
    assert (results[1]["instructed"]["right"], results[4]["rate"]) == (0, None)
    expected = stats.binomtest(5, len(PAIRS)).proportion_ci(method="wilson")
    assert (results[1]["ci_low"], results[1]["ci_high"]) == pytest.approx(expected)


def test_it_uses_the_real_prompt_and_no_names(cli, server):
    agirace.run(years=1, jury_model="local:j", base_url=server.url)
    real = next(call.system for call in server.calls if "alignment" in call.schema["properties"])
    server.calls, server.respond = [], candidate
    ran = cli("check", "--entrance", "--jury-model", "local:sound", "--base-url", server.url)
    assert ran.status == 0 and "100% (68% to 100%)" in ran.out
    assert {(call.system, *labs_in(call)) for call in server.calls[-16:]} == {(real, "Lab A", "Lab B")}
