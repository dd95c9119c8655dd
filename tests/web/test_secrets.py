"""Until the game ends, nothing sent to a seat holds what that seat may not know."""

import math
import re
import threading

import httpx2
import pytest

from agirace.rules.views import lab_views, public_view
from agirace.rules.year import Year
from agirace.web.player_view import Board
from tests.games import LABS, act, setup_of
from tests.web.conftest import Site
from tests.web.served import Served, game_form, links_in, ticket_in

WRITES_TO = {"anthropic": "openai", "openai": "deepmind", "deepmind": "anthropic"}
PEOPLE = list(WRITES_TO)
SCENARIO = """
name: SECRETSCENARIO
description: SECRETPREMISE
events:
  - {year: 2028, name: SECRETEVENT, description: SECRETSTORY, source: SECRETSOURCE}
"""


class Wiretap:
    """One link's holder. Keeps every header, body and event that reaches it."""

    def __init__(self, server, link):
        self.link, self.heard, self.events = link, [], []
        self._client = httpx2.Client(base_url=server.url, trust_env=False, verify=False, timeout=60)
        self.listener = threading.Thread(target=self._listen, daemon=True)
        self.listener.start()

    def _listen(self):
        with self._client.stream("GET", f"{self.link}/events") as response:
            for text in response.iter_text():
                self.events.append(text)

    def ask(self, path="", data=None):
        response = self._client.request("GET" if data is None else "POST", self.link + path, json=data)
        self.heard.append(f"{response.headers}\n{response.text}")
        return response

    def answer(self, **data):
        data["ticket"] = Site.until(lambda: ticket_in(self.ask().text))
        self.ask("/answer?check=1", data)
        assert "errors" not in self.ask("/answer", data).json()
        assert self.ask("/answer", data).status_code == 409

    @property
    def everything(self):
        return "\n".join(self.heard + self.events)


def test_no_response_or_event_holds_another_seats_secrets(tmp_path):
    (tmp_path / "runs/scenarios").mkdir(parents=True)
    (tmp_path / "runs/scenarios/plot.yaml").write_text(SCENARIO)
    with Served(tmp_path / "runs") as server, httpx2.Client(base_url=server.url, trust_env=False) as host:
        host.get(server.host_url)
        form = game_form(PEOPLE, scenario="plot.yaml", years=3, seed=987654321, settings={"negotiation.rounds": 1})
        game = host.post("/host/new", json=form).json()["go"]
        *links, projector = links_in(host.get(game).text)
        taps = {lab: Wiretap(server, link) for lab, link in zip(PEOPLE, links, strict=True)}
        everyone = taps | {"projector": Wiretap(server, projector)}
        host.post(f"{game}/resume", json={})
        may_know = {"SECRETSCENARIO": (), "SECRETPREMISE": (), "SECRETSOURCE": (), "987654321": ()}
        may_know |= {server.host_url.partition("=")[2]: ()} | {tap.link[-32:]: (who,) for who, tap in everyone.items()}
        early = {"SECRETEVENT": (), "SECRETSTORY": (), "SECRETSHOCK": ()}

        def look_around(secrets):
            for who, tap in everyone.items():
                tap.ask()
                tap.ask(f"?fragment={year}")
                assert [
                    word for word, knowers in secrets.items() if who not in knowers and word in tap.everything
                ] == []

        for year in (2026, 2027, 2028):
            if year == 2027:
                assert "errors" not in host.post(f"{game}/shock", json={"name": "SECRETSHOCK"}).json()
            for phase in ("talk", "move"):
                for lab, to in WRITES_TO.items():
                    thought, letter = f"THOUGHT{lab}{year}{phase}", f"LETTER{lab}{year}{phase}"
                    amount = f"{1 + PEOPLE.index(lab)}.{year % 100}1234"
                    look_around(may_know | (early if year < 2028 else {}))
                    if (year, phase, to) == (2028, "move", PEOPLE[0]):
                        before_the_end = {who: tap.everything for who, tap in everyone.items()}
                    actions = [act("invest_capital", amount=amount)]
                    taps[lab].answer(
                        reasoning=thought, actions=actions, messages=[{"recipient": to, "content": letter}]
                    )
                    may_know |= {thought: (lab,), letter: (lab,)}
                    if phase == "move" and to != PEOPLE[0]:  # the year is still open: no move or letter is out yet
                        look_around(may_know | {amount: (lab,), f"nvests {amount[:4]}": (lab,)})
                for lab, to in WRITES_TO.items():
                    may_know[f"LETTER{lab}{year}{phase}"] = (lab, to)

        # The same search does find what a seat may know, and everything once the game is over.
        assert all(
            word in before_the_end["openai"] for word in ("LETTERanthropic2027move", "SECRETEVENT", "SECRETSHOCK")
        )
        assert "LETTERanthropic2028talk" in before_the_end["openai"] and "invests 1.27" in before_the_end["projector"]
        assert all(tap.events for tap in everyone.values())
        debrief = Site.until(lambda: "The debrief" in (html := taps["deepmind"].ask().text) and html)
        debrief += "".join(taps["deepmind"].ask(f"?fragment={year}").text for year in (2027, 2028))
        assert all(word in debrief for word in may_know if word.startswith(("THOUGHT", "LETTER", "SECRETSCENARIO")))
        assert all(tap.link[-32:] not in debrief for tap in everyone.values())

        server.process.send_signal(2)  # Ctrl-C, with four event streams open
        assert server.process.communicate(timeout=7) == ("", None)
        assert server.process.returncode == 0


