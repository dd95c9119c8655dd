"""Check a person's form as they fill it in. Every cost and refusal comes from the rules themselves."""

from copy import copy
from itertools import islice
from math import inf
from typing import Any, NamedTuple

from msgspec.structs import replace

from agirace.dates import unit
from agirace.formatting import count
from agirace.game.questions import Question
from agirace.rules.actions import Action, fields_of
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE
from agirace.rules.proposals import Checked, check_proposal
from agirace.rules.ranges import Ranges, Written, amounts_of
from agirace.rules.records import Answer, Proposal
from agirace.rules.rulebook import Rules
from agirace.rules.views import LabView
from agirace.rules.year import Year
from agirace.seats.replies import read_answer, read_proposal
from agirace.seats.reply_json import Unreadable, objects
from agirace.seats.seating import HUMAN
from agirace.web.exchange import Remarks, figure

MAX_ITEMS = 40
_MOST_TRIALS = 8
_CARD_LETTERS = 110


class Offer(NamedTuple):
    """An action card."""

    action: type[Action]
    written: Written  # its fields, filled in with something that the rules accept if there is any
    words: list[str]  # that its text field is known to take
    note: str
    blocked: bool

    def explained(self, rules: Rules) -> tuple[str, str]:
        """What fits on the card, and the rest."""
        whole = rules.world.in_its_calendar(self.action.describe(rules))
        gist = whole.partition(" Costs ")[0]
        gist = gist if len(gist) <= _CARD_LETTERS else whole[: whole.find(". ") + 1] or whole
        return gist, whole.removeprefix(gist)


