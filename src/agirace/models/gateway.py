"""The one way to a model: every call of a process shares its limits, retries and budget."""

import itertools
import secrets
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from agirace.errors import BadInput, Paused
from agirace.ledger import Ledger
from agirace.models.attempts import Connection, Failure, attempt, priced, worst_cost
from agirace.models.budget import Budget
from agirace.models.calls import Access, Reply, Request
from agirace.models.halt import Halt
from agirace.models.keys import check_ready, endpoint, redact
from agirace.models.limits import Limits
from agirace.models.prices import supports_batch
from agirace.models.retries import Retry
from agirace.models.specs import split_spec
from agirace.models.truncation import Truncation

if TYPE_CHECKING:
    from agirace.models.batches import Batches


type Keep = Callable[[Reply], None]


class Gateway:
    """Use as `async with Gateway(access) as gateway`. `bound` caps the ledger's total where no budget does."""

    def __init__(
        self, access: Access, ledger: Ledger | None = None, *, bound: float | None = None, batch_dir: Path | None = None
    ) -> None:
        if access.batch and batch_dir is None:
            raise BadInput("--batch needs a folder to keep its pending batches in.")
        self._retries = 0
        self._batches: Batches | None = None
        self._access, self._batch_dir = access, batch_dir
        self._halt = Halt()
        self.budget = Budget(ledger or Ledger(), access.budget, bound, self._halt)
        self._limits = Limits(access.concurrency, self._halt)
        self._tickets = itertools.count()
        self._connections: dict[str, Connection] = {}
        self._truncation: dict[str, Truncation] = {}  # for the models whose server may not be their maker's
        self._closing = AsyncExitStack()

    @property
    def stopped(self) -> str | None:
        """Why nothing more is being sent."""
        return self._halt.reason

    @property
    def in_flight(self) -> int:
        return self._limits.in_flight + (self._batches.awaited if self._batches else 0)

    @property
    def sending(self) -> int:
        """Live calls whose replies a stop would wait for."""
        return self._limits.in_flight

    @property
    def retries(self) -> int:
        return self._retries + (self._batches.retries if self._batches else 0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop("The connection to the models was closed. Resume to go on.")
        async with self._closing:
            self._closing.callback(self.budget.close)
            if self._batches:
                await self._batches.close()

    def stop(self, reason: str) -> int:
        """Send nothing more, and say how many calls will still return their replies. Batches stay pending."""
        self._halt.set(reason)
        return self.sending

    async def call(self, request: Request, keep: Keep = lambda _: None) -> Reply:
        """The model's reply, however many attempts it takes. Raises only Paused.

        `keep` stores it. Until that succeeds its cost counts as possibly billed, and if it fails nothing more is sent.
        """
        self._halt.check()
        try:
            batches = self._open_batches()
            # What an earlier command submitted is paid for, so it is collected even with batches now off.
            if batches and supports_batch(request.model) and (self._access.batch or batches.holds(request)):
                return await batches.call(request, keep)
            return await self._call_live(request, keep)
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

            self._batches = Batches(folder, self._access, self._halt, self.budget, self._limits, self._connect)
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

                self._connections[spec] = Hosted(
                    provider, name, self._access.timeout, self._closing, self._access.prices
                )
            if provider in ("local", "openrouter") or endpoint(provider):
                self._truncation[spec] = Truncation(self._connections[spec])
        return self._connections[spec]

    async def _call_live(self, request: Request, keep: Keep) -> Reply:
        connection = self._connect(request.model)
        lane, ticket = self._limits.lane(request.model), next(self._tickets)
        retry = Retry(request.model, self._access.retry_for)
        while True:
            await self._limits.enter(lane, ticket)
            rest = 0.0
            try:
                outcome = await self._send(connection, request, keep)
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

    async def _send(self, connection: Connection, request: Request, keep: Keep) -> Reply | Failure:
        """One attempt, within the budget."""
        worst = worst_cost(request, connection, self._access.prices, batch=False)
        self._halt.check()
        await self.budget.reserve(hold := secrets.token_urlsafe(9), worst or 0)
        cost, started = None, time.monotonic()
        self._limits.in_flight += 1
        try:
            sender = self._truncation.get(request.model, connection)
            outcome = await attempt(connection, sender.send(request), self._access.timeout)
            if isinstance(outcome, Failure):
                cost = None if outcome.lost else 0.0
                return outcome
            seconds = time.monotonic() - started
            reply = priced(request.model, outcome, seconds, worst, self._access.prices, batch=False)
            keep(reply)
            cost = reply.usd if reply.usage_reported else None
            return reply
        finally:
            self._limits.in_flight -= 1
            self.budget.settle(hold, cost)
