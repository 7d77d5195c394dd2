"""The part of the format protocol that is the same for every kind of table.

Such a file seldom says what it evaluates or when it was made. So files are versions of one evaluation if they share
most of their examples, and their order is that of the dates in their names, or else of their last writes.
"""

import hashlib
import re
import zlib
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import exists, inode_change_time, modified_time, repository_of, stamp
from evalglass_tui.files.reading import CHANGED, open_bytes
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.logs.folders import are_one_suite
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.recognition import LOG_FEATURES
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.ref import RunRef, Variant

if TYPE_CHECKING:
    from evalglass_tui.formats.tables.table import Table

_MOST_MARKS = 1000
_MARKS_IN_A_BASELINE = 16
_SAME_MOMENT_SECONDS = 0.5
"""Files that were written closer together than this come from one copy or checkout, so their order is unknown."""
_DATE = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)(?:[T_ -]?(\d\d)[-:_.]?(\d\d)(?:[-:_.]?(\d\d))?)?(?!\d)")
_FILES_REMEMBERED = 2000


@dataclass(frozen=True)
class TableRef(RunRef):
    marks: frozenset[int] = frozenset()
    """Checksums of its examples. Those of a large table are the smallest, so that its versions keep the same ones."""


class TableFormat(LogFormat):
    """A format whose files hold a row for each example. A subclass gives `read_table`, and says which files are its."""

    features = replace(LOG_FEATURES, may_claim_nothing=True)
    never_checked = (
        "in any review of tables, whether the scores are true, and the code and models that gave them, "
        "unless the settings name their files under scoring"
    )
    verdict_exit_codes: ClassVar[tuple[int, ...]] = (0,)

    @abstractmethod
    def read_table(self, path: Path) -> "Table":
        """Reads a file. Raises InputError if it is damaged."""

    def choices(self, path: Path) -> object:
        """Returns what the user has said that changes how a file is read."""
        return None

    def table_in(self, path: Path) -> "Table":
        return _table(_Reading(self, path))

    def runs_in(self, path: Path) -> Sequence[RunRef]:
        return _refs(_Reading(self, path))

    def logs_among(self, files: Sequence[Path], is_named: bool) -> list[RunRef]:
        refs = _with_series(super().logs_among(files, is_named))
        return sorted(refs, key=lambda ref: (str(ref.folder), -(ref.time or 0), ref.path, ref.part or 0))

    def time_of(self, path: Path) -> float | None:
        return _time_of(path)

    def suite_marks(self, ref: RunRef) -> Set[str]:
        return set(map(str, _marks_of(ref)))

    def read(self, ref: RunRef) -> LogRun:
        from evalglass_tui.formats.tables.loading import open_table

        table = self.table_in(ref.path)
        found = next((own for own in self.runs_in(ref.path) if own.part == ref.part), None)
        if found is None:
            raise InputError(ref.path, f"{CHANGED}, or its columns have other roles, and it now holds other runs")
        run_name = list(table.rows_by_run or [""])[(ref.part or 1) - 1]
        table = table.of_run(table.rows_by_run[run_name]) if run_name else table
        identity = digest([table.file_digest, ref.part, list(table.roles.items())])
        # What only the files around it can tell stays as it was found.
        return open_table(table, replace(found, is_alone=ref.is_alone) if ref.damage else ref, identity, run_name)

    def as_parent_of(self, parent: LogRun, candidate: LogRun) -> LogRun:
        return _in_letter_case_of(super().as_parent_of(parent, candidate), candidate)


class _Reading:
    """A file as it is now, and as a format would read it now. Equal ones give the same table."""

    def __init__(self, format: TableFormat, path: Path) -> None:
        self.format = format
        self.path = path
        self._key = format.name, path, stamp(path), inode_change_time(path), format.choices(path)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Reading) and self._key == other._key


@lru_cache(2)  # a candidate and its parent are each read to find their runs, and are then loaded
def _table(reading: _Reading) -> "Table":
    with ThreadPoolExecutor(1) as pool:  # hashing leaves the interpreter free to parse
        file_digest = pool.submit(_digest_of, reading.path)
        return replace(reading.format.read_table(reading.path), file_digest=file_digest.result())


def _digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with open_bytes(path, limits.TABLE_BYTES) as file:
        while piece := file.read(16 * limits.MIB):
            digest.update(piece)
    return digest.hexdigest()


