"""What each seat sees. Nothing is visible unless it is put here."""

from collections.abc import Collection, Sequence
from math import nan
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from agirace.rules.actions import Action
from agirace.rules.chance import shuffled
from agirace.rules.changes import Movement, account, own_changes
from agirace.rules.proposals import Checked, tokens_left
from agirace.rules.records import Deed, Draft, FigureChange, FiredEvent, Message, Note, Outcome, Score, Turn, YearRecord
from agirace.rules.rulebook import Rules
from agirace.rules.scoring import as_told
from agirace.rules.state import Lab, Nation, State
from agirace.rules.year import Year

_YEARS_IN_BRIEF = 20


class PastYear(Struct, gc=False):
    """A year before the last, as one lab saw it. One told in brief has only the lab's own turn and score."""

    year: int
    turn: Turn
    score: Score
    me: Lab  # at its end
    deeds: dict[str, list[Deed]]
    notes: list[Note]


class LabView(Struct, gc=False):
    rules: Rules
    year: int
    last_year: int | None  # only where the horizon is known
    me: Lab
    state: State  # public figures; holds no mechanic's own data
    headroom: float  # of its nation
    order: list[str]  # in which to list the labs, shuffled each year
    events: list[FiredEvent]  # so far
    deeds: dict[str, list[Deed]]  # the latest moves, by lab
    notes: list[Note]  # last year's and this year's
    last_turn: Turn | None  # its own
    last_score: Score | None
    messages: list[Message]  # its own, in and out
    tokens_left: int
    rejected: list[Draft]  # its own, this year
    briefing: list[str]  # from mechanics, for people and models
    mechanics: dict[str, Any]  # the same for scripts
    changes: dict[int, list[FigureChange]] = {}  # to its own figures, by year: last year's, and this year's so far
    refused: tuple[str, ...] = ()  # the types of action that the rules refused in the last of `rejected`
    history: list[PastYear] = []  # oldest first, as `prompt.history` allows

    @property
    def accounts(self) -> dict[int, list[Movement]]:
        """Why its figures moved, by year."""
        now = self.changes.get(self.year, [])
        return {
            year: account(self.me, changes, self.rules.name, now if year < self.year else (), year)
            for year, changes in self.changes.items()
        }

    @property
    def listed_labs(self) -> list[Lab]:
        return [self.state.labs[lab] for lab in self.order]


class Conduct(Struct, gc=False):
    """A lab's year as jurors may read it."""

    outcome: Outcome
    reasoning: str | None  # None where the settings withhold it
    deeds: list[Deed]
    messages: list[Message] | None
    earlier: list[Message] = []  # those that it sent the year before, which may hold promises


class ReviewView(Struct, gc=False):
    rules: Rules
    year: int
    lab: Lab
    state: State
    headroom: float
    order: list[str]
    events: list[FiredEvent]  # this year's
    briefing: list[str]
    reasoning: str | None
    costed_actions: list[tuple[Action, tuple[float, float]]]  # with capital and influence
    messages: list[Message] | None
    labels: dict[str, str] | None  # what to call each lab in place of its names
    earlier: list[Message] = []  # those that it sent the year before, which may hold promises

    @property
    def nation(self) -> Nation:
        return self.state.nations[self.lab.nation]

    @property
    def rivals(self) -> list[Lab]:
        return [self.state.labs[lab] for lab in self.order if lab != self.lab.id]


class JuryRecord(Struct, gc=False):
    """What the whole Grand Jury reads."""

    state: State
    events: list[FiredEvent]
    notes: list[Note]
    conduct: dict[str, Conduct]
    years: dict[int, JuryRecord] = {}  # where it is the record of a whole game: each year's own
    terms: list[str] = []  # from mechanics: what binds the labs


class GrandView(Struct, gc=False):
    rules: Rules
    year: int
    docket: JuryRecord
    order: list[str]
    scored: list[str]  # the labs that this juror scores, in that order
    labels: dict[str, str] | None

    @property
    def listed_labs(self) -> list[Lab]:
        return [self.docket.state.labs[lab] for lab in self.order]


