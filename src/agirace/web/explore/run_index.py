"""What the served folder holds. A list of thousands must open at once, so it reads only the ends of each journal."""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple

import msgspec
from fastapi import HTTPException
from msgspec import Struct

from agirace.game.credit import scripted_badge
from agirace.game.entries import FORMAT
from agirace.game.journal import STUDY_FILE
from agirace.game.journal_file import COMPRESSED, JOURNAL, JOURNALS, journal_stamp, lines_of, read_journal
from agirace.game.run import SIDE_CALLS, is_scripted
from agirace.game.setup import Cast

_DAMAGED_STUDY = {"status": "damaged", "created": "", "factors": (), "outcomes": (), "scripted": False}
_TAIL = 4096
_READERS = 4
_REASONS = (OSError, ValueError, msgspec.DecodeError)


class _Named(Struct, gc=False):
    name: str
    calendar: str = ""  # of a world


class _Setup(Struct, gc=False):
    """A change holds only the parts that differ from the header's."""

    world: _Named | None = None
    scenario: _Named | None = None
    cast: Cast | None = None
    years: int | None = None
    seed: int | None = None


class _Line(Struct, gc=False):
    """The few fields that a list needs, of whichever entry."""

    type: str
    format: int = FORMAT
    created: str = ""
    setup: _Setup = msgspec.field(default_factory=_Setup)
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
    monthly: bool = False

    @property
    def badge(self) -> str:
        return scripted_badge(self.labs, self.jurors)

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

    def folder(self, path: str, marker: str = JOURNAL) -> Path:
        """The folder at `path`, if it lies under the root, is not hidden, and holds a run or the file `marker`."""
        with suppress(OSError, ValueError, RuntimeError, StopIteration):
            files = (self.root / path / name for name in (JOURNALS if marker == JOURNAL else [marker]))
            file = next(filter(Path.exists, files))
            real = file.resolve()
            if (
                real.name == file.name
                and real.is_file()
                and not any(map(_is_hidden, real.relative_to(self.root).parts))
            ):
                return real.parent
        raise HTTPException(404, f"The served folder holds no such {'run' if marker == JOURNAL else 'study'}.")

    def places(self, path: str = "", *, games: bool = False) -> Iterator[Place]:
        """Runs and studies, and with `games` the runs inside studies too. Links are not followed."""
        try:
            with os.scandir(f"{self.root}/{path}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            return
        journal, study = entries.get(JOURNAL) or entries.get(COMPRESSED), entries.get(STUDY_FILE)
        is_run, is_study = (bool(file and not file.is_symlink()) for file in (journal, study))
        if is_run or is_study:
            yield Place(path, is_study)
            if is_run or not games:
                return
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False) and not _is_hidden(name):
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
        folder = f"{self.root}/{path}"
        try:
            stamp, known = journal_stamp(folder), self._rows.get(path)
            if not known or known[0] != stamp:
                known = self._rows[path] = stamp, _read_row(path, folder, stamp[0])
        except _REASONS:
            return RunRow(path, "damaged")
        return known[1]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.endswith(SIDE_CALLS)


def _read_row(path: str, folder: str, size: int) -> RunRow:
    content = read_journal(Path(folder)) if size < 0 else b""
    with BytesIO(content) if content else open(f"{folder}/{JOURNAL}", "rb") as journal:  # noqa: PTH123
        header = _LINE.decode(journal.readline())
        journal.seek(max((len(content) or size) - _TAIL, 0))
        last, changes = _last_line(journal.read()), []
        years, scripted = last.years, last.scripted
        if last.type != "finished" or last.changes:
            journal.seek(0)
            content = journal.read()
            changes = [*map(_LINE.decode, lines_of(content, b"change"))]
            years, scripted = len([*lines_of(content, b"played")]), b'"by":"scripted:' in content
    first, latest = header.setup, [header, *changes][-1].setup
    world, scenario, cast = latest.world or first.world, latest.scenario or first.scenario, latest.cast or first.cast
    if not (world and scenario and cast) or header.format > FORMAT:
        raise ValueError("not a journal that this version reads")
    labels = cast.labels
    labs, jurors = (list(dict.fromkeys(map(labels.__getitem__, seats))) for seats in (cast.labs, cast.juror_seats))
    return RunRow(
        path=path,
        status={"finished": "finished", "stopped": "paused"}.get(last.type, "unfinished"),
        created=header.created,
        world=world.name,
        monthly=world.calendar == "monthly",
        scenario=scenario.name,
        seed=(first.seed or 0) if latest.seed is None else latest.seed,
        years=years,
        planned=latest.years or first.years or 0,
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
