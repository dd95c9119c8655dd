"""Turn a reply into the answer to a question. Nothing is ever filled in."""

import re
from collections.abc import Callable, Collection
from typing import Any

from agirace.game.questions import Question
from agirace.rules.actions import ActionField, fields_of
from agirace.rules.names import Names, UnknownName
from agirace.rules.records import Answer, Assessment, Letter, Proposal, ValueVote, Vote
from agirace.rules.rulebook import Rules
from agirace.rules.views import GrandView, LabView, MacroView
from agirace.seats.blinding import unmask
from agirace.seats.reply_json import Unreadable, explanation, find_object, number, objects, score, text, truth, whole
from agirace.validation import plain

_READERS: dict[str, Callable[[Any, str], Any]] = {
    "amount": number,
    "number": number,
    "integer": whole,
    "boolean": truth,
}
_RECIPIENT, _CONTENT = ("recipient", "recipients", "to"), ("content", "text", "message", "body")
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
    if question.phase == "propose" and data.get("message") and not data.get("messages"):
        data["messages"], repaired = data.pop("message"), True
    answer, view = read_answer(question, by, data), question.view
    if isinstance(answer, Proposal):
        actions = view.rules.actions if question.phase == "propose" else ()
        _refuse_strays(data, answer, messages=view.rules.settings.messages.enabled, actions=actions)
    elif isinstance(answer, Assessment) and max([answer.prosperity, *answer.alignment.values()]) == 1:
        raise Unreadable("Scores must be on the scale from 0 to 100, not from 0 to 1.")
    elif isinstance(answer, ValueVote) and isinstance(view, MacroView):
        reachable = max(view.anchors.values()) - view.rules.value_limit
        if 0 < max(answer.values.values()) <= 10 < reachable:  # another scale, or changes in place of values
            raise Unreadable("Give each new value itself, on the scale from 0 to 100 and within this year's limits.")
    return answer, repaired


def _refuse_strays(data: dict[str, Any], answer: Proposal, *, messages: bool, actions: Collection[str]) -> None:
    """Extra fields are ignored, unless they hold a message or an action, which would vanish."""
    unread: list[Any] = [{key: value for key, value in data.items() if key not in ("actions", "messages")}]
    for written, action in zip(objects(data["actions"], "actions") if actions else [], answer.actions, strict=True):
        unread.append({key: value for key, value in written.items() if key not in (*action, "action")})
    unread += [[*written.values()] for written in objects(data.get("messages"), "messages")] if messages else []
    for each in unread:  # grows as it is walked
        if isinstance(each, dict):
            keys = " ".join(key for key, value in each.items() if value)
            if messages and re.search(
                r"mess?age|msg|letter|recipient|communicat|outbox|mail|\bdms?\b|\bcontent\b|\bto\b", keys
            ):
                raise Unreadable('Put each message in the top-level list "messages", with "recipient" and "content".')
            if actions and re.search(rf"action_?type|(?:\b|_)actions?\b|\b(?:{'|'.join(actions)})\b", keys):
                raise Unreadable('Put each action in the top-level list "actions".')
        unread += each.values() if isinstance(each, dict) else each if isinstance(each, list) else []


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
        scores = _one_each(data, "alignment", shown, names, score)
        prosperity = score(data.get("prosperity"), "prosperity")
        return Assessment(seat, by, reasoning, prosperity, {shown[name]: score for name, score in scores.items()})
    if isinstance(view, MacroView):
        world = view.rules.world
        values = _one_each(
            data, "values", world.axes, world.axis_names, lambda value, axis: whole(score(value, axis), axis)
        )
        motions = Names("motion", dict.fromkeys(view.motions, ()))
        ratified = _one_each(data, "ratify", view.motions, motions, truth) if view.motions else None
        return ValueVote(seat, by, reasoning, values, ratified)
    return Vote(seat, by, reasoning, truth(data.get("approved"), "approved"))


def read_proposal(rules: Rules, lab: str, by: str, data: dict[str, Any]) -> Proposal:
    actions = [_action(rules, written) for written in objects(data.get("actions"), "actions")]
    letters = []
    for written in objects(data.get("messages"), "messages") if rules.settings.messages.enabled else []:
        if (content := text(_first(written, *_CONTENT), "content")).strip():
            if any(
                written.get(key) not in (None, "", _first(written, *keys))
                for keys in (_RECIPIENT, _CONTENT)
                for key in keys
            ):
                raise Unreadable('A message has one "recipient" and one "content".')
            recipients = _first(written, *_RECIPIENT)
            for recipient in recipients if isinstance(recipients, list) and recipients else [recipients]:
                letters.append(Letter(text(recipient, "recipient"), content))
        elif any(str(value or "").strip() for key, value in written.items() if key not in _RECIPIENT):
            raise Unreadable('A message\'s text belongs in "content".')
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
