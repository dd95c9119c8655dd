"""A simulation of the AGI race. The verbs here are those of the command line, and load on first use."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.2.0"


@cache
def _homes() -> dict[str, str]:
    """The module of each public name, from the stub that type checkers read."""
    import ast

    imports = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    return {name.name: str(each.module) for each in imports if isinstance(each, ast.ImportFrom) for name in each.names}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in _homes():
        raise AttributeError(f"module 'agirace' has no attribute {name!r}")
    return getattr(import_module(_homes()[name]), name)


def __dir__() -> list[str]:
    return list(_homes())
