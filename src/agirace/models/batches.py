"""Calls at half price: parked until their callers have gone quiet, then submitted together as a batch."""

import asyncio
import hashlib
import math
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from pydantic_ai.models.batch import Batch, EncodedBatchRequest

from agirace.errors import BadInput, Paused
from agirace.ledger import UNUSED
from agirace.models.attempts import Connection, Failure, worst_cost
from agirace.models.batch_client import BatchClient
from agirace.models.batch_store import BatchStore, StoredBatch
from agirace.models.budget import Budget
from agirace.models.calls import Access, Reply, Request
from agirace.models.halt import Halt
from agirace.models.hosted import Hosted
from agirace.models.keys import redact
from agirace.models.limits import Limits
from agirace.models.retries import Retry

QUIET = 0.25  # seconds with no new call
MOST_SUBMISSIONS = 10  # of one call that keeps failing or expiring
_LONGEST_GATHERING = 60.0
_PARKED = "parked/"  # starts the name of a hold whose call no provider has seen
_CLOSING_TIME = 10.0  # for a submission under way to get its receipt


@dataclass(frozen=True, slots=True)
class _Parked:
    spec: str
    encoded: EncodedBatchRequest
    worst: float | None


class Batches:
    def __init__(
        self,
        folder: Path,
        access: Access,
        halt: Halt,
        budget: Budget,
        limits: Limits,
        connect: Callable[[str], Connection],
    ) -> None:
        self.retries = 0
        self._access, self._halt, self._budget, self._limits = access, halt, budget, limits
        self._connect = cast(Callable[[str], Hosted], connect)
        self._store = BatchStore(folder)
        self._parked: dict[str, _Parked] = {}
        self._callers: dict[str, list[asyncio.Future[Failure | None]]] = {}
        self._stuck: dict[str, str] = {}  # why a batch cannot be collected
        self._tasks: set[asyncio.Task[None]] = set()
        for call in [call for call in budget.ledger.holds if call.startswith(_PARKED)]:
            budget.settle(call, 0)
        if (claims := folder / "claimed").is_file():  # how format 1 listed the replies that a journal counts
            taken = set(claims.read_text().split())
            for digest, stored in self._store.of.items():
                if stored.costs and digest not in taken:
                    budget.ledger.enter(UNUSED + stored.custom_id(digest), paid=stored.costs[digest])
            budget.write()
            claims.unlink()
        for stored in self._store.all.values():
            if stored.costs is None:
                self._hold(stored)
                self._start(self._follow(stored, None))

    @property
    def awaited(self) -> int:
        return len(self._callers)

    def holds(self, request: Request) -> bool:
        return _digest(request) in self._store.of

    async def close(self) -> None:
        try:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_CLOSING_TIME)
        finally:
            for task in self._tasks:
                task.cancel()
            for digest in self._parked:
                self._budget.settle(_PARKED + digest, 0)
            self._store.close()

    async def call(self, request: Request, keep: Callable[[Reply], None]) -> Reply:
        # Calls that failed together wait alike, so that they go again as one batch.
        digest, retry = _digest(request), Retry(request.model, math.inf, least_share=1)
        while True:
            if digest not in self._store.of:
                await self._park(request, digest)
            stored = self._store.of.get(digest)
            if stored and stored.name in self._stuck:
                raise Paused(self._stuck[stored.name])
            if stored and stored.costs is not None:
                keep(reply := self._store.reply(digest))
                if reply.usage_reported and stored.custom_id(digest) in self._budget.ledger.holds:
                    self._budget.settle(stored.custom_id(digest), reply.usd)
                elif self._budget.ledger.unused.get(call := UNUSED + stored.custom_id(digest)):
                    self._budget.ledger.enter(call)
                    self._budget.write()
                return reply
            if failure := await self._outcome(digest):
                if retry.failures + 1 >= MOST_SUBMISSIONS:
                    raise Paused(
                        f"A call to {request.model} failed in {MOST_SUBMISSIONS} batches ({failure}). Resume later."
                    )
                await self._halt.sleep(retry.wait_after(failure))
                self.retries += 1

    async def _park(self, request: Request, digest: str) -> None:
        hosted = self._connect(request.model)
        encoded = await hosted.model.batch_encode(hosted.prepare(request))
        worst = worst_cost(request, hosted, self._access.prices, batch=True)
        await self._budget.reserve(_PARKED + digest, worst or 0)
        if not self._parked:
            self._start(self._gather())
        self._parked[digest] = _Parked(request.model, encoded, worst)

    async def _outcome(self, digest: str) -> Failure | None:
        caller: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        self._callers.setdefault(digest, []).append(caller)
        try:
            return await self._halt.wait(caller)
        finally:
            self._callers[digest].remove(caller)
            if not self._callers[digest]:
                del self._callers[digest]

    def _wake(self, digest: str, failure: Failure | None) -> None:
        for caller in self._callers.get(digest, ()):
            if not caller.done():
                caller.set_result(failure)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._halt.set(
                redact(f"The batches cannot go on ({type(error).__name__}: {error}). Fix that, then resume.")
            )

    async def _gather(self) -> None:
        """Wait for quiet. A live call in flight is not quiet: its reply will lead to more calls."""
        deadline, seen = time.monotonic() + _LONGEST_GATHERING, -1
        while (seen != len(self._parked) or self._limits.in_flight) and time.monotonic() < deadline:
            seen = len(self._parked)
            await self._halt.sleep(QUIET)
        self._halt.check()
        parked, self._parked = self._parked, {}
        groups: dict[tuple[str, str], dict[str, _Parked]] = defaultdict(dict)
        for digest, call in parked.items():
            self._budget.settle(_PARKED + digest, 0)
            if digest in self._callers:  # or it was cancelled before anything was spent on it
                groups[call.spec, call.encoded.group][digest] = call
        for (spec, group), calls in groups.items():
            for stored, encoded in self._split(spec, group, calls):
                self._store.save(stored)
                self._hold(stored)
                self._start(self._follow(stored, encoded))

    def _hold(self, stored: StoredBatch) -> None:
        for digest, worst in stored.worst.items():
            self._budget.hold(stored.custom_id(digest), worst or 0)
        self._budget.write()
        self._halt.check()

    def _split(
        self, spec: str, group: str, calls: dict[str, _Parked]
    ) -> Iterator[tuple[StoredBatch, list[EncodedBatchRequest]]]:
        """Batches within the provider's limits on a batch's length and size."""
        model, left = self._connect(spec).model, list(reversed(calls.items()))
        while left:
            batch = Batch(
                id="",
                model_name=model.model_name,
                provider_name=model.system,
                group=group,
                status="in_progress",
                created_at=datetime.now(UTC),
                request_count=0,
            )
            stored, room = StoredBatch(secrets.token_hex(8), spec, batch, {}), model.batch_max_bytes or math.inf
            encoded: list[EncodedBatchRequest] = []
            while left and len(encoded) < (model.batch_max_requests or 1):
                digest, call = left[-1]
                named = replace(call.encoded, custom_id=stored.custom_id(digest))
                if (room := room - model.batch_request_size(named)) < 0 and encoded:
                    break
                left.pop()
                encoded.append(named)
                stored.worst[digest] = call.worst
            batch.request_count = len(encoded)
            yield stored, encoded

    async def _follow(self, stored: StoredBatch, calls: list[EncodedBatchRequest] | None) -> None:
        worst = stored.worst
        try:
            client = BatchClient(stored, self._store, self._connect(stored.spec), self._access, self._halt)
            outcomes = await client.deliver(calls)
        except (Paused, BadInput) as problem:
            # Only its callers pause, so that a batch nobody wants, such as a replaced model's, blocks nothing.
            self._stuck[stored.name] = str(problem)
            for digest in worst:
                self._wake(digest, None)
                self._budget.settle(stored.custom_id(digest), None)
            return
        replies = {digest: outcome for digest, outcome in outcomes.items() if isinstance(outcome, Reply)}
        self._store.finish(stored, replies)
        for digest, outcome in outcomes.items():
            call = stored.custom_id(digest)
            if isinstance(outcome, Failure):
                self._wake(digest, outcome)
                self._budget.settle(call, None if outcome.lost else 0)
            else:
                self._wake(digest, None)
                if outcome.usage_reported and not stored.applied:  # of format 1, whose prompts have mostly changed
                    self._budget.ledger.enter(call)
                    self._budget.ledger.enter(UNUSED + call, paid=outcome.usd or 0)
                elif outcome.usage_reported:  # its bill is known, and counts as spent once its caller has stored it
                    self._budget.ledger.enter(call, held=outcome.usd or 0)
                self._budget.settle(call, None)


def _digest(request: Request) -> str:
    fields = [getattr(request, name) for name in request.__slots__]
    return hashlib.blake2b(ascii(fields).encode(), digest_size=16).hexdigest()
