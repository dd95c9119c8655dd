"""A run: what a journal says, whether it is finished or still being written."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from agirace.dates import first_step, unit
from agirace.game import entries as journal
from agirace.game.bundles import origin
from agirace.game.credit import Scripts, is_scripted as is_scripted
from agirace.game.entries import REJUDGE, Entry
from agirace.game.journal_file import JOURNAL, JOURNALS, read_entries
from agirace.game.questions import keyed_answers
from agirace.game.setup import ROLEPLAY, Cast, Setup
from agirace.rules.format_1 import derive_changes
from agirace.rules.records import Answer, Message, YearRecord, answers_in

SIDE_CALLS = ".calls"  # ends the name of a folder whose journal holds calls but no game


class Run:
    """Results come from the stored years alone, so they never depend on today's rules or prompts."""

    def __init__(self, directory: Path, entries: Iterable[Entry]) -> None:
        self.directory = directory
        self.header: journal.Header
        self.years: list[YearRecord] = []
        self.calls: list[journal.Call] = []
        self.changes: list[journal.Change] = []
        self.starts: list[journal.Started] = []
        self.upgrades: list[journal.Upgraded] = []
        self.is_mid_year = False  # whether the next year has answers already
        self._answers: dict[str, Answer] = {}
        self._unkeyed: list[tuple[YearRecord, int]] = []
        self.memory: dict[str, dict[str, Any]] = {}  # by seat
        self.opening_memory = self.memory.copy()  # as the year in play began
        self.calls_by_key: dict[str, list[journal.Call]] = {}
        self.withdrawn_calls: dict[str, int] = {}  # how many of a key's calls led to withdrawn abstentions
        self.withdrawn: list[str] = []
        self.repaired: set[str] = set()
        self.finished: journal.Finished | None = None
        self.pause_reason: str | None = None
        self.diverged: journal.Diverged | None = None
        self._setups: dict[int, Setup] = {}
        for entry in entries:
            self.add(entry)

    @classmethod
    def open(cls, directory: str | Path, *, answers: bool = False) -> Run:
        """The year records repeat every answer, so the single ones are read only on request."""
        return cls(Path(directory), read_entries(Path(directory), skip=() if answers else [b"answered"]))

    def add(self, entry: Entry) -> None:
        match entry:
            case journal.Answered():
                self.answers[entry.key], self.is_mid_year = entry.answer, True
                if entry.memory is not None:
                    self.memory[entry.answer.seat] = entry.memory
            case journal.Played():
                derive_changes(entry.record, self.years[-1] if self.years else None, self.stored_setup)
                self.years.append(entry.record)
                self.is_mid_year, self.opening_memory = False, self.memory.copy()
                if entry.holds_answers:
                    self._unkeyed.append((entry.record, self.stored_setup["settings"]["jury"]["revisions"]))
            case journal.Call():
                self.calls.append(entry)
                self.calls_by_key.setdefault(entry.key, []).append(entry)
            case journal.Header():
                self.header = entry
            case journal.Started():
                self.starts.append(entry)
                self.pause_reason = None
            case journal.Change():
                self.changes.append(entry)
            case journal.Upgraded():
                self.upgrades.append(entry)
            case journal.Repaired():
                self.repaired.add(entry.key)
            case journal.Withdrawn():
                self.withdrawn += entry.keys
                for key in entry.keys:
                    self.answers.pop(key, None)
                    self.withdrawn_calls[key] = len(self.calls_by_key.get(key, ()))
            case journal.Diverged():
                self.diverged = entry
            case journal.Stopped():
                self.pause_reason = entry.reason
            case journal.Finished():
                self.finished = entry

    @property
    def answers(self) -> dict[str, Answer]:
        """By key, in the order of play."""
        while self._unkeyed:
            self._answers.update(keyed_answers(*self._unkeyed.pop(0)))
        return self._answers

    @property
    def status(self) -> str:
        return "finished" if self.finished else "paused"

    @property
    def versions(self) -> list[str]:
        """Those of agirace that have played it, in order."""
        first = self.upgrades[0].since if self.upgrades else self.header.version
        return [first, *(each.version for each in self.upgrades)]

    @property
    def stored_setup(self) -> dict[str, Any]:
        """The latest setup as plain data: world, settings, scenario, cast, years, seed."""
        return self.changes[-1].setup if self.changes else self.header.setup

    @property
    def setup(self) -> Setup:
        """The latest setup, checked by today's rules."""
        return self._setup(len(self.changes))

    def setup_in(self, year: int) -> Setup:
        """The setup under which that year was played."""
        played = (
            n for n, each in enumerate(self.changes, 1) if each.year <= year and not each.reason.startswith(REJUDGE)
        )
        return self._setup(max(played, default=0))

    def panel_in(self, year: int) -> Setup:
        """The setup of that year's Grand Jury, with the length that the game has now."""
        return self.setup if self.rejudged else replace(self.setup_in(year), years=self.stored_setup["years"])

    @property
    def protocol(self) -> str:
        return str(self.stored_setup.get("protocol", ROLEPLAY))

    @property
    def rejudged(self) -> bool:
        return any(change.reason.startswith(REJUDGE) for change in self.changes)

    def _setup(self, index: int) -> Setup:
        if index not in self._setups:
            data = self.changes[index - 1].setup if index else self.header.setup
            self._setups[index] = Setup.from_data(data, str(origin(self.directory) / JOURNAL))
        return self._setups[index]

    def remember_setup(self, setup: Setup) -> None:
        """Spare the work of rebuilding the setup that was just stored."""
        self._setups[len(self.changes)] = setup

    @property
    def next_year(self) -> int:
        return first_step(self.header.setup["world"]) + len(self.years)

    @property
    def labs(self) -> list[str]:
        """In the world file's order."""
        return list(self.header.setup["world"]["labs"])

    @property
    def names(self) -> dict[str, str]:
        world = self.header.setup["world"]
        return {key: each["name"] or key for kind in ("labs", "nations", "blocs") for key, each in world[kind].items()}

    @property
    def forked_in(self) -> int | None:
        return next((change.year for change in reversed(self.changes) if change.reason == "fork"), None)

    @property
    def own_calls(self) -> list[journal.Call]:
        """The calls that this run paid for: a fork's earlier years were paid for by its source."""
        first = self.forked_in
        return self.calls if first is None else [call for call in self.calls if (journal.year_of(call) or 0) >= first]

    @property
    def players(self) -> dict[str, list[str]]:
        """For each seat, everyone who has filled it or is cast in it."""
        seats = convert(self.stored_setup["cast"], Cast).labels
        filled = [(answer.seat, answer.by) for record in self.years for answer in answers_in(record)]
        players: dict[str, list[str]] = {}
        for seat, spec in dict.fromkeys([*filled, *seats.items()]):
            players.setdefault(seat, []).append(spec)
        return players

    @property
    def specs(self) -> dict[str, list[str]]:
        """The specs behind each name that a seat has had."""
        specs: dict[str, dict[str, None]] = {}
        for setup in (self.header.setup, *(change.setup for change in self.changes)):
            for own in setup["cast"].get("options", {}).values():
                specs.setdefault(own.get("name", own["model"]), {})[own["model"]] = None
        return {name: [*each] for name, each in specs.items()}

    @property
    def lab_names(self) -> dict[str, str]:
        return {key: name for key, name in self.names.items() if key in self.labs}

    @property
    def scripted_note(self) -> str:
        return Scripts().add(self.players, self.lab_names).note()

    @property
    def scripted(self) -> bool:
        jurors = self.stored_setup["cast"]["jurors"]  # enough for most scripted games, which spares reading the years
        return any(map(is_scripted, jurors)) or any(map(is_scripted, chain(*self.players.values())))

    def delivered(self, message: Message) -> bool:
        return message.arrives is not None and message.arrives < self.next_year

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        from agirace.game.results import result

        return result(self)

    def __repr__(self) -> str:
        played = f"{len(self.years)} {unit(self.next_year)}s"
        return f"<Run {self.directory}: {self.status}, {played}{', scripted' if self.scripted else ''}>"


def find_runs(directory: Path) -> Iterator[Path]:
    """The folder itself if it is a run, or else every run below it, a study's included."""
    for folder, children, files in os.walk(directory):
        if any(name in files for name in JOURNALS):
            children.clear()
            yield Path(folder)
        children[:] = sorted(name for name in children if not name.startswith(".") and not name.endswith(SIDE_CALLS))
