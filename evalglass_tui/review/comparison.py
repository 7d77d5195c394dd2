"""Two or more runs side by side: for each metric, which is best on the examples that all of them share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui import progress
from evalglass_tui.model.inputs import RunInputs, keys_that_differ
from evalglass_tui.model.measurement import Direction, Interval, Measurement
from evalglass_tui.model.metric import Metric, agreed_direction, by_urgency
from evalglass_tui.model.run import Revision, Run
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows
from evalglass_tui.stats.estimates import TOLERANCE, Clusters, measure
from evalglass_tui.stats.pairing import (
    ABSENT,
    PerExample,
    bonferroni_level,
    gap_interval,
    line_up_by_example,
    outcome_of,
)
from evalglass_tui.stats.unpaired import Gap, Summary, summary_of
from evalglass_tui.wording import sentence

Outcome = Literal["best", "tied", "behind"]


class Result(NamedTuple):
    """How one run did in one metric."""

    measured: Measurement
    """The mean over the shared examples or, for a run-level metric, the run's own value."""
    delta: float | None = None
    """The run's mean minus the best run's."""
    interval: Interval | None = None
    """The confidence interval of `delta`."""
    outcome: Outcome | None = None
    """It is "best" for the run that the others are measured from, which need not be a winner."""


@dataclass(frozen=True, eq=False)
class MetricComparison:
    """One metric across the runs. A run's place is its index in `Comparison.runs`."""

    metric: Metric
    direction: Direction | None
    ids: Sequence[str]
    """The ids of the examples that any run has for the metric."""
    sides: dict[int, PerExample]
    """The scores of each run that has the metric, lined up with `ids`, by the run's place."""
    results: dict[int, Result]
    is_unpaired: bool = False
    """Whether a run lacks its scores, so that the runs are compared by the figures that they store."""

    @cached_property
    def winner(self) -> int | None:
        """The place of the run that all the others are behind, and would be if its errors counted as failures."""
        outcomes = [result.outcome for result in self.results.values()]
        if "best" not in outcomes or "tied" in outcomes:
            return None
        best = next(place for place, result in self.results.items() if result.outcome == "best")
        if self.is_unpaired:
            return best
        sign = 1 if self.direction == "higher_is_better" else -1
        scores = {place: sign * side.value for place, side in self.sides.items()}
        own = scores.pop(best)
        worst = min(np.nanmin(values) for values in (own, *scores.values()))
        at_worst = np.where(np.isnan(own) & (self.sides[best].row != ABSENT), worst, own)
        with np.errstate(over="ignore"):
            return best if all(np.nansum(at_worst - values) > 0 for values in scores.values()) else None

    @cached_property
    def n_common(self) -> int:
        """The number of examples with a score that counts in every run that has the metric."""
        return int(_is_common(self.sides).sum())

    @cached_property
    def n_in_any(self) -> int:
        return int(np.any([side.counting > 0 for side in self.sides.values()], axis=0).sum())

    @cached_property
    def disagreements(self) -> Rows:
        """The indexes into `ids` of the examples on which the runs disagree, the widest gaps first.

        Last come those that one run scored and another failed to.
        """
        values = np.array([side.value for side in self.sides.values()])
        with np.errstate(over="ignore"):
            spread = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
        has_error = np.any([(side.row != ABSENT) & (side.counting == 0) for side in self.sides.values()], axis=0)
        places = np.flatnonzero((spread > TOLERANCE) | (has_error & ~np.isnan(values).all(axis=0)))
        return places[np.argsort(-spread[places], kind="stable")]


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: Sequence[Run]
    metrics: dict[str, MetricComparison]
    edited: Sequence[str]
    """The examples whose input or reference is not the same in every run."""
    rescored: Sequence[str]
    """The metrics whose scoring is not the same in every run."""
    unknown: Sequence[tuple[str, ...]]
    """For each run, which of "the examples" and "the scoring" could have been edited unseen."""
    caveats: Sequence[str]
    revisions: Sequence[Revision | None]

    @property
    def has_item_scores(self) -> bool:
        return not all(compared.metric.is_run_level for compared in self.metrics.values())


def compare_runs(
    runs: Sequence[Run],
    inputs: Sequence[RunInputs],
    revisions: Sequence[Revision | None],
    names: Sequence[str],
) -> Comparison:
    """Returns the comparison of some runs in the metrics that `names` lists, or in all if it is empty."""
    place_of: dict[str, int] = {}
    slots = []
    for run in runs:
        places = [place_of.setdefault(name, len(place_of)) for name in run.scores.example.values]
        slots.append(np.array(places, dtype=np.int32)[run.scores.example.codes])
    all_metrics = {metric.name: metric for run in runs for metric in by_urgency(run.metrics.values())}
    wanted = names or sorted(all_metrics, key=lambda name: all_metrics[name].is_usage)
    metrics = {}
    ids = np.array(list(place_of), dtype=object)
    for done, name in enumerate(wanted):
        progress.report("comparing", done / len(wanted))
        metrics[name] = _compare_metric(name, runs, slots, ids)
    edited = keys_that_differ(run_inputs.example_versions() for run_inputs in inputs)
    scored_differently = keys_that_differ(run_inputs.scoring_versions() for run_inputs in inputs)
    rescored = [name for name in scored_differently if name in metrics]
    unknown = [run_inputs.unknown_versions() for run_inputs in inputs]
    readings = [sentence(run.how_it_was_read) for run in runs if run.how_it_was_read]
    caveats = list(dict.fromkeys([*readings, *(caveat for run in runs for caveat in run.history_caveats)]))
    return Comparison(runs, metrics, edited, rescored, unknown, caveats, revisions)


