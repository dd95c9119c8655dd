import os
import time
from contextlib import ExitStack
from html import unescape

import pytest
from fastapi.testclient import TestClient

from agirace.game.run import Run
from agirace.web.app import create_app
from tests.web.served import CHROMIUM, game_form, launch, links_in, ticket_in


class Site:
    """The app in this process, with one visitor and the host."""

    def __init__(self, root):
        self.root, self._running = root, ExitStack()
        self.restart()

    def restart(self):
        self.close()
        self.app = create_app(self.root)
        self.lobby = self.app.state.lobby
        self.visitor = self._running.enter_context(TestClient(self.app, base_url="http://127.0.0.1"))
        self.as_host = {"cookie": f"agirace-host-80={self.app.state.host_token}"}

    def close(self):
        self._running.close()

    def host(self, path, data=None):
        """GET gives the page; POST gives the remarks."""
        if data is not None:
            return self.visitor.post(path, json=data, headers=self.as_host).json()
        response = self.visitor.get(path, headers=self.as_host)
        assert response.status_code == 200, response.text
        return unescape(response.text)

    def game(self, *people, start=True, **form):
        """The address of its host's page, and its links."""
        made = self.host("/host/new", game_form(people, **form))
        assert "errors" not in made, made
        if start:
            assert self.host(made["go"] + "/resume", {}) == {}
        return made["go"], links_in(self.host(made["go"]))

    def page(self, link, showing=""):
        return self.until(lambda: showing in (html := unescape(self.visitor.get(link).text)) and html)

    def send(self, link, check=False, **data):
        ticket = data.pop("ticket", None) or ticket_in(self.page(link, 'name="ticket"'))
        return self.visitor.post(f"{link}/answer", params={"check": check}, json=data | {"ticket": ticket})

    def stored(self, link):
        game = next(part for part in link.split("/") if part.startswith(("solo", "hosted")))
        return Run.open(self.root / self.lobby.state(game).run, answers=True)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 20
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "runs")
    yield site
    site.close()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch(playwright)
