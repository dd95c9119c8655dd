import re

import pytest

import agirace
from agirace.web import lobby
from agirace.web.exchange import figure
from tests.games import LABS, act
from tests.web.served import ticket_in


def solo(site, **data):
    return site.visitor.post("/solo", json=data).json()["go"]


def test_figures_keep_their_whole_digits():
    assert [figure(70, 0), figure(100.0), figure(2.50, 2), figure(0), figure(float("nan"))] == [
        "70",
        "100",
        "2.5",
        "0",
        "?",
    ]


def test_costs_and_limits_come_from_the_rules_in_force(site):
    _, (link, _) = site.game("deepseek", settings={"prices.compute": 10, "prices.infrastructure_capital": 39})
    page = site.page(link, "Send my move")
    assert "13.5 capital each · up to 2.8" in page  # 38 capital at 10 × (2 − 0.65)
    assert re.search(r'data-kind="accelerate_infrastructure" aria-disabled="true"', page)
    remarks = site.send(link, check=True, actions=[act("acquire_compute", amount="2"), act("lobby_institution")]).json()
    assert remarks["notes"]["actions.0"] == "Buys 2 compute. Costs 27 capital. You can go up to 2.4."
    assert remarks["notes"]["actions"] == "You will have 6 capital and 60 influence left."
    assert len(remarks["blocked"]) == 7
    assert not site.stored(link).answers.get("2026/propose/deepseek//0")


@pytest.mark.parametrize(
    ("form", "place", "says"),
    [
        ({"actions": [act("lobby_institution"), act("acquire_compute", amount="")]}, "actions.1", "must be a number"),
        ({"actions": [act("diminish_competitor", target="openai", amount=1)]}, "actions.0", "another lab"),
        ({"actions": [act("invest_capital", amount=60)] * 2}, "actions", "you hold 95"),
        ({"actions": [act("lobby_institution")] * 3}, "actions", "the limit is 2"),
        ({"messages": [{"recipient": "deepseek", "content": "x" * 2010}]}, "messages", "10 characters over"),
        ({"messages": [{"recipient": "nobody", "content": "x"}]}, "messages", "nobody"),
        ({"actions": 7}, "", "list of objects"),
        ({"actions": [{}] * 41}, "", "at most 40"),
    ],
)
def test_a_mistake_is_shown_in_place_and_costs_no_revision(site, form, place, says):
    link = solo(site, lab="openai")
    assert says in site.send(link, **form).json()["errors"][place]
    site.send(link)
    site.page(link, "2026 in review")
    assert len(site.stored(link).years[0].turns["openai"].drafts) == 1


def test_a_move_is_on_disk_when_acknowledged_and_counts_once(site):
    _, (one, _, _) = site.game(*LABS[:2])
    ticket = ticket_in(site.page(one, "Send my move"))
    assert site.send(one, ticket=ticket, reasoning="first").status_code == 200
    assert site.stored(one).answers["2026/propose/anthropic//0"].reasoning == "first"
    assert site.send(one, ticket=ticket, reasoning="second").status_code == 409
    site.restart()
    assert site.send(one, ticket=ticket, reasoning="third").status_code == 409
    assert site.stored(one).answers["2026/propose/anthropic//0"].reasoning == "first"


def test_a_lab_hears_nothing_when_another_moves(site):
    _, (one, two, _) = site.game(*LABS[:2])
    before = site.page(two)
    site.send(one, actions=[act("lobby_institution")])
    assert site.page(two) == before  # with its edition, which is all that an event says


def test_a_link_cannot_answer_for_another_seat(site):
    _, (one, two, projector) = site.game(*LABS[:2])
    ticket = ticket_in(site.page(one, "Send my move"))
    assert [site.send(link, ticket=ticket).status_code for link in (two, projector)] == [409, 409]


def test_a_rejected_move_comes_back_with_the_jurys_reasons(site):
    link = solo(site, lab="deepmind")
    site.send(link, reasoning="Strike first", actions=[act("diminish_competitor", target="openai", amount=2)] * 2)
    page = site.page(link, "Your move was turned back")
    assert "Strike first" in page and page.count(">rejects<") == 3 and "You have 2 more tries" in page


