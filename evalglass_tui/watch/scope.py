"""What is watched: the runs at or below a path, and the files that they are made from."""

import math
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import (
    CONFIG_SUFFIXES,
    NOTES_FILE,
    SETTINGS_FILE,
    Stamp,
    absolute,
    exists,
    files_below,
    real,
    stamp,
)
from evalglass_tui.formats.base import Format, WatchedProject
from evalglass_tui.formats.registry import ALL, FORMATS
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import SettingsFile
from evalglass_tui.settings.file import find_settings, read_settings
from evalglass_tui.settings.named_files import files_named
from evalglass_tui.workspace.catalog import Catalog, walk
from evalglass_tui.workspace.naming import split_part

Stamps = tuple[Stamp | None, ...]

_SEARCH_SECONDS = 3


class RunFiles(NamedTuple):
    """A run, with the stamps that its files had at one moment."""

    ref: RunRef
    stamps: Stamps


@dataclass(frozen=True)
class FileSnapshot:
    """The state of all the watched files at one moment."""

    runs: dict[RunKey, RunFiles]
    inputs: dict[Path, Stamp | None]
    config: Path | None
    baseline: Stamps
    folders: dict[Path, int]
    """The folders in which a change to any of these files would show, each with its inode."""
    possible_outputs: frozenset[Path]
    """The inputs that the command may write rather than read."""
    run_files: frozenset[Path]
    settings: dict[Path, Stamp | None]
    """The settings files. Changing one applies it again, but starts no rerun."""

    @property
    def around_the_runs(self) -> object:
        """The state of all the files that a run is checked against."""
        return self.inputs, self.baseline, self.settings


