"""The runs in one reports folder: the latest of each run id, and the permanent copies under `.series`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from evalglass_tui import json_codec, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import entries, exists, modified_time
from evalglass_tui.files.reading import parse_time, read_json, read_text, validate
from evalglass_tui.formats.evalglass.schema.scorecard import Scorecard
from evalglass_tui.formats.evalglass.store.layout import FEATURES, INDEX, NAME, RECORD, SCORECARD, SERIES
from evalglass_tui.formats.evalglass.store.seal import sealed_identity
from evalglass_tui.model.ref import RunRef


def reports_folder(record: Path) -> Path:
    """Returns the reports folder that holds a record, whether that is a latest run or a copy in the history."""
    folder = record.parent
    return folder.parent.parent.parent if is_in_series(record) else folder.parent


def is_in_series(record: Path) -> bool:
    """Whether a record is one of the permanent copies under `.series/runs`."""
    return record.parent.parent.parts[-2:] == (SERIES, "runs")


def records_in(reports: Path) -> list[Path]:
    """Returns the record file of each run folder that lies directly in a folder."""
    return [folder / RECORD for folder in entries(reports) if exists(folder / RECORD)]


def history_copies(reports: Path) -> list[RunRef]:
    """Returns the permanent copies of a reports folder's runs, oldest first, in the order of the index.

    A repaired index has no times and is not in order, so runs without a time are put in the order of their files.
    """
    index = _read_index(reports / SERIES / INDEX)
    position = {key: place for place, key in enumerate(index)}
    records = records_in(reports / SERIES / "runs")
    copies = [_copy_ref(record, reports, index.get(record.parent.name, {})) for record in records]
    copies.sort(key=lambda run: position.get(run.path.parent.name, len(position)))
    untimed = [run for run in copies if not run.has_recorded_time]
    by_file_time = iter(sorted(untimed, key=lambda run: run.time or 0))
    return [run if run.has_recorded_time else next(by_file_time) for run in copies]


def find_copy(reports: Path, identity: str, likely_id: str) -> RunRef | None:
    """Returns the permanent copy that has this identity, if there is one.

    The newest copies of the likely run id are tried first, so that few seals are read.
    """
    newest_first = reversed(_read_index(reports / SERIES / INDEX).items())
    for key, line in sorted(newest_first, key=lambda entry: entry[1].get("run_id") != likely_id):
        folder = reports / SERIES / "runs" / str(key)
        if folder.name == key and sealed_identity(folder) == identity:
            return _copy_ref(folder / RECORD, reports, line)
    return None


def _copy_ref(record: Path, reports: Path, line: dict[str, Any]) -> RunRef:
    """Returns the reference to a permanent copy, given its line of the index."""
    progress.report("looking for runs")
    time = parse_time(line.get("generated_at"))
    name = str(line.get("run_id") or "")
    series = str(line.get("series_id") or name)  # it is the run id, unless the config has a `dashboard.series`
    copy = RunRef(
        NAME, record, "history", is_a_folder=True, name=name, folder=reports, series=series, features=FEATURES
    )
    identity = sealed_identity(record.parent)
    return replace(copy, time=time or modified_time(record), has_recorded_time=bool(time), identity=identity)


def is_of_series(other: RunRef, ref: RunRef, run_id: str) -> bool:
    """Whether a run has another's id or series. A copy that does not say which id it has counts too."""
    return other.name in ("", run_id, ref.name) or other.series == ref.series


def read_scorecard(record: Path) -> Scorecard | None:
    """Returns the small copy of the scorecard beside a record, or None if there is none to read. It is only a claim."""
    path = record.with_name(SCORECARD)
    try:
        return validate(Scorecard, read_json(path), path) if record.name == RECORD else None
    except InputError:
        return None


def _read_index(path: Path) -> dict[str, dict[str, Any]]:
    """Returns the lines of the history's index, by run key.

    The index only describes runs, so what cannot be read of it is passed over.
    """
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
