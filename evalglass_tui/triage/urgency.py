"""Which metrics to look at first."""

import math
from collections.abc import Iterable

from evalglass_tui.model.report import Metric

_URGENCY = ("contradicted", "fail", "blocked", "pass", "informational")


def state(metric: Metric) -> str:
    return "contradicted" if metric.contradicted else metric.gate.result


def needs_attention(metric: Metric) -> bool:
    return _URGENCY.index(state(metric)) < _URGENCY.index("pass")


def by_urgency(metrics: Iterable[Metric]) -> list[Metric]:
    def rank(metric: Metric) -> tuple[int, bool, float]:
        order = metric.display.order
        return _URGENCY.index(state(metric)), metric.authority is None, math.inf if order is None else order

    return sorted(metrics, key=rank)
