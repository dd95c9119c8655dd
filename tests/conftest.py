import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from agirace import cli as command_line
from agirace.models.keys import ENDPOINT_VARIABLES, KEY_VARIABLES

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "published-games"

for name in (*KEY_VARIABLES, *ENDPOINT_VARIABLES):
    os.environ.pop(name, None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Keeps runs/ out of the checkout, and a developer's .env out of the tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["agirace", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            command_line.main()
        return Ran(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def published():
    """Gives the arguments of `import_log` for one of the proof of concept's games."""
    if not PUBLISHED.is_dir():
        pytest.skip("the published games are their authors' work, and are not beside this checkout")
    return lambda name: {
        "log": PUBLISHED / name / "full_run.json",
        "world": PUBLISHED / name / "starting_values.json",
        "scenarios": PUBLISHED / "scenarios.json",
    }
