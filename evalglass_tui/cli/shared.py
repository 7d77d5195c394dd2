"""What the commands share: standard output, standard error and the parent that was named."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType

from evalglass_tui import progress
from evalglass_tui.errors import NoParent, UserError
from evalglass_tui.present.drawings import progress_bar
from evalglass_tui.present.styles import TERMINAL
from evalglass_tui.present.text import safe_lines
from evalglass_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from evalglass_tui.review.concerns import Waivable

_PIPED_WIDTH = 120
_QUIET_SECONDS = 0.3
_REDRAW_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Raises BrokenPipeError. Rich would exit with 1, which reads as a verdict."""
        raise BrokenPipeError


def console(stderr: bool = False) -> Console:
    """Returns a console for standard output or standard error, with Rich's markup and highlighting off."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    return _Console(stderr=stderr, theme=TERMINAL, width=width, markup=False, highlight=False, emoji=False)


def print_trimmed(out: Console, renderable: RenderableType) -> None:
    """Prints with no spaces at the ends of lines. Rich pads table cells with them, which spoils a file or a diff."""
    with out.capture() as captured:
        out.print(renderable)
    out.file.writelines(f"{row.rstrip()}\n" for row in captured.get().removesuffix("\n").split("\n"))
    out.file.flush()  # so that a closed pipe stops the command here, before it goes on to write a file


def warn(message: object) -> None:
    """Prints a message on standard error, after the program's name."""
    print(f"evalglass-tui: {safe_lines(str(message))}", file=sys.stderr)


def warn_of_unused_waivers(reviewed: "Waivable") -> None:
    for waiver in reviewed.waivers_unused:
        warn(f"--allow {waiver} matches no concern")


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows progress in one line on standard error, if that is a terminal and the work takes a noticeable time."""
    if not sys.stderr.isatty():
        yield
        return
    errors = console(stderr=True)
    next_draw = time.monotonic() + _QUIET_SECONDS

    def show(doing: str, fraction: float | None) -> None:
        nonlocal next_draw
        if time.monotonic() > next_draw:
            next_draw = time.monotonic() + _REDRAW_SECONDS
            sys.stderr.write(_CLEAR_LINE)
            errors.print(progress_bar(doing, fraction), end="")

    try:
        with progress.listening(show):
            yield
    finally:
        sys.stderr.write(_CLEAR_LINE)
        sys.stderr.flush()


@contextmanager
def working(workspace: Workspace) -> Iterator[None]:
    """Shows the progress of a workspace's steps, and then prints the warnings that they gave."""
    try:
        with showing_progress():
            yield
    except NoParent as error:
        raise UserError(f"{error} Name a parent with --parent PATH.") from None
    finally:
        while workspace.warnings:
            warn(workspace.warnings.pop(0))
