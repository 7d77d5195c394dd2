"""What the commands share: their options, standard output and standard error."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console, RenderableType

from evalglass_tui import progress
from evalglass_tui.catalog import Catalog
from evalglass_tui.errors import UserError
from evalglass_tui.formats.registry import ALL, FORMATS
from evalglass_tui.model.ref import RunRef
from evalglass_tui.present.drawings import progress_bar
from evalglass_tui.present.styles import TERMINAL
from evalglass_tui.present.text import safe_lines

_PIPED_WIDTH = 120
_QUIET_SECONDS = 0.3
ANY_PATH = click.Path(path_type=Path, readable=False)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, which reads as a verdict."""
        raise BrokenPipeError


def console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    return _Console(stderr=stderr, theme=TERMINAL, width=width, markup=False, highlight=False, emoji=False)


def print_trimmed(out: Console, renderable: RenderableType) -> None:
    """Rich pads table cells with spaces, which only get in the way in a file or a diff."""
    with out.capture() as captured:
        out.print(renderable)
    out.file.writelines(f"{row.rstrip()}\n" for row in captured.get().removesuffix("\n").split("\n"))
    out.file.flush()  # so that a closed pipe stops the command here, before it goes on to write a file


def warn(message: object) -> None:
    print(f"evalglass-tui: {safe_lines(str(message))}", file=sys.stderr)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@contextmanager
def showing_progress() -> Iterator[None]:
    """One line on standard error, if that is a terminal and the work takes a noticeable time."""
    if not sys.stderr.isatty():
        yield
        return
    errors, due = console(stderr=True), time.monotonic() + _QUIET_SECONDS

    def show(doing: str, fraction: float | None) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 0.1
            sys.stderr.write("\r\x1b[K")
            errors.print(progress_bar(doing, fraction), end="")

    try:
        with progress.listening(show):
            yield
    finally:
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()


def named_parent(parent: Path | None, previous: bool, candidate: RunRef, runner: str | None) -> RunRef | None:
    if parent and previous:
        raise UserError("Give --parent or --previous, not both.")
    return Catalog(runner=runner).find_parent(parent, candidate) if parent else None


path_argument = click.argument("path", type=ANY_PATH, default=".")


config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config to use instead of the one found above the run.",
)


runner_option = click.option(
    "--runner",
    type=click.Choice([*FORMATS, ALL]),
    help="Whose runs to look for in a folder. By default, logs count only where there is no other kind of run.",
)


filter_option = click.option(
    "--filter", "query_text", metavar="QUERY", default="", help="Keep only the items that match."
)


form_option = click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True
)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


forbidden_option = click.option(
    "--include-forbidden", is_flag=True, help="Let out the text of sources whose data policy is forbidden."
)


allow_option = click.option(
    "--allow", "waivers", multiple=True, metavar="CODE[:METRIC]", help="Waive a concern. May be repeated."
)


improvement_option = click.option(
    "--require-improvement", is_flag=True, help="Reject unless a metric that can gate has improved."
)


strict_option = click.option(
    "--strict", is_flag=True, help="Make it a concern if a check that applies could not be made, as with no receipt."
)


previous_option = click.option("--previous", is_flag=True, help="Compare with the run before it in the history.")


parent_option = click.option("--parent", type=ANY_PATH, help="The run to compare with, in place of the baseline.")
