"""Indexes a project's dataset and trace files, and tells whether they hold the examples that a run scored."""

import copy
import filecmp
import io
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import is_newer, stamp
from evalglass_tui.files.reading import open_bytes
from evalglass_tui.formats.evalglass.rules.authority import lanes_read
from evalglass_tui.formats.evalglass.rules.fingerprints import rebuilds_examples
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Dataset, Project, Trace
from evalglass_tui.formats.evalglass.schema.record import ROUTE_ERROR, Record
from evalglass_tui.formats.evalglass.store.source_rows import Row, parse_row, read_lines
from evalglass_tui.model.examples import AgentTrace, Example, ExampleSource

_REPORT_EVERY = 128
RowReader = Callable[[str, Row], None]
"""A callback that is given each row as it is indexed, rejected ones too, after its example's id."""
_CHANGED = "has changed since it was indexed; press ctrl+r to read it again"


class SourceIndex(ExampleSource):
    """An index of one dataset or trace file: ids and metadata in memory, text read on demand."""

    def __init__(
        self,
        source: Dataset | Trace,
        path: Path,
        rejected_lines: Collection[int] = (),
        saved: bytes | None = None,
        on_row: RowReader | None = None,
        with_metadata: bool = True,
    ) -> None:
        """Reads through the source, or raises InputError. If `saved` is given, it stands in for the file's content."""
        super().__init__(source.name)
        self.source = source
        self.path = path
        self._saved = saved
        self.stamp = stamp(path)
        self.forbidden_ids: set[str] = set()
        """The examples that have a row whose own data policy is forbidden."""
        self._spans = array("q")  # per example: line number, offset and size of its first row
        self._later_steps: dict[int, list[tuple[int, int, int]]] = {}
        self._unscored_steps: dict[str | None, list[tuple[int, int, int]]] = {}
        """By trace, the spans that the runner passes over. A tool that failed often has no output, and is one."""
        self._first_bad_line = 0
        self._stepwise = isinstance(source, Trace) and source.unit != "call"
        self.example_ids, self.unit_ids = self._build(rejected_lines, on_row, with_metadata)

    def __len__(self) -> int:
        return len(self._spans) // 3

    def for_copy_at(self, path: Path) -> "SourceIndex | None":
        """Returns this index for the file at `path`, or None unless that has the very bytes that were indexed."""
        index = copy.copy(self)
        index.path, index.stamp = path, stamp(path)
        filecmp.clear_cache()  # it goes by size and time, which a copy can keep
        try:
            is_same = path == self.path or filecmp.cmp(self.path, path, shallow=False)
        except OSError:
            return None
        return index if is_same and stamp(self.path) == self.stamp else None

    @property
    def problem(self) -> str:
        """A message on the first line that is not a row, or "" if there is none.

        The runner passes over such lines too, so this only serves to explain a mismatch.
        """
        cause = "not a row; each line should be one JSON object"
        return f"{self.source.path}: line {self._first_bad_line:,}: {cause}" if self._first_bad_line else ""

    def content_without_forbidden_rows(self) -> bytes:
        """Returns the source's content without the examples that have a forbidden row.

        Their lines are left empty, since ids are made from line numbers. So are a local trace's lines that cannot be
        read.
        """
        with self._open() as file:
            if not (isinstance(self.source, Trace) and self.source.format == "local"):
                return file.read()
            allowed = (index for index, name in enumerate(self.example_ids) if name not in self.forbidden_ids)
            kept = {number for index in allowed for number, _, _ in self._spans_of(index)}
            texts = (text.strip() if number in kept else "" for number, _, _, text in read_lines(file, self.path))
            return "".join(f"{text}\n" for text in texts).encode()

    @contextmanager
    def reading(self) -> Iterator[Callable[[int], Example]]:
        if self._saved is None and stamp(self.path) != self.stamp:
            raise InputError(self.path, _CHANGED)
        with self._open() as file:
            yield partial(self._example, file)

    def _spans_of(self, index: int) -> list[tuple[int, int, int]]:
        """Returns the line number, offset and size of each of an example's rows."""
        number, offset, size = self._spans[3 * index : 3 * index + 3]
        return [(number, offset, size), *self._later_steps.get(index, ())]

    def _row(self, file: BinaryIO, span: tuple[int, int, int]) -> Row:
        number, offset, size = span
        file.seek(offset)
        if row := parse_row(file.read(size).decode(), self.source, is_indexed=True):
            return row
        raise InputError(self.path, _CHANGED, f"line {number:,}")

    def _example(self, file: BinaryIO, index: int) -> Example:
        rows_by_line = {span[0]: self._row(file, span) for span in self._spans_of(index)}
        rows = list(rows_by_line.values())
        first = rows[0]
        rows_by_line |= {span[0]: self._row(file, span) for span in self._unscored_steps.get(first.trace_id, ())}
        return Example(
            example_id=self.example_ids[index],
            input=[row.input for row in rows] if self._stepwise else first.input,
            output=[row.output for row in rows] if self._stepwise else first.output,
            reference=first.reference,
            context=first.context,
            metadata=first.metadata,
            details=[row.details for row in rows] if self._stepwise else first.details,
            stepwise=self._stepwise,
            read_traces=partial(_traces, rows_by_line),
            why_no_output="None in the source. What a task command produced is saved nowhere.",
            file_line=(self.path, self._spans[3 * index]),
        )

    def _open(self) -> AbstractContextManager[BinaryIO]:
        if self._saved is None:
            return open_bytes(self.path, limits.SOURCE_BYTES)
        return nullcontext(io.BytesIO(self._saved))

    def _build(
        self, rejected_lines: Collection[int], on_row: RowReader | None, with_metadata: bool
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Reads the source once to fill the index. Returns the example ids and the unit ids."""
        example_ids: list[str] = []
        unit_ids: list[str] = []
        source = self.source
        index_of_trace: dict[str | None, int] = {}
        file_size = self.stamp.size if self.stamp else 0
        total = file_size if self._saved is None else len(self._saved)
        trace = source if isinstance(source, Trace) else None
        with self._open() as file:
            for number, offset, size, text in read_lines(file, self.path):
                if number % _REPORT_EVERY == 0:
                    progress.report("indexing sources", offset / max(total, 1))
                row = parse_row(text, source)
                if row is None:
                    if not self._first_bad_line and text.strip():
                        self._first_bad_line = number
                    continue
                span = number, offset, size
                unit_id = f"{self.name}#{number}"
                example_id = row.own_id or unit_id
                if trace:
                    if self._stepwise:
                        example_id = f"{trace.unit}:{row.trace_id}"
                        row.is_an_agents_step = trace.unit != "session"
                    unit_id = example_id
                if number in rejected_lines:
                    row.is_rejected = True
                if on_row:
                    on_row(example_id, row)
                if row.is_forbidden:
                    self.forbidden_ids.add(example_id)
                if row.is_rejected:
                    if trace and self._stepwise and trace.format != "local":
                        self._unscored_steps.setdefault(row.trace_id, []).append(span)
                    continue
                # A row whose trace has been seen before is a later step of that trace's example.
                if self._stepwise and (index := index_of_trace.setdefault(row.trace_id, len(self))) < len(self):
                    self._later_steps.setdefault(index, []).append(span)
                else:
                    self._spans.extend(span)
                    if with_metadata:
                        self.metadata.add(len(example_ids), row.metadata)
                    example_ids.append(example_id)
                    unit_ids.append(unit_id)
        return tuple(example_ids), tuple(unit_ids)


def _traces(rows_by_line: dict[int, Row]) -> list[AgentTrace]:
    from evalglass_tui.formats.evalglass.store.agent_traces import trace_of  # verify has no use for it

    return [trace_of([row for _, row in sorted(rows_by_line.items())])]


Indexer = Callable[[Project, Record], tuple[list[SourceIndex], list[str]]]
"""A function that returns what `index_sources` does."""


def index_sources(
    project: Project, record: Record, on_row: RowReader | None = None, with_metadata: bool = True
) -> tuple[list[SourceIndex], list[str]]:
    """Returns the indexes of the sources that can be read, and a message for each one that cannot."""
    indexes = []
    problems = []
    for source in project.config.sources:
        try:
            path = project.root / source.path
            rejected = rejected_lines(record, source)
            indexes.append(SourceIndex(source, path, rejected, on_row=on_row, with_metadata=with_metadata))
        except InputError as error:
            problems.append(str(error))
    return indexes, problems


def rejected_lines(record: Record, source: Dataset | Trace) -> set[int]:
    """Returns the numbers of a source's lines that the run rejected. Its diagnostics name each as `path:line`."""
    places = (str(diagnostic.location).rpartition(":") for diagnostic in record.scorecard.diagnostics)
    return {
        int(number) for path, _, number in places if path == source.path and number.isdecimal() and len(number) < 20
    }


def sources_rebuild_run(indexes: Iterable[SourceIndex], record: Record) -> bool:
    """Whether these sources hold exactly the run's example ids, in order."""
    ids = [name for index in indexes for name in index.example_ids]
    if ROUTE_ERROR in record.scores.example.code_of:
        ids.append(ROUTE_ERROR)
    return rebuilds_examples(ids, record.dimensions)


def _agree_with_scores(indexes: Sequence[SourceIndex], record: Record) -> bool:
    """Whether these sources have the sizes that the run recorded, and every row of theirs that it scored.

    This is the check for a run that also read a lane. A lane's ids are in no file, so the fingerprint of the ids cannot
    be rebuilt.
    """
    emitted = {manifest.source: manifest.units_emitted for manifest in record.head.source_manifests}
    if any(emitted.get(index.source.name) not in (None, len(index)) for index in indexes):
        return False
    names = {index.source.name for index in indexes}
    rows = {pair for index in indexes for pair in zip(index.unit_ids, index.example_ids, strict=True)}
    one_score_each = np.unique(record.scores.subject, return_index=True)[1]
    scored = zip(record.scores.unit.take(one_score_each), record.scores.example.take(one_score_each), strict=True)
    return all((unit, example) in rows for unit, example in scored if str(unit).rpartition("#")[0] in names)


def newer_sources(project: Project, written: float) -> list[str]:
    """Returns the config's paths of the sources that were modified after the time `written`."""
    return [source.path for source in project.config.sources if is_newer(project.root / source.path, written)]


def source_mismatch(run: EvalGlassRun, project: Project, indexes: Sequence[SourceIndex], problems: list[str]) -> str:
    """Returns why today's sources may not be what the run scored, or "" if nothing suggests that."""
    record = run.record
    if newer := newer_sources(project, run.written):
        return f"{newer[0]} is newer than the run"
    if sources_rebuild_run(indexes, record):
        return ""
    lanes = lanes_read(project.config, record.head.source_manifests)
    if lanes and not problems and _agree_with_scores(indexes, record):
        return ""
    causes = filter(None, [*problems, *(index.problem for index in indexes)])
    return next(causes, "the ids in the sources are not the run's")
