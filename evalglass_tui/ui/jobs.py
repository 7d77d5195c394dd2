"""Work done off the interface thread, with progress, and dropped when it is no longer wanted."""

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
"""The name of a worker that the keys typed after it started wait for."""
_REDRAW_SECONDS = 0.1
_TURN_SECONDS = 0.005


class Jobs:
    def __init__(
        self, owner: Widget, on_progress: Callable[[], object], on_error: Callable[[UserError], object]
    ) -> None:
        self._owner = owner
        self._on_progress = on_progress
        self._on_error = on_error
        self._running: dict[object, tuple[str, float | None]] = {}

    @property
    def progress(self) -> tuple[str, float | None] | None:
        return next(reversed(self._running.values()), None)

    @property
    def owner_is_up(self) -> bool:
        """A closing screen loses its widgets before its workers are cancelled."""
        return self._owner.app.is_running and self._owner in self._owner.app.screen_stack

    def start(
        self,
        name: str,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[UserError], object] | None = None,
        holds_keys: bool = True,
    ) -> None:
        """Replaces any running job of the same name. `done` and `failed` run on the interface thread.

        Give `holds_keys=False` where the result does not change what a key would act on.
        """

        async def run() -> None:
            try:
                result = await self.in_thread(work)
            except UserError as error:
                if self.owner_is_up:
                    (failed or self._on_error)(error)
            else:
                if self.owner_is_up:
                    done(result)

        self._owner.run_worker(cast(Any, run), name=HOLDS_KEYS if holds_keys else name, group=name, exclusive=True)

    def running(self, name: str) -> list[Worker[Any]]:
        named = (worker for worker in self._owner.workers if worker.node is self._owner and worker.group == name)
        return [worker for worker in named if not worker.is_finished and not worker.is_cancelled]

    def cancel(self, name: str) -> bool:
        """Returns whether such a job was running."""
        running = self.running(name)
        for worker in running:
            worker.cancel()
        return bool(running)

    async def in_thread(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        unwanted = threading.Event()
        turn_ends = due = time.monotonic() + _TURN_SECONDS
        due += _REDRAW_SECONDS

        def show(doing: str, fraction: float | None) -> None:
            if not unwanted.is_set():
                self._running[unwanted] = doing, fraction
                self._on_progress()

        def listen(doing: str, fraction: float | None) -> None:
            nonlocal due, turn_ends
            if unwanted.is_set():
                raise progress.Cancelled
            if time.monotonic() > due:
                due = time.monotonic() + _REDRAW_SECONDS
                loop.call_soon_threadsafe(show, doing, fraction)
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
            if self._running.pop(unwanted, None):
                self._on_progress()
