"""The runs kept in one reports folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from evalglass_tui import json_codec, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import entries, exists, modified
from evalglass_tui.files.reading import parse_time, read_json, read_text, validate
from evalglass_tui.formats.evalglass.schema.scorecard import Scorecard
from evalglass_tui.formats.evalglass.store.layout import FEATURES, INDEX, NAME, RECORD, SCORECARD, SERIES
from evalglass_tui.formats.evalglass.store.seal import sealed_identity
from evalglass_tui.model.ref import RunRef


def reports_folder(record: Path) -> Path:
    folder = record.parent
    return folder.parent.parent.parent if is_in_series(record) else folder.parent


def is_in_series(record: Path) -> bool:
    return record.parent.parent.parts[-2:] == (SERIES, "runs")


def latest_in(reports: Path) -> list[Path]:
    return [folder / RECORD for folder in entries(reports) if exists(folder / RECORD)]


def series(reports: Path) -> list[RunRef]:
    """The permanent copies, oldest first, in the order of the index.

    A repaired index has no times and is not in order, so runs without a time are put in the order of their files.
    """
    index = _read_index(reports / SERIES / INDEX)
    position = {key: place for place, key in enumerate(index)}
    found = [
        _copy(record, reports, index.get(record.parent.name, {})) for record in latest_in(reports / SERIES / "runs")
    ]
    found.sort(key=lambda run: position.get(run.path.parent.name, len(position)))
    by_file_time = iter(sorted((run for run in found if not run.has_recorded_time), key=lambda run: run.time or 0))
    return [run if run.has_recorded_time else next(by_file_time) for run in found]


def copy_of(reports: Path, identity: str, likely_id: str) -> RunRef | None:
    """A run's permanent copy. The newest of the likely run id come first, so few seals are read."""
    newest_first = reversed(_read_index(reports / SERIES / INDEX).items())
    for key, line in sorted(newest_first, key=lambda entry: entry[1].get("run_id") != likely_id):
        folder = reports / SERIES / "runs" / str(key)
        if folder.name == key and sealed_identity(folder) == identity:
            return _copy(folder / RECORD, reports, line)
    return None


def _copy(record: Path, reports: Path, line: dict[str, Any]) -> RunRef:
    progress.report("looking for runs")
    time = parse_time(line.get("generated_at"))
    name = str(line.get("run_id") or "")
    copy = RunRef(NAME, record, "history", is_a_folder=True, name=name, folder=reports, series=name, features=FEATURES)
    identity = sealed_identity(record.parent)
    return replace(copy, time=time or modified(record), has_recorded_time=bool(time), identity=identity)


def read_scorecard(record: Path) -> Scorecard | None:
    """The small copy beside a record. It is only a claim."""
    path = record.with_name(SCORECARD)
    try:
        return validate(Scorecard, read_json(path), path) if record.name == RECORD else None
    except InputError:
        return None


def _read_index(path: Path) -> dict[str, dict[str, Any]]:
    """The index only describes runs, so what cannot be read of it is passed over."""
    try:
        lines = read_text(path).split("\n")
    except InputError:
        return {}
    index: dict[str, dict[str, Any]] = {}
    for line in lines:
        try:
            entry = json_codec.decode(line)
            index.setdefault(entry["run_key"], entry)
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
    return index
