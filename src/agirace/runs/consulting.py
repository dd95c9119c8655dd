"""Ask models about something other than a game's next step, with a run's care: no paid call is made twice or lost."""

from collections.abc import Awaitable, Callable, Collection
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from agirace.game.journal import Journal
from agirace.game.journal_file import has_journal
from agirace.game.results import doubtful, totals
from agirace.game.run import SIDE_CALLS
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.gateway import Gateway
from agirace.models.keys import check_ready
from agirace.rules.records import NoAnswer
from agirace.rules.settings import Replies
from agirace.runs.job import Job
from agirace.runs.spending import open_gateway, spent_on
from agirace.runs.waiting import wait_for
from agirace.saving import inside
from agirace.seats.model import ModelSeat
from agirace.seats.prompting import Prompt


class Consultant:
    def __init__(self, gateway: Gateway, journal: Journal, settings: Replies) -> None:
        self._gateway, self._journal, self._settings = gateway, journal, settings

    async def ask[T](self, spec: str, label: str, prompt: Prompt, read: Callable[[str], T]) -> T | NoAnswer:
        """`read` raises Unreadable to have the model asked again. Give each sample of one prompt its own `label`."""
        key = f"{label}/{sha256(msgspec.json.encode([spec, prompt])).hexdigest()[:16]}"
        return await ModelSeat(spec, Job(self._gateway, self._journal)).consult(key, prompt, self._settings, read)


def consult[T](
    stem: Path,
    setup: Setup,
    access: Access,
    specs: Collection[str],
    work: Callable[[Consultant], Awaitable[T]],
    most: float | None = None,
) -> tuple[T, dict[str, Any]]:
    """Do `work`, keeping its calls in the folder STEM.calls. Returns its result and `specs`' usage; raises Paused.

    Doing the same work again, as after a pause, reuses every stored call. `work` must let all of its calls end
    before it raises, as `gather_all` does.
    """
    check_ready(specs, access)
    folder = inside(stem.parent, stem.name + SIDE_CALLS)
    with Journal.reopen(folder) if has_journal(folder) else Journal.create(folder, setup) as journal:
        gateway = open_gateway(access, folder, spent_on(journal.run.calls, access), most)

        async def connected() -> T:
            async with gateway:
                return await work(Consultant(gateway, journal, setup.rules.settings.replies))

        result, calls = wait_for(connected(), gateway.stop), journal.run.calls
        return result, totals([call for call in calls if call.model in specs]) | doubtful(folder)
