"""Keeps the newest finished run on show, and knows what moved since the one before."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from evalglass_tui.errors import UserError
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.review.comparing import parent_items
from evalglass_tui.review.context import RunContext
from evalglass_tui.review.movers import Movers
from evalglass_tui.store.layout import EVALUATION
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.store.seal import folder_stamp
from evalglass_tui.triage.items import Items
from evalglass_tui.verify.run import verify_run
from evalglass_tui.watch.loading import is_marked_complete, load, load_trial, quiet_for
from evalglass_tui.watch.movement import movement, movers_of, trial_movement
from evalglass_tui.watch.retention import keep
from evalglass_tui.watch.scope import FileSnapshot, Stamps
from evalglass_tui.watch.timeline import Iteration, Timeline

DiskState = Literal["empty", "whole", "writing", "unfinished", "unreadable", "gone"]
Offload = Callable[[Callable[[], Any]], Awaitable[Any]]
UNFINISHED_SECONDS = 5.0


def _may_be_finished(record: Path) -> bool:
    """A trial has no marker."""
    return record.name == EVALUATION or is_marked_complete(record)


class Follower:
    def __init__(self, config: Path | None, offload: Offload = asyncio.to_thread) -> None:
        self._config, self._offload = config, offload
        self.timeline = Timeline()
        self.shown: Items | None = None
        self.trial: Trial | None = None
        """Set while a trial, and not a run, was written last."""
        self.movers: Movers | None = None
        self.disk: DiskState = "empty"
        self.problem = ""
        """Why the newest run is unreadable."""
        self.why_unsaved = ""
        self._unsaved: RunContext | None = None
        self._seen: dict[Path, Stamps] = {}
        self._newest: Path | None = None
        self._tried: tuple[Path, Stamps] | None = None
        self._verified_under: FileSnapshot | None = None

    async def follow(self, snapshot: FileSnapshot, writer_is_done: bool) -> None:
        written = [record for record, stamps in snapshot.runs.items() if self._seen.get(record) != stamps]
        self._seen = snapshot.runs
        still_there = [self._newest] if self._newest in snapshot.runs else list(snapshot.runs)
        # Of a burst, the last one wins; but a finished run is shown while a later one is being written.
        newest_first = sorted(written or filter(None, still_there), key=quiet_for)
        if not newest_first:
            self.disk = "gone" if self.timeline.iterations else "empty"
            return
        self._newest = newest_first[0]
        finished = next(filter(_may_be_finished, newest_first), None)
        if finished:
            await self._take(finished, snapshot, writer_is_done)
        if finished is self._newest:
            return
        was_abandoned = self.disk in ("unfinished", "unreadable") and not written
        if writer_is_done or was_abandoned or quiet_for(self._newest) > UNFINISHED_SECONDS:
            if not self.timeline.iterations:  # nothing better to show, and verification will say what it lacks
                await self._take(self._newest, snapshot, writer_is_done)
            self.disk = "unreadable" if self.disk == "unreadable" else "unfinished"
        else:
            self.disk = "writing"

    async def _take(self, record: Path, snapshot: FileSnapshot, writer_is_done: bool) -> None:
        files = record, snapshot.runs[record]
        if files != self._tried:
            try:
                is_trial = record.name == EVALUATION
                if not await (self._load_trial(*files, writer_is_done) if is_trial else self._load_run(*files)):
                    self.disk = "writing"
                    return
                self.problem, self._verified_under = "", snapshot
            except UserError as error:
                self.problem = str(error)
            self._tried = files
        elif not self.problem:
            await self._verify_again(snapshot)
        self.disk = "unreadable" if self.problem else "whole"

    async def _load_run(self, record: Path, stamps: Stamps) -> bool:
        loaded = await self._offload(partial(load, record, stamps, self._config))
        if loaded is not None:
            since = self.timeline.next_parent(record)
            movers = await self._offload(partial(self._compare, since, loaded.items))
            self.shown, self.trial, self.movers = loaded.items, None, movers
            self._unsaved, self.why_unsaved = loaded.context, loaded.why_no_context
            self.timeline.add(loaded.items, None if movers is None else movement(movers), since)
        return loaded is not None

    async def _load_trial(self, record: Path, stamps: Stamps, writer_is_done: bool) -> bool:
        if trial := await self._offload(partial(load_trial, record, stamps, writer_is_done)):
            self.timeline.add_trial(trial, trial_movement(self.trial, trial) if self.trial else None)
            self.shown, self.trial, self.movers = None, trial, None
        return trial is not None

    def _compare(self, since: Iteration | None, items: Items) -> Movers | None:
        with suppress(UserError):  # it has left the history
            return (
                movers_of(parent_items(self.timeline.recall(since), RunCache(self._config)), items) if since else None
            )
        return None

    async def _verify_again(self, snapshot: FileSnapshot) -> None:
        """After an edit to the project. The run is the same, so this is no iteration."""
        before, shown = self._verified_under, self.shown
        edited = before is not None and (before.inputs, before.baseline) != (snapshot.inputs, snapshot.baseline)
        if shown is not None and edited:
            again = await self._offload(partial(self._verified, shown, snapshot))
            self.shown, self._verified_under = (shown, before) if again is None else (again, snapshot)

    def _verified(self, items: Items, snapshot: FileSnapshot) -> Items | None:
        run = verify_run(items.run.record, items.run.ref, RunCache(self._config))
        rewritten = folder_stamp(run.path) != snapshot.runs[run.path]
        return None if rewritten else Items(run, items.examples).prepared()

    async def save_context(self) -> None:
        context, self._unsaved, pinned = self._unsaved, None, self.timeline.pinned
        if context:
            try:
                await self._offload(partial(keep, context, pinned.ref.identity if pinned else None))
            except UserError as error:
                self.why_unsaved = str(error)
