"""Every score of a run, as NumPy columns, and the clusters that their diagnostics form."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.arrays import distinct_in
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.base import Count, Model
from evalglass_tui.model.metric import Metric
from evalglass_tui.privacy import error_without_credentials

Rows = NDArray[np.intp]
Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

Status = Literal["scored", "blocked", "non_evaluable", "skipped", "error"]
STATUSES = get_args(Status)
POOLED = "pooled"
"""The status of an item that goes into a figure such as BLEU, and has no number of its own to be averaged."""
Validity = Literal["valid", "invalid", "not_measured", "not_applicable"]
VALIDITIES = get_args(Validity)
Severity = Literal["info", "warning", "error"]
SEVERITIES = get_args(Severity)

WITHHELD = "left out, as its data policy may forbid it"

NO_ROWS: Rows = np.empty(0, np.intp)


class Cluster(Model):
    metric: str
    code: str
    severity: Severity
    count: Count
    message: Any = ""


class Finding(NamedTuple):
    """The part of a diagnostic that clusters are made of. Evaluators may put anything in the message."""

    code: str
    severity: str
    message: Any


@dataclass(frozen=True, eq=False)
class Column:
    """A column that holds each distinct value once, and a code per row."""

    codes: Codes
    values: Sequence[Any]

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    @cached_property
    def code_of(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    def codes_of(self, values: Iterable[Any]) -> Codes:
        """Returns the code of each value, or -1 for one that the column does not hold."""
        values = tuple(values)
        # These need no index of the values. The ids of a run and of its source or its parent are mostly the same.
        if not values or values == self.values:
            return np.arange(len(values), dtype=np.int32)
        return np.fromiter(map(self.code_of.get, values, repeat(-1)), dtype=np.int32)

    def where(self, keep: Sequence[bool] | Mask) -> Mask:
        """Returns a mask over the rows, from one boolean for each distinct value."""
        kept = np.flatnonzero(keep)
        if len(kept) > 1:
            return np.asarray(keep, dtype=bool).take(self.codes)
        # Comparing is ten times as quick as looking up.
        return self.codes == int(kept[0]) if len(kept) else np.zeros(len(self.codes), dtype=bool)

    def is_one_of(self, wanted: Sequence[Any]) -> Mask:
        """Returns a mask of the rows whose value is one of these."""
        keep = np.zeros(len(self.values) + 1, dtype=bool)  # the last is for the values that the column does not hold
        keep[self.codes_of(wanted)] = True
        return self.where(keep[:-1])

    def take(self, rows: Rows) -> list[Any]:
        """Returns the values in these rows."""
        return [self.values[code] for code in self.codes[rows].tolist()]

    def map_rows(self, rows: Mask, change: Callable[[Any], Any]) -> "Column":
        """Returns a column in which these rows have a changed value. `change` is asked once for each distinct one."""
        values = list(self.values)
        new_codes = np.arange(len(self.values), dtype=np.int32)
        added: dict[Any, int] = {}
        for code in np.flatnonzero(np.bincount(self.codes[rows])).tolist():
            if (changed := change(self.values[code])) != self.values[code]:
                new_codes[code] = added.setdefault(changed, len(values) + len(added))
        return Column(np.where(rows, new_codes[self.codes], self.codes), [*values, *added])

    def rows_by_value(self, rows: Rows) -> dict[Any, list[int]]:
        grouped = defaultdict(list)
        for row, value in zip(rows.tolist(), self.take(rows), strict=True):
            grouped[value].append(row)
        return dict(grouped)


def pack(fields: dict[str, Any]) -> bytes:
    """Returns free-form fields as bytes, which take a tenth of the memory, and are equal when the fields are."""
    return marshal.dumps(fields, 2)  # later versions add back-references, which vary between equal values


def unpack(packed: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = marshal.loads(packed)
    return fields


def with_credentials_hidden(packed: bytes) -> bytes:
    """Returns packed fields whose diagnostics hold no credential that can be recognised."""
    fields = unpack(packed)
    stored = fields.get("diagnostics")
    hidden = error_without_credentials(stored)
    return packed if hidden == stored else pack(fields | {"diagnostics": hidden})


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The scores of a run, with a column for each field and a row for each score."""

    metric: Column
    status: Column
    validity: Column
    example: Column
    unit: Column
    version: Column
    """The version of the evaluator."""
    findings: Column
    """A tuple of `Finding` for each score, made from its diagnostics."""
    rest: Column
    """The remaining fields of each score, unknown ones included, packed."""
    value: Floats
    """The value of each score, or NaN where it has none."""
    markers: Mapping[str, str] = field(default_factory=dict)
    """Ids that a runner uses for rows that are no examples, each with the words to show for it."""
    text: Column | None = None
    """What the scorer gave, such as the grade "B", where the value does not say it. None if no score has any."""
    stored_findings: Column | None = None
    """The findings in the runner's words, which `clusters` keeps, where `findings` has more telling ones."""

    def __len__(self) -> int:
        return len(self.value)

    @cached_property
    def is_counted(self) -> Mask:
        """Which scores enter an aggregate: those that are scored and valid."""
        return self.status.is_one_of(["scored"]) & self.validity.is_one_of(["valid"])

    @cached_property
    def is_unscored(self) -> Mask:
        """Which items should count, and do not."""
        return ~self.is_counted & ~self.status.is_one_of([POOLED])

    @cached_property
    def is_example(self) -> Mask:
        """Which scores are of an example. The runner's marker rows are not, nor are scores that name none."""
        if not self.markers and None not in self.example.values:  # it saves making an index of all the ids
            return np.ones(len(self), dtype=bool)
        return ~self.example.is_one_of([*self.markers, None])

    @cached_property
    def example_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.example.codes[self.is_example])))

    @cached_property
    def rows_by_metric(self) -> dict[str, Rows]:
        narrowest = np.min_scalar_type(len(self.metric.values))  # NumPy sorts up to 16 bits twice as fast
        order = np.argsort(self.metric.codes.astype(narrowest), kind="stable")
        ends = np.cumsum(np.bincount(self.metric.codes, minlength=len(self.metric.values)))
        return dict(zip(self.metric.values, np.split(order, ends[:-1]), strict=False))

    @cached_property
    def subject(self) -> Codes:
        """A number for each (example, unit) pair: the thing that was scored, even where ids repeat."""
        example_of_unit = np.zeros(len(self.unit.values), dtype=np.int32)
        example_of_unit[self.unit.codes] = self.example.codes
        if np.array_equal(example_of_unit[self.unit.codes], self.example.codes):
            return self.unit.codes
        pairs = self.unit.codes.astype(np.int64) * len(self.example.values) + self.example.codes
        return np.asarray(np.unique(pairs, return_inverse=True)[1], dtype=np.int32)

    @cached_property
    def clusters(self) -> tuple[Cluster, ...]:
        """Scores grouped by metric and diagnostic code, the gravest and largest first."""
        clusters = [cluster for metric in self.rows_by_metric for cluster in _clusters_of(self, metric)]
        return tuple(sorted(clusters, key=lambda c: (-SEVERITIES.index(c.severity), -c.count, c.metric, c.code)))

    def example_key(self, rows: Rows) -> Rows:
        """Returns a number for each row, equal for the repeats of an example.

        Scores that name no example are told apart by their unit.
        """
        return np.where(self.is_example[rows], self.example.codes[rows], len(self.example.values) + self.subject[rows])

    def has_repeats(self, metric: str) -> bool:
        """Whether any example has more than one score that counts for a metric."""
        scores_per_example = np.bincount(self.example_key(self.counting_rows(metric)))
        return bool(scores_per_example.max(initial=0) > 1)

    def repeat_counts(self) -> tuple[Codes, Codes]:
        """Returns, for each row, how many repeats were folded into it and how many of those count. 0 with none."""
        repeats = [unpack(packed).get("repeats") for packed in self.rest.values]
        lists = [values if isinstance(values, list) else [] for values in repeats]
        folded = np.array([len(values) for values in lists], dtype=np.int32)
        counting = np.array([len(values) - values.count(None) for values in lists], dtype=np.int32)
        return folded[self.rest.codes], counting[self.rest.codes]

    def why_unscored(self, row: int) -> str:
        """Returns the status that keeps a score from counting, or its validity if it was scored."""
        return str(self.validity[row] if self.status[row] == "scored" else self.status[row])

    def text_at(self, row: int) -> str:
        """Returns a score in its scorer's own words, or "" if its value says all."""
        return self.text[row] if self.text else ""

    def texts_of(self, metric: str) -> Counter[str]:
        """Returns how many of a metric's scores have each text."""
        return Counter(filter(None, self.text.take(self.rows_of(metric)) if self.text else ()))

    def example_name(self, example_id: str | None) -> str:
        """Returns the words to show for an example id, which may be missing or a marker."""
        return "(no id)" if example_id is None else self.markers.get(example_id, example_id)

    def rows_of(self, metric: str) -> Rows:
        return self.rows_by_metric.get(metric, NO_ROWS)

    def example_rows(self, metric: str) -> Rows:
        """Returns the rows of a metric that are examples, and so without the runner's marker rows."""
        rows = self.rows_of(metric)
        return rows.compress(self.is_example.take(rows))

    def example_rows_with(self, column: Column, ids: Sequence[str]) -> dict[str, list[int]]:
        """Returns, for each of these ids that the column holds, its rows that are examples."""
        return column.rows_by_value(np.flatnonzero(column.is_one_of(ids) & self.is_example))

    def count_examples(self, metric: str) -> int:
        """Returns how many examples have a row for a metric, scored or not."""
        return int(np.count_nonzero(np.bincount(self.example.codes[self.example_rows(metric)])))

    def metrics_of(self, examples: Sequence[str]) -> tuple[str, ...]:
        """Returns the metrics that have a row for any of these examples."""
        codes = distinct_in(self.metric.codes[self.example.is_one_of(examples)]).tolist()
        return tuple(self.metric.values[code] for code in codes)

    def counting_rows(self, metric: str) -> Rows:
        """Returns the rows of a metric that enter its aggregate."""
        rows = self.rows_of(metric)
        return rows.compress(self.is_counted.take(rows))

    def with_metrics_renamed(self, new_names: Mapping[str, str]) -> "ScoreTable":
        names = [new_names.get(name, name) for name in self.metric.values]
        return replace(self, metric=Column(self.metric.codes, names))

    def without_credentials(self) -> "ScoreTable":
        """Returns a table in which no unscored item's diagnostics hold a credential, as a failed call's may."""

        def hide_credentials(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
            return tuple(
                finding._replace(message=as_text(error_without_credentials(finding.message))) for finding in findings
            )

        rest = self.rest.map_rows(self.is_unscored, with_credentials_hidden)
        changed = rest.codes != self.rest.codes
        if not changed.any():
            return self
        return replace(self, findings=self.findings.map_rows(changed, hide_credentials), rest=rest)

    def without_text(self, rows: Mask) -> "ScoreTable":
        """Returns a table in which these scores hold nothing that an evaluator wrote, since it may quote an example."""

        def withhold_messages(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
            return tuple(finding._replace(message=WITHHELD) for finding in findings)

        def blank_fields(packed: bytes) -> bytes:
            fields = unpack(packed)
            kept = dict.fromkeys(fields) | {key: fields[key] for key in fields.keys() & {"evidence_refs"}}
            if (diagnostics := fields.get("diagnostics")) is not None:
                kept["diagnostics"] = [
                    Finding(entry["code"], entry["severity"], WITHHELD)._asdict() for entry in diagnostics
                ]
            return pack(kept)

        findings = self.findings.map_rows(rows, withhold_messages)
        rest = self.rest.map_rows(rows, blank_fields)
        stored = self.stored_findings and self.stored_findings.map_rows(rows, withhold_messages)
        return replace(self, findings=findings, stored_findings=stored, rest=rest)

    def extras(self, row: int) -> dict[str, Any]:
        """Returns the fields of a score that have no column of their own."""
        return unpack(self.rest[row])

    def score(self, row: int) -> dict[str, Any]:
        """Returns one score, with the fields that it was stored with."""
        value = float(self.value[row])
        optional = {
            "value_text": self.text_at(row) or None,
            "example_id": self.example[row],
            "unit_id": self.unit[row],
            "evaluator_version": self.version[row],
        }
        return {
            "metric": self.metric[row],
            "value": None if value != value else value,
            "status": self.status[row],
            "validity": self.validity[row],
            **{key: text for key, text in optional.items() if text is not None},
            **self.extras(row),
        }


def _tally_findings(scores: ScoreTable, rows: Rows) -> Iterator[tuple[tuple[Finding, ...], int]]:
    """Yields each distinct list of findings among these rows, and how many of them carry it."""
    findings = scores.stored_findings or scores.findings
    tally = np.bincount(findings.codes[rows])
    for code in np.flatnonzero(tally).tolist():
        yield findings.values[code], int(tally[code])


def _clusters_of(scores: ScoreTable, metric: str) -> Iterator[Cluster]:
    """Yields a cluster for each diagnostic code of a metric, with its gravest severity and a message of that one."""
    sizes: Counter[str] = Counter()
    by_code: dict[str, list[Finding]] = defaultdict(list)
    for findings, count in _tally_findings(scores, scores.rows_of(metric)):
        for code in {finding.code for finding in findings}:
            sizes[code] += count
        for finding in findings:
            by_code[finding.code].append(finding)
    for code, members in by_code.items():
        severity = max((finding.severity for finding in members), key=SEVERITIES.index)
        message = min((finding.message for finding in members if finding.severity == severity), key=_message_order)
        yield Cluster.model_construct(metric=metric, code=code, severity=severity, count=sizes[code], message=message)


def _message_order(message: Any) -> tuple[float, str]:
    """Returns a sort key that puts numbers first, by value, and then other messages as text."""
    return (message, "") if isinstance(message, int | float) else (float("inf"), str(message))


def failing_scores(scores: ScoreTable, metrics: Mapping[str, Metric]) -> Mask:
    """Returns which scores count and fail: by their metric's rule, or with no rule, by a warning or an error."""
    has_warning_or_error = [
        any(finding.severity != "info" for finding in findings) for findings in scores.findings.values
    ]
    flagged = scores.findings.where(has_warning_or_error)
    failing = np.zeros(len(scores), dtype=bool)
    for name, metric in metrics.items():
        rows = scores.counting_rows(name)
        failing[rows] = flagged[rows] if metric.has_no_failure_rule else values_that_fail(scores.value[rows], metric)
    return failing


def values_that_fail(values: Floats, metric: Metric) -> Mask:
    """Returns which of some values fail by a metric's rule. With no rule, none does."""
    rule = metric.effective_failure_rule
    failing = np.zeros(len(values), dtype=bool)
    for limit, is_past in ((rule.below, np.less), (rule.above, np.greater), (rule.at_least, np.greater_equal)):
        if limit is not None:
            failing |= is_past(values, limit)
    return failing
