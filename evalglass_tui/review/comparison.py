"""Two or more runs side by side: for each metric, which is best on the examples that all of them share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui import progress
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.measurement import Direction, Interval, Measurement
from evalglass_tui.model.metric import Metric, agreed_direction, by_urgency
from evalglass_tui.model.run import Revision, Run
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows
from evalglass_tui.stats.estimates import TOLERANCE, measure
from evalglass_tui.stats.pairing import ABSENT, PerExample, gap_interval, level_for, lined_up

Outcome = Literal["best", "tied", "behind"]


class Result(NamedTuple):
    """One run in one metric."""

    measured: Measurement
    """The mean of the shared examples or, of a figure that is no mean, the run's own value."""
    delta: float | None = None
    interval: Interval | None = None
    """Of the delta."""
    outcome: Outcome | None = None


@dataclass(frozen=True, eq=False)
class MetricComparison:
    metric: Metric
    direction: Direction | None
    ids: Sequence[str]
    """Of the examples that any run has for it."""
    sides: dict[int, PerExample]
    """By the place of each run that has the metric."""
    results: dict[int, Result]

    @cached_property
    def n_common(self) -> int:
        return int(_is_common(self.sides).sum())

    @cached_property
    def n_in_any(self) -> int:
        return int(np.any([side.counting > 0 for side in self.sides.values()], axis=0).sum())

    @cached_property
    def disagreements(self) -> Rows:
        """Places in `ids`, the widest gaps first. Last come those that one run scores and another failed to."""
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
    """The examples whose input or gold is not the same in every run."""
    rescored: Sequence[str]
    """The metrics whose scoring is not."""
    unknown: Sequence[tuple[str, ...]]
    """For each run, which of "the examples" and "the scoring" could have been edited unseen."""
    caveats: Sequence[str]
    revisions: Sequence[Revision | None]


def _is_common(sides: dict[int, PerExample]) -> Mask:
    return np.asarray(np.all([side.counting > 0 for side in sides.values()], axis=0))


def _differing(digests: Iterable[Mapping[str, str]]) -> list[str]:
    """The keys for which two runs have different digests."""
    first: dict[str, str] = {}
    pairs = (pair for own in digests for pair in own.items())
    return list(dict.fromkeys(key for key, digest in pairs if first.setdefault(key, digest) != digest))


def compare_runs(
    runs: Sequence[Run],
    inputs: Sequence[RunInputs],
    revisions: Sequence[Revision | None],
    names: Sequence[str],
) -> Comparison:
    """`names` are the metrics wanted. With none, all are."""
    place_of: dict[str, int] = {}
    slots = []
    for run in runs:
        places = [place_of.setdefault(name, len(place_of)) for name in run.scores.example.values]
        slots.append(np.array(places, dtype=np.int32)[run.scores.example.codes])
    every = {metric.name: metric for run in runs for metric in by_urgency(run.metrics.values())}
    wanted = names or sorted(every, key=lambda name: every[name].is_usage)
    metrics = {}
    ids = np.array(list(place_of), dtype=object)
    for done, name in enumerate(wanted):
        progress.report("comparing", done / len(wanted))
        metrics[name] = _compare_metric(name, runs, slots, ids)
    edited = _differing(own.example_versions() for own in inputs)
    rescored = [name for name in _differing(own.scoring_versions() for own in inputs) if name in metrics]
    unknown = [own.unknown_versions() for own in inputs]
    caveats = list(dict.fromkeys(caveat for run in runs for caveat in run.history_caveats))
    return Comparison(runs, metrics, edited, rescored, unknown, caveats, revisions)


def _compare_metric(
    name: str, runs: Sequence[Run], slots: Sequence[Codes], ids: NDArray[np.object_]
) -> MetricComparison:
    own = {place: run.metrics[name] for place, run in enumerate(runs) if name in run.metrics}
    direction = agreed_direction(own.values())
    metric = next(iter(own.values()))
    each, used = lined_up([runs[place].scores for place in own], [slots[place] for place in own], name, direction)
    sides = dict(zip(own, each, strict=True))
    names = ids[used].tolist()
    is_common = _is_common(sides)
    if figure := next((one for one in own.values() if one.is_run_level), None):
        results = {place: Result(one.measured) for place, one in own.items()}
        return MetricComparison(figure, direction, names, sides, results)
    values = {place: side.value[is_common] for place, side in sides.items()}
    results = {place: Result(_measured(own[place], values[place], sides[place])) for place in own}
    if direction and len(own) > 1 and is_common.sum() > 1:
        results = _ranked(results, values, own, direction)
    return MetricComparison(metric, direction, names, sides, results)


def _measured(metric: Metric, values: Floats, side: PerExample) -> Measurement:
    is_binary = metric.is_binary and bool(np.isin(values, (0, 1)).all())  # the mean of repeats is no flip
    return measure(values, int((side.row != ABSENT).sum()), "mean", binary=is_binary, score_range=_range_of(metric))


def _range_of(metric: Metric) -> tuple[float, float]:
    return (0.0, 1.0) if metric.is_binary else metric.score_range or (0 if metric.is_usage else -math.inf, math.inf)


def _ranked(
    results: dict[int, Result], values: dict[int, Floats], metrics: dict[int, Metric], direction: Direction
) -> dict[int, Result]:
    sign = 1 if direction == "higher_is_better" else -1
    level = level_for(len(results))
    means = {place: result.measured.value or 0.0 for place, result in results.items()}
    best = max(means, key=lambda place: sign * means[place])

    lows, highs = zip(*map(_range_of, metrics.values()), strict=True)
    widest = max(highs) - min(lows)

    def against_best(place: int) -> Result:
        with np.errstate(over="ignore"):
            interval = gap_interval(np.nan_to_num(values[place] - values[best]), level, widest)
        delta = float(np.nan_to_num(means[place] - means[best]))
        is_sure = interval is not None and not interval.lower <= 0 <= interval.upper
        is_behind = is_sure and abs(delta) > max(metrics[best].negligible_change, TOLERANCE)
        return Result(results[place].measured, delta, interval, "behind" if is_behind else "tied")

    return {p: one._replace(delta=0.0, outcome="best") if p == best else against_best(p) for p, one in results.items()}
