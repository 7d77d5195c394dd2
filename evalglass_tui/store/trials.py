"""Finds Ontave trials, and the little that a list needs to know of each."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import Stamp, entries, exists, modified, stamp
from evalglass_tui.files.reading import open_text, parse_time, read_json
from evalglass_tui.model.location import RunRef
from evalglass_tui.store.layout import EVALUATION, SUITE, TRIAL_FILES, TRIAL_FOLDERS

_TRIAL_KEY = re.compile(r'"(evaluatorVersion|evaluationId|suiteHash|candidateHash|taskId)"\s*:')


def is_trial(folder: Path) -> bool:
    """Other tools write files called evaluation.json too. One that cannot be read is taken, to say why not."""
    if not exists(folder / EVALUATION):
        return False
    with suppress(InputError), open_text(folder / EVALUATION) as file:
        start = file.read(1 << 16)
        return exists(folder / SUITE) or not start.strip() or _TRIAL_KEY.search(start) is not None
    return True


def locate_trial(folder: Path) -> RunRef:
    path = folder / EVALUATION
    evaluation, suite = _object_in(path), _object_in(folder / SUITE)
    report = evaluation.get("report")
    digest = report.get("suiteHash") if isinstance(report, dict) else None
    time = parse_time(evaluation.get("created_at")) or modified(path)
    return RunRef(
        path, "trial", None, folder.name, time, suite=str(digest or ""), suite_name=str(suite.get("name", ""))
    )


def by_suite(trials: Iterable[RunRef]) -> list[RunRef]:
    """Newest first, with the trials of one suite together."""
    groups: dict[str, list[RunRef]] = {}
    for trial in sorted(trials, key=lambda trial: -(trial.time or 0)):
        groups.setdefault(trial.suite, []).append(trial)
    return [trial for group in groups.values() for trial in group]


def trials_beside(trial: RunRef) -> list[RunRef]:
    """It is among them."""
    others = (folder for folder in entries(trial.shown_path.parent) if folder != trial.shown_path and is_trial(folder))
    return by_suite([trial, *map(locate_trial, others)])


def trial_stamp(evaluation: Path) -> tuple[Stamp | None, ...]:
    files = [evaluation.with_name(name) for name in TRIAL_FILES]
    return tuple(
        map(stamp, [*files, *(file for name in TRIAL_FOLDERS for file in entries(evaluation.with_name(name)))])
    )


def _object_in(path: Path) -> dict[str, Any]:
    with suppress(InputError):
        if isinstance(data := read_json(path), dict):
            return data
    return {}
