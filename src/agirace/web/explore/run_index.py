"""What the served folder holds. A list of thousands must open at once, so it reads only the ends of each journal."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple

import msgspec
from fastapi import HTTPException
from msgspec import Struct

from agirace.game.entries import FORMAT, JOURNAL
from agirace.game.journal import STUDY_FILE
from agirace.game.run import SIDE_CALLS, is_scripted
from agirace.game.setup import Cast

PLAYED = b'\n{"type":"played"'
_CHANGE = b'\n{"type":"change"'
_DAMAGED_STUDY = {"status": "damaged", "created": "", "factors": (), "outcomes": (), "scripted": False}
_TAIL = 4096
_READERS = 4
_REASONS = (OSError, ValueError, msgspec.DecodeError)


class _Named(Struct, gc=False):
    name: str


class _Setup(Struct, gc=False):
    world: _Named
    scenario: _Named
    cast: Cast
    years: int
    seed: int


class _Line(Struct, gc=False):
    """The few fields that a list needs, of whichever entry."""

    type: str
    format: int = FORMAT
    created: str = ""
    setup: _Setup | None = None
    reason: str = ""
    prosperity: float | None = None
    years: int = 0
    changes: int = 0
    scripted: bool = False


_LINE = msgspec.json.Decoder(_Line)


class RunRow(Struct, gc=False):
    """A run's row in a list."""

    path: str
    status: str  # finished, paused, unfinished or damaged
    created: str = ""
    world: str = ""
    scenario: str = ""
    seed: int = 0
    years: int = 0
    planned: int = 0
    prosperity: float | None = None
    labs: list[str] = []  # who plays them
    jurors: list[str] = []
    scripted: bool = False
    fork: bool = False

    @property
    def kinds(self) -> set[str]:
        """Of player."""
        named = {"scripted": "scripted", "recorded": "imported", "human": "people"}
        kinds = {named.get(spec.partition(":")[0], "models") for spec in (*self.labs, *self.jurors)}
        return kinds | {"scripted"} if self.scripted else kinds


class Place(NamedTuple):
    path: str  # from the root, with forward slashes
    is_study: bool


class RunIndex:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._rows: dict[str, tuple[tuple[int, int], RunRow]] = {}
        self._listing = Lock()  # two listings at once would read each journal twice

    def read_ahead(self) -> None:
        """From a cold disk the first listing is the slow one, so it need not wait for a visitor."""

        def read() -> None:
            with self._listing:
                rows = map(self.row, self._runs())
                readers = [Thread(target=list, args=[rows]) for _ in range(_READERS)]  # daemons, as this thread is
                for reader in readers:
                    reader.start()
                for reader in readers:
                    reader.join()

        Thread(target=read, daemon=True).start()

    def folder(self, path: str, marker: str) -> Path:
        """The folder at `path`, if it lies under the root, is not hidden, and holds the file `marker`."""
        with suppress(OSError, ValueError, RuntimeError):
            file = (self.root / path / marker).resolve()
            inside = file.relative_to(self.root).parts
            if file.name == marker and file.is_file() and not any(map(_is_hidden, inside)):
                return file.parent
        raise HTTPException(404, f"The served folder holds no such {'run' if marker == JOURNAL else 'study'}.")

    def places(self, path: str = "", *, games: bool = False) -> Iterator[Place]:
        """Runs and studies, and with `games` the runs inside studies too. Links are not followed."""
        try:
            with os.scandir(f"{self.root}/{path}") as listing:
                entries = {entry.name: entry for entry in listing if not entry.is_symlink()}
        except OSError:
            return
        if JOURNAL in entries or STUDY_FILE in entries:
            yield Place(path, STUDY_FILE in entries)
            if JOURNAL in entries or not games:
                return
        for name, entry in entries.items():
            if entry.is_dir() and not _is_hidden(name):
                yield from self.places(f"{path}/{name}" if path else name, games=games)

    def _runs(self, *, games: bool = False) -> list[str]:
        return [place.path for place in self.places(games=games) if not place.is_study]

    def rows(self, *, games: bool = False) -> list[RunRow]:
        """Newest first."""
        with self._listing:
            rows = [self.row(path) for path in self._runs(games=games)]
        return sorted(rows, key=lambda row: (row.created, row.path), reverse=True)

    def studies(self) -> list[dict[str, Any]]:
        """Each one's summary and path, newest first."""
        from agirace.analysis.study import Study

        found = []
        for path in (place.path for place in self.places() if place.is_study):
            try:
                found.append(Study(self.root / path).summary() | {"path": path})
            except (*_REASONS, LookupError):
                found.append(_DAMAGED_STUDY | {"path": path, "name": path or "The served folder"})
        return sorted(found, key=lambda study: (study["created"], study["path"]), reverse=True)

    def row(self, path: str) -> RunRow:
        file = f"{self.root}/{path}/{JOURNAL}"
        try:
            stat = os.stat(file)  # noqa: PTH116  (a Path for each of thousands of runs would double the time)
            stamp, known = (stat.st_mtime_ns, stat.st_size), self._rows.get(path)
            if not known or known[0] != stamp:
                known = self._rows[path] = stamp, _read_row(path, file, stat.st_size)
        except _REASONS:
            return RunRow(path, "damaged")
        return known[1]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.endswith(SIDE_CALLS)


def lines_of(content: bytes, opening: bytes) -> Iterator[bytes]:
    """The journal's whole lines of one kind."""
    end = 0
    while (start := content.find(opening, end)) >= 0 and (end := content.find(b"\n", start + 1)) >= 0:
        yield content[start + 1 : end]


def _read_row(path: str, file: str, size: int) -> RunRow:
    with open(file, "rb") as journal:  # noqa: PTH123
        header = _LINE.decode(journal.readline())
        journal.seek(max(size - _TAIL, 0))
        last, changes = _last_line(journal.read()), []
        years, scripted = last.years, last.scripted
        if last.type != "finished" or last.changes:
            journal.seek(0)
            content = journal.read()
            changes = [*map(_LINE.decode, lines_of(content, _CHANGE))]
            years = content.count(PLAYED, 0, content.rfind(b"\n"))  # a line that is torn off does not count
            scripted = b'"by":"scripted:' in content
    setup = [header, *changes][-1].setup
    if setup is None or header.format > FORMAT:
        raise ValueError("not a journal that this version reads")
    labs, jurors = (list(dict.fromkeys(specs)) for specs in (setup.cast.labs.values(), setup.cast.jurors))
    return RunRow(
        path=path,
        status={"finished": "finished", "stopped": "paused"}.get(last.type, "unfinished"),
        created=header.created,
        world=setup.world.name,
        scenario=setup.scenario.name,
        seed=setup.seed,
        years=years,
        planned=setup.years,
        prosperity=last.prosperity,
        labs=labs,
        jurors=jurors,
        scripted=scripted or any(map(is_scripted, labs + jurors)),
        fork=any(change.reason == "fork" for change in changes),
    )


def _last_line(tail: bytes) -> _Line:
    """Only `finished` and `stopped` matter, and both are short."""
    try:
        return _LINE.decode(tail.rstrip().rpartition(b"\n")[2])
    except _REASONS:
        return _Line("")
