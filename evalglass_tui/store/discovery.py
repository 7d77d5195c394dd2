"""Finds the runs at or below a path, without opening their records."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import absolute, entries, exists, is_inside, is_newer, modified, real, stamp
from evalglass_tui.files.reading import file_digest, open_text
from evalglass_tui.model.location import RunRef
from evalglass_tui.store.history import copy_of, is_in_series, latest_in, reports_folder, series
from evalglass_tui.store.layout import (
    BASELINES,
    CONFIG_SUFFIXES,
    ENVIRONMENT_MARKS,
    EVALUATION,
    OUR_FOLDER,
    RECEIPT_ENDING,
    RECORD,
    SCORECARD,
    SEALED_FILES,
    SERIES,
    TRIAL_FILES,
)
from evalglass_tui.store.projects import Projects
from evalglass_tui.store.seal import sealed_identity
from evalglass_tui.store.trials import by_suite, is_trial, locate_trial

SKIPPED = {".git", "node_modules", ".venv", "__pycache__", ".tox", "site-packages", OUR_FOLDER}
_RECORD_KEY = re.compile(r'"(comparable|scorecard|scores|provenance|source_manifests|parsed_value)"\s*:')


class NoRunFound(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"No run found in {path}. Looked there and in every folder below it for {RECORD}, baselines and trials, "
            "except in .git, node_modules, virtual environments and linked folders. "
            "Give the folder that EvalGlass writes its reports to, or try the samples: evalglass-tui --demo"
        )


def discover(
    path: Path, projects: Projects | None = None, with_history: bool = True, unread: dict[Path, str] | None = None
) -> list[RunRef]:
    """Every run: for each reports folder its latest runs and then its history, newest first; baselines; trials.

    Each folder that could not be read is added to `unread`, with the cause.
    """
    projects, path = projects or Projects(), absolute(path)
    if not exists(path):
        raise UserError(f"{path}: no such file or folder")
    if not path.is_dir():
        if path.name == EVALUATION or (path.name in TRIAL_FILES and is_trial(path.parent)):
            return [locate_trial(path.parent)]
        beside_record = path.name in SEALED_FILES and exists(path.with_name(RECORD))
        if path.suffix in CONFIG_SUFFIXES:
            return discover(path.parent, projects, with_history, unread)
        return [locate(path.with_name(RECORD) if beside_record else path, projects)]
    records, baselines, trials = _search(path, projects, with_history, {} if unread is None else unread)
    by_reports: dict[Path, set[Path]] = {}
    for record in records:
        by_reports.setdefault(reports_folder(record), set()).add(record)
    found = [run for reports, mine in by_reports.items() for run in _runs_in(reports, with_history) if run.path in mine]
    found += [locate(file, projects) for file in baselines]
    return found + by_suite(map(locate_trial, trials))


def locate(record: Path, projects: Projects) -> RunRef:
    if record.name == RECORD:
        copies = series(reports_folder(record)) if is_in_series(record) else []
        return next((run for run in copies if run.path == record), None) or _latest(record)
    project = projects.nearest(record.parent)
    return RunRef(record, "baseline", project.reports if project else None, record.stem, modified(record))


def relatives(ref: RunRef, baseline: Path | None) -> list[RunRef]:
    """The runs of one project, newest first."""
    found = _runs_in(ref.reports) if ref.reports else []
    if baseline and exists(baseline):
        found.append(RunRef(baseline, "baseline", ref.reports, baseline.stem, modified(baseline)))
    return found


def distinct(refs: list[RunRef]) -> list[RunRef]:
    """Each run once, under its first location, and marked if a baseline is a copy of it."""
    by_identity: dict[tuple[Path | None, object], RunRef] = {}
    for ref in refs:
        identity, is_baseline = ref.identity, ref.role == "baseline"
        if is_baseline:
            with suppress(InputError):
                identity = file_digest(ref.path)
        key = ref.reports, identity or ref.path
        first = by_identity.setdefault(key, ref)
        by_identity[key] = replace(first, identity=identity, is_baseline=first.is_baseline or is_baseline)
    return list(by_identity.values())


def _runs_in(reports: Path, with_history: bool = True) -> list[RunRef]:
    return [*map(_latest, latest_in(reports)), *(series(reports)[::-1] if with_history else ())]


def _latest(record: Path) -> RunRef:
    identity, reports = sealed_identity(record.parent), reports_folder(record)
    copy = copy_of(reports, identity, record.parent.name) if identity else None
    # The index's time survives a clone, which resets the file's. But it is not that of a rerun with the same result.
    time = modified(record)
    if copy and not is_newer(record, modified(copy.path) or 0):
        time = copy.time
    return RunRef(record, "latest", reports, (copy and copy.name) or record.parent.name, time, identity)


def _search(
    top: Path, projects: Projects, with_history: bool, unread: dict[Path, str]
) -> tuple[list[Path], list[Path], list[Path]]:
    records: list[Path] = []
    trials: list[Path] = []
    baselines: dict[Path, Path] = {}
    for folder, names in _walk(top, SKIPPED if with_history else {*SKIPPED, SERIES}, unread):
        if RECORD in names:
            records.append(folder / RECORD)
        if EVALUATION in names and is_trial(folder):
            trials.append(folder)
        files = [file for file in entries(folder) if looks_like_record(file)] if folder.name == BASELINES else []
        configs = projects.configs_in(folder) if any(name.endswith(CONFIG_SUFFIXES) for name in names) else []
        for project in filter(None, (projects.read(config).project for config in configs)):
            if project.baseline and exists(project.baseline):
                files.append(absolute(project.baseline))
            # The config vouches for its reports folder, even one that is linked or lies elsewhere.
            if not is_inside(project.reports, top):
                reports = absolute(project.reports)
                records += [run.path for run in _runs_in(reports, with_history)]
                unread |= dict.fromkeys(_closed_folders(reports), "permission denied")
        baselines |= {real(file): file for file in files if file.name != RECORD}
    return records, list(baselines.values()), trials


def _closed_folders(reports: Path) -> list[Path]:
    copies = reports / SERIES / "runs"
    folders = (reports, *entries(reports), copies, *entries(copies))
    return [folder for folder in folders if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK)]  # noqa: PTH112


def places_below(top: Path, projects: Projects) -> tuple[list[Path], list[Path]]:
    """The configs, and the files of latest runs and of trials, without going through any history."""
    configs, records = [], []
    for folder, names in _walk(top, {*SKIPPED, SERIES}, {}):
        configs += projects.configs_in(folder) if any(name.endswith(CONFIG_SUFFIXES) for name in names) else []
        records += [folder / RECORD] if RECORD in names else []
        records += [folder / EVALUATION] if EVALUATION in names and is_trial(folder) else []
    return configs, records


def _walk(top: Path, skipped: Collection[str], unread: dict[Path, str]) -> Iterator[tuple[Path, list[str]]]:
    def cannot_list(error: OSError) -> None:
        unread[Path(error.filename)] = (error.strerror or "it cannot be listed").lower()

    for name, folders, files in os.walk(top, onerror=cannot_list):
        progress.report("looking for runs")
        folder = Path(name)
        if RECORD in files and not exists(folder / RECORD):
            unread[folder] = f"its {RECORD} is a broken link, or permission is denied"
        if folder != top and not ENVIRONMENT_MARKS.isdisjoint(files + folders):
            folders.clear()
            continue
        folders[:] = sorted((f for f in folders if f not in skipped), key=lambda f: (f == SERIES, f))
        yield folder, files


def looks_like_record(path: Path) -> bool:
    if path.suffix != ".json" or path.name.endswith((SCORECARD, RECEIPT_ENDING)) or not stamp(path):
        return False
    try:
        with open_text(path, limits.RECORD_BYTES) as file:
            return bool(_RECORD_KEY.search(file.read(4096)))
    except InputError:
        return False


def search_top(path: Path, refs: Sequence[RunRef], projects: Projects) -> Path:
    """Where to look for other runs: for a path that names a single run, its whole project."""
    path = absolute(path)
    if len(refs) != 1:
        return path
    if refs[0].role == "trial":
        return path.parent if path.is_file() else path
    project, reports = projects.nearest(refs[0].path.parent), refs[0].reports
    if project and project.root in path.parents:
        return project.root
    return reports if reports and exists(reports / SERIES) and reports in path.parents else path
