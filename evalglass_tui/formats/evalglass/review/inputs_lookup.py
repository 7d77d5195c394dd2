"""Where an EvalGlass run's inputs come from: a receipt, saved context, today's files, or its commit."""

from dataclasses import replace
from functools import cache

from evalglass_tui.baseline.receipt import read_receipt, receipt_path, saved_fields
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import exists
from evalglass_tui.formats.evalglass.review.capture import saved_inputs
from evalglass_tui.formats.evalglass.review.context import is_saved_since_written
from evalglass_tui.formats.evalglass.review.inputs import todays_inputs
from evalglass_tui.formats.evalglass.review.rows import RowDigests, TodaysRows
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.committed import committed_sources, index_committed_sources
from evalglass_tui.formats.evalglass.store.evaluators import is_builtin
from evalglass_tui.formats.evalglass.store.examples import is_latest
from evalglass_tui.formats.evalglass.store.layout import VENDORED
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import Use


class InputsLookup:
    """Finds the inputs of one run after another. It remembers the last commit's digests, as most runs share them."""

    def __init__(self, today: TodaysRows) -> None:
        self._today = today
        self._revisions = cache(Revisions)
        self._last_sources_key: object = None
        self._last_rows = RowDigests()

    def inputs(self, run: EvalGlassRun, use: Use, with_examples: bool) -> RunInputs:
        """Returns a run's inputs, from the place that suits the use that it is read for."""
        notices: list[str] = []
        if use == "subject" or (use == "history" and run.ref.role == "latest"):
            inputs = candidate_inputs(run, notices, self._today if with_examples else None)
        else:
            inputs = _parent_inputs(run, notices, self._today)
            if use == "parent" and not inputs.source and run.ref.role == "baseline":
                # Git is slow to import, and few reviews need it.
                from evalglass_tui.formats.evalglass.review.committed_inputs import inputs_at_last_change

                inputs = inputs_at_last_change(run, self._revisions(run.home)) or inputs
        if use == "history":
            return (
                inputs
                if inputs.without_doubtful_parts.examples
                else self._with_committed_examples(inputs.without_doubtful_parts, run)
            )
        if use == "parent":
            return replace(inputs, notices=notices)
        example_ids = filter(None, run.scores.example.values)
        specs = {name: metric.current_spec for name, metric in run.metrics.items() if metric.current_spec}
        with_own_code = {name for name, spec in specs.items() if spec.uses_judge or not is_builtin(spec)}
        is_stock = run.project is not None and run.proves("evaluator") and not exists(run.project.root / VENDORED)
        return replace(
            inputs,
            metrics_with_own_code=with_own_code,
            metrics_blind_to_context=specs.keys() - with_own_code if is_stock else (),
            line_number_ids=set(filter(run.is_row_number, example_ids)),
            is_salted=True,
            why_no_digest="from a lane, whose text is in no file",
            notices=notices,
        )

    def _with_committed_examples(self, inputs: RunInputs, run: EvalGlassRun) -> RunInputs:
        """Returns the inputs with the digests of the examples in the run's commit, if that has its sources."""
        project = run.project
        committed = committed_sources(run, project, self._revisions(run.home)) if project else None
        if project is None or committed is None:
            return inputs
        sources_key = committed.contents, run.record.dimensions.get("example")
        if sources_key != self._last_sources_key:
            rows = RowDigests()
            self._last_rows = rows if index_committed_sources(committed, run, project, rows.add) else RowDigests()
            self._last_sources_key = sources_key
        doubts = {part: why for part, why in inputs.doubts.items() if part != "examples"}
        return replace(
            inputs,
            examples=self._last_rows.examples,
            first_steps=self._last_rows.first_steps,
            examples_are_a_guess=not committed.is_certain,
            doubts=doubts,
        )


def _parent_inputs(parent: EvalGlassRun, notices: list[str], rows: TodaysRows) -> RunInputs:
    """Returns the inputs of an earlier run: from the baseline's receipt if that is for this run, else as saved."""
    is_baseline = parent.ref.role == "baseline"
    project = parent.project
    configured_baseline = project.baseline_file if project else None
    baseline = parent.path if is_baseline else configured_baseline
    if baseline and exists(receipt := parent.ref.readable(receipt_path(baseline))):
        try:
            return read_receipt(receipt, parent.identity)
        except UserError as error:
            if is_baseline:
                notices.append(f"a receipt is ignored: {error}")
    saved = _saved_inputs_or_notice(parent, notices)
    if saved is None and project and parent.ref.role == "latest":  # another checkout brings its own files
        return todays_inputs(parent, project, rows.digests(parent, project))
    return saved or RunInputs()


def candidate_inputs(candidate: EvalGlassRun, notices: list[str], rows: TodaysRows | None) -> RunInputs:
    """Returns the inputs of a run under review. Problems with its saved context are added to `notices`.

    What was saved after the run beats today's files, in which an edit may have been taken back since. With no
    `rows`, today's sources are not read.
    """
    saved = _saved_inputs_or_notice(candidate, notices)
    project = candidate.project
    if not (project and is_latest(candidate)):
        return saved or RunInputs()
    today = todays_inputs(candidate, project, rows.digests(candidate, project) if rows else RowDigests())
    if saved is None or not is_saved_since_written(candidate):
        return today
    saved_parts = {part: value for part, value in saved_fields(saved).items() if value is not None}
    if not saved.meanings and (saved.evaluators, saved.shared_files) == (today.evaluators, today.shared_files):
        del saved_parts["meanings"]  # a context of an earlier version has none
    if not saved.lists_every_file and "evaluators" not in today.doubts:  # today's list is the fuller one
        saved_parts |= {"evaluators": today.evaluators, "lists_every_file": True}
    return replace(
        today,
        source=saved.source,
        doubts={part: why for part, why in today.doubts.items() if part not in saved_parts},
        edited_after_run=today.edited_after_run.difference(saved_parts),
        **saved_parts,
    )


def _saved_inputs_or_notice(run: EvalGlassRun, notices: list[str]) -> RunInputs | None:
    """Returns the inputs in a run's saved context, or None. If they cannot be read, it adds a notice."""
    try:
        return saved_inputs(run)
    except UserError as error:
        notices.append(f"saved context is ignored: {error}")
        return None
