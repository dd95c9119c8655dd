"""The scenario file: events, and the figures that they shift."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from agirace.dates import NEVER, check_calendar, date, iso, read_step, unit
from agirace.errors import BadInput, suggest
from agirace.files import unique_keys, unspelt
from agirace.rules.names import Names
from agirace.rules.rulebook import Rules
from agirace.rules.world import Fraction, check_fraction
from agirace.validation import Form, Number, Whole, plain

MAX_EVENTS = 2000
EVERYONE, TRIGGER = "all", "trigger"
ANY_LAB, ANY_NATION = "any_lab", "any_nation"
COMPUTE_SHARE = "compute_share"
_FRACTIONS = ("supply_chain_robustness", "labs_share", COMPUTE_SHARE)


def _lift_values(shifts: Any) -> Any:
    """Axes may stand under `values`, as they do in a world file."""
    if not isinstance(shifts, dict):
        return {} if shifts is None else shifts
    pairs: list[tuple[str, Any]] = []
    for key, value in shifts.items():
        pairs += value.items() if plain(str(key)) == "values" and isinstance(value, dict) else [(key, value)]
    return unique_keys((plain(str(key)), value) for key, value in pairs)


Shifts = dict[str, Annotated[dict[str, Annotated[Number, Field(ge=-1e9, le=1e9)]], BeforeValidator(_lift_values)]]


Step = Annotated[Whole, Field(ge=0, lt=NEVER), BeforeValidator(read_step), PlainSerializer(iso)]


class Condition(Form):
    figure: str = Field(description="Any figure or value axis, or `compute_share`.")
    of: str = Field(ANY_LAB, description="A lab, a nation, `any_lab` or `any_nation`.")
    at_least: Number | None = None
    at_most: Number | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("needs `at_least` or `at_most`.")
        return self


class Event(Form):
    """Fires in `year`. With `chance` or `when` it may fire in any year from `year` to `until`."""

    year: Step = Field(description="In a monthly world, a month such as 2026-11.")
    name: str = Field(min_length=1, max_length=200)
    description: str = ""
    nations: Shifts = {}
    labs: Shifts = {}
    blocs: Shifts = {}
    chance: Fraction | None = Field(None, description="Its chance in each year, drawn from the seed.")
    when: Condition | None = None
    until: Step | None = None
    repeats: bool = Field(False, description="Whether it can fire in more than one year.")
    source: str = Field("", description="What the event rests on. Players never see it.")

    @property
    def last_year(self) -> int:
        if self.until is not None:
            return self.until
        return self.year if self.chance is None and self.when is None and not self.repeats else NEVER

    @model_validator(mode="after")
    def _years_in_order(self) -> Self:
        if self.last_year < self.year:
            raise ValueError(f"`until` is before `year`. Make it {iso(self.year)} or later.")
        return self


class Scenario(Form):
    name: str = Field("custom", max_length=200)
    description: str = ""
    events: list[Event] = Field([], max_length=MAX_EVENTS)
    settings: Annotated[dict[str, Any], AfterValidator(unspelt)] = {}

    def resolved(self, rules: Rules, source: str) -> Scenario:
        """The same scenario with ids in place of names, checked against the world."""
        events = []
        for number, event in enumerate(self.events):
            try:
                events.append(_resolve_event(event, rules))
                if event.last_year > event.year and [each.name for each in self.events].count(event.name) > 1:
                    raise BadInput("an event that can fire in several years needs a name of its own.", "name")
            except BadInput as error:
                raise error.within("events", number, source=source) from None
        return self.model_copy(update={"events": events})

    def warnings(self, first_year: int, last_year: int) -> list[str]:
        return [
            f"The event '{event.name}' ({date(event.year)}) is outside the {unit(first_year)}s played, "
            f"{date(first_year)} to {date(last_year)}."
            for event in self.events
            if event.year > last_year or event.last_year < first_year
        ]


def _resolve_event(event: Event, rules: Rules) -> Event:
    world, when = rules.world, event.when and _resolve_condition(event.when, rules)
    for step in (event.year, event.until or event.year):
        try:
            check_calendar(step, world.first_step)
        except ValueError as error:
            raise ValueError(f"year: {error}") from None
    trigger_kind = when and ("labs" if when.of == ANY_LAB or when.of in world.labs else "nations")
    update: dict[str, Any] = {"when": when}
    for kind, names, figures in (
        ("labs", world.lab_names, [*rules.lab_figures]),
        ("nations", world.nation_names, [*rules.nation_figures]),
        ("blocs", world.bloc_names, []),
    ):
        special = (EVERYONE, TRIGGER) if kind == trigger_kind else (EVERYONE,)
        try:
            update[kind] = unique_keys(
                (plain(name) if plain(name) in special else names.resolve(name), _checked(name, shifts, figures, rules))
                for name, shifts in getattr(event, kind).items()
            )
        except ValueError as error:
            raise BadInput(str(error), kind) from None
    return event.model_copy(update=update)


def _checked(name: str, shifts: dict[str, float], figures: list[str], rules: Rules) -> dict[str, float]:
    known = [*figures, *rules.world.axes]
    for figure, amount in shifts.items():
        try:
            if figure not in known:
                raise ValueError(f"is not a figure here. {suggest(figure, known)}")
            if figure in _FRACTIONS:
                check_fraction(amount)
            if figure in rules.world.axes and not amount.is_integer():
                raise ValueError(f"values move by whole numbers, not {amount:g}.")
        except ValueError as error:
            raise ValueError(f"{name}.{figure[:80]}: {error}") from None
    return shifts


def _resolve_condition(when: Condition, rules: Rules) -> Condition:
    world, figure = rules.world, plain(when.figure)
    anyone = Names(
        "lab or nation", {ANY_LAB: [], ANY_NATION: []} | world.lab_names.aliases | world.nation_names.aliases
    )
    try:
        subject = anyone.resolve(when.of)
        figures = rules.lab_figures if subject == ANY_LAB or subject in world.labs else rules.nation_figures
        for bound in (when.at_least, when.at_most):
            _checked(subject, {figure: bound or 0.0}, [*figures, COMPUTE_SHARE], rules)
    except ValueError as error:
        raise BadInput(str(error), "when") from None
    return when.model_copy(update={"of": subject, "figure": figure})
