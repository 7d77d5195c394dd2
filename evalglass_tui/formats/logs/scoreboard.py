"""Collects a log's metrics, checks and notices, and makes the findings that explain its scores.

Each example has one row for each metric, with its epochs or repeats already folded.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.files.score_columns import fold_scores
from evalglass_tui.formats.logs.direction import Sense
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import POOLED, STATUSES, Codes, Column, Finding, Floats, ScoreTable
from evalglass_tui.number_text import number
from evalglass_tui.privacy import without_credentials
from evalglass_tui.stats.estimates import mean, measure
from evalglass_tui.stats.unpaired import passes_behind, with_stored_interval
from evalglass_tui.wording import one_line, shortened, without_colours

AS_STORED = "as stored"
"""The caution on a metric whose value is taken from the log, and not recomputed."""
Remarks = Iterable[tuple[str, str]]
"""Pairs of a label and a text, which are shown with a metric."""

_BATCH_SIZE = 2000
_VALIDITY = {"scored": "valid", POOLED: "not_applicable"}
_NEGLIGIBLE_SECONDS = 0.1
_NEGLIGIBLE_SHARE_OF_TIME = 0.1

_LONGEST_MESSAGE = 300
_LONGEST_TEXT = 200
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Timeout)\b")
_WORDS = re.compile(r"\b[^\W\d]{2,}\b")


class Outcome(NamedTuple):
    """How one example did on one metric."""

    value: float | None
    status: str = "scored"
    findings: tuple[Finding, ...] = ()
    repeats: tuple[float | None, ...] = ()
    """The value of each epoch or repeat, if there are several. None for one that does not count."""
    text: str = ""
    """What the scorer gave, where the value does not say it."""


IN_A_FIGURE = Outcome(None, POOLED)
"""The outcome of an example that goes into a figure such as BLEU, and has no number of its own to be averaged."""


class Outcomes(NamedTuple):
    """How some examples did on one metric, as columns. Most outcomes are a bare number, and need no object."""

    ids: Sequence[str]
    values: Floats
    """The value of each example, or NaN where it has none."""
    details: Mapping[int, Outcome]
    """By its place, each outcome that is more than a finite number."""

    @classmethod
    def of(cls, outcomes: "Mapping[str, Outcome] | Outcomes") -> "Outcomes":
        if isinstance(outcomes, Outcomes):
            return outcomes
        values = np.array([outcome.value for outcome in outcomes.values()], dtype=np.float64)
        details = {
            place: outcome
            for place, (outcome, is_finite) in enumerate(zip(outcomes.values(), np.isfinite(values), strict=True))
            if not is_finite or outcome[1:] != _BARE[1:]
        }
        return cls(list(outcomes), values, details)

    @property
    def counted(self) -> Floats:
        return self.values[~np.isnan(self.values)]


_BARE = Outcome(0.0)


def own_words(values: Iterable[Any]) -> str:
    """Returns what a scorer gave an example as one short text. Repeats that agree are not listed one by one."""
    texts = [number(value) if type(value) is float else one_line(as_text(value), _LONGEST_TEXT) for value in values]
    return shortened(", ".join(texts if len(set(texts)) > 1 else texts[:1]), _LONGEST_TEXT)


def mean_of_repeats(repeats: Sequence[Outcome]) -> Outcome:
    """Folds an example's repeats into one outcome, with the mean of their values and all of their findings."""
    if len(repeats) == 1:
        return repeats[0]
    values = [repeat.value for repeat in repeats if repeat.value is not None]
    findings = tuple(dict.fromkeys(finding for repeat in repeats for finding in repeat.findings))
    repeat_values = tuple(repeat.value for repeat in repeats)
    if not values:
        return Outcome(None, repeats[0].status, findings, repeat_values)
    return Outcome(mean(np.array(values)), "scored", findings, repeat_values)


