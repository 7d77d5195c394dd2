"""Which run a candidate is compared with."""

from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import Location
from evalglass_tui.model.report import RunReport
from evalglass_tui.store.discovery import locate
from evalglass_tui.store.files import absolute, exists, is_inside, repository_of
from evalglass_tui.store.projects import Projects
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.verify.run import open_run


def baseline_of(candidate: RunReport, shelf: Shelf) -> Location:
    project = candidate.project
    if project is None or project.baseline is None:
        raise UserError(f"There is no baseline: {'the config sets none' if project else 'no config was found'}.")
    if not exists(project.baseline):
        raise UserError(f"There is no baseline at {project.baseline} yet; promote makes the first.")
    return as_baseline(project.baseline, shelf)


def open_parent(location: Location, shelf: Shelf) -> RunReport:
    """A parent in another checkout is verified against its own config, whatever --config says."""
    chosen = shelf.projects.chosen
    is_ours = chosen is None or is_inside(location.path, repository_of(chosen.parent))
    return open_run(location, shelf if is_ours or not Projects().nearest(location.path.parent) else Shelf())


def as_baseline(path: Path, shelf: Shelf) -> Location:
    return locate(absolute(path), shelf.projects)


def previous_of(candidate: RunReport, shelf: Shelf) -> Location:
    """The run of the same id before this one in the history."""
    reports = candidate.location.reports
    runs = [run for run in (shelf.series(reports) if reports else ()) if run.name in ("", candidate.run_id)]
    place = next((place for place, run in enumerate(runs) if run.identity == candidate.run.identity), len(runs))
    if place == 0:
        raise UserError("The history holds no run before this one.")
    return runs[place - 1]
