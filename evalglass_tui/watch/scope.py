"""What is watched: the runs at or below a path, and the files that they are made from."""

import math
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import CONFIG_SUFFIXES, NOTES_FILE, Stamp, absolute, exists, files_below, real, stamp
from evalglass_tui.formats.base import Format, WatchedProject
from evalglass_tui.formats.registry import ALL, FORMATS
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.workspace.catalog import Catalog, walk

Stamps = tuple[Stamp | None, ...]

_SEARCH_SECONDS = 3
_MOST_ALSO = 20_000


class RunFiles(NamedTuple):
    ref: RunRef
    stamps: Stamps


@dataclass(frozen=True)
class FileSnapshot:
    """The files at one moment."""

    runs: dict[RunKey, RunFiles]
    inputs: dict[Path, Stamp | None]
    config: Path | None
    baseline: Stamps
    folders: dict[Path, int]
    """Where a change to any of this would show, with inodes."""
    possible_outputs: frozenset[Path]
    run_files: frozenset[Path]


class WatchScope:
    def __init__(
        self,
        top: Path,
        config: Path | None = None,
        also: Sequence[Path] = (),
        ignored: Sequence[Path] = (),
        runner: str | None = None,
        series: str | None = None,
    ) -> None:
        """`runner` and `series` are those to keep to."""
        self.top = absolute(top)
        self.chosen = config
        self._runner = runner
        self._series = series
        self._part: int | None = None
        if self.top.suffix in CONFIG_SUFFIXES:
            self.top = self.top.parent
        elif not self.top.is_dir() and (exists(self.top) or "::" in str(self.top)):
            ref, *others = Catalog(config).find(self.top)
            self.top = ref.path.parent if ref.is_a_folder else ref.path
            self._part = None if others else ref.part
        self._also = list(map(absolute, also))
        self._ignored = list(map(absolute, ignored))
        self.format = Catalog(config).format
        """Returns a format by its name. Each lasts as long as the watch, so ask it only about what it watches."""
        self.configs: dict[Path, Format[Any]] = {}
        self.project: WatchedProject | None = None
        self._in_use: tuple[Path, Format[Any]] | None = None
        self._found: list[RunRef] = []
        self._search_due = 0.0
        self._search_is_owed = False

    def check(self) -> None:
        """Raises UserError for a path that no run will ever appear in."""
        self.snapshot()
        if missing := [path for path in (self._also if self.configs else (*self._also, self.top)) if not exists(path)]:
            raise UserError(f"{missing[0]}: no such file or folder")

    def use_project_of(self, run: Run) -> bool:
        """Watch the inputs of this run's project. Returns False if it has none."""
        config = run.config_path
        self._in_use = (config, self.format(run.ref.format)) if config else None
        return config is not None

    def stamps(self, ref: RunRef) -> Stamps:
        return tuple(map(stamp, self.format(ref.format).files(ref)))

    def snapshot(self, search: bool = False) -> FileSnapshot:
        """The folder is searched for new runs only now and then, unless `search` asks for it."""
        self._search_is_owed = not (search or time.monotonic() > self._search_due)
        if not self._search_is_owed:
            self._search()
        config, format = self._in_use or next(iter(self.configs.items()), (None, None))
        project = self.project = format.project(config) if format and config else None
        holds_project = config is not None and config.is_relative_to(self.top)
        refs = {ref.key: ref for ref in (*(project.runs if project else ()), *self._found) if exists(ref.path)}
        refs = {key: ref for key, ref in refs.items() if holds_project or ref.path.is_relative_to(self.top)}
        runs = {key: RunFiles(ref, self.stamps(ref)) for key, ref in refs.items()}
        files = [file for ref in refs.values() for file in self.format(ref.format).files(ref)]
        runs_folders = {ref.folder for ref in self._found if ref.folder} | ({project.runs_folder} if project else set())
        baseline = project.baseline_files if project else ()
        certain, possible_outputs = self._inputs(config, refs.values(), files)
        inputs = {path: stamp(path) for path in (*certain, *sorted(possible_outputs))}
        watched = {self.top, *runs_folders, *(path.parent for path in (*files, *inputs, *baseline))}
        folders = dict(map(_nearest_folder, watched))
        stamps = tuple(map(stamp, baseline))
        return FileSnapshot(runs, inputs, config, stamps, folders, possible_outputs, frozenset(files))

    @property
    def seconds_to_search(self) -> float:
        """When to look again because the last snapshot put off its search, and may have missed a new run."""
        return max(self._search_due - time.monotonic(), 0) if self._search_is_owed else math.inf

    def _search(self) -> None:
        began = time.monotonic()
        catalog = Catalog(self.chosen, self._runner)
        is_in_history = any(entry.history_folder in self.top.parts for entry in FORMATS.values())
        searches = walk(self.top, with_history=is_in_history, unread={})
        formats = [self.format(name) for name in FORMATS if self._runner in (None, ALL, name)]
        configs = {config: own for own in formats for config in own.configs(searches[own.name])}
        with suppress(UserError):  # a file that is being written may not be recognised for a moment
            found = catalog.find(self.top) if self.top.is_file() else catalog.find_among(searches)
            self._found = list(filter(self._is_wanted, found))
        has_only_logs = self._runner is None and any(FORMATS[ref.format].is_fallback for ref in self._found)
        self.configs = {} if has_only_logs else configs  # a project above them has nothing to do with logs
        took = time.monotonic() - began  # a small tree is searched again sooner than a large one
        self._search_due = time.monotonic() + max(_SEARCH_SECONDS if self.configs else 0, 20 * took)

    def _is_wanted(self, ref: RunRef) -> bool:
        return ref.role != "baseline" and self._part in (None, ref.part) and self._series in (None, ref.series)

    def _inputs(
        self, config: Path | None, runs: Collection[RunRef], run_files: Collection[Path]
    ) -> tuple[list[Path], frozenset[Path]]:
        """Those that are surely inputs, and the possible outputs."""
        paths = [real(config) if config.is_symlink() else config] if config else []
        paths += self.project.inputs if self.project else []
        written = [*self._ignored, *(ref.folder or ref.shown_path for ref in runs if ref.is_a_folder)]
        written += map(absolute, (self.project.runs_folder, *self.project.baseline_files)) if self.project else ()
        like_a_run = {(file.parent, file.suffix) for file in run_files}  # the next log may not be recognised yet
        for extra in self._also:
            below = (path for path in files_below(extra) if (path.parent, path.suffix) not in like_a_run)
            named = islice(below, _MOST_ALSO) if extra.is_dir() else [extra]
            paths += [path for path in named if not any(map(path.is_relative_to, written))]
        certain, others = (
            list(filter(self._starts_a_rerun, map(absolute, group)))
            for group in (paths, self.project.possible_outputs if self.project else ())
        )
        return certain, frozenset(others).difference(certain)

    def _starts_a_rerun(self, path: Path) -> bool:
        return path.name != NOTES_FILE and not any(map(path.is_relative_to, self._ignored))


def _nearest_folder(folder: Path) -> tuple[Path, int]:
    """A folder that does not exist yet is awaited in the one above it."""
    return next((above, found.inode) for above in (folder, *folder.parents) if (found := stamp(above)))
