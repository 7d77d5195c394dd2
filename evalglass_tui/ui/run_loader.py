"""Reads and verifies the run that a screen shows."""

import time
from collections.abc import Callable
from dataclasses import replace

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import is_small
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.workspace.workspace import Workspace

JOB = "load"
_QUICK_SECONDS = 0.25


def read_if_quick(ref: RunRef, workspace: Workspace) -> Items | None:
    """A small run is read before its screen opens, which is then drawn once and not three times.

    None if it turns out to be slow or unreadable. The screen then reads it, and shows the progress or the error.
    """
    end = time.monotonic() + _QUICK_SECONDS

    def give_up_if_slow(doing: str, fraction: float | None) -> None:
        if time.monotonic() > end:
            raise progress.Cancelled

    try:
        with progress.listening(give_up_if_slow):
            return workspace.items(workspace.load(ref)).prepared() if is_small(ref.path) else None
    except (progress.Cancelled, UserError):
        return None


def read_in_background(
    jobs: Jobs,
    find: Callable[[], RunRef],
    workspace: Workspace,
    arrived: Callable[[Items], object],
    failed: Callable[[UserError], object],
) -> None:
    """`arrived` is called twice, so that the verified numbers do not wait for the examples."""

    def verify() -> Items:
        run = workspace.load(find())
        no_examples = replace(Examples.none(run.scores, "The sources are being read."), is_being_read=True)
        return Items(run, no_examples).prepared()

    def verified(items: Items) -> None:
        arrived(items)
        jobs.start(JOB, lambda: workspace.items(items.run).prepared(), arrived)

    jobs.start(JOB, verify, verified, failed)
