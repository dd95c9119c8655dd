"""Write a run: append only, one process at a time, and safe to kill at any moment."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from agirace import __version__
from agirace.errors import BadInput, Busy, Paused
from agirace.game.entries import FORMAT, JOURNAL, Change, Entry, Header
from agirace.game.run import Run, read_entries
from agirace.game.setup import Setup
from agirace.saving import inside, refuse_links_out, write_whole

STUDY_FILE = "study.json"
REJUDGE_FILE = "rejudge.json"
SEARCH_FILE = "search.json"
_ENCODER = msgspec.json.Encoder()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def header_for(setup_data: dict[str, object]) -> Header:
    return Header(FORMAT, os.urandom(8).hex(), __version__, now(), setup_data)


def lock(directory: Path) -> FileLock:
    """Hold a run's or a study's folder. The system lets go when the process ends, however it ends."""
    refuse_links_out(directory)
    held = FileLock(directory / ".lock", blocking=False, thread_local=False)
    try:
        held.acquire()
    except Timeout:
        raise Busy(f"{directory}: another process is writing it. Wait for that one, or stop it.") from None
    return held


def new_folder(parent: Path, label: str) -> Path:
    """A folder that nothing else has, even if many start in the same second."""
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{''.join(c if c.isalnum() else '_' for c in label[:40])}"
    number = 1
    while True:
        folder = parent / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            number += 1
        except OSError as error:
            raise BadInput(f"{parent}: cannot be written ({error.strerror}). Choose another with --out.") from None
        else:
            return folder


class Journal:
    """Use as a context manager. `run` always reflects every entry appended."""

    def __init__(self, run: Run, descriptor: int, closing: ExitStack) -> None:
        self.run = run
        self.listener: Callable[[Entry], None] | None = None
        self.must_answer: Callable[[str], bool] = lambda seat: False  # whether a game needs one answer from this seat
        self._descriptor, self._closing = descriptor, closing
        self._unwritten = bytearray()

    @classmethod
    def create(cls, directory: Path, setup: Setup, entries: Iterable[Entry] = (), *, locked: bool = False) -> Self:
        """A new run, which appears whole or not at all. `locked`: the caller holds a folder above it."""
        first = [*entries] or [header_for(setup.as_data())]
        with ExitStack() as closing:
            try:
                directory.mkdir(parents=True, exist_ok=True)
                if not locked:
                    closing.callback(lock(directory).release)
                if (directory / JOURNAL).exists() or (directory / STUDY_FILE).exists():
                    raise BadInput(f"{directory}: already holds a run or a study. Resume it, or choose another --out.")
                write_whole(directory / JOURNAL, _ENCODER.encode_lines(first))
            except OSError as error:
                raise BadInput(f"{directory}: cannot be written ({error.strerror}). Choose another --out.") from None
            run = Run(directory, first)
            run.remember_setup(setup)
            return cls(run, _open_to_append(directory, closing), closing.pop_all())

    @classmethod
    def reopen(cls, directory: Path, *, locked: bool = False) -> Self:
        if not (directory / JOURNAL).is_file():
            raise BadInput(f"{directory}: holds no run (no {JOURNAL}). Give a run's folder.")
        with ExitStack() as closing:
            try:
                if not locked:
                    closing.callback(lock(directory).release)
                run = Run(directory, read_entries(directory))
                _mend_last_line(inside(directory, JOURNAL))
                return cls(run, _open_to_append(directory, closing), closing.pop_all())
            except OSError as error:
                raise BadInput(f"{directory}: cannot be written ({error.strerror}). Copy it elsewhere.") from None

    def append(self, entry: Entry, *, flush: bool = True) -> None:
        """`flush=False` suits entries that cost nothing to make again."""
        _ENCODER.encode_into(entry, self._unwritten, -1)
        self._unwritten += b"\n"
        self.run.add(entry)
        if flush:
            self.flush()
        if self.listener:
            self.listener(entry)

    def change(self, setup: Setup, reason: str) -> None:
        """Play with another setup from the year that is not yet finished."""
        self.append(Change(self.run.next_year, reason, setup.as_data()))
        self.run.remember_setup(setup)

    def flush(self) -> None:
        """What a full disk refuses is kept, and goes on from the same byte if a later write succeeds."""
        try:
            while self._unwritten:
                del self._unwritten[: os.write(self._descriptor, self._unwritten)]
        except OSError as error:
            path = self.run.directory / JOURNAL
            raise Paused(f"{path} cannot be written ({error.strerror}). Free some space, then resume.") from None

    @property
    def is_written(self) -> bool:
        return not self._unwritten

    def sync(self) -> None:
        """Make what is written outlast a power cut too."""
        with suppress(OSError):
            os.fsync(self._descriptor)

    def close(self) -> None:
        with self._closing, suppress(Paused):
            self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open_to_append(directory: Path, closing: ExitStack) -> int:
    return closing.enter_context((directory / JOURNAL).open("ab", buffering=0)).fileno()


def _mend_last_line(path: Path) -> None:
    content = path.read_bytes()
    end = content.rfind(b"\n") + 1
    if end < len(content):
        try:
            msgspec.json.decode(content[end:], type=Entry)
        except msgspec.DecodeError, UnicodeError:
            os.truncate(path, end)
        else:
            with path.open("ab") as file:
                file.write(b"\n")
