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


class Window(NamedTuple):
    """How far back to read: so many runs, the newest among them, or until the earlier ones' files are this large."""

    runs: int
    size: float = math.inf


USUAL = Window(HISTORY_RUNS, HISTORY_BYTES)
QUICK = Window(HISTORY_RUNS, QUICK_HISTORY_BYTES)
"""For a command that was asked about something else."""


class HistoryReader:
    """Reads the history of one run: the one that its runner records, or else the older runs of its series."""

    def __init__(self, format: Format[Any], run: Run) -> None:
        self.format = format
        self.run = run
        self._recorded = format.recorded_history(run)

    @cached_property
    def refs(self) -> list[RunRef]:
        """The run and those before it, newest first. Retries and copies of one run count once."""
        if self._recorded is not None:
            return self._recorded
        own = self.run.ref
        series = self.format.series(self.run)
        place = next((place for place, ref in enumerate(series) if ref.key == own.key), len(series))
        distinct: dict[object, RunRef] = {}
        for ref in (own, *(ref for ref in series[place + 1 :] if ref.role != "history")):
            distinct.setdefault(ref.origin or ref.key, ref)
        return list(distinct.values())

    @cached_property
    def revisions(self) -> Revisions:
        return Revisions(self.run.home)

    def read(self, window: Window = USUAL) -> History:
        return deque(self.read_in_steps(window), maxlen=1)[0]

    def read_in_steps(self, window: Window, known: History | None = None) -> Iterator[History]:
        """Newest first, giving what there is after each run. A run that `known` holds is not read again."""
        index, (own, *earlier), caveats = ItemIndex(self.run), self.refs, self.run.history_caveats
        wanted = self._within(window, earlier)
        if len({ref.time for ref in (own, *wanted)}) <= len(wanted) and self._recorded is None:
            caveats.append("Some runs have the same time, or none, so their order and the patterns are a guess.")
        held = {run.state: run for run in known.runs} if known and known.index.is_like(index) else {}
        runs = [self._past_run(index, own, self.run, with_versions=bool(wanted))]
        skipped: list[Skipped] = []
        for done, ref in enumerate(wanted):
            yield History(index, tuple(runs), tuple(skipped), len(earlier) - done, False, caveats)
            try:
                with progress.as_one_step("reading the history", done / len(wanted)):
                    past = held.get(self._state(ref)) or self._past_run(index, ref, self.format.load(ref, "history"))
            except UserError as error:
                skipped.append(Skipped(ref, str(error)))
                continue
            if not past.summary.trusted:
                skipped.append(Skipped(ref, f"{ref.shown_path}: it is contradicted; evalglass-tui verify says how"))
            elif past.identity != runs[0].identity:
                runs.insert(0, past._replace(summary=replace(past.summary, ref=ref)))
        yield History(
            index, self._with_revisions(runs), skipped, len(earlier) - len(wanted), True, caveats, self.revisions
        )

    def _within(self, window: Window, earlier: list[RunRef]) -> list[RunRef]:
        """Each takes memory for all the items of the newest run, so none counts as smaller than that."""
        if not (some := earlier[: window.runs - 1]):
            return []
        least = self._size(self.run.ref)
        totals = accumulate(max(least, self._size(ref)) for ref in some)
        return [ref for ref, total in zip(some, totals, strict=True) if total <= window.size]

    def _stamps(self, ref: RunRef) -> tuple[Stamp, ...]:
        return tuple(filter(None, map(stamp, self.format.files(ref))))

    def _size(self, ref: RunRef) -> int:
        return sum(found.size for found in self._stamps(ref))

    def _state(self, ref: RunRef) -> object:
        return ref.identity or (ref.key, self._stamps(ref))

    def _past_run(self, index: ItemIndex, ref: RunRef, run: Run, with_versions: bool = True) -> PastRun:
        inputs = self.format.inputs(run, "history") if with_versions else RunInputs()
        newest = self.run.scores
        return PastRun(
            replace(run.summary(), ref=ref),
            run.identity,
            self._state(ref) if with_versions else None,  # with no versions, it must not be reused
            index.outcomes_in(run.scores),
            hashes_of(inputs.example_versions(), newest.example.values),
            hashes_of(inputs.scoring_versions(), newest.metric.values),
            inputs.unknown_versions(),
        )

    def _with_revisions(self, runs: list[PastRun]) -> list[PastRun]:
        times = [None, *(run.time for run in runs)]
        return [
            run._replace(revision=self.revisions.of(run.summary, run.identity, made_after))
            for run, made_after in zip(runs, times, strict=False)
        ]
