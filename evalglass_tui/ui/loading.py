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
from evalglass_tui.workspace.history_reader import USUAL
from evalglass_tui.workspace.workspace import Workspace

JOB = "load"
_QUICK_SECONDS = 0.25

_FIRST_SECONDS = 0.4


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


class HistoryLoader:
    def __init__(self, jobs: Jobs, name: str, options: Options, changed: Callable[[], object]) -> None:
        self._jobs = jobs
        self._name = name
        self._options = options
        self._changed = changed
        self._items: Items | None = None
        self._known: History | None = None

    def read_for(self, items: Items) -> None:
        """Sets their `history`. The runs that were read for earlier items are not read again."""
        if items is not self._items:
            self._items, known = items, self._known

            def steps() -> Iterator[History]:
                reader = self._options.new_workspace().history_reader(items.run)
                yield from reader.read_in_steps(USUAL, known)

            self._go_on(items, steps(), _FIRST_SECONDS)

    def forget(self) -> None:
        self._jobs.cancel(self._name)
        self._items = self._known = None

    def _go_on(self, items: Items, steps: Iterator[History], seconds: float) -> None:
        def arrived(history: History) -> None:
            items.history = history
            if history.is_complete:
                self._known = history
            else:  # ever more rarely, since each showing moves the rows under the reader's eyes
                self._go_on(items, steps, 2 * seconds)
            self._changed()

        self._jobs.start(self._name, partial(_after, seconds, steps), arrived, holds_keys=False)


def _after(seconds: float, steps: Iterator[History]) -> History:
    end = time.monotonic() + seconds
    return next(history for history in steps if history.is_complete or time.monotonic() > end).prepared()
