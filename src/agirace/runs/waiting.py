"""Run async work from ordinary code, in a notebook too, and let Ctrl-C end it gently."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from threading import Thread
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

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    def until_done() -> None:
        # Not a Future's wait, whose lock a second Ctrl-C can leave held. Without a time-out, Windows ignores Ctrl-C.
        while thread.is_alive():
            thread.join(0.5)

    thread = Thread(target=run)
    thread.start()
    try:
        until_done()
    except KeyboardInterrupt:
        with suppress(KeyboardInterrupt, RuntimeError):  # RuntimeError: the loop has just closed
            if stop:
                loop.call_soon_threadsafe(lambda: _explain_wait(stop(INTERRUPTED)))
                until_done()
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(task.cancel)
        until_done()
        raise
    return task.result()


def _explain_wait(calls: int) -> None:
    if calls:
        with suppress(OSError):  # the terminal may be what closed
            print(
                f"Waiting for {count(calls, 'call')} in flight, so that no reply that is paid for is lost. "
                "Press Ctrl-C again to stop now; what is dropped may still be billed.",
                file=sys.stderr,
            )
