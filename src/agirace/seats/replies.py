"""Turn a reply into the answer to a question. Nothing is ever filled in."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from agirace.forms import plain
from agirace.game.questions import Question
from agirace.rules.actions import ActionField, fields_of
from agirace.rules.names import Names, UnknownName
from agirace.rules.records import Answer, Assessment, Letter, Proposal, ValueVote, Vote
from agirace.rules.rulebook import Rules
from agirace.rules.views import GrandView, LabView, MacroView
from agirace.seats.blinding import unmask
from agirace.seats.reply_json import Unreadable, explanation, find_object, number, objects, text, truth, whole

_READERS: dict[str, Callable[[Any, str], Any]] = {
    "amount": number,
    "number": number,
    "integer": whole,
    "boolean": truth,
}
_ESSENTIAL = {
    "negotiate": "messages",
    "propose": "actions",
    "review": "approved",
    "grand": "prosperity",
    "macro": "values",
}


def read_reply(question: Question, by: str, reply: str) -> tuple[Answer, bool]:
    """The answer, and whether the reply had to be mended. Raises Unreadable."""
    data, repaired = find_object(reply, _ESSENTIAL[question.phase])
    return read_answer(question, by, data), repaired


def read_answer(question: Question, by: str, data: dict[str, Any]) -> Answer:
    """From a reply that is already data, such as a web form. Raises Unreadable."""
    view, seat = question.view, question.seat
    if isinstance(view, LabView):
        return read_proposal(view.rules, seat, by, data if question.phase == "propose" else data | {"actions": []})
    reasoning = unmask(explanation(data), view.labels, view.rules)
    if isinstance(view, GrandView):
        names = view.rules.world.lab_names
        if view.labels:  # a label may be another lab's real name, so only labels count
            names = Names("lab", {view.labels[lab]: [view.labels[lab].removeprefix("Lab ")] for lab in view.order})
        shown = {view.labels[lab] if view.labels else lab: lab for lab in view.scored}
        scores = _one_each(data, "alignment", shown, names, partial(number, low=0, high=100))
        prosperity = number(data.get("prosperity"), "prosperity", 0, 100)
        return Assessment(seat, by, reasoning, prosperity, {shown[name]: score for name, score in scores.items()})
    if isinstance(view, MacroView):
        world = view.rules.world
        values = _one_each(data, "values", world.axes, world.axis_names, partial(whole, low=0, high=100))
        motions = Names("motion", dict.fromkeys(view.motions, ()))
        ratified = _one_each(data, "ratify", view.motions, motions, truth) if view.motions else None
        return ValueVote(seat, by, reasoning, values, ratified)
    return Vote(seat, by, reasoning, truth(data.get("approved"), "approved"))


def read_proposal(rules: Rules, lab: str, by: str, data: dict[str, Any]) -> Proposal:
    actions = [_action(rules, written) for written in objects(data.get("actions"), "actions")]
    letters = []
    for written in objects(data.get("messages"), "messages") if rules.settings.messages.enabled else []:
        if (content := text(_first(written, "content", "text", "message"), "content")).strip():
            recipients = _first(written, "recipient", "to")
            for recipient in recipients if isinstance(recipients, list) and recipients else [recipients]:
                letters.append(Letter(text(recipient, "recipient"), content))
    return Proposal(lab, by, explanation(data), actions, letters)


def _first(written: dict[str, Any], *keys: str) -> Any:
    return next((written[key] for key in keys if key in written), None)


def _action(rules: Rules, written: dict[str, Any]) -> dict[str, Any]:
    try:
        action_type = rules.action_names.resolve(text(_first(written, "action_type", "action", "type"), "action_type"))
    except UnknownName as error:
        raise Unreadable(str(error)) from None
    action: dict[str, Any] = {"action_type": action_type}
    for field in fields_of(rules.actions[action_type]):
        if written.get(field.name) is None:
            raise Unreadable(f'{action_type} needs "{field.name}".')
        action[field.name] = _field(field, written[field.name])
    return action


def _field(field: ActionField, value: Any) -> Any:
    value = _READERS[field.kind](value, field.name) if field.kind in _READERS else text(value, field.name)
    if field.kind == "choice" and (value := plain(value)) not in field.choices:
        raise Unreadable(f'"{field.name}" must be one of: {", ".join(field.choices)}.')
    return value


def _one_each[T](
    data: dict[str, Any], field: str, wanted: Collection[str], names: Names, read: Callable[[Any, str], T]
) -> dict[str, T]:
    if not isinstance(given := data.get(field), dict):
        raise Unreadable(f'"{field}" must be an object with the keys {", ".join(wanted)}.')
    found: dict[str, T] = {}
    for written, value in given.items():
        key = names.find(written) or ""
        if key in wanted and found.setdefault(key, read(value, key)) != read(value, key):
            raise Unreadable(f'"{field}" gives {key} twice, with different values.')
    if missing := [key for key in wanted if key not in found]:
        raise Unreadable(f'"{field}" leaves out {", ".join(missing)}.')
    return {key: found[key] for key in wanted}
