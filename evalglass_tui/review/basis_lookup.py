"""Where each side of a review gets its basis from: a receipt, saved context or today's files."""

from evalglass_tui.errors import UserError
from evalglass_tui.model.report import RunReport
from evalglass_tui.review.basis import KnownBasis, todays_basis, todays_example_digests
from evalglass_tui.review.context import is_saved_since_written, saved_basis
from evalglass_tui.review.example_digests import ExampleDigests
from evalglass_tui.review.receipt import read_receipt, receipt_path
from evalglass_tui.store.examples import is_latest
from evalglass_tui.store.files import exists


def parents_basis(parent: RunReport, notices: list[str]) -> KnownBasis:
    is_baseline, project = parent.location.kind == "baseline", parent.project
    baseline = parent.path if is_baseline else project.baseline_file if project else None
    if baseline and exists(receipt_path(baseline)):
        try:
            return read_receipt(receipt_path(baseline), parent.run.identity)
        except UserError as error:
            if is_baseline:
                notices.append(f"a receipt is ignored: {error}")
    saved = _saved(parent, notices)
    if saved is None and project and parent.location.kind == "latest":  # another checkout brings its own files
        return todays_basis(parent, project, todays_example_digests(parent, project))
    return saved or KnownBasis()


def candidates_basis(candidate: RunReport, notices: list[str], with_examples: bool = True) -> KnownBasis:
    """What was saved after the run beats today's files, in which an edit may have been taken back since."""
    saved, project = _saved(candidate, notices), candidate.project
    if not (project and is_latest(candidate)):
        return saved or KnownBasis()
    rows = todays_example_digests(candidate, project) if with_examples else ExampleDigests()
    today = todays_basis(candidate, project, rows)
    if saved is None or not is_saved_since_written(candidate):
        return today
    parts = {part: value for part, value in saved.basis if value is not None}
    if not saved.basis.lists_every_file and "evaluators" not in today.doubts:  # today's list is the fuller one
        parts |= {"evaluators": today.basis.evaluators, "lists_every_file": True}
    doubts = {part: why for part, why in today.doubts.items() if part not in parts}
    edited_after_run = today.edited_after_run.difference(parts)
    return KnownBasis(today.basis.model_copy(update=parts), saved.source, doubts, edited_after_run)


def _saved(report: RunReport, notices: list[str]) -> KnownBasis | None:
    try:
        return saved_basis(report)
    except UserError as error:
        notices.append(f"saved context is ignored: {error}")
        return None
