"""Collects a log's metrics. Each example has one row for each, with its epochs or repeats already folded."""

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
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.model.metric import FailureRule, Metric
from evalglass_tui.model.scores import POOLED, STATUSES, Finding, ScoreTable
from evalglass_tui.number_text import number
from evalglass_tui.privacy import without_credentials
from evalglass_tui.stats.estimates import mean, measure
from evalglass_tui.wording import without_colours

AS_STORED = "as stored"
Remarks = Iterable[tuple[str, str]]

_BATCH = 2000
_VALIDITY = {"scored": "valid", POOLED: "not_applicable"}
_SHORT_OF_FULL_MARKS: dict[Direction | None, FailureRule] = {
    "higher_is_better": FailureRule(below=1),
    "lower_is_better": FailureRule(above=0),
}
_NEGLIGIBLE_SECONDS = 0.1
_NEGLIGIBLE_SHARE_OF_TIME = 0.1

_LONGEST_MESSAGE = 300
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Timeout)\b")
_WORDS = re.compile(r"\b[^\W\d]{2,}\b")


class Outcome(NamedTuple):
    """How one example did on one metric."""

    value: float | None
    status: str = "scored"
    findings: tuple[Finding, ...] = ()
    repeats: tuple[float | None, ...] = ()
    """The value of each epoch or repeat, if there are several. None for one that does not count."""


IN_A_FIGURE = Outcome(None, POOLED)


def mean_of_repeats(repeats: Sequence[Outcome]) -> Outcome:
    if len(repeats) == 1:
        return repeats[0]
    values = [repeat.value for repeat in repeats if repeat.value is not None]
    findings = tuple(dict.fromkeys(found for repeat in repeats for found in repeat.findings))
    value, status = (mean(np.array(values)), "scored") if values else (None, repeats[0].status)
    return Outcome(value, status, findings, tuple(repeat.value for repeat in repeats))


