"""Aggregates, Wilson and Student-t intervals, and which of them a metric gets."""

import math
import sys
from itertools import chain
from statistics import NormalDist

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.model.measurement import SUCCESS, Interval, Measurement
from evalglass_tui.model.scores import Floats, Rows
from evalglass_tui.stats.distributions import t_quantile

TOLERANCE = 1e-9
LEVEL = 0.95
ALPHA = 0.05
PLACES = 12
_ANY_FLOAT = (-sys.float_info.max, sys.float_info.max)
SMALL_N = 5
METHOD_NAMES = {
    "wilson": "Wilson",
    "student_t": "Student-t",
    "clustered_wilson": "Wilson, by cluster",
    "clustered_t": "Student-t, by cluster",
    "stored_stderr": "from stored figures",
}
ORDER_STATISTICS = {"median": "median", "min": "minimum", "max": "maximum"}
"""The aggregations that are not a mean, each with the word for it in a message."""
WARNINGS = ("rule_of_three", "low_reliability_small_n", "no_interval_for_aggregation")

Clusters = Rows | None
"""For each value, a number that the values of one cluster share. None if every value stands alone."""

_SUMMED_ONE_BY_ONE = 2000
_LARGEST_TO_SPLIT = 1e290


def is_close(a: float | None, b: float | None) -> bool:
    """Whether two numbers are equal within TOLERANCE, or both are None."""
    if a is None or b is None:
        return a is b
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def mean(values: Floats) -> float:
    """Returns the mean, from an exact sum, so that the order of the scores cannot move the last digit."""
    try:
        return _exact_sum(values) / len(values)
    except OverflowError:
        return math.fsum((values / len(values) / 2).data) * 2


def _exact_sum(values: Floats) -> float:
    """Returns what `math.fsum` does, several times as fast for many values.

    Adding a large power of two and taking it away again leaves the upper digits of each value, and those add up with
    no rounding. The lower digits get the same in turn. This is Rump, Ogita and Oishi's ExtractVector.
    """
    sums = []
    while len(values) > _SUMMED_ONE_BY_ONE and (largest := float(np.abs(values).max())) < _LARGEST_TO_SPLIT:
        power = math.ldexp(1, math.frexp(largest)[1] + len(values).bit_length() + 1)
        upper = values + power - power
        sums.append(float(upper.sum()))
        lower = values - upper
        values = lower.compress(lower != 0)
    return math.fsum(chain(sums, values.data))


def aggregate(values: Floats, aggregation: str) -> float | None:
    if not len(values) or aggregation == "none":
        return None
    if aggregation in ("mean", "rate"):
        return mean(values)
    if aggregation == "median":
        return float(np.median(values / 2)) * 2  # halved so that the middle two cannot overflow
    return float(values.min() if aggregation == "min" else values.max())


def wilson(successes: float, n: float, level: float = LEVEL) -> Interval:
    """Returns the Wilson score interval of a proportion."""
    z = -NormalDist().inv_cdf((1 - level) / 2)
    rate = successes / n
    shrink = 1 + z * z / n
    centre = (rate + z * z / (2 * n)) / shrink
    reach = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)) / shrink
    return interval_around("wilson", level, centre, reach, (0.0, 1.0))


def clopper_pearson(hits: float, n: float, level: float = LEVEL) -> tuple[float, float]:
    """Returns the exact lower and upper bounds of a proportion."""
    from scipy.special import betaincinv  # takes a fifth of a second, so it waits until a figure needs it

    tail = (1 - level) / 2
    lower = float(betaincinv(hits, n - hits + 1, tail)) if hits else 0.0
    upper = float(betaincinv(hits + 1, n - hits, 1 - tail)) if hits < n else 1.0
    return lower, upper


