"""How far each metric may fall without a concern, and which scores lead a review."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats
from evalglass_tui.model.settings import MetricSettings
from evalglass_tui.stats.estimates import mean
from evalglass_tui.wording import words_in_name

_TENTH = 0.1
_LARGE_GROWTH = 0.5
"""The growth of an amount that is never put down to noise."""
_WIDEST_SCALE = 100
"""A declared range that is wider than this is a limit on an amount, and no scale of grades."""
_WIDEST_SCALE_OF_HARM = 10
"""Where lower is better, a range that is wider than this is already such a limit."""
_ROUNDING = 0.001
"""The share of its range by which a grade can move through no more than another library or processor."""
_WORDS_FOR_AMOUNTS = {
    *("latency", "ttft", "time", "duration", "seconds", "ms", "cost", "costs", "price", "spend", "usd"),
    *("tokens", "steps", "turns", "calls", "length", "bytes", "memory"),
}


class Margins(NamedTuple):
    """The sizes of fall that matter in one metric."""

    margin: float
    """The largest fall that may be put down to noise."""
    negligible: float = 0.0
    """A fall under this is no concern, however sure it is. Passes and failures have no such size."""
    is_amount: bool = False
    is_ceiling: bool = False
    """Whether a fall that reaches the margin counts as a regression without proof, as in an amount."""


def margins_of(run: Run, metric: Metric, settings: MetricSettings) -> Margins:
    """Returns the margins of a metric of the run that is compared against, so that no candidate can widen them."""
    members = [run.metrics[name] for name in pooled_members(run, metric)]
    scores = _scores_of(run, members or [metric])
    value = abs(metric.measured.value or 0.0)
    is_amount = not members and _is_amount(metric, scores)
    width = _width_of(metric, scores) if len(scores) else value
    rounding = 0.0 if all(one.is_binary or one.counts_passes for one in members or [metric]) else _ROUNDING * width
    if (margin := settings.margin_at(value)) is not None:
        return Margins(margin, margin if is_amount else min(margin, rounding), is_amount)
    if metric.negligible_change:  # it is a time on the clock, which follows the machine's load
        twice_as_slow = max(value, metric.negligible_change)
        return Margins(twice_as_slow, twice_as_slow, is_amount=True, is_ceiling=True)
    if is_amount:
        return Margins(_LARGE_GROWTH * value, _TENTH * value, is_amount=True, is_ceiling=True)
    if metric.is_run_level and not members:
        is_share = metric.aggregation == "frequency" or metric.counts_passes
        return Margins(_TENTH * (max(value, 1) if is_share else value), rounding if metric.lacks_scores else 0.0)
    return Margins(_TENTH * width, rounding)


def _width_of(metric: Metric, scores: Floats) -> float:
    """Returns the width of a metric's scale. If that is unknown, it is the scores' mean size or their usual spread."""
    if scale := scale_of(metric, scores):
        return scale[1] - scale[0]
    low, high = np.quantile(scores / 2, [0.05, 0.95], method="nearest")  # halved, so that the gap cannot overflow
    return max(mean(np.abs(scores)), float(high - low) * 2)


def scale_of(metric: Metric, scores: Floats) -> tuple[float, float] | None:
    """Returns the range of a metric's grades: as declared, or else 0 to 1 if all lie in that. None if unknown."""
    if metric.score_range and metric.score_range[1] - metric.score_range[0] <= _WIDEST_SCALE:
        return metric.score_range
    return (0.0, 1.0) if metric.is_binary or bool(((scores >= 0) & (scores <= 1)).all()) else None


def _is_amount(metric: Metric, scores: Floats) -> bool:
    """Whether a metric measures something that is spent, such as time, and grades nothing."""
    if metric.is_usage:
        return True
    if metric.is_binary or metric.counts_passes or metric.is_run_level or metric.direction == "higher_is_better":
        return False
    scale = scale_of(metric, scores)
    is_wide = scale is None or (metric.direction is not None and scale[1] - scale[0] > _WIDEST_SCALE_OF_HARM)
    return is_wide or not _WORDS_FOR_AMOUNTS.isdisjoint(words_in_name(metric.name))


def _scores_of(run: Run, metrics: Iterable[Metric]) -> Floats:
    return np.concatenate([run.scores.value[run.scores.counting_rows(metric.name)] for metric in metrics])


def pooled_members(run: Run, metric: Metric) -> tuple[str, ...]:
    """Returns the means that a figure is the mean of, if it is one. Their pairs are then its own."""
    members = [run.metrics.get(name) for name in metric.made_from] if metric.aggregation == "group" else []
    return metric.made_from if members and all(member and not member.is_run_level for member in members) else ()


def lead_names(run: Run, metrics: Iterable[Metric]) -> list[str]:
    """Returns the leads among some of a run's metrics: those marked so, else its first gate, else its headline.

    A log's headline, or else its first score, leads beside a gate, which would otherwise be a way to unseat it.
    """
    able = [metric for metric in metrics if metric.settings.lead is not False and metric.settings.direction != "none"]
    if marked := [metric.name for metric in able if metric.settings.lead]:
        return marked
    scores = [metric for metric in able if not (metric.is_usage or metric.is_possible)]
    scores = [metric for metric in scores if not metric.is_run_level or pooled_members(run, metric)] or scores
    scores.sort(key=lambda metric: metric.name != run.headline)
    gates = [
        metric for metric in scores if metric.settings.has_gate or (metric.authority and metric.authority.can_gate)
    ]
    first = scores[:1] if scores and (not gates or scores[0].gate is None) else []
    return list(dict.fromkeys(metric.name for metric in (*gates[:1], *first)))
