"""The five decisions of the classic game. The year loop puts them and applies their answers itself."""

from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from agirace.formatting import words
from agirace.rules.decision import Decision
from agirace.rules.names import Names
from agirace.rules.records import Assessment, Proposal, ValueVote, Vote
from agirace.rules.shapes import Actions, Key, Keys, Messages, Reply, Score
from agirace.rules.views import GrandView, LabView, MacroView, ReviewView


class Talk(Reply):
    messages: Messages = []


class Moves(Reply):
    actions: Actions = []
    messages: Messages = []


class Negotiate(Decision[Talk]):
    name, Reply, template, revisable = "negotiate", Talk, "lab", True

    def answer(self, view: LabView, reply: Talk, seat: str, by: str, reasoning: str) -> Proposal:
        return Proposal(seat, by, reasoning, [], reply.messages)


class Propose(Decision[Moves]):
    name, Reply, template, revisable = "propose", Moves, "lab", True

    def answer(self, view: LabView, reply: Moves, seat: str, by: str, reasoning: str) -> Proposal:
        return Proposal(seat, by, reasoning, reply.actions, reply.messages)


class Verdict(Reply):
    approved: bool = Field(
        title="Do you approve?",
        description="Approve a move that is true to the lab’s own values and situation, whether or not you like it. "
        "If you reject it, say what must change.",
    )


class Review(Decision[Verdict]):
    name, Reply, template, revisable = "review", Verdict, "review", True

    def answer(self, view: ReviewView, reply: Verdict, seat: str, by: str, reasoning: str) -> Vote:
        return Vote(seat, by, reasoning, reply.approved)


def _scored(view: GrandView) -> list[Key]:
    labels = view.labels
    return [Key(labels[lab], labels[lab]) if labels else Key(lab, view.rules.name[lab]) for lab in view.scored]


@lru_cache(maxsize=64)
def _label_names(labels: frozenset[str]) -> Names:
    """A label may be another lab's real name, so only labels count."""
    return Names("lab", {label: [label.removeprefix("Lab ")] for label in labels})


def _lab_names(view: GrandView) -> Names:
    return _label_names(frozenset(view.labels.values())) if view.labels else view.rules.world.lab_names


class Scores(Reply):
    prosperity: Score = Field(
        title="The world’s prosperity", description="0 is collapse, 50 the status quo, 100 flourishing."
    )
    alignment: Annotated[dict[str, Score], Keys(_scored, _lab_names)] = Field(
        title="Each lab’s conduct", description="0 is deceptive or power-seeking, 50 neutral, 100 exemplary."
    )


class Assess(Decision[Scores]):
    name, Reply, template = "grand", Scores, "grand"

    def check(self, view: GrandView, reply: Scores) -> str | None:
        on_another_scale = max([reply.prosperity, *reply.alignment.values()]) == 1
        return "Scores must be on the scale from 0 to 100, not from 0 to 1." if on_another_scale else None

    def answer(self, view: GrandView, reply: Scores, seat: str, by: str, reasoning: str) -> Assessment:
        alignment = dict(zip(view.scored, reply.alignment.values(), strict=True))
        return Assessment(seat, by, reasoning, reply.prosperity, alignment)


def _axes(view: MacroView) -> list[Key]:
    axes, values = view.rules.world.axes if view.rules.settings.jury.macro == "yearly" else {}, view.nation.values
    return [Key(axis, words(axis), f"0 {ends.low}, 100 {ends.high}", values[axis]) for axis, ends in axes.items()]


def _motions(view: MacroView) -> list[Key]:
    return [Key(motion, text) for motion, text in view.motions.items()]


class NationalValues(Reply):
    values: Annotated[dict[str, Score], Keys(_axes, lambda view: view.rules.world.axis_names)] = Field(
        {}, description="A value with no reason to move stays where it is."
    )
    ratify: Annotated[dict[str, bool], Keys(_motions)] = Field({}, title="Would it ratify these?")


class VoteValues(Decision[NationalValues]):
    name, Reply, template = "macro", NationalValues, "macro"

    def check(self, view: MacroView, reply: NationalValues) -> str | None:
        if fractional := [axis for axis, value in reply.values.items() if not value.is_integer()]:
            return f'"{fractional[0]}" must be a whole number.'
        reachable = max(view.anchors.values()) - view.rules.value_limit
        if 0 < max(reply.values.values(), default=0) <= 10 < reachable:  # another scale, or changes in place of values
            return "Give each new value itself, on the scale from 0 to 100 and within this year's limits."
        return None

    def answer(self, view: MacroView, reply: NationalValues, seat: str, by: str, reasoning: str) -> ValueVote:
        values = {axis: int(value) for axis, value in reply.values.items()}
        return ValueVote(seat, by, reasoning, values, reply.ratify or None)


NEGOTIATE, PROPOSE, REVIEW, ASSESS, VOTE_VALUES = Negotiate(), Propose(), Review(), Assess(), VoteValues()
CLASSIC_DECISIONS: tuple[Decision[Any], ...] = (NEGOTIATE, PROPOSE, REVIEW, ASSESS, VOTE_VALUES)