def rate_interval(values: Floats, clusters: Clusters, level: float = LEVEL) -> Interval:
    """Returns Wilson's interval for a mean of shares, with any clusters at their worth after Korn and Graubard."""
    if clusters is None:
        return wilson(float(values.sum()), len(values), level)
    rate = float(values.mean())
    count = count_units(values, clusters)
    worth = float(count)
    if count > 1 and values.min() < values.max():
        quantiles = [t_quantile(units - 1, (1 + level) / 2) for units in (len(values), count)]
        spread = standard_error(values, clusters) * quantiles[1] / quantiles[0]
        worth = min(len(values), max(count, rate * (1 - rate) / spread**2))
    return wilson(rate * worth, worth, level).model_copy(update={"method": "clustered_wilson"})


def student_t(
    values: Floats, level: float = LEVEL, within: tuple[float, float] | None = None, clusters: Clusters = None
) -> Interval | None:
    """Returns the Student-t interval of a mean, clipped to `within`, or None for fewer than two values or clusters."""
    count = count_units(values, clusters)
    if count < 2:
        return None
    reach = t_quantile(count - 1, (1 + level) / 2) * standard_error(values, clusters)
    return interval_around("student_t" if clusters is None else "clustered_t", level, mean(values), reach, within)


def count_units(values: Floats, clusters: Clusters) -> int:
    """Returns how many independent pieces of evidence there are: the clusters, or with none, the values."""
    return len(values) if clusters is None else len(distinct_in(clusters))


def standard_error(values: Floats, clusters: Clusters = None) -> float:
    """Returns the standard error of a mean of two or more values or clusters.

    That of clusters is never taken to be the smaller, since a few of them can agree by chance.
    """
    if values.min() == values.max():
        return 0.0
    with np.errstate(all="ignore"):
        deviations = values - mean(values)
        error = math.sqrt(mean(np.square(deviations)) / (len(values) - 1))
        if clusters is None:
            return error
        count = count_units(values, clusters)
        squares = float(np.square(np.bincount(clusters, deviations)).sum())
    return max(error, math.sqrt(squares * count / (count - 1)) / len(values))


def interval_around(
    method: str, level: float, centre: float, reach: float, within: tuple[float, float] | None = None
) -> Interval:
    """Returns the interval of `reach` either side of `centre`, clipped to `within` and rounded."""
    within = within or _ANY_FLOAT
    lower = max(centre - reach, within[0], _ANY_FLOAT[0])
    upper = min(centre + reach, within[1], _ANY_FLOAT[1])
    # Adding zero turns a rounded -0.0 into 0.0.
    lower = round(lower, PLACES) + 0.0
    upper = round(upper, PLACES) + 0.0
    return Interval.model_construct(method=method, level=level, lower=lower, upper=upper)


def successes(values: Floats) -> int:
    """Returns how many binary scores count as a one."""
    return int(np.count_nonzero(values >= SUCCESS))


def rule_of_three(n: int) -> float:
    """Returns a 95% upper bound on the rate of something that never happened in `n` tries."""
    return min(1.0, 3 / n)


def measure(
    values: Floats,
    total: int,
    aggregation: str,
    *,
    binary: bool,
    score_range: tuple[float, float] | None = None,
    level: float = LEVEL,
    clusters: Clusters = None,
) -> Measurement:
    """Estimates a metric from the values that count. `total` includes the scores that do not."""
    n = len(values)
    point = aggregate(values, aggregation)
    if point is None:
        return Measurement(None, n, total)
    if binary and aggregation in ("mean", "rate"):
        hits = successes(values)
        if clusters is not None:
            return Measurement(point, n, total, rate_interval((values >= SUCCESS).astype(float), clusters, level))
        return Measurement(point, n, total, wilson(hits, n, level), "rule_of_three" if hits in (0, n) else None)
    if aggregation == "mean":
        warning = "low_reliability_small_n" if n < SMALL_N else None
        return Measurement(point, n, total, student_t(values, level, score_range, clusters), warning)
    return Measurement(point, n, total, None, "no_interval_for_aggregation")
