"""Joins runs that are kept in one folder each, such as runs/monday and runs/tuesday, into a series.

The answer depends only on the files, and not on which folder the user named. Folders for other suites, such as
evals/safety and evals/billing, must stay apart, or the newest would stand for them all.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import SETTINGS_FILE, entries, exists, is_scratch
from evalglass_tui.model.ref import RunRef

_MOST_FILES = 2000
"""The most entries that the folder of one run may have. The harness writes a file for each task."""
_MOST_OTHER_FOLDERS = 20
"""How many more folders without logs than with them it takes to give up, as in the top of a large project."""

_RunsByFolder = dict[Path, list[RunRef]]


@dataclass(frozen=True)
class FolderJoiner:
    """Finds the series of one format that are spread over neighbouring folders."""

    logs_among: Callable[[Sequence[Path]], list[RunRef]]
    suffixes: tuple[str, ...]
    suite_marks: Callable[[RunRef], Set[str]]
    is_named_by_runner: Callable[[RunRef], bool]

    def joined(self, refs: list[RunRef]) -> list[RunRef]:
        """Returns the refs, each with the folders of its series if that is spread over several."""
        spread_series = cache(lambda parent, inner: dict(self._spread_series(parent, inner)))

        def with_folders(ref: RunRef) -> RunRef:
            if ref.is_alone:
                return ref
            folder = ref.path.parent
            parent, inner = (folder.parent.parent, folder.name) if self.is_named_by_runner(ref) else (folder.parent, "")
            return replace(ref, series_folders=spread_series(parent, inner).get((ref.series, folder), ()))

        return list(map(with_folders, refs))

    def _spread_series(self, parent: Path, inner: str) -> Iterator[tuple[tuple[str, Path], tuple[Path, ...]]]:
        """Yields, for each series and folder below `parent` that is joined to others, the folders to search.

        Those include the folders with no readable run of the series, where a damaged one may lie. With `inner`, the
        logs are in a folder of that name in each.
        """
        runs = self._runs_below(parent, inner)
        by_series: dict[str, _RunsByFolder] = defaultdict(lambda: defaultdict(list))
        for folder, refs in runs.items():
            for ref in filter(lambda ref: ref.series, refs):
                by_series[ref.series][folder].append(ref)
        for series, by_folder in by_series.items():
            with_one_run = sum(len({ref.origin or ref.key for ref in refs}) == 1 for refs in by_folder.values())
            if len(by_folder) < 2 or 2 * with_one_run <= len(by_folder):
                continue
            for suite in filter(lambda folders: len(folders) > 1, self._suites(by_folder)):
                searched = tuple(folder for folder in runs if folder in suite or folder not in by_folder)
                yield from (((series, folder), searched) for folder in suite)

    def _runs_below(self, parent: Path, inner: str) -> _RunsByFolder:
        """Returns the runs in each folder below `parent`, or nothing unless most of those folders hold logs."""
        shared = (Path(tempfile.gettempdir()), Path(os.path.expanduser("~")), Path("/"))  # noqa: PTH111
        neighbours = [] if parent in shared else entries(parent)
        folders = [entry for entry in neighbours if not is_scratch(entry.name) and _is_a_plain_folder(entry)]
        runs = {}
        majority = 0  # the folders with logs, less those with other files
        for folder in folders if len(folders) > 1 else ():
            runs[folder / inner] = self.logs_among(_possible_logs(folder / inner, self.suffixes))
            majority += 1 if runs[folder / inner] else -bool(_first_entries(folder))
            if majority < -_MOST_OTHER_FOLDERS:
                break
        return runs if majority > 0 else {}

    def _suites(self, by_folder: _RunsByFolder) -> list[set[Path]]:
        """Groups the folders of one series. Each joins the suite whose last run shares most of its marks."""
        suites: dict[Path, set[Path]] = {}  # by the folder of its last run so far
        marks: dict[Path, Set[str]] = defaultdict(set)
        for folder in sorted(by_folder, key=lambda folder: by_folder[folder][0].time or 0):
            with suppress(InputError):
                marks[folder] = self.suite_marks(by_folder[folder][0])
            own = marks[folder]
            alike = (last for last in suites if are_one_suite(own, marks[last]))
            suites[folder] = suites.pop(next(alike, folder), set()) | {folder}
        return list(suites.values())


def are_one_suite(marks: Set[object], other_marks: Set[object]) -> bool:
    """Whether two runs share most of the marks of what they test."""
    return 2 * len(marks & other_marks) > min(len(marks), len(other_marks))


def _is_a_plain_folder(path: Path) -> bool:
    """Whether a path is a folder, and not the top of a project of its own."""
    return os.path.isdir(path) and not exists(path / ".git") and not exists(path / SETTINGS_FILE)  # noqa: PTH112


def _first_entries(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as listing:
        return [entry.name for entry in islice(listing, _MOST_FILES + 1)]
    return []


def _possible_logs(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    names = _first_entries(folder)
    if len(names) > _MOST_FILES:
        return []
    return [folder / name for name in sorted(names) if name.lower().endswith(suffixes)]
