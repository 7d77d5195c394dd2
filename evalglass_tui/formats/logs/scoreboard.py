"""Collects a log's metrics, checks and notices.

Each example has one row for each metric, with its epochs or repeats already folded.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from evalglass_tui.formats.logs.direction import Sense
from evalglass_tui.formats.logs.outcomes import Outcome, Outcomes, score_table
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import POOLED, ScoreTable
from evalglass_tui.number_text import number
from evalglass_tui.stats.estimates import mean, measure
from evalglass_tui.stats.unpaired import passes_behind, with_stored_interval

AS_STORED = "as stored"
"""The caution on a metric whose value is taken from the log, and not recomputed."""
Remarks = Iterable[tuple[str, str]]
"""Pairs of a label and a text, which are shown with a metric."""

_NEGLIGIBLE_SECONDS = 0.1
_NEGLIGIBLE_SHARE_OF_TIME = 0.1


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
        is_binary = len(values) > 0 and bool(((values == 0) | (values == 1)).all())
        counts_passes = is_pass_or_fail or outcomes.are_passes_or_failures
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
        jitter = 0.0
        if units_per_second:
            jitter = max(_NEGLIGIBLE_SECONDS * units_per_second, _NEGLIGIBLE_SHARE_OF_TIME * (measured.value or 0))
        self.metrics[name] = Metric(
            name=name,
            measured=measured,
            negligible_change=jitter,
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
        return score_table(self._outcomes, path)
