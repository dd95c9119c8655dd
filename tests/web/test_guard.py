import socket

import pytest
from fastapi import HTTPException

from agirace.web import guard, lobby


def test_the_first_page_needs_no_token_and_every_other_route_does(site):
    assert site.visitor.get("/").status_code == 200
    routes = [(method, path) for path, methods in site.app.openapi()["paths"].items() for method in methods]
    guarded = [
        (method, path) for method, path in routes if not f"{path}/".startswith(("//", "/solo/", "/play/", "/assets/"))
    ]
    assert {"/host/new", "/host/scenario/draft", "/runs", "/search"} <= {path for _, path in guarded}
    for method, path in guarded:
        assert site.visitor.request(method, path, json={}).status_code == 403, path


def test_the_hosts_token_moves_into_a_cookie_and_outlasts_a_restart(site):
    token = site.app.state.host_token
    assert site.visitor.get("/host?token=wrong-é").status_code == 403
    site.restart()
    moved = site.visitor.get(f"/host/new?world=classic&token={token}", follow_redirects=False)
    assert moved.headers["location"] == "http://127.0.0.1/host/new?world=classic"
    assert "HttpOnly" in moved.headers["set-cookie"] and "SameSite=lax" in moved.headers["set-cookie"]
    page = site.visitor.get("/host")
    assert page.status_code == 200 and token not in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'self';")
    assert (site.root / ".web").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "localhost:8000"}, 200),
        ({"host": "other.example"}, 400),
        ({"host": "127.0.0.1.other.example"}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
    ],
)
def test_other_sites_and_unknown_hosts_are_refused(site, headers, status):
    assert site.visitor.post("/solo", json={}, headers=headers).status_code == status
    assert len(site.lobby.rooms) == (status == 200)


def test_a_link_may_be_followed_from_elsewhere_but_not_fetched(site):
    for kind, status in (("document", 200), ("empty", 403), ("iframe", 403)):
        assert (
            site.visitor.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": kind}).status_code
            == status
        )


@pytest.mark.parametrize(
    "body", [b'{"world": "my.yaml"}', b'{"model": "local:m"}', b'{"lab": ["x"]}', b"[]", b"\xff", b'{"lab": "\\ud800"}']
)
def test_a_visitor_can_name_only_a_built_in_world_and_its_lab(site, body):
    assert site.visitor.post("/solo", content=body).status_code == 400
    assert not site.lobby.rooms


def test_a_large_body_is_refused_with_or_without_a_length(site):
    body = b'{"lab": "openai"' + b" " * guard.MAX_BODY + b"}"
    assert site.visitor.post("/solo", content=body).status_code == 413
    assert site.visitor.post("/solo", content=iter([body[:40_000], body[40_000:]])).status_code == 413


def test_wrong_links_lead_nowhere(site):
    link = site.visitor.post("/solo", json={}).json()["go"]
    for wrong in (link[:-1], link + "0", "/play/solo0/" + link[-32:], "/play/host-token/x", "/assets/nothing.js"):
        assert site.visitor.get(wrong).status_code == 404


@pytest.mark.parametrize("limit", ["MAX_STARTS", "MAX_SOLO_GAMES"])
def test_visitors_start_games_within_limits(site, monkeypatch, limit):
    monkeypatch.setattr(lobby, limit, 2)
    monkeypatch.setattr(lobby, "MAX_LOADED", 1)
    started = [site.visitor.post("/solo", json={}) for _ in range(3)]
    assert [each.status_code for each in started] == [200, 200, 429]
    assert "Send my move" in site.page(started[0].json()["go"], "Send my move") and len(site.lobby.rooms) == 1


def test_event_streams_are_limited(site):
    link = site.visitor.post("/solo", json={"lab": "openai"}).json()["go"]
    (room,) = site.lobby.rooms.values()
    room.viewers["openai"] = lobby.MAX_SEAT_STREAMS
    assert site.visitor.get(f"{link}/events").status_code == 429


def test_a_busy_port_is_explained_before_anything_is_written(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("serve", "--port", taken.getsockname()[1])
    assert ran.status == 2 and "is in use" in ran.err
    assert not (tmp_path / "runs").exists()


def test_streams_that_open_together_cannot_pass_the_limit(site, monkeypatch):
    monkeypatch.setattr("agirace.web.lobby.MAX_STREAMS", 3)
    game, _ = site.game("openai")
    room = site.lobby.rooms[game.rpartition("/")[2]]
    for _ in range(3):
        site.lobby.stream(room, "openai")  # none has begun to send
    with pytest.raises(HTTPException, match="Too many"):
        site.lobby.stream(room, "openai")