def _compare_metric(
    name: str, runs: Sequence[Run], slots: Sequence[Codes], ids: NDArray[np.object_]
) -> MetricComparison:
    """Returns the comparison in one metric. `slots` gives, for each row of each run, its example's index in `ids`."""
    metrics = {place: run.metrics[name] for place, run in enumerate(runs) if name in run.metrics}
    direction = agreed_direction(metrics.values())
    metric = next(iter(metrics.values()))
    tables = [runs[place].scores for place in metrics]
    per_run, used_slots = line_up_by_example(tables, [slots[place] for place in metrics], name, direction)
    sides = dict(zip(metrics, per_run, strict=True))
    example_ids = ids[used_slots].tolist()
    is_common = _is_common(sides)
    if run_level := next((run_metric for run_metric in metrics.values() if run_metric.is_run_level), None):
        results = {place: Result(run_metric.measured) for place, run_metric in metrics.items()}
        summaries = {place: own for place in metrics if (own := summary_of(metrics[place], sides[place].value))}
        is_unpaired = any(own.lacks_scores for own in metrics.values()) and len(summaries) == len(metrics)
        if is_unpaired and direction and len(metrics) > 1:
            results = _with_unpaired_outcomes(results, summaries, direction)
        return MetricComparison(run_level, direction, example_ids, sides, results, is_unpaired)
    values = {place: side.value[is_common] for place, side in sides.items()}
    clustering = next(filter(None, (runs[place].clustering for place in metrics)), None)
    clusters = clustering.numbers_of(ids[used_slots[is_common]]) if clustering else None
    results = {place: Result(_measure_mean(metrics[place], values[place], sides[place], clusters)) for place in metrics}
    if direction and len(metrics) > 1 and is_common.sum() > 1:
        results = _with_outcomes(results, values, metrics, direction, clusters)
    return MetricComparison(metric, direction, example_ids, sides, results)


def _is_common(sides: dict[int, PerExample]) -> Mask:
    """Returns, for each example, whether it has a score that counts in every run."""
    return np.asarray(np.all([side.counting > 0 for side in sides.values()], axis=0))


def _measure_mean(metric: Metric, values: Floats, side: PerExample, clusters: Clusters) -> Measurement:
    is_binary = metric.is_binary and bool(np.isin(values, (0, 1)).all())  # a mean of repeats need not be 0 or 1
    return measure(
        values,
        int((side.row != ABSENT).sum()),
        "mean",
        binary=is_binary,
        score_range=_range_of(metric),
        clusters=clusters,
    )


def _range_of(metric: Metric) -> tuple[float, float]:
    if metric.is_binary:
        return 0.0, 1.0
    lowest = 0 if metric.is_usage else -math.inf
    return metric.score_range or (lowest, math.inf)


def _with_outcomes(
    results: dict[int, Result],
    values: dict[int, Floats],
    metrics: dict[int, Metric],
    direction: Direction,
    clusters: Clusters,
) -> dict[int, Result]:
    """Returns the results with the best run marked, and each other run marked as tied with it or behind it."""
    sign = 1 if direction == "higher_is_better" else -1
    level = bonferroni_level(len(results))
    means = {place: result.measured.value or 0.0 for place, result in results.items()}
    best = max(means, key=lambda place: sign * means[place])

    lows, highs = zip(*map(_range_of, metrics.values()), strict=True)
    widest_gap = max(highs) - min(lows)

    def against_best(place: int) -> Result:
        with np.errstate(over="ignore"):
            interval = gap_interval(np.nan_to_num(values[place] - values[best]), level, widest_gap, clusters)
        delta = float(np.nan_to_num(means[place] - means[best]))
        is_sure = interval is not None and not interval.lower <= 0 <= interval.upper
        is_behind = is_sure and abs(delta) > max(metrics[best].negligible_change, TOLERANCE)
        return Result(results[place].measured, delta, interval, "behind" if is_behind else "tied")

    best_result = results[best]._replace(delta=0.0, outcome="best")
    return {place: best_result if place == best else against_best(place) for place in results}


def _with_unpaired_outcomes(
    results: dict[int, Result], summaries: dict[int, Summary], direction: Direction
) -> dict[int, Result]:
    """Returns the results with their outcomes, going by each run's value and standard error."""
    sign = 1 if direction == "higher_is_better" else -1
    best = max(summaries, key=lambda place: sign * summaries[place].value)

    def against_best(place: int) -> Result:
        gap = Gap.between(summaries[best], summaries[place])
        interval = gap.interval(bonferroni_level(len(results))) if gap else None
        is_behind = interval is not None and outcome_of(interval, direction) == "regression"
        delta = summaries[place].value - summaries[best].value
        return Result(results[place].measured, delta, interval, "behind" if is_behind else "tied")

    best_result = results[best]._replace(delta=0.0, outcome="best")
    return {place: best_result if place == best else against_best(place) for place in results}
