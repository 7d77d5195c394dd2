"""Work that is done off the interface thread, reports its progress, and is dropped when it is no longer wanted."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from textual.widget import Widget
from textual.worker import Worker

from evalglass_tui import progress
from evalglass_tui.errors import UserError

T = TypeVar("T")

HOLDS_KEYS = "holds keys"
"""The name given to a worker if keys that are typed after it starts must wait for it."""
_REDRAW_SECONDS = 0.1
"""The least time between two redraws of a job's progress."""
_TURN_SECONDS = 0.005
"""How long a job's thread works before it gives the interface thread a turn."""


class Jobs:
    """The background jobs of one screen, `owner`. Each has a name, by which it can be replaced or cancelled."""

    def __init__(
        self, owner: Widget, on_progress: Callable[[], object], on_error: Callable[[UserError], object]
    ) -> None:
        self._owner = owner
        self._on_progress = on_progress
        self._on_error = on_error
        self._progress_by_job: dict[object, tuple[str, float | None]] = {}

    @property
    def progress(self) -> tuple[str, float | None] | None:
        """What the newest job to report is doing and the fraction that it has done, or None if no job reports."""
        return next(reversed(self._progress_by_job.values()), None)

    @property
    def is_owner_open(self) -> bool:
        """Whether the screen is still open, and so can take a result.

        This has to be asked because a closing screen loses its widgets before its workers are cancelled.
        """
        return self._owner.app.is_running and self._owner in self._owner.app.screen_stack

    def start(
        self,
        name: str,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[UserError], object] | None = None,
        holds_keys: bool = True,
    ) -> None:
        """Runs `work` in a thread, in place of any running job of the same name.

        `done` gets the result and `failed` any UserError, both on the interface thread. Give `holds_keys=False` where
        the result does not change what a key would act on.
        """

        async def run() -> None:
            try:
                result = await self.in_thread(work)
            except UserError as error:
                if self.is_owner_open:
                    (failed or self._on_error)(error)
            else:
                if self.is_owner_open:
                    done(result)

        self._owner.run_worker(cast(Any, run), name=HOLDS_KEYS if holds_keys else name, group=name, exclusive=True)

    def running(self, name: str) -> list[Worker[Any]]:
        """Returns the workers of the job with this name that are neither finished nor cancelled."""
        named = (worker for worker in self._owner.workers if worker.node is self._owner and worker.group == name)
        return [worker for worker in named if not worker.is_finished and not worker.is_cancelled]

    def cancel(self, name: str) -> bool:
        """Cancels the job with this name, and returns whether one was running."""
        running = self.running(name)
        for worker in running:
            worker.cancel()
        return bool(running)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Runs `work` in a thread, shows its progress, and returns its result.

        If the caller is cancelled, the work stops the next time that it reports progress.
        """
        loop = asyncio.get_running_loop()
        unwanted = threading.Event()
        turn_ends = time.monotonic() + _TURN_SECONDS
        redraw_due = turn_ends + _REDRAW_SECONDS

        def show_progress(doing: str, fraction: float | None) -> None:
            if not unwanted.is_set():
                self._progress_by_job[unwanted] = doing, fraction
                self._on_progress()

        def listen(doing: str, fraction: float | None) -> None:
            nonlocal redraw_due, turn_ends
            if unwanted.is_set():
                raise progress.Cancelled
            if time.monotonic() > redraw_due:
                redraw_due = time.monotonic() + _REDRAW_SECONDS
                loop.call_soon_threadsafe(show_progress, doing, fraction)
            if time.monotonic() > turn_ends:
                # A thread that reads files keeps winning the interpreter lock, so it waits for the screen on purpose.
                caught_up = threading.Event()
                loop.call_soon_threadsafe(caught_up.set)
                caught_up.wait(_REDRAW_SECONDS)
                turn_ends = time.monotonic() + _TURN_SECONDS

        try:
            with progress.listening(listen):  # the thread inherits the listener with the context
                return await asyncio.to_thread(work)
        finally:
            unwanted.set()
            if self._progress_by_job.pop(unwanted, None):
                self._on_progress()
