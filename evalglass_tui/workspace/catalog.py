"""From a path to the runs that it stands for, in one walk of the folder for all formats."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError, NoRunFound, UserError
from evalglass_tui.files.paths import CONFIG_SUFFIXES, ENVIRONMENT_MARKS, absolute, exists, is_ours, modified
from evalglass_tui.files.reading import file_digest, open_bytes
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.registry import ALL, FORMATS
from evalglass_tui.model.ref import RunRef
from evalglass_tui.wording import listed

_SKIPPED = {".git", "node_modules", ".venv", "__pycache__", ".tox", "site-packages"}
_CURRENT = ("standalone", "latest")


class Catalog:
    """Formats remember the files that they have read, so use a new catalog for each job."""

    def __init__(self, config: Path | None = None, runner: str | None = None) -> None:
        """`runner` is the format to keep to in a folder, or ALL. A file that is named is read whatever it is."""
        self.config = config
        self.runner = runner
        self._formats: dict[str, Format[Any]] = {}

    def format(self, name: str) -> Format[Any]:
        if name not in self._formats:
            self._formats[name] = import_module(FORMATS[name].module).FORMAT(self.config)
        return self._formats[name]

    def find(self, path: Path, with_history: bool = True, unread: dict[Path, str] | None = None) -> list[RunRef]:
        """Every run at or below a path. Each folder that could not be read is added to `unread`, with the cause."""
        path = absolute(path)
        if not exists(path):
            return self._find_part(path)
        if not path.is_dir() and path.suffix not in CONFIG_SUFFIXES:
            return self._find_in_file(path)
        return self.find_among(
            walk(path if path.is_dir() else path.parent, with_history, {} if unread is None else unread)
        )

    def find_among(self, searches: dict[str, Search]) -> list[RunRef]:
        if self.runner is not None:
            return self._find_with(FORMATS if self.runner == ALL else [self.runner], searches)
        fallbacks = [name for name, entry in FORMATS.items() if entry.is_fallback]
        others = [name for name in FORMATS if name not in fallbacks]
        found = self._find_with(others, searches)
        # If a project's run failed to start, a stray log must not be reviewed instead.
        if found or any(self.format(name).has_project(searches[name]) for name in others if searches[name].files):
            return found
        return self._find_with(fallbacks, searches)

    def _find_with(self, names: Iterable[str], searches: dict[str, Search]) -> list[RunRef]:
        found = [ref for name in names if searches[name].files for ref in self.format(name).find(searches[name])]
        # Several formats may take a damaged file for theirs. It is listed once, and not at all if one can read it.
        listed_as = {ref.path: ref for ref in sorted(found, key=lambda ref: not ref.damage)}
        return [ref for ref in found if not ref.damage or listed_as[ref.path] is ref]

    def _find_in_file(self, path: Path) -> list[RunRef]:
        """People rename files, so every format is asked: first those that know a file by its content."""
        named = f"{path.parent.name}/{path.name}"
        for name in sorted(
            FORMATS, key=lambda name: (not FORMATS[name].is_known_by_content, not FORMATS[name].suggests(named))
        ):
            if found := list(self.format(name).find(Search(path, [path]))):
                return found
        with open_bytes(path, limits.RECORD_BYTES) as file:  # which names the cause, if it cannot even be opened
            unknown = f"not a run, or damaged past recognition. The formats read here are {_titles(FORMATS)}"
            raise InputError(path, unknown if file.read(1) else "the file is empty")

    def _find_part(self, path: Path) -> list[RunRef]:
        """FILE::N is the Nth run in a file that holds several. A piece of its name that no other has also serves."""
        file, part = _file_and_part(path)
        runs = self._find_in_file(file)
        if part.isdecimal():
            found = [ref for ref in runs if str(ref.part or 1) == part]
        else:
            found = [ref for ref in runs if ref.name == part] or [r for r in runs if part.lower() in r.name.lower()]
        if len(found) != 1:
            problem = f"{len(found)} runs that fit" if found else "no run"
            raise UserError(f"{file} has {problem} {part}. Name one of these:{_one_to_a_line(found or runs)}")
        return found

    def find_again(self, ref: RunRef) -> RunRef:
        """With its time and identity as they are now."""
        found = self.format(ref.format).find(Search(ref.path, [ref.path]))
        return next((again for again in found if again.key == ref.key), ref)

    def find_all(self, path: Path, unread: dict[Path, str] | None = None) -> list[RunRef]:
        if found := self.find(path, unread=unread):
            return found
        if self.runner is None and (logs := Catalog(self.config, ALL).find(path)):
            raise UserError(
                f"No run found in {absolute(path)}, although it holds a project. Did the run fail to start? "
                f"For the logs in it, add --runner {logs[0].format}."
            )
        titles = _titles([self.runner] if self.runner and self.runner in FORMATS else FORMATS)
        raise NoRunFound(
            f"No run found in {absolute(path)}. Looked there and in every folder below it for {titles}, "
            "except in .git, node_modules, virtual environments and linked folders. "
            "Give the folder that the runs are written to, or try the samples: evalglass-tui --demo"
        )

    def find_current(self, path: Path) -> list[RunRef]:
        """What a path stands for: its latest runs, or failing that the newest that it has."""
        current = [ref for ref in self.find(path, with_history=False) if ref.role in _CURRENT]
        if current and not (FORMATS[current[0].format].is_fallback and self._holds_older_runs(absolute(path))):
            return newest_of_each_series(current)
        found = self.find_all(path)
        return [ref for ref in found if ref.role == "history"][:1] or found

    def _holds_older_runs(self, top: Path) -> bool:
        """Whether it holds older runs that are not logs. Those take priority."""
        others = [name for name, entry in FORMATS.items() if entry.history_folder]
        return self.runner is None and top.is_dir() and bool(self._find_with(others, walk(top, True, {}, others)))

    def find_one(self, path: Path) -> RunRef:
        choices = self.find_current(path)
        if len(choices) > 1:
            _stop_at_damage(choices)
            raise UserError(
                f"{absolute(path)} holds {len(choices)} latest runs. Name one of them:{_one_to_a_line(choices)}"
            )
        return choices[0]

    def find_candidate(self, path: Path) -> RunRef:
        """A baseline or an older run only if it is named. Otherwise a job that made no run would pass its review."""
        found = self.find_one(path)
        if found.role not in _CURRENT and absolute(path) not in (found.path, found.shown_path):
            instead = "a baseline" if found.role == "baseline" else "older runs"
            raise UserError(
                f"{absolute(path)} holds no latest run to review, only {instead}. Did the run fail to start?"
            )
        return found

    def find_parent(self, path: Path, candidate: RunRef | None) -> RunRef:
        """Of several logs or columns at the path, the one of the candidate's series."""
        if candidate and candidate.features.is_known_by_series:
            choices = Catalog(self.config, candidate.format).find(path)
            alike = newest_of_each_series(
                [ref for ref in choices if ref.role == "standalone" and (ref.series == candidate.series or ref.damage)]
            )
            if len(alike) == 1:
                return alike[0]
            _stop_at_damage(alike)
        return self.find_one(path)

    def find_distinct(self, path: Path) -> list[RunRef]:
        """Returns every run at or below a path once, however many copies of it there are."""
        return distinct(self.find(path))