class Scoreboard:
    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        self.checks: list[Check] = []
        self.notices: list[Notice] = []
        self._outcomes: dict[str, Mapping[str, Outcome]] = {}

    def free_name(self, name: str) -> str:
        """A log's own names can be anything, the ones that we use included."""
        numbered = (f"{name} ({n})" for n in range(2, len(self.metrics) + 2))
        return name if name not in self.metrics else next(free for free in numbered if free not in self.metrics)

    def warn(self, message: str) -> None:
        self.notices.append(Notice(message, qualifies_scores=True))

    def add_mean(
        self,
        name: str,
        outcomes: Mapping[str, Outcome],
        *,
        sense: Sense,
        is_pass_or_fail: bool = False,
        caution: str = "",
        remarks: Remarks = (),
    ) -> None:
        """With `is_pass_or_fail`, an item fails unless it has full marks, which is also known of scores of 0 or 1."""
        values = np.array([one.value for one in outcomes.values() if one.value is not None], dtype=np.float64)
        is_binary = len(values) > 0 and bool(np.isin(values, (0, 1)).all())
        folded = {value for one in outcomes.values() for value in one.repeats or (one.value,)} - {None}
        is_share = (is_pass_or_fail or folded <= {0, 1}) and bool(((values >= 0) & (values <= 1)).all())
        rule = _SHORT_OF_FULL_MARKS.get(sense.direction)
        bounds = (0.0, 1.0) if is_share else None
        self._outcomes[name] = outcomes
        self.metrics[name] = Metric(
            name=name,
            measured=measure(values, len(outcomes), "mean", binary=is_binary, score_range=bounds),
            direction=sense.direction,
            likely_direction=sense.likely,
            is_binary=is_binary,
            score_range=bounds,
            failure_rule=rule if is_share else None,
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
        outcomes: Mapping[str, Outcome] | None = None,
        made_from: Iterable[str] = (),
        caution: str = "",
        remarks: Remarks = (),
    ) -> None:
        """For a value that is no mean of item scores. `kind` says what it is instead."""
        self._outcomes[name] = outcomes = outcomes or {}
        n = sum(one.status == POOLED for one in outcomes.values()) if n is None else n
        shown = value if value is not None and math.isfinite(value) else None
        self.metrics[name] = Metric(
            name=name,
            measured=Measurement(shown, n, max(n, len(outcomes))),
            aggregation=kind,
            is_run_level=True,
            made_from=tuple(made_from),
            direction=sense.direction,
            likely_direction=sense.likely,
            group="Scores",
            caution=caution,
            remarks=tuple(remarks),
        )

    def add_usage(self, unit: str, used: Iterable[tuple[str, float | None]]) -> None:
        """`used` has an amount for each epoch or repeat of each example. Nothing is added if none is above zero."""
        amounts: dict[str, list[float]] = {}
        for example, amount in used:
            if amount is not None:
                amounts.setdefault(example, []).append(amount)
        if not any(map(any, amounts.values())):
            return
        means = [own[0] if len(own) == 1 else mean(np.array(own)) for own in amounts.values()]
        name = self.free_name(f"usage/{unit}")
        total = sum(map(sum, amounts.values()))
        self._outcomes[name] = dict(zip(amounts, map(Outcome, means), strict=True))
        measured = measure(np.array(means), len(means), "mean", binary=False, score_range=(0, math.inf))
        jitter = max(_NEGLIGIBLE_SECONDS, _NEGLIGIBLE_SHARE_OF_TIME * (measured.value or 0))
        self.metrics[name] = Metric(
            name=name,
            measured=measured,
            negligible_change=jitter if unit == "seconds" else 0.0,
            is_usage=True,
            direction="lower_is_better",
            group="Usage, per example",
            remarks=(("in all", f"{total:,.0f}" if unit == "tokens" else number(total)),),
        )

    def mark_as_stored(self, names: Iterable[str | None]) -> None:
        """Those of them that are figures. A mean is always worked out here."""
        for name in list(names):
            if name is not None and name in self.metrics and self.metrics[name].is_run_level:
                self.metrics[name] = replace(self.metrics[name], caution=AS_STORED)

    def put_first(self, names: Iterable[str], heading: str) -> None:
        first = {name: replace(self.metrics[name], group=heading) for name in names}
        self.metrics = first | {name: metric for name, metric in self.metrics.items() if name not in first}

    def table(self, path: Path) -> ScoreTable:
        return fold_scores(self._batches(), path, (*STATUSES, POOLED))

    def _batches(self) -> Iterator[list[dict[str, Any]]]:
        for metric, outcomes in self._outcomes.items():
            left = iter(outcomes.items())
            while batch := [_score(metric, *pair) for pair in islice(left, _BATCH)]:
                progress.report("checking")
                yield batch


def _score(metric: str, example: str, outcome: Outcome) -> dict[str, Any]:
    value, status, findings, repeats = outcome
    validity = _VALIDITY.get(status, "not_measured")
    score: dict[str, Any] = {"metric": metric, "example_id": example, "status": status, "validity": validity}
    score["value"] = value
    if findings:
        score["diagnostics"] = [found._asdict() for found in findings]
    if repeats:
        score["repeats"] = list(repeats)
    return score


def _first_line(message: str, longest: int = _LONGEST_MESSAGE) -> str:
    return message.strip().partition("\n")[0][:longest]


def finding(code: str, severity: str, message: str) -> Finding:
    return Finding(code, severity, _first_line(message))


def error_finding(message: str) -> Finding:
    """The kind of error is the exception's class, or else the words that the message opens with."""
    message = without_credentials(_first_line(message, 10 * _LONGEST_MESSAGE))  # a key that is cut is not recognised
    opening = unicodedata.normalize("NFC", without_colours(_first_line(message)))
    exception = _EXCEPTION.search(opening)
    words = _WORDS.findall(re.split(r"[:(\[{\"']", opening.removeprefix("Error:"))[0])[:3]
    kind = exception[0] if exception else "_".join(words).lower()
    return Finding(f"error.{kind}" if kind else "error", "error", _first_line(message))