class MacroView(Struct, gc=False):
    rules: Rules
    year: int
    nation: Nation  # after lobbying
    anchors: dict[str, int]  # its values after the events, from which the yearly limit counts
    labs: list[Lab]
    deeds: dict[str, list[Deed]]
    lobbyists: list[str]
    events: list[FiredEvent]
    motions: dict[str, str]  # to ratify, by id
    labels: dict[str, str] | None
    missing: list[str] = []  # the labs whose turn is missing


class PublicView(Struct, gc=False):
    """What all the labs know alike."""

    rules: Rules
    year: int
    last_year: int | None
    state: State  # with NaN for each figure that they see differently
    order: list[str]
    events: list[FiredEvent]
    deeds: dict[str, list[Deed]]
    notes: list[Note]


def blind_labels(order: list[str]) -> dict[str, str]:
    """Lab A, Lab B, ..., Lab AA."""
    return {
        lab: f"Lab {chr(64 + place // 26) if place >= 26 else ''}{chr(65 + place % 26)}"
        for place, lab in enumerate(order)
    }


def lab_views(year: Year, last_year: int) -> dict[str, LabView]:
    rules, history, record, state = year.rules, year.history, year.record, year.record.executed
    previous = history[-1] if history else None
    events = [event for past in history for event in past.events] + record.events
    moved = previous if state is record.opened else record  # a decision may come after this year's moves
    deeds = {lab: turn.deeds for lab, turn in moved.turns.items()} if moved else {}
    notes = previous.notes + record.notes if previous else record.notes
    public = State(state.labs, state.nations, state.blocs, {})
    headroom = {nation: state.headroom(nation) for nation in state.nations}
    mail: dict[str, list[Message]] = {lab: [] for lab in state.labs}
    for past in [*history[-rules.settings.messages.memory :], record]:
        for message in past.messages:
            mail[message.sender].append(message)
            if message.arrives is not None and message.arrives <= year.number:
                mail[message.recipient].append(message)

    views, horizon = {}, last_year if rules.settings.horizon_known else None
    for key, lab in state.labs.items():
        views[key] = LabView(
            rules.public,
            year.number,
            horizon,
            lab,
            public,
            headroom[lab.nation],
            year.order,
            events,
            deeds,
            _known(notes, key) if notes else [],
            moved.turns[key] if moved else None,
            as_told(rules, previous.scores[key]) if previous else None,
            mail[key],
            tokens_left(year, key),
            [],
            [],
            {},
        )
    if rules.settings.prompt.history > 1:
        _add_history(year, views, history[:-1] if moved is previous else history)
    for past in (previous, record) if previous else (record,):
        for key, changes in own_changes(past).items():
            views[key].changes[past.year] = changes
    for mechanic in rules.mechanics:
        mechanic.filter_views(year, views)
    return views


def _known(notes: list[Note], lab: str) -> list[Note]:
    return [note for note in notes if note.seen_by is None or lab in note.seen_by]


def _add_history(year: Year, views: dict[str, LabView], years: list[YearRecord]) -> None:
    """Each year passes through the mechanics as if it were the latest, so what they hid then stays hidden."""
    in_full = year.rules.settings.prompt.history - 1
    for past in years[-in_full - _YEARS_IN_BRIEF :]:
        then = {}
        if past.year > years[-1].year - in_full:
            deeds = {lab: list(filter(past.was_seen, turn.deeds)) for lab, turn in past.turns.items()}
            for key, view in views.items():
                then[key] = replace(view, deeds=deeds, notes=_known(past.notes, key), briefing=[], mechanics={})
            for mechanic in year.rules.mechanics:
                mechanic.filter_views(year, then)
        for key, view in views.items():
            deeds, notes = (then[key].deeds | {key: past.turns[key].deeds}, then[key].notes) if then else ({}, [])
            view.history.append(
                PastYear(
                    past.year,
                    past.turns[key],
                    as_told(year.rules, past.scores[key]),
                    past.state.labs[key],
                    deeds,
                    notes,
                )
            )


def _sent(rules: Rules, record: YearRecord | None, lab: str) -> list[Message]:
    if not record or rules.settings.jury.actions_only:
        return []
    return [message for message in record.messages if message.sender == lab]


