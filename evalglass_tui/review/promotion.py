"""Making a candidate the baseline. Everything is read before the user is asked, and written only after."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import exists
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.model.config import Project
from evalglass_tui.model.report import Run
from evalglass_tui.review.baseline_file import BaselineFile, Digests, identity_of
from evalglass_tui.review.context import RunContext, capture, has_context
from evalglass_tui.review.inputs import PARTS, RunInputs
from evalglass_tui.review.inputs_lookup import candidates_inputs
from evalglass_tui.review.parents import as_baseline
from evalglass_tui.review.receipt import receipt_bytes
from evalglass_tui.review.review import Demands, Review, review
from evalglass_tui.rules.baselines import why_not_loadable
from evalglass_tui.store.examples import is_still_latest
from evalglass_tui.store.history import series
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.run import open_run


@dataclass(frozen=True, eq=False)
class Promotion:
    review: Review
    baseline: BaselineFile
    replaces: Digests
    """The baseline and receipt that it was reviewed against."""
    is_latest: bool
    record: bytes
    inputs: RunInputs
    context: RunContext | None
    notes: tuple[str, ...]
    """What will not be kept, and why."""

    @property
    def refusal(self) -> str:
        """Why no waiver will do."""
        if any(concern.waiver is None for concern in self.review.concerns):
            return "a contradicted run cannot be promoted, or promoted over"
        if not self.review.candidate.sealed:
            return "the candidate is not sealed, so its write may be unfinished"
        return why_not_loadable(self.review.candidate.record)

    def carry_out(self, waivers: frozenset[str]) -> None:
        decided = self.review.waiving(waivers)
        if self.refusal or decided.open:
            raise UserError(f"Not promoted: {self.refusal or 'a concern is still open'}.")
        receipt = receipt_bytes(decided.candidate.identity, self.inputs, decided.waivers_used)
        self.baseline.promote(self.replaces, self.record, receipt, decided.waivers_used, self._save_context)

    def _save_context(self) -> None:
        if self.context:
            self.context.save()


def prepare(candidate: Run, to: Path | None, cache: RunCache, demands: Demands | None = None) -> Promotion:
    baseline, project = BaselineFile.of(candidate.project, to), candidate.project
    record, replaces = _reviewed_bytes(candidate), baseline.digests()
    existing = next(
        (path for path in (baseline.path, project and project.baseline_file) if path and exists(path)), None
    )
    try:
        parent = open_run(as_baseline(existing, cache), cache) if existing else None
    except InputError as error:
        raise UserError(f"{error}\nA file that is not a run is never replaced. Move it away to promote.") from None
    reviewed, context = review(parent, candidate, demands), None
    notes = list(_config_advice(project, baseline)) if project and to is None else []
    try:
        context = capture(candidate)
    except UserError as error:
        notes += [] if has_context(candidate) else [f"its text is not saved: {error}"]
    known = context.known if context and not has_context(candidate) else candidates_inputs(candidate, notes)
    for why in dict.fromkeys(known.doubts.values()):
        parts = (PARTS[part] for part, reason in known.doubts.items() if reason == why)
        notes.append(f"the receipt leaves out {', '.join(parts)}: {why}")
    notes += [] if known.source else ["the receipt will hold no rules, evaluators or gold to compare with"]
    is_latest = is_still_latest(candidate) if candidate.sealed else candidate.ref.role == "latest"
    return Promotion(reviewed, baseline, replaces, is_latest, record, known.certain, context, tuple(notes))


def _config_advice(project: Project, baseline: BaselineFile) -> Iterator[str]:
    settings = project.config.baseline
    if not (settings.path and settings.comparison_requested):
        wanted = f"baseline: {{path: {settings.path or baseline.name}, comparison_requested: true}}"
        yield f"for EvalGlass itself to compare with this baseline, {project.config_path.name} needs {wanted}"


def _reviewed_bytes(candidate: Run) -> bytes:
    """From the run's folder or, if a rerun has landed there, from its copy in the history."""
    identity, reports = candidate.identity, candidate.ref.reports
    for path in (
        candidate.path,
        *(run.path for run in (series(reports) if reports else ()) if run.identity == identity),
    ):
        with suppress(InputError):
            if identity_of(content := read_bytes(path, limits.RECORD_BYTES)) == identity:
                return content.removeprefix(codecs.BOM_UTF8)  # an editor added it, and it is no part of JSON
    raise UserError(f"{candidate.path} was replaced after it was reviewed, and no copy is left. Review the new run.")
