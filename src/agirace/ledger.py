"""A folder's account of money: what its calls have cost, and what those with no known bill may have cost.

Each line is [call, held, paid]. It replaces what that call holds, and adds to what is paid. All the processes of a job
append to one file, under a lock, so they share one cap.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import fsum
from pathlib import Path
from typing import Annotated

import msgspec
from filelock import FileLock

from agirace.errors import BadInput

LEDGER = "ledger.jsonl"
UNUSED = "unused/"  # starts the name of a paid reply that no question has claimed. A later line of 0 claims it
LOST_CALLS = "lost_calls.txt"  # format 1 kept only these amounts
_Dollars = Annotated[float, msgspec.Meta(ge=0)]
_DECODER = msgspec.json.Decoder(tuple[str, _Dollars, _Dollars])


class Ledger:
    """With no folder it is kept in memory alone."""

    def __init__(self, folder: Path | None = None) -> None:
        self.paid = self.held = 0.0
        self.holds: dict[str, float] = {}
        self.unused: dict[str, float] = {}  # what was paid for replies that no journal holds
        self._path = folder and folder / LEDGER
        self._lock = folder and FileLock(folder / ".ledger.lock", thread_local=False, poll_interval=0.001)
        self._read_to = 0
        self._unwritten: list[tuple[str, float, float]] = []
        for path in (folder / LOST_CALLS, folder / LEDGER) if folder else ():
            try:
                if path.name == LEDGER:
                    self._read(path.read_bytes())
                else:
                    self._apply(LOST_CALLS, abs(fsum(map(float, path.read_bytes().split()))), 0.0)
            except FileNotFoundError:
                pass
            except (OSError, ValueError) as error:
                raise BadInput(f"{path}: cannot be read ({error}). Mend it, or delete it.") from None

    @property
    def committed(self) -> float:
        """The most that can have been billed."""
        return self.paid + self.held

    def enter(self, call: str, *, held: float = 0.0, paid: float = 0.0) -> None:
        """It counts at once, and reaches the disk when `editing` next ends."""
        self._apply(call, held, paid)
        self._unwritten.append((call, held, paid))

    def count_stored(self, usd: float) -> None:
        """Count stored calls that it lacks: those of format 1, and those that had no price when they were made."""
        if usd > self.paid + 1e-9:
            self.enter("stored calls", paid=usd - self.paid)

    @contextmanager
    def editing(self, *, durable: bool = False) -> Iterator[None]:
        """Up to date on entering, written on leaving, and locked in between. `durable` outlasts a power cut."""
        if not (self._path and self._lock):
            yield
            self._unwritten.clear()
            return
        with self._lock, self._path.open("a+b") as file:
            file.seek(self._read_to)
            self._read(file.read())
            yield
            # Lines that a full disk refuses are dropped. That leaves holds in place, which errs on the safe side.
            lines, self._unwritten = self._unwritten, []
            file.write(b"".join([b"\n" + msgspec.json.encode(line) for line in lines]))
            file.flush()
            self._read_to = file.tell()
            if durable and any(held for _, held, _ in lines):
                os.fsync(file.fileno())

    def _read(self, content: bytes) -> None:
        if not content.endswith(b"]"):  # its writer may not have finished the last line
            content = content.rpartition(b"\n")[0]
        self._read_to += len(content)
        for line in content.split(b"\n") if content else ():
            with suppress(msgspec.DecodeError, UnicodeError):  # a line torn by a kill: its call was never sent
                self._apply(*_DECODER.decode(line))

    def _apply(self, call: str, held: float, paid: float) -> None:
        self.paid += paid
        if call.startswith(UNUSED):
            self.unused[call] = paid
        self.held += held - self.holds.pop(call, 0.0)
        if held:
            self.holds[call] = held
        elif not self.holds:
            self.held = 0.0
