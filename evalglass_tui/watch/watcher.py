"""The loop of watch mode: look at the files, rerun on a save, follow the runs, and say what is stale."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import absolute, is_newer, modified
from evalglass_tui.files.reading import file_digest
from evalglass_tui.formats.base import Command, WatchedProject
from evalglass_tui.watch.follower import Follower, Offload
from evalglass_tui.watch.rerun import Crash, Rerun, find_crash
from evalglass_tui.watch.scope import FileSnapshot, WatchScope

SLOW_SECONDS = 1.0
POLL_SECONDS = 0.2
QUIET_SECONDS = 0.15

_BUSY_SECONDS = 0.1


class ChangeSignal:
    def __init__(self, poll: bool) -> None:
        self._poll = poll
        self._event = asyncio.Event()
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
        self._last = first
        self._quiet_at = 0.0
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


@dataclass(frozen=True)
class WatchPlan:
    scope: WatchScope
    command: Command | None = None
    poll: bool = False
    saves_context: bool = True
    hint: str = ""
    """Shown until something has moved."""
    runs_once: bool = False
    """The command is run at the start, and not on a save."""


def _is_refused(flag: str, output: list[str]) -> bool:
    return any(text.endswith(f"unrecognized arguments: {flag}") for text in output[-3:])


class Watcher:
    def __init__(self, plan: WatchPlan, changed: Callable[[], object], offload: Offload = asyncio.to_thread) -> None:
        """`changed` is called on the event loop whenever there may be something new to show."""
        self.plan = plan
        self._changed = changed
        self.follower = Follower(plan.scope, offload)
        self.rerun: Rerun | None = None
        self.failure = ""
        """Why the last command left no run to trust."""
        self.crash: Crash | None = None
        """A runner may catch an evaluator's crash and write its run all the same."""
        self.edited: list[Path] = []
        """Inputs that changed after the run on show."""
        self.paused = False
        self._signal = ChangeSignal(plan.poll)
        self._rerun_wanted = plan.runs_once
        self._changed_since_run: set[Path] = set()
        self._before_rerun: FileSnapshot | None = None

    @property
    def is_running(self) -> bool:
        return self.rerun is not None and not self.rerun.is_over

    @property
    def is_saving(self) -> bool:
        return self.plan.saves_context and self.follower.unsaved is not None

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        self._signal.send()
        self._changed()

    def rerun_now(self) -> None:
        self._rerun_wanted, self.paused = self.plan.command is not None, False
        self._signal.send()

    async def watch(self) -> None:
        """Until it is cancelled."""
        debouncer = SaveDebouncer(await asyncio.to_thread(self.plan.scope.snapshot))
        try:
            while True:
                if not self.paused:
                    await self._step(debouncer)
                busy = debouncer.pending or self.is_running or self.follower.disk == "writing"
                soon = min(_BUSY_SECONDS if busy else SLOW_SECONDS, self.plan.scope.seconds_to_search)
                await self._signal.wait(SLOW_SECONDS if self.paused else soon)
        finally:
            self._signal.close()
            if self.rerun:
                await self.rerun.stop()

    async def _step(self, debouncer: SaveDebouncer) -> None:
        # Asked before looking, so that all that an exited command wrote is in the snapshot.
        exit_code = self.rerun.exit_code if self.rerun and self.is_running else None
        may_be_a_log = bool(debouncer.pending) and not self.plan.scope.configs
        snapshot = await asyncio.to_thread(self.plan.scope.snapshot, search=exit_code is not None or may_be_a_log)
        self._signal.listen_to(snapshot.folders)
        saved = await asyncio.to_thread(debouncer.notice, snapshot)
        # The run that an edit led to can land before the save has settled.
        self._changed_since_run |= debouncer.just_changed
        self.edited = list(dict.fromkeys([*(path for path in saved if path in self._changed_since_run), *self.edited]))
        if self.plan.command and (self._rerun_wanted or (saved and not self.plan.runs_once)):
            await self._start(self.plan.command, debouncer, snapshot)
            exit_code = None
        await self._follow(snapshot, exit_code is not None)
        await self.follower.follow_notes()
        if self.rerun and exit_code is not None:
            await self.rerun.stop()
            self._note_outcome(self.rerun.lines, exit_code, snapshot)
        if not (self.is_running or debouncer.pending):
            debouncer.command_is_over()
        self._changed()
        if self.is_saving:
            await self.follower.save_context()
            self._changed()

    async def _start(self, command: Command, debouncer: SaveDebouncer, snapshot: FileSnapshot) -> None:
        if self.rerun:
            await self.rerun.stop()
            snapshot = await asyncio.to_thread(
                self.plan.scope.snapshot
            )  # what it wrote while dying is not the next one's
        await asyncio.to_thread(partial(debouncer.command_starts, self.plan.scope.project))
        self._rerun_wanted = False
        self._before_rerun = snapshot
        self.failure = ""
        self.crash = None
        try:
            self.rerun = Rerun(command)
        except UserError as error:
            self.rerun, self.failure = None, str(error)

    async def _follow(self, snapshot: FileSnapshot, has_exited: bool) -> None:
        follower = self.follower
        iterations = follower.timeline.iterations
        last = iterations[-1] if iterations else None
        await follower.follow(snapshot, has_exited)
        if follower.shown is None or iterations[-1] is last:
            return
        self.failure, self.crash, written = "", None, iterations[-1].written
        has_project = self.plan.scope.use_project_of(follower.shown.run)
        self._changed_since_run = {path for path in self._changed_since_run if (modified(path) or 0) > written}
        if last is None and (has_project or self.plan.scope.project is None):  # the inputs are not another run's
            self.edited = [path for path in snapshot.inputs if is_newer(path, written)]
        else:
            self.edited = [path for path in self.edited if (modified(path) or 0) > written]

    def _note_outcome(self, output: list[str], exit_code: int, snapshot: FileSnapshot) -> None:
        command = self.plan.command
        assert command is not None
        self.failure = self._failure_of(exit_code, snapshot)
        self.crash = find_crash(output, command.folder, snapshot.inputs)
        if self.failure and command.optional_flag and _is_refused(command.optional_flag, output):
            self.plan, self.failure = replace(self.plan, command=command.without_optional_flag()), ""
            self.rerun_now()

    def _failure_of(self, exit_code: int, snapshot: FileSnapshot) -> str:
        """An exit code is a verdict only if a fresh, finished run is there to show for it."""
        iterations = self.follower.timeline.iterations
        before = self._before_rerun
        key = iterations[-1].ref.key if self.follower.disk == "whole" else None
        was, now = (seen.runs.get(key) if seen and key else None for seen in (before, snapshot))
        fresh = now is not None and before is not None and (was is None or was.stamps != now.stamps)
        fresh = fresh and not iterations[-1].unfinished
        if now and fresh and exit_code in self.plan.scope.format(now.ref.format).verdict_exit_codes:
            return ""
        ended = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with {exit_code}"
        return f"the command {ended}" + ("" if fresh else " and wrote no finished run")
