"""The entry point: turns errors into messages and exit codes."""

import io
import os
import sys
from contextlib import suppress

import click

from evalglass_tui import garbage_collector
from evalglass_tui.cli.commands import cli
from evalglass_tui.cli.group import PipeClosed
from evalglass_tui.errors import COULD_NOT, UserError

_INTERRUPTED = 130


def main() -> None:
    garbage_collector.tune_for_a_command()
    # We have no matrices worth a thread, and the idle ones that NumPy and SciPy start keep every core busy for a while.
    # Unlike `os.environ`, from which the user's own commands get their environment, `putenv` holds for us alone.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = _run()
        sys.stdout.flush()
    except (UserError, OSError, PipeClosed) as error:
        code = _fail(error)
    sys.exit(code)


def _run() -> int | None:
    """Runs the command line, and returns its exit code. None stands for 0."""
    # Python leaves a stream as None if its descriptor was closed when it started.
    sys.stdin = sys.stdin or io.StringIO()
    sys.stderr = sys.stderr or io.StringIO()
    if not sys.stdout:
        raise UserError("standard output is closed. To discard the output, send it to /dev/null.")
    try:
        code: int | None = cli.main(prog_name="evalglass-tui", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return COULD_NOT
    except click.Abort:
        return _INTERRUPTED
    return code


def _fail(error: Exception) -> int:
    """Reports an error if standard error can still take it, and returns the exit code."""
    from evalglass_tui.cli.shared import warn

    if not isinstance(error, BrokenPipeError | PipeClosed):
        with suppress(OSError):
            warn(error)
    for stream, descriptor in ((sys.__stdout__, 1), (sys.__stderr__, 2)):
        try:
            if stream:
                stream.flush()
        except OSError:  # it is gone or full, and Python would try to flush it once more on the way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    return COULD_NOT
