import pytest

from agirace.rules import mechanic
from agirace.seats import seating
from agirace.seats.scripted import LAB_SCRIPTS
from tests.web.conftest import site  # noqa: F401


@pytest.fixture(autouse=True)
def _registries_of_its_own(monkeypatch):
    """What a test registers is forgotten after it."""
    monkeypatch.setattr(mechanic, "_KNOWN", dict(mechanic._KNOWN))
    kept = [(registry, dict(registry)) for registry in (seating.SEAT_KINDS, LAB_SCRIPTS)]
    yield
    for registry, before in kept:
        registry.clear()
        registry.update(before)
