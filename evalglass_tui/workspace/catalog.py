"""Finds the runs that a path stands for, in one walk of the folder for all formats."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError, NoRunFound, UserError
from evalglass_tui.files.paths import (
    CONFIG_SUFFIXES,
    ENVIRONMENT_MARKS,
    absolute,
    entries,
    exists,
    is_ours,
    modified_time,
    real,
)
from evalglass_tui.files.reading import file_digest, open_bytes
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.registry import ALL, FORMATS, advice_about
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.settings.file import find_settings, read_settings
from evalglass_tui.wording import join_with_and
from evalglass_tui.workspace.naming import choices_in, one_per_line, runs_named, split_part

_SKIPPED_FOLDERS = {".git", "node_modules", ".venv", "__pycache__", ".tox", "site-packages"}
_CURRENT_ROLES = ("standalone", "latest")


class Catalog:
    """Finds runs of any format.

    Formats remember the files that they have read, so use a new catalog for each job.
    """

    def __init__(self, lookup: Lookup = Lookup(), runner: str | None = None) -> None:
        """Takes the user's flags, and any format to look for in a folder in place of the one that they chose."""
        self.lookup = lookup
        self.runner = runner or lookup.runner
        self._formats: dict[str, Format[Any]] = {}

    def format(self, name: str) -> Format[Any]:
        """Returns the format of this name, importing its module on first use."""
        if name not in self._formats:
            self._formats[name] = import_module(FORMATS[name].module).FORMAT(self.lookup)
        return self._formats[name]

    def find(self, path: Path, with_history: bool = True, unread: dict[Path, str] | None = None) -> list[RunRef]:
        """Returns every run at or below a path.

        Each folder that could not be read is added to `unread`, with the cause.
        """
        path = absolute(path)
        if not exists(path):
            whole, part = split_part(path)
            return self._find_series(whole, part, with_history) if whole.is_dir() else self._find_part(whole, part)
        if not path.is_dir() and path.suffix not in CONFIG_SUFFIXES:
            return self._find_in_file(path)
        folder = path if path.is_dir() else path.parent
        return self.find_among(walk(folder, with_history, {} if unread is None else unread))

    def find_among(self, searches: dict[str, Search]) -> list[RunRef]:
        """Returns the runs among the files that `walk` found.

        Unless a runner was chosen, the fallback formats count only where no other format has a run or a project.
        """
        if self.runner is not None:
            return self._find_in_formats(FORMATS if self.runner == ALL else [self.runner], searches)
        fallbacks = [name for name, entry in FORMATS.items() if entry.is_fallback]
        others = [name for name in FORMATS if name not in fallbacks]
        found = self._find_in_formats(others, searches)
        # If a project's run failed to start, a stray log must not be reviewed instead.
        if found or any(self.format(name).has_project(searches[name]) for name in others if searches[name].files):
            return found
        return self._find_in_formats(fallbacks, searches)

    def _find_in_formats(self, names: Iterable[str], searches: dict[str, Search]) -> list[RunRef]:
        found = [ref for name in names if searches[name].files for ref in self.format(name).find(searches[name])]
        claimed = {ref.path for ref in found if not FORMATS[ref.format].is_last_resort}
        found = [ref for ref in found if not (FORMATS[ref.format].is_last_resort and ref.path in claimed)]
        # Several formats may take a damaged file for theirs. List it once, and as damaged only if none can read it.
        listed_as = {ref.path: ref for ref in sorted(found, key=lambda ref: not ref.damage)}
        return [ref for ref in found if not ref.damage or listed_as[ref.path] is ref]

    def _find_in_file(self, path: Path) -> list[RunRef]:
        """Returns the runs in one file, or raises InputError if no format recognises it.

        People rename files, so every format is asked, starting with those that know a file by its content.
        """
        if advice := advice_about([path.name]):
            raise UserError(f"{path} is not read. {advice}")
        folder_and_name = f"{path.parent.name}/{path.name}"
        suggested = [name for name, entry in FORMATS.items() if entry.suggests(folder_and_name)]

        def order_of_asking(name: str) -> tuple[bool, ...]:
            entry = FORMATS[name]
            is_the_only_one = entry.is_known_by_content and suggested == [name]
            return not is_the_only_one, entry.is_last_resort, not entry.is_known_by_content, name not in suggested

        for name in sorted(FORMATS, key=order_of_asking):
            if found := list(self.format(name).find(Search(path, [path]))):
                return found
        with open_bytes(path, limits.RECORD_BYTES) as file:  # if the file cannot be opened, this raises the cause
            unknown = f"not a run, or damaged past recognition. The formats read here are {_format_titles(FORMATS)}"
            raise InputError(path, unknown if file.read(1) else "the file is empty")

    def _find_part(self, file: Path, part: str) -> list[RunRef]:
        """Returns the one run that a path of the form FILE::PART names, in a file that holds several.

        PART is the run's number, its name, or a piece of its name that no other run's has.
        """
        runs = self._find_in_file(file)
        numbered = [ref for ref in runs if str(ref.part or 1) == part]
        found = numbered if part.isdecimal() else runs_named(part, runs)
        if len(found) != 1:
            problem = f"{len(found)} runs that fit" if found else "no run"
            raise UserError(f"{file} has {problem} {part}. Name one of these:{one_per_line(found or runs)}")
        return found

    def _find_series(self, folder: Path, text: str, with_history: bool) -> list[RunRef]:
        """Returns the runs that a path of the form FOLDER::TEXT names, by a piece of their task or model.

        A damaged file could be one of them, so it stays.
        """
        runs = self.find(folder, with_history)
        named = runs_named(text, [ref for ref in runs if not ref.damage], may_be_cut=False)
        if not named and runs:
            latest = self.find_current(folder)
            listed = choices_in(folder, latest, latest)
            raise UserError(f"{folder} has no run that fits {text}. Name one of these:{listed}")
        keys = {ref.key for ref in named}
        return [ref for ref in runs if ref.key in keys or (ref.damage and any(map(ref.is_beside, named)))]

    def find_again(self, ref: RunRef) -> RunRef:
        """Returns a reference with the run's current time and identity, or the old one if the run is not found."""
        found = self.format(ref.format).find(Search(ref.path, [ref.path]))
        return next((again for again in found if again.key == ref.key), ref)

    def find_all(self, path: Path, unread: dict[Path, str] | None = None) -> list[RunRef]:
        """Returns every run at or below a path, as `find` does, but raises UserError if there is none."""
        if found := self.find(path, unread=unread):
            return found
        if self.runner is None and (logs := Catalog(self.lookup, ALL).find(path)):
            raise UserError(
                f"No run found in {absolute(path)}, although it holds a project. Did the run fail to start? "
                f"For the logs in it, add --runner {logs[0].format}."
            )
        folder = absolute(path) if path.is_dir() else absolute(path).parent
        if settings := find_settings(folder, self.lookup.settings):
            read_settings(settings)  # it may list the runs, so this raises what is wrong with it
        if advice := advice_about(entry.name for entry in entries(folder)):
            raise UserError(f"No run found in {folder}. {advice}")
        titles = _format_titles([self.runner] if self.runner and self.runner in FORMATS else FORMATS)
        raise NoRunFound(
            f"No run found in {absolute(path)}. Looked there and in every folder below it for {titles}, "
            "except in .git, node_modules, virtual environments and linked folders. "
            "Give the folder that the runs are written to, or try the samples: evalglass-tui --demo"
        )

    def find_current(self, path: Path, in_each_folder: bool = False) -> list[RunRef]:
        """Returns the runs that a path stands for: its latest runs, or failing that the newest that it has.

        With `in_each_folder`, a series that is spread over several folders gives its newest run in each.
        """
        current = [ref for ref in self.find(path, with_history=False) if ref.role in _CURRENT_ROLES]
        if current and not (FORMATS[current[0].format].is_fallback and self._holds_older_runs(absolute(path))):
            return newest_of_each_series(
                [replace(ref, series_folders=()) for ref in current] if in_each_folder else current
            )
        found = self.find_all(path)
        return [ref for ref in found if ref.role == "history"][:1] or found

    def _holds_older_runs(self, top: Path) -> bool:
        """Whether a folder holds older runs of a format that keeps a history folder. They take priority over logs."""
        others = [name for name, entry in FORMATS.items() if entry.history_folder]
        return self.runner is None and top.is_dir() and bool(self._find_in_formats(others, walk(top, True, {}, others)))

    def find_one(self, path: Path) -> RunRef:
        """Returns the one run that a path stands for. Raises UserError if there are several, or none."""
        choices = self.find_current(path)
        if len(choices) > 1:
            _raise_if_damaged(choices)
            whole = absolute(path if exists(path) else split_part(path)[0])
            listed = choices_in(whole, choices, self.find_current(whole)) if whole.is_dir() else one_per_line(choices)
            raise UserError(f"{absolute(path)} holds {len(choices)} latest runs. Name one of them:{listed}")
        return choices[0]

    def find_candidate(self, path: Path) -> RunRef:
        """Returns the run to review at a path.

        A baseline or an older run counts only if it is named. Otherwise a job that made no run would pass its review.
        """
        ref = self.find_one(path)
        if ref.role not in _CURRENT_ROLES and absolute(path) not in (ref.path, ref.shown_path):
            instead = "a baseline" if ref.role == "baseline" else "older runs"
            raise UserError(
                f"{absolute(path)} holds no latest run to review, only {instead}. Did the run fail to start?"
            )
        return ref

    def find_parent(self, path: Path, candidate: RunRef | None) -> RunRef:
        """Returns the parent at a path. Of several logs or columns, it is the newest in the candidate's series."""
        if candidate and candidate.features.is_known_by_series:
            choices = Catalog(self.lookup, candidate.format).find(path)
            in_series = self.format(candidate.format).in_series_of(candidate, choices)
            same_series = newest_of_each_series([ref for ref in in_series if ref.role == "standalone"])
            if len(same_series) == 1:
                return same_series[0]
            _raise_if_damaged(same_series)
        return self.find_one(path)

    def find_distinct(self, path: Path) -> list[RunRef]:
        """Returns every run at or below a path once, however many copies of it there are."""
        return distinct_runs(self.find(path))


