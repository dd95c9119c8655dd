"""Write a run: append only, one process at a time, and safe to kill at any moment."""

import os
from collections.abc import Callable, Iterable
from compression import zstd
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from agirace import __version__
from agirace.errors import BadInput, Busy, Paused
from agirace.game.entries import FORMAT, Change, Entry, Header
from agirace.game.journal_file import COMPRESSED, JOURNAL, Encoder, has_journal, read_entries, read_journal
from agirace.game.rule_changes import upgrade
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.saving import inside, refuse_links_out, write_whole

STUDY_FILE = "study.json"
REJUDGE_FILE = "rejudge.json"
SEARCH_FILE = "search.json"
# One for all games, since making it costs more than compressing one.
_ZSTD = zstd.ZstdCompressor(
    options={zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}
)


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

    def __init__(self, run: Run, encoder: Encoder, closing: ExitStack, rewritten: bytes = b"") -> None:
        self.run = run
        self.listener: Callable[[Entry], None] | None = None
        self.must_answer: Callable[[str], bool] = lambda seat: False  # whether a game needs one answer from this seat
        self._encode, self._closing = encoder, closing
        self._rewritten = rewritten  # replaces an older, torn or compressed file before the first append
        self._file: FileIO | None = None
        self._unwritten = bytearray()

    @classmethod
    def create(cls, directory: Path, setup: Setup, entries: Iterable[Entry] = (), *, locked: bool = False) -> Self:
        """A new run, which appears whole or not at all. `locked`: the caller holds a folder above it."""
        first, encoder = [*entries] or [header_for(setup.as_data())], Encoder()
        with ExitStack() as closing:
            try:
                directory.mkdir(parents=True, exist_ok=True)
                if not locked:
                    closing.callback(lock(directory).release)
                if has_journal(directory) or (directory / STUDY_FILE).exists():
                    raise BadInput(f"{directory}: already holds a run or a study. Resume it, or choose another --out.")
                write_whole(directory / JOURNAL, b"".join(map(encoder, first)))
            except OSError as error:
                raise BadInput(f"{directory}: cannot be written ({error.strerror}). Choose another --out.") from None
            run = Run(directory, first)
            run.remember_setup(setup)
            return cls(run, encoder, closing.pop_all())

    @classmethod
    def reopen(cls, directory: Path, *, locked: bool = False) -> Self:
        if not has_journal(directory):
            raise BadInput(f"{directory}: holds no run (no {JOURNAL}). Give a run's folder.")
        with ExitStack() as closing:
            try:
                if not locked:
                    closing.callback(lock(directory).release)
                path, content = inside(directory, JOURNAL), read_journal(directory)
                entries = [*read_entries(directory, content)]
                run, encoder = Run(directory, entries), Encoder()
                if not run.finished and run.versions[-1] != __version__:
                    if run.years or run.answers or run.calls:
                        entries += upgrade(run.versions[-1], run.next_year, run.setup)
                        run.add(entries[-1])
                    else:
                        run.header.version = __version__  # the earlier one played none of it
                elif run.header.format == FORMAT and content.endswith(b"\n") and path.exists():
                    return cls(run, Encoder(content, run.header.setup), closing.pop_all())
                return cls(run, encoder, closing.pop_all(), b"".join(map(encoder, entries)))
            except OSError as error:
                raise BadInput(f"{directory}: cannot be written ({error.strerror}). Copy it elsewhere.") from None

    def append(self, entry: Entry, *, flush: bool = True) -> None:
        """`flush=False` suits entries that cost nothing to make again."""
        self._unwritten += self._encode(entry)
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
                self._file = self._file or self._open_to_append()
                del self._unwritten[: os.write(self._file.fileno(), self._unwritten)]
        except OSError as error:
            path = self.run.directory / JOURNAL
            raise Paused(f"{path} cannot be written ({error.strerror}). Free some space, then resume.") from None

    def _open_to_append(self) -> FileIO:
        path = self.run.directory / JOURNAL
        if self._rewritten:
            write_whole(path, self._rewritten, durable=True)
            self._rewritten = b""
        return self._closing.enter_context(FileIO(path, "a"))

    def compress(self) -> None:
        """Swap a finished run's file for a compressed one. If that fails or is killed, the plain one still counts."""
        if self.run.finished and self.is_written:
            plain = self.run.directory / JOURNAL
            with suppress(OSError):
                with plain.with_name(COMPRESSED).open("xb") as packed:
                    packed.write(_ZSTD.compress(plain.read_bytes(), _ZSTD.FLUSH_FRAME))
                    if self.run.calls:  # paid for, so it must outlast a power cut
                        packed.flush()
                        os.fsync(packed.fileno())
                if self._file:
                    self._file.close()  # Windows cannot delete an open file
                plain.unlink()

    @property
    def is_written(self) -> bool:
        return not self._unwritten

    def sync(self) -> None:
        """Make what is written outlast a power cut too."""
        if self._file and not self._file.closed:
            with suppress(OSError):
                os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._closing, suppress(Paused):
            self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
