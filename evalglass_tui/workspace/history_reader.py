"""Reads the runs before a run, one at a time, and keeps of each only what the history shows."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import Stamp, stamp
from evalglass_tui.formats.base import Format
from evalglass_tui.history.history import History, PastRun, Skipped, hashes_of
from evalglass_tui.history.item_index import ItemIndex
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.limits import HISTORY_BYTES, HISTORY_RUNS, QUICK_HISTORY_BYTES
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.workspace.loader import Loader


class Window(NamedTuple):
    """How far back a history is read: until either of two limits is reached."""

    runs: int
    """The most runs to read, counting the newest."""
    size: float = math.inf
    """The most bytes that the files of the earlier runs may add up to."""


USUAL_WINDOW = Window(HISTORY_RUNS, HISTORY_BYTES)
QUICK_WINDOW = Window(HISTORY_RUNS, QUICK_HISTORY_BYTES)
"""A smaller window, for a command whose main subject is not the history."""


class HistoryReader:
    """Reads the history of one run: the one that its runner records, or else the older runs of its series."""

    def __init__(self, format: Format[Any], run: Run, loader: Loader) -> None:
        self._loader = loader
        self.format = format
        self.run = run
        self._recorded = format.recorded_history(run)

    @cached_property
    def refs(self) -> list[RunRef]:
        """The run and those before it, newest first. Retries and copies of one run count once."""
        if self._recorded is not None:
            return self._recorded
        newest = self.run.ref
        series = self.format.series(self.run)
        place = next((place for place, ref in enumerate(series) if ref.key == newest.key), len(series))
        earlier = [ref for ref in series[place + 1 :] if ref.role != "history"]
        by_origin: dict[object, RunRef] = {}
        for ref in (newest, *earlier):
            by_origin.setdefault(ref.origin or ref.key, ref)
        return list(by_origin.values())

    @cached_property
    def revisions(self) -> Revisions:
        return Revisions(self.run.home)

    def _revisions_of(self, ref: RunRef) -> Revisions:
        """Returns what knows a run's commit. That is noted in the run's own folder, where each has one."""
        return Revisions(ref.folder) if ref.series_folders and ref.folder else self.revisions

    def read(self, window: Window = USUAL_WINDOW) -> History:
        """Returns the whole history that fits in a window."""
        return deque(self.read_in_steps(window), maxlen=1)[0]

    def read_in_steps(self, window: Window, known: History | None = None) -> Iterator[History]:
        """Reads the runs newest first, and yields the history so far after each. The last one yielded is complete.

        A run that `known` already holds is not read again.
        """
        index = ItemIndex(self.run)
        newest, *earlier = self.refs
        caveats = self.run.history_caveats
        wanted = self.runs_within(window, earlier)
        has_equal_times = len({ref.time for ref in (newest, *wanted)}) <= len(wanted)
        if has_equal_times and self._recorded is None:
            caveats.append("Some runs have the same time, or none, so their order and the patterns are a guess.")
        already_read = {run.files_state: run for run in known.runs} if known and known.index.is_like(index) else {}
        runs = [self._past_run(index, newest, self.run, with_versions=bool(wanted))]
        skipped: list[Skipped] = []
        for done, ref in enumerate(wanted):
            yield History(index, tuple(runs), tuple(skipped), len(earlier) - done, is_complete=False, caveats=caveats)
            try:
                with progress.as_one_step("reading the history", done / len(wanted)):
                    reused = already_read.get(self._reuse_key(ref))
                    past = reused or self._past_run(index, ref, self._loader.earlier(ref, self.run, "history"))
            except UserError as error:
                skipped.append(Skipped(ref, str(error)))
                continue
            if not past.summary.trusted:
                skipped.append(Skipped(ref, f"{ref.shown_path}: it is contradicted; evalglass-tui verify says how"))
            # A table has no time of its own, so two runs with one result differ only in the dates of their files.
            elif past.identity != runs[0].identity or (self._recorded is None and ref.time != runs[0].time):
                runs.insert(0, past._replace(summary=replace(past.summary, ref=ref)))
        yield History(
            index,
            self._with_revisions(runs),
            skipped,
            unread=len(earlier) - len(wanted),
            is_complete=True,
            caveats=caveats,
            revisions=self.revisions,
        )

    def runs_within(self, window: Window, earlier: list[RunRef]) -> list[RunRef]:
        """Returns the earlier runs that fit in a window.

        Each takes memory for all the items of the newest run, so none counts as smaller than that run.
        """
        recent = earlier[: window.runs - 1]
        if not recent:
            return []
        least_size = self._size(self.run.ref)
        totals = accumulate(max(least_size, self._size(ref)) for ref in recent)
        return [ref for ref, total in zip(recent, totals, strict=True) if total <= window.size]

    def _stamps(self, ref: RunRef) -> tuple[Stamp, ...]:
        return tuple(filter(None, map(stamp, self.format.files(ref))))

    def _size(self, ref: RunRef) -> int:
        return sum(file_stamp.size for file_stamp in self._stamps(ref))

    def _reuse_key(self, ref: RunRef) -> object:
        """Returns a value that changes when a run does, by which a run that was read before is recognised."""
        return ref.identity or (ref.key, self._stamps(ref)), self.run.settings_file

    def _past_run(self, index: ItemIndex, ref: RunRef, run: Run, with_versions: bool = True) -> PastRun:
        """Returns what the history keeps of a run. Without `with_versions`, the run's inputs are not read."""
        inputs = self.format.inputs(run, "history") if with_versions else RunInputs()
        newest = self.run.scores
        return PastRun(
            replace(run.summary(), ref=ref),
            run.identity,
            self._reuse_key(ref) if with_versions else None,  # with no versions, it must not be reused
            index.outcomes_in(run.scores),
            hashes_of(inputs.example_versions(), newest.example.values),
            hashes_of(inputs.scoring_versions(), newest.metric.values),
            inputs.unknown_versions(),
        )

    def _with_revisions(self, runs: list[PastRun]) -> list[PastRun]:
        """Returns the runs, which are given oldest first, each with the commit that it was made from."""
        previous_times = [None, *(run.time for run in runs)]
        return [
            run._replace(revision=self._revisions_of(run.summary.ref).of(run.summary, run.identity, made_after))
            for run, made_after in zip(runs, previous_times, strict=False)
        ]
