"""Keeps the newest finished run on show, and knows what moved since the one before."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import Stamp, entries, in_seconds, stamp
from evalglass_tui.formats.base import Format, RunText
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.notes.agreement import Progress, progress_since
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.review.movers import Movers, movers_of
from evalglass_tui.settings.named_files import with_named_files
from evalglass_tui.triage.items import Items
from evalglass_tui.watch.scope import FileSnapshot, RunFiles, Stamps, WatchScope
from evalglass_tui.watch.timeline import InputsSummary, Iteration, Movement, Timeline, count_movement
from evalglass_tui.workspace.catalog import newest_of_each_series
from evalglass_tui.workspace.workspace import Workspace

DiskState = Literal["empty", "whole", "writing", "unfinished", "unreadable", "gone"]
"""The state of the newest run's files: "whole" once it is loaded, "empty" before any run, "gone" after the last."""
Offload = Callable[[Callable[[], Any]], Awaitable[Any]]
"""Runs a slow function off the event loop."""

UNFINISHED_SECONDS = 5.0
"""How long an incomplete run may go without a write before it counts as abandoned."""


class Follower:
    """Loads each run that lands, compares it with an earlier one, and adds it to the timeline."""

    def __init__(self, scope: WatchScope, offload: Offload = asyncio.to_thread) -> None:
        self._scope = scope
        self._offload = offload
        self.timeline = Timeline()
        self.shown: Items | None = None
        self.movers: Movers | None = None
        self.disk: DiskState = "empty"
        self.problem = ""
        """Why the newest run is unreadable."""
        self.settings_problem = ""
        """Why the settings, as they were last saved, cannot be applied to the run on show."""
        self.why_unsaved = ""
        """Why the newest run's text was not saved."""
        self.unsaved: tuple[Run, Callable[[str | None], None] | None] | None = None
        """The newest run and what saves its text, until `save_context` is done with them."""
        self._last_stamps: dict[RunKey, Stamps] = {}
        self._newest_key: RunKey | None = None
        self._last_attempt: tuple[RunKey, Stamps] | None = None
        self._last_settings: dict[Path, Stamp | None] = {}
        self._verified_under: FileSnapshot | None = None
        self._counted_notebook: Notebook | None = None

    async def follow(self, snapshot: FileSnapshot, writer_is_done: bool) -> None:
        """Loads the newest finished run of a snapshot if it has changed, and updates `disk`.

        `writer_is_done` says that the command has exited, so there are no more writes to wait for.
        """
        runs = snapshot.runs
        written = [run for key, run in runs.items() if self._last_stamps.get(key) != run.stamps]
        # At the first look, file times may all be those of a copy. After that, they show what was really written.
        outdated = set() if self._last_stamps else _outdated_logs(runs.values())
        self._last_stamps = {key: run.stamps for key, run in runs.items()}
        # If nothing was written, stay on the same run. If that has gone, choose among all that are left.
        unchanged = [runs[self._newest_key]] if self._newest_key and self._newest_key in runs else runs.values()
        now = time.time()
        # Of several runs that land at once, the last is shown. A finished run is shown while a later one is written.
        newest_first = sorted(
            written or unchanged,
            key=lambda run: (run.ref in outdated, _seconds_since_write(run, now), -(run.ref.part or 0)),
        )
        if not newest_first:
            self.disk = "gone" if self.timeline.iterations else "empty"
            return
        newest = newest_first[0]
        self._newest_key = newest.ref.key
        finished = next((run for run in newest_first if self._format(run.ref).may_be_finished(run.ref)), None)
        if finished:
            await self._load_if_changed(finished, snapshot, writer_is_done)
        if finished is newest:
            return
        was_abandoned = self.disk in ("unfinished", "unreadable") and not written
        if writer_is_done or was_abandoned or _seconds_since_write(newest, now) > UNFINISHED_SECONDS:
            if not self.timeline.iterations:  # nothing better to show, and verification will say what it lacks
                await self._load_if_changed(newest, snapshot, writer_is_done)
            self.disk = "unreadable" if self.disk == "unreadable" else "unfinished"
        else:
            self.disk = "writing"

    def _format(self, ref: RunRef) -> Format[Any]:
        return self._scope.format(ref.format)

    def _new_workspace(self) -> Workspace:
        return Workspace(self._scope.lookup, include_forbidden=True, is_for_screen=True)

    async def _load_if_changed(self, files: RunFiles, snapshot: FileSnapshot, writer_is_done: bool) -> None:
        may_be_mended = bool(self.problem) and snapshot.settings != self._last_settings
        self._last_settings = snapshot.settings
        if may_be_mended or (files.ref.key, files.stamps) != self._last_attempt:
            try:
                loaded = await self._offload(partial(self._load, files, writer_is_done))
            except UserError as error:
                self.problem = str(error)
            else:
                if loaded is None:
                    self.disk = "writing"
                    return
                await self._add_iteration(files, *loaded)
                self.problem = ""
                self.settings_problem = ""
                self._verified_under = snapshot
            self._last_attempt = files.ref.key, files.stamps
        elif not self.problem:
            await self._verify_again(files, snapshot)
        self.disk = "unreadable" if self.problem else "whole"

    def _load(self, files: RunFiles, writer_is_done: bool) -> tuple[Items, RunText] | None:
        """Loads a run with its text, or returns None if it may still be being written.

        A faulty run is retried for a while, since a copy writes its files in any order.
        """
        workspace = self._new_workspace()
        format = workspace.format(files.ref.format)

        def is_in_flux(has_fault: bool) -> bool:
            is_recent = not writer_is_done and _seconds_since_write(files, time.time()) < format.settle_seconds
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
        text = text._replace(inputs=with_named_files(text.inputs, run))
        return Items(run, text.examples).prepared(), text

    async def _add_iteration(self, files: RunFiles, items: Items, text: RunText) -> None:
        since = self.timeline.next_parent(items.run)
        inputs = await self._offload(partial(InputsSummary.of, text.inputs))
        movers, moved = await self._offload(partial(self._compare, since, items, inputs))
        self._counted_notebook, agreement = await self._offload(partial(_count_agreement, items, movers))
        self.shown = items
        self.movers = movers
        self.why_unsaved = text.why_unsaved
        self.unsaved = items.run, text.save
        written = in_seconds(files.stamps[0].mtime_ns) if files.stamps[0] else 0
        self.timeline.add(items, moved, since, written, inputs)
        self.timeline.iterations[-1].agreement[:] = agreement

    async def follow_notes(self) -> None:
        """Counts the newest iteration's agreement again after labelling, here or elsewhere."""
        if self.shown is not None and self._counted_notebook and self._counted_notebook.is_outdated:
            self._counted_notebook, agreement = await self._offload(partial(_count_agreement, self.shown, self.movers))
            self.timeline.iterations[-1].agreement[:] = agreement

    def _compare(
        self, since: Iteration | None, items: Items, inputs: InputsSummary | None
    ) -> tuple[Movers | None, Movement | None]:
        """Returns the items that moved since an iteration and a summary of them, each None if it cannot be had."""
        if since is None:
            return None, None
        workspace = self._new_workspace()
        try:
            before = self.timeline.recall(since, workspace.format(since.ref.format))
            if isinstance(before, RunRef):
                before = workspace.items(workspace.loader.earlier(before, items.run, "parent"), "parent")
        except UserError:  # it has left the history
            return None, None
        why = self._format(items.run.ref).words_if_incomparable
        if why and items.run.incomparable_in(before.run):
            return None, Movement({}, {}, identical=False, why_not_paired=why)
        earlier = since.inputs
        is_rescoring = bool(inputs and earlier and inputs.is_rescoring_of(earlier))
        scoring_changed = bool(inputs and earlier and inputs.scoring != earlier.scoring)
        movers = movers_of(before, items, is_rescoring=is_rescoring)
        return movers, count_movement(movers, scoring_changed)

    async def _verify_again(self, files: RunFiles, snapshot: FileSnapshot) -> None:
        """Verifies the run on show again if its inputs, baseline or settings changed. That is no new iteration."""
        before = self._verified_under
        shown = self.shown
        if shown is None or before is None or before.around_the_runs == snapshot.around_the_runs:
            return

        def verify() -> Items | None:
            workspace = self._new_workspace()
            verified = self._format(files.ref).verify_again(shown.run.as_read or shown.run)
            run = workspace.loader.under_todays_settings(verified)
            # The settings decide which of a log's grades are passes. Other text may have been overwritten since.
            is_text_outdated = run.ref.features.holds_its_text and run.settings_file != shown.run.settings_file
            examples = workspace.examples(run) if is_text_outdated else shown.examples
            return Items(run, examples).prepared() if self._scope.stamps(files.ref) == files.stamps else None

        try:
            verified = await self._offload(verify)
        except UserError as error:
            self.settings_problem = str(error)
            self._verified_under = snapshot
            return
        if verified is not None:
            self.shown = verified
            self.settings_problem = ""
            self._verified_under = snapshot

    async def save_context(self) -> None:
        """Saves the text of the newest run, and the commit that it was made from."""
        if self.unsaved is None:
            return
        run, save_text = self.unsaved
        pinned = self.timeline.pinned

        def save() -> None:
            self._new_workspace().note_revision(run)
            if save_text:
                save_text(pinned.ref.identity if pinned else None)

        try:
            await self._offload(save)
        except UserError as error:
            self.why_unsaved = str(error)
        self.unsaved = None


