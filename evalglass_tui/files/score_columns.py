"""Folds batches of decoded scores into columns, checking each field once per distinct value."""

import sys
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, repeat
from operator import is_not
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import TOO_DEEP, is_too_deep
from evalglass_tui.model.scores import (
    SEVERITIES,
    STATUSES,
    VALIDITIES,
    Column,
    Finding,
    ScoreTable,
    Status,
    Validity,
    pack,
)

_NUMBER_OR_NULL = {float, int, type(None)}
_SCALARS = {*_NUMBER_OR_NULL, str, bool}
_LARGEST = sys.float_info.max


class _UsualScore(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The shape of nearly every score, which decodes several times as fast as a dict. Any other stays a dict."""

    metric: str
    status: Status
    validity: Validity
    value: float | None = None
    example_id: str | None = None
    unit_id: str | None = None
    evaluator_version: str | None = None
    diagnostics: Any = msgspec.UNSET
    evidence_refs: Any = msgspec.UNSET
    provenance: Any = msgspec.UNSET


_USUAL_FIELDS = _UsualScore.__struct_fields__
_COLUMN_FIELDS = _USUAL_FIELDS[: _USUAL_FIELDS.index("diagnostics")]
decode_usual_scores = msgspec.json.Decoder(list[_UsualScore]).decode


class _InvalidScore(Exception):
    """A field of the score at `index` in a batch is wrong."""

    def __init__(self, index: int, field: str, cause: str) -> None:
        self.index = index
        self.field = field
        self.cause = cause


class _Interner(dict[Any, int]):
    """Builds one column, giving each new value the next code if `accepts` takes it.

    `wanted` says in words what is accepted, for the error message.
    """

    def __init__(self, accepts: Callable[[Any], bool], wanted: str) -> None:
        self.accepts = accepts
        self.wanted = wanted
        self.codes = array("i")
        self._in_order: list[Any] = []

    def __missing__(self, value: Any) -> int:
        if not self.accepts(value):
            raise TypeError
        self[value] = code = len(self)
        self._in_order.append(value)
        return code

    def add(self, field: str, values: Sequence[Any]) -> None:
        try:
            # Most batches hold one value, or the ids of an earlier metric in the same order. Comparing beats hashing.
            first = self[values[0]]
            size = len(values)
            if values[0] == values[-1] and values.count(values[0]) == size:
                self.codes.extend(array("i", [first]) * size)
            elif self._in_order[first : first + size] == list(values):
                self.codes.frombytes(np.arange(first, first + size, dtype=np.int32).tobytes())
            else:
                self.codes.fromlist(list(map(self.__getitem__, values)))
        except TypeError:
            index = next(i for i, value in enumerate(values) if not self.accepts(value))
            cause = "missing" if values[index] is None else f"should be {self.wanted}, not {values[index]!r:.60}"
            raise _InvalidScore(index, field, cause) from None

    def column(self) -> Column:
        # The garbage collector stops tracking a tuple of strings, but would scan a list in every full collection.
        return Column(np.frombuffer(self.codes, dtype=np.int32), tuple(self))


def _is_id(value: Any) -> bool:
    return value is None or type(value) is str


def packed_within_limits(fields: dict[str, Any]) -> bytes | None:
    """Returns the fields packed, or None if they are nested too deeply or cannot be packed."""
    try:
        packed = pack(fields)
    except ValueError:
        return None
    # Each level of nesting takes at least five bytes, so short values need no walk.
    return None if len(packed) > 5 * limits.NESTING and is_too_deep(fields) else packed


_SplitBatch = tuple[dict[str, Sequence[Any]], Iterable[tuple[int, dict[str, Any]]]]
"""A batch as the values of each column field, and the index and other fields of each score that has others."""


def _split_dicts(batch: list[Any]) -> _SplitBatch:
    """Splits a batch of dicts. The column fields are popped from each dict, which is left with the rest."""
    if set(map(type, batch)) != {dict}:
        index = next(index for index, score in enumerate(batch) if type(score) is not dict)
        raise _InvalidScore(index, "", "should be an object")
    columns: dict[str, Sequence[Any]] = {
        field: list(map(dict.pop, batch, repeat(field), repeat(None))) for field in _COLUMN_FIELDS
    }
    versions = columns["evaluator_version"]
    if not _SCALARS.issuperset(map(type, versions)):
        # Evaluators may put anything here, so a list or an object stays with the rest.
        for score, version in zip(batch, versions, strict=True):
            if type(version) not in _SCALARS:
                score["evaluator_version"] = version
        columns["evaluator_version"] = [version if type(version) in _SCALARS else None for version in versions]
    return columns, compress(enumerate(batch), batch)


def _split_usual_scores(batch: list[Any]) -> _SplitBatch:
    transposed = zip(*map(astuple, batch), strict=True)
    columns: dict[str, Sequence[Any]] = dict(zip(_USUAL_FIELDS, transposed, strict=True))
    rests: dict[int, dict[str, Any]] = {}
    for field in _USUAL_FIELDS[len(_COLUMN_FIELDS) :]:
        values = columns.pop(field)
        for index in compress(range(len(batch)), map(is_not, values, repeat(msgspec.UNSET))):
            rests.setdefault(index, {})[field] = values[index]
    return columns, sorted(rests.items())


class _TableBuilder:
    def __init__(self, statuses: Sequence[str]) -> None:
        self.fields = {
            "metric": _Interner(lambda value: type(value) is str, "text"),
            "status": _Interner(statuses.__contains__, f"one of {', '.join(statuses)}"),
            "validity": _Interner(VALIDITIES.__contains__, f"one of {', '.join(VALIDITIES)}"),
            "example_id": _Interner(_is_id, "text"),
            "unit_id": _Interner(_is_id, "text"),
            "evaluator_version": _Interner(lambda value: True, "anything"),
        }
        self.values = array("d")
        self.rest_codes = array("i")
        self.rests = {pack({}): 0}
        """The code of each distinct packed "rest": the fields of a score that have no column of their own."""
        self.findings_of_rest = array("i", [0])
        """For each rest's code, the code of its findings."""
        self.findings: list[tuple[Finding, ...]] = [()]
        self.finding_codes = {repr(()): 0}

    def add(self, batch: list[Any]) -> None:
        split = _split_usual_scores if type(batch[0]) is _UsualScore else _split_dicts
        columns, rests = split(batch)
        for field, interner in self.fields.items():
            interner.add(field, columns[field])
        self._add_values(columns["value"], columns["status"])
        codes = [0] * len(batch)
        for index, rest in rests:
            codes[index] = self._rest_code(index, rest)
        self.rest_codes.fromlist(codes)

    def _add_values(self, values: Sequence[Any], statuses: Sequence[str]) -> None:
        """Appends a batch's values, each of which must be finite if its item is scored, and null otherwise."""
        status = self.fields["status"]
        scored = np.array(status.codes[-len(values) :]) == status.get("scored", -1)
        if set(map(type, values)) <= _NUMBER_OR_NULL:
            try:
                numbers = np.array(values, dtype=np.float64)
            except OverflowError:
                numbers = np.array([np.inf if v and abs(v) > _LARGEST else v for v in values], dtype=np.float64)
            nulls_elsewhere = all(values[index] is None for index in np.flatnonzero(~scored).tolist())
            if nulls_elsewhere and np.isfinite(numbers[scored]).all():
                self.values.frombytes(numbers.tobytes())
                return
        # Some value is wrong, so go through them one by one to say which.
        for index, (value, status_word) in enumerate(zip(values, statuses, strict=True)):
            if status_word != "scored" and value is not None:
                raise _InvalidScore(
                    index, "value", f"should be null for an item whose status is {status_word}, not {value!r:.60}"
                )
            if status_word == "scored" and not (type(value) in (int, float) and abs(value) <= _LARGEST):
                raise _InvalidScore(index, "value", f"should be a finite number for a scored item, not {value!r:.60}")

    def _rest_code(self, index: int, rest: dict[str, Any]) -> int:
        """Returns the code for a score's other fields. New ones are stored, along with their findings."""
        packed = packed_within_limits(rest)
        if packed is None:
            raise _InvalidScore(index, "", TOO_DEEP)
        code = self.rests.get(packed)
        if code is None:
            code = self.rests[packed] = len(self.rests)
            findings = _findings_of(index, rest.get("diagnostics"))
            findings_code = self.finding_codes.setdefault(repr(findings), len(self.findings))
            if findings_code == len(self.findings):
                self.findings.append(findings)
            self.findings_of_rest.append(findings_code)
        return code

    def table(self) -> ScoreTable:
        rest = Column(np.frombuffer(self.rest_codes, dtype=np.int32), tuple(self.rests))
        return ScoreTable(
            metric=self.fields["metric"].column(),
            status=self.fields["status"].column(),
            validity=self.fields["validity"].column(),
            example=self.fields["example_id"].column(),
            unit=self.fields["unit_id"].column(),
            version=self.fields["evaluator_version"].column(),
            findings=Column(np.frombuffer(self.findings_of_rest, dtype=np.int32)[rest.codes], self.findings),
            rest=rest,
            value=np.frombuffer(self.values, dtype=np.float64),
        )


def _findings_of(index: int, diagnostics: Any) -> tuple[Finding, ...]:
    """Checks a score's diagnostics, and returns their findings."""
    if diagnostics is None:
        return ()
    if not isinstance(diagnostics, list) or not all(isinstance(entry, dict) for entry in diagnostics):
        raise _InvalidScore(index, "diagnostics", "should be a list of objects")
    for entry in diagnostics:
        if type(entry.get("code")) is not str or entry.get("severity") not in SEVERITIES:
            raise _InvalidScore(index, "diagnostics", f"each needs a code and a severity ({', '.join(SEVERITIES)})")
    return tuple(
        Finding(entry["code"], entry["severity"], "" if entry.get("message") is None else entry["message"])
        for entry in diagnostics
    )


def fold_scores(batches: Iterable[list[Any]], path: Path, statuses: Sequence[str] = STATUSES) -> ScoreTable:
    """Builds a table from batches of scores, or raises InputError for an invalid one. Dicts in a batch are modified."""
    builder = _TableBuilder(statuses)
    scores_before = 0
    for batch in batches:
        try:
            builder.add(batch)
        except _InvalidScore as invalid:
            place = f"scores[{scores_before + invalid.index}].{invalid.field}".rstrip(".")
            raise InputError(path, invalid.cause, place) from None
        scores_before += len(batch)
    return builder.table()


def score_table(scores: Sequence[dict[str, Any]], path: Path) -> ScoreTable:
    """Builds a table from scores in memory. Each has a metric, example_id, status, validity and value."""
    copies = list(map(dict, scores))  # folding takes the fields out of each dict
    return fold_scores([copies] if copies else [], path)
