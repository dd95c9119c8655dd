"""The spending cap. A call's worst case is on disk before it is sent, and stays there until its bill is known."""

import asyncio
from collections import deque

from agirace.errors import OverBudget
from agirace.ledger import Ledger
from agirace.models.halt import Halt, granted


class Budget:
    """`cap` is the user's. Without one, `bound` holds the work to the most that its estimate said."""

    def __init__(self, ledger: Ledger, cap: float | None, bound: float | None, halt: Halt) -> None:
        self.ledger = ledger
        self.reached: OverBudget | None = None
        self._cap, self._limit, self._halt = cap, bound if cap is None else cap, halt
        self._live: set[str] = set()  # holds that will yet be settled here, and so may make room
        self._queue: deque[tuple[str, float, asyncio.Future[None]]] = deque()
        self._scheduled = False

    async def reserve(self, call: str, usd: float) -> None:
        """Wait, in turn, until this much fits. Pauses only when no other call is left to free some."""
        if not usd:
            return
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.append((call, usd, turn))
        self._serve_soon()
        try:
            await self._halt.wait(turn)
            self._halt.check()
        except BaseException:
            if granted(turn):
                self.settle(call, 0)
            raise

    def hold(self, call: str, usd: float) -> None:
        """Count money that is already committed, whether or not it fits."""
        self._live.add(call)
        self.ledger.enter(call, held=usd)

    def settle(self, call: str, cost: float | None) -> None:
        """End a hold. With a cost of None the bill is unknown, so all that was held goes on counting."""
        if cost or call in self._live or call in self.ledger.holds:
            self._live.discard(call)
            if cost is not None:
                self.ledger.enter(call, paid=cost)
            self._serve_soon()

    def _serve_soon(self) -> None:
        """All that happens in one turn of the event loop takes one write."""
        if not self._scheduled:
            self._scheduled = True
            asyncio.get_running_loop().call_soon(self._serve_if_scheduled)

    def _serve_if_scheduled(self) -> None:
        if self._scheduled:
            self.write()

    def write(self) -> None:
        """Store the ledger, with the holds of the waiting calls that now fit, and only then let those go."""
        self._scheduled, admitted = False, []
        try:
            with self.ledger.editing(durable=self._cap is not None):
                while self._queue and not self._halt.reason:
                    call, usd, turn = self._queue[0]
                    if not turn.done():
                        if self._limit is not None and self.ledger.committed + usd > self._limit:
                            break
                        self.hold(call, usd)
                        admitted.append(turn)
                    self._queue.popleft()
        except OSError as error:
            self._halt.set(f"The account of spending cannot be written ({error.strerror}). Fix that, then resume.")
            return
        for turn in admitted:
            turn.set_result(None)
        if self._queue and not (self._live or self._halt.reason):
            self.reached = self._shortfall(self._queue[0][1])
            self._halt.set(str(self.reached))

    def close(self) -> None:
        self._serve_if_scheduled()

    def _shortfall(self, usd: float) -> OverBudget:
        ledger = self.ledger
        doubtful = f", ${ledger.held:.4f} more is possibly billed" if ledger.held else ""
        figures = f"${ledger.paid:.4f} is spent{doubtful}, and the next call could cost ${usd:.4f}"
        if self._cap is None:
            return OverBudget(
                f"The most that the estimate allowed is reached: {figures}.", "Resume to go on, or give a --budget."
            )
        return OverBudget(f"The budget of ${self._cap:g} is reached: {figures}.", "Resume with a higher --budget.")