class MoveChecker:
    """One lab's position in one year, against which its plans are tried."""

    def __init__(self, year: Year, view: LabView) -> None:
        self._view, self._rules = view, view.rules
        self._year = copy(year)
        self._year.record = replace(year.record, messages=[each for each in view.messages if each.year == view.year])
        self._ranges = Ranges(view, year.state)
        self._check, self._words = self._ranges.check, self._ranges.words

    def offers(self, plan: list[Written]) -> list[Offer]:
        return [self._offer(action, plan) for action in self._rules.actions.values()]

    def remarks(self, data: dict[str, Any], *, with_actions: bool) -> Remarks:
        remarks = Remarks()
        actions, letters = objects(data.get("actions"), "actions"), objects(data.get("messages"), "messages")
        if len(actions) + len(letters) > MAX_ITEMS:
            raise Unreadable(f"A form holds at most {MAX_ITEMS} actions and messages.")
        if with_actions:
            self._check_plan(actions, remarks)
        self._check_letters(letters, remarks)
        return remarks

    def _read(self, **data: Any) -> Proposal:
        return read_proposal(self._rules, self._view.me.id, HUMAN, data)

    def _check_plan(self, actions: list[Written], remarks: Remarks) -> None:
        plan: dict[str, Written] = {}
        for place, written in enumerate(actions):
            try:
                plan[f"actions.{place}"] = self._read(actions=[written]).actions[0]
            except Unreadable as error:
                remarks.errors[f"actions.{place}"] = str(error)
        whole = self._check(list(plan.values()))
        unplaced = list(whole.errors)
        for path, written in plan.items():
            alone, others = self._check([written]), [each for each in plan.values() if each is not written]
            if alone.costs:
                sentence = self._rules.world.in_its_calendar(alone.actions[0].sentence(self._rules))
                does, most = _capitalized(sentence), self._most(written, others)
                note = f"{does.replace('_', ' ')}. Costs {_price(*alone.costs[0]) or 'nothing'}."
                remarks.notes[path] = note + (most and f" You can go up to {most}.")
            if own := [error for error in alone.errors if error in whole.errors]:
                remarks.errors[path] = _explained(whole, own)
                unplaced = [error for error in unplaced if error not in own]
        if unplaced:
            remarks.errors["actions"] = _explained(whole, unplaced)
        if not remarks.errors:
            me, paid = self._view.me, [sum(cost[part] for cost in whole.costs) for part in (0, 1)]
            left = f"{figure(max(0, me.capital - paid[0]))} capital and {figure(max(0, me.influence - paid[1]))}"
            remarks.notes["actions"] = f"You {'will have' if plan else 'have'} {left} influence{' left' * bool(plan)}."
            cautions = (
                each for mechanic in self._rules.mechanics for each in mechanic.cautions(self._view, whole.actions)
            )
            remarks.notes["cautions"] = "\n".join(cautions)
        for offer in self.offers([] if whole.errors else list(plan.values())):
            remarks.notes[offer.action.action_type] = offer.note
            if offer.blocked:
                remarks.blocked.append(offer.action.action_type)

    def _check_letters(self, letters: list[Written], remarks: Remarks) -> None:
        checked = check_proposal(self._year, self._read(messages=letters), arrives=self._view.year)
        size = self._rules.settings.messages.bytes_per_token
        left = self._view.tokens_left - sum(each.tokens for each in checked.messages)
        remarks.notes["messages"] = (
            f"Room for about {count(left * size, 'more character')} this {unit(self._view.year)}."
        )
        if cut := sum(each.cut_bytes for each in checked.messages):
            checked.errors.append(
                f"Your messages are about {count(cut, 'character')} over this {unit(self._view.year)}'s budget."
            )
        if checked.errors:
            remarks.errors["messages"] = " ".join(checked.errors)

    def _offer(self, action: type[Action], plan: list[Written]) -> Offer:
        fields = fields_of(action)
        if not action.free and self._rules.limits.actions <= sum(not self._class(each).free for each in plan):
            return Offer(action, {}, [], "Your plan is full", True)
        trials = [
            self._fitted(each, plan) for each in islice(self._ranges.trials(action), _MOST_TRIALS + len(self._words))
        ]
        texts = [field.name for field in fields if field.kind == "text"]
        allowed = [written for written in trials if not self._check([written]).errors]
        for written in allowed:
            if not (checked := self._check([*plan, written])).errors:
                words = [word for word in self._words if texts and not self._check([written | {texts[0]: word}]).errors]
                note = _capitalized(_price(*checked.costs[-1]) or "no cost")
                if most := self._most(written, plan):
                    amount = next(written[field.name] for field in fields if field.kind == "amount")
                    note += (
                        f"{(' each' if amount == 1 else f' for {amount:g}') * any(checked.costs[-1])} · up to {most}"
                    )
                return Offer(action, written, words, note, False)
        if texts and not allowed:  # the player may know a word that fits
            return Offer(action, trials[0] | dict.fromkeys(texts, ""), [], "Nothing to choose just now", False)
        checked = self._check([*plan, (allowed or trials)[0]])
        return Offer(action, trials[0], [], _explained(checked, checked.errors[-1:]), True)

    def _class(self, written: Written) -> type[Action]:
        return self._rules.actions[written["action_type"]]

    def _fitted(self, written: Written, others: list[Written]) -> Written:
        """With the least amount that the rules accept, where they refuse the one written."""
        span = self._ranges.span(written, others) if self._check([*others, written]).errors else None
        return written | {amounts_of(self._class(written))[0]: span.least} if span and span.least else written

    def _most(self, written: Written, others: list[Written]) -> str:
        """The largest amount that the rules accept beside the other actions, where there is one."""
        span = self._ranges.span(written, others)
        return figure(span.most, 2) if span and span.most < inf else ""


def read_form(year: Year, question: Question, data: dict[str, Any]) -> tuple[Answer | None, Remarks]:
    """The answer, unless the form has mistakes. Those cost no revision."""
    try:
        view, remarks = question.view, Remarks()
        if question.decision in (NEGOTIATE, PROPOSE):
            remarks = MoveChecker(year, view).remarks(data, with_actions=question.decision is PROPOSE)
        return None if remarks.errors else read_answer(question, HUMAN, data), remarks
    except Unreadable as error:
        return None, Remarks({"": str(error)})


def _price(capital: float, influence: float) -> str:
    parts = [f"{figure(cost, 2)} {name}" for cost, name in ((capital, "capital"), (influence, "influence")) if cost]
    return " and ".join(parts)


def _explained(checked: Checked, errors: list[str]) -> str:
    """These errors without the action's name, since they are shown beside it."""
    return " ".join(_capitalized(checked.refusals[each][1] if each in checked.refusals else each) for each in errors)


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
