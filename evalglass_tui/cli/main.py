"""The entry point: picks a command, and turns errors into messages and exit codes."""

import importlib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Any

import click

from evalglass_tui import garbage_collector
from evalglass_tui.errors import UserError

COMMANDS = {
    "explore": "explore",
    "show": "verify",
    "verify": "verify",
    "items": "items",
    "slices": "causes",
    "breakdown": "causes",
    "history": "history",
    "compare": "compare",
    "label": "labels",
    "agreement": "labels",
    "diff": "review",
    "promote": "review",
    "watch": "watch",
}
"""Each with the module that holds it."""
COULD_NOT = 2


class _PipeClosed(Exception):
    """Nobody reads the output any more."""


@contextmanager
def _hiding_broken_pipes() -> Iterator[None]:
    """Click answers a broken pipe with exit 1, which would read as a verdict."""
    try:
        yield
    except BrokenPipeError:
        raise _PipeClosed from None


class _Commands(click.Group):
    """Imports a command only when it is asked for, and takes a bare PATH as `explore PATH`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"evalglass_tui.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*COMMANDS, "--help", "-h", "--version"):
            if args and not os.path.lexists(args[0]) and (close := get_close_matches(args[0], COMMANDS, 1, 0.7)):
                raise UserError(f"{args[0]} is no command, file or folder. Did you mean {close[0]}?")
            args = ["explore", *args]
        garbage_collector.collect_rarely()
        if args[0] == "explore":
            garbage_collector.pause_for_imports()
        with _hiding_broken_pipes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _hiding_broken_pipes():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    subcommand_metavar="[PATH] [--demo] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="evalglass-tui", prog_name="evalglass-tui")
def cli() -> None:
    """Explore LLM evaluation runs, with every claim recomputed from the raw scores.

    With no command, opens the explorer on PATH, or on the current folder; --demo opens the samples. A PATH is a
    record or log file, a run folder, or any folder above them. Exit 2 always means that the job could not be done.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = _run()
        sys.stdout.flush()
    except (UserError, OSError, _PipeClosed) as error:
        code = _fail(error)
    sys.exit(code)


def _run() -> int | None:
    # Python leaves a stream as None if its descriptor was closed when it started.
    sys.stdin, sys.stderr = sys.stdin or io.StringIO(), sys.stderr or io.StringIO()
    if not sys.stdout:
        raise UserError("standard output is closed. To discard the output, send it to /dev/null.")
    try:
        code: int | None = cli.main(prog_name="evalglass-tui", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return COULD_NOT
    except click.Abort:
        return 130
    return code


def _fail(error: Exception) -> int:
    from evalglass_tui.cli.shared import warn

    if not isinstance(error, BrokenPipeError | _PipeClosed):
        with suppress(OSError):
            warn(error)
    for stream, descriptor in ((sys.__stdout__, 1), (sys.__stderr__, 2)):
        try:
            if stream:
                stream.flush()
        except OSError:  # it is gone or full, and Python would try to flush it once more on the way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    return COULD_NOT
