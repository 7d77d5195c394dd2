"""Finds Ontave trials, and the little that a list needs to know of each."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import entries, exists, modified
from evalglass_tui.files.reading import open_text, parse_time, read_json
from evalglass_tui.model.ref import Features, RunRef

_TRIAL_KEY = re.compile(r'"(evaluatorVersion|evaluationId|suiteHash|candidateHash|taskId)"\s*:')
NAME = "ontave"
EVALUATION = "evaluation.json"
SUITE = "suite.json"
TRIAL_FILES = (EVALUATION, SUITE, "parent.json", "candidate.json")
TRIAL_FOLDERS = ("contracts", "evidence")

TRIAL_FEATURES = Features(has_seal=True, has_verdict=True, holds_its_parent=True)


@dataclass(frozen=True)
class TrialRef(RunRef):
    """All trials count as one series, so that each is held against the last, whatever its folder."""

    suite: str = ""
    """What it says its suite's digest is. Not checked."""
    suite_name: str = ""


def is_trial(folder: Path) -> bool:
    """Other tools write files called evaluation.json too. One that cannot be read is taken, to say why not."""
    if not exists(folder / EVALUATION):
        return False
    with suppress(InputError), open_text(folder / EVALUATION) as file:
        start = file.read(1 << 16)
        return exists(folder / SUITE) or not start.strip() or _TRIAL_KEY.search(start) is not None
    return True


def locate_trial(folder: Path) -> TrialRef:
    path = folder / EVALUATION
    evaluation = _object_in(path)
    suite = _object_in(folder / SUITE)
    report = evaluation.get("report")
    digest = report.get("suiteHash") if isinstance(report, dict) else None
    time = parse_time(evaluation.get("created_at")) or modified(path)
    digest = str(digest or "")
    name = str(suite.get("name", ""))
    heading = f"Ontave suite {digest[:8] or 'unknown'}  {name}"
    ref = TrialRef(NAME, path, is_a_folder=True, name=folder.name, time=time, heading=heading, features=TRIAL_FEATURES)
    return replace(ref, suite=digest, suite_name=name)


def by_suite(trials: Iterable[TrialRef]) -> list[TrialRef]:
    """Newest first, with the trials of one suite together."""
    groups: dict[str, list[TrialRef]] = {}
    for trial in sorted(trials, key=lambda trial: -(trial.time or 0)):
        groups.setdefault(trial.suite, []).append(trial)
    return [trial for group in groups.values() for trial in group]


def trials_beside(trial: RunRef) -> list[TrialRef]:
    """The trials in the same parent folder, including this one."""
    others = (folder for folder in entries(trial.shown_path.parent) if folder != trial.shown_path and is_trial(folder))
    return by_suite(map(locate_trial, [trial.shown_path, *others]))


def _object_in(path: Path) -> dict[str, Any]:
    with suppress(InputError):
        if isinstance(data := read_json(path), dict):
            return data
    return {}
