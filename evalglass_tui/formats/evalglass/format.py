"""EvalGlass behind the format protocol."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalglass_tui.files.paths import exists
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.evalglass.run import EvalGlassRun, stored_summary
from evalglass_tui.formats.evalglass.store import discovery
from evalglass_tui.formats.evalglass.store.layout import NAME, SERIES
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import RunRef, Use
from evalglass_tui.model.run import RunSummary

if TYPE_CHECKING:
    from evalglass_tui.formats.evalglass.review.inputs_lookup import InputsLookup
    from evalglass_tui.formats.history_reader import HistoryReader
    from evalglass_tui.formats.presenter import Presenter
    from evalglass_tui.formats.reviewer import Reviewer
    from evalglass_tui.formats.tracker import Tracker
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff


class EvalGlass(Format[EvalGlassRun]):
    name, noun = NAME, "an EvalGlass run"

    def __init__(self, config: Path | None = None) -> None:
        super().__init__(config)
        self.cache = RunCache(config)

    def find(self, search: Search) -> list[RunRef]:
        if not search.is_one_file:
            return discovery.discover(search, self.cache.projects)
        record = discovery.record_named_by(search.top, self.cache.projects)
        return [discovery.locate(record, self.cache.projects)] if record else []

    def has_project(self, search: Search) -> bool:
        return bool(discovery.configs_among(search.files, self.cache.projects))

    def load(self, ref: RunRef) -> EvalGlassRun:
        from evalglass_tui.formats.evalglass.verify.run import open_run

        return open_run(ref, self.cache)

    def examples(self, run: EvalGlassRun) -> Examples:
        from evalglass_tui.formats.evalglass.review.context import examples_of

        return examples_of(run)

    def inputs(self, run: EvalGlassRun, use: Use, with_examples: bool = True) -> RunInputs:
        return self._inputs_lookup.inputs(run, use, with_examples)

    @cached_property
    def _inputs_lookup(self) -> "InputsLookup":
        from evalglass_tui.formats.evalglass.review.inputs_lookup import InputsLookup

        return InputsLookup()

    def own_findings(self, candidate: EvalGlassRun, diff: "Diff | None") -> "ReviewFindings":
        from evalglass_tui.formats.evalglass.review.baseline_file import why_not_loadable
        from evalglass_tui.review.concerns import ReviewFindings

        why = why_not_loadable(candidate.record)
        return ReviewFindings(notices=[f"promote will refuse this run: {why}"] if why else [])

    def stored_summary(self, ref: RunRef) -> RunSummary | None:
        card = self.cache.scorecard(ref.path)
        return stored_summary(ref, card, self.cache.projects.nearest(ref.path.parent)) if card else None

    def series(self, ref: RunRef) -> list[RunRef]:
        """Of every run id, since a copy in the history may not say which it has."""
        return discovery.runs_in(ref.folder) if ref.folder else []

    def runs_around(self, run: EvalGlassRun) -> list[RunRef]:
        own = [other for other in self.series(run.ref) if other.name in ("", run.run_id, run.ref.name)]
        if run.project and exists(run.project.baseline_file):
            own.append(discovery.baseline_ref(run.project.baseline_file, run.ref.folder))
        return self.distinct(own or [run.ref])

    def distinct(self, refs: list[RunRef]) -> list[RunRef]:
        return discovery.distinct(refs)

    def picker_folder(self, path: Path, ref: RunRef) -> Path:
        """Its whole project."""
        project, reports = self.cache.projects.nearest(ref.path.parent), ref.folder
        if project and project.root in path.parents:
            return project.root
        return reports if reports and exists(reports / SERIES) and reports in path.parents else path

    def presenter(self) -> "Presenter[Any, Any]":
        from evalglass_tui.formats.evalglass.present.presenter import EvalGlassPresenter

        return EvalGlassPresenter()

    def reviewer(self) -> "Reviewer[Any]":
        from evalglass_tui.formats.evalglass.review.reviewer import EvalGlassReviewer

        return EvalGlassReviewer(self, self.cache)

    def history_reader(self, run: EvalGlassRun) -> "HistoryReader[Any]":
        from evalglass_tui.formats.evalglass.history_reader import EvalGlassHistoryReader

        return EvalGlassHistoryReader(self, run, self.cache)

    def tracker(self) -> "Tracker[Any]":
        from evalglass_tui.formats.evalglass.watch.tracker import EvalGlassTracker

        return EvalGlassTracker(self)


FORMAT = EvalGlass
