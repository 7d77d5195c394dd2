"""Verifying a run for a list, which shows an unreadable one like any other."""

from evalglass_tui.errors import UserError
from evalglass_tui.model.checks import Check
from evalglass_tui.model.glance import RunSummary
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Run
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.run import open_run


def _glance_of(run: Run) -> RunSummary:
    doubts = tuple(check for check in run.checks if check.status != "ok")
    size = run.scores.example_count
    return RunSummary(run.status, run.run_id, run.verdict, size, doubts, run.metrics, run.record.dimensions)


def glance(ref: RunRef, cache: RunCache) -> RunSummary:
    try:
        return _glance_of(open_run(ref, cache))
    except UserError as error:
        return unreadable(error)


def unreadable(error: UserError) -> RunSummary:
    return RunSummary("unreadable", doubts=(Check("record", "unreadable", str(error)),))
