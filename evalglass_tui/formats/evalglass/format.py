"""The `Format` hooks for EvalGlass. Most of them hand over to a module that is imported on first use."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalglass_tui.files.paths import Stamp, absolute, exists, is_inside, real, repository_of, stamp
from evalglass_tui.formats.base import Command, Format, RunText, Search, WatchedProject
from evalglass_tui.formats.evalglass.run import EvalGlassRun, stored_summary
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store import discovery
from evalglass_tui.formats.evalglass.store.history import is_of_series
from evalglass_tui.formats.evalglass.store.layout import FEATURES, MARKER, NAME, SEALED_FILES, SERIES
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import Committed, RunRef, Use
from evalglass_tui.model.run import RunSummary

if TYPE_CHECKING:
    from evalglass_tui.baseline.baseline_file import BaselineFile
    from evalglass_tui.baseline.promotion import BaselineDraft
    from evalglass_tui.formats.evalglass.review.inputs_lookup import InputsLookup
    from evalglass_tui.formats.evalglass.review.rows import TodaysRows
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff


class EvalGlass(Format[EvalGlassRun]):
    """EvalGlass's run folders and baselines."""

    name = NAME
    noun = "an EvalGlass run"
    features = FEATURES

    def __init__(self, lookup: Lookup = Lookup()) -> None:
        super().__init__(lookup)
        self.cache = RunCache(lookup.config)
        self._awaits_review: RunRef | None = None
        self._config_state: tuple[Path, Stamp | None] | None = None
        self._last_good_project: Project | None = None

    def find(self, search: Search) -> list[RunRef]:
        if not search.is_one_file:
            return discovery.discover(search, self.cache.projects)
        record = discovery.record_named_by(search.top, self.cache.projects)
        return [discovery.locate(record, self.cache.projects)] if record else []

    def has_project(self, search: Search) -> bool:
        return bool(discovery.configs_among(search.files, self.cache.projects))

    def load(self, ref: RunRef, use: Use) -> EvalGlassRun:
        from evalglass_tui.formats.evalglass.verify.run import open_run

        if use == "parent" and self._is_in_another_checkout(ref):  # it has its own config, whatever --config says
            return open_run(ref, RunCache())
        if ref == self._awaits_review and ref.role == "latest":
            self._awaits_review = None
            record = self.cache.record(ref.readable())  # first, since two records keep two cores busy
            if project := self.cache.projects.for_run(ref.path, record.dimensions).project:
                self._todays_rows.digest_ahead(project, record)
        return open_run(ref, self.cache, with_parent=use != "history")

    def read_ahead(self, candidate: RunRef, parent: RunRef | None) -> None:
        self._awaits_review = candidate
        if parent is None:
            if project := self.cache.projects.nearest(candidate.path.parent):
                self.cache.read_ahead(absolute(project.baseline_file))
        elif not self._is_in_another_checkout(parent):
            self.cache.read_ahead(parent.readable())

    @property
    def is_reading_inputs_ahead(self) -> bool:
        return self._todays_rows.is_reading_ahead

    def _is_in_another_checkout(self, ref: RunRef) -> bool:
        """Whether a run lies outside the repository of the config that the user named, and has a config of its own."""
        chosen = self.cache.projects.chosen_config
        if chosen is None or is_inside(ref.path, repository_of(chosen.parent)):
            return False
        return Projects().nearest(ref.path.parent) is not None

    def examples(self, run: EvalGlassRun, use: Use) -> Examples:
        from evalglass_tui.formats.evalglass.review.context import examples_of

        as_it_was = use != "subject" and run.ref.role != "latest"
        return examples_of(run, as_it_was, self._todays_rows.indexes)

    def inputs(self, run: EvalGlassRun, use: Use, with_examples: bool = True) -> RunInputs:
        return self._inputs_lookup.inputs(run, use, with_examples)

    @cached_property
    def _inputs_lookup(self) -> "InputsLookup":
        from evalglass_tui.formats.evalglass.review.inputs_lookup import InputsLookup

        return InputsLookup(self._todays_rows)

    @cached_property
    def _todays_rows(self) -> "TodaysRows":
        from evalglass_tui.formats.evalglass.review.rows import TodaysRows

        return TodaysRows()

    def own_findings(self, candidate: EvalGlassRun, diff: "Diff | None") -> "ReviewFindings":
        from evalglass_tui.formats.evalglass.review.baselines import why_not_loadable
        from evalglass_tui.review.concerns import ReviewFindings

        why = why_not_loadable(candidate.record)
        return ReviewFindings(notices=[f"promote will refuse this run: {why}"] if why else [])

    def stored_summary(self, ref: RunRef) -> RunSummary | None:
        card = self.cache.scorecard(ref.path)
        return stored_summary(ref, card, self.cache.projects.nearest(ref.path.parent)) if card else None

    def files(self, ref: RunRef) -> list[Path]:
        return [ref.path.with_name(name) for name in SEALED_FILES]

    def series(self, run: RunSummary) -> list[RunRef]:
        runs = discovery.runs_in(run.ref.folder) if run.ref.folder else []
        return [other for other in runs if is_of_series(other, run.ref, run.run_id)]

    def recorded_history(self, run: EvalGlassRun) -> list[RunRef]:
        from evalglass_tui.formats.evalglass.review.earlier_runs import recorded_history

        return recorded_history(run, self.cache)

    def recorded_previous(self, run: EvalGlassRun) -> RunRef:
        from evalglass_tui.formats.evalglass.review.earlier_runs import recorded_previous

        return recorded_previous(run, self.cache)

    def picker_folder(self, path: Path, ref: RunRef) -> Path:
        """Returns the run's whole project if `path` is inside it, or else its reports folder, or else `path`."""
        project = self.cache.projects.nearest(ref.path.parent)
        if project and project.root in path.parents:
            return project.root
        reports = ref.folder
        if reports and exists(reports / SERIES) and reports in path.parents:
            return reports
        return path

    def baseline(self, run: EvalGlassRun, committed: Committed | None = None) -> RunRef:
        from evalglass_tui.formats.evalglass.review.earlier_runs import find_baseline

        return find_baseline(run, self.cache.projects, committed)

    def draft_baseline(self, run: EvalGlassRun, to: Path | None) -> "BaselineDraft":
        from evalglass_tui.formats.evalglass.review.baselines import draft_baseline

        return draft_baseline(run, to, self.cache.projects)

    def baseline_file(
        self, path: Path, to: Path | None, runs: Sequence[RunRef], settings: Path | None
    ) -> "BaselineFile":
        from evalglass_tui.formats.evalglass.review.baselines import baseline_file

        return baseline_file(self.cache.projects.nearest(absolute(path)), to)

    def may_be_finished(self, ref: RunRef) -> bool:
        return exists(ref.path.with_name(MARKER))

    def may_be_half_written(self, run: EvalGlassRun) -> bool:
        return any(check.status != "ok" for check in run.checks if check.check in ("seal", "scorecard_file"))

    def capture(self, run: EvalGlassRun) -> RunText:
        from evalglass_tui.formats.evalglass.watching import captured_text

        return captured_text(run)

    def configs(self, search: Search) -> list[Path]:
        projects = Projects(self.lookup.config)  # not the cache's, which would not see a new config
        if projects.chosen_config:
            configs = [projects.chosen_config]
        else:
            configs = discovery.configs_among(search.files, projects) or list(projects.configs_above(search.top))
        plain_files = {real(config) for config in configs if not config.is_symlink()}
        # A link to a config that is listed anyway would make one project count as two.
        return [config for config in configs if not (config.is_symlink() and real(config) in plain_files)]

    def project(self, config: Path) -> WatchedProject | None:
        """Returns the project's files. While an edit has broken the config, they are those of its last good version."""
        from evalglass_tui.formats.evalglass.watching import watched_project

        state = config, stamp(config)
        if state != self._config_state:
            self._config_state = state
            self._last_good_project = Projects().read(config).project or self._last_good_project
        return watched_project(self._last_good_project) if self._last_good_project else None

    def verify_again(self, run: EvalGlassRun) -> EvalGlassRun:
        from evalglass_tui.formats.evalglass.verify.run import verify_run

        return verify_run(run.record, run.ref, RunCache(self.lookup.config))

    def own_command(self, config: Path) -> Command:
        from evalglass_tui.formats.evalglass.watching import runner_command

        return runner_command(config)


FORMAT = EvalGlass
