"""Verifying a run for a list, which shows an unreadable one like any other."""

from evalglass_tui.errors import UserError
from evalglass_tui.model.checks import Check
from evalglass_tui.model.glance import Glance
from evalglass_tui.model.location import Location
from evalglass_tui.model.report import RunReport
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.verify.run import open_run


def _glance_of(report: RunReport) -> Glance:
    doubts = tuple(check for check in report.checks if check.status != "ok")
    size = report.run.scores.example_count
    return Glance(report.status, report.run_id, report.verdict, size, doubts, report.metrics, report.run.dimensions)


def glance(location: Location, shelf: Shelf) -> Glance:
    try:
        return _glance_of(open_run(location, shelf))
    except UserError as error:
        return unreadable(error)


def unreadable(error: UserError) -> Glance:
    return Glance("unreadable", doubts=(Check("record", "unreadable", str(error)),))
