"""Making a candidate the baseline. Everything is read before the user is asked, and written only after."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.model.report import RunReport
from evalglass_tui.review.baseline_file import BaselineFile, identity_of
from evalglass_tui.review.basis import Basis
from evalglass_tui.review.context import Capture, capture, has_context
from evalglass_tui.review.parents import as_baseline
from evalglass_tui.review.receipt import receipt_bytes
from evalglass_tui.review.review import Review, candidates_basis, review
from evalglass_tui.store.files import exists, read_bytes
from evalglass_tui.store.history import series
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.verify.run import open_run


@dataclass(frozen=True, eq=False)
class Promotion:
    review: Review
    baseline: BaselineFile
    replaces: str | None
    """The identity of the baseline that was reviewed against."""
    record: bytes
    basis: Basis
    context: Capture | None
    notes: tuple[str, ...]
    """What will not be kept, and why."""

    @property
    def refusal(self) -> str:
        """Why no waiver will do."""
        if any(concern.waiver is None for concern in self.review.concerns):
            return "a contradicted run cannot be promoted, or promoted over"
        return "" if self.review.candidate.sealed else "the candidate is not sealed, so its write may be unfinished"

    def carry_out(self, waivers: frozenset[str]) -> None:
        decided = self.review.waiving(waivers)
        if self.refusal or decided.open:
            raise UserError(f"Not promoted: {self.refusal or 'a concern is still open'}.")
        if self.context:
            self.context.save()
        receipt = receipt_bytes(decided.candidate.run.identity, self.basis, decided.waivers_used)
        self.baseline.replace("promote", self.replaces, (self.record, receipt), waivers=decided.waivers_used)


def prepare(candidate: RunReport, to: Path | None, shelf: Shelf, require_improvement: bool = False) -> Promotion:
    baseline = BaselineFile.of(candidate.project, to)
    record, notes = _reviewed_bytes(candidate), list[str]()
    configured = candidate.project.baseline if candidate.project else None
    if configured is None and to is None:
        notes.append(f"the config sets no baseline; for EvalGlass to use this one, set baseline.path: {baseline.name}")
    standing = next((path for path in (baseline.path, configured) if path and exists(path)), None)
    try:
        parent = open_run(as_baseline(standing, shelf), shelf) if standing else None
    except InputError as error:
        raise UserError(f"{error}\nA file that is not a run is never replaced. Move it away to promote.") from None
    reviewed, context = review(parent, candidate, require_improvement), None
    try:
        context = capture(candidate)
    except UserError as error:
        notes += [] if has_context(candidate) else [f"its text is not saved: {error}"]
    known = context.known if context and not has_context(candidate) else candidates_basis(candidate, notes)
    notes += [f"the receipt leaves out the {part}: {why}" for part, why in known.doubts.items()]
    notes += [] if known.source else ["the receipt will hold no rules, evaluators or gold to compare with"]
    replaces = parent.run.identity if parent and standing == baseline.path else None
    return Promotion(reviewed, baseline, replaces, record, known.certain, context, tuple(notes))


def _reviewed_bytes(candidate: RunReport) -> bytes:
    """From the run's folder or, if a rerun has landed there, from its copy in the history."""
    identity, reports = candidate.run.identity, candidate.location.reports
    for path in (
        candidate.path,
        *(run.path for run in (series(reports) if reports else ()) if run.identity == identity),
    ):
        with suppress(InputError):
            if identity_of(content := read_bytes(path, limits.RECORD_BYTES)) == identity:
                return content
    raise UserError(f"{candidate.path} was replaced after it was reviewed, and no copy is left. Review the new run.")
