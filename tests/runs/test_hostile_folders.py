"""Someone else's folder runs nothing, writes nothing outside itself and receives no key."""

import json
import resource
import shutil
from pathlib import Path

import pytest

import agirace
from agirace.web.app import create_app
from tests.games import lively
from tests.loopback import Loopback

KEY = "the-users-own-key-0123456789"


@pytest.fixture
def stranger():
    """A server of the folder's author, which has paused each kind of work at its address."""
    with Loopback(lively) as server:
        game = {"model": "local:a", "jury_model": "local:j", "years": 1, "base_url": server.url}
        agirace.run(**game, out="finished")
        server.fault = lambda call: 401
        agirace.run(**game, out="run")
        agirace.study({}, replicates=1, **game, out="study")
        agirace.rejudge("finished", out="judged")
        Path("game.json").write_text(json.dumps(game))
        Path("design.json").write_text(json.dumps({"game": game, "replicates": 1}))
        server.fault = None
        server.calls.clear()
        yield server


COMMANDS = [
    "resume run",
    "resume study",
    "resume study/games/r0001-a01",
    "resume judged",
    "fork finished --year 2026",
    "rejudge finished --out again",
    "run game.json",
    "study design.json",
]


def test_a_stored_address_gets_a_key_only_once_the_user_gives_it(cli, stranger, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", KEY)
    for command in COMMANDS:
        ran = cli(*command.split())
        assert (ran.status, stranger.url in ran.err, stranger.calls) == (2, True, []), command
    Path(".env").write_text(f"LOCAL_BASE_URL={stranger.url}")
    assert (cli("resume", "run").status, stranger.calls) == (2, [])
    assert cli("resume", "run", "--base-url", stranger.url).status == 0
    monkeypatch.setenv("LOCAL_BASE_URL", stranger.url)
    assert cli("resume", "study").status == 0
    assert {call.headers["Authorization"] for call in stranger.calls} == {f"Bearer {KEY}"}


@pytest.mark.parametrize("own_key", ["", "OPENAI_API_KEY=${ANTHROPIC_API_KEY}\n"])
def test_a_dotenv_file_cannot_redirect_a_key_of_the_environment(cli, monkeypatch, own_key):
    monkeypatch.setenv("ANTHROPIC_API_KEY" if own_key else "OPENAI_API_KEY", KEY)
    with Loopback() as server:
        seen = []
        server.error = lambda provider, status, message, error=server.error: (
            seen.append(message) or error(provider, status, message)
        )
        Path(".env").write_text(f"{own_key}OPENAI_BASE_URL={server.root}/openai/v1")
        ran = cli("run", "--model", "openai:gpt-6.2-sol", "--years", 1)
    assert not any(KEY in message for message in seen)
    assert seen if own_key else (ran.status, server.root in ran.err) == (2, True)


def test_a_region_cannot_name_another_host(cli, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", "http://127.0.0.1:9")
    Path(".env").write_text("GOOGLE_CLOUD_LOCATION=127.0.0.1:9/")
    assert "not the name of a region" in cli("run", "--model", "vertex:gemini-4-neon").err


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "link",
    [
        "run/journal.jsonl",
        "run/ledger.jsonl",
        "run/.lock",
        "run/batches",
        "study/summaries",
        "study/summaries/0.jsonl",
        "study/games",
        "study/games/r0001-a01/journal.jsonl.zst",
        "study/.work",
        "judged/journal.jsonl",
    ],
)
def test_a_link_out_of_the_folder_is_refused(cli, stranger, link):
    Path("outside").mkdir()
    target = Path("outside/target").absolute()
    if Path(link).exists():
        shutil.move(link, target)
    Path(link).symlink_to(target)
    before = contents("outside")
    ran = cli("resume", link.partition("/")[0])
    assert (ran.status, "leads out of its folder" in ran.err, contents("outside")) == (2, True, before)


def test_a_stored_name_cannot_lead_out_of_the_folder(cli, stranger):
    manifest = json.loads(Path("judged/rejudge.json").read_text())
    shutil.copytree("judged", "outside")
    Path("judged/rejudge.json").write_text(json.dumps(manifest | {"games": ["../outside"]}))
    before = contents("outside")
    assert ("leads out" in cli("resume", "judged").err, contents("outside")) == (True, before)


def test_a_report_replaces_a_link_and_survives_a_full_disk(cli):
    agirace.run(years=1, out="run")
    Path("run/report.html").symlink_to(Path("outside.html").absolute())
    whole = agirace.report("run").path.read_bytes()
    assert not Path("outside.html").exists()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(agirace.BadInput, match="cannot be written"):
            agirace.report("run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("run/report.html").read_bytes() == whole and not list(Path("run").glob("*.new"))


def test_a_token_that_came_with_the_folder_is_not_the_hosts(monkeypatch, tmp_path):
    Path("runs/.web").mkdir(parents=True)
    Path("runs/.web/.gitignore").symlink_to(Path("outside").absolute())
    theirs = create_app(Path("runs")).state.host_token
    assert create_app(Path("runs")).state.host_token == theirs
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    assert create_app(Path("runs")).state.host_token != theirs
    Path("runs/.web/host-token").write_text("password")
    assert create_app(Path("runs")).state.host_token != "password"
    assert not Path("outside").exists()


def test_resume_runs_an_outcome_file_only_for_the_user_who_named_it(monkeypatch, tmp_path):
    Path("own.py").write_text("open('ran', 'w').close()\ndef one(run):\n    return 1")
    agirace.study({}, outcomes=["own.py:one"], replicates=1, years=1, out="s")
    assert not any("not been measured" in note for note in agirace.resume("s", replicates=2).to_json()["notes"])
    Path("ran").unlink()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    assert "agirace measure" in agirace.resume("s", replicates=3).to_json()["notes"][0]
    assert not Path("ran").exists()