class Scoreboard:
    """The metrics, checks and notices of a log while it is being loaded."""

    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        self.checks: list[Check] = []
        self.notices: list[Notice] = []
        self.unread: list[str] = []
        """The metrics of which the runner could read no score, and counted each as 0."""
        self._outcomes: dict[str, Outcomes] = {}

    def free_name(self, name: str) -> str:
        """Returns the name, with a number added if a metric already has it.

        A log's own names can be anything, including those that this program gives.
        """
        if name not in self.metrics:
            return name
        numbered = (f"{name} ({n})" for n in range(2, len(self.metrics) + 2))
        return next(free for free in numbered if free not in self.metrics)

    def warn(self, message: str) -> None:
        """Adds a notice that qualifies the scores."""
        self.notices.append(Notice(message, qualifies_scores=True))

    def add(self, metric: Metric, outcomes: Mapping[str, Outcome]) -> None:
        """Adds a metric that has already been measured."""
        self._outcomes[metric.name] = Outcomes.of(outcomes)
        self.metrics[metric.name] = metric

    def add_mean(
        self,
        name: str,
        outcomes: Mapping[str, Outcome] | Outcomes,
        *,
        sense: Sense,
        is_pass_or_fail: bool = False,
        caution: str = "",
        remarks: Remarks = (),
    ) -> None:
        """Adds a metric that is the mean of the examples' outcomes.

        With `is_pass_or_fail`, an item fails unless it has full marks. The same goes for scores that are all 0 or 1.
        """
        outcomes = Outcomes.of(outcomes)
        values = outcomes.counted
        is_zero_or_one = (values == 0) | (values == 1)
        is_binary = len(values) > 0 and bool(is_zero_or_one.all())
        repeated = [outcome for outcome in outcomes.details.values() if outcome.repeats]
        shares = sum(outcome.value not in (0, 1, None) for outcome in repeated)
        repeats_are_binary = {value for outcome in repeated for value in outcome.repeats} <= {0, 1, None}
        counts_passes = is_pass_or_fail or (repeats_are_binary and int(is_zero_or_one.sum()) + shares == len(values))
        is_share = counts_passes and bool(((values >= 0) & (values <= 1)).all())
        bounds = (0.0, 1.0) if is_share else None
        self._outcomes[name] = outcomes
        self.metrics[name] = Metric(
            name=name,
            measured=measure(values, len(outcomes.ids), "mean", binary=is_binary, score_range=bounds),
            direction=sense.direction,
            likely_direction=sense.likely,
            is_binary=is_binary,
            score_range=bounds,
            counts_passes=is_share,
            group="Scores",
            caution=caution,
            remarks=tuple(remarks),
        )

    def add_figure(
        self,
        name: str,
        value: float | None,
        kind: str,
        *,
        sense: Sense,
        n: int | None = None,
        total: int = 0,
        outcomes: Mapping[str, Outcome] | None = None,
        made_from: Iterable[str] = (),
        caution: str = "",
        remarks: Remarks = (),
        stderr: float | None = None,
    ) -> None:
        """Adds a run-level metric, whose value is no mean of item scores. `kind` says what it is instead."""
        outcomes = outcomes or {}
        self._outcomes[name] = Outcomes.of(outcomes)
        if n is None:
            n = sum(outcome.status == POOLED for outcome in outcomes.values())
        finite_value = value if value is not None and math.isfinite(value) else None
        self.metrics[name] = Metric(
            name=name,
            measured=Measurement(finite_value, n, max(n, total, len(outcomes))),
            aggregation=kind,
            is_run_level=True,
            made_from=tuple(made_from),
            stderr=stderr if stderr is not None and 0 <= stderr < math.inf else None,
            direction=sense.direction,
            likely_direction=sense.likely,
            group="Scores",
            caution=caution,
            remarks=tuple(remarks),
        )

    def mark_scores_as_lacking(self, name: str, is_rate: bool = False) -> None:
        """Marks a figure as standing for scores that were not logged, and gives it an interval if it can have one.

        `is_rate` says that it is a share of passes. Its standard error can show that too.
        """
        metric = self.metrics[name]
        value, n = metric.measured.value, metric.measured.n
        passes = passes_behind(value, metric.stderr) if value is not None and metric.stderr else None
        if passes and n in (0, passes):
            metric = replace(
                metric, measured=replace(metric.measured, n=passes, total=max(passes, metric.measured.total))
            )
            is_rate = True
        is_rate = is_rate and value is not None and 0 <= value <= 1
        metric = replace(metric, lacks_scores=True, counts_passes=is_rate, score_range=(0.0, 1.0) if is_rate else None)
        self.metrics[name] = with_stored_interval(metric)

    def add_usage(self, unit: str, used: Iterable[tuple[str, float | None]]) -> None:
        """Adds a metric for the tokens, cost or seconds that an example takes, unless every amount is zero.

        `used` has an example's id and an amount for each epoch or repeat.
        """
        amounts: dict[str, list[float]] = {}
        for example, amount in used:
            if amount is not None:
                amounts.setdefault(example, []).append(amount)
        if not any(map(any, amounts.values())):
            return
        means = [repeats[0] if len(repeats) == 1 else mean(np.array(repeats)) for repeats in amounts.values()]
        outcomes = Outcomes(list(amounts), np.array(means), {})
        total = float(sum(map(sum, amounts.values())))
        self.add_amount(
            self.free_name(f"usage/{unit}"), outcomes, total, units_per_second=1.0 if unit == "seconds" else None
        )

    def add_amount(self, name: str, outcomes: Outcomes, total: float, units_per_second: float | None) -> None:
        """Adds a metric of usage. `units_per_second` is None unless it is a time on the clock."""
        self._outcomes[name] = outcomes
        measured = measure(outcomes.counted, len(outcomes.ids), "mean", binary=False, score_range=(0, math.inf))
        jitter = units_per_second and max(
            _NEGLIGIBLE_SECONDS * units_per_second, _NEGLIGIBLE_SHARE_OF_TIME * (measured.value or 0)
        )
        self.metrics[name] = Metric(
            name=name,
            measured=measured,
            negligible_change=jitter or 0.0,
            is_usage=True,
            direction="lower_is_better",
            group="Usage, per example",
            remarks=(("in all", f"{total:,.0f}" if total.is_integer() and not units_per_second else number(total)),),
        )

    def mark_as_stored(self, names: Iterable[str | None]) -> None:
        """Marks the run-level metrics among these as taken from the log. A mean is always recomputed."""
        for name in list(names):
            if name is not None and name in self.metrics and self.metrics[name].is_run_level:
                self.metrics[name] = replace(self.metrics[name], caution=AS_STORED)

    def put_first(self, names: Iterable[str], heading: str = "Scores") -> None:
        """Moves some metrics to the front, under a heading."""
        first = {name: replace(self.metrics[name], group=heading) for name in names}
        self.metrics = first | {name: metric for name, metric in self.metrics.items() if name not in first}

    def table(self, path: Path) -> ScoreTable:
        """Returns the outcomes of all metrics as a score table.

        Each distinct kind of outcome is checked and folded once, and the rows then refer to their kind.
        """
        columns = {name: outcomes for name, outcomes in self._outcomes.items() if outcomes.ids}
        kinds: dict[Outcome, int] = {}
        kind_codes = _joined([_kind_codes(outcomes, kinds) for outcomes in columns.values()])
        folded = fold_scores(_batches(kinds), path, (*STATUSES, POOLED))
        texts = {text: code for code, text in enumerate(dict.fromkeys(["", *(kind.text for kind in kinds)]))}
        text = Column(np.array([texts[kind.text] for kind in kinds], dtype=np.int32), tuple(texts))

        def by_row(of_kinds: Column) -> Column:
            return Column(of_kinds.codes[kind_codes], of_kinds.values)

        sizes = [len(outcomes.ids) for outcomes in columns.values()]
        return ScoreTable(
            metric=Column(np.repeat(np.arange(len(columns), dtype=np.int32), sizes), tuple(columns)),
            example=_id_column([outcomes.ids for outcomes in columns.values()]),
            value=np.concatenate([np.empty(0), *(outcomes.values for outcomes in columns.values())]),
            status=by_row(folded.status),
            validity=by_row(folded.validity),
            unit=by_row(folded.unit),
            version=by_row(folded.version),
            findings=by_row(folded.findings),
            rest=by_row(folded.rest),
            text=by_row(text) if len(texts) > 1 else None,
        )


