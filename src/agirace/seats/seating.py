"""The kinds of seat, and from a cast's specs to seats."""

import re
from collections.abc import Awaitable, Mapping
from typing import TYPE_CHECKING, ClassVar

from agirace.errors import BadInput, suggest
from agirace.game import questions
from agirace.game.questions import Question
from agirace.game.setup import OTHER_SCRIPT, Cast, Setup
from agirace.models.specs import PROVIDERS, split_spec
from agirace.rules.records import Answer
from agirace.rules.world import World
from agirace.seats.guarding import Guarded
from agirace.seats.scripted import SCRIPTS, Script
from agirace.validation import plain

if TYPE_CHECKING:
    from agirace.runs.job import Job

HUMAN = "human"


class Seat:
    """A kind of seat, cast as `KIND` or `KIND:NAME`. Each seat of a game has an instance of its own."""

    kind: ClassVar[str]
    label: ClassVar[str] = "agent"  # what results call it
    waits: ClassVar[bool] = False  # whether `answer` is a coroutine function

    def __init__(self, spec: str, setup: Setup, job: Job | None) -> None:
        self.spec, self.job = spec, job

    @classmethod
    def check(cls, name: str, actor: str) -> str:
        """NAME in its usual spelling. `actor` is lab, juror or other."""
        return name

    @classmethod
    def seat(cls, spec: str, actor: str, setup: Setup, job: Job | None) -> questions.Seat:
        return Guarded.of(cls(spec, setup, job))

    def answer(self, question: Question) -> Answer | Awaitable[Answer]:
        raise BadInput(f"A seat filled by '{self.spec}' cannot be played here.")


SEAT_KINDS: dict[str, type[Seat]] = {}


def register_seat[S: type[Seat]](kind: S) -> S:
    SEAT_KINDS[kind.kind] = kind
    return kind


@register_seat
class _Scripted(Seat):
    kind = label = "scripted"

    @classmethod
    def check(cls, name: str, actor: str) -> str:
        scripts = SCRIPTS[actor]
        if (name := plain(name) or next(iter(scripts))) not in scripts:
            whose = "this seat" if actor == "other" else f"a {actor}"
            raise BadInput(f"'scripted:{name[:80]}' is not a script for {whose}. {suggest(name, scripts)}")
        return name

    @classmethod
    def seat(cls, spec: str, actor: str, setup: Setup, job: Job | None) -> questions.Seat:
        script = SCRIPTS[actor][cls.check(spec.partition(":")[2], actor)]
        return script(spec, setup.seed) if script.is_built_in() else Guarded.of(script(spec, setup.seed), spec)


@register_seat
class _Person(Seat):
    """The web app gives these seats itself."""

    kind, label = HUMAN, "person"


@register_seat
class _Imported(Seat):
    kind, label = "recorded", "imported"

    @classmethod
    def check(cls, name: str, actor: str) -> str:
        raise BadInput("A recorded: seat comes only from `agirace import`. Name a model or a script.")


def check_spec(spec: str, actor: str = "lab") -> str:
    """The spec in its usual spelling."""
    prefix, _, name = spec.partition(":")
    if not (kind := SEAT_KINDS.get(plain(prefix))):
        return ":".join(split_spec(spec))
    return f"{kind.kind}:{kind.check(name.strip(), actor)}".removesuffix(":")


def is_model(spec: str) -> bool:
    return spec.partition(":")[0] in PROVIDERS


def label_of(spec: str) -> str:
    """What fills a seat: a model, scripted, a person, imported, or a plug-in's own label."""
    return "model" if is_model(spec) else SEAT_KINDS.get(spec.partition(":")[0], Seat).label


def models_in(cast: Cast) -> list[str]:
    return [spec for spec in dict.fromkeys(cast.seats.values()) if is_model(spec)]


def maker_of(spec: str, world: World) -> str | None:
    """The lab whose name or alias is in the model's name or, failing that, is its provider."""
    provider, _, model = spec.partition(":")
    for name in [*re.findall(r"[^\W\d_]+", model), provider] if is_model(spec) else []:
        if lab := world.lab_names.find(name):
            return lab
    return None


def seats_for(
    setup: Setup, job: Job | None = None, given: Mapping[str, questions.Seat] | None = None
) -> dict[str, questions.Seat]:
    """Every seat of a game. Models need the job; people must be among the `given` seats."""
    cast, seats = setup.cast, dict(given or {})
    others = dict.fromkeys(setup.rules.actors, OTHER_SCRIPT) | cast.others
    for actor, specs in (("lab", cast.labs), ("juror", cast.juror_seats), ("other", others)):
        built_in: dict[str, questions.Seat] = {}  # these keep no state, and a panel shares the work of reading
        for seat, spec in specs.items():
            if seat not in seats:
                seats[seat] = built_in.get(spec) or _seat(spec, actor, setup, job)
                if isinstance(seats[seat], Script):
                    built_in[spec] = seats[seat]
    return seats


def _seat(spec: str, actor: str, setup: Setup, job: Job | None) -> questions.Seat:
    if kind := SEAT_KINDS.get(spec.partition(":")[0]):
        return kind.seat(spec, actor, setup, job)
    if not (job and is_model(spec)):
        raise BadInput(f"A seat filled by '{spec}' cannot be played here. Import what provides it, or recast it.")
    from agirace.seats.model import ModelSeat

    return ModelSeat(spec, job)
