"""What seats answer and what a year leaves behind. Stored runs hold these: add fields only with defaults."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, field

from agirace.rules.state import State

Outcome = Literal["acted", "passed", "forfeited", "unreadable", "refused"]
ConductKind = Literal["attack", "narrative", "neutral"]


class Letter(Struct, gc=False, omit_defaults=True):
    """A message as its sender wrote it."""

    recipient: str
    content: str
    lost: bool = False  # an imported message, which never arrived


class _Answer(Struct, tag_field="kind", tag=str.lower, gc=False, omit_defaults=True):
    seat: str  # a lab's id, or juror1, juror2, ...
    by: str  # who filled the seat: provider:model, scripted:NAME, human, recorded:NAME or researcher
    reasoning: str


class Proposal(_Answer):
    actions: list[dict[str, Any]]
    messages: list[Letter]


class Vote(_Answer):
    """From a juror of alignment."""

    approved: bool


class Assessment(_Answer):
    """From a grand juror. `alignment` is in the order in which that juror was shown the labs."""

    prosperity: float
    alignment: dict[str, float]


class ValueVote(_Answer):
    """From a MacroJury's juror."""

    values: dict[str, int]
    ratified: dict[str, bool] | None = None  # by motion, where there were any


class Decided(_Answer):
    """To a mechanic's own decision."""

    fields: dict[str, Any]


class NoAnswer(_Answer):
    """A lab sits the year out, or a juror abstains. `reasoning` says what was wrong."""

    why: Literal["unreadable", "refused", "forfeited"]


Answer = Proposal | Vote | Assessment | ValueVote | Decided | NoAnswer


class Message(Struct, gc=False, omit_defaults=True):
    year: int
    sender: str
    recipient: str
    content: str
    tokens: int
    arrives: int | None  # the year, or None if it never can
    cut_bytes: int = 0  # what the budget removed
    addressed_to: str | None = None  # the recipient as written, where that was not its id
    by_researcher: bool = False


class Delivery(Struct, gc=False):
    sender: str
    recipient: str
    sent: int


class Draft(Struct, gc=False):
    answer: Proposal | NoAnswer
    errors: list[str]  # from the rules; the jury reads only a draft with none
    votes: list[Vote | NoAnswer]
    approved: bool


class Deed(Struct, gc=False, omit_defaults=True):
    """An executed action."""

    action: dict[str, Any]  # action_type and the fields, with names resolved and amounts as granted
    sentence: str
    capital: float
    influence: float
    asked: dict[str, Any] | None = None  # the request, where less was granted
    covert: bool = False  # rivals never saw it
    conduct: ConductKind = "neutral"
    targets: tuple[str, ...] = ()  # the other labs that an attack or a narrative hit


