"""From a path to the one run that it stands for."""

from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute
from evalglass_tui.model.location import RunRef
from evalglass_tui.store.discovery import NoRunFound, discover
from evalglass_tui.store.run_cache import RunCache


def find_all(path: Path, cache: RunCache, unread: dict[Path, str] | None = None) -> list[RunRef]:
    if found := discover(path, cache.projects, unread=unread):
        return found
    raise NoRunFound(absolute(path))


def find_current(path: Path, cache: RunCache) -> list[RunRef]:
    """What a path stands for: its latest runs and its trials, or failing that the newest it has."""
    if latest := [run for run in discover(path, cache.projects, with_history=False) if run.role in ("latest", "trial")]:
        return latest
    found = find_all(path, cache)
    return [run for run in found if run.role == "history"][:1] or found


def find_one(path: Path, cache: RunCache) -> RunRef:
    choices = find_current(path, cache)
    if len(choices) > 1:
        what = "latest runs or trials" if any(choice.role == "trial" for choice in choices) else "latest runs"
        listed = "".join(f"\n  {choice.shown_path}" for choice in choices)
        raise UserError(f"{absolute(path)} holds {len(choices)} {what}. Name one of them:{listed}")
    return choices[0]


def find_candidate(path: Path, cache: RunCache) -> RunRef:
    """A baseline or an older run only if the path names it. Otherwise a job that made no run would pass its review."""
    found = find_one(path, cache)
    if found.role in ("baseline", "history") and absolute(path) not in (found.path, found.shown_path):
        instead = "a baseline" if found.role == "baseline" else "older runs"
        raise UserError(f"{absolute(path)} holds no latest run to review, only {instead}. Did the run fail to start?")
    return found
