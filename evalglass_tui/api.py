"""The documented Python interface: find runs, and load one with its verification."""

from os import PathLike
from pathlib import Path

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.checks import Check
from evalglass_tui.model.metric import Metric as MetricReport
from evalglass_tui.model.run import Run as RunReport
from evalglass_tui.workspace.workspace import Workspace

__all__ = ["Check", "InputError", "MetricReport", "RunReport", "UserError", "find_runs", "load_run"]


def find_runs(path: str | PathLike[str]) -> list[Path]:
    """The file of every run at or below a path: latest runs, history and baselines, or failing those, logs.

    A file that holds several runs is given once for each, as FILE::N. Ontave trials are left out.
    """
    refs = (ref for ref in Workspace().catalog.find(Path(path)) if ref.format != "ontave")
    return list(dict.fromkeys(ref.path if ref.part is None else ref.shown_path for ref in refs))


def load_run(path: str | PathLike[str], config: str | PathLike[str] | None = None) -> RunReport:
    """Load and verify the run that a path stands for.

    Raises UserError if there is no run or several, and its subclass InputError if the run is unreadable.
    """
    workspace = Workspace(Lookup(Path(config) if config else None))
    return workspace.load(workspace.catalog.find_one(Path(path)))
