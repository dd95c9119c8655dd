"""What earlier sittings count for against a budget, and the gateway that goes on from there."""

from collections.abc import Iterable
from contextlib import suppress
from math import fsum
from pathlib import Path
from typing import NamedTuple

from agirace.errors import BadInput
from agirace.game.entries import Call
from agirace.game.journal import STUDY_FILE
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.ledger import Ledger
from agirace.models.calls import Access
from agirace.models.gateway import Gateway
from agirace.models.prices import price
from agirace.runs.estimate import estimate, planned_calls
from agirace.seats.seating import models_in


class Bill(NamedTuple):
    model: str
    input_tokens: int
    output_tokens: int
    usd: float | None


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


def open_ledger(folder: Path, spent: float) -> Ledger:
    ledger = Ledger(folder)
    if spent:
        with suppress(OSError), ledger.editing():  # a ledger that cannot be written stops the first call
            ledger.count_stored(spent)
    return ledger


def open_gateway(access: Access, folder: Path, spent: float, most: float | None) -> Gateway:
    """`spent` is what the folder's stored calls cost, and `most` the estimate's bound on the work that is left."""
    ledger = open_ledger(folder, spent)
    bound = None if most is None else ledger.committed + most
    return Gateway(access, ledger, bound=bound, batch_dir=folder / "batches")


def gateway_for(run: Run, access: Access) -> Gateway:
    most = estimate(planned_calls(run.setup, run.years), access)["usd_high"] if is_priced(run.setup, access) else None
    return open_gateway(access, paying_folder(run.directory), spent_on(run.own_calls, access), most)


def is_priced(setup: Setup, access: Access) -> bool:
    return all(price(spec, 1, 1, stated=access.prices) is not None for spec in models_in(setup.cast))
