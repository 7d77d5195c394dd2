"""Joins a run's scores to the rows of its sources."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from evalglass_tui.model.example import Example
from evalglass_tui.model.report import Run
from evalglass_tui.model.run import Record
from evalglass_tui.model.scores import Codes, Column, Mask, ScoreTable
from evalglass_tui.store.history import latest_in
from evalglass_tui.store.seal import sealed_identity
from evalglass_tui.store.sources import SourceIndex, index_sources, source_mismatch

NO_ROW = -1
NOT_IN_A_SOURCE = "No source has this row. It may come from a lane, whose text is not kept."


@dataclass(frozen=True, eq=False)
class Examples:
    """Examples are numbered through the sources in order. Arrays over them have a spare last slot, for NO_ROW."""

    of_score: Codes
    indexes: Sequence[SourceIndex] = ()
    forbidden_sources: frozenset[str] = frozenset()
    forbidden_ids: frozenset[str] = frozenset()
    """The examples that have a row whose own data policy is forbidden."""
    caveat: str = ""
    """Why the text may not be what was scored."""
    why_missing: str = ""
    """Why a score that has no row has none."""
    is_saved: bool = False
    """The rows come from a saved copy rather than from the project's files."""

    @classmethod
    def none(cls, record: Record, why: str) -> "Examples":
        return cls(np.full(len(record.scores), NO_ROW, dtype=np.int32), why_missing=why)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.indexes))]

    def __len__(self) -> int:
        return self._starts[-1]

    @cached_property
    def forbidden(self) -> Mask:
        flags = [index.source.name in self.forbidden_sources for index in self.indexes]
        forbidden = np.repeat([*flags, False], [*map(len, self.indexes), 1])
        if self.forbidden_ids:
            names = (name for index in self.indexes for name in index.example_ids)
            forbidden[:-1] |= np.array([name in self.forbidden_ids for name in names], dtype=bool)
        return forbidden

    @cached_property
    def metadata(self) -> dict[str, Column]:
        """Per key, a column over the examples, in which code 0 is "not set"."""
        columns = {}
        for name in sorted({name for index in self.indexes for name in index.metadata}):
            codes, code_of = np.zeros(len(self) + 1, dtype=np.int32), dict[str | None, int]({None: 0})
            for start, index in zip(self._starts, self.indexes, strict=False):
                if key := index.metadata.get(name):
                    shared = np.array([code_of.setdefault(value, len(code_of)) for value in key.code_of])
                    codes[start + np.array(key.examples)] = shared[np.array(key.codes)]
            columns[name] = Column(codes, list(code_of))
        return columns

    def exportable(self) -> "Examples":
        """As if the forbidden sources were not there."""
        of_score = np.where(self.forbidden[self.of_score], np.int32(NO_ROW), self.of_score)
        return replace(self, of_score=of_score)

    def read(self, numbers: Iterable[int]) -> Iterator[Example | None]:
        """Raises InputError if a source has changed since it was indexed."""
        with ExitStack() as files:
            readers: dict[int, Callable[[int], Example]] = {}
            for number in numbers:
                if number == NO_ROW:
                    yield None
                    continue
                which = bisect_right(self._starts, number) - 1
                if which not in readers:
                    readers[which] = files.enter_context(self.indexes[which].reading())
                example = readers[which](number - self._starts[which])
                yield replace(example, forbidden=True) if self.forbidden[number] else example

    def for_score(self, row: int) -> Example | None:
        (example,) = self.read([int(self.of_score[row])])
        return example


def is_latest(run: Run) -> bool:
    """Whether today's files can stand for the run: it is its project's latest, or a copy of that."""
    return run.ref.role == "latest" or is_still_latest(run)


def is_still_latest(run: Run) -> bool:
    """Going by the disk as it is now, where a rerun may have landed since the run was read."""
    latest = latest_in(run.ref.reports) if run.ref.reports else []
    return any(sealed_identity(path.parent) == run.identity for path in latest)


def todays_examples(run: Run) -> Examples:
    record, project = run.record, run.project
    if project is None:
        return Examples.none(record, "No config was found, so the sources are unknown.")
    if not is_latest(run):
        return Examples.none(record, "This is an older run, and today's sources may not be what it scored.")
    indexes, problems = index_sources(project, record)
    caveat = source_mismatch(run, project, indexes, problems)
    why_missing = " ".join(problems) or (caveat if not any(map(len, indexes)) else "") or NOT_IN_A_SOURCE
    return joined(record, indexes, caveat, why_missing)


def joined(record: Record, indexes: Sequence[SourceIndex], caveat: str, why_missing: str) -> Examples:
    # Forbidden then or forbidden now: loosening the config afterwards does not release what was scored under it.
    forbidden = {manifest.source for manifest in record.head.source_manifests if manifest.data_policy == "forbidden"}
    forbidden |= {index.source.name for index in indexes if index.source.data_policy == "forbidden"}
    forbidden_ids = frozenset(name for index in indexes for name in index.forbidden_ids)
    return Examples(_join(record.scores, indexes), indexes, frozenset(forbidden), forbidden_ids, caveat, why_missing)


def _join(scores: ScoreTable, indexes: Sequence[SourceIndex]) -> Codes:
    """By unit id where the example id agrees; else, since lines may have moved, by an example id that is unique."""
    unit_codes = _codes_in(scores.unit, (name for index in indexes for name in index.unit_ids))
    example_codes = _codes_in(scores.example, (name for index in indexes for name in index.example_ids))
    by_unit = _sole_holder(unit_codes, len(scores.unit.values))[scores.unit.codes]
    direct = np.append(example_codes, NO_ROW)[by_unit] == scores.example.codes
    example_codes[by_unit[direct]] = NO_ROW  # taken, so no twin with the same id can have it
    by_example = _sole_holder(example_codes, len(scores.example.values))[scores.example.codes]
    return np.where(direct, by_unit, by_example)


def _codes_in(column: Column, names: Iterable[str]) -> Codes:
    return np.array([column.code_of.get(name, NO_ROW) for name in names], dtype=np.int32)


def _sole_holder(codes: Codes, size: int) -> Codes:
    """For each code, the one example that has it, or NO_ROW if none or several do."""
    holder = np.full(size + 1, NO_ROW, dtype=np.int32)
    holder[codes] = np.arange(len(codes))
    holder[np.flatnonzero(np.bincount(codes[codes != NO_ROW]) > 1)] = NO_ROW
    return holder[:size]
