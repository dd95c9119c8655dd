"""What a decision is: who is asked, what they see, the reply's model and its template."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from agirace.rules.records import Answer, Decided
from agirace.rules.shapes import Choices, Key, Keys, Reply, Score

if TYPE_CHECKING:
    from agirace.rules.views import LabView, PublicView
    from agirace.rules.year import Year

__all__ = ["Choices", "Decision", "Key", "Keys", "Reply", "Score"]

type Moment = Literal["before_moves", "with_moves", "after_moves"]


class Decision[R: Reply]:
    """One instance serves many games. A mechanic lists its own in `decisions`, and they are asked every year."""

    name: ClassVar[str]
    Reply: ClassVar[type[Reply]]
    when: ClassVar[Moment] = "with_moves"  # with the moves it is asked unseen by the labs, and applied after them
    system: ClassVar[str] = ""  # Jinja, from `rules` and `settings` alone, so that providers can cache it
    prompt: ClassVar[str] = ""  # Jinja, from `view`, `rules`, `seat` and `memory`
    remembered: ClassVar[tuple[str, ...]] = ()  # fields of the reply that go into the seat's memory
    template: ClassVar[str | None] = None  # in place of those two texts: the name of a built-in template and page
    outside: ClassVar[bool] = False  # of the game: put to models only, and stored, but never applied or remembered
    revisable: ClassVar[bool] = False  # whether `jury.revisions` can have it put again

    def asked(self, year: Year) -> Iterable[str]:
        """The seats to put it to this year: labs, jurors or a mechanic's own actors."""
        raise NotImplementedError

    def view(self, year: Year, seat: str, seen: LabView | PublicView) -> Any:
        """What that seat sees: a msgspec struct with `rules` and `year`. `seen` is a lab's view, or the public's."""
        return seen

    def check(self, view: Any, reply: R) -> str | None:
        """Why the reply cannot be used, if it cannot. A model is then asked again, and a person sees the reason."""
        return None

    def default(self, view: Any) -> R:
        """What a script replies."""
        raise NotImplementedError

    def apply(self, year: Year, seat: str, reply: R) -> None:
        """The effect. A seat that gave no usable reply has none."""

    def answer(self, view: Any, reply: R, seat: str, by: str, reasoning: str) -> Answer:
        """The reply as the record keeps it."""
        return Decided(seat, by, reasoning, reply.model_dump(mode="json"))
