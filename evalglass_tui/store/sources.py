"""An index of one dataset or trace file: ids and metadata in memory, text read on demand."""

import io
import json
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.config import Dataset, Project, Trace
from evalglass_tui.model.example import Example
from evalglass_tui.model.report import RunReport
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import ROUTE_ERROR
from evalglass_tui.rules.fingerprints import rebuilds_examples
from evalglass_tui.store.files import is_newer, open_bytes, stamp
from evalglass_tui.store.source_rows import Row, lines, parse_row

_REPORT_EVERY = 128
RowReader = Callable[[str, Row], None]
"""Is given each row as it is indexed, with its example's id."""
_CHANGED = "has changed since it was indexed; press ctrl+r to read it again"


class MetadataKey:
    """Which examples have this key, and a code for the value of each."""

    def __init__(self) -> None:
        self.examples = array("i")
        self.codes = array("i")
        self.code_of: dict[str, int] = {}


class SourceIndex:
    def __init__(
        self,
        source: Dataset | Trace,
        path: Path,
        saved: bytes | None = None,
        also: RowReader | None = None,
        with_metadata: bool = True,
    ) -> None:
        """`saved` stands in for the file's content."""
        self.source, self.path, self._saved = source, path, saved
        self.stamp = stamp(path)
        self.metadata: dict[str, MetadataKey] = {}
        self._spans = array("q")  # per example: line number, offset and size of its first row
        self._later_steps: dict[int, list[tuple[int, int, int]]] = {}
        self._first_bad_line = 0
        self._stepwise = isinstance(source, Trace) and source.unit != "call"
        self.example_ids, self.unit_ids = self._build(also, with_metadata)

    def __len__(self) -> int:
        return len(self._spans) // 3

    @property
    def problem(self) -> str:
        """The producer passes over such lines too, so this only explains a mismatch."""
        cause = "not a row; each line should be one JSON object"
        return f"{self.source.path}: line {self._first_bad_line:,}: {cause}" if self._first_bad_line else ""

    def ids_without(self, rejected_lines: Collection[int]) -> Sequence[str]:
        if not rejected_lines:
            return self.example_ids
        return [
            name
            for index, name in enumerate(self.example_ids)
            if any(span[0] not in rejected_lines for span in self._spans_of(index))
        ]

    @contextmanager
    def reading(self, forbidden: bool) -> Iterator[Callable[[int], Example]]:
        if self._saved is None and stamp(self.path) != self.stamp:
            raise InputError(self.path, _CHANGED)
        with self._open() as file:
            yield lambda index: self._example(index, [self._row(file, at) for at in self._spans_of(index)], forbidden)

    def _spans_of(self, index: int) -> list[tuple[int, int, int]]:
        number, offset, size = self._spans[3 * index : 3 * index + 3]
        return [(number, offset, size), *self._later_steps.get(index, ())]

    def _row(self, file: BinaryIO, span: tuple[int, int, int]) -> Row:
        file.seek(span[1])
        if row := parse_row(file.read(span[2]).decode(), self.source):
            return row
        raise InputError(self.path, _CHANGED, f"line {span[0]:,}")

    def _example(self, index: int, rows: list[Row], forbidden: bool) -> Example:
        first = rows[0]
        return Example(
            example_id=self.example_ids[index],
            path=self.path,
            line=self._spans[3 * index],
            input=[row.input for row in rows] if self._stepwise else first.input,
            output=[row.output for row in rows] if self._stepwise else first.output,
            reference=first.reference,
            context=first.context,
            metadata=first.metadata,
            stepwise=self._stepwise,
            forbidden=forbidden,
        )

    def _open(self) -> AbstractContextManager[BinaryIO]:
        if self._saved is None:
            return open_bytes(self.path, limits.SOURCE_BYTES)
        return nullcontext(io.BytesIO(self._saved))

    def _build(self, also: RowReader | None, with_metadata: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Returns the example ids and the unit ids."""
        example_ids, unit_ids = list[str](), list[str]()
        source, index_of_trace = self.source, dict[str | None, int]()
        size = len(self._saved) if self._saved is not None else self.stamp.size if self.stamp else 0
        with self._open() as file:
            for line in lines(file, self.path):
                if line.number % _REPORT_EVERY == 0:
                    progress.report("indexing sources", line.offset / max(size, 1))
                row = parse_row(line.text, source)
                if row is None:
                    self._first_bad_line = self._first_bad_line or (line.number if line.text.strip() else 0)
                    continue
                span, unit_id = (line.number, line.offset, line.size), f"{source.name}#{line.number}"
                example_id = row.own_id or unit_id
                if isinstance(source, Trace):
                    example_id = unit_id = f"{source.unit}:{row.trace_id}" if self._stepwise else example_id
                if self._stepwise and (index := index_of_trace.setdefault(row.trace_id, len(self))) < len(self):
                    self._later_steps.setdefault(index, []).append(span)
                else:
                    self._spans.extend(span)
                    if with_metadata:
                        self._add_metadata(len(example_ids), row.metadata)
                    example_ids.append(example_id)
                    unit_ids.append(unit_id)
                if also:
                    also(example_id, row)
        return tuple(example_ids), tuple(unit_ids)

    def _add_metadata(self, index: int, metadata: Any) -> None:
        for name, text in flat_metadata(metadata):
            key = self.metadata.get(name) or self.metadata.setdefault(name, MetadataKey())
            key.examples.append(index)
            key.codes.append(key.code_of.setdefault(text, len(key.code_of)))


def flat_metadata(metadata: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested keys joined with dots, and each value as text."""
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        if isinstance(value, dict):
            yield from flat_metadata(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def index_sources(
    project: Project, also: RowReader | None = None, with_metadata: bool = True
) -> tuple[list[SourceIndex], list[str]]:
    """The sources that can be read, and why each other one cannot."""
    indexes, problems = [], []
    for source in project.config.sources:
        try:
            indexes.append(SourceIndex(source, project.root / source.path, None, also, with_metadata))
        except InputError as error:
            problems.append(str(error))
    return indexes, problems


def rebuild_run(indexes: Iterable[SourceIndex], run: Run) -> bool:
    """Whether these sources hold exactly the run's example ids, in order."""
    rejected: dict[str, set[int]] = {}
    for diagnostic in run.scorecard.diagnostics:
        path, _, number = str(diagnostic.location).rpartition(":")
        if number.isdecimal() and len(number) < 20:
            rejected.setdefault(path, set()).add(int(number))
    ids = [name for index in indexes for name in index.ids_without(rejected.get(index.source.path, ()))]
    return rebuilds_examples([*ids, ROUTE_ERROR] if ROUTE_ERROR in run.scores.example.code_of else ids, run.dimensions)


def newer_sources(project: Project, written: float) -> list[str]:
    return [source.path for source in project.config.sources if is_newer(project.root / source.path, written)]


def why_not_the_runs(report: RunReport, project: Project, indexes: Sequence[SourceIndex], problems: list[str]) -> str:
    """Why today's sources may not be what was scored. Empty if nothing says so."""
    if newer := newer_sources(project, report.written):
        return f"{newer[0]} is newer than the run"
    causes = filter(None, [*problems, *(index.problem for index in indexes)])
    return "" if rebuild_run(indexes, report.run) else next(causes, "the ids in the sources are not the run's")