@lru_cache(_FILES_REMEMBERED)
def _refs(reading: _Reading) -> list[RunRef]:
    table = _table(reading)
    if table.question:
        raise table.question.with_traceback(None)
    path = reading.path
    place = _lasting_name(path)
    keys = _keys_of_examples(table, place)
    checksums = np.array([zlib.crc32(key.encode("utf-8", "replace")) for key in keys], dtype=np.uint32)
    runs = {name: checksums[rows] for name, rows in table.rows_by_run.items()} or {"": checksums}
    refs: list[RunRef] = []
    for part, (name, own) in enumerate(runs.items(), 1):
        marks = _smallest(own)
        kind = " / ".join(filter(None, [table.task or "table", name]))
        refs.append(
            TableRef(
                reading.format.name,
                path,
                part=part if len(runs) > 1 else None,
                name=" / ".join(filter(None, [path.name, name])),
                time=_time_of(path),
                has_recorded_time=False,
                folder=path.parent,
                series=kind,
                series_in_notes=kind,
                variant=Variant(
                    kind,
                    (*(f"{mark:08x}" for mark in marks[:_MARKS_IN_A_BASELINE]), digest(place)),
                    is_of_examples=True,
                ),
                features=reading.format.features,
                origin=table.origin,
                marks=frozenset(marks),
            )
        )
    return refs


def _smallest(checksums: NDArray[np.uint32]) -> list[int]:
    """Returns the smallest distinct checksums, in order."""
    ordered = np.sort(checksums)
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    return list(map(int, ordered[is_new][:_MOST_MARKS]))


def _lasting_name(path: Path) -> str:
    """Returns a file's path in its repository, or else with its folder, without the digits that a next run changes."""
    top = repository_of(path.parent)
    return re.sub(r"\d+", "0", path.relative_to(top if exists(top / ".git") else top.parent).as_posix())


def _keys_of_examples(table: "Table", place: str) -> list[str]:
    """Returns for each row a text that other suites would not have. Row numbers are none, so those get the `place`."""
    sheet = table.sheet
    if table.column("input"):
        return sheet.texts(table.column("input"))
    ids = sheet.texts(table.column("id"))
    if table.column("reference"):
        return list(map(" ".join, zip(ids, sheet.texts(table.column("reference")), strict=True)))
    return [f"{place} {name}" for name in ids] if all(map(str.isdecimal, ids)) else ids


def _marks_of(ref: RunRef) -> frozenset[int]:
    return ref.marks if isinstance(ref, TableRef) else frozenset()


def _time_of(path: Path) -> float | None:
    """Returns the time in the name of a file or its folder, which a checkout keeps, or else that of its last write."""
    written = modified_time(path)
    if match := _DATE.search(path.name) or _DATE.search(path.parent.name):
        with suppress(ValueError):
            named = datetime(*(int(part or 0) for part in match.groups()))  # type: ignore[arg-type]
            is_that_day = match[4] is None and written and datetime.fromtimestamp(written).date() == named.date()
            return written if is_that_day else named.timestamp()
    return written


def _with_series(refs: list[RunRef]) -> list[RunRef]:
    """Returns the refs with a series for each suite in a folder, and with one time for files of the same moment."""
    suites: dict[tuple[Path | None, str], list[list[RunRef]]] = defaultdict(list)
    for ref in sorted((ref for ref in refs if not ref.damage), key=lambda ref: ref.time or 0):
        neighbours = suites[ref.folder, ref.series]
        own = next((suite for suite in neighbours if are_one_suite(_marks_of(ref), _marks_of(suite[-1]))), None)
        if own is None:
            neighbours.append([ref])
        else:
            is_same_moment = (ref.time or 0) - (own[-1].time or 0) < _SAME_MOMENT_SECONDS
            own.append(replace(ref, time=own[-1].time) if is_same_moment else ref)
    linked = [ref for ref in refs if ref.damage]
    for neighbours in suites.values():
        for suite in neighbours:
            suffix = f" ({suite[0].path.name})" if len(neighbours) > 1 else ""
            linked += (replace(ref, series=ref.series + suffix) for ref in suite)
    return linked


def _in_letter_case_of(parent: LogRun, candidate: LogRun) -> LogRun:
    """Returns a parent whose metrics have the candidate's names, where the two differ only in letter case."""
    spelling = {name.casefold(): name for name in candidate.metrics if name not in parent.metrics}
    new = {name: spelling.pop(name.casefold(), name) for name in parent.metrics if name not in candidate.metrics}
    if all(old == name for old, name in new.items()):
        return parent
    return replace(
        parent,
        metrics={new.get(name, name): replace(own, name=new.get(name, name)) for name, own in parent.metrics.items()},
        scores=parent.scores.with_metrics_renamed(new),
    )
