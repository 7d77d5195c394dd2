"""The documented Python interface: find runs, and load one with its verification."""

from os import PathLike
from pathlib import Path

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.model.checks import Check
from evalglass_tui.model.report import Metric as MetricReport
from evalglass_tui.model.report import Run as RunReport
from evalglass_tui.store.discovery import discover
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.choose import find_one
from evalglass_tui.verify.run import open_run

__all__ = ["Check", "InputError", "MetricReport", "RunReport", "UserError", "find_runs", "load_run"]


def find_runs(path: str | PathLike[str]) -> list[Path]:
    """The record file of every run at or below a path: latest runs, history and baselines."""
    return [ref.path for ref in discover(Path(path)) if ref.role != "trial"]


def load_run(path: str | PathLike[str], config: str | PathLike[str] | None = None) -> RunReport:
    """Load and verify the run that a path stands for.

    Raises UserError if there is no run or several, and its subclass InputError if the record is unreadable.
    """
    cache = RunCache(Path(config) if config else None)
    return open_run(find_one(Path(path), cache), cache)
