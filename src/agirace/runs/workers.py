"""Work in other processes. Each is a fresh interpreter: no thread is forked, and no script is run again."""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from agirace.errors import Paused
from agirace.rules.mechanic import OWN_MEASURES, known_mechanics, register
from agirace.runs.waiting import INTERRUPTED
from agirace.seats.scripted import JUROR_SCRIPTS, LAB_SCRIPTS, OTHER_SCRIPTS
from agirace.seats.seating import SEAT_KINDS

_TRIAL_SECONDS, _WORTH_SECONDS = 0.1, 1.5  # work that is left must take that long to pay for starting workers
# Ctrl-C then reaches the parent alone, which stops its workers in order.
_APART: dict[str, Any] = {"creationflags": 0x200} if os.name == "nt" else {"start_new_session": True}

TICK = 0.2  # seconds between looks at whether to stop
type ToldToStop = Callable[[], str | None]  # the reason, once there is one
type Task = Callable[[ToldToStop], Coroutine[Any, Any, Paused | None]]  # can be pickled, and returns its pause

released = threading.Event()  # in a worker: its parent has told it to stop, or has died


def usable_cores() -> int:
    return os.process_cpu_count() or 1


_REGISTRIES: tuple[dict[str, Any], ...] = (LAB_SCRIPTS, JUROR_SCRIPTS, OTHER_SCRIPTS, SEAT_KINDS, OWN_MEASURES)


def plugins() -> bytes | None:
    """The mechanics, seats and measures known here, for `install`. None if a worker could not import one."""
    try:
        known = pickle.dumps((known_mechanics(), _REGISTRIES))
    except pickle.PicklingError:
        return None
    return None if b"__main__" in known else known


def install(known: bytes) -> None:
    mechanics, registries = pickle.loads(known)
    for mechanic in mechanics:
        register(mechanic)
    for own, theirs in zip(_REGISTRIES, registries, strict=True):
        own.update(theirs)


class Worker:
    def __init__(self) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            **_APART,
        )
        self._plugins = plugins()

    def call[T](self, task: Callable[[], T]) -> T:
        try:
            pickle.dump((self._plugins, pickle.dumps(task)), self._process.stdin)
            self._process.stdin.flush()
            result: T
            result, error = pickle.load(self._process.stdout)
        except OSError, EOFError, ValueError, pickle.UnpicklingError:
            raise Paused(f"A worker process ended with status {self._process.wait()}. Try again.") from None
        self._plugins = None
        if error:
            raise error
        return result

    def release(self) -> None:
        """It ends after its present task, which can watch `released`."""
        with suppress(OSError):
            self._process.stdin.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.release()
        self._process.stdout.close()


class Pool:
    """Plays tasks side by side: the first here, and the others in worker processes. Dask's `Cluster` is one too."""

    def size(self, useful: int) -> int:
        """How many tasks to make of work that could keep `useful` processes busy."""
        return max(1, min(usable_cores(), useful)) if plugins() else 1

    async def run(self, tasks: Sequence[Task], told_to_stop: ToldToStop) -> list[Paused | None]:
        async def elsewhere(task: Task) -> Paused | None:
            with ThreadPoolExecutor(1) as thread, closing(Worker()) as worker:
                playing = asyncio.wrap_future(thread.submit(worker.call, partial(_until_released, task)))
                while not (await asyncio.wait([playing], timeout=TICK))[0]:
                    if told_to_stop():
                        worker.release()
                try:
                    return playing.result()
                except Paused as ended:
                    return ended

        return await asyncio.gather(*map(elsewhere, tasks[1:]), tasks[0](told_to_stop))


def _until_released(task: Task) -> Paused | None:
    return asyncio.run(task(lambda: INTERRUPTED if released.is_set() else None))


def serve() -> None:
    results, tasks = os.fdopen(os.dup(1), "wb"), SimpleQueue[Any]()
    os.dup2(2, 1)  # what a task prints must not pass for its result

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as orders:
            while True:
                tasks.put(pickle.load(orders))
        released.set()
        tasks.put(None)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError), results:
        for known, task in iter(tasks.get, None):
            try:
                if known:
                    install(known)
                outcome: tuple[Any, Exception | None] = pickle.loads(task)(), None
            except Exception as error:
                outcome = None, error
            pickle.dump(outcome, results)
            results.flush()


def on_all_cores[T](tasks: Sequence[Callable[[], T]], workers: int | None = None) -> Iterator[T]:
    """Results in order, with only a few in memory. The first tasks run here, to see whether workers would pay."""
    left, started = deque(tasks), time.monotonic()
    count = min(workers or usable_cores(), len(tasks)) if plugins() else 1
    while left:
        yield left.popleft()()
        elapsed = time.monotonic() - started
        if count > 1 and elapsed > _TRIAL_SECONDS and elapsed * len(left) / (len(tasks) - len(left)) > _WORTH_SECONDS:
            break
    with ExitStack() as stack:
        threads, idle = stack.enter_context(ThreadPoolExecutor(max(count, 1))), SimpleQueue[Worker]()
        for _ in range(min(count, len(left))):
            idle.put(stack.enter_context(closing(Worker())))
        yield from threads.map(partial(_on_idle_worker, idle), left, buffersize=2 * max(count, 1))


def _on_idle_worker[T](idle: SimpleQueue[Worker], task: Callable[[], T]) -> T:
    worker = idle.get()
    try:
        return worker.call(task)
    finally:
        idle.put(worker)
