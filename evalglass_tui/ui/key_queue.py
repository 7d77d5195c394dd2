"""Hands keys on one at a time, each to the screen that the key before it led to.

Textual sends a whole burst to one widget, even if a key moves the focus or starts work that will replace the list.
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
_JOB_SECONDS = 1.0
"""After that, the user has seen that it is slow, and a key such as Esc is meant for the screen as it is."""


class KeyQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting = asyncio.Queue[events.Key]()
        self._released: events.Key | None = None
        self._started_by_keys: dict[Worker[Any], float] = {}
        """Each job, with the time until which later keys wait for it."""

    def holds_back(self, event: events.Event) -> bool:
        if not isinstance(event, events.Key) or event.is_forwarded or event is self._released or event.key == "ctrl+c":
            return False
        # An Enter that was typed before the explorer took over the terminal arrives as a line feed.
        self._waiting.put_nowait(events.Key("enter", "\r") if event.character == "\n" else event)
        return True

    async def run(self) -> None:
        while True:
            key = await self._waiting.get()
            if not isinstance(self._app.focused, Input):  # a letter replaces the search that the last one started
                await self._finish_jobs()
            if key.key == "enter":  # or it would run what the palette found for an earlier letter
                await self._finish_palette_search()
            self._released, known = key, set(self._app.workers)
            self._app.post_message(key)
            await self._catch_up(known)

    async def _finish_jobs(self) -> None:
        while self._started_by_keys:
            (job, until), known = self._started_by_keys.popitem(), set(self._app.workers)
            if not job.is_finished:
                while not job.is_finished and time.monotonic() < until:
                    await asyncio.sleep(0.002)
                await self._catch_up(known)

    async def _finish_palette_search(self) -> None:
        while any(isinstance(worker.node, CommandPalette) and not worker.is_finished for worker in self._app.workers):
            await asyncio.sleep(0.01)

    async def _catch_up(self, known: set[Worker[Any]]) -> None:
        """Lets the messages in flight arrive, and notes the jobs that have started apart from the `known` ones."""
        app = self._app
        for _ in range(2):  # once for the key to bubble up, and once for the messages that its action posts
            for node in (app, *(app.focused or app.screen).ancestors_with_self):
                done = asyncio.Event()
                if node.call_later(done.set):
                    with suppress(TimeoutError):  # it may be closing
                        async with asyncio.timeout(_MESSAGE_SECONDS):
                            await done.wait()
        for job in set(app.workers) - known:
            if job.name == HOLDS_KEYS:
                self._started_by_keys[job] = time.monotonic() + _JOB_SECONDS
