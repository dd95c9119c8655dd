"""The record of submitted batches: a file for each, written before the provider hears of it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from pydantic_ai.models.batch import Batch

from agirace.errors import Paused
from agirace.models.calls import Reply
from agirace.saving import write_whole


class StoredBatch(msgspec.Struct):
    name: str
    spec: str
    batch: Batch  # its id is empty until the provider is known to have it
    worst: dict[str, float | None]  # the most that each call can cost, by its digest
    costs: dict[str, float] | None = None  # once collected: what each answered call did cost
    applied: dict[str, dict[str, Any]] = {}  # the options that each call went with, by its custom id

    def custom_id(self, digest: str) -> str:
        return f"{self.name}-{digest}"


class BatchStore:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._lock = FileLock(folder / "lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise Paused(f"Another process is using the batches in {folder}. Let it end, then resume.") from None
        self._replies = lru_cache(maxsize=16)(self._read_replies)
        self.all = {
            path.stem: msgspec.json.decode(path.read_bytes(), type=StoredBatch) for path in folder.glob("*.json")
        }
        self.of = {digest: stored for stored in self.all.values() for digest in _calls_in(stored)}
        if any(stored.name != name for name, stored in self.all.items()):
            raise Paused(f"A file in {folder} is named for another batch than it holds. Restore it from a copy.")

    def close(self) -> None:
        self._lock.release()

    def path(self, stored: StoredBatch) -> Path:
        return self._folder / f"{stored.name}.json"

    def save(self, stored: StoredBatch) -> None:
        _write(self.path(stored), stored)
        self.all[stored.name] = stored
        self.of.update(dict.fromkeys(_calls_in(stored), stored))

    def finish(self, stored: StoredBatch, replies: dict[str, Reply]) -> None:
        """Keep a batch's replies for good, and free its other calls to be submitted again."""
        _write(self.path(stored).with_suffix(".replies"), replies)
        stored.costs = {digest: reply.usd or 0.0 for digest, reply in replies.items()}
        for digest in stored.worst:
            del self.of[digest]
        stored.worst = {}
        self.save(stored)

    def reply(self, digest: str) -> Reply:
        return self._replies(self.of[digest].name)[digest]

    def _read_replies(self, name: str) -> dict[str, Reply]:
        return msgspec.json.decode((self._folder / f"{name}.replies").read_bytes(), type=dict[str, Reply])


def _calls_in(stored: StoredBatch) -> list[str]:
    return [*stored.worst, *(stored.costs or ())]


def _write(path: Path, value: object) -> None:
    write_whole(path, msgspec.json.encode(value), durable=True)
