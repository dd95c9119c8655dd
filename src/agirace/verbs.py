"""An option is declared once, in a verb's annotations. Its flag, its help and its checks all come from there."""

from annotationlib import Format, get_annotations
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from inspect import Parameter, cleandoc, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, Union, cast, get_args, get_origin

from pydantic import BeforeValidator, Field, create_model

from agirace.errors import BadInput
from agirace.validation import Form, Number, Whole

COMMAND_LINE = "options"
Specs = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


@dataclass(frozen=True)
class Option:
    """Goes in `Annotated`. The command line reads the first type of a union, and repeats a sequence or a mapping."""

    metavar: str
    text: str
    default: Any = None
    limits: Mapping[str, Any] = field(default_factory=dict, hash=False)  # ge, le, gt or lt
    flag: str = ""  # where it is not the keyword, as in --strategy for `strategies`
    checked_as: Any = None  # a type with checks of its own
    annotation: Any = None
    required: bool = False

    @property
    def help(self) -> str:
        default = f"{self.default:g}" if isinstance(self.default, float) else self.default
        return self.text if default is None or not self.metavar else f"{self.text} Default: {default}."

    @property
    def types(self) -> list[Any]:
        members = get_args(self.annotation) if get_origin(self.annotation) is Union else [self.annotation]
        return [Sequence if get_origin(each) in (Sequence, Mapping) else each for each in members]


class Argument(Option):
    """An option that the command line takes by its position. Brackets around `metavar` let it be left out."""


Place = Path | str
Plan = Annotated[bool, Option("", "Only count and price the calls.")]
Directory = Annotated[Place, Argument("DIR", "A run's or a study's folder.")]
Readable = Annotated[Place, Argument("DIR", "A run's or a study's folder, or a bundle.")]
OPTIONS: dict[Callable[..., Any], dict[str, Option]] = {}  # of each verb


def options_in(declaring: Any) -> dict[str, Option]:
    """Those in the annotations of a function or a TypedDict."""
    hints = get_annotations(declaring, format=Format.FORWARDREF).items()
    marked = {name: get_args(hint) for name, hint in hints if get_origin(hint) is Annotated}
    return {name: replace(option, annotation=annotation) for name, (annotation, option) in marked.items()}


def verb[F: Callable[..., Any]](function: F) -> F:
    """Make a function's options known to the command line and to `help()`, and accept their flags as keywords."""
    declared, options = signature(function, annotation_format=Format.FORWARDREF), options_in(function)
    shown: list[Parameter] = []
    for name, each in declared.parameters.items():
        if each.kind is each.VAR_KEYWORD:
            options |= (unpacked := options_in(get_args(each.annotation)[0]))
            shown += [Parameter(key, each.KEYWORD_ONLY, default=option.default) for key, option in unpacked.items()]
            name = "settings"
        elif name in options and each.default is each.empty:
            options[name] = replace(options[name], required=not options[name].metavar.startswith("["))
        elif name in options:
            options[name] = replace(options[name], default=each.default or options[name].default)
        shown.append(each.replace(name=name, annotation=each.empty))
    keywords = {option.flag: name for name, option in options.items() if option.flag}

    @wraps(function)
    def call(*arguments: Any, **given: Any) -> Any:
        if twice := [flag for flag, name in keywords.items() if flag in given and name in given]:
            raise BadInput(f"'{twice[0]}' and '{keywords[twice[0]]}' are the same option. Keep one.")
        return function(*arguments, **{keywords.get(name, name): value for name, value in given.items()})

    call.__dict__["__signature__"] = declared.replace(parameters=shown)
    call.__doc__ = "\n".join([cleandoc(call.__doc__ or ""), "", *(f"{n}: {each.help}" for n, each in options.items())])
    OPTIONS[call] = options
    return cast(F, call)


class OptionsForm(Form):
    """Checked options. `with_fields` gives it its fields."""

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Remove this form's options from `options`, and check them."""
        given = {key: options.pop(key, None) for key in cls.model_fields}
        return cls.read({key: value for key, value in given.items() if value is not None}, COMMAND_LINE)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def with_fields[F: OptionsForm](form: type[F], options: Mapping[str, Option], *, defaults: bool = True) -> type[F]:
    """The form with a field for each option. One that may be a path is checked when it is loaded."""
    fields: dict[str, Any] = {}
    for name, option in options.items():
        checked = option.checked_as or {int: Whole, float: Number, Sequence: Specs}.get(
            option.types[0], option.annotation
        )
        default = Field(option.default if defaults else None, **option.limits)
        fields[name] = (Any if Path in option.types else checked | None, default)
    return create_model(form.__name__, __base__=form, __module__=form.__module__, **fields)
