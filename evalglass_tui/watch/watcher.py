"""The loop of watch mode: look at the files, rerun on a save, follow the runs, and say what is stale."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.rules.intervals import t_quantile
from evalglass_tui.store.files import is_newer, modified
from evalglass_tui.watch.command import Command
from evalglass_tui.watch.follower import Follower, Offload
from evalglass_tui.watch.nudges import SLOW_SECONDS, Nudges
from evalglass_tui.watch.rerun import Rerun
from evalglass_tui.watch.saves import Saves
from evalglass_tui.watch.scope import Look, Scope

_BUSY_SECONDS = 0.1


@dataclass(frozen=True)
class Plan:
    scope: Scope
    command: Command | None = None
    poll: bool = False
    saves_context: bool = True
    hint: str = ""
    """Shown until something has moved."""


class Watcher:
    def __init__(self, plan: Plan, changed: Callable[[], object], offload: Offload = asyncio.to_thread) -> None:
        """`changed` is called on the event loop whenever there may be something new to show."""
        self.plan, self._changed = plan, changed
        self.follower = Follower(plan.scope.chosen, offload)
        self.rerun: Rerun | None = None
        self.failure = ""
        """Why the last command left no run to trust."""
        self.edited: list[Path] = []
        """Inputs that changed after the run on show."""
        self.paused = False
        self._nudges = Nudges(plan.poll)
        self._rerun_wanted = False
        self._changed_since_run: set[Path] = set()
        self._before_rerun: Look | None = None

    @property
    def is_running(self) -> bool:
        return self.rerun is not None and not self.rerun.is_over

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        self._nudges.nudge()
        self._changed()

    def rerun_now(self) -> None:
        self._rerun_wanted, self.paused = self.plan.command is not None, False
        self._nudges.nudge()

    async def watch(self) -> None:
        """Until it is cancelled."""
        saves = Saves(await asyncio.to_thread(self.plan.scope.look))
        try:
            while True:
                if not self.paused:
                    await self._step(saves)
                    await asyncio.to_thread(t_quantile, 1, 0.5)  # imports SciPy before a run has to wait for it
                busy = saves.pending or self.is_running or self.follower.disk == "writing"
                await self._nudges.wait(_BUSY_SECONDS if busy and not self.paused else SLOW_SECONDS)
        finally:
            self._nudges.close()
            if self.rerun:
                await self.rerun.stop()

    async def _step(self, saves: Saves) -> None:
        # Asked before looking, so that all that an exited command wrote is in the look.
        exit_code = self.rerun.exit_code if self.rerun and self.is_running else None
        look = await asyncio.to_thread(self.plan.scope.look)
        self._nudges.aim(look.folders)
        saved = await asyncio.to_thread(saves.notice, look)
        # The run that an edit led to can land before the save has settled.
        self._changed_since_run |= saves.just_changed
        self.edited = list(dict.fromkeys([*(path for path in saved if path in self._changed_since_run), *self.edited]))
        if self.plan.command and (saved or self._rerun_wanted):
            await self._start(self.plan.command, saves, look)
            exit_code = None
        await self._follow(look, exit_code is not None)
        if self.rerun and exit_code is not None:
            await self.rerun.stop()
            self.failure = self._judge(exit_code, look)
        if not (self.is_running or saves.pending):
            saves.command_is_over()
        self._changed()
        if self.plan.saves_context:
            await self.follower.save_context()

    async def _start(self, command: Command, saves: Saves, look: Look) -> None:
        if self.rerun:
            await self.rerun.stop()
            look = await asyncio.to_thread(self.plan.scope.look)  # what it wrote while dying is not the next one's
        await asyncio.to_thread(partial(saves.command_starts, self.plan.scope.project))
        self._rerun_wanted, self._before_rerun, self.failure = False, look, ""
        try:
            self.rerun = Rerun(command)
        except UserError as error:
            self.rerun, self.failure = None, str(error)

    async def _follow(self, look: Look, has_exited: bool) -> None:
        follower = self.follower
        iterations = follower.timeline.iterations
        last = iterations[-1] if iterations else None
        await follower.follow(look, has_exited)
        if not iterations or iterations[-1] is last:
            return
        self.failure, written = "", modified(iterations[-1].location.path) or 0
        if follower.shown is not None:
            project, written = follower.shown.report.project, follower.shown.report.written
            self.plan.scope.in_use = project.config_path if project else None
        self._changed_since_run = {path for path in self._changed_since_run if (modified(path) or 0) > written}
        if last is None and follower.trial is None:
            self.edited = [path for path in look.inputs if is_newer(path, written)]
        else:
            self.edited = [path for path in self.edited if (modified(path) or 0) > written]

    def _judge(self, exit_code: int, look: Look) -> str:
        """Exit 1 is a red verdict only if a fresh sealed run is there to show for it."""
        iterations, before = self.follower.timeline.iterations, self._before_rerun
        record = iterations[-1].location.path if self.follower.disk == "whole" else None
        fresh = record is not None and before is not None and before.runs.get(record) != look.runs.get(record)
        if fresh and exit_code in (0, 1):
            return ""
        ended = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with {exit_code}"
        return f"the command {ended}" + ("" if fresh else " and wrote no finished run")
