"""Reading a run or a trial that may still be being written."""

import time
from pathlib import Path
from typing import NamedTuple

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import exists, stamp
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.ontave.verify import open_trial
from evalglass_tui.review.context import RunContext, capture, examples_of
from evalglass_tui.store.discovery import locate
from evalglass_tui.store.layout import MARKER, SEALED_FILES, TRIAL_FILES, TRIAL_FOLDERS
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.store.seal import folder_stamp
from evalglass_tui.store.trials import locate_trial, trial_stamp
from evalglass_tui.triage.items import Items
from evalglass_tui.verify.run import open_run
from evalglass_tui.watch.scope import Stamps

_SETTLE_SECONDS = 1.0


class Loaded(NamedTuple):
    items: Items
    context: RunContext | None
    why_no_context: str = ""


def is_marked_complete(record: Path) -> bool:
    return exists(record.with_name(MARKER))


def quiet_for(record: Path) -> float:
    """Seconds since anything in the run's folder was written."""
    names = (*SEALED_FILES, *TRIAL_FILES, *TRIAL_FOLDERS, *(f".{name}.tmp" for name in SEALED_FILES))
    stamps = filter(None, map(stamp, (record.parent, *map(record.with_name, names))))
    return abs(time.time() - max((found.mtime_ns for found in stamps), default=0) / 1e9)


def load(record: Path, stamps: Stamps, config: Path | None) -> Loaded | None:
    """None if it is still being written. A copy or a checkout writes in any order, so a broken seal gets a moment."""
    cache = RunCache(config)
    try:
        run = open_run(locate(record, cache.projects), cache)
    except InputError:
        if folder_stamp(record) != stamps or quiet_for(record) < _SETTLE_SECONDS:
            return None
        raise
    torn = any(check.status != "ok" for check in run.checks if check.check in ("seal", "scorecard_file"))
    if folder_stamp(record) != stamps or (torn and quiet_for(record) < _SETTLE_SECONDS):
        return None
    try:
        context = capture(run)
    except UserError as error:
        return Loaded(Items(run, examples_of(run)).prepared(), None, str(error))
    return Loaded(Items(run, context.examples).prepared(), context)


def load_trial(evaluation: Path, stamps: Stamps, writer_is_done: bool) -> Trial | None:
    """None if it may still be being written. A trial has no seal, so one that does not verify gets a moment."""
    settled = writer_is_done or quiet_for(evaluation) >= _SETTLE_SECONDS
    try:
        trial = open_trial(locate_trial(evaluation.parent))
    except InputError:
        if settled:
            raise
        return None
    return trial if trial_stamp(evaluation) == stamps and (settled or trial.status == "verified") else None
