"""Reads a run's history in the background, newest first, and shows what there is as it goes."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from evalglass_tui.history.history import History
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.workspace.history_reader import USUAL

_FIRST_SECONDS = 0.4


class HistoryLoader:
    def __init__(self, jobs: Jobs, name: str, options: Options, changed: Callable[[], object]) -> None:
        self._jobs, self._name, self._options, self._changed = jobs, name, options, changed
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