def walk(top: Path, with_history: bool, unread: dict[Path, str], names: Iterable[str] = FORMATS) -> dict[str, Search]:
    """For each of these formats, the files below a folder whose names suggest it."""

    def cannot_list(error: OSError) -> None:
        unread[Path(error.filename)] = (error.strerror or "it cannot be listed").lower()

    searches = {name: Search(top, [], with_history, unread) for name in names}
    skipped = _SKIPPED if with_history else _SKIPPED | {entry.history_folder for entry in FORMATS.values()}
    for where, folders, files in os.walk(top, onerror=cannot_list):
        progress.report("looking for runs")
        folder = Path(where)
        if folder != top and not ENVIRONMENT_MARKS.isdisjoint(files + folders):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name not in skipped and not is_ours(name))
        prefix, path_of = f"{folder.name}/", cache(folder.joinpath)  # several formats may want one file
        for name, search in searches.items():
            search.files.extend(path_of(file) for file in sorted(files) if FORMATS[name].suggests(prefix + file))
    return searches


def _file_and_part(path: Path) -> tuple[Path, str]:
    """Either may hold a `::` of its own."""
    typed = str(path)
    for joint in re.finditer("::", typed):
        if os.path.isfile(typed[: joint.start()]):  # noqa: PTH113
            return Path(typed[: joint.start()]), typed[joint.end() :]
    raise UserError(f"{path}: no such file or folder")


def newest_of_each_series(refs: list[RunRef]) -> list[RunRef]:
    """A run is left out only if another of its series is surely newer."""
    newest = {ref.series_key: ref.time or 0 for ref in sorted(refs, key=lambda ref: ref.time or 0)}
    kept = [ref for ref in refs if not ref.series or ref.time is None or ref.time >= newest[ref.series_key]]
    return [ref for ref in kept if not (ref.damage and _is_older_than_all_beside_it(ref, kept))]


def _is_older_than_all_beside_it(damaged: RunRef, newest: list[RunRef]) -> bool:
    """Whether a damaged file, whose series is unknown, was last written before each series' newest run was made."""
    beside = [ref for ref in newest if ref.folder == damaged.folder and not ref.damage]
    times = [time or 0 for ref in beside for time in (ref.time, modified(ref.path))]
    return damaged.time is not None and damaged.time < min(times, default=0)


def _stop_at_damage(choices: list[RunRef]) -> None:
    if damage := next((ref.damage for ref in choices if ref.damage), ""):
        raise UserError(f"{damage}\nThat file may be the newest run. Mend or remove it, or name the run that you mean.")


def _titles(names: Iterable[str]) -> str:
    return listed([FORMATS[name].title for name in names])


def _one_to_a_line(refs: list[RunRef]) -> str:
    return "".join(
        f"\n  {ref.shown_path}" + (f"  ({ref.name})" if ref.features.is_known_by_series else "") for ref in refs
    )


def distinct(refs: list[RunRef]) -> list[RunRef]:
    """Each run once, under the first of its names, and marked if a baseline is a copy of it."""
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