def _joined(parts: list[Codes]) -> Codes:
    return np.concatenate([np.empty(0, np.int32), *parts])


def _kind_codes(outcomes: Outcomes, kinds: dict[Outcome, int]) -> Codes:
    """Returns the code of each outcome's kind, which is all of it but a finite value. New kinds are added."""
    progress.report("checking")
    codes = np.zeros(len(outcomes.ids), dtype=np.int32)
    if len(outcomes.details) < len(codes):
        codes[:] = kinds.setdefault(_BARE, len(kinds))
    for place, outcome in outcomes.details.items():
        kind = outcome if outcome.value is None or not math.isfinite(outcome.value) else Outcome(0.0, *outcome[1:])
        codes[place] = kinds.setdefault(kind, len(kinds))
    return codes


def _id_column(ids_by_metric: list[Sequence[str]]) -> Column:
    """Returns the column of all metrics' ids. Most metrics have the ids of the first, which are in order already."""
    first = ids_by_metric[0] if ids_by_metric else []
    in_order = np.arange(len(first), dtype=np.int32)
    if all(ids is first for ids in ids_by_metric):
        return Column(np.tile(in_order, len(ids_by_metric)), tuple(first))
    code_of: dict[str, int] = {}
    parts = [np.array([code_of.setdefault(name, len(code_of)) for name in ids], np.int32) for ids in ids_by_metric]
    return Column(_joined(parts), tuple(code_of))


