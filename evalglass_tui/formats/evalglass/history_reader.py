"""The history of an EvalGlass run: its copies under `.series`, and what is known of the inputs of each."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute, exists
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.evalglass.review.context import context_key
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.discovery import baseline_ref
from evalglass_tui.formats.evalglass.store.layout import SERIES
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run
from evalglass_tui.formats.history_reader import HistoryReader
from evalglass_tui.model.ref import RunRef


class EvalGlassHistoryReader(HistoryReader[EvalGlassRun]):
    orders_by_time = False

    def __init__(self, format: Format[EvalGlassRun], run: EvalGlassRun, cache: RunCache) -> None:
        super().__init__(format, run)
        self._cache = cache

    @property
    def written(self) -> float | None:
        """A rerun may have replaced its file since."""
        return self.run.written

    def own_files(self) -> list[Path]:
        return [self.run.path.parent, *([self.run.ref.folder / SERIES] if self.run.ref.folder else [])]

    @cached_property
    def refs(self) -> list[RunRef]:
        own, identity = self.run.ref, context_key(self.run)
        copies = self._cache.copies(own.folder, self.run.run_id)
        place = next((at for at, c in enumerate(copies) if c.identity == identity or c.key == own.key), None)
        if own.role != "latest":
            return [own, *reversed(copies[: place or 0])]
        if place == len(copies) - 1:  # a rerun with the same result changes nothing, the time included
            copy = copies.pop()
            own = replace(own, time=copy.time, has_recorded_time=copy.has_recorded_time)
        elif place is not None:  # it has gone back to an earlier result, for which EvalGlass adds no copy
            own = replace(own, time=self.run.written)
        return [own, *(copies[::-1] or self._baseline())]

    def _baseline(self) -> list[RunRef]:
        """It stands in for the history in a fresh clone. Among other runs, its place would be unknown."""
        project = self.run.project
        if project is None or not exists(project.baseline_file):
            return []
        ref = baseline_ref(absolute(project.baseline_file), self.run.ref.folder)
        with suppress(UserError):  # it is then skipped, with the cause
            may_be_a_copy = self._cache.record(ref.path).scorecard == self.run.scorecard
            if may_be_a_copy and context_key(self.load_earlier(ref)) == self.run.identity:
                return []
        return [ref]

    def load_earlier(self, ref: RunRef) -> EvalGlassRun:
        return open_run(ref, self._cache, with_parent=False)
