"""The command line. Only the command that is named loads its verb."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

import agirace
from agirace.cli.commands import COMMANDS
from agirace.errors import BadInput, Paused

_CLOSED_PIPE = 141


def _version(asked: bool) -> None:
    if asked:
        print(f"agirace {agirace.__version__}")
        raise typer.Exit


def build(wanted: Callable[[str], bool] = lambda _: True) -> typer.Typer:
    """A command that is not `wanted` is only listed."""
    app = typer.Typer(
        context_settings={"max_content_width": 110},
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
    ) -> None:
        """Simulate the AGI race. Start with `agirace run`, which needs no key."""

    shocks = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(shocks, name="shocks", help="Make scenarios from a catalogue or from news; hunt for damaging ones.")
    for words, handler in COMMANDS.items():
        register = (shocks if " " in words else app).command(words.split()[-1], help=handler.__doc__)
        if wanted(words):
            from agirace.cli.invocation import command

            register(command(getattr(agirace, handler.__name__), handler))
        else:
            register(lambda: None)
    return app


def _hang_up(number: int, _: object) -> None:
    """A closed terminal counts as one Ctrl-C, though it often signals twice."""
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    # The providers' SDKs load many lasting objects. Searching those for cycles, then and at exit, takes seconds.
    gc.set_threshold(100_000, 10, 1)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _hang_up)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        named = [word for word in sys.argv[1:] if not word.startswith("-")]
        build(lambda words: named[: words.count(" ") + 1] == words.split())(prog_name="agirace")
    except (BadInput, Paused) as stop:
        from agirace.cli.output import printable

        print(f"{'Error' if isinstance(stop, BadInput) else 'Paused'}: {printable(str(stop))}", file=sys.stderr)
        sys.exit(2 if isinstance(stop, BadInput) else 3)
    except OSError as error:
        print(f"Error: {error.filename or 'the output'}: {error.strerror}. Stored runs are unharmed.", file=sys.stderr)
        os._exit(2)  # or Python would try the same output again as it ends
    except SystemExit as stop:
        # The libraries end a closed pipe with 1, which here means that a comparison found a difference.
        sys.exit(_CLOSED_PIPE if isinstance(stop.__context__, BrokenPipeError) else stop.code)
