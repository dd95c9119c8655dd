"""The verb `equilibrium`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from agirace.equilibria.request import EquilibriumOptions, Request, RequestForm
from agirace.errors import BadInput, require_extra
from agirace.game.bundles import opened
from agirace.game.run import Run
from agirace.mechanics.contracts import Contracts
from agirace.runs.configure import configure
from agirace.runs.options import COMMAND_LINE, Layer, LengthOptions, ScenarioOption
from agirace.seats.scripted import LAB_SCRIPTS
from agirace.verbs import Argument, Option, Place, options_in, verb

if TYPE_CHECKING:
    from agirace.reports.figure import Chart

_OF_GAME = options_in(ScenarioOption) | options_in(LengthOptions)
NOTE = (
    "Scripted strategies under designed rules: properties of a model, not findings about language models or the world."
)


@dataclass(repr=False)
class Equilibria:
    data: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.data

    def figure(self) -> Chart:
        """Where cooperation holds. It shows itself in a notebook."""
        _require_sweep(bool(self.data.get("cooperation")))
        from agirace.equilibria.describing import cooperation_figure

        return cooperation_figure(self.data)

    def __repr__(self) -> str:
        return f"<Equilibria of {self.data.get('directory') or self.data['world']}, scripted>"


@verb
def equilibrium(
    directory: Annotated[
        Place | Run | None, Argument("[DIR]", "A stored game, to see what each lab left on the table.")
    ] = None,
    *,
    chart: Annotated[
        Place | None, Option("FILE", "Save the chart of where cooperation holds, as .svg, .pdf or .png.")
    ] = None,
    **options: Unpack[EquilibriumOptions],
) -> Equilibria:
    """Play strategies against each other or, given a stored game, in each lab's place."""
    require_extra("analysis")
    given = {name: value for name, value in options.items() if value is not None}
    game = {name: given.pop(name) for name in [*given] if name in _OF_GAME}
    request = RequestForm.read(given, COMMAND_LINE)
    label = {"scripted": True, "note": NOTE}
    if directory is None:
        return _among_strategies(game, request, Path(chart).expanduser() if chart else None, label)
    if unused := [*game, *(["chart"] if chart else []), *sorted(request.model_fields_set - {"strategies", "workers"})]:
        raise BadInput(f"--{unused[0]} does not apply to a stored game, which is replayed as it was. Leave it out.")
    from agirace.equilibria.hindsight import hindsight

    run = directory if isinstance(directory, Run) else Run.open(opened(directory))
    return Equilibria(label | hindsight(run, request.strategies or list(LAB_SCRIPTS), request.workers))


def _among_strategies(game: dict[str, Any], request: Request, chart: Path | None, label: dict[str, Any]) -> Equilibria:
    from agirace.equilibria.tournament import CHEAT, KEEP, tournament

    setup, _ = configure([Layer.of(game)])
    contracts = Contracts.settings_in(setup.rules).enabled
    strategies = request.strategies or ["idle", "race", "restrain", "reciprocate", *[KEEP, CHEAT] * contracts]
    if len(strategies) < 2:
        raise BadInput("--strategy: name at least two, as in --strategy race,restrain.")
    sweep = contracts and {KEEP, CHEAT} <= {*strategies}
    if chart:
        _require_sweep(sweep)
        if chart.suffix.lower() not in (".svg", ".pdf", ".png") or not chart.parent.is_dir() or chart.exists():
            raise BadInput(f"--chart: {chart} must be a new .svg, .pdf or .png file in a folder that exists.")
    found = Equilibria(label | tournament(setup, request, strategies, sweep=sweep))
    if chart:
        try:
            found.figure().save(chart)
        except OSError as error:
            raise BadInput(f"--chart: {chart} cannot be written ({error.strerror}). Choose another place.") from None
    return found


def _require_sweep(swept: bool) -> None:
    require_extra("report")
    if not swept:
        raise BadInput("The chart needs contracts and the strategies keep and cheat. Try --world extended.")