class WatchScope:
    """Finds the runs and inputs to watch at or below a path, and takes snapshots of their files."""

    def __init__(
        self,
        top: Path,
        lookup: Lookup = Lookup(),
        also: Sequence[Path] = (),
        ignored: Sequence[Path] = (),
        series: str | None = None,
        runner: str | None = None,
    ) -> None:
        """Sets what to watch. `also` adds inputs, and `ignored` takes some away.

        If a `runner` or a `series` is given, only its runs are followed.
        """
        self.top = absolute(top)
        self.lookup = lookup
        self._runner = runner or lookup.runner
        self._series = series
        self._part: int | None = None
        if self.top.suffix in CONFIG_SUFFIXES:
            self.top = self.top.parent
        elif not exists(self.top) and "::" in str(self.top) and split_part(self.top)[0].is_dir():
            self._series = Catalog(lookup).find_one(self.top).series
            self.top = split_part(self.top)[0]
        elif not self.top.is_dir() and (exists(self.top) or "::" in str(self.top)):
            ref, *others = Catalog(lookup).find(self.top)
            self.top = ref.path.parent if ref.is_a_folder else ref.path
            self._part = None if others else ref.part
        self._also = list(map(absolute, also))
        self._ignored = list(map(absolute, ignored))
        self.format = Catalog(lookup).format
        """Returns a format by its name. Each lasts as long as the watch, so ask it only about what it watches."""
        self.configs: dict[Path, Format[Any]] = {}
        self.project: WatchedProject | None = None
        self._config_in_use: tuple[Path, Format[Any]] | None = None
        self._found_runs: list[RunRef] = []
        self._settings: dict[Path, SettingsFile] = {}
        """By path, the last version of each settings file that could be read."""
        self._search_due = 0.0
        self._search_is_owed = False

    def check(self) -> None:
        """Raises UserError for a path that no run will ever appear in."""
        self.snapshot()
        required = self._also if self.configs else [*self._also, self.top]
        if missing := [path for path in required if not exists(path)]:
            raise UserError(f"{missing[0]}: no such file or folder")

    def use_project_of(self, run: Run) -> bool:
        """Switches to watching the inputs of a run's project. Returns False if it has none."""
        config = run.config_path
        self._config_in_use = (config, self.format(run.ref.format)) if config else None
        return config is not None

    def stamps(self, ref: RunRef) -> Stamps:
        return tuple(map(stamp, self.format(ref.format).files(ref)))

    def snapshot(self, search: bool = False) -> FileSnapshot:
        """Returns the state of the files. New runs are searched for only now and then, unless `search` is set."""
        self._search_is_owed = not (search or time.monotonic() > self._search_due)
        if not self._search_is_owed:
            self._search()
        config, format = self._config_in_use or next(iter(self.configs.items()), (None, None))
        project = self.project = format.project(config) if format and config else None
        holds_project = config is not None and config.is_relative_to(self.top)
        project_runs = project.runs if project else []
        refs = {ref.key: ref for ref in (*project_runs, *self._found_runs) if exists(ref.path)}
        refs = {key: ref for key, ref in refs.items() if holds_project or ref.path.is_relative_to(self.top)}
        runs = {key: RunFiles(ref, self.stamps(ref)) for key, ref in refs.items()}
        files = [file for ref in refs.values() for file in self.format(ref.format).files(ref)]
        runs_folders = {ref.folder for ref in self._found_runs if ref.folder}
        if project:
            runs_folders.add(project.runs_folder)
        baseline = project.baseline_files if project else ()
        settings = self._read_settings(runs_folders or {self.top})
        certain, possible_outputs = self._inputs(config, refs.values(), files)
        inputs = {path: stamp(path) for path in (*certain, *sorted(possible_outputs))}
        watched = {self.top, *runs_folders, *(path.parent for path in (*files, *inputs, *baseline, *settings))}
        folders = dict(map(_nearest_folder, watched))
        baseline_stamps = tuple(map(stamp, baseline))
        return FileSnapshot(
            runs, inputs, config, baseline_stamps, folders, possible_outputs, frozenset(files), settings
        )

    def _read_settings(self, runs_folders: Iterable[Path]) -> dict[Path, Stamp | None]:
        """Reads the settings of the runs in some folders, if they have changed, and returns each file's stamp."""
        paths = sorted({path for folder in runs_folders if (path := find_settings(folder, self.lookup.settings))})
        stamps = {path: stamp(path) for path in paths}
        self._settings = {path: settings for path, settings in self._settings.items() if path in stamps}
        for path in paths:
            with suppress(UserError):  # the follower reports it
                self._settings[path] = read_settings(path)
        return stamps

    @property
    def names_inputs(self) -> bool:
        """Whether a config, the settings or the user names any file whose save would start a rerun."""
        in_settings = any(
            settings.review.scoring or settings.review.application for settings in self._settings.values()
        )
        return bool(self.configs or self._also or in_settings)

    @property
    def root(self) -> Path:
        """The folder from which the inputs are named, where there is no project."""
        return next((path.parent for path in self._settings), self.top)

    @property
    def seconds_to_search(self) -> float:
        """The seconds until a search that the last snapshot put off is due, or infinity if it put none off.

        Until then, a new run may have been missed.
        """
        return max(self._search_due - time.monotonic(), 0) if self._search_is_owed else math.inf

    def _search(self) -> None:
        """Looks for runs and configs, and sets when to look again."""
        began = time.monotonic()
        catalog = Catalog(self.lookup, self._runner)
        is_in_history = any(entry.history_folder in self.top.parts for entry in FORMATS.values())
        searches = walk(self.top, with_history=is_in_history, unread={})
        formats = [self.format(name) for name in FORMATS if self._runner in (None, ALL, name)]
        configs = {config: format for format in formats for config in format.configs(searches[format.name])}
        with suppress(UserError):  # a file that is being written may not be recognised for a moment
            refs = catalog.find(self.top) if self.top.is_file() else catalog.find_among(searches)
            self._found_runs = list(filter(self._is_wanted, refs))
        has_only_logs = self._runner is None and any(FORMATS[ref.format].is_fallback for ref in self._found_runs)
        self.configs = {} if has_only_logs else configs  # a project above them has nothing to do with logs
        took = time.monotonic() - began  # a small tree is searched again sooner than a large one
        self._search_due = time.monotonic() + max(_SEARCH_SECONDS if self.configs else 0, 20 * took)

    def _is_wanted(self, ref: RunRef) -> bool:
        return ref.role != "baseline" and self._part in (None, ref.part) and self._series in (None, ref.series)

    def _inputs(
        self, config: Path | None, runs: Collection[RunRef], run_files: Collection[Path]
    ) -> tuple[list[Path], frozenset[Path]]:
        """Returns the files that are surely inputs, and those that the command may write rather than read."""
        project = self.project
        paths = []
        if config:
            paths.append(real(config) if config.is_symlink() else config)
        excluded = [*self._ignored, *(ref.folder or ref.shown_path for ref in runs if ref.is_a_folder)]
        if project:
            paths += project.inputs
            excluded += map(absolute, (project.runs_folder, *project.baseline_files))
        for settings in self._settings.values():
            with suppress(UserError):
                named = files_named(settings, (*settings.review.scoring, *settings.review.application), {*run_files})
                paths += [path for path in named if not any(map(path.is_relative_to, excluded))]
        like_a_run = {(file.parent, file.suffix) for file in run_files}  # the next log may not be recognised yet
        for extra in self._also:
            below = (path for path in files_below(extra) if (path.parent, path.suffix) not in like_a_run)
            named = list(islice(below, limits.NAMED_FILES)) if extra.is_dir() else [extra]
            paths += [path for path in named if not any(map(path.is_relative_to, excluded))]
        certain = list(filter(self._starts_a_rerun, map(absolute, paths)))
        mentioned = project.possible_outputs if project else []
        possible_outputs = frozenset(filter(self._starts_a_rerun, map(absolute, mentioned)))
        return certain, possible_outputs.difference(certain)

    def _starts_a_rerun(self, path: Path) -> bool:
        return path.name not in (NOTES_FILE, SETTINGS_FILE) and not any(map(path.is_relative_to, self._ignored))


def _nearest_folder(folder: Path) -> tuple[Path, int]:
    """Returns a folder or, if it does not exist yet, the nearest one above it in which to await it, with its inode."""
    return next((above, folder_stamp.inode) for above in (folder, *folder.parents) if (folder_stamp := stamp(above)))
