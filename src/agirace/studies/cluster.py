"""A pool of Dask workers. They write the journals themselves, so a worker's death loses no stored reply."""

import asyncio
import os
import pickle
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from distributed import Client, get_worker
from distributed.comm.addressing import get_address_host

from agirace import __version__
from agirace.analysis.design import Design
from agirace.errors import BadInput, Paused
from agirace.models.calls import Access
from agirace.models.keys import check_ready
from agirace.runs.waiting import INTERRUPTED
from agirace.runs.workers import TICK, Pool, Task, ToldToStop, install, plugins
from agirace.seats.seating import is_model

_CONNECT_SECONDS = 10
_RESTART_SECONDS = 60


class Cluster(Pool):
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            get_address_host(address)  # a Client that fails on a malformed address takes long to let go
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise BadInput(f"--dask: no scheduler answers at {address} ({error}). Check the address.") from None

    def close(self) -> None:
        self._client.close()

    @property
    def workers(self) -> list[str]:
        return sorted(self._client.nthreads())

    def check(self, directory: Path, design: Design) -> None:
        """Every worker needs this version, the study's disk and its own keys. No key is ever sent to one."""
        if not self.workers:
            raise BadInput(f"--dask: the cluster at {self._address} has no workers. Start some.")
        place = next(folder for folder in (directory.resolve(), *directory.resolve().parents) if folder.is_dir())
        probe = place / f".agirace-{os.urandom(8).hex()}"
        models = [spec for spec in design.players if is_model(spec)]
        try:
            probe.touch()
            found = self._client.run(_problem, __version__, str(probe), models, msgspec.json.encode(design.access))
        except Exception as error:
            raise BadInput(f"--dask: the workers cannot be checked ({error}). Install agirace on each.") from None
        finally:
            probe.unlink(missing_ok=True)
        for worker, problem in found.items():
            if problem:
                raise BadInput(f"--dask: the worker {worker}: {problem}")

    def size(self, useful: int) -> int:
        return max(1, len(self.workers))

    async def run(self, tasks: Sequence[Task], told_to_stop: ToldToStop) -> list[Paused | None]:
        """Dask gives a dead worker's shard to another, which goes on from the journals."""
        futures = [
            self._client.submit(
                _play, pickle.dumps(task), plugins(), workers=[worker], allow_other_workers=True, pure=False
            )
            for task, worker in zip(tasks, self.workers * len(tasks), strict=False)
        ]
        staffed = time.monotonic()
        try:
            while not all(future.done() for future in futures):
                await asyncio.sleep(TICK)
                if reason := told_to_stop():
                    return [Paused(reason)]
                if self.workers:
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _RESTART_SECONDS:
                    return [Paused("The cluster has no workers left. Start some, then resume.")]
            return [future.result() for future in futures]
        except Exception as error:
            return [Paused(f"The cluster failed ({type(error).__name__}: {error}). Resume to go on.")]
        finally:
            for future in futures:
                future.release()


def _problem(version: str, probe: str, models: list[str], access: bytes) -> str | None:
    if version != __version__:
        return f"has agirace {__version__}, not {version}. Install the same version everywhere."
    if not (Path(probe).exists() and os.access(Path(probe).parent, os.W_OK)):
        return f"cannot write to {Path(probe).parent}. Put --out on a disk that every worker has at the same path."
    try:
        check_ready(models, msgspec.json.decode(access, type=Access))
    except BadInput as error:
        return str(error)
    return None


def _play(task: bytes, known: bytes | None) -> Paused | None:
    if known:
        install(known)
    tasks, key = get_worker().state.tasks, get_worker().get_current_task()

    def unwanted() -> str | None:
        """Dask lets a task run on after its client has released it or died, and only marks it."""
        return None if key in tasks and tasks[key].state != "cancelled" else INTERRUPTED

    play: Task = pickle.loads(task)
    return asyncio.run(play(unwanted))
