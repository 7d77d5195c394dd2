"""Reads an EvalGlass RunRecord, and remembers the last few for the checks that share them."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.json_stream import PIECE, JsonStream
from evalglass_tui.files.paths import Stamp, stamp
from evalglass_tui.files.reading import TOO_DEEP, is_too_deep, open_text, validate
from evalglass_tui.files.score_columns import decode_usual_scores, fold_scores, packed_within_limits
from evalglass_tui.formats.evalglass.schema.record import MARKERS, Evidence, Head, JudgeCall, Record, judge_ref
from evalglass_tui.formats.evalglass.schema.scorecard import Scorecard
from evalglass_tui.formats.evalglass.store.history import history_copies, is_of_series, read_scorecard
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.model.ref import RunRef

if TYPE_CHECKING:
    from evalglass_tui.files.second_process import Reading

_RECORDS_KEPT = 2
_WORTH_A_PROCESS = 8 * limits.MIB
"""The size from which a record takes clearly longer to read than to hand over from a second process."""
_CALL_KEYS = ("example_id", "metric", "status")


def read_record(path: Path, piece: int = PIECE) -> Record:
    """Reads a record as a stream, in pieces of the given size. Raises InputError if it is not a readable record."""
    fields: dict[str, Any] = {}
    scores = None
    evidence = None
    with open_text(path, limits.RECORD_BYTES) as file:
        stream = JsonStream(file, path, piece)
        for key in stream.keys():  # noqa: SIM118
            if key == "scores":
                scores = replace(fold_scores(stream.batches(decode_usual_scores), path), markers=MARKERS)
            elif key == "evidence" and stream.at_list():
                evidence = _fold_evidence(chain.from_iterable(stream.batches()), path)
            else:
                fields[key] = stream.value()
    if scores is None:
        raise InputError(path, "not an EvalGlass run record: it has no scores list")
    if fields.get("evidence") is not None:
        raise InputError(path, "should be a list", "evidence")
    if is_too_deep(fields):
        raise InputError(path, TOO_DEEP)
    return Record(stream.digest(), validate(Head, fields, path), scores, evidence, fields)


def _fold_evidence(entries: Iterable[Any], path: Path) -> Evidence:
    """Returns the judge calls in a record's `evidence` list, by reference. Raises InputError for a malformed one."""
    calls: dict[str, JudgeCall] = {}
    for index, entry in enumerate(entries):
        place = f"evidence[{index}]"
        if not isinstance(entry, dict) or not all(type(entry.get(key)) is str for key in _CALL_KEYS):
            raise InputError(path, "should be an object with example_id, metric and status", place)
        packed = packed_within_limits(entry)
        if packed is None:
            raise InputError(path, TOO_DEEP, place)
        value: Any = entry.get("parsed_value")
        number = float(value) if type(value) in (int, float) and abs(value) <= sys.float_info.max else None
        call = JudgeCall(sys.intern(entry["status"]), number, packed)
        calls.setdefault(judge_ref(entry["example_id"], entry["metric"]), call)
    return calls


class RunCache:
    """A cache of projects, history listings, scorecards and the last few records. Use one per job.

    Verifying a project's history asks for the same parent and listing again and again.
    """

    def __init__(self, config: Path | None = None) -> None:
        self.projects = Projects(config)
        self._records: dict[tuple[Path, Stamp | None], Record] = {}
        self._ahead: dict[tuple[Path, Stamp | None], Reading[Record]] = {}
        self._histories: dict[Path, list[RunRef]] = {}
        self._scorecards: dict[Path, Scorecard | None] = {}

    def read_ahead(self, path: Path) -> None:
        """Starts to read a record on another core, if it is large, for `record` to return later."""
        if (state := stamp(path)) and state.size >= _WORTH_A_PROCESS:
            from evalglass_tui.files.second_process import Reading

            with suppress(OSError):
                self._ahead[path, state] = Reading(lambda: read_record(path))

    def record(self, path: Path) -> Record:
        """Returns the record in a file, reading it again if it has changed. Raises InputError if it is unreadable."""
        key = path, stamp(path)
        ahead = self._ahead.pop(key, None)
        record = self._records.pop(key, None) or (ahead and ahead.result()) or read_record(path)
        by_last_use = [*self._records.items(), (key, record)]
        self._records = dict(by_last_use[-_RECORDS_KEPT:])
        return record

    def record_if_readable(self, path: Path) -> Record | None:
        try:
            return self.record(path)
        except InputError:
            return None

    def history(self, reports: Path) -> list[RunRef]:
        """Returns the permanent copies of a reports folder's runs, oldest first."""
        if reports not in self._histories:
            self._histories[reports] = history_copies(reports)
        return self._histories[reports]

    def copies(self, ref: RunRef, run_id: str) -> list[RunRef]:
        """Returns the history of a run's series, oldest first."""
        return [copy for copy in self.history(ref.folder) if is_of_series(copy, ref, run_id)] if ref.folder else []

    def scorecard(self, path: Path) -> Scorecard | None:
        """Returns the small copy of the scorecard beside a record, or None if there is none to read."""
        if path not in self._scorecards:
            progress.report("looking for the parent")
            self._scorecards[path] = read_scorecard(path)
        return self._scorecards[path]
