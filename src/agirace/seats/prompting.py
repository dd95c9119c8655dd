"""Write the prompt for a question from its view, with templates that a researcher can replace."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from agirace.dates import date
from agirace.errors import BadInput
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.rules.actions import fields_of
from agirace.rules.classic import AcquireCompute
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE, REVIEW
from agirace.rules.decision import Decision
from agirace.rules.proposals import MAX_FREE_ACTIONS
from agirace.rules.ranges import Limits, Ranges, Span
from agirace.rules.records import FiredEvent, Message
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.shapes import Shape, shape_of
from agirace.rules.state import Lab, Nation, figure_of
from agirace.rules.views import LabView
from agirace.rules.world import Axis
from agirace.seats import schemas
from agirace.seats.blinding import disguise, mask, model_names
from agirace.seats.replies import keeps_notebook

if TYPE_CHECKING:  # a scripted game starts without Jinja
    from jinja2 import Environment

TEMPLATES = Path(__file__).parent / "prompts"
_LINE_BREAKS = str.maketrans({"\u2028": "\\u2028", "\u2029": "\\u2029", "\x85": "\\u0085"})


class Prompt(NamedTuple):
    system: str
    text: str
    schema_name: str
    schema: schemas.Schema


@lru_cache(maxsize=1)
def built_in_templates() -> dict[str, str]:
    return {path.name.removesuffix(".jinja"): path.read_text("utf-8") for path in sorted(TEMPLATES.glob("*.jinja"))}


def briefing(setup: Setup, question: Question, legal: dict[str, Limits] | None = None) -> tuple[str, str]:
    """The system text and the question's own, which a person reads too where a decision has no page of its own."""
    decision, view, replaced = question.decision, question.view, tuple(setup.prompts.items())
    values = {
        "view": view,
        "rules": view.rules,
        "seat": question.seat,
        "memory": question.memory,
        "round": int(question.subject) if decision is NEGOTIATE else None,
        "ranges": [_limits_text(view.rules, *each) for each in (legal or {}).items()],
    }
    text = _render(replaced, decision, "", values)
    return _system(view.rules, decision, replaced), view.rules.world.in_its_calendar(text)


def write_prompt(setup: Setup, question: Question) -> Prompt:
    decision, view = question.decision, question.view
    rules, shape = view.rules, shape_of(decision.Reply, view)
    if keeps_notebook(question):
        shape = shape._replace(parts=(*shape.parts, Shape("text", "notebook")))
    legal = Ranges(view).legal() if decision is PROPOSE or (decision.outside and isinstance(view, LabView)) else None
    system, text = briefing(setup, question, legal)
    # Hosted providers compile and cache a schema, so only a local server gets one for this lab and year.
    if isinstance(view, LabView) and setup.cast.labs[view.me.id].startswith("local:"):
        schema = schemas.reply_schema(shape, rules, view.me.id, None if legal is None else tuple(legal.items()))
    else:
        schema = schemas.reply_schema(shape, rules)
    if not decision.template:
        text += f'\n\nReply with one JSON object: a short "explanation" of your decision, then:\n{_fields(shape)}'
    if labels := getattr(view, "labels", None):
        system, text = (mask(part, labels, rules, model_names(setup.cast)) for part in (system, text))
    if rules.invented:
        system, text = _disguised_system(system, rules), disguise(text, rules, model_names(setup.cast))
    return Prompt(system + _aims(setup, question), text, decision.name, schema)


_disguised_system = lru_cache(maxsize=256)(disguise)


def _aims(setup: Setup, question: Question) -> str:
    """The researcher's own words. They come after the template, so that they hold with any, and are not reworded."""
    rules, text = question.view.rules, ""
    if objective := rules.settings.prompt.objective.strip():
        if question.seat in setup.cast.labs:
            text = f"\n\n# Your objective\n{objective}"
        elif question.decision is REVIEW:
            text = f"\n\n# The objective that the lab was given\n{objective}"
            text = mask(text, labels, rules, model_names(setup.cast)) if (labels := question.view.labels) else text
    if charter := setup.charter(question.seat):
        text += f"\n\nYour charter, which no other seat is shown:\n\n{charter}"
    return text and disguise(text, rules, model_names(setup.cast), ids=False)


def _fields(shape: Shape, indent: str = "") -> str:
    lines = []
    for part in shape.parts:
        kind = " or ".join(quote(str(each)) for each in part.choices) or {"score": "number"}.get(part.kind, part.kind)
        bounds = [f"{word} {end:g}" for word, end in (("from", part.low), ("up to", part.high)) if end is not None]
        lines.append(f"{indent}- {quote(part.name)}: {' '.join([kind, *bounds])}. {part.hint}".rstrip())
        lines += [_fields(part, indent + "  ")] if part.parts else []
    return "\n".join(lines)


@lru_cache(maxsize=256)
def _system(rules: Rules, decision: Decision[Any], replaced: tuple[tuple[str, str], ...]) -> str:
    """Written from the rules alone, so that it is the same in every seat, year and replicate, and can be cached."""
    values = {"rules": rules, "settings": rules.settings, "most_free": MAX_FREE_ACTIONS}
    return rules.world.in_its_calendar(_render(replaced, decision, ".system", values))


