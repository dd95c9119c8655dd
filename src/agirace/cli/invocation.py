"""Turn a verb into a command: its options become flags, and its result is printed as JSON or drawn."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from agirace.cli.output import draw
from agirace.description import Block, Data
from agirace.errors import Paused
from agirace.verbs import OPTIONS, Argument, Option

_JSON = Option("", "Print one JSON object.", annotation=bool)
AGAIN = "Every stored reply is kept: give the same command again."


@dataclass
class Invocation:
    """A verb with the options that the user gave."""

    verb: Callable[..., Any]
    options: dict[str, Any]
    as_json: bool

    def __call__(self, **more: Any) -> Any:
        given, parameters = self.options | more, signature(self.verb).parameters.values()
        positional = []
        for each in parameters:
            if each.kind is each.VAR_POSITIONAL:
                positional += given.pop(each.name)
            elif each.kind is each.POSITIONAL_OR_KEYWORD:
                positional.append(given.pop(each.name, each.default))
        return self.verb(*positional, **given)

    def print(self, found: Data, blocks: Iterable[Block]) -> None:
        print(json.dumps(found, allow_nan=False), flush=True) if self.as_json else draw(blocks)

    def conclude(self, found: Data, blocks: Iterable[Block], to_go_on: str = AGAIN) -> None:
        self.print(found, blocks)
        if found.get("pause_reason"):
            raise Paused(f"{found['pause_reason']}\n{to_go_on}")


def command(verb: Callable[..., Any], handler: Callable[[Invocation], None]) -> Callable[..., None]:
    """What Typer calls. Options that were not given are left out, so that the verb's defaults apply."""

    def call(*, json: bool, **options: Any) -> None:
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        handler(Invocation(verb, given, json))

    parameters = [_parameter(name, option) for name, option in (OPTIONS[verb] | {"json": _JSON}).items()]
    call.__dict__["__signature__"] = Signature(parameters)
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call


def _parameter(name: str, option: Option) -> Parameter:
    kind: Any = option.types[0]
    if kind is Sequence or option.metavar.endswith("..."):
        kind = list[str]
    if isinstance(option, Argument):
        marker = typer.Argument(metavar=option.metavar.replace("[", "").replace("]", ""), help=option.help)
    else:
        flag = "--" + (option.flag or name).replace("_", "-")
        marker = typer.Option(flag, metavar=option.metavar or None, help=option.help, show_default=False)
    default = Parameter.empty if option.required else False if kind is bool else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, marker])
