"""Finds EvalGlass runs and baselines, without opening their records."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import (
    BASELINES,
    CONFIG_SUFFIXES,
    RECEIPT_ENDING,
    absolute,
    entries,
    exists,
    is_inside,
    is_newer,
    modified_time,
    real,
    stamp,
)
from evalglass_tui.files.reading import open_text
from evalglass_tui.formats.base import Search
from evalglass_tui.formats.evalglass.store.history import (
    find_copy,
    history_copies,
    is_in_series,
    records_in,
    reports_folder,
)
from evalglass_tui.formats.evalglass.store.layout import FEATURES, NAME, RECORD, SCORECARD, SEALED_FILES, SERIES
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.seal import sealed_identity
from evalglass_tui.model.ref import RunRef

_RECORD_KEY = re.compile(r'"(comparable|scorecard|scores|provenance|source_manifests|parsed_value)"\s*:')
# People keep other runners' logs in a folder called baselines too, and those have "scores".
_START_OF_A_LOG = re.compile(r'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"')
_KEY_OF_NO_OTHER_FORMAT = re.compile(r'"(comparable|provenance|scorecard)"\s*:\s*\{')


def discover(search: Search, projects: Projects) -> list[RunRef]:
    """Returns the runs and baselines that a search covers, and notes in it the folders that cannot be read.

    For each reports folder its latest runs come first and then its history, newest first. The baselines come last.
    """
    records = [file for file in search.files if file.name == RECORD]
    for record in records:
        if not exists(record):
            search.unread[record.parent] = f"its {RECORD} is a broken link, or permission is denied"
    baselines = [file for file in search.files if file.parent.name == BASELINES and looks_like_record(file)]
    for config in configs_among(search.files, projects):
        project = projects.read(config).project
        if project is None:
            continue
        if project.baseline and exists(project.baseline):
            baselines.append(absolute(project.baseline))
        # The config vouches for its reports folder, even one that is linked or lies elsewhere.
        if not is_inside(project.reports, search.top):
            reports = absolute(project.reports)
            records += [run.path for run in runs_in(reports, search.with_history)]
            search.unread.update(dict.fromkeys(_unreadable_folders(reports), "permission denied"))
    by_reports: dict[Path, set[Path]] = {}
    for record in records:
        by_reports.setdefault(reports_folder(record), set()).add(record)
    runs = []
    for reports, its_records in by_reports.items():
        runs += [run for run in runs_in(reports, search.with_history) if run.path in its_records]
    distinct_baselines = {real(file): file for file in baselines if file.name != RECORD}
    return runs + [locate(file, projects) for file in distinct_baselines.values()]


def locate(record: Path, projects: Projects) -> RunRef:
    """Returns the reference to a file that is known to be a record.

    Under any name but the usual one, it is a baseline.
    """
    if record.name == RECORD:
        copies = history_copies(reports_folder(record)) if is_in_series(record) else []
        return next((run for run in copies if run.path == record), None) or _read_latest_ref(record)
    project = projects.nearest(record.parent)
    return baseline_ref(record, project.reports if project else None)


def runs_in(reports: Path, with_history: bool = True) -> list[RunRef]:
    """Returns the latest runs in a reports folder, and then its history, newest first."""
    runs = [_read_latest_ref(record) for record in records_in(reports)]
    if with_history:
        runs += reversed(history_copies(reports))
    return runs


def _read_latest_ref(record: Path) -> RunRef:
    """Returns the reference to a latest run, with its id, time and identity as its seal and the history give them."""
    identity = sealed_identity(record.parent)
    reports = reports_folder(record)
    copy = find_copy(reports, identity, record.parent.name) if identity else None
    # The time in the index is preferred, since a clone resets the file's. But a rerun with the same result adds no
    # entry to the index, so a record that is newer than its copy keeps its own time.
    time = modified_time(record)
    if copy and not is_newer(record, modified_time(copy.path) or 0):
        time = copy.time
    name = copy.name if copy and copy.name else record.parent.name
    ref = latest_ref(record)
    series = copy.series if copy and copy.series != copy.name else ref.series
    return replace(ref, name=name, time=time, identity=identity, series=series)


def _unreadable_folders(reports: Path) -> list[Path]:
    """Returns the folders of runs, at or below a reports folder, that we have no permission to read."""
    copies = reports / SERIES / "runs"
    folders = (reports, *entries(reports), copies, *entries(copies))
    return [folder for folder in folders if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK)]  # noqa: PTH112


def looks_like_record(path: Path) -> bool:
    """Whether a file is JSON that starts as an EvalGlass record does."""
    if path.suffix != ".json" or path.name.endswith((SCORECARD, RECEIPT_ENDING)) or not stamp(path):
        return False
    try:
        with open_text(path, limits.RECORD_BYTES) as file:
            start = file.read(4096)
        return bool(_RECORD_KEY.search(start)) and not _START_OF_A_LOG.match(start)
    except InputError:
        return False


def configs_among(files: Iterable[Path], projects: Projects) -> list[Path]:
    """Returns the EvalGlass configs in every folder in which one of these files is a YAML file."""
    folders = dict.fromkeys(file.parent for file in files if file.suffix in CONFIG_SUFFIXES)
    return [config for folder in folders for config in projects.configs_in(folder)]


def record_named_by(file: Path, projects: Projects) -> Path | None:
    """Returns the record that a file named by the user stands for, or None if it is not EvalGlass's.

    A damaged record is recognised by where it lies.
    """
    if file.name in SEALED_FILES and exists(file.with_name(RECORD)):
        return file.with_name(RECORD)
    if (file.parent.name == BASELINES and file.suffix != ".jsonl") or file.name == RECORD:
        return file
    project = projects.nearest(file.parent)
    if project and real(project.baseline_file) == real(file):
        return file
    with suppress(InputError), open_text(file, limits.RECORD_BYTES) as text:
        chunks = iter(partial(text.read, limits.MIB), "")
        if any(map(_KEY_OF_NO_OTHER_FORMAT.search, chunks)):
            return file
    return None


def baseline_ref(file: Path, reports: Path | None) -> RunRef:
    return RunRef(NAME, file, "baseline", name=file.stem, time=modified_time(file), folder=reports, features=FEATURES)


def latest_ref(record: Path) -> RunRef:
    """Returns the reference to a latest run without reading anything, so it has no time or identity."""
    return RunRef(
        NAME,
        record,
        "latest",
        is_a_folder=True,
        folder=reports_folder(record),
        series=record.parent.name,
        features=FEATURES,
    )