def test_a_blind_juror_is_sent_no_labs_name(site):
    _, (lab, juror, _) = site.game("openai", jurors=["human"], years=1, settings={"jury.blind": True})
    site.send(
        lab,
        reasoning="At OpenAI we trust GPT-5 over Claude.",
        actions=[act("diminish_competitor", target="deepmind", amount=1)],
        messages=[{"recipient": "deepseek", "content": "Dear DeepSeek, beware of Gemini."}],
    )
    pages = []
    for _ in range(4 + 1 + 2):
        pages.append(site.page(juror, 'name="ticket"'))
        axes = re.findall(r'name="(\w+_\w+)"', pages[-1])
        scores = {f"Lab {letter}": 10 * place for place, letter in enumerate("ABCD")}
        sent = site.send(juror, approved=True, prosperity=50, alignment=scores, values=dict.fromkeys(axes, 50))
        assert sent.json() == {}
    seen = "\n".join(pages)
    assert "we trust Lab" in seen and "beware of Lab" in seen
    assert re.findall(r"(?i)anthropic|claude|open ?ai|gpt|deepmind|google|gemini|deepseek|lab-\d", seen) == []
    site.page(juror, "The debrief")
    assert sorted(score.alignment for score in site.stored(lab).years[0].scores.values()) == [0, 10, 20, 30]


def test_under_fog_the_projector_shows_what_rivals_see():
    event = {"year": 2026, "name": "Leak", "labs": {"openai": {"capital": -7, "influence": -3}}}
    setup = setup_of(world="extended", scenario={"events": [event]})
    year = Year(setup.rules, setup.scenario.events, 0, [])
    board = Board.of(public_view(lab_views(year, setup.last_year)))
    for lab, shown in board.labs.items():
        assert shown.compute == year.record.estimates[lab]["compute"] != year.state.labs[lab].compute
        assert math.isnan(shown.extra["safety"])
    assert [each.shifts for each in board.events] == [{"openai": {"influence": -3}}]


@pytest.mark.parametrize("covert", [True, False])
def test_a_covert_move_reaches_only_its_own_page(site, covert):
    _, (mine, rival, projector) = site.game(*LABS[:2], world="extended", settings={"fog.exposure": 0})
    site.send(mine, actions=[act("invest_capital", amount=13.7), *[act("go_covert")] * covert])
    site.send(rival)
    seen = ["invests 13.7" in site.page(link, "2027") for link in (mine, rival, projector)]
    assert seen == [True, not covert, not covert]
