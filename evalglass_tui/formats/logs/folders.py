"""Joins runs that are kept in one folder each, such as runs/monday and runs/tuesday, into a series.

The answer depends only on the files, and not on which folder the user named.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from evalglass_tui.files.paths import SETTINGS_FILE, entries, exists, is_scratch
from evalglass_tui.model.ref import RunRef

LogFinder = Callable[[Sequence[Path]], list[RunRef]]

_MOST_FILES = 2000
"""The most entries that the folder of one run may have. The harness writes a file for each task."""
_MOST_OTHER_FOLDERS = 20
"""How many more folders without logs than with them it takes to give up, as in the top of a large project."""
_SUFFIXES = (".eval", ".json", ".jsonl")


def with_series_folders(
    refs: list[RunRef], find: LogFinder, is_named_by_runner: Callable[[RunRef], bool]
) -> list[RunRef]:
    """Returns the refs, each with the folders of its series if that is spread over several."""
    folders_by_series = cache(lambda parent, inner: _folders_by_series(parent, inner, find))
    joined = []
    for ref in refs:
        inner = ref.path.parent.name if is_named_by_runner(ref) else ""
        own = ref.path.parent.parent if inner else ref.path.parent
        folders = folders_by_series(own.parent, inner).get(ref.series, ())
        joined.append(replace(ref, series_folders=folders) if ref.path.parent in folders else ref)
    return joined


def _folders_by_series(parent: Path, inner: str, find: LogFinder) -> dict[str, tuple[Path, ...]]:
    """Returns, for each series that has one run in each of the folders below `parent`, all those folders.

    Most of the folders must hold logs, and most of those that have the series must have just one run of it. With
    `inner`, the logs are in a folder of that name in each.
    """
    if parent in _shared_folders():
        return {}
    folders = [entry for entry in entries(parent) if not is_scratch(entry.name) and os.path.isdir(entry)]  # noqa: PTH112
    if len(folders) < 2:
        return {}
    folders = [folder for folder in folders if not _is_a_project(folder)]
    runs: dict[str, dict[Path, set[object]]] = defaultdict(lambda: defaultdict(set))
    lead = 0  # the folders with logs, less those with other files
    for folder in folders:
        files = _first_entries(folder)
        refs = find(_possible_logs(folder / inner))
        lead += 1 if refs else -bool(files)
        if lead < -_MOST_OTHER_FOLDERS:
            return {}
        for ref in refs:
            runs[ref.series][folder].add(ref.origin or ref.key)
    with_logs = tuple(folder / inner for folder in folders)
    return {
        series: with_logs
        for series, by_folder in runs.items()
        if series
        and lead > 0
        and len(by_folder) > 1
        and 2 * sum(len(own) == 1 for own in by_folder.values()) > len(by_folder)
    }


def _shared_folders() -> list[Path]:
    """Returns the folders whose neighbouring entries have nothing to do with each other."""
    return [Path(tempfile.gettempdir()), Path(os.path.expanduser("~")), Path("/")]  # noqa: PTH111


def _is_a_project(folder: Path) -> bool:
    return exists(folder / ".git") or exists(folder / SETTINGS_FILE)


def _first_entries(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as listing:
        return [entry.name for entry in islice(listing, _MOST_FILES + 1)]
    return []


def _possible_logs(folder: Path) -> list[Path]:
    names = _first_entries(folder)
    return (
        [folder / name for name in sorted(names) if name.lower().endswith(_SUFFIXES)]
        if len(names) <= _MOST_FILES
        else []
    )
