"""The `incrowd` command, and how it ends: with a status, one clear message, and never a traceback."""

import gc
import os
import signal
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from incrowd import __version__
from incrowd.cli import demo, engine, inspect, joint, log, purchases, table, workbench
from incrowd.cli.arguments import printing
from incrowd.cli.flags import App
from incrowd.cli.terminal import Terminal, say, write
from incrowd.core import progress
from incrowd.core.errors import IncrowdError, IncrowdWarning, SettingsError, with_flags
from incrowd.core.urls import is_database
from incrowd.inspection.options import InspectOptions

_INTERNAL_ERROR = 70
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # The libraries make very many as they load, and nearly all of those last.

app = App(
    help="Measure re-identification risk, protect personal data, and verify the written file.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(table.app, name="table")
app.add_typer(purchases.app, name="purchases")
app.add_typer(log.app, name="log")
app.add_typer(engine.app, name="engine")
app.add_typer(joint.app, name="joint")
app.verb(InspectOptions, printing)(inspect.inspect)
app.command()(workbench.workbench)
app.command()(demo.demo)


class _Stopped(BaseException):
    """Not KeyboardInterrupt, which Typer and Polars would each handle in their own way."""

    def __init__(self, signal_number: int) -> None:
        self.status = 128 + signal_number


def _show_version(wanted: bool) -> None:
    if wanted:
        write(f"incrowd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _raise_stopped)
    sys.unraisablehook = _stop_if_swallowed
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It is closed, and the next file to be opened would take its number.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # Or the interpreter would search numba's many objects for cycles as it ends.


def run(words: list[str]) -> None:
    """It ends with SystemExit."""
    try:
        if words[:1] != ["inspect"] and any(map(is_database, words[:2])):  # The parser would quote its password.
            raise SettingsError("The URL comes after a shape and a verb, as in: incrowd table risk URL --table NAME")
        # The summary has the warnings.
        with progress.listening(Terminal()), warnings.catch_warnings(action="ignore", category=IncrowdWarning):
            app(words, prog_name="incrowd")
    except _Stopped as stop:
        _leave(stop.status)
    except KeyboardInterrupt:
        _leave(128 + signal.SIGINT)
    except IncrowdError as error:
        say(f"Error: {with_flags(error)}")
        sys.exit(error.exit_status)
    except MemoryError:
        say("Error: there is not enough memory for this job. Use a smaller file or a larger machine.")
        sys.exit(IncrowdError.exit_status)
    except SystemExit as end:
        # Typer ends with 1 if the reader of its help has left.
        if isinstance(end.__context__, BrokenPipeError) and {"-h", "--help"} & set(words):
            sys.exit(0)
        raise
    except BaseException as error:  # A panic in Polars is no Exception.
        # Another library's message may quote a cell, so only the place is shown.
        place = traceback.extract_tb(error.__traceback__)[-1]
        say(f"Internal error: {type(error).__name__} in {place.filename}, line {place.lineno}. Please report it.")
        sys.exit(_INTERNAL_ERROR)


def _raise_stopped(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # A second Ctrl-C must not break off the clean-up.
    raise _Stopped(number)


def _stop_if_swallowed(unraisable: Any) -> None:
    """An exception cannot leave a callback from compiled code, as when numba is compiling."""
    if isinstance(unraisable.exc_value, _Stopped):
        _leave(unraisable.exc_value.status)
    sys.__unraisablehook__(unraisable)


def _leave(status: int) -> NoReturn:
    say("Stopped. No partial output was left.")
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # A normal exit would wait for kernels that are still running.
