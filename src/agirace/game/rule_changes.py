"""Which rules have changed between the version that began a game and the one that goes on with it."""

import re
from collections.abc import Iterable

from agirace import __version__
from agirace.files import DATA, read_mapping
from agirace.game.entries import Upgraded
from agirace.game.setup import Setup


def version_order(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version))]


def changed_rules(since: str, until: str, setups: Iterable[Setup]) -> list[str]:
    """Only those that touch a game with one of these setups."""
    present = {"all"}
    for setup in setups:
        for seat, spec in setup.cast.seats.items():
            if spec.partition(":")[0] not in ("scripted", "recorded", "human"):
                present |= {"models", "model labs"} if seat in setup.cast.labs else {"models"}
        if any(not action.__module__.startswith("agirace.") for action in setup.rules.actions.values()):
            present.add("plug-in actions")
    return [
        change["rule"]
        for version, changes in read_mapping(DATA / "rule_changes.yaml").items()
        for change in changes
        if version_order(since) < version_order(version) <= version_order(until) and change["touches"] in present
    ]


def upgrade(since: str, year: int, setup: Setup) -> list[Upgraded]:
    """The entry, if one is needed, for a game that this version plays from `year` on."""
    if since == __version__:
        return []
    return [Upgraded(year, since, __version__, changed_rules(since, __version__, [setup]))]
