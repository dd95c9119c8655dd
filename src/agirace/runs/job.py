"""A job is any work that spends or resumes: a run, a study, a new jury, a search, a draft, a web room.

    with Job.hold(folder) as job:
        job.connect(access, stored_calls, estimate["usd_high"])
        answer = job.wait(job.within(journal).ask(model, key, prompt, read))

Every reply is stored under its key before it is read, so doing the same work again pays only for what is missing.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import asdict
from hashlib import sha256
from math import fsum
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from agirace.errors import BadInput, Paused
from agirace.game.entries import Call, Withdrawn
from agirace.game.journal import STUDY_FILE, Journal, lock, now
from agirace.ledger import Ledger
from agirace.models.calls import Access, Reply, Request
from agirace.models.gateway import Gateway
from agirace.models.options import not_applied
from agirace.models.prices import price
from agirace.models.specs import same_model
from agirace.rules.records import NoAnswer
from agirace.rules.settings import Replies
from agirace.runs.waiting import INTERRUPTED, wait_for
from agirace.seats.model import unanswered
from agirace.seats.prompting import Prompt
from agirace.seats.reply_json import Unreadable

_MOST_MISSED = 20  # questions, by a model that has answered none, before its other questions go unsent


class Bill(NamedTuple):
    model: str
    input_tokens: int
    output_tokens: int
    usd: float | None


class Job:
    """`Job(folder)` draws on the ledger of a folder that is already held, as a study's shards do."""

    journal: Journal  # where `ask` stores its calls

    def __init__(self, folder: Path) -> None:
        self.folder, self.access, self.gateway = folder, Access(), Gateway(Access())
        self.bound: float | None = None  # on the ledger's total, where no budget is given
        self.pause_reason: str | None = None  # why `wait` ended early
        self.closing = ExitStack()
        self.shared: dict[Hashable, Any] = {}  # see `once`
        self.answered: set[str] = set()  # the models that have given a usable reply
        self.missed: dict[str, str] = {}  # key: model, in this journal

    @classmethod
    def hold(cls, folder: Path) -> Self:
        """Make the folder if need be, and lock it until the job is closed."""
        job = cls(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            job.closing.callback(lock(folder).release)
        except OSError as error:
            raise BadInput(f"{folder}: cannot be written ({error.strerror}). Choose another --out.") from None
        return job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.close()

    def within(self, journal: Journal) -> Self:
        """The same job, with one budget and one gateway, storing its calls in this journal."""
        part = copy(self)
        part.journal, part.missed = journal, {}
        return part

    def connect(self, access: Access, stored: Iterable[Call | Bill] = (), most: float | None = None) -> Self:
        """Take a new gateway. `stored` count against the budget, and `most` bounds the cost of the work left."""
        ledger = Ledger(self.folder)
        if spent := spent_on(stored, access):
            with suppress(OSError), ledger.editing():  # a ledger that cannot be written stops the first call
                ledger.count_stored(spent)
        self.access, self.bound = access, self.bound if most is None else ledger.committed + most
        self.gateway = Gateway(access, ledger, bound=self.bound, batch_dir=self.folder / "batches")
        return self

    def wait[T](self, work: Awaitable[T], stop: Callable[[str], int] | None = None) -> T:
        """Do the work from ordinary code. Ctrl-C calls `stop`, or else stops the gateway, and awaits live calls."""

        async def connected() -> T:
            async with self.gateway:
                return await work

        try:
            return wait_for(connected(), stop or self.gateway.stop)
        except (Paused, KeyboardInterrupt) as stopped:
            self.pause_reason = str(stopped) or INTERRUPTED
            raise

    async def ask[T](
        self, model: str, key: str, prompt: Prompt, read: Callable[[str], T], settings: Replies | None = None
    ) -> T | NoAnswer:
        """What `read` makes of the reply under `key`. It raises Unreadable to have the model asked again."""
        settings = settings or self.journal.run.setup.rules.settings.replies
        recorded, problem, cut_offs, refused = iter(self.calls(model, key)), None, 0, False
        for _ in range(settings.retries + 1):
            call = next(recorded, None) or await self._call(model, key, prompt, settings, problem, cut_offs)
            cut_offs += call.finish == "cut_off"
            if refused := call.finish == "refused":
                problem = "The model declined to answer."
                break
            try:
                if call.finish == "cut_off":
                    raise Unreadable("The reply was cut off at the output limit. Be briefer.")
                answer = read(call.reply)
            except Unreadable as error:
                problem = str(error)
            else:
                self.answered.add(model)
                return answer
        self.missed[key] = model
        return NoAnswer("", model, problem or "", "refused" if refused else "unreadable")

    async def sample[T](
        self, model: str, label: str, prompt: Prompt, read: Callable[[str], T], settings: Replies | None = None
    ) -> T | NoAnswer:
        """Ask outside a game, under a key made from the prompt. Give each sample of one prompt its own `label`."""
        key = f"{label}/{sha256(msgspec.json.encode([model, prompt])).hexdigest()[:16]}"
        answer = await self.once(key, lambda: self.ask(model, key, prompt, read, settings))
        if isinstance(answer, NoAnswer) and len(self.missed) >= _MOST_MISSED:
            self.require_answers(_MOST_MISSED)
        return answer

    async def once[T](self, name: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """All who ask under one name share the result, and only the first pays."""
        if name not in self.shared:
            self.shared[name] = asyncio.ensure_future(work())
        result: T = await found if isinstance(found := self.shared[name], asyncio.Future) else found
        return result

    def require_answers(self, least: int = 1) -> None:
        """Pause if `least` questions here were missed by models that have answered none. They are asked afresh."""
        silent = {key: model for key, model in self.missed.items() if model not in self.answered}
        if len(silent) >= least and not self.journal.run.setup.rules.settings.replies.allow_missing:
            model = min(silent.values())
            calls = [stored for key in silent if (stored := self.calls(model, key))]  # none, if another game paid
            paused = unanswered(model, calls, "all that it was asked")
            self.journal.append(Withdrawn([*silent]))
            self.gateway.stop(str(paused))
            raise paused

    def calls(self, model: str, key: str) -> list[Call]:
        """The stored calls under a key, since it was last withdrawn."""
        run = self.journal.run
        return [c for c in run.calls_by_key.get(key, [])[run.withdrawn_calls.get(key, 0) :] if c.model == model]

    async def _call(
        self, model: str, key: str, prompt: Prompt, settings: Replies, problem: str | None, cut_offs: int
    ) -> Call:
        run = self.journal.run
        request = Request(
            model,
            f"{run.header.id}/{key}/{len(run.calls_by_key.get(key, ()))}",
            prompt.system,
            prompt.text + (f"\n\nYour last reply could not be used. {problem} Reply again." if problem else ""),
            prompt.schema_name,
            prompt.schema,
            settings.output_cap(cut_offs),
            settings.temperature,
            settings.thinking,
        )

        def store(reply: Reply) -> None:
            fields = asdict(reply)
            del fields["cache_write_tokens"]
            fields["renamed"] = not same_model(model, reply.reported_model)
            fields.update(reply=fields.pop("text"), not_applied=not_applied(request, reply.applied))
            self.journal.append(
                Call(key, model, now(), request.system, request.prompt, request.schema, problem, **fields)
            )

        await self.gateway.call(request, store)
        return run.calls_by_key[key][-1]


def spent_on(calls: Iterable[Call | Bill], access: Access) -> float:
    """A call that had no price when it was made takes the one that is known now."""

    def cost(call: Call | Bill) -> float:
        usd = call.usd
        if usd is None and access.budget is not None:
            usd = price(call.model, call.input_tokens, call.output_tokens, stated=access.prices)
            if usd is None:
                raise BadInput(
                    f"--budget cannot be kept, because the price of the stored calls to {call.model} is unknown. "
                    "State it under `prices` in a cast file, as 0 if they were free, or leave out --budget."
                )
        return usd or 0.0

    return fsum(map(cost, calls))


def paying_folder(directory: Path) -> Path:
    """The folder whose ledger a run draws on: its study's, if it is one of a study's games."""
    above = directory.resolve().parent
    return above.parent if above.name == "games" and (above.parent / STUDY_FILE).is_file() else directory
