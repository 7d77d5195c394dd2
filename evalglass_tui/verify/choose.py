"""From a path to the one run that it stands for."""

from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import Location
from evalglass_tui.store.discovery import NoRunFound, discover
from evalglass_tui.store.files import absolute
from evalglass_tui.store.shelf import Shelf


def find_all(path: Path, shelf: Shelf, unread: dict[Path, str] | None = None) -> list[Location]:
    if found := discover(path, shelf.projects, unread=unread):
        return found
    raise NoRunFound(absolute(path))


def find_current(path: Path, shelf: Shelf) -> list[Location]:
    """What a path stands for: its latest runs and its trials, or failing that the newest it has."""
    if latest := [run for run in discover(path, shelf.projects, with_history=False) if run.kind in ("latest", "trial")]:
        return latest
    found = find_all(path, shelf)
    return [run for run in found if run.kind == "history"][:1] or found


def find_one(path: Path, shelf: Shelf) -> Location:
    choices = find_current(path, shelf)
    if len(choices) > 1:
        has_trials = any(choice.kind == "trial" for choice in choices)
        listed = "".join(f"\n  {choice.shown_path}" for choice in choices)
        raise UserError(
            f"{absolute(path)} holds {len(choices)} latest runs{' or trials' * has_trials}. Name one of them:{listed}"
        )
    return choices[0]


def find_candidate(path: Path, shelf: Shelf) -> Location:
    """A baseline or an older run only if the path names it. Otherwise a job that made no run would pass its review."""
    found = find_one(path, shelf)
    if found.kind in ("baseline", "history") and absolute(path) not in (found.path, found.shown_path):
        instead = "a baseline" if found.kind == "baseline" else "older runs"
        raise UserError(f"{absolute(path)} holds no latest run to review, only {instead}. Did the run fail to start?")
    return found
