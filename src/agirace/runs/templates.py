"""A researcher's own prompt templates: read them, and try them before anything is spent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from agirace.errors import BadInput, suggest
from agirace.files import read_bytes
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.rules.mechanic import known_mechanics
from agirace.rules.records import Answer, Draft, Proposal
from agirace.rules.views import LabView
from agirace.runs.dry_run import dry_run
from agirace.seats.prompting import built_in_templates, write_prompt


def read_templates(given: Any, base: Path, source: str) -> dict[str, str]:
    """From a folder of NAME.jinja files, or from texts by name. `default` replaces none."""
    if isinstance(given, Mapping):
        templates = {str(name).casefold().removesuffix(".jinja"): str(text) for name, text in given.items()}
    elif given == "default":
        templates = {}
    else:
        folder = base / Path(str(given)).expanduser()
        if not (files := sorted(folder.glob("[!.]*.jinja"))):
            raise BadInput(f"{source}: {folder} holds no .jinja files. `agirace prompts --out DIR` writes a first set.")
        templates = {path.stem.casefold(): _text(path) for path in files}
    own = [each.name + part for kind in known_mechanics() for each in kind.decisions for part in ("", ".system")]
    for name in templates:
        if name not in (known := [*built_in_templates(), *own]):
            raise BadInput(f"{source}: no template is called '{name}'. {suggest(name, known)}")
    return templates


def _text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeError:
        raise BadInput(f"{path}: not readable as text. Save it as UTF-8.") from None


def try_templates(setup: Setup) -> None:
    def render(question: Question, answer: Answer) -> None:
        write_prompt(setup, question)
        if isinstance(question.view, LabView) and isinstance(answer, Proposal):
            revising = replace(question.view, rejected=[Draft(answer, ["A rule."], [], False)])
            write_prompt(setup, replace(question, view=revising))

    dry_run(replace(setup, years=min(setup.years, 4)), render)
