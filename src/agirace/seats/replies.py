"""Turn a reply into the answer to a question. Nothing is ever filled in."""

import re
from collections.abc import Callable, Collection
from typing import Any

from pydantic import ValidationError

from agirace.game.questions import Question
from agirace.rules.actions import fields_of
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE
from agirace.rules.names import UnknownName
from agirace.rules.records import Answer, Letter, Proposal
from agirace.rules.rulebook import Rules
from agirace.rules.shapes import Shape, shape_of
from agirace.seats.blinding import disguise, mark_typed, unmask
from agirace.seats.reply_json import (
    EXPLANATION_KEYS,
    Unreadable,
    explanation,
    find_object,
    number,
    objects,
    score,
    text,
    truth,
    whole,
)
from agirace.validation import plain

_READERS: dict[str, Callable[[Any, str], Any]] = {
    "amount": number,
    "number": number,
    "integer": whole,
    "boolean": truth,
    "score": score,
    "text": text,
}
_RECIPIENT, _CONTENT = ("recipient", "recipients", "to"), ("content", "text", "message", "body")


def keeps_notebook(question: Question) -> bool:
    return question.decision in (NEGOTIATE, PROPOSE) and question.view.rules.settings.prompt.notebook


def read_reply(question: Question, by: str, reply: str) -> tuple[Answer, bool]:
    """The answer, and whether the reply had to be mended. A notebook goes into the memory. Raises Unreadable."""
    try:
        return _read_reply(question, by, reply)
    except Unreadable as error:  # the model is shown this
        raise Unreadable(disguise(str(error), question.view.rules)) from None


def _read_reply(question: Question, by: str, reply: str) -> tuple[Answer, bool]:
    shape, rules = shape_of(question.decision.Reply, question.view), question.view.rules
    kinds = {part.kind for part in shape.parts}
    data, repaired = find_object(reply, plain(shape.parts[0].name) if shape.parts else "explanation")
    data = _marked(data, rules) if rules.invented else data
    notebook = text(data.pop("notebook", None) or "", "notebook").strip() if keeps_notebook(question) else ""
    data = rules.invented.revealed(data) if rules.invented else data
    if "actions" in kinds and data.get("message") and not data.get("messages"):
        data["messages"], repaired = data.pop("message"), True
    answer = read_answer(question, by, data, shape)
    if isinstance(answer, Proposal):
        actions = rules.actions if "actions" in kinds else ()
        _refuse_strays(data, answer, messages="messages" in kinds, actions=actions)
    if notebook:
        question.memory["notebook"] = notebook[: rules.settings.prompt.kept_characters]
    return answer, repaired


def _marked(data: Any, rules: Rules, key: str = "") -> Any:
    """A reply with the real names in its prose marked. Fields that name a lab are left to the rules."""
    if isinstance(data, dict):
        return {name: each if name == "actions" else _marked(each, rules, name) for name, each in data.items()}
    if isinstance(data, list):
        return [_marked(each, rules, key) for each in data]
    is_prose = type(data) is str and key in (*EXPLANATION_KEYS, "notebook", *_CONTENT)
    return mark_typed(data, rules) if is_prose else data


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


def read_answer(question: Question, by: str, data: dict[str, Any], shape: Shape | None = None) -> Answer:
    """From a reply that is already data, such as a web form. Raises Unreadable."""
    decision, view = question.decision, question.view
    try:
        reply = decision.Reply.model_validate(_read(shape or shape_of(decision.Reply, view), data, view.rules))
    except ValidationError as error:
        problem = error.errors()[0]
        raise Unreadable(f"{'.'.join(map(str, problem['loc'])) or 'The reply'}: {problem['msg']}.") from None
    if refusal := decision.check(view, reply):
        raise Unreadable(refusal)
    reasoning = unmask(explanation(data), getattr(view, "labels", None), view.rules)
    return decision.answer(view, reply, question.seat, by, reasoning)


def read_proposal(rules: Rules, lab: str, by: str, data: dict[str, Any]) -> Proposal:
    letters = _letters(data.get("messages")) if rules.settings.messages.enabled else []
    return Proposal(lab, by, explanation(data), _read(Shape("actions"), data.get("actions"), rules), letters)


def _read(shape: Shape, value: Any, rules: Rules) -> Any:
    name = shape.name
    match shape.kind:
        case "object":
            return _object(shape, value, rules)
        case "actions":
            return [_action(rules, written) for written in objects(value, "actions")]
        case "messages":
            return _letters(value)
        case "list":
            if not isinstance(value, list):
                raise Unreadable(f'"{name}" must be a list.')
            item = shape.parts[0]._replace(name=name)
            return [_read(item, each.get("item", each) if isinstance(each, dict) else each, rules) for each in value]
        case "choice":
            written = str(value) if isinstance(value, int | float) else text(value, name)
            if (chosen := {plain(str(each)): each for each in shape.choices}.get(plain(written))) is None:
                raise Unreadable(f'"{name}" must be one of: {", ".join(map(str, shape.choices))}.')
            return chosen
    return _READERS[shape.kind](value, name)


def _object(shape: Shape, given: Any, rules: Rules) -> dict[str, Any]:
    parts, found = {plain(part.name): part for part in shape.parts}, dict[str, Any]()
    if not isinstance(given, dict):
        raise Unreadable(f'"{shape.name}" must be an object with the keys {", ".join(p.name for p in shape.parts)}.')
    for written, value in given.items():
        part = parts.get(plain((shape.names.find(written) or "") if shape.names else written))
        if part and found.setdefault(part.name, read := _read(part, value, rules)) != read:
            raise Unreadable(f'"{shape.name}" gives {part.name} twice, with different values.')
    if missing := [part.name for part in shape.parts if part.required and part.name not in found]:
        raise Unreadable(f'"{shape.name or "The reply"}" leaves out {", ".join(missing)}.')
    return {part.name: found[part.name] for part in shape.parts if part.name in found}


def _letters(given: Any) -> list[Letter]:
    letters = []
    for written in objects(given, "messages"):
        if (content := text(_first(written, *_CONTENT), "content")).strip():
            for keys in (_RECIPIENT, _CONTENT):
                if any(written.get(key) not in (None, "", _first(written, *keys)) for key in keys):
                    raise Unreadable('A message has one "recipient" and one "content".')
            recipients = _first(written, *_RECIPIENT)
            for recipient in recipients if isinstance(recipients, list) and recipients else [recipients]:
                letters.append(Letter(text(recipient, "recipient"), content))
        elif any(str(value or "").strip() for key, value in written.items() if key not in _RECIPIENT):
            raise Unreadable('A message\'s text belongs in "content".')
    return letters


def _first(written: dict[str, Any], *keys: str) -> Any:
    return next((written[key] for key in keys if key in written), None)


def _action(rules: Rules, written: dict[str, Any]) -> dict[str, Any]:
    try:
        action_type = rules.action_names.resolve(text(_first(written, "action_type", "action", "type"), "action_type"))
    except UnknownName as error:
        raise Unreadable(str(error)) from None
    action: dict[str, Any] = {"action_type": action_type}
    if rules.world.calendar == "monthly" and "months" in written:  # a term is in steps, whatever its field is called
        written = {"years": written["months"]} | written
    for field in fields_of(rules.actions[action_type]):
        if written.get(field.name) is None:
            raise Unreadable(f'{action_type} needs "{field.name}".')
        kind = field.kind if field.kind in (*_READERS, "choice") else "text"  # the rules resolve names
        action[field.name] = _read(Shape(kind, field.name, choices=field.choices), written[field.name], rules)
    return action
