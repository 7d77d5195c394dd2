"""Reads and verifies the run that a screen shows."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from evalglass_tui import progress
from evalglass_tui.catalog import Catalog
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import is_small
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs

JOB = "load"
_QUICK_SECONDS = 0.25


def read_if_quick(ref: RunRef, catalog: Catalog) -> Items | None:
    """A small run is read before its screen opens, which is then drawn once and not three times.

    None if it turns out to be slow or unreadable. The screen then reads it, and shows the progress or the error.
    """
    end = time.monotonic() + _QUICK_SECONDS

    def give_up_if_slow(doing: str, fraction: float | None) -> None:
        if time.monotonic() > end:
            raise progress.Cancelled

    try:
        with progress.listening(give_up_if_slow):
            return _with_examples(catalog.load(ref), catalog) if is_small(ref.path) else None
    except (progress.Cancelled, UserError):
        return None


def _with_examples(run: Run, catalog: Catalog) -> Items:
    return Items(run, catalog.examples(run)).prepared()


def read_in_background(
    jobs: Jobs,
    find: Callable[[Catalog], RunRef],
    config: Path | None,
    arrived: Callable[[Items], object],
    failed: Callable[[UserError], object],
) -> None:
    """`arrived` is called twice, so that the verified numbers do not wait for the examples."""
    catalog = Catalog(config)

    def verify() -> Items:
        run = catalog.load(find(catalog))
        no_examples = replace(Examples.none(run.scores, "The sources are being read."), is_being_read=True)
        return Items(run, no_examples).prepared()

    def verified(items: Items) -> None:
        arrived(items)
        jobs.start(JOB, lambda: _with_examples(items.run, catalog), arrived)

    jobs.start(JOB, verify, verified, failed)
