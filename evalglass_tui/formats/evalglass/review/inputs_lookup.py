"""Where each side of a review gets its inputs from: a receipt, saved context or today's files."""

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import exists
from evalglass_tui.formats.evalglass.review.capture import saved_inputs
from evalglass_tui.formats.evalglass.review.context import is_saved_since_written
from evalglass_tui.formats.evalglass.review.example_digests import ExampleDigests
from evalglass_tui.formats.evalglass.review.inputs import KnownInputs, todays_example_digests, todays_inputs
from evalglass_tui.formats.evalglass.review.receipt import read_receipt, receipt_path
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.examples import is_latest


def parents_inputs(parent: EvalGlassRun, notices: list[str]) -> KnownInputs:
    is_baseline, project = parent.ref.role == "baseline", parent.project
    baseline = parent.path if is_baseline else project.baseline_file if project else None
    if baseline and exists(receipt_path(baseline)):
        try:
            return read_receipt(receipt_path(baseline), parent.identity)
        except UserError as error:
            if is_baseline:
                notices.append(f"a receipt is ignored: {error}")
    saved = _saved(parent, notices)
    if saved is None and project and parent.ref.role == "latest":  # another checkout brings its own files
        return todays_inputs(parent, project, todays_example_digests(parent, project))
    return saved or KnownInputs()


def candidates_inputs(candidate: EvalGlassRun, notices: list[str], with_examples: bool = True) -> KnownInputs:
    """What was saved after the run beats today's files, in which an edit may have been taken back since."""
    saved, project = _saved(candidate, notices), candidate.project
    if not (project and is_latest(candidate)):
        return saved or KnownInputs()
    rows = todays_example_digests(candidate, project) if with_examples else ExampleDigests()
    today = todays_inputs(candidate, project, rows)
    if saved is None or not is_saved_since_written(candidate):
        return today
    parts = {part: value for part, value in saved.inputs if value is not None}
    if not saved.inputs.lists_every_file and "evaluators" not in today.doubts:  # today's list is the fuller one
        parts |= {"evaluators": today.inputs.evaluators, "lists_every_file": True}
    doubts = {part: why for part, why in today.doubts.items() if part not in parts}
    edited_after_run = today.edited_after_run.difference(parts)
    return KnownInputs(today.inputs.model_copy(update=parts), saved.source, doubts, edited_after_run)


def _saved(run: EvalGlassRun, notices: list[str]) -> KnownInputs | None:
    try:
        return saved_inputs(run)
    except UserError as error:
        notices.append(f"saved context is ignored: {error}")
        return None
