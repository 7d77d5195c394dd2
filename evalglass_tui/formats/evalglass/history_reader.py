"""The history of an EvalGlass run: its copies under `.series`, and what is known of the inputs of each."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute, exists
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.evalglass.review.context import context_key
from evalglass_tui.formats.evalglass.review.example_digests import ExampleDigests
from evalglass_tui.formats.evalglass.review.inputs_lookup import candidates_inputs, parents_inputs
from evalglass_tui.formats.evalglass.rules.fingerprints import digest
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.committed import committed_sources, indexed
from evalglass_tui.formats.evalglass.store.discovery import baseline_ref
from evalglass_tui.formats.evalglass.store.layout import SERIES
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run
from evalglass_tui.formats.history_reader import HistoryReader
from evalglass_tui.history.versions import Versions
from evalglass_tui.model.ref import RunRef

_LINE_NUMBERS = "Some ids are line numbers, so a row that was inserted or removed makes later ones other examples."


class EvalGlassHistoryReader(HistoryReader[EvalGlassRun]):
    orders_by_time = False

    def __init__(self, format: Format[EvalGlassRun], run: EvalGlassRun, cache: RunCache) -> None:
        super().__init__(format, run)
        self._cache = cache
        self._last_committed: tuple[object, dict[str, str]] = None, {}
        """Run after run has the same sources."""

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

    def versions(self, run: EvalGlassRun) -> Versions:
        inputs = (candidates_inputs if run.ref.role == "latest" else parents_inputs)(run, []).certain
        evaluators = (inputs.evaluators or {}) if inputs.lists_every_file else {}
        scoring = {name: digest(files) for name, files in evaluators.items()}
        examples, is_guess = (inputs.examples, False) if inputs.examples else self._committed(run)
        return Versions(examples, scoring, is_guess)

    def _committed(self, run: EvalGlassRun) -> tuple[dict[str, str], bool]:
        """The digests of its examples, and whether they are a guess."""
        project = run.project
        found = committed_sources(run, project, self.revisions) if project else None
        if project is None or found is None:
            return {}, False
        if (key := (found.contents, run.record.dimensions.get("example"))) != self._last_committed[0]:
            digests = ExampleDigests()
            self._last_committed = key, digests.examples if indexed(found, run, project, digests.add) else {}
        return self._last_committed[1], not found.is_certain

    def caveats(self) -> list[str]:
        return [_LINE_NUMBERS] if any(map(self.run.is_row_number, self.run.scores.example.values)) else []
