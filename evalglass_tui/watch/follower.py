"""Keeps the newest finished run on show, and knows what moved since the one before."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, Literal

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import entries, in_seconds, stamp
from evalglass_tui.formats.base import Format, RunText
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.notes.agreement import Progress, progress_since
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.review.movers import Movers, movers_of
from evalglass_tui.triage.items import Items
from evalglass_tui.watch.scope import FileSnapshot, RunFiles, Stamps, WatchScope
from evalglass_tui.watch.timeline import InputsSummary, Iteration, Movement, Timeline, movement
from evalglass_tui.workspace.catalog import newest_of_each_series
from evalglass_tui.workspace.workspace import Workspace

DiskState = Literal["empty", "whole", "writing", "unfinished", "unreadable", "gone"]
Offload = Callable[[Callable[[], Any]], Awaitable[Any]]

UNFINISHED_SECONDS = 5.0


class Follower:
    def __init__(self, scope: WatchScope, offload: Offload = asyncio.to_thread) -> None:
        self._scope = scope
        self._offload = offload
        self.timeline = Timeline()
        self.shown: Items | None = None
        self.movers: Movers | None = None
        self.disk: DiskState = "empty"
        self.problem = ""
        """Why the newest run is unreadable."""
        self.why_unsaved = ""
        self.unsaved: tuple[Run, Callable[[str | None], None] | None] | None = None
        """The newest run and what saves its text, until `save_context` is done with them."""
        self._seen: dict[RunKey, Stamps] = {}
        self._newest: RunKey | None = None
        self._tried: tuple[RunKey, Stamps] | None = None
        self._verified_under: FileSnapshot | None = None
        self._notes_counted: Notebook | None = None

    async def follow(self, snapshot: FileSnapshot, writer_is_done: bool) -> None:
        runs = snapshot.runs
        written = [run for key, run in runs.items() if self._seen.get(key) != run.stamps]
        outdated = set() if self._seen else _outdated_logs(runs.values())
        self._seen = {key: run.stamps for key, run in runs.items()}
        still_there = [runs[self._newest]] if self._newest and self._newest in runs else runs.values()
        # Of a burst, the last one wins; but a finished run is shown while a later one is being written.
        now = time.time()
        newest_first = sorted(
            written or still_there, key=lambda run: (run.ref in outdated, _quiet_for(run, now), -(run.ref.part or 0))
        )
        if not newest_first:
            self.disk = "gone" if self.timeline.iterations else "empty"
            return
        newest, self._newest = newest_first[0], newest_first[0].ref.key
        finished = next((run for run in newest_first if self._format(run.ref).may_be_finished(run.ref)), None)
        if finished:
            await self._load_if_changed(finished, snapshot, writer_is_done)
        if finished is newest:
            return
        was_abandoned = self.disk in ("unfinished", "unreadable") and not written
        if writer_is_done or was_abandoned or _quiet_for(newest, now) > UNFINISHED_SECONDS:
            if not self.timeline.iterations:  # nothing better to show, and verification will say what it lacks
                await self._load_if_changed(newest, snapshot, writer_is_done)
            self.disk = "unreadable" if self.disk == "unreadable" else "unfinished"
        else:
            self.disk = "writing"

    def _format(self, ref: RunRef) -> Format[Any]:
        return self._scope.format(ref.format)

    def _new_workspace(self) -> Workspace:
        return Workspace(self._scope.chosen, include_forbidden=True)

    async def _load_if_changed(self, files: RunFiles, snapshot: FileSnapshot, writer_is_done: bool) -> None:
        if (files.ref.key, files.stamps) != self._tried:
            try:
                loaded = await self._offload(partial(self._load, files, writer_is_done))
            except UserError as error:
                self.problem = str(error)
            else:
                if loaded is None:
                    self.disk = "writing"
                    return
                await self._add_iteration(files, *loaded)
                self.problem, self._verified_under = "", snapshot
            self._tried = files.ref.key, files.stamps
        elif not self.problem:
            await self._verify_again(files, snapshot)
        self.disk = "unreadable" if self.problem else "whole"

    def _load(self, files: RunFiles, writer_is_done: bool) -> tuple[Items, RunText] | None:
        """None if it may still be being written. A faulty run is retried for a while: copies write in any order."""
        workspace = self._new_workspace()
        format = workspace.format(files.ref.format)

        def is_in_flux(has_fault: bool) -> bool:
            is_recent = not writer_is_done and _quiet_for(files, time.time()) < format.settle_seconds
            return self._scope.stamps(files.ref) != files.stamps or (has_fault and is_recent)

        try:
            run = workspace.load(workspace.catalog.find_again(files.ref))
        except InputError:
            if is_in_flux(has_fault=True):
                return None
            raise
        if is_in_flux(format.may_be_half_written(run)):
            return None
        text = format.capture(run)
        return Items(run, text.examples).prepared(), text

    async def _add_iteration(self, files: RunFiles, items: Items, text: RunText) -> None:
        since = self.timeline.next_parent(items.run)
        inputs = await self._offload(partial(InputsSummary.of, text.inputs))
        movers, moved = await self._offload(partial(self._compare, since, items, inputs))
        self._notes_counted, agreement = await self._offload(partial(_agreement, items, movers))
        self.shown, self.movers, self.why_unsaved = items, movers, text.why_unsaved
        self.unsaved = items.run, text.save
        written = in_seconds(files.stamps[0].mtime_ns) if files.stamps[0] else 0
        self.timeline.add(items, moved, since, written, inputs)
        self.timeline.iterations[-1].agreement[:] = agreement

    async def follow_notes(self) -> None:
        """Counts the newest iteration's agreement again after labelling, here or elsewhere."""
        if self.shown is not None and self._notes_counted and self._notes_counted.is_outdated:
            self._notes_counted, agreement = await self._offload(partial(_agreement, self.shown, self.movers))
            self.timeline.iterations[-1].agreement[:] = agreement

    def _compare(
        self, since: Iteration | None, items: Items, inputs: InputsSummary | None
    ) -> tuple[Movers | None, Movement | None]:
        if since is None:
            return None, None
        workspace = self._new_workspace()
        try:
            before = self.timeline.recall(since)
            if isinstance(before, RunRef):
                before = workspace.items(workspace.load_parent(before, items.run.ref), "parent")
        except UserError:  # it has left the history
            return None, None
        why = self._format(items.run.ref).why_not_paired
        if why and items.run.incomparable_in(before.run):
            return None, Movement({}, {}, identical=False, why_not_paired=why)
        earlier = since.inputs
        movers = movers_of(before, items, is_rescoring=bool(inputs and earlier and inputs.is_rescoring_of(earlier)))
        return movers, movement(movers, scoring_changed=bool(inputs and earlier and inputs.scoring != earlier.scoring))

    async def _verify_again(self, files: RunFiles, snapshot: FileSnapshot) -> None:
        """After an edit to the project. The run is the same, so this is no iteration."""
        before = self._verified_under
        shown = self.shown
        if shown is None or before is None or (before.inputs, before.baseline) == (snapshot.inputs, snapshot.baseline):
            return

        def verified() -> Items | None:
            run = self._format(files.ref).verify_again(shown.run)
            return Items(run, shown.examples).prepared() if self._scope.stamps(files.ref) == files.stamps else None

        if (again := await self._offload(verified)) is not None:
            self.shown = again
            self._verified_under = snapshot

    async def save_context(self) -> None:
        """The text of the newest run, and the commit that it was made from."""
        if self.unsaved is None:
            return
        (run, save_text), pinned = self.unsaved, self.timeline.pinned

        def save() -> None:
            self._new_workspace().note_revision(run)
            if save_text:
                save_text(pinned.ref.identity if pinned else None)

        try:
            await self._offload(save)
        except UserError as error:
            self.why_unsaved = str(error)
        self.unsaved = None


def _agreement(items: Items, movers: Movers | None) -> tuple[Notebook, list[Progress]]:
    """Both runs are held against today's labels, so that labelling more is never taken for progress."""
    notebook = items.notebook.up_to_date()
    before = movers.parent.notebook.up_to_date() if movers is not None and notebook.labelled_metrics else None
    return notebook, progress_since(before, notebook)


def _quiet_for(run: RunFiles, now: float) -> float:
    """Seconds since it was last written to. A runner may write to a temporary file in the run's folder first."""
    folder = run.ref.path.parent
    beside = [folder, *(file for file in entries(folder) if file.suffix == ".tmp")] if run.ref.is_a_folder else []
    stamps = filter(None, (*run.stamps, *map(stamp, beside)))
    return abs(now - in_seconds(max((found.mtime_ns for found in stamps), default=0)))


def _outdated_logs(runs: Iterable[RunFiles]) -> set[RunRef]:
    """Those with a later run in their series. Copying a folder gives its files new times, in any order."""
    logs = [run.ref for run in runs if run.ref.features.is_known_by_series]
    return set(logs).difference(newest_of_each_series(logs))
