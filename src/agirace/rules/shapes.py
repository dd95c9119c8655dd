"""A reply's pydantic model as a tree of plain fields, from which its schema, its reader and its web form are made."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

from agirace.errors import BadInput
from agirace.formatting import words
from agirace.rules.names import Names
from agirace.rules.records import Letter


class Shape(NamedTuple):
    kind: str  # text, number, integer, score, boolean, choice, object, list, actions or messages
    name: str = ""
    title: str = ""
    hint: str = ""
    start: Any = ""  # what a person's form starts with
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()  # seats see and give them as text
    parts: tuple[Shape, ...] = ()  # an object's fields, or a list's one kind of item
    names: Names | None = None  # the other ways in which an object's keys may be written
    required: bool = True


class Key(NamedTuple):
    name: str
    title: str = ""
    hint: str = ""
    start: Any = ""


class Keys(NamedTuple):
    """Marks a `dict[str, X]` field, whose keys depend on the view. With no keys the field is left out."""

    of: Callable[[Any], Iterable[str | Key]]
    names: Callable[[Any], Names] | None = None


class Choices(NamedTuple):
    """Marks a `str` field, whose choices depend on the view."""

    of: Callable[[Any], Iterable[str]]


Score = Annotated[float, Shape("score", low=0, high=100)]
Actions = Annotated[list[dict[str, Any]], Shape("actions")]  # their fields come from the Action classes
Messages = Annotated[list[Letter], Shape("messages")]
_KINDS = {str: "text", float: "number", int: "integer", bool: "boolean"}


class Reply(BaseModel):
    """Fields are str, int, float, bool, `Score`, a `Literal`, a list, a model, or marked `Keys` or `Choices`.

    Every reply also has an explanation, which comes first.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, arbitrary_types_allowed=True)


def restored(hint: Any, stored: Any) -> Any:
    """A reply from its stored fields. Validators ran when it was read, and one that converts must not run twice."""
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        fields = hint.model_fields
        return hint.model_construct(
            **{name: restored(each.annotation, stored[name]) for name, each in fields.items() if name in stored}
        )
    if get_origin(hint) is list:
        return [restored(get_args(hint)[0], each) for each in stored]
    if get_origin(hint) is dict:
        return {key: restored(get_args(hint)[1], each) for key, each in stored.items()}
    return restored(get_args(hint)[0], stored) if get_origin(hint) is Annotated else stored


def shape_of(model: type[BaseModel], view: Any) -> Shape:
    parts = [_resolved(*each, view) for each in _fields(model)]
    return Shape("object", parts=tuple(part for part in parts if part))


@cache
def _fields(model: type[BaseModel]) -> list[tuple[Shape, Any]]:
    """Each field, with what it takes to finish it once there is a view."""
    fields = []
    for name, field in model.model_fields.items():
        shape, rest = _plain(field, f"{model.__name__}.{name}")
        title, hint = field.title or words(name), field.description or ""
        fields.append((shape._replace(name=name, title=title, hint=hint, required=field.is_required()), rest))
    return fields


def _plain(field: FieldInfo, place: str) -> tuple[Shape, Any]:
    hint, marks = field.annotation, {type(mark): mark for mark in field.metadata}
    if Shape in marks or Choices in marks:
        return marks.get(Shape, Shape("choice")), marks.get(Choices)
    if hint in _KINDS:
        low, high = (next((getattr(m, end) for m in field.metadata if hasattr(m, end)), None) for end in ("ge", "le"))
        return Shape(_KINDS[hint], low=low, high=high), None
    if get_origin(hint) is Literal:
        return Shape("choice", choices=get_args(hint)), None
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return Shape("object"), hint
    if get_origin(hint) is list or Keys in marks:
        item = _plain(FieldInfo.from_annotation(get_args(hint)[-1]), place)
        return Shape("object" if Keys in marks else "list"), (marks.get(Keys), item)
    raise BadInput(f"{place}: a reply cannot hold {hint}. {Reply.__doc__}".partition("\n")[0])


def _resolved(shape: Shape, rest: Any, view: Any) -> Shape | None:
    if rest is None:
        return None if shape.kind == "messages" and not view.rules.settings.messages.enabled else shape
    if isinstance(rest, Choices):
        return shape._replace(choices=tuple(rest.of(view)))
    if isinstance(rest, type):
        return shape._replace(parts=shape_of(rest, view).parts)
    keys, item = rest[0], _resolved(rest[1][0], rest[1][1], view)
    assert item
    if not keys:
        return shape._replace(parts=(item._replace(name="item", title=shape.title),))
    listed = [Key(key, words(key)) if isinstance(key, str) else key for key in keys.of(view)]
    parts = tuple(item._replace(**key._asdict()) for key in listed)
    return shape._replace(parts=parts, names=keys.names and keys.names(view), required=True) if parts else None
