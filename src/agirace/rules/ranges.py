"""What is legal for one lab now, found by trying its actions against the rules. Forms, prompts and schemas share it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from math import ceil, inf
from typing import Any, NamedTuple

from msgspec.structs import replace

from agirace.rules.actions import Action, fields_of
from agirace.rules.proposals import Checked, check_actions
from agirace.rules.scenario import EVERYONE
from agirace.rules.state import State
from agirace.rules.views import LabView

Written = dict[str, Any]
_TRIALS = {"amount": (1.0,), "number": (0.0, 1.0), "integer": (1, 2)}
_MOST_TRIALS = 1000
_MOST_TENTHS = 10**11


class Span(NamedTuple):
    """The legal amounts, to a tenth."""

    least: float
    most: float


UNKNOWN = Span(0, inf)
Limits = tuple[tuple[str, Span | tuple[Any, ...]], ...]  # by field; one that is left out is open


def amounts_of(action: type[Action]) -> list[str]:
    return [field.name for field in fields_of(action) if field.kind == "amount"]


class Ranges:
    def __init__(self, view: LabView, state: State | None = None) -> None:
        """Without `state` it knows only what the lab sees."""
        self._rules, self._lab = view.rules, view.me
        known = {each.name: data for each in view.rules.mechanics if (data := each.known_data(view)) is not None}
        self._state = state or replace(view.state, mechanics=known)
        # What a text field may take: the ids of things that a mechanic shows this lab, such as offers, and names.
        shown = [each for part in view.mechanics.values() if isinstance(part, list) for each in part]
        ids = [each["id"] for each in shown if isinstance(each, dict) and "id" in each]
        self.words = [EVERYONE, *ids, *view.rules.world.labs]

    def check(self, plan: list[Written]) -> Checked:
        return check_actions(self._rules, self._state, self._lab, plan)

    def legal(self) -> dict[str, Limits]:
        """The actions that the lab can take, each on its own. What cannot be ruled out stays in."""
        found: dict[str, Limits | None] = dict.fromkeys(self._rules.actions, ())
        for name, action in self._rules.actions.items():
            with suppress(LookupError, ValueError, ArithmeticError):  # it depends on something that the lab cannot see
                limits = self._limits(action)
                found[name] = () if limits is None and self._needs_company(action) else limits
        return {name: limits for name, limits in found.items() if limits is not None}

    def trials(self, action: type[Action]) -> Iterator[Written]:
        """Ways to fill in its fields, the likeliest first."""
        stated, suggested = action.choices(self._rules, self._state, self._lab), action.suggested(self._rules)
        choices = []
        for field in fields_of(action):
            known: Sequence[Any] = field.options(self._rules) or ([False, True] if field.kind == "boolean" else [])
            first = suggested.get(field.name, self._lab.id if field.kind == "lab" else None)
            if every := stated.get(field.name):
                choices.append([first if first in every else every[0]])
            elif known:
                choices.append(sorted(known, key=lambda value: value != first))
            else:
                choices.append(list(_TRIALS.get(field.kind, self.words)) if first is None else [first])
        for values in islice(product(*choices), _MOST_TRIALS):
            yield dict(zip(action.__struct_fields__, values, strict=True), action_type=action.action_type)

    def span(self, written: Written, others: Sequence[Written] = ()) -> Span | None:
        """What its one amount can be beside the other actions. None if the rules refuse it whatever the amount."""
        if len(amounts := amounts_of(self._rules.actions[written["action_type"]])) != 1:
            return None if self.check([*others, written]).errors else UNKNOWN
        [name] = amounts

        def legal(tenths: float) -> bool:
            return not self.check([*others, written | {name: tenths / 10}]).errors

        # Most costs are proportional, so the price of one unit points to both ends and spares the bisection.
        unit = (self.check([written | {name: 1.0}]).costs or [(0.0, 0.0)])[0]
        purse = zip((self._lab.capital, self._lab.influence), unit, strict=True)
        affordable = min([10 * held / cost for held, cost in purse if cost > 0] + [_MOST_TENTHS])
        low, high = ceil(10 * self._rules.limits.minimum_cost / (max(unit) or inf)) or 1, int(affordable)
        inside = next(filter(legal, (low, 10, high, 2, 50, 100, 250, round(10 * written[name]))), None)
        if inside is None:
            hundredths = int(10 * affordable)  # no tenth fits, but a lab's last coins may still buy something
            return Span(*[hundredths / 100] * 2) if legal(hundredths / 10) else UNKNOWN if legal(affordable) else None
        if inside != low or legal(low - 1):
            low = bisect_left(range(inside), True, key=legal)
        if not (fits := legal(high)) or legal(high + 1):
            end = _MOST_TENTHS if fits or high < inside else high
            high = bisect_left(range(end), True, inside, key=lambda tenths: not legal(tenths)) - 1
        # A legal amount further on means that there is no end, or that there are gaps.
        return UNKNOWN if legal(high // 10 * 10 + 10) else Span(low / 10, high / 10)

    def _needs_company(self, action: type[Action]) -> bool:
        """Whether it is refused alone but legal beside another action."""
        written = next(self.trials(action))
        if self.check([written]).costs:  # its own check passed, so it is too dear
            return False
        return any(not self.check([next(self.trials(each)), written]).errors for each in self._rules.actions.values())

    def _limits(self, action: type[Action]) -> Limits | None:
        limits = {name: tuple(each) for name, each in action.choices(self._rules, self._state, self._lab).items()}
        if not all(limits.values()):
            return None
        rest = [field for field in fields_of(action) if field.name not in limits]
        amounts = amounts_of(action)
        if len(amounts) > 1 or any(field.kind in ("number", "integer", "text") for field in rest):
            # Not every value can be tried, so only a price that no trial changes rules it out.
            prices = set()
            for written in self.trials(action):
                if not (checked := self.check([written])).errors:
                    return tuple(limits.items())
                prices.update(checked.costs)
            return None if len(prices) == 1 and not amounts else tuple(limits.items())
        trials = list(self.trials(action))
        if len(trials) < _MOST_TRIALS:
            if not (legal := [(each, span) for each in trials if (span := self.span(each))]):
                return None
            for name, kind, _ in rest:
                if kind != "amount":
                    limits[name] = tuple(dict.fromkeys(each[name] for each, _ in legal))
                elif (most := max(span.most for _, span in legal)) < inf:
                    limits[name] = Span(min(span.least for _, span in legal), most)
        return tuple(limits.items())
