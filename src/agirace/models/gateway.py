"""The one way to a model: every call of a process shares its limits, retries and budget."""

import itertools
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from agirace.errors import BadInput, Paused
from agirace.models.attempts import Connection, Failure, attempt, to_reply, worst_cost
from agirace.models.budget import Budget
from agirace.models.calls import Access, Reply, Request
from agirace.models.halt import Halt
from agirace.models.keys import check_ready, redact
from agirace.models.limits import Limits
from agirace.models.prices import supports_batch
from agirace.models.retries import Retry
from agirace.models.specs import split_spec

if TYPE_CHECKING:
    from agirace.models.batches import Batches


class Gateway:
    """Use as `async with Gateway(access) as gateway`.

    `spent` is what earlier sittings of the same work cost, and `lost` what they passed to `on_lost`: the worst cost of
    each call that never came back.
    """

    def __init__(
        self,
        access: Access,
        *,
        spent: float = 0.0,
        lost: float = 0.0,
        on_lost: Callable[[float], None] = lambda _: None,
        batch_dir: Path | None = None,
    ) -> None:
        if access.batch and batch_dir is None:
            raise BadInput("--batch needs a folder to keep its pending batches in.")
        self._retries = 0
        self._batches: Batches | None = None
        self._access, self._batch_dir, self._on_lost = access, batch_dir, on_lost
        self._halt = Halt()
        self._budget = Budget(access.budget, spent, lost, self._halt)
        self._limits = Limits(access.concurrency, self._halt)
        self._tickets = itertools.count()
        self._connections: dict[str, Connection] = {}
        self._closing = AsyncExitStack()

    @property
    def spent(self) -> float:
        return self._budget.spent

    @property
    def stopped(self) -> str | None:
        """Why nothing more is being sent."""
        return self._halt.reason

    @property
    def in_flight(self) -> int:
        return self._limits.in_flight + (self._batches.awaited if self._batches else 0)

    @property
    def retries(self) -> int:
        return self._retries + (self._batches.retries if self._batches else 0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop("The connection to the models was closed. Resume to go on.")
        async with self._closing:
            if self._batches:
                await self._batches.close()

    def stop(self, reason: str) -> None:
        """Send nothing more. Calls in flight still return their replies, and batches stay pending."""
        self._halt.set(reason)

    async def call(self, request: Request) -> Reply:
        """The model's reply, however many attempts it takes. Raises only Paused."""
        self._halt.check()
        try:
            batches = self._open_batches()
            # What an earlier sitting submitted is paid for, so it is collected even with batches now off.
            if batches and supports_batch(request.model) and (self._access.batch or batches.holds(request)):
                return await batches.call(request)
            return await self._call_live(request)
        except Paused as paused:
            reason = str(paused)
        except BadInput as error:
            reason = str(error)
        except Exception as error:
            reason = f"{request.model} could not be called ({type(error).__name__}: {error}). Fix that, then resume."
        raise self._halt.set(redact(reason))  # outside the handlers: the errors behind it may quote a key

    def _open_batches(self) -> Batches | None:
        folder, self._batch_dir = self._batch_dir, None
        if folder and (self._access.batch or folder.exists()):
            from agirace.models.batches import Batches

            self._batches = Batches(folder, self._access, self._halt, self._budget, self._limits, self._connect)
        return self._batches

    def _connect(self, spec: str) -> Connection:
        if spec not in self._connections:
            check_ready([spec], self._access)
            provider, name = split_spec(spec)
            if provider == "local":
                from agirace.models.local import Local

                self._connections[spec] = Local(name, self._access.base_url or "", self._closing)
            else:
                from agirace.models.hosted import Hosted

                self._connections[spec] = Hosted(provider, name, self._access.timeout, self._closing)
        return self._connections[spec]

    async def _call_live(self, request: Request) -> Reply:
        connection = self._connect(request.model)
        lane, ticket = self._limits.lane(request.model), next(self._tickets)
        retry = Retry(request.model, self._access.retry_for)
        while True:
            await self._limits.enter(lane, ticket)
            rest = 0.0
            try:
                outcome = await self._send(connection, request)
                if isinstance(outcome, Reply):
                    lane.succeeded()
                    return outcome
                lane.failing_since = lane.failing_since or time.monotonic()
                rest = retry.wait_after(outcome, lane.failing_since)
                if outcome.trouble == "busy":
                    lane.busy(retry.failures)
            finally:
                self._limits.leave(lane, rest)
            await self._halt.sleep(rest)
            self._retries += 1

    async def _send(self, connection: Connection, request: Request) -> Reply | Failure:
        """One attempt, within the budget."""
        worst = worst_cost(request, connection, self._access.prices, batch=False)
        await self._budget.reserve(worst or 0)
        self._halt.check()
        cost, started = None, time.monotonic()
        self._limits.in_flight += 1
        try:
            outcome = await attempt(connection, connection.send(request), self._access.timeout)
            if isinstance(outcome, Failure):
                cost = None if outcome.lost else 0.0
                return outcome
            seconds = time.monotonic() - started
            reply = to_reply(request.model, outcome, seconds, worst, self._access.prices, batch=False)
            cost = reply.usd or 0.0
            return reply
        finally:
            self._limits.in_flight -= 1
            self._budget.settle(worst or 0, cost)
            if cost is None and worst:
                self._on_lost(worst)
