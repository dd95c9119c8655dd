"""An optional rule set: its settings, actions, figures and briefing, joined to the game through a few hooks."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from agirace.validation import Form

if TYPE_CHECKING:
    from agirace.rules.actions import Action
    from agirace.rules.decision import Decision
    from agirace.rules.records import YearRecord
    from agirace.rules.rulebook import Rules
    from agirace.rules.sentences import Sentences
    from agirace.rules.state import Figure, Lab, State
    from agirace.rules.views import LabView, MacroView
    from agirace.rules.year import Year


class Measure(NamedTuple):
    """A number for one lab from a game's years, or None. Measures that share a `read` get a dict by name from it."""

    name: str
    meaning: str
    read: Callable[[Sequence[YearRecord], str], float | dict[str, float | None] | None]
    low: float = -inf
    high: float = inf
    mechanic: str = ""


class Table(NamedTuple):
    """A table that `export` writes. `rows` gives dicts from a game's years, each with its `year`."""

    name: str
    columns: str  # as in "lab amount:f round:i found:b": text, a float, an integer and a truth value
    rows: Callable[[Sequence[YearRecord]], Iterable[dict[str, Any]]]


class Objective(NamedTuple):
    """An outcome that a search for shocks can aim at."""

    harm: int  # the sign of a damaging effect
    meaning: str
    digits: int
    needs: str = ""  # the mechanic without which there is no such outcome


class MechanicSettings(Form):
    enabled: bool = Field(False, description="Whether this mechanic is in play.")


class Mechanic[S: MechanicSettings]:
    """One instance serves many games, so all that changes lives in `state.mechanics[name]` or an entity's `extra`."""

    name: ClassVar[str]
    Settings: ClassVar[type[MechanicSettings]] = MechanicSettings
    actions: ClassVar[tuple[type[Action], ...]] = ()
    decisions: ClassVar[tuple[type[Decision[Any]], ...]] = ()
    lab_figures: ClassVar[dict[str, Figure]] = {}
    nation_figures: ClassVar[dict[str, Figure]] = {}
    world_figures: ClassVar[tuple[str, ...]] = ()  # what it puts in `record.figures`
    measures: ClassVar[tuple[Measure, ...]] = ()  # read from every game, with or without the mechanic
    tables: ClassVar[tuple[Table, ...]] = ()  # likewise
    objectives: ClassVar[dict[str, Objective]] = {}
    page: ClassVar[Path | None] = None  # Jinja macros that pages call: aim, stats, scoring and section
    note_styles: ClassVar[dict[str, Literal["routine", "bad", "ending"]]] = {}  # by kind of note
    shows_estimates: ClassVar[bool] = False  # of rivals' figures, in place of the truth

    def __init__(self, rules: Rules, settings: S) -> None:
        self.rules, self.settings = rules, settings

    @classmethod
    def settings_in(cls, rules: Rules) -> S:
        settings: S = getattr(rules.settings, cls.name)
        return settings

    def offered_actions(self) -> tuple[type[Action], ...]:
        """Those of its actions that make sense under the other settings."""
        return self.actions

    def actors(self) -> Iterable[str]:
        """The ids of the seats that it adds, such as a regulator's or the nations'."""
        return ()

    def concealed(self) -> Iterable[str]:
        """The figures of a lab that its rivals cannot look up, even in the world's starting values."""
        return ()

    def restate(self, sentences: Sentences) -> None:
        """Rewrite each sentence of the classic rules that its hooks make untrue."""

    def briefing(self) -> str:
        """Its rules, for the labs, written from the settings."""
        return ""

    def start(self, state: State) -> Any:
        """Add its figures to `state`, and return its own first data. A fork can start it in any year."""
        return {}

    def open_year(self, year: Year) -> None:
        """After growth and before events."""

    def after_events(self, year: Year) -> None:
        """After the events and before anyone decides."""

    def after_actions(self, year: Year) -> None:
        """After every action has landed and before income."""

    def close_year(self, year: Year) -> None:
        """After the juries and before scoring."""

    def filter_view(self, year: Year, view: LabView) -> None:
        """Add to or hide from what one lab sees. The view's parts are shared: replace them, never change them."""

    def filter_views(self, year: Year, views: dict[str, LabView]) -> None:
        """The same for all labs at once, where they share work."""
        for view in views.values():
            self.filter_view(year, view)

    def known_data(self, view: LabView) -> Any:
        """As much of `state.mechanics[name]` as this lab knows, from which its legal moves are worked out."""

    def cautions(self, view: LabView, actions: list[Action]) -> list[str]:
        """What a person should know about a legal plan before they send it, from their view alone."""
        return []

    def brief_grand_jury(self, record: YearRecord) -> list[str]:
        """What the labs had bound themselves to, by which that year's conduct is judged."""
        return []

    def brief_macro_jury(self, year: Year, view: MacroView) -> None:
        """Put motions before one nation's MacroJury."""

    def usable_compute(self, state: State, lab: Lab, compute: float) -> float:
        return compute

    def income(self, state: State, lab: Lab, income: float) -> float:
        return income

    def formula(self, state: State, lab: Lab, formula: float) -> float:
        return formula

    def counted_alignment(self, year: Year, lab: Lab, alignment: float) -> float:
        """The Alignment Score as it enters the overall score."""
        return alignment


_KNOWN: dict[str, type[Mechanic[Any]]] = {}
OWN_MEASURES: dict[str, Measure] = {}  # those of no mechanic


def register[M: type[Mechanic[Any]]](mechanic: M) -> M:
    """Make a mechanic known, so that the setting `NAME.enabled` switches it on."""
    _KNOWN[mechanic.name] = mechanic
    return mechanic


def known_mechanics() -> tuple[type[Mechanic[Any]], ...]:
    return tuple(_KNOWN.values())


def world_figures() -> list[str]:
    return [name for mechanic in _KNOWN.values() for name in mechanic.world_figures]


def register_measure(measure: Measure) -> Measure:
    """Make it an outcome of studies, and a row of audits, reports and exports."""
    OWN_MEASURES[measure.name] = measure
    return measure


def known_measures() -> list[Measure]:
    load_plugins()
    brought = [each._replace(mechanic=name) for name, mechanic in _KNOWN.items() for each in mechanic.measures]
    return [*brought, *OWN_MEASURES.values()]


@cache
def load_plugins() -> None:
    """Register the mechanics and measures that installed packages offer under the entry point `agirace.mechanics`."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="agirace.mechanics"):
        register_measure(found) if isinstance(found := entry.load(), Measure) else register(found)
