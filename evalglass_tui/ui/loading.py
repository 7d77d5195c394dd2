"""Reads the run that a screen shows, and then its history, off the interface thread."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import is_small
from evalglass_tui.history.history import History
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.workspace.history_reader import USUAL_WINDOW
from evalglass_tui.workspace.workspace import Workspace

LOAD_JOB = "load"
_QUICK_SECONDS = 0.25
"""The longest that the opening of a screen waits for a small run to be read."""
_FIRST_SECONDS = 0.4
"""How long a history is read before the part that has been read is first shown."""


def read_if_quick(ref: RunRef, workspace: Workspace) -> Items | None:
    """Returns the items of a small run, or None if the run is large, or turns out to be slow or unreadable.

    A run that is read before its screen opens is drawn once and not three times. After None, the screen reads the run
    itself, and shows the progress or the error.
    """
    deadline = time.monotonic() + _QUICK_SECONDS

    def give_up_if_slow(doing: str, fraction: float | None) -> None:
        if time.monotonic() > deadline:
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
    """Reads the run that `find` returns, and passes its items to `arrived`.

    `arrived` is called twice, first without the examples, so that the verified numbers do not wait for them.
    """

    def verify() -> Items:
        run = workspace.load(find())
        no_examples = replace(Examples.none(run.scores, "The sources are being read."), is_being_read=True)
        return Items(run, no_examples).prepared()

    def verified(items: Items) -> None:
        arrived(items)
        jobs.start(LOAD_JOB, lambda: workspace.items(items.run).prepared(), arrived)

    jobs.start(LOAD_JOB, verify, verified, failed)


class HistoryLoader:
    """Reads a run's history in the background, and calls `on_change` each time that more of it has arrived."""

    def __init__(self, jobs: Jobs, job_name: str, options: Options, on_change: Callable[[], object]) -> None:
        self._jobs = jobs
        self._job_name = job_name
        self._options = options
        self._on_change = on_change
        self._items: Items | None = None
        self._complete_history: History | None = None

    def read_for(self, items: Items) -> None:
        """Starts to fill in `items.history`. The runs that were read for earlier items are not read again."""
        if items is not self._items:
            self._items = items
            complete_history = self._complete_history

            def steps() -> Iterator[History]:
                reader = self._options.new_workspace().history_reader(items.run)
                yield from reader.read_in_steps(USUAL_WINDOW, complete_history)

            self._read_more(items, steps(), _FIRST_SECONDS)

    def forget(self) -> None:
        """Stops reading and drops what was read, so that the next history is read afresh."""
        self._jobs.cancel(self._job_name)
        self._items = None
        self._complete_history = None

    def _read_more(self, items: Items, steps: Iterator[History], seconds: float) -> None:
        """Reads on for about `seconds` in a job, and repeats until the history is complete."""

        def arrived(history: History) -> None:
            items.history = history
            if history.is_complete:
                self._complete_history = history
            else:
                # Updates come ever more rarely, since each one moves the rows under the reader's eyes.
                self._read_more(items, steps, 2 * seconds)
            self._on_change()

        self._jobs.start(self._job_name, partial(_read_steps_for, seconds, steps), arrived, holds_keys=False)


def _read_steps_for(seconds: float, steps: Iterator[History]) -> History:
    """Takes steps until the history is complete or the time is up, and returns the history so far."""
    deadline = time.monotonic() + seconds
    history = next(step for step in steps if step.is_complete or time.monotonic() > deadline)
    return history.prepared()
