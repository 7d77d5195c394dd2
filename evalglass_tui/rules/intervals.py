"""Wilson and Student-t intervals."""

import math
import sys
from statistics import NormalDist

import numpy as np

from evalglass_tui.model.scorecard import Interval
from evalglass_tui.model.scores import Floats
from evalglass_tui.rules.aggregates import mean

LEVEL = 0.95
PLACES = 12
_ANY_FLOAT = (-sys.float_info.max, sys.float_info.max)


def wilson(successes: float, n: int, level: float = LEVEL) -> Interval:
    z = -NormalDist().inv_cdf((1 - level) / 2)
    rate, shrink = successes / n, 1 + z * z / n
    centre = (rate + z * z / (2 * n)) / shrink
    reach = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)) / shrink
    return _interval("wilson", level, centre, reach, (0.0, 1.0))


def student_t(values: Floats, level: float = LEVEL, within: tuple[float, float] | None = None) -> Interval | None:
    if len(values) < 2:
        return None
    reach = t_quantile(len(values) - 1, (1 + level) / 2) * standard_error(values)
    return _interval("student_t", level, mean(values), reach, within or _ANY_FLOAT)


def standard_error(values: Floats) -> float:
    if values.min() == values.max():
        return 0.0
    with np.errstate(all="ignore"):
        squares = np.square(values - mean(values))
    return math.sqrt(mean(squares) / (len(values) - 1))


def t_quantile(freedom: int, probability: float) -> float:
    from scipy.special import stdtrit  # a third of a second, so only when a run needs it

    return float(stdtrit(freedom, probability))


def _interval(method: str, level: float, centre: float, reach: float, within: tuple[float, float]) -> Interval:
    lower = max(centre - reach, within[0], _ANY_FLOAT[0])
    upper = min(centre + reach, within[1], _ANY_FLOAT[1])
    # Adding zero turns a rounded -0.0 into 0.0.
    bounds = round(lower, PLACES) + 0.0, round(upper, PLACES) + 0.0
    return Interval.model_construct(method=method, level=level, lower=bounds[0], upper=bounds[1])
