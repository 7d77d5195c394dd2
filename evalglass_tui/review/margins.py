"""How far each metric may fall without a concern, and which scores lead a review."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats
from evalglass_tui.model.settings import MetricSettings

_TENTH = 0.1
_LARGE_GROWTH = 0.5
"""The growth of an amount that is never put down to noise."""
_WIDEST_SCALE = 100
"""A declared range that is wider than this is a limit on an amount, and no scale of grades."""
_NAME_OF_AN_AMOUNT = re.compile(
    r"(?<![a-z])(?:latency|costs?|price|usd|time|duration|seconds|ms|tokens|steps|turns|length)(?![a-z])", re.IGNORECASE
)


class Margins(NamedTuple):
    """The sizes of fall that matter in one metric."""

    margin: float
    """The largest fall that may be put down to noise."""
    negligible: float = 0.0
    """A fall under this is no concern, however sure it is. Only an amount has such a size."""
    is_ceiling: bool = False
    """Whether a fall that reaches the margin counts as a regression without proof, as in an amount."""


def margins_of(run: Run, metric: Metric, settings: MetricSettings) -> Margins:
    """Returns the margins of a metric of the run that is compared against, so that no candidate can widen them."""
    members = [run.metrics[name] for name in pooled_members(run, metric)]
    scores = _scores_of(run, members or [metric])
    value = abs(metric.measured.value or 0.0)
    is_amount = not members and _is_amount(metric, scores)
    if (margin := settings.margin_at(value)) is not None:
        return Margins(margin, margin if is_amount else 0.0)
    if metric.negligible_change:  # it is a time on the clock, which follows the machine's load
        twice_as_slow = max(value, metric.negligible_change)
        return Margins(twice_as_slow, twice_as_slow, is_ceiling=True)
    if is_amount:
        return Margins(_LARGE_GROWTH * value, _TENTH * value, is_ceiling=True)
    if metric.is_run_level and not members:
        if lacks_its_scores(run, metric):
            return Margins(0.0)
        return Margins(_TENTH * (max(value, 1) if metric.aggregation == "frequency" else value))
    low, high = scale_of(metric, scores) or (0.0, float(np.abs(scores).mean()) if len(scores) else value)
    return Margins(_TENTH * (high - low))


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
    return scale_of(metric, scores) is None or bool(_NAME_OF_AN_AMOUNT.search(metric.name))


def _scores_of(run: Run, metrics: Iterable[Metric]) -> Floats:
    return np.concatenate([run.scores.value[run.scores.counting_rows(metric.name)] for metric in metrics])


def pooled_members(run: Run, metric: Metric) -> tuple[str, ...]:
    """Returns the means that a figure is the mean of, if it is one. Their pairs are then its own."""
    members = [run.metrics.get(name) for name in metric.made_from] if metric.aggregation == "group" else []
    return metric.made_from if members and all(member and not member.is_run_level for member in members) else ()


def lacks_its_scores(run: Run, metric: Metric) -> bool:
    """Whether a figure stands for scores that were not logged. On thousands of them, a tenth is far from noise."""
    if metric.aggregation == "group":
        return any(lacks_its_scores(run, run.metrics[name]) for name in metric.made_from if name in run.metrics)
    return metric.aggregation == "stored" and not len(run.scores.rows_of(metric.name))


def lead_names(run: Run, metrics: Iterable[Metric]) -> list[str]:
    """Returns the leads among some of a run's metrics: those marked so, else the first gate, headline or score."""
    able = [metric for metric in metrics if metric.settings.lead is not False and metric.settings.direction != "none"]
    if marked := [metric.name for metric in able if metric.settings.lead]:
        return marked

    def rank(metric: Metric) -> tuple[bool, ...]:
        has_no_pairs = metric.is_run_level and not pooled_members(run, metric)
        return has_no_pairs, not metric.can_gate, metric.name != run.headline

    scores = [metric for metric in able if not metric.is_usage]
    return [min(scores, key=rank).name] if scores else []
