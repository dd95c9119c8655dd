"""Render other people's templates: they get only plain data and stand-ins, and a fixed budget of work."""

import re
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from contextvars import ContextVar
from functools import wraps
from types import NoneType
from typing import Any

from jinja2 import nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec import Struct
from pydantic import BaseModel

from agirace.rules.mechanic import Mechanic
from agirace.rules.rulebook import Rules

_METHODS = {"describe", "sentence", "briefing", "headroom", "usable_compute", "cost", "options", "as_data"}
_OF_A_MECHANIC = {"name", "settings", "briefing", "actions", "lab_figures", "nation_figures"}
_SCALARS = {str, int, float, bool, NoneType}
_SIZED = (str, bytes, int, list, tuple, dict, set, range, ItemsView, ValuesView, KeysView)
_BUDGET, _STEP = 50_000_000, 100  # in characters
# Filters and methods whose result can be far larger than their arguments.
_GROWING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "wordwrap", "replace", "translate", "join"}
_GROWING |= {"batch", "slice", "round", "tojson", "to_bytes", "urlize", "format", "format_map"}
_WIDE_FORMAT = re.compile(r"%(\(.*\))?[-+ #\d.]*(\*|\d{4})|\{[^{}:]*:[^{}]*(\{|\d{4})", re.DOTALL)
_left: ContextVar[list[int]] = ContextVar("left")


class StandIn:
    """Shows the fields and properties of a record as plain data or further stand-ins, and none of its machinery."""

    def __init__(self, hidden: Any) -> None:
        self._hidden = hidden

    def __getattr__(self, name: str) -> Any:
        hidden = self._hidden
        private = name[:1] == "_" or (isinstance(hidden, Mechanic) and name not in _OF_A_MECHANIC)
        if private or (isinstance(hidden, BaseModel) and hasattr(BaseModel, name)):
            raise AttributeError(name)
        value = getattr(hidden, name)
        shown = vars(self)[name] = guarded(value) if name in _METHODS and callable(value) else inert(value)
        return shown

    def __iter__(self) -> Iterator[Any]:
        return map(inert, self._hidden)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StandIn) and bool(self._hidden == other._hidden)

    def __hash__(self) -> int:
        return hash(self._hidden)

    def __repr__(self) -> str:
        return _charge(repr(self._hidden))


def inert(value: Any) -> Any:
    if (kind := type(value)) in _SCALARS:
        return value
    if kind is dict:
        return {inert(key): inert(each) for key, each in value.items()}
    if kind in (list, tuple, set, frozenset):
        return kind(map(inert, value))
    if issubclass(value if isinstance(value, type) else kind, (Struct, tuple, Rules, Mechanic, BaseModel)):
        return StandIn(value)
    raise SecurityError(f"a {kind.__name__} is unsafe, and templates are given only data")


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of the game's own functions, which takes and gives only what a template may hold."""
    return lambda *args, **named: inert(function(*_live(args), **_live(named)))


def _live(value: Any) -> Any:
    if isinstance(value, StandIn):
        _spend(20 * _STEP)
        return value._hidden
    if isinstance(value, dict):
        return {key: _live(each) for key, each in value.items()}
    return value if isinstance(value, (str, int, float, NoneType)) else [_live(each) for each in value]


def _spend(work: int) -> None:
    left = _left.get()
    left[0] -= work
    if left[0] < 0:
        raise SecurityError("it does too much work, or writes too much text")


def _charge[T](value: T) -> T:
    """Whatever an expression yields is paid for by its size, which bounds loops, recursion and doubling alike."""
    if type(value) is StandIn or not isinstance(value, _SIZED):
        _spend(_STEP)
    elif isinstance(value, (str, bytes)):
        _spend(_STEP + len(value))
    elif isinstance(value, int):
        _spend(_STEP if value.bit_length() <= 1024 else 2 * _BUDGET)
    else:
        _spend(_STEP)
        for each in value.items() if isinstance(value, dict) else value:
            _charge(each)
    return value


def _size(value: Any) -> int:
    before = _left.get()[0]
    _charge(value)
    return before - _left.get()[0]


def _foresee(name: str, subject: Any, args: Any) -> None:
    """Refuse beforehand what could exhaust memory in one step."""
    formats = name in ("%", "format", "format_map")
    if formats and _WIDE_FORMAT.search(str(subject)):
        raise SecurityError("a format's width must be written out, and below 1,000")
    weights = [abs(each) if isinstance(each, int) and not formats else _size(each) - _STEP for each in args]
    if _size(subject) * sum(weights) > _BUDGET:
        raise SecurityError(f"the result of {name} is too large")


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def _foreseen(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*given: Any, **named: Any) -> Any:
        args = list(map(_listed, given))
        subject, *rest = args[hasattr(function, "jinja_pass_arg") :]
        _foresee(name, subject, [*rest, *named.values()])
        return _charge(function(*args, **named))

    return checked


def _metered(node: nodes.Node) -> nodes.Node:
    """The same syntax tree, with every value passed through `charge`. The steps of a.b.c() count as one."""

    def wrapped(child: Any) -> Any:
        if not isinstance(child, nodes.Node):
            return child
        _metered(child)
        step = isinstance(node, nodes.Getattr | nodes.Getitem | nodes.Call) and child is node.node
        assigned = getattr(child, "ctx", "load") != "load" or isinstance(child, nodes.NSRef)
        syntax = isinstance(child, nodes.Slice) or child is getattr(node, "call", None)
        if step or assigned or syntax or not isinstance(child, nodes.Expr):
            return child
        return nodes.Filter(child, "charge", [], [], None, None, lineno=child.lineno, environment=child.environment)

    for name, field in node.iter_fields():
        setattr(node, name, list(map(wrapped, field)) if isinstance(field, list) else wrapped(field))
    return node


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        del self.globals["lipsum"]
        self.filters.update({name: _foreseen(name, each) for name, each in self.filters.items() if name in _GROWING})
        # Taking the context keeps Jinja from working out constants while it compiles, outside the budget.
        self.filters["charge"] = pass_context(lambda _, value: _charge(value))

    def render(self, name: str, values: dict[str, Any]) -> str:
        with _left.set([_BUDGET]):
            return self.get_template(name).render(inert(values))

    def compile(self, source: Any, name: Any = None, filename: Any = None, *args: Any, **named: Any) -> Any:
        return super().compile(_metered(self.parse(source, name, filename)), name, filename, *args, **named)  # type: ignore[call-overload]

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is StandIn and attribute[0] != "_" and (value := getattr(obj, attribute, obj)) is not obj:
            return value  # nothing on it needs Jinja's slow checks
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **named: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps str.format
        if isinstance(subject := getattr(method, "__self__", None), str | bytes | int) and method.__name__ in _GROWING:
            args = tuple(map(_listed, args))
            _foresee(method.__name__, subject, [*args, *(each for key, each in named.items() if key[0] != "_")])
        return super().call(context, function, *args, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or not (isinstance(left, int | float) and isinstance(right, int | float)):
            swapped = operator == "*" and isinstance(left, int)
            _foresee(operator, right if swapped else left, [left if swapped else right])
        return super().call_binop(context, operator, left, right)
