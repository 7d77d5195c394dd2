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
from evalglass_tui.files.paths import absolute, is_newer, modified_time
from evalglass_tui.files.reading import file_digest
from evalglass_tui.formats.base import Command, WatchedProject
from evalglass_tui.watch.follower import Follower, Offload
from evalglass_tui.watch.rerun import Crash, Rerun, find_crash
from evalglass_tui.watch.scope import FileSnapshot, WatchScope

SLOW_SECONDS = 1.0
"""The longest wait between two looks at the files."""
POLL_SECONDS = 0.2
"""The longest wait while no file system events can be had."""
QUIET_SECONDS = 0.15
"""How long the inputs must stay unchanged for a save to count as complete."""

_BUSY_SECONDS = 0.1


class ChangeSignal:
    """Wakes a loop when a folder changes, when a timer runs out, or when `send` is called."""

    def __init__(self, poll: bool) -> None:
        self._poll = poll
        self._event = asyncio.Event()
        self._folders: Mapping[Path, int] = {}
        self._listening: tuple[asyncio.Task[None], threading.Event] | None = None

    def send(self) -> None:
        self._event.set()

    def listen_to(self, folders: Mapping[Path, int]) -> None:
        """Listens for events in these folders, in place of the earlier ones.

        `folders` has their inodes, since a folder that was deleted and made again sends nothing until it is listened to
        anew.
        """
        if self._poll or folders == self._folders:
            return
        self.close()
        self._folders = folders
        stop = threading.Event()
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
        seconds = min(at_most, POLL_SECONDS) if has_no_events else at_most
        timer = asyncio.get_running_loop().call_later(seconds, self.send)
        await self._event.wait()
        timer.cancel()
        self._event.clear()

    def close(self) -> None:
        if self._listening:
            task, stop = self._listening
            stop.set()
            task.cancel()


class SaveDebouncer:
    """Gathers the changes to the inputs into saves, leaving out what the command itself writes."""

    def __init__(self, first: FileSnapshot) -> None:
        self._last = first
        self._quiet_at = 0.0
        self.pending: set[Path] = set()
        self.just_changed: set[Path] = set()
        """The inputs that changed between the last two snapshots."""
        self._dataset_digests: dict[Path, str] = {}
        self._is_command_running = False

    def settled_save(self, snapshot: FileSnapshot) -> list[Path]:
        """Takes in a snapshot, and returns the files of a save once they have stopped changing.

        It waits because an editor may take several writes over one save.
        """
        before = self._last
        self._last = snapshot
        changed = {
            path for path in snapshot.inputs | before.inputs if snapshot.inputs.get(path) != before.inputs.get(path)
        }
        if before.settings != snapshot.settings:  # a file that they now name, or no longer do, was not saved
            changed &= before.inputs.keys() & snapshot.inputs.keys()
        if self._is_command_running:
            # Otherwise a command that writes a file which it names would restart itself for ever.
            changed -= snapshot.possible_outputs | before.possible_outputs
        self.just_changed = changed if before.config in (snapshot.config, None) else set()
        if self.just_changed:
            self.pending |= changed
            self._quiet_at = time.monotonic() + QUIET_SECONDS
        self.pending -= snapshot.run_files  # a new log looks like an input until it is recognised
        if not self.pending or time.monotonic() < self._quiet_at:
            return []
        saved = sorted(self.pending)
        self.pending = set()
        return [
            path for path in saved if path not in self._dataset_digests or self._dataset_digests[path] != _digest(path)
        ]

    def command_starts(self, project: WatchedProject | None) -> None:
        """Notes the datasets' digests, since a command may write them out again.

        While it runs, writing the same content does not count as a save.
        """
        paths = list(map(absolute, project.datasets)) if project else []
        self._dataset_digests = {path: _digest(path) for path in paths}
        self._is_command_running = True

    def command_is_over(self) -> None:
        self._dataset_digests = {}
        self._is_command_running = False


def _digest(path: Path) -> str:
    with suppress(InputError):
        return file_digest(path)
    return ""


@dataclass(frozen=True)
class WatchPlan:
    """What to watch, what to rerun, and how."""

    scope: WatchScope
    command: Command | None = None
    poll: bool = False
    saves_context: bool = True
    """Whether each run's text and commit are saved for later reviews."""
    hint: str = ""
    """Advice that is shown until there are two runs to compare."""
    runs_once: bool = False
    """Whether the command is run at the start, and not on a save."""


def _is_refused(flag: str, output: list[str]) -> bool:
    """Whether a command's output ends by saying that it does not know a flag."""
    return any(text.endswith(f"unrecognized arguments: {flag}") for text in output[-3:])


