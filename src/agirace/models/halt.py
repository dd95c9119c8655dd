"""The switch that pauses a gateway, and the waits that it cuts short."""

import asyncio
from typing import Any

from agirace.errors import Paused


class Halt:
    def __init__(self) -> None:
        self.reason: str | None = None
        self._waiting: set[asyncio.Future[Any]] = set()

    def set(self, reason: str) -> Paused:
        """Pause, keeping the first reason given. Safe in a signal handler or another thread."""
        if self.reason is None:
            self.reason = reason
            for future in list(self._waiting):
                future.get_loop().call_soon_threadsafe(self._interrupt, future)
        return Paused(self.reason)

    def check(self) -> None:
        if self.reason is not None:
            raise Paused(self.reason)

    async def wait[T](self, future: asyncio.Future[T]) -> T:
        self._waiting.add(future)
        try:
            if self.reason is not None:
                self._interrupt(future)
            return await future
        finally:
            self._waiting.discard(future)

    async def sleep(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        alarm: asyncio.Future[None] = loop.create_future()
        timer = loop.call_later(seconds, lambda: None if alarm.done() else alarm.set_result(None))
        try:
            await self.wait(alarm)
        finally:
            timer.cancel()

    def _interrupt(self, future: asyncio.Future[Any]) -> None:
        if not future.done():
            future.set_exception(Paused(self.reason or ""))


def granted(future: asyncio.Future[None]) -> bool:
    """Whether a wait had already been served when its task was cancelled."""
    return future.done() and not future.cancelled() and future.exception() is None