def walk(top: Path, with_history: bool, unread: dict[Path, str], names: Iterable[str] = FORMATS) -> dict[str, Search]:
    """Returns a search for each named format, with the files below a folder whose names suggest that format."""

    def cannot_list(error: OSError) -> None:
        unread[Path(error.filename)] = (error.strerror or "it cannot be listed").lower()

    searches = {name: Search(top, [], with_history, unread) for name in names}
    skipped = (
        _SKIPPED_FOLDERS if with_history else _SKIPPED_FOLDERS | {entry.history_folder for entry in FORMATS.values()}
    )
    for where, folders, files in os.walk(top, onerror=cannot_list):
        progress.report("looking for runs")
        folder = Path(where)
        if folder != top and not ENVIRONMENT_MARKS.isdisjoint(files + folders):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name not in skipped and not is_ours(name))
        prefix = f"{folder.name}/"
        path_of = cache(folder.joinpath)  # several formats may want one file
        for name, search in searches.items():
            search.files.extend(path_of(file) for file in sorted(files) if FORMATS[name].suggests(prefix + file))
    return searches


def newest_of_each_series(refs: list[RunRef]) -> list[RunRef]:
    """Returns the newest run of each series. A run is left out only if another of its series is surely newer."""
    newest_time = {ref.series_key: ref.time or 0 for ref in sorted(refs, key=lambda ref: ref.time or 0)}
    kept = [ref for ref in refs if not ref.series or ref.time is None or ref.time >= newest_time[ref.series_key]]
    return [ref for ref in kept if not (ref.damage and _is_older_than_its_neighbours(ref, kept))]