class Watcher:
    """Carries out a plan: reruns the command on a save, follows the runs, and knows why the one on show is stale."""

    def __init__(self, plan: WatchPlan, changed: Callable[[], object], offload: Offload = asyncio.to_thread) -> None:
        """Prepares a watch. `changed` is called on the event loop whenever there may be something new to show."""
        self.plan = plan
        self._on_change = changed
        self.follower = Follower(plan.scope, offload)
        self.rerun: Rerun | None = None
        self.failure = ""
        """Why the last command left no run to trust."""
        self.crash: Crash | None = None
        """The crash in the last command's output. A runner may catch an evaluator's crash and still write its run."""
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
        self._on_change()

    def rerun_now(self) -> None:
        self._rerun_wanted = self.plan.command is not None
        self.paused = False
        self._signal.send()

    async def watch(self) -> None:
        """Runs the loop until it is cancelled, and then stops the command."""
        debouncer = SaveDebouncer(await asyncio.to_thread(self.plan.scope.snapshot))
        try:
            while True:
                if not self.paused:
                    await self._step(debouncer)
                is_busy = debouncer.pending or self.is_running or self.follower.disk == "writing"
                seconds = min(_BUSY_SECONDS if is_busy else SLOW_SECONDS, self.plan.scope.seconds_to_search)
                await self._signal.wait(SLOW_SECONDS if self.paused else seconds)
        finally:
            self._signal.close()
            if self.rerun:
                await self.rerun.stop()

    async def _step(self, debouncer: SaveDebouncer) -> None:
        """Looks at the files once, and starts the command, follows the runs and saves their context as needed."""
        # The exit code is read first, so that the snapshot has all that an exited command wrote.
        exit_code = self.rerun.exit_code if self.rerun and self.is_running else None
        may_be_a_log = bool(debouncer.pending) and not self.plan.scope.configs
        snapshot = await asyncio.to_thread(self.plan.scope.snapshot, search=exit_code is not None or may_be_a_log)
        self._signal.listen_to(snapshot.folders)
        saved = await asyncio.to_thread(debouncer.settled_save, snapshot)
        # The run that an edit led to can land before the save has settled.
        self._changed_since_run |= debouncer.just_changed
        newly_edited = [path for path in saved if path in self._changed_since_run]
        self.edited = list(dict.fromkeys([*newly_edited, *self.edited]))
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
        self._on_change()
        if self.is_saving:
            await self.follower.save_context()
            self._on_change()

    async def _start(self, command: Command, debouncer: SaveDebouncer, snapshot: FileSnapshot) -> None:
        if self.rerun:
            await self.rerun.stop()
            # What the old command wrote while dying must not be credited to the new one.
            snapshot = await asyncio.to_thread(self.plan.scope.snapshot)
        await asyncio.to_thread(partial(debouncer.command_starts, self.plan.scope.project))
        self._rerun_wanted = False
        self._before_rerun = snapshot
        self.failure = ""
        self.crash = None
        try:
            self.rerun = Rerun(command)
        except UserError as error:
            self.rerun = None
            self.failure = str(error)

    async def _follow(self, snapshot: FileSnapshot, has_exited: bool) -> None:
        """Follows the runs. When a new one lands, forgets the last failure and the edits that came before it."""
        follower = self.follower
        iterations = follower.timeline.iterations
        last = iterations[-1] if iterations else None
        await follower.follow(snapshot, has_exited)
        if follower.shown is None or iterations[-1] is last:
            return
        self.failure = ""
        self.crash = None
        written = iterations[-1].written
        has_project = self.plan.scope.use_project_of(follower.shown.run)
        self._changed_since_run = {path for path in self._changed_since_run if (modified_time(path) or 0) > written}
        if last is None and (has_project or self.plan.scope.project is None):  # the inputs are not another run's
            self.edited = [path for path in snapshot.inputs if is_newer(path, written)]
        else:
            self.edited = [path for path in self.edited if (modified_time(path) or 0) > written]

    def _note_outcome(self, output: list[str], exit_code: int, snapshot: FileSnapshot) -> None:
        """Records how the command ended. If it refused its optional flag, it is run again without."""
        command = self.plan.command
        assert command is not None
        self.failure = self._failure_of(exit_code, snapshot)
        self.crash = find_crash(output, command.folder, snapshot.inputs)
        if self.failure and command.optional_flag and _is_refused(command.optional_flag, output):
            self.plan = replace(self.plan, command=command.without_optional_flag())
            self.failure = ""
            self.rerun_now()

    def _failure_of(self, exit_code: int, snapshot: FileSnapshot) -> str:
        """Returns why the command counts as failed, or an empty string if it does not.

        An exit code is a verdict only if a fresh, finished run is there to show for it.
        """
        iterations = self.follower.timeline.iterations
        before = self._before_rerun
        key = iterations[-1].ref.key if self.follower.disk == "whole" else None
        old_files = before.runs.get(key) if before and key else None
        new_files = snapshot.runs.get(key) if key else None
        is_fresh = (
            new_files is not None and before is not None and (old_files is None or old_files.stamps != new_files.stamps)
        )
        is_fresh = is_fresh and not iterations[-1].unfinished
        if new_files and is_fresh and exit_code in self.plan.scope.format(new_files.ref.format).verdict_exit_codes:
            return ""
        ended = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with {exit_code}"
        return f"the command {ended}" + ("" if is_fresh else " and wrote no finished run")
