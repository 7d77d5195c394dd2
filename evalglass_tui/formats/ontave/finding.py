"""Finding Ontave trials, and reading the little that a list of runs shows of each."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import entries, exists, modified_time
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
    """A trial's location, and the suite that it ran.

    All trials count as one series, so that each is compared with the last, whatever its folder.
    """

    suite: str = ""
    """The suite's digest as the report states it, unchecked."""
    suite_name: str = ""


def is_trial(folder: Path) -> bool:
    """Whether a folder holds an Ontave trial.

    Other tools write files called evaluation.json too, so the name is not enough. One that is empty or unreadable
    counts as a trial, so that loading it can say what is wrong.
    """
    if not exists(folder / EVALUATION):
        return False
    with suppress(InputError), open_text(folder / EVALUATION) as file:
        start = file.read(1 << 16)
        return exists(folder / SUITE) or not start.strip() or _TRIAL_KEY.search(start) is not None
    return True


def locate_trial(folder: Path) -> TrialRef:
    """Returns a reference to the trial in a folder, even if its files are damaged."""
    path = folder / EVALUATION
    evaluation = _read_object(path)
    suite = _read_object(folder / SUITE)
    report = evaluation.get("report")
    stated_digest = report.get("suiteHash") if isinstance(report, dict) else None
    suite_digest = str(stated_digest or "")
    suite_name = str(suite.get("name", ""))
    return TrialRef(
        NAME,
        path,
        is_a_folder=True,
        name=folder.name,
        time=parse_time(evaluation.get("created_at")) or modified_time(path),
        heading=f"Ontave suite {suite_digest[:8] or 'unknown'}  {suite_name}",
        features=TRIAL_FEATURES,
        suite=suite_digest,
        suite_name=suite_name,
    )


def grouped_by_suite(trials: Iterable[TrialRef]) -> list[TrialRef]:
    """Returns the trials newest first, but with those of one suite together."""
    groups: dict[str, list[TrialRef]] = {}
    for trial in sorted(trials, key=lambda trial: -(trial.time or 0)):
        groups.setdefault(trial.suite, []).append(trial)
    return [trial for group in groups.values() for trial in group]


def sibling_trials(trial: RunRef) -> list[TrialRef]:
    """Returns the trials in the same parent folder as a trial, including that one."""
    others = (folder for folder in entries(trial.shown_path.parent) if folder != trial.shown_path and is_trial(folder))
    return grouped_by_suite(map(locate_trial, [trial.shown_path, *others]))


def _read_object(path: Path) -> dict[str, Any]:
    """Returns the JSON object in a file, or an empty one if the file is unreadable or holds something else."""
    with suppress(InputError):
        if isinstance(data := read_json(path), dict):
            return data
    return {}