def _batches(kinds: Iterable[Outcome]) -> Iterator[list[dict[str, Any]]]:
    remaining = iter(kinds)
    while batch := list(map(_score_row, islice(remaining, _BATCH_SIZE))):
        progress.report("checking")
        yield batch


def _score_row(outcome: Outcome) -> dict[str, Any]:
    """Returns an outcome as the dict that `fold_scores` takes."""
    value, status, findings, repeats, _ = outcome
    validity = _VALIDITY.get(status, "not_measured")
    score: dict[str, Any] = {"metric": "", "status": status, "validity": validity, "value": value}
    if findings:
        score["diagnostics"] = [finding._asdict() for finding in findings]
    if repeats:
        score["repeats"] = list(repeats)
    return score


def _first_line(message: str, longest: int = _LONGEST_MESSAGE) -> str:
    return message.strip().partition("\n")[0][:longest]


def finding(code: str, severity: str, message: str) -> Finding:
    """Returns a finding that keeps only the start of a message's first line."""
    return Finding(code, severity, _first_line(message))


def error_finding(message: str) -> Finding:
    """Returns the finding for an error message, with credentials hidden.

    Its code names the exception's class, or else the words that the message opens with.
    """
    # Credentials are hidden before the message gets its final length, since a key that is cut is not recognised.
    message = without_credentials(_first_line(message, 10 * _LONGEST_MESSAGE))
    opening = unicodedata.normalize("NFC", without_colours(_first_line(message)))
    exception = _EXCEPTION.search(opening)
    first_phrase = re.split(r"[:(\[{\"']", opening.removeprefix("Error:"))[0]
    words = _WORDS.findall(first_phrase)[:3]
    kind = exception[0] if exception else "_".join(words).lower()
    return Finding(f"error.{kind}" if kind else "error", "error", _first_line(message))
