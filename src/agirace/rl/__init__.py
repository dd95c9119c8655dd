"""A PettingZoo parallel environment over the same rules."""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from agirace.errors import BadInput, require_extra

if TYPE_CHECKING:
    from agirace.rl.environment import RaceEnv


def parallel_env(game_file: str | None = None, *, agents: str | list[str] | None = None, **options: Any) -> RaceEnv:
    """Takes the options of `run`. Labs that are not among `agents`, and the jurors, are the cast's scripts."""
    if sys.version_info >= (3, 15) and not find_spec("pettingzoo"):
        raise BadInput("agirace.rl needs PettingZoo, which has no build for Python 3.15 or later. Use Python 3.14.")
    require_extra("rl")
    from agirace.rl.environment import RaceEnv
    from agirace.runs.configure import configure
    from agirace.runs.options import layers_of

    return RaceEnv(configure(layers_of(game_file, options))[0], agents)