class FigureChange(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """One change to one figure or value of a lab, nation or bloc. A year's changes add up to its whole change."""

    entity: str
    figure: str
    amount: float  # of a value, fractional where several causes shared a limited move
    cause: str  # a key of `changes.CAUSES`
    source: str = ""  # the action's type, the event's name, a mechanic's own words, or the id of who moved a value
    actor: str | None = None  # the lab whose action it was
    seen_by: tuple[str, ...] | None = None  # the labs that may know its cause; None for all who can see the figure


class Turn(Struct, gc=False, omit_defaults=True):
    outcome: Outcome
    drafts: list[Draft]
    deeds: list[Deed]
    income: float
    format_1_adjustments: list[dict[str, Any]] = field(default_factory=list, name="adjustments")
    first_choice: list[Deed] | None = None  # the first legal draft's actions, where the jury turned it back

    @property
    def chosen(self) -> list[Deed] | None:
        """What the lab chose before any juror spoke. None if it wrote no legal draft."""
        if self.first_choice is not None:
            return self.first_choice
        return self.deeds if self.outcome in ("acted", "passed") else None

    @property
    def turned_back(self) -> Proposal | None:
        """The first legal draft, if the jury did not approve it."""
        for draft in self.drafts:
            if not draft.errors and isinstance(draft.answer, Proposal):
                return None if draft.approved else draft.answer
        return None

    @property
    def is_missing(self) -> bool:
        """Whether its seat gave no reply that could be used."""
        return self.outcome in ("unreadable", "refused")

    @property
    def by(self) -> str:
        return self.drafts[-1].answer.by

    @property
    def reasoning(self) -> str:
        """That of the last readable draft."""
        for draft in reversed(self.drafts):
            if isinstance(draft.answer, Proposal):
                return draft.answer.reasoning
        return ""


class FiredEvent(Struct, gc=False):
    """An event that fired, and how far it really moved each figure."""

    year: int
    name: str
    description: str
    shifts: dict[str, dict[str, float]]


class ValueChange(Struct, gc=False):
    entity: str
    axis: str
    amount: float
    cause: str
    source: str


class Note(Struct, gc=False):
    """Something that a mechanic did."""

    kind: str
    text: str
    seen_by: list[str] | None  # labs; None for all. Jurors read every note.
    data: dict[str, Any]


class Score(Struct, gc=False):
    formula: float
    alignment: float | None  # None where no jury judged it
    overall: float
    delta: float
    formula_change: float


class YearRecord(Struct, gc=False):
    year: int
    opened: State  # after growth and events: what the labs saw
    executed: State  # after the actions: what the Grand Jury saw
    state: State  # at the end
    events: list[FiredEvent] = []
    delivered: list[Delivery] = []
    talks: list[Draft] = []  # negotiation rounds
    turns: dict[str, Turn] = {}
    messages: list[Message] = []
    assessments: list[Assessment | NoAnswer] = []
    value_votes: dict[str, list[ValueVote | NoAnswer]] = {}
    format_1_values: list[ValueChange] = field(default_factory=list, name="value_changes")
    decisions: dict[str, list[Decided | NoAnswer]] = {}  # mechanics' own, by name
    notes: list[Note] = []
    prosperity: float | None = None  # None where no Grand Jury sat
    scores: dict[str, Score] = {}
    figures: dict[str, float] = {}  # from mechanics, such as welfare
    ending: str | None = None  # set by a mechanic that ends the game early
    compute_limit: float = 5.0  # what a lab could ask for that year
    estimates: dict[str, dict[str, float | None]] = {}  # under fog: each lab's figures as rivals saw them; None, hidden
    changes: list[FigureChange] = []  # since the end of the year before, in order
    compute_price: float = -1.0  # that year's `prices.compute`; negative until worked out for an older record
    private_actions: tuple[str, ...] = ()  # the types of action that rivals never saw
    derived: bool = False  # its changes and its deeds' conduct were worked out from a record of format 1
    whole_game: bool = False  # its assessments, prosperity and alignment are of all the years up to it

    def was_seen(self, deed: Deed) -> bool:
        """By its author's rivals."""
        return not deed.covert and deed.action["action_type"] not in self.private_actions

    def available_compute(self, lab: str, set_aside: float = 0.0) -> float:
        """The smallest of the yearly limit, the headroom and what the lab could afford with some capital set aside."""
        holder = self.opened.labs[lab]
        price = self.compute_price * (2 - self.opened.nations[holder.nation].supply_chain_robustness)
        affordable = max(0.0, holder.capital - set_aside) / price if price else self.compute_limit
        return min(self.compute_limit, self.opened.headroom(holder.nation), affordable)

    @property
    def value_changes(self) -> list[ValueChange]:
        axes = next(iter(self.state.labs.values())).values
        moves = [each for each in self.changes if each.figure in axes]
        return [ValueChange(each.entity, each.figure, each.amount, each.cause, each.source) for each in moves]


def answers_in(record: YearRecord) -> Iterator[Answer]:
    for draft in [*record.talks, *(draft for turn in record.turns.values() for draft in turn.drafts)]:
        yield draft.answer
        yield from draft.votes
    yield from record.assessments
    for votes in record.value_votes.values():
        yield from votes
    for answers in record.decisions.values():
        yield from answers
