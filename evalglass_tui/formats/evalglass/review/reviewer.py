"""Which run an EvalGlass candidate is compared with, what only this format can check, and promotion."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute, exists, is_inside, real, repository_of
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.evalglass.review.baseline_file import BaselineFile
from evalglass_tui.formats.evalglass.review.calibration import draft_calibration
from evalglass_tui.formats.evalglass.review.context import examples_of
from evalglass_tui.formats.evalglass.review.promotion import prepare
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.discovery import locate
from evalglass_tui.formats.evalglass.store.layout import NAME
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run
from evalglass_tui.formats.reviewer import Reviewer, Undo
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.notes.agreement import Agreement
from evalglass_tui.present.notes.sentences import study_in_words
from evalglass_tui.present.numbers import short_path
from evalglass_tui.review.review import Promotion, ReviewOptions, review

_BY_FILE_TIMES = "runs are ordered by file times, since the index has none; a copy or a clone resets them"


class EvalGlassReviewer(Reviewer[EvalGlassRun]):
    has_baselines = has_calibration_files = True

    def __init__(self, format: Format[EvalGlassRun], cache: RunCache) -> None:
        super().__init__(format)
        self._cache = cache

    def default_parent(self, run: EvalGlassRun) -> RunRef:
        project = run.project
        if project is None:
            raise UserError(f"There is no baseline: {run.config_problem or 'no config was found'}.")
        if not exists(project.baseline_file):
            raise UserError(f"There is no baseline at {project.baseline_file} yet; promote makes the first.")
        if real(project.baseline_file) == real(run.path):
            raise UserError("This is the baseline itself, so there is no candidate to compare with it.")
        return locate(absolute(project.baseline_file), self._cache.projects)

    def previous(self, run: EvalGlassRun) -> RunRef:
        """The run of the same id before this one in the history."""
        copies = self._cache.copies(run.ref.folder, run.run_id)
        place = next((place for place, copy in enumerate(copies) if copy.identity == run.identity), len(copies))
        # The latest run comes after all others, wherever the index has it.
        earlier = [c for c in copies if c.identity != run.identity] if run.ref.role == "latest" else copies[:place]
        if not earlier:
            raise UserError("The history holds no run before this one.")
        reasons = []
        if len(earlier) > place:
            reasons.append(
                "the parent is the last other run in the history. The candidate is identical to an earlier run, "
                "and EvalGlass adds no entry for such a rerun"
            )
        if not earlier[-1].has_recorded_time:
            reasons.append(_BY_FILE_TIMES)
        return replace(earlier[-1], why_chosen=". Also, ".join(reasons))

    def load_parent(self, ref: RunRef) -> EvalGlassRun:
        """A parent in another checkout is verified against its own config, whatever --config says."""
        chosen = self._cache.projects.chosen
        is_elsewhere = ref.format == NAME and chosen and not is_inside(ref.path, repository_of(chosen.parent))
        if is_elsewhere and Projects().nearest(ref.path.parent):
            return open_run(ref, RunCache())
        return super().load_parent(ref)

    def parent_examples(self, parent: EvalGlassRun) -> Examples:
        return examples_of(parent, as_it_was=parent.ref.role != "latest")

    def prepare_promotion(self, candidate: EvalGlassRun, to: Path | None, options: ReviewOptions) -> Promotion:
        promotion = prepare(candidate, to, self._cache, lambda parent: review(parent, candidate, self.format, options))

        def write(waivers: list[str]) -> None:
            if promotion.is_latest:  # first, since a new baseline is an edit to the checkout
                self.format.history_reader(candidate).note_revision()
            promotion.write(waivers)

        return replace(promotion, write=write)

    def draft_calibration(self, agreement: Agreement, path: Path) -> str:
        if not agreement.rows:
            raise UserError(f"{agreement.name} has no label that counts, so there is no study to write down.")
        return draft_calibration(path, study_in_words(agreement))

    def prepare_undo(self, path: Path, to: Path | None) -> Undo:
        baseline = BaselineFile.of(self._cache.projects.nearest(absolute(path)), to)
        last, target = baseline.last_promotion(), short_path(baseline.path)
        question, carry_out = f"Take back the promotion to {target} of {last.time}?", partial(baseline.undo, last)
        if last.backup:
            return Undo(question, "", carry_out, f"{target} is as it was before.")
        warning = (
            f"that was the first promotion, so undoing it removes {target}. EvalGlass will miss its baseline: while "
            "baseline.path names that file, every run exits 2. Remove the setting, or promote another run."
        )
        return Undo(question, warning, carry_out, f"Removed {target}: it was the first.")
