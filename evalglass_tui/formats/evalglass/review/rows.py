"""The digests of a run's rows, and the one reading of today's sources that gives both them and the text's index."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b, sha256
from sys import intern
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.files.paths import Stamp, stamp
from evalglass_tui.files.second_process import Reading
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.store.source_rows import Row
from evalglass_tui.formats.evalglass.store.sources import SourceIndex, index_sources, rejected_lines, source_mismatch
from evalglass_tui.json_codec import canonical_json
from evalglass_tui.model.inputs import FROM_A_TASK, FirstStep

DIGITS = 16
"""How many hexadecimal digits of a digest are kept."""
_WORTH_A_PROCESS = limits.MIB
_new_blake2 = blake2b(digest_size=DIGITS // 2).copy  # which is quicker than setting one up


@dataclass
class RowDigests:
    """The digests of each example's parts, gathered while the sources are indexed.

    Rows that share an id, such as repeats or steps, add to one digest. The fields match those of `RunInputs`.
    """

    has_task: bool = False
    examples: dict[str, str] = field(default_factory=dict)
    contexts: dict[str, dict[str, str]] = field(default_factory=dict)
    first_steps: dict[str, FirstStep] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    doubt: str = ""
    """Why the rows may not be those that the run scored."""

    def add(self, example_id: str, row: Row) -> None:
        """Adds a row to the digests of its example.

        Each part is hashed with the input, so that a short one cannot be guessed from a committed receipt.
        """
        earlier = self.examples.get(example_id, "")
        input_text = earlier[:DIGITS] + canonical_json(row.input)
        input_digest = sha256(input_text.encode()).hexdigest()
        gold_digest = sha256(f"{earlier}{input_text}{canonical_json(row.reference)}".encode()).hexdigest()
        self.examples[example_id] = f"{input_digest[:DIGITS]} {gold_digest[:DIGITS]}"
        if row.is_rejected:
            return
        output = row.whole_trace_row or row.output  # an evaluator can read all of a trace row, its timings included
        if self.has_task and output is None:  # a recorded one is scored as it is
            self.outputs[example_id] = FROM_A_TASK
        else:
            earlier_output = self.outputs.get(example_id, "") if earlier else ""
            self.outputs[example_id] = _extended_digest(input_digest, earlier_output, output)
        if row.context is not None:
            self._add_entries(example_id, input_digest, "context", row.context)
        if row.metadata is not None:
            self._add_entries(example_id, input_digest, "metadata", row.metadata)
        if row.is_an_agents_step and example_id not in self.first_steps:
            context = dict(self.contexts.get(example_id, {}))
            self.first_steps[example_id] = FirstStep.model_construct(example=self.examples[example_id], context=context)

    def _add_entries(self, example_id: str, input_digest: str, name: str, part: Any) -> None:
        """Adds a row's context or metadata: a digest for each key, or one for all if it has none."""
        if part == {}:
            return
        digests = self.contexts.setdefault(example_id, {})
        if not isinstance(part, dict):
            digests[name] = _extended_digest(input_digest, digests.get(name, ""), part)
            return
        for key, value in part.items():
            key = intern(f"{name}.{key}")  # so that all rows share one string
            digests[key] = _extended_digest(input_digest, digests.get(key, ""), value)


def _extended_digest(input_digest: str, earlier: str, value: Any) -> str:
    """Returns a digest of `value` and of the `earlier` digest, salted with the digest of the input.

    A receipt shows only the start of that salt. BLAKE2 is used because it is quicker on short texts.
    """
    digest = _new_blake2()
    digest.update(f"{input_digest}{earlier}{canonical_json(value)}".encode())
    return digest.hexdigest()


class _Reading(NamedTuple):
    how: object
    """All that decides what is made of the sources' bytes."""
    indexes: list[SourceIndex]
    digests: RowDigests


def _digests_alone(project: Project, record: Record) -> tuple[RowDigests, list[Stamp | None]]:
    """Returns the digests of today's sources, and the stamps that those which could be read had."""
    digests = RowDigests(project.config.task is not None)
    indexes, _ = index_sources(project, record, digests.add, with_metadata=False)
    return digests, [index.stamp for index in indexes]


class _ReadingAhead:
    """Sources that other processes are indexing and digesting. There are two, since the index is needed sooner."""

    def __init__(self, project: Project, record: Record) -> None:
        self.project = project
        self.record = record
        self._indexing = Reading(lambda: index_sources(project, record))
        self._digesting = Reading(lambda: _digests_alone(project, record))

    @cached_property
    def indexed(self) -> tuple[list[SourceIndex], list[str]]:
        return self._indexing.result() or index_sources(self.project, self.record)

    def finished(self) -> _Reading | None:
        """Waits for the digests. Returns None if they failed, or a file changed between the two readings."""
        indexes, problems = self.indexed
        digests, stamps = self._digesting.result() or (None, None)
        if digests and not problems and stamps == [index.stamp for index in indexes]:
            return _Reading(_how_it_is_read(self.project, self.record), indexes, digests)
        return None


class TodaysRows:
    """Reads today's sources, and remembers the last two readings that made digests: a candidate's and its parent's.

    A review asks for digests and then for text, and two checkouts often have the very same sources.
    """

    def __init__(self) -> None:
        self._kept: deque[_Reading] = deque(maxlen=2)
        self._ahead: _ReadingAhead | None = None

    def digest_ahead(self, project: Project, record: Record) -> None:
        """Starts to read the sources on another core, if they are large, for `indexes` and `digests` to return."""
        stamps = (stamp(project.root / source.path) for source in project.config.sources)
        if sum(own.size for own in stamps if own) >= _WORTH_A_PROCESS:
            with suppress(OSError):
                self._ahead = _ReadingAhead(project, record)

    @property
    def is_reading_ahead(self) -> bool:
        return self._ahead is not None

    def digests(self, run: EvalGlassRun, project: Project) -> RowDigests:
        """Returns the digests of the rows, with any doubt that they are the run's."""
        ahead, self._ahead = self._ahead, None
        if ahead and (finished := ahead.finished()):
            self._kept.appendleft(finished)
        problems: list[str] = []
        if (reading := self._remembered(project, run.record)) is None:
            digests = RowDigests(project.config.task is not None)
            indexes, problems = index_sources(project, run.record, digests.add)
            reading = _Reading(_how_it_is_read(project, run.record), indexes, digests)
            if not problems:
                self._kept.appendleft(reading)
        return replace(reading.digests, doubt=source_mismatch(run, project, reading.indexes, problems))

    def indexes(self, project: Project, record: Record) -> tuple[list[SourceIndex], list[str]]:
        """Returns the indexes of the sources that can be read, and a message for each one that cannot."""
        if self._ahead and self._ahead.project is project and self._ahead.record is record:
            return self._ahead.indexed
        reading = self._remembered(project, record)
        return (reading.indexes, []) if reading else index_sources(project, record)

    def _remembered(self, project: Project, record: Record) -> _Reading | None:
        """Returns a reading of the very bytes that the sources have now, if there is one."""
        for kept in list(self._kept):
            if kept.how == _how_it_is_read(project, record):
                found = (index.for_copy_at(project.root / index.source.path) for index in kept.indexes)
                indexes = [index for index in found if index is not None]
                if len(indexes) == len(kept.indexes):
                    return kept._replace(indexes=indexes)
        return None


def _how_it_is_read(project: Project, record: Record) -> object:
    config = project.config
    return config.task is None, [(source, rejected_lines(record, source)) for source in config.sources]
