"""Write the parts of the docs that come from the code: `make docs`. Each lies between two `generated` comments."""

import re
from pathlib import Path

from typer.main import get_command

from agirace.cli import build
from agirace.files import built_in
from agirace.rules.actions import fields_of
from agirace.rules.classic import CLASSIC_ACTIONS
from agirace.rules.settings import setting_fields
from agirace.runs.configure import configure
from agirace.runs.options import layers_of

DOCS = Path(__file__).resolve().parents[1] / "docs"
_PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end generated -->)", re.DOTALL)


def _setup(**options):
    return configure(layers_of(None, options))[0]


def _table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def _shown(value):
    return "unset" if value is None else f"{value:g}" if type(value) is float else str(value).lower()


def settings():
    classic, extended = (_setup(world=world).rules.as_data["settings"] for world in ("classic", "extended"))
    rows = []
    for key, field in setting_fields().items():
        section, _, name = key.partition(".")
        first, second = (each[section][name] if name else each[section] for each in (classic, extended))
        rows.append([f"`{key}`", _shown(first), "" if first == second else _shown(second), field.description])
    return _table(["Setting", "Default", "In `extended`", "Meaning"], rows)


def commands(group=None, path="agirace"):
    text = ""
    for name, command in (group or get_command(build())).commands.items():
        if hasattr(command, "commands"):
            text += commands(command, f"{path} {name}")
            continue
        rows = []
        for each in command.params:
            if each.param_type_name == "argument":
                rows.append([f"`{each.metavar}`", each.help])
            else:
                value = "" if each.is_flag else f" {each.metavar or each.type.name.upper()}"
                rows.append([f"`{each.opts[0]}{value}`", each.help])
        text += f"\n## {path} {name}\n\n{' '.join(command.help.split())}\n\n{_table(['Argument', 'Meaning'], rows)}"
    return text


def _actions(rules, actions):
    rows = [
        [f"`{each.action_type}`", ", ".join(f"`{field.name}`" for field in fields_of(each)), each.describe(rules)]
        for each in actions
    ]
    return _table(["Action", "Fields", "As the labs are told"], rows)


def actions():
    return _actions(_setup().rules, CLASSIC_ACTIONS)


def extended_actions():
    rules = _setup(world="extended").rules
    return _actions(rules, [each for each in rules.actions.values() if each not in CLASSIC_ACTIONS])


def world():
    rules = _setup().rules

    def rows(group, figures):
        return [
            [f"`{key}`", *(_shown(getattr(each, name)) for name in figures), ", ".join(map(str, each.values.values()))]
            for key, each in group.items()
        ]

    nations, labs = [*rules.nation_figures], ["nation", *rules.lab_figures]
    return "\n".join(
        _table([kind, *(f"`{name}`" for name in figures), "Values"], rows(group, figures))
        for kind, group, figures in (("Nation", rules.world.nations, nations), ("Lab", rules.world.labs, labs))
    )


def scenarios():
    rows = []
    for name in built_in("scenarios"):
        scenario = _setup(scenario=name).scenario
        shifts = [
            f"{event.year} `{key}`: " + ", ".join(f"{figure} {amount:+g}" for figure, amount in moved.items())
            for event in scenario.events
            for key, moved in (event.nations | event.labs).items()
        ]
        rows.append([f"`{name}`", scenario.description, "<br>".join(shifts)])
    return _table(["Scenario", "Story", "Shifts"], rows)


PARTS = {part.__name__: part for part in (settings, commands, actions, extended_actions, world, scenarios)}


def regenerated(text):
    return _PART.sub(lambda match: match[1] + PARTS[match[2]]() + match[3], text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        if (new := regenerated(old := page.read_text("utf-8"))) != old:
            page.write_text(new, "utf-8")