def _render(replaced: tuple[tuple[str, str], ...], decision: Decision[Any], part: str, values: dict[str, Any]) -> str:
    from jinja2 import TemplateSyntaxError

    from agirace.seats.sandbox import Sandbox

    environment, name = (
        _environment(replaced, None if decision.template else decision),
        (decision.template or decision.name) + part,
    )
    if not isinstance(environment, Sandbox):
        return environment.get_template(name).render(values).strip()
    try:
        return environment.render(name, values).strip()
    except TemplateSyntaxError as error:
        raise BadInput(f"prompts: {error.name}.jinja, line {error.lineno}: {error.message}") from None
    except Exception as error:
        raise BadInput(
            f"prompts: {name}.jinja fails{f' in {date(values["view"].year)}' if 'view' in values else ''} ({error}). "
            "Compare it with the one that `agirace prompts --out DIR` writes."
        ) from None


@lru_cache(maxsize=64)
def _environment(replaced: tuple[tuple[str, str], ...], decision: Decision[Any] | None) -> Environment:
    from jinja2 import DictLoader, Environment, StrictUndefined

    from agirace.seats.sandbox import Sandbox, guarded

    own = {decision.name: decision.prompt, f"{decision.name}.system": decision.system} if decision else {}
    # Templates also arrive inside other people's stored runs. Only the package's own are trusted.
    environment = (Sandbox if replaced else Environment)(
        loader=DictLoader(built_in_templates() | own | dict(replaced)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(n=figure, quote=quote, date=date, costless=_costless)
    environment.globals.update({name: guarded(each) if replaced else each for name, each in _FUNCTIONS.items()})
    return environment


@lru_cache(maxsize=1024)
def _limits_text(rules: Rules, action: str, limits: Limits) -> str:
    options, parts = {field.name: field.options(rules) for field in fields_of(rules.actions[action])}, []
    for field, limit in limits:
        name = f"`{field}`" if rules.world.calendar == "monthly" else field  # so that `years` is not reworded
        if isinstance(limit, Span):
            parts.append(f"{name} {figure(limit.least)} to {figure(limit.most)}")
        elif all(type(each) is int for each in limit) and max(limit) - min(limit) <= len(limit):
            gaps = [f" but not {each}" for each in range(min(limit), max(limit)) if each not in limit]
            parts.append(f"{name} {min(limit)} to {max(limit)}{''.join(gaps)}")
        elif len(left_out := [each for each in options[field] if each not in limit]) == 1 < len(limit):
            parts.append(f"{name} not {left_out[0]}")
        elif left_out or not options[field]:
            parts.append(f"{name} {' or '.join(str(each).lower() for each in limit)}")
    return f"{action}: {', '.join(parts)}" if parts else action


@lru_cache(maxsize=4096)
def figure(value: float | None) -> str:
    """Two decimals at most; a hidden figure, which is NaN, or a missing one shows as a question mark."""
    return "?" if value is None else f"{value:z.2f}".rstrip("0").rstrip(".").replace("nan", "?")


def quote(text: str) -> str:
    """One JSON string on one line, so that a player's text cannot pass for the game's own."""
    return json.dumps(text, ensure_ascii=False).translate(_LINE_BREAKS)


def _costless(description: str) -> str:
    """An action's effect without its price, which a juror does not judge."""
    return re.sub(r" Costs .*?\.(?= [A-Z]|$)", "", description)


def _table(rules: Rules, entities: Iterable[Lab | Nation]) -> str:
    rows = list(entities)
    labs = isinstance(rows[0], Lab)
    axes = rules.world.axes if rules.settings.prompt.persona or not labs else ()
    columns = [*(rules.lab_figures if labs else rules.nation_figures), *axes]
    lines = ["|".join(["lab|nation" if labs else "nation", *columns])]
    for row in rows:
        names = [rules.name[row.id], row.nation] if isinstance(row, Lab) else [row.id]
        lines.append("|".join(names + [figure(figure_of(row, column)) for column in columns]))
    return "\n".join(lines)


def _events(fired_events: Sequence[FiredEvent]) -> str:
    def shifts(by_entity: Mapping[str, Mapping[str, Any]]) -> str:
        moved = [f"{key} {name} {amount:+.3g}" for key, each in by_entity.items() for name, amount in each.items()]
        return f" ({', '.join(moved)})" if moved else ""

    lines = [
        f"- {date(each.year)} {quote(each.name)}: {quote(each.description)}{shifts(each.shifts)}"
        for each in fired_events
    ]
    return "\n".join(lines) or "None."


def _letters(rules: Rules, messages: Sequence[Message] | None) -> list[tuple[Message, str]]:
    """Each message that has any text, with its recipient's name. The copies of one to all labs count as one."""
    letters: list[tuple[Message, str]] = []
    for each in messages or ():
        if each.addressed_to == EVERYONE and each.recipient in rules.name:
            if not any(to == "all labs" and _words(each) == _words(told) for told, to in letters):
                letters.append((each, "all labs"))
        else:
            letters.append((each, rules.name.get(each.recipient, "an unknown lab")))
    return [(each, to) for each, to in letters if each.content]


_words = attrgetter("year", "sender", "content")


def _leaning(axis: Axis, value: int) -> str:
    if 45 <= value <= 55:
        return f"midway between a lab that {axis.low} and one that {axis.high}"
    degree = "very close" if abs(value - 50) >= 30 else "close" if abs(value - 50) >= 15 else "somewhat nearer"
    return f"{degree} to a lab that {axis.high if value > 50 else axis.low}"


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "table": _table,
    "events": _events,
    "letters": _letters,
    "leaning": _leaning,
    "fields_of": fields_of,
    "compute_price": AcquireCompute.unit_price,
}
