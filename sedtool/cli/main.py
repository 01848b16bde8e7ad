"""The table of commands, and the one place where faults become messages and exit codes."""

import gc
import importlib
import os
import signal
import sys
from typing import Annotated

import typer

from sedtool.cli.options.groups import expand_groups
from sedtool.cli.stderr import rendering_messages, say
from sedtool.errors import SedtoolError, cause_of
from sedtool.store.atomic import remove_own_drafts

# Each is the function of that name in the module of that name.
COMMANDS = (
    "detect",
    "find",
    "push",
    "pull",
    "train",
    "config",
    "evaluate",
    "tune",
    "audit",
    "noise",
    "stft",
    "plot",
    "robustness",
    "models",
    "labels",
    "cache",
)
_CLOSED_PIPE = 141  # what a shell shows for any program whose reader left


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sedtool {version('sedtool')}")
        raise typer.Exit


def _sedtool(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find sound events in recordings and hand them to Label Studio as pre-annotations.

    \b
    Example:
      sedtool detect recordings/ > tasks.json
    """


def _app(names: tuple[str, ...]) -> typer.Typer:
    app = typer.Typer(
        callback=_sedtool,
        no_args_is_help=True,
        rich_markup_mode=None,  # rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in names:
        app.command()(expand_groups(getattr(importlib.import_module(f"sedtool.cli.{name}"), name)))
    return app


def run(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit code."""
    asked = tuple(name for name in COMMANDS if [name] == arguments[:1])
    try:
        try:
            with rendering_messages():
                _app(asked or COMMANDS)(arguments, prog_name="sedtool")
        finally:
            sys.stdout.flush()
    except SystemExit as ending:
        return _CLOSED_PIPE if isinstance(ending.__context__, BrokenPipeError) else int(ending.code or 0)
    except BrokenPipeError:  # the reader has seen enough, and needs no message
        return _CLOSED_PIPE
    except OSError as error:
        say(f"error: {error.filename or 'cannot write the output'}: {cause_of(error)}")
    except SedtoolError as error:
        say(f"error: {error}")
    return 2


def _fill_closed_streams() -> None:
    """Files would otherwise get their descriptors. A result that has no stdout to go to is still an error."""
    streams = ("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")
    for name, access, mode in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, errors="backslashreplace"))


def main() -> None:
    _fill_closed_streams()
    # Idle BLAS threads spin on the cores that our own workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if code > 128:  # stopped from outside, so threads that are still at work are not waited for
        remove_own_drafts()
        os._exit(code)
    # Python would try any output that failed once more on its way out, with a traceback.
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # spares a last collection, which takes a fifth of a second with torch
    sys.exit(code)