def _count_agreement(items: Items, movers: Movers | None) -> tuple[Notebook, list[Progress]]:
    """Returns the current notebook, and how agreement with its labels has changed since the parent run.

    Both runs are held against today's labels, so that labelling more is never taken for progress.
    """
    notebook = items.notebook.up_to_date()
    before = movers.parent.notebook.up_to_date() if movers is not None and notebook.labelled_metrics else None
    return notebook, progress_since(before, notebook)


def _seconds_since_write(run: RunFiles, now: float) -> float:
    """Returns the seconds since a run was last written to.

    Its folder and the temporary files there count too, since a runner may write to one of those first.
    """
    folder = run.ref.path.parent
    nearby = [folder, *(file for file in entries(folder) if file.suffix == ".tmp")] if run.ref.is_a_folder else []
    stamps = filter(None, (*run.stamps, *map(stamp, nearby)))
    # abs, so that a file from a clock that runs ahead does not count as just written for ever.
    return abs(now - in_seconds(max((file_stamp.mtime_ns for file_stamp in stamps), default=0)))


def _outdated_logs(runs: Iterable[RunFiles]) -> set[RunRef]:
    """Returns the logs that have a later run in their series.

    File times cannot tell, since copying a folder gives its files new times, in any order.
    """
    logs = [run.ref for run in runs if run.ref.features.is_known_by_series]
    return set(logs).difference(newest_of_each_series(logs))
