"""Which interval and which warning a metric gets."""

import numpy as np

from evalglass_tui.model.gate import Measurement
from evalglass_tui.model.scores import Floats
from evalglass_tui.rules.aggregates import aggregate
from evalglass_tui.rules.intervals import LEVEL, student_t, wilson

SUCCESS = 0.5
SMALL_N = 5
WARNINGS = ("rule_of_three", "low_reliability_small_n", "no_interval_for_aggregation")


def successes(values: Floats) -> int:
    return int(np.count_nonzero(values >= SUCCESS))


def rule_of_three(n: int) -> float:
    return min(1.0, 3 / n)


def measure(
    values: Floats,
    total: int,
    aggregation: str,
    *,
    binary: bool,
    score_range: tuple[float, float] | None = None,
    level: float = LEVEL,
) -> Measurement:
    """Estimate a metric from its counting values. `total` includes the scores that do not count."""
    n, point = len(values), aggregate(values, aggregation)
    if point is None:
        return Measurement(None, n, total)
    if binary and aggregation in ("mean", "rate"):
        hits = successes(values)
        return Measurement(point, n, total, wilson(hits, n, level), "rule_of_three" if hits in (0, n) else None)
    if aggregation == "mean":
        warning = "low_reliability_small_n" if n < SMALL_N else None
        return Measurement(point, n, total, student_t(values, level, score_range), warning)
    return Measurement(point, n, total, None, "no_interval_for_aggregation")
