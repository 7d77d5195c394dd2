"""Chooses and loads the runs that are set side by side."""

from collections.abc import Sequence

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import short_path
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, metric_named
from evalglass_tui.review.comparison import Comparison, compare_runs
from evalglass_tui.workspace.catalog import real_key
from evalglass_tui.workspace.workspace import Workspace

_OTHER_RUNS_COMPARED = 2


def runs_to_compare(workspace: Workspace, run: Run) -> list[RunRef]:
    """Returns the runs in a run's file or, if it is alone there, it with its baseline and the runs before it."""
    refs = workspace.catalog.find(run.path) if run.ref.part is not None else []
    if len(refs) < 2:
        series = [ref for ref in workspace.runs_around(run) if not ref.damage]
        place = next((place for place, ref in enumerate(series) if ref.key == run.ref.key), 0)
        nearest = sorted(series[place + 1 :] or series[:place][::-1], key=lambda ref: not ref.is_baseline)
        refs = [run.ref, *sorted(nearest[:_OTHER_RUNS_COMPARED], key=series.index)]
    if len(refs) < 2:
        raise UserError("This run has no earlier one. Press r, mark runs with space, and press c.")
    return refs


def compare(workspace: Workspace, refs: Sequence[RunRef], metrics: Sequence[str] = ()) -> Comparison:
    """Returns two or more runs side by side, in the metrics that are named or else in all."""
    distinct_refs = list({real_key(ref): ref for ref in refs}.values())
    if damage := next((ref.damage for ref in distinct_refs if ref.damage), ""):
        raise UserError(damage)
    if len(distinct_refs) < 2:
        raise UserError(
            f"A comparison takes two or more runs, and only one was given: {short_path(refs[0].shown_path)}\n"
            "A folder stands for its latest runs only. To compare with an older run, name that run too."
        )
    first = workspace.loader.subject(min(distinct_refs, key=lambda ref: ref.role == "baseline"), "parent")
    runs = [
        first if ref.key == first.ref.key else workspace.loader.earlier(ref, first, "parent") for ref in distinct_refs
    ]
    workspace.check_settings(runs)
    names = list(dict.fromkeys(metric_named(runs, name).name for name in metrics))
    inputs = [workspace.format(run.ref.format).inputs(run, "history") for run in runs]
    revisions = [Revisions(run.home).of(run, run.identity) for run in runs]
    return compare_runs(runs, inputs, revisions, names)
