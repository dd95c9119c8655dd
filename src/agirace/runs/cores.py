"""Spread work over the machine's cores."""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

_jobs: Sequence[Callable[[], Any]] = ()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_all_cores[T](jobs: Sequence[Callable[[], T]], workers: int | None = None) -> Iterator[T]:
    """Results in order, with only a few in memory.

    Workers are forked, so they know the caller's own strategies and mechanics. A job must not use polars, whose threads
    a fork leaves behind.
    """
    workers = min(workers or usable_cores(), len(jobs))
    can_fork = "fork" in multiprocessing.get_all_start_methods() and not multiprocessing.current_process().daemon
    if workers < 2 or not can_fork:
        yield from (job() for job in jobs)
        return
    pool, begun = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _take, (jobs,)), deque[Future[T]]()
    try:
        for index in range(len(jobs)):
            begun.append(pool.submit(_do, index))
            if len(begun) > 2 * workers:
                yield begun.popleft().result()
        yield from (each.result() for each in begun)
    finally:
        pool.shutdown(cancel_futures=True)


def _take(jobs: Sequence[Callable[[], Any]]) -> None:
    global _jobs
    _jobs = jobs
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops the pool
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _do(index: int) -> Any:
    return _jobs[index]()
