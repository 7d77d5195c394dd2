"""Hands keys on one at a time. Textual sends a whole burst to one widget, even if a key moves the focus."""

import asyncio
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.command import CommandPalette

_PATIENCE_SECONDS = 0.2


class KeyQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app, self._waiting = app, asyncio.Queue[events.Key]()
        self._released: events.Key | None = None

    def holds_back(self, event: events.Event) -> bool:
        if not isinstance(event, events.Key) or event.is_forwarded or event is self._released or event.key == "ctrl+c":
            return False
        self._waiting.put_nowait(event)
        return True

    async def run(self) -> None:
        while True:
            self._released = await self._waiting.get()
            if self._released.key == "enter":  # or it would run what the palette found for an earlier letter
                await self._finish_palette_search()
            self._app.post_message(self._released)
            for _ in range(2):  # once for the key to bubble up, and once for the messages that its action posts
                await self._catch_up()

    async def _finish_palette_search(self) -> None:
        while any(isinstance(worker.node, CommandPalette) and not worker.is_finished for worker in self._app.workers):
            await asyncio.sleep(0.01)

    async def _catch_up(self) -> None:
        app = self._app
        for node in (app, *(app.focused or app.screen).ancestors_with_self):
            done = asyncio.Event()
            if node.call_later(done.set):
                with suppress(TimeoutError):  # it may be closing
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        await done.wait()
