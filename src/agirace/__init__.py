"""A simulation of the AGI race. The verbs here are those of the command line, and load on first use."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Type checkers read the same names from __init__.pyi.
_HOMES = {
    "api": ("run", "resume", "show", "fork", "replay", "import_log", "check", "estimate", "prompts"),
    "errors": ("BadInput", "Paused"),
    "game.run": ("Run",),
    "studies.api": ("study", "measure"),
    "analysis.study": ("Study",),
    "analysis.api": ("export", "tables"),
    "reports.api": ("report",),
    "equilibria.api": ("equilibrium",),
    "audits.api": ("audit", "rejudge", "elicit", "track"),
    "shocks.api": ("draft_shocks", "search_shocks", "make_shocks", "list_shocks"),
    "web.api": ("serve",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'agirace' has no attribute {name!r}")
    return getattr(import_module(f"agirace.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
