"""What the explorer offers where there is no run to open: to make the first one, or the demo."""

from pathlib import Path

import click

from evalglass_tui.cli.shared import has_terminal, warn
from evalglass_tui.errors import NoRunFound, UserError
from evalglass_tui.files.paths import absolute, short_path
from evalglass_tui.formats.base import Command
from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.lookup import Lookup
from evalglass_tui.present.text import safe, safe_lines
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan


def project_without_run(path: Path, lookup: Lookup) -> WatchScope | None:
    """Returns the scope to watch if a path holds a config but no run yet, and otherwise None."""
    scope = WatchScope(path, lookup)
    has_runs = scope.snapshot().runs or (scope.project and scope.project.runs)
    return scope if scope.configs and not has_runs else None


def offer_first_run(scope: WatchScope) -> WatchPlan | None:
    """Asks whether to make a project's first run, and returns the plan for it if the user agrees.

    Nothing is run unless the user agrees to the exact command. When it returns None, the user has declined or has been
    told why.
    """
    if len(scope.configs) > 1:
        configs = "".join(f"\n  {short_path(config)}" for config in scope.configs)
        warn(f"No run found in {scope.top}, only these configs. Name one of them to run it:{configs}")
        return None
    ((config, format),) = scope.configs.items()
    opening = f"No run found for {short_path(config)} yet."
    try:
        command = format.own_command(config)
    except UserError as error:
        warn(f"{opening} It cannot be run from here: {error}")
        return None
    if not has_terminal():
        warn(f"{opening} To make one:\n\n{_command_line(command)}")
        return None
    click.echo(safe_lines(f"{opening} This command makes one:\n\n{_command_line(command)}\n"))
    is_wanted = click.confirm("It runs the project's own code, and may call models. Run it now?", default=False)
    return WatchPlan(scope, command, saves_context=False, runs_once=True) if is_wanted else None


def _command_line(command: Command) -> str:
    place = "" if command.folder == Path.cwd() else f"    (in {short_path(command.folder)})"
    return safe(f"  {command.text}{place}")


def offer_demo(path: Path, runner: str | None, error: NoRunFound) -> bool:
    """Asks whether to open the demo. Raises `error` instead if there is no terminal, or --runner was given."""
    if not has_terminal() or runner:
        raise error
    formats = "".join(f"  {entry.title}\n" for entry in FORMATS.values())
    click.echo(f"No run found in {safe(str(absolute(path)))} or below it. evalglass-tui reads:\n\n{formats}")
    click.echo("To open yours, give the folder that they are written to: evalglass-tui PATH\n")
    return click.confirm("Open the demo, a temporary copy of some sample runs?", default=True)
