"""Taking one batch to its provider and bringing back the results, without ever submitting it twice."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.batch import Batch, BatchRequest, BatchResult, EncodedBatchRequest

from agirace.errors import Paused
from agirace.models.attempts import Failure, attempt, priced
from agirace.models.batch_store import BatchStore, StoredBatch
from agirace.models.calls import Access, Reply
from agirace.models.halt import Halt
from agirace.models.hosted import Hosted
from agirace.models.retries import Retry

Outcomes = dict[str, Reply | Failure]

FIRST_POLL = 0.25
LONGEST_POLL = 60.0
SHOWS_UP_WITHIN = 30.0  # seconds for a batch whose receipt was lost to appear in its provider's list
_CLOCK_SKEW = 3600.0


@dataclass
class BatchClient:
    stored: StoredBatch
    store: BatchStore
    hosted: Hosted
    access: Access
    halt: Halt

    async def deliver(self, calls: list[EncodedBatchRequest] | None) -> Outcomes:
        """Each call's outcome. With no `calls`, an earlier command was submitting them."""
        unanswered = Failure("down", "the batch was never created")
        if calls is not None:
            self.stored.applied = {call.custom_id: self.hosted.applied(call.body) for call in calls}
            created = await attempt(self.hosted, self.hosted.model.batch_create(calls), self.access.timeout)
            if isinstance(created, Failure):
                unanswered = created
            else:
                self._confirm(created)
        if self.stored.batch.id:
            results = await self._results(self.stored.batch)
        else:
            results = (await self._search(unanswered) if unanswered.passing else None) or unanswered
        if isinstance(results, Failure):
            results.lost = False  # no call of it was run
            return dict.fromkeys(self.stored.worst, results)
        return {digest: self._read(digest, results.get(self.stored.custom_id(digest))) for digest in self.stored.worst}

    def _confirm(self, batch: Batch) -> None:
        self.stored.batch = batch
        self.store.save(self.stored)

    async def _search(self, unanswered: Failure) -> dict[str, BatchResult] | None:
        """Look for a batch that was submitted with no receipt. Only its results say whose a batch is."""
        doubtful = unanswered.lost or unanswered.trouble == "down"
        deadline, others = time.monotonic() + SHOWS_UP_WITHIN * doubtful, set()
        while True:
            last_look = time.monotonic() >= deadline
            for batch_id in await self._persist(self._recent):
                if batch_id in others or any(stored.batch.id == batch_id for stored in self.store.all.values()):
                    continue
                batch = replace(self.stored.batch, id=batch_id)
                results = await self._results(batch)
                if not isinstance(results, Failure) and any(name.startswith(self.stored.name) for name in results):
                    self._confirm(batch)
                    return results
                others.add(batch_id)
            if last_look:
                return None
            await self.halt.sleep(SHOWS_UP_WITHIN / 10)

    async def _recent(self) -> list[str]:
        """The account's batches that are new enough, and of the right size or model, to be this one."""
        model: Any = self.hosted.model
        since, size = self.stored.batch.created_at.timestamp() - _CLOCK_SKEW, len(self.stored.worst)
        if self.hosted.provider == "google":
            return [
                job.name
                async for job in await model.client.aio.batches.list()
                if job.create_time.timestamp() >= since and job.model.endswith(model.model_name)
            ]
        found, anthropic = [], self.hosted.provider == "anthropic"
        async for job in (model.client.beta.messages if anthropic else model.client).batches.list(limit=100):
            if (job.created_at.timestamp() if anthropic else job.created_at) < since:
                break  # the newest come first
            counts = job.request_counts.model_dump() if job.request_counts else {}
            if counts.get("total", sum(counts.values())) in (0, size):  # 0 while the provider is still counting
                found.append(job.id)
        return found

    async def _results(self, batch: Batch) -> dict[str, BatchResult] | Failure:
        model, wait = self.hosted.model, FIRST_POLL

        async def download() -> dict[str, BatchResult] | Failure:
            try:
                return {result.custom_id: result for result in await model.batch_results(current)}
            except ModelHTTPError as error:
                if error.__cause__:  # the download failed; with no cause, the batch as a whole did
                    raise
                return self.hosted.explain(error)

        while (current := await self._persist(lambda: model.batch_status(batch))).status != "ended":
            await self.halt.sleep(wait)
            wait = min(wait * 1.5, LONGEST_POLL)
        return await self._persist(download)

    async def _persist[T](self, read: Callable[[], Awaitable[T]]) -> T:
        """Ask the provider something that is safe to ask again."""

        async def boxed() -> list[T]:  # so that a Failure which is the answer is not taken for a failed attempt
            return [await read()]

        retry = Retry(self.stored.spec, self.access.retry_for)
        while isinstance(outcome := await attempt(self.hosted, boxed(), self.access.timeout), Failure):
            if not outcome.passing:
                raise Paused(
                    f"A batch for {self.stored.spec} cannot be collected ({outcome}). Resume with the key that "
                    f"submitted it. If it is gone for good, delete {self.store.path(self.stored)} to submit it again."
                )
            await self.halt.sleep(retry.wait_after(outcome))
        return outcome[0]

    def _answer(self, result: BatchResult) -> Reply:
        applied = self.stored.applied.get(result.custom_id, {})
        try:
            response = self.hosted.model.batch_decode(result, BatchRequest(custom_id=result.custom_id, messages=[]))
        except Exception as error:
            return self.hosted.recover(error, applied)
        return self.hosted.read(response, applied)

    def _read(self, digest: str, result: BatchResult | None) -> Reply | Failure:
        if result is None:
            return Failure("down", "the batch ended without this call")
        try:
            answer = self._answer(result)
        except Failure as failure:
            failure.lost = result.status == "succeeded" or (result.status == "errored" and failure.lost)
            return failure
        seconds = max(0.0, (datetime.now(UTC) - self.stored.batch.created_at).total_seconds())
        return priced(self.stored.spec, answer, seconds, self.stored.worst[digest], self.access.prices, batch=True)
