"""Inspect AI behind the format protocol."""

import math
import re
from dataclasses import replace
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import modified, until_changed
from evalglass_tui.formats.base import Search
from evalglass_tui.formats.inspect_ai.header import NAME, read_header
from evalglass_tui.formats.logs.fields import mapping
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.recognition import Signature
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary

_TOP_KEYS = (
    *("version", "status", "eval", "plan", "results", "stats", "error", "invalidated", "log_updates"),
    *("config_updates", "total_samples", "tags", "metadata", "samples", "reductions", "logging"),
)


class Inspect(LogFormat):
    name = NAME
    noun = "an Inspect AI log"
    verdict_exit_codes = (0,)
    signature = Signature(
        top_keys=frozenset(_TOP_KEYS),
        marks=(b'"task_version"', b'"task_args"'),
        fits=lambda whole: all(
            isinstance(mapping(whole, "eval").get(key), str) for key in ("task", "model", "created")
        ),
        opening=re.compile(r'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"\w+"\s*,\s*"eval"\s*:'),
        suffix=".eval",
    )

    def runs_in(self, path: Path) -> list[RunRef]:
        return [_ref(path)]

    def find(self, search: Search) -> list[RunRef]:
        """A retry holds the good samples of the attempts before it, which makes those history."""
        named = (search.top, search.top.parent)
        found = [r for r in super().find(search) if r.path.parent.suffix != ".shards" or r.path.parent in named]
        oldest_first = sorted(found, key=lambda ref: (ref.time or 0, modified(ref.path) or 0))
        last = {(ref.folder, ref.origin): ref for ref in oldest_first}
        return [replace(r, role="history") if r.origin and last[r.folder, r.origin] is not r else r for r in found]

    def read(self, ref: RunRef) -> LogRun:
        from evalglass_tui.formats.inspect_ai.loading import open_log

        return open_log(ref)

    def stored_summary(self, ref: RunRef) -> RunSummary | None:
        return _stored_summary(ref.path)

    def may_be_half_written(self, run: LogRun) -> bool:
        """Inspect replaces the whole file each time, so one that can be read is whole, even while it runs."""
        return False


@until_changed
def _ref(path: Path) -> RunRef:
    return read_header(path, with_results=False).ref(path)


@until_changed
def _stored_summary(path: Path) -> RunSummary | None:
    try:
        header = read_header(path, with_results=True)
    except (InputError, RecursionError):
        return None
    metrics = {}
    for entry in header.entries:
        if entry.mean and math.isfinite(entry.mean.value):
            name = header.metric_name(entry, entry.name if entry.name != entry.scorer else None)
            n = entry.scored or 0
            measured = Measurement(entry.mean.value, n, max(n, header.selected or 0) if n else 0)
            metrics[name] = Metric(name=name, measured=measured, is_run_level=True)
    ref = header.ref(path)
    return RunSummary(
        ref=ref, run_id=ref.name, title=header.task, metrics=metrics, facts=header.facts(), is_stored_only=True
    )


FORMAT = Inspect
