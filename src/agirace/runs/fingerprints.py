"""Fingerprints of the plug-ins that a game uses, so that work which two versions of one did is never pooled."""

import ast
import sys
from collections.abc import Iterable, Iterator
from hashlib import sha256
from inspect import isfunction, ismodule, unwrap
from pathlib import Path
from types import ModuleType
from typing import Any

from agirace.errors import BadInput
from agirace.game.entries import Fingerprints
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.seats.scripted import SCRIPTS
from agirace.seats.seating import SEAT_KINDS


def digest(source: bytes) -> str:
    return sha256(source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).hexdigest()


def plugins_of(setup: Setup) -> dict[str, list[Any]]:
    """The classes of each mechanic, script and kind of seat from outside agirace. No file is read."""
    cast, used = setup.cast, dict[str, list[Any]]()
    for each in setup.rules.mechanics if setup.rules.has_plugins else ():
        used[f"the mechanic `{each.name}`"] = [*type(each).__mro__, each.Settings, *each.actions, *each.decisions]
    for actor, specs in (("lab", cast.labs.values()), ("juror", cast.jurors), ("other", cast.others.values())):
        for kind, _, name in (spec.partition(":") for spec in dict.fromkeys(specs)):
            if kind == "scripted" and name in SCRIPTS[actor]:
                used[f"the {actor} script `{name}`"] = [*SCRIPTS[actor][name].__mro__]
            elif kind in SEAT_KINDS:
                used[f"the kind of seat `{kind}`"] = [*SEAT_KINDS[kind].__mro__]
    return {name: code for name, code in used.items() if not code[0].__module__.startswith("agirace.")}


def fingerprints(plugins: dict[str, list[Any]]) -> Fingerprints:
    return {name: files for name, code in plugins.items() if (files := dict(_files(code)))}


def stored_fingerprints(run: Run) -> Fingerprints:
    return {name: files for start in run.starts for name, files in start.plugins.items()}


def changed(stored: Fingerprints, current: Fingerprints) -> dict[str, str]:
    """A sentence for each plug-in whose source is not what it was. A file that only moved is the same."""
    found = {}
    for name, files in current.items():
        before = stored.get(name, files)
        known = {*before, next(iter(files))}  # beyond its own file, the list depends on what else a process imports
        if edited := [file for file, own in files.items() if file in known and own not in before.values()]:
            found[name] = f"The code of {name} has changed, in {', '.join(edited)}."
    return found


def unchanged(run: Run, setup: Setup, otherwise: str = "start a new run") -> Fingerprints:
    """Those of `setup`, with which `run` is to go on. Refuses a plug-in that is no longer what played it."""
    current = fingerprints(plugins_of(setup))
    if edits := changed(stored_fingerprints(run), current):
        raise BadInput(
            f"{run.directory}: {' '.join(edits.values())} One game would mix two versions. "
            f"Restore the code that played it, or {otherwise}."
        )
    return current


def _files(code: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """Each file that defines this code, and those of the same project that such a file imports."""
    modules: list[ModuleType] = []
    for each in (unwrap(getattr(each, "func", each)) for each in code):
        module = sys.modules.get(each.__module__) or _unlisted(each)
        if module.__name__ == "__main__":
            yield from _in_program(module, getattr(each, "__name__", ""))
        if module not in modules and _file(module):
            modules.append(module)
    for module in modules:  # grows as it is read
        for value in list(vars(module).values()):
            other = value if ismodule(value) else sys.modules.get(str(getattr(value, "__module__", "")))
            if other and other not in modules and _file(other) and _is_beside(other, module):
                modules.append(other)
        if module.__name__ != "__main__":
            path = Path(_file(module))
            yield path.relative_to(_root(module)).as_posix(), digest(path.read_bytes())


def _unlisted(code: Any) -> ModuleType:
    """The module of code that was run from its path, and not imported."""
    module = ModuleType("unlisted")
    for function in filter(isfunction, [code, *getattr(code, "__dict__", {}).values()]):
        module.__file__ = function.__code__.co_filename
    return module


def _in_program(program: ModuleType, name: str) -> Iterator[tuple[str, str]]:
    """Only what the plug-in refers to, since the rest of a program changes between `run` and `resume`."""
    if not _file(program):
        return
    path, definitions = Path(_file(program)), dict[str, list[ast.stmt]]()
    for node in (tree := ast.parse(path.read_bytes())).body:
        assigned = _names(node, ast.Store) if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) else []
        for defined in assigned or [getattr(node, "name", "")]:
            definitions.setdefault(defined, []).append(node)
    reached = [node for node in ast.walk(tree) if getattr(node, "name", None) == name and isinstance(node, ast.stmt)]
    for node in reached:  # grows as it is read
        for used in _names(node, ast.Load):
            reached += [each for each in definitions.get(used, ()) if each not in reached]
    if reached:
        yield f"{path.name} ({name})", digest("\n".join(map(ast.unparse, reached)).encode())


def _names(node: ast.AST, use: type[ast.expr_context]) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)]


def _file(module: ModuleType) -> str:
    """Empty for agirace's own modules, Python's, and code that has no file, as in a notebook."""
    package, file = module.__name__.partition(".")[0], vars(module).get("__file__") or ""
    return file if package != "agirace" and package not in sys.stdlib_module_names and Path(file).is_file() else ""


def _root(module: ModuleType) -> Path:
    """The folder from which it was imported."""
    parents = Path(_file(module)).parents
    return parents[min(module.__name__.count(".") + ("__path__" in vars(module)), len(parents) - 1)]


def _is_beside(one: ModuleType, other: ModuleType) -> bool:
    same_package = one.__name__.partition(".")[0] == other.__name__.partition(".")[0]
    return same_package or (_root(one) == _root(other) and not _root(one).name.endswith("-packages"))
