"""Where an EvalGlass run's inputs come from: a receipt, saved context, today's files, or its commit."""

from dataclasses import replace
from functools import cache

from evalglass_tui.baseline.receipt import read_receipt, receipt_path, saved_fields
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import exists
from evalglass_tui.formats.evalglass.review.capture import saved_inputs
from evalglass_tui.formats.evalglass.review.context import is_saved_since_written
from evalglass_tui.formats.evalglass.review.inputs import RowDigests, todays_inputs, todays_row_digests
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.committed import committed_sources, indexed
from evalglass_tui.formats.evalglass.store.evaluators import is_builtin
from evalglass_tui.formats.evalglass.store.examples import is_latest
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import Use


class InputsLookup:
    """Finds the inputs of one run after another. It remembers the last commit's digests, as most runs share them."""

    def __init__(self) -> None:
        self._revisions = cache(Revisions)
        self._last_sources: object = None
        self._last_digests: dict[str, str] = {}

    def inputs(self, run: EvalGlassRun, use: Use, with_examples: bool) -> RunInputs:
        notices: list[str] = []
        if use == "subject" or (use == "history" and run.ref.role == "latest"):
            inputs = candidates_inputs(run, notices, with_examples)
        else:
            inputs = _parents_inputs(run, notices)
        if use == "history":
            return inputs if inputs.certain.examples else self._with_committed_examples(inputs.certain, run)
        if use == "parent":
            return replace(inputs, notices=notices)
        specs = {name: metric.current_spec for name, metric in run.metrics.items() if metric.current_spec}
        return replace(
            inputs,
            metrics_with_own_code={name for name, spec in specs.items() if spec.uses_judge or not is_builtin(spec)},
            line_number_ids=set(filter(run.is_row_number, filter(None, run.scores.example.values))),
            is_salted=True,
            why_no_digest="from a lane, whose text is in no file",
            notices=notices,
        )

    def _with_committed_examples(self, inputs: RunInputs, run: EvalGlassRun) -> RunInputs:
        project = run.project
        found = committed_sources(run, project, self._revisions(run.home)) if project else None
        if project is None or found is None:
            return inputs
        sources = found.contents, run.record.dimensions.get("example")
        if sources != self._last_sources:
            rows = RowDigests()
            self._last_digests = rows.examples if indexed(found, run, project, rows.add) else {}
            self._last_sources = sources
        doubts = {part: why for part, why in inputs.doubts.items() if part != "examples"}
        return replace(inputs, examples=self._last_digests, examples_are_a_guess=not found.is_certain, doubts=doubts)


def _parents_inputs(parent: EvalGlassRun, notices: list[str]) -> RunInputs:
    """Returns the inputs of an earlier run: from the baseline's receipt if that is for this run, else as saved."""
    is_baseline = parent.ref.role == "baseline"
    project = parent.project
    baseline = parent.path if is_baseline else project.baseline_file if project else None
    if baseline and exists(receipt_path(baseline)):
        try:
            return read_receipt(receipt_path(baseline), parent.identity)
        except UserError as error:
            if is_baseline:
                notices.append(f"a receipt is ignored: {error}")
    saved = _saved(parent, notices)
    if saved is None and project and parent.ref.role == "latest":  # another checkout brings its own files
        return todays_inputs(parent, project, todays_row_digests(parent, project))
    return saved or RunInputs()


def candidates_inputs(candidate: EvalGlassRun, notices: list[str], with_examples: bool = True) -> RunInputs:
    """Returns the inputs of a run under review.

    What was saved after the run beats today's files, in which an edit may have been taken back since.
    """
    saved = _saved(candidate, notices)
    project = candidate.project
    if not (project and is_latest(candidate)):
        return saved or RunInputs()
    rows = todays_row_digests(candidate, project) if with_examples else RowDigests()
    today = todays_inputs(candidate, project, rows)
    if saved is None or not is_saved_since_written(candidate):
        return today
    parts = {part: value for part, value in saved_fields(saved).items() if value is not None}
    if not saved.lists_every_file and "evaluators" not in today.doubts:  # today's list is the fuller one
        parts |= {"evaluators": today.evaluators, "lists_every_file": True}
    return replace(
        today,
        source=saved.source,
        doubts={part: why for part, why in today.doubts.items() if part not in parts},
        edited_after_run=today.edited_after_run.difference(parts),
        **parts,
    )


def _saved(run: EvalGlassRun, notices: list[str]) -> RunInputs | None:
    try:
        return saved_inputs(run)
    except UserError as error:
        notices.append(f"saved context is ignored: {error}")
        return None