def _is_older_than_its_neighbours(damaged: RunRef, newest: list[RunRef]) -> bool:
    """Whether a damaged file, whose series is unknown, was last written before each series' newest run was made."""
    neighbours = [ref for ref in newest if ref.is_beside(damaged) and not ref.damage]
    times = [time or 0 for ref in neighbours for time in (ref.time, modified_time(ref.path))]
    return damaged.time is not None and damaged.time < min(times, default=0)


def real_key(ref: RunRef) -> RunKey:
    """Returns a key that is the same for every path that leads to one run."""
    return real(ref.path), ref.part


def distinct_runs(refs: list[RunRef]) -> list[RunRef]:
    """Returns each run once, under the first of its names, and marked if a baseline is a copy of it."""
    by_identity: dict[tuple[Path | None, object], RunRef] = {}
    for ref in refs:
        identity = ref.identity
        is_baseline = ref.role == "baseline"
        if is_baseline:
            with suppress(InputError):
                identity = file_digest(ref.path)
        key = ref.folder, identity or ref.key
        first = by_identity.setdefault(key, ref)
        by_identity[key] = replace(first, identity=identity, is_baseline=first.is_baseline or is_baseline)
    return list(by_identity.values())


def _raise_if_damaged(choices: list[RunRef]) -> None:
    if damage := next((ref.damage for ref in choices if ref.damage), ""):
        raise UserError(f"{damage}\nThat file may be the newest run. Mend or remove it, or name the run that you mean.")


def _format_titles(names: Iterable[str]) -> str:
    return join_with_and([FORMATS[name].title for name in names])
