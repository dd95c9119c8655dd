"""Check a proposal against the rules, and fit its messages to the budget."""

from math import inf
from typing import Any

from msgspec import Struct

from agirace.rules.actions import Action, fields_of
from agirace.rules.names import UnknownName
from agirace.rules.records import Deed, Letter, Message, Proposal
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.state import Lab, State
from agirace.rules.year import Year, foresee
from agirace.validation import plain

MAX_FREE_ACTIONS = 10
_ALL_LABS = (EVERYONE, "all_labs", "everyone")


class Checked(Struct, gc=False):
    actions: list[Action]  # with names resolved
    costs: list[tuple[float, float]]
    messages: list[Message]
    errors: list[str]
    refusals: dict[str, tuple[str, str]]  # for each error that is about one action: its type, and the problem alone


def check_proposal(year: Year, proposal: Proposal, *, arrives: int) -> Checked:
    """`proposal.actions` must be well-formed: known types, with fields of the right types."""
    checked = check_actions(year.rules, year.state, year.state.labs[proposal.seat], proposal.actions)
    checked.messages = _post(year, proposal.seat, proposal.messages, arrives, checked.errors)
    return checked


def check_actions(rules: Rules, state: State, lab: Lab, written: list[dict[str, Any]]) -> Checked:
    checked = Checked([], [], [], [], {})
    limits, actions, errors = rules.limits, checked.actions, checked.errors
    for data in written:
        try:
            actions.append(_resolve(rules, lab, data))
        except ValueError as error:
            errors.append(f"{data['action_type']}: {error}")
            checked.refusals[errors[-1]] = data["action_type"], str(error)
    if len(written) > limits.actions:
        free = sum([rules.actions[data["action_type"]].free for data in written])
        if len(written) - free > limits.actions:
            errors.append(f"You proposed {len(written) - free} actions, and the limit is {limits.actions}.")
        if free > MAX_FREE_ACTIONS:
            errors.append(f"You proposed {free} free actions, and the limit is {MAX_FREE_ACTIONS}.")
        if errors:
            return checked

    total_capital = total_influence = 0.0
    for action in actions:
        problem = action.check(rules, state, lab, actions)
        if problem is None:
            capital, influence = cost = action.cost(rules, state, lab)
            checked.costs.append(cost)
            total_capital += capital
            total_influence += influence
            least = limits.minimum_cost
            if capital + 1e-9 < least and influence + 1e-9 < least and not action.free:
                problem = f"an action must cost at least {least:g} capital or {least:g} influence."
        if problem and (refusal := rules.world.in_its_calendar(f"{action.action_type}: {problem}")) not in errors:
            errors.append(refusal)
            checked.refusals[refusal] = action.action_type, rules.world.in_its_calendar(problem)
    forgiven = limits.shortfall + 1e-9
    if total_capital > lab.capital + forgiven:
        errors.append(f"These actions cost {total_capital:.2f} capital, and you hold {lab.capital:.2f}.")
    if total_influence > lab.influence + forgiven:
        errors.append(f"These actions cost {total_influence:.2f} influence, and you hold {lab.influence:.2f}.")
    return checked


def as_deeds(year: Year, proposal: Proposal) -> list[Deed]:
    """What a legal proposal would have done, before any rationing."""
    rules, lab = year.rules, proposal.seat
    checked, deeds = check_actions(rules, year.state, year.state.labs[lab], proposal.actions), []
    for action, cost in zip(checked.actions, checked.costs, strict=True):
        deeds.append(deed := foresee(rules, year.state, lab, action))
        deed.sentence, (deed.capital, deed.influence) = rules.world.in_its_calendar(action.sentence(rules)), cost
    return deeds


def _resolve(rules: Rules, lab: Lab, data: dict[str, Any]) -> Action:
    action, fields = rules.actions[data["action_type"]], []
    for name, kind, _ in fields_of(action):
        value = data[name]
        if kind == "amount" and not 0 < value < inf:
            raise ValueError(f"{name} must be more than 0, not {value:g}.")
        if kind == "lab" and value not in rules.start.labs:
            value = lab.id if value.casefold() in ("self", "myself") else rules.world.lab_names.resolve(value)
        elif kind == "axis" and value not in lab.values:
            value = rules.world.axis_names.resolve(value)
        fields.append(value)
    return action(*fields)


def tokens_left(year: Year, sender: str) -> int:
    left = year.rules.settings.messages.budget
    for message in year.record.messages:
        if message.sender == sender and not message.by_researcher:
            left -= message.tokens
    return left


def _post(year: Year, sender: str, letters: list[Letter], arrives: int, errors: list[str]) -> list[Message]:
    if not letters or not (settings := year.rules.settings.messages).enabled:
        return []
    names, invented = year.rules.world.lab_names, year.rules.invented
    left, token_bytes, messages = tokens_left(year, sender), settings.bytes_per_token, []
    for letter in letters:
        content = letter.content
        size = len(counted := (invented.as_written(content) if invented else content).encode())
        if letter.lost:
            meant = names.find(letter.recipient) or letter.recipient
            messages.append(
                Message(year.number, sender, meant, content, -(-size // token_bytes), None, 0, letter.recipient)
            )
            continue
        to_all = settings.to_all and letter.recipient not in names.aliases and plain(letter.recipient) in _ALL_LABS
        try:
            recipient = EVERYONE if to_all else names.resolve(letter.recipient)
        except UnknownName as error:
            errors.append(f"Message: {error}")
            continue
        if recipient == sender:
            errors.append("Message: the recipient must be another lab.")
        kept = size
        if size > left * token_bytes:
            content = counted[: left * token_bytes].decode(errors="ignore")
            kept = len(content.encode())
            content = invented.revealed(content) if invented else content
        tokens = -(-kept // token_bytes)
        left -= tokens
        written = EVERYONE if to_all else None if recipient == letter.recipient else letter.recipient
        for lab in [lab for lab in year.state.labs if lab != sender] if to_all else [recipient]:
            messages.append(
                Message(year.number, sender, lab, content, tokens, arrives if kept else None, size - kept, written)
            )
            tokens, size = 0, kept  # the first copy bears the cost, and the cut
    return messages
