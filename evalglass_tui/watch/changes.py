"""From file events to saves. An event only means "look again": what changed is found by comparing snapshots."""

import asyncio
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import absolute
from evalglass_tui.files.reading import file_digest
from evalglass_tui.formats.base import WatchedProject
from evalglass_tui.watch.scope import FileSnapshot

SLOW_SECONDS = 1.0
POLL_SECONDS = 0.2
QUIET_SECONDS = 0.15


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
        has_no_events = self._listening is None or self._listening[0].done()
        timer = asyncio.get_running_loop().call_later(
            min(at_most, POLL_SECONDS) if has_no_events else at_most, self.send
        )
        await self._event.wait()
        timer.cancel()
        self._event.clear()

    def close(self) -> None:
        if self._listening:
            task, stop = self._listening
            stop.set()
            task.cancel()


class SaveDebouncer:
    def __init__(self, first: FileSnapshot) -> None:
        self._last, self._quiet_at = first, 0.0
        self.pending: set[Path] = set()
        self.just_changed: set[Path] = set()
        """Between the last two snapshots."""
        self._data_at_start: dict[Path, str] = {}
        self._command_runs = False

    def notice(self, snapshot: FileSnapshot) -> list[Path]:
        """The files of a save, once they have stopped changing. An editor may take several writes over one."""
        before, self._last = self._last, snapshot
        changed = {
            path for path in snapshot.inputs | before.inputs if snapshot.inputs.get(path) != before.inputs.get(path)
        }
        if self._command_runs:  # or a command that writes a file which it names would start itself for ever
            changed -= snapshot.possible_outputs | before.possible_outputs
        self.just_changed = changed if before.config in (snapshot.config, None) else set()
        if self.just_changed:
            self.pending |= changed
            self._quiet_at = time.monotonic() + QUIET_SECONDS
        self.pending -= snapshot.run_files  # a new log looks like an input until it is recognised
        if not self.pending or time.monotonic() < self._quiet_at:
            return []
        saved, self.pending = sorted(self.pending), set()
        return [path for path in saved if path not in self._data_at_start or self._data_at_start[path] != _digest(path)]

    def command_starts(self, project: WatchedProject | None) -> None:
        """A command may write its datasets out again. While it runs, the same content is no save."""
        paths = list(map(absolute, project.datasets)) if project else []
        self._data_at_start = {path: _digest(path) for path in paths}
        self._command_runs = True

    def command_is_over(self) -> None:
        self._data_at_start, self._command_runs = {}, False


def _digest(path: Path) -> str:
    with suppress(InputError):
        return file_digest(path)
    return ""
