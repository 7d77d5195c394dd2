"""A queue that delivers keys one at a time, each to the screen that the key before it led to.

Textual sends a whole burst of keys to one widget, even if one of them moves the focus or starts work that will replace
the list.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.command import CommandPalette
from textual.widgets import Input
from textual.worker import Worker

from evalglass_tui.ui.jobs import HOLDS_KEYS

_MESSAGE_SECONDS = 0.2
"""The longest wait for a widget to handle the messages in its queue."""
_JOB_SECONDS = 1.0
"""The longest that keys wait for a job.

After that, the user has seen that the job is slow, and a key such as Esc is meant for the screen as it is.
"""


class KeyQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting = asyncio.Queue[events.Key]()
        self._released: events.Key | None = None
        """The key that was last handed back to the app, and must not be queued again."""
        self._job_deadlines: dict[Worker[Any], float] = {}
        """Each job that a key started, with the time until which later keys wait for it."""

    def holds_back(self, event: events.Event) -> bool:
        """Queues the event if it is a key that must wait its turn, and returns whether it did."""
        if not isinstance(event, events.Key) or event.is_forwarded or event is self._released or event.key == "ctrl+c":
            return False
        # An Enter that was typed before the explorer took over the terminal arrives as a line feed.
        self._waiting.put_nowait(events.Key("enter", "\r") if event.character == "\n" else event)
        return True

    async def run(self) -> None:
        """Delivers the queued keys for as long as the app runs."""
        while True:
            key = await self._waiting.get()
            # Typing need not wait, since each letter replaces the search that the last one started.
            if not isinstance(self._app.focused, Input):
                await self._wait_for_jobs()
            # Without this wait, Enter would run what the palette found for an earlier letter.
            if key.key == "enter":
                await self._wait_for_palette_search()
            self._released = key
            earlier_workers = set(self._app.workers)
            self._app.post_message(key)
            await self._catch_up(earlier_workers)

    async def _wait_for_jobs(self) -> None:
        while self._job_deadlines:
            job, deadline = self._job_deadlines.popitem()
            earlier_workers = set(self._app.workers)
            if not job.is_finished:
                while not job.is_finished and time.monotonic() < deadline:
                    await asyncio.sleep(0.002)
                await self._catch_up(earlier_workers)

    async def _wait_for_palette_search(self) -> None:
        while any(isinstance(worker.node, CommandPalette) and not worker.is_finished for worker in self._app.workers):
            await asyncio.sleep(0.01)

    async def _catch_up(self, earlier_workers: set[Worker[Any]]) -> None:
        """Lets the messages in flight arrive, and records the new jobs that later keys must wait for."""
        app = self._app
        for _ in range(2):  # once for the key to bubble up, and once for the messages that its action posts
            for node in (app, *(app.focused or app.screen).ancestors_with_self):
                done = asyncio.Event()
                if node.call_later(done.set):
                    with suppress(TimeoutError):  # a node that is closing never answers
                        async with asyncio.timeout(_MESSAGE_SECONDS):
                            await done.wait()
        for job in set(app.workers) - earlier_workers:
            if job.name == HOLDS_KEYS:
                self._job_deadlines[job] = time.monotonic() + _JOB_SECONDS
