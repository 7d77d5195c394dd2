"""The `watch` command, which follows runs as they are written and can rerun on a save."""

import asyncio
import shlex
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import click

from evalglass_tui.cli.shared import (
    has_terminal,
    warn,
)
from evalglass_tui.errors import UserError
from evalglass_tui.formats.base import Command
from evalglass_tui.lookup import Lookup
from evalglass_tui.present.text import safe, safe_lines
from evalglass_tui.samples import LABELLED_SAMPLE, sample_copy
from evalglass_tui.watch.present import crash_words, error_tail, iteration_line, why_stale
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.timeline import Iteration
from evalglass_tui.watch.watcher import Watcher, WatchPlan

_NO_INPUTS = "No input is watched, so no save will run the command. Name its files in the settings, or with --also."


def watch(
    path: Path,
    run_own: bool,
    shell_command: str | None,
    also: tuple[Path, ...],
    ignore: tuple[Path, ...],
    poll: bool,
    demo: bool,
    include_forbidden: bool,
    lookup: Lookup,
) -> int:
    if run_own + (shell_command is not None) + demo > 1:
        raise UserError("Give only one of --run, --exec and --demo.")
    with ExitStack() as cleanup:
        samples = cleanup.enter_context(sample_copy()) if demo else None
        scope = WatchScope(samples / LABELLED_SAMPLE if samples else path, lookup, also, ignore)
        scope.check()
        command = None
        if shell_command:
            command = Command(shell_command, Path.cwd())
        elif run_own:
            command = _project_command(scope)
        has_no_inputs = command is not None and not scope.names_inputs
        hint = _NO_INPUTS if has_no_inputs else ""
        plan = _demo_plan(scope, poll) if demo else WatchPlan(scope, command, poll, hint=hint)
        if not has_terminal():
            asyncio.run(_print_iterations(plan))
            return 0
        from evalglass_tui.ui.app import Explorer
        from evalglass_tui.ui.options import Options

        return Explorer(scope.top, [], Options(lookup, include_forbidden, watch=plan)).run_to_exit_code()


def _project_command(scope: WatchScope) -> Command:
    """Returns the project's own command, for --run. Raises UserError unless there is exactly one config."""
    if len(scope.configs) != 1:
        listed = "".join(f"\n  {config}" for config in scope.configs)
        remedy = "Name it with --config" + ("" if listed else ", or give the command itself with --exec")
        raise UserError(f"--run needs one config, and found {len(scope.configs)}. {remedy}.{listed}")
    ((config, format),) = scope.configs.items()
    return format.own_command(config)


def _demo_plan(scope: WatchScope, poll: bool) -> WatchPlan:
    hint = (
        f"Edit {scope.top / 'evaluators/days.py'}\n"
        "It is too lenient. Set ONE_DAY_ONLY to True and save; e opens it in $EDITOR."
    )
    command = Command(shlex.join([sys.executable, "../tools/runner.py"]), scope.top)
    return WatchPlan(scope, command, poll, hint=hint)


async def _print_iterations(plan: WatchPlan) -> None:
    """Watches without a terminal, and prints each new iteration, reason for staleness and crash once."""
    last_iteration: Iteration | None = None
    last_stale = last_crash = ""

    def say(words: str) -> None:
        click.echo(f"{time.strftime('%H:%M:%S')}  {safe(words)}")

    def print_news() -> None:
        nonlocal last_iteration, last_stale, last_crash
        iterations = watcher.follower.timeline.iterations
        stale = why_stale(watcher)
        if iterations and iterations[-1] is not last_iteration:
            last_iteration = iterations[-1]
            say(iteration_line(last_iteration).plain)
        if stale and stale != last_stale:
            say(f"stale: {stale}")
            for text in error_tail(watcher):
                click.echo(safe_lines(text), err=True)
        if (crash := crash_words(watcher)) and crash != last_crash:
            warn(crash)
        last_stale = stale
        last_crash = crash

    warn(f"watching {plan.scope.top}" + (f"; a save runs: {plan.command.text}" if plan.command else ""))
    if plan.hint:
        warn(plan.hint)
    watcher = Watcher(plan, print_news)
    await watcher.watch()
