"""Run async work from ordinary code, in a notebook too, and let Ctrl-C end it gently."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from agirace.formatting import count

INTERRUPTED = "Interrupted. Resume to go on."


def wait_for[T](work: Coroutine[Any, Any, T], stop: Callable[[str], int] | None = None) -> T:
    """The work gets its own thread and loop. Ctrl-C calls `stop` there, which returns how many calls are in flight.

    Those are waited for, unless a second Ctrl-C cancels the work. Either way KeyboardInterrupt is raised at the end,
    so that a script's loop does not go on to its next paid run.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    async def finish() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(finish())

    def until_done() -> None:
        while not wait([running], 0.5).done:  # a wait without a time-out ignores Ctrl-C on Windows
            pass

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        try:
            until_done()
        except KeyboardInterrupt:
            with suppress(KeyboardInterrupt, RuntimeError):  # RuntimeError: the loop has just closed
                if stop:
                    loop.call_soon_threadsafe(lambda: _explain_wait(stop(INTERRUPTED)))
                    until_done()
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
            raise
        return running.result()


def _explain_wait(calls: int) -> None:
    if calls:
        with suppress(OSError):  # the terminal may be what closed
            print(
                f"Waiting for {count(calls, 'call')} in flight, so that no reply that is paid for is lost. "
                "Press Ctrl-C again to stop now; what is dropped may still be billed.",
                file=sys.stderr,
            )
