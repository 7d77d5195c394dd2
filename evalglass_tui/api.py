"""The documented Python interface: find runs, and load one with its verification."""

from os import PathLike
from pathlib import Path

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.model.checks import Check
from evalglass_tui.model.report import MetricReport, RunReport
from evalglass_tui.store.discovery import discover
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.verify.choose import find_one
from evalglass_tui.verify.run import open_run

__all__ = ["Check", "InputError", "MetricReport", "RunReport", "UserError", "find_runs", "load_run"]


def find_runs(path: str | PathLike[str]) -> list[Path]:
    """The record file of every run at or below a path: latest runs, history and baselines."""
    return [location.path for location in discover(Path(path)) if location.kind != "trial"]


def load_run(path: str | PathLike[str], config: str | PathLike[str] | None = None) -> RunReport:
    """Load and verify the run that a path stands for.

    Raises UserError if there is no run or several, and its subclass InputError if the record is unreadable.
    """
    shelf = Shelf(Path(config) if config else None)
    return open_run(find_one(Path(path), shelf), shelf)
