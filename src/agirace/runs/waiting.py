"""Run async work from ordinary code, in a notebook too, and let Ctrl-C end it gently."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

INTERRUPTED = "Interrupted. Resume to go on."
GRACE_SECONDS = 8.0


def wait_for[T](work: Coroutine[Any, Any, T], stop: Callable[[str], None] | None = None) -> T:
    """The work gets its own thread and loop. Ctrl-C calls `stop` there, so that paid calls in flight can land.

    The work is cancelled after GRACE_SECONDS or a second Ctrl-C. Either way KeyboardInterrupt is raised at the end,
    so that a script's loop does not go on to its next paid run.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    async def finish() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(finish())

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        try:
            while not wait([running], 0.5).done:  # a wait without a time-out ignores Ctrl-C on Windows
                pass
        except KeyboardInterrupt:
            with suppress(KeyboardInterrupt, RuntimeError):  # RuntimeError: the loop has just closed
                if stop:
                    loop.call_soon_threadsafe(stop, INTERRUPTED)
                    wait([running], GRACE_SECONDS)
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
            raise
        return running.result()