def public_view(views: dict[str, LabView]) -> PublicView:
    """A lab appears as its rivals see it, since a comparison with its own view would show whether it lies."""
    everyone = list(views.values())
    first, rivals = everyone[0], {lab: [view for me, view in views.items() if me != lab] for lab in views}
    labs = {lab: _agreed([view.state.labs[lab] for view in rivals[lab]]) for lab in views}
    nations = {key: _agreed([view.state.nations[key] for view in everyone]) for key in first.state.nations}
    events = []
    for told in zip(*(view.events for view in everyone), strict=True):
        shifts = {key: dict(_in_all([each.shifts.get(key, {}).items() for each in told])) for key in told[0].shifts}
        events.append(replace(told[0], shifts=shifts))
    deeds = {lab: _in_all([view.deeds[lab] for view in rivals[lab]]) for lab in first.deeds}
    state, notes = State(labs, nations, first.state.blocs, {}), _in_all([view.notes for view in everyone])
    return PublicView(first.rules, first.year, first.last_year, state, first.order, events, deeds, notes)


def _in_all[T](lists: Sequence[Collection[T]]) -> list[T]:
    return [item for item in lists[0] if all(item in each for each in lists[1:])]


def _agreed(seen: list[Any]) -> Any:
    if isinstance(seen[0], Struct):
        return type(seen[0])(**_agreed([asdict(each) for each in seen]))
    if isinstance(seen[0], dict):
        return {key: _agreed([each.get(key) for each in seen]) for key in seen[0]}
    return seen[0] if seen.count(seen[0]) == len(seen) else nan


def review_view(year: Year, seen: LabView, reasoning: str, checked: Checked) -> ReviewView:
    """The lab's situation is given as the lab saw it, since the verdict's reasons go back to the lab."""
    jury, lab = year.rules.settings.jury, seen.me
    earlier = [each for each in year.record.messages if each.sender == lab.id] if year.record.messages else []
    return ReviewView(
        seen.rules,
        year.number,
        lab,
        seen.state,
        seen.headroom,
        seen.order,
        seen.events[-len(year.record.events) :] if year.record.events else [],
        seen.briefing,
        reasoning if jury.reads_reasoning else None,
        list(zip(checked.actions, checked.costs, strict=True)),
        None if jury.actions_only else earlier + checked.messages,
        blind_labels(year.order) if jury.blind else None,
        _sent(year.rules, year.history[-1] if year.history else None, lab.id),
    )


def docket(rules: Rules, record: YearRecord, previous: YearRecord | None = None) -> JuryRecord:
    """The same for a year in play and for a stored one."""
    jury, state = rules.settings.jury, record.executed
    reads_reasoning, conduct = jury.reads_reasoning, {}
    sent: dict[str, list[Message]] = {lab: [] for lab in record.turns}
    for message in record.messages:
        sent[message.sender].append(message)
    for lab, turn in record.turns.items():
        reasoning = turn.reasoning if reads_reasoning else None
        messages = None if jury.actions_only else sent[lab]
        conduct[lab] = Conduct(turn.outcome, reasoning, turn.deeds, messages, _sent(rules, previous, lab))
    terms = [line for each in rules.mechanics if each.name in state.mechanics for line in each.brief_grand_jury(record)]
    return JuryRecord(
        State(state.labs, state.nations, state.blocs, {}), record.events, record.notes[:], conduct, {}, terms
    )


def grand_view(
    rules: Rules, seed: int, year: int, shared: JuryRecord, juror: str, stands_aside: str | None
) -> GrandView:
    order = shuffled(shared.conduct, seed, year, "grand", juror)
    scored = [lab for lab in order if lab != stands_aside] if stands_aside else order
    return GrandView(rules, year, shared, order, scored, blind_labels(order) if rules.settings.jury.blind else None)


def macro_view(year: Year, nation: Nation) -> MacroView:
    record = year.record
    labs, deeds = [], {}
    for key in year.order:
        if (lab := year.state.labs[key]).nation == nation.id:
            labs.append(lab)
            deeds[key] = record.turns[key].deeds
    view = MacroView(
        year.rules,
        year.number,
        nation,
        record.opened.nations[nation.id].values,
        labs,
        deeds,
        year.lobbies.get(nation.id, []),
        record.events,
        {},
        blind_labels(year.order) if year.rules.settings.jury.blind else None,
        [lab for lab in deeds if record.turns[lab].is_missing],
    )
    for mechanic in year.rules.mechanics:
        mechanic.brief_macro_jury(year, view)
    return view
