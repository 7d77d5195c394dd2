"""Inspect AI behind the format protocol."""

import math
import re
from dataclasses import replace
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import cached_until_changed, modified_time
from evalglass_tui.formats.base import Search
from evalglass_tui.formats.inspect_ai.header import NAME, read_header
from evalglass_tui.formats.logs.fields import Json, mapping
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.recognition import Signature
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.settings import settings_digest
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary

_TOP_KEYS = (
    *("version", "status", "eval", "plan", "results", "stats", "error", "invalidated", "log_updates"),
    *("config_updates", "total_samples", "tags", "metadata", "samples", "reductions", "logging"),
)


def _is_a_log(fields: Json) -> bool:
    return all(isinstance(mapping(fields, "eval").get(key), str) for key in ("task", "model", "created"))


class Inspect(LogFormat):
    name = NAME
    noun = "an Inspect AI log"
    verdict_exit_codes = (0,)
    signature = Signature(
        top_keys=frozenset(_TOP_KEYS),
        marks=(b'"task_version"', b'"task_args"'),
        fits=_is_a_log,
        opening=re.compile(r'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"\w+"\s*,\s*"eval"\s*:'),
        suffix=".eval",
    )

    def runs_in(self, path: Path) -> list[RunRef]:
        return [_ref(path)]

    def find(self, search: Search) -> list[RunRef]:
        """Returns its logs among some files, with each attempt that was retried marked as history.

        A retry holds the good samples of the attempts before it. A log in a `.shards` folder is left out unless the
        user named it or its folder.
        """
        named_folders = (search.top, search.top.parent)
        refs = [
            ref
            for ref in super().find(search)
            if ref.path.parent.suffix != ".shards" or ref.path.parent in named_folders
        ]
        oldest_first = sorted(refs, key=lambda ref: (ref.time or 0, modified_time(ref.path) or 0))
        last_attempts = {(ref.folder, ref.origin): ref for ref in oldest_first}

        def was_retried(ref: RunRef) -> bool:
            return bool(ref.origin) and last_attempts[ref.folder, ref.origin] is not ref

        return [replace(ref, role="history") if was_retried(ref) else ref for ref in refs]

    def read(self, ref: RunRef) -> LogRun:
        from evalglass_tui.formats.inspect_ai.loading import open_log

        return open_log(ref)

    def suite_marks(self, ref: RunRef) -> set[str]:
        """Returns one mark, for the task's arguments and its dataset."""
        spec = read_header(ref.path, with_results=False).eval
        return {settings_digest([spec.get("task_args"), mapping(spec, "dataset").get("name")])}

    def stored_summary(self, ref: RunRef) -> RunSummary | None:
        return _stored_summary(ref.path)

    def may_be_half_written(self, run: LogRun) -> bool:
        """Returns False: Inspect replaces the whole file each time, so a readable one is whole, even during a run."""
        return False


@cached_until_changed
def _ref(path: Path) -> RunRef:
    return read_header(path, with_results=False).ref(path)


@cached_until_changed
def _stored_summary(path: Path) -> RunSummary | None:
    """Returns the means that a log's header stores, or None if the header is unreadable."""
    try:
        header = read_header(path, with_results=True)
    except (InputError, RecursionError):
        return None
    metrics = {}
    for entry in header.entries:
        if entry.mean and math.isfinite(entry.mean.value):
            key = entry.name if entry.name != entry.scorer else None
            name = header.metric_name(entry, key)
            n = entry.scored or 0
            total = max(n, header.selected or 0) if n else 0
            measured = Measurement(entry.mean.value, n, total)
            metrics[name] = Metric(name=name, measured=measured, is_run_level=True)
    ref = header.ref(path)
    return RunSummary(
        ref=ref, run_id=ref.name, title=header.task, metrics=metrics, facts=header.facts(), is_stored_only=True
    )


FORMAT = Inspect
