"""File events, reduced to "look again". What changed is always found by comparing stamps."""

import asyncio
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

SLOW_SECONDS = 1.0
POLL_SECONDS = 0.2


class ChangeSignal:
    def __init__(self, poll: bool) -> None:
        self._poll, self._event = poll, asyncio.Event()
        self._folders: Mapping[Path, int] = {}
        self._listening: tuple[asyncio.Task[None], threading.Event] | None = None

    def send(self) -> None:
        self._event.set()

    def listen_to(self, folders: Mapping[Path, int]) -> None:
        """`folders` has their inodes, since a folder that was deleted and made again sends nothing."""
        if self._poll or folders == self._folders:
            return
        self.close()
        self._folders, stop = folders, threading.Event()
        self._listening = asyncio.create_task(self._listen(list(folders), stop)), stop

    async def _listen(self, folders: list[Path], stop: threading.Event) -> None:
        from watchfiles import awatch  # not needed by an explorer that never follows

        asyncio.get_running_loop().call_later(0.05, self.send)  # for what happened before listening began
        # A folder that is already gone, or a system that is out of watches, leaves the timer to find changes.
        with suppress(OSError, RuntimeError, ValueError):
            async for _ in awatch(*folders, watch_filter=None, debounce=200, step=20, recursive=False, stop_event=stop):
                self.send()

    async def wait(self, at_most: float = SLOW_SECONDS) -> None:
        deaf = self._listening is None or self._listening[0].done()
        timer = asyncio.get_running_loop().call_later(min(at_most, POLL_SECONDS) if deaf else at_most, self.send)
        await self._event.wait()
        timer.cancel()
        self._event.clear()

    def close(self) -> None:
        if self._listening:
            task, stop = self._listening
            stop.set()
            task.cancel()