def test_the_year_in_review_accounts_for_every_change(site):
    game, (one, two, _) = site.game(*LABS[:2], jurors=["scripted"], labs=dict.fromkeys(LABS[2:], "scripted:idle"))
    crash = {"name": "Crash", "shifts": [{"who": "labs:anthropic", "figure": "capital", "amount": "-10"}]}
    assert "errors" not in site.host(f"{game}/shock", crash)
    site.send(one, actions=[act("build_influence", amount=5)])
    site.send(two, actions=[act("diminish_competitor", target="anthropic", amount=2)])
    page = site.page(one, "2026 in review")
    year, _, opening = page.partition("Then, as 2027 opened")
    assert "84 → <b>86.5</b>" in year and "86.5 → <b>76.5</b>" in opening
    assert all(cause in page for cause in ("−15 paid for “Build influence”", "+17.5 market income", "−10 Crash"))
    assert "+5 from “Build influence”" in year and "−2 from OpenAI’s “Diminish competitor”" in year


def test_a_contract_is_offered_and_signed_in_the_extended_world(site):
    _, (one, two, _) = site.game(*LABS[:2], world="extended", years=2)
    terms = {"compute_cap": "3", "safety_floor": "0", "transfer": "0", "years": "2", "stake": "4", "penalty": "5"}
    offer = act("propose_contract", parties="OpenAI", no_attacks=True, audit_rate="0.5", **terms)
    assert "errors" not in site.send(one, actions=[offer, *[act("invest_safety", amount=2)] * 2]).json()
    site.send(two)
    page = site.page(two, "2026 in review")
    assert not re.search(r"\bnan\b", page)
    contract = re.search(r"(contract_2026_\d+) is an offer to Anthropic(,| and) OpenAI, not", page)[1]
    assert f"<option>{contract}</option>" in page
    site.send(two, actions=[act("accept_contract", contract=contract)])
    site.send(one)
    site.page(one, "The debrief")
    signed = [note.data["contract"] for note in site.stored(one).years[1].notes if note.kind == "contract_signed"]
    assert contract in signed


def test_an_idle_game_leaves_memory_and_comes_back(site, monkeypatch):
    link = solo(site)
    site.send(link)
    ticket = ticket_in(site.page(link, "2026 in review"))
    site.visitor.portal.call(site.lobby.unload_idle)
    assert len(site.lobby.rooms) == 1
    monkeypatch.setattr(lobby, "IDLE_SECONDS", -1)
    site.visitor.portal.call(site.lobby.unload_idle)
    assert not site.lobby.rooms
    assert ticket_in(site.visitor.get(link).text) == ticket


def test_a_web_game_is_an_ordinary_run_without_tokens(site, cli):
    link = solo(site, lab="openai")
    for year in range(2026, 2031):
        site.page(link, f"in {year}</h1>")
        site.send(link)
    site.page(link, "The debrief")
    folder = site.stored(link).directory
    assert cli("show", folder, "--json").json["status"] == "finished"
    assert cli("replay", folder).status == 0
    agirace.report(folder, out="report.html")
    stored = "".join(path.read_text() for path in folder.iterdir())
    assert not any(secret in stored for secret in (*link.split("/")[2:], site.app.state.host_token))


def test_a_player_is_warned_of_a_breach_and_then_told_the_fine(site):
    _, (one, two, _) = site.game(*LABS[:2], world="extended", years=3, settings={"contracts.audit_rate": 1})
    terms = {"compute_cap": 1, "safety_floor": 0, "transfer": 0, "years": 2, "stake": 0, "penalty": 5, "audit_rate": 1}
    for link in (one, two):
        site.send(link, actions=[act("propose_contract", parties="Anthropic, OpenAI", no_attacks=True, **terms)])
    site.page(two, "2026 in review")
    kept, broken = ([act("acquire_compute", amount=amount)] for amount in (1, 2))
    assert not site.send(two, check=True, actions=kept).json()["notes"].get("cautions")
    assert "This plan breaks contract_2026_" in site.send(two, check=True, actions=broken).json()["notes"]["cautions"]
    site.send(two, actions=broken)
    site.send(one)
    assert "fined for a breach" in site.page(two, "2027 in review")
    assert "fined for a breach" not in site.page(one, "2027 in review")
