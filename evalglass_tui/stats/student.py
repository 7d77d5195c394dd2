"""The quantiles of Student's t.

Nearly every run needs one, and importing SciPy for it would take longer than all the rest of verifying.
"""

import math
from functools import lru_cache

import numpy as np

_FAR_TAIL = 0.9995
"""Beyond this the series loses digits, so SciPy is worth its wait."""


@lru_cache(maxsize=4096)
def t_quantile(freedom: int, probability: float) -> float:
    """For a probability of a half or more. It agrees with SciPy to eleven digits or more."""
    if probability > _FAR_TAIL:
        from scipy.special import stdtrit

        return float(stdtrit(freedom, probability))
    # Newton's method on the angle. The chance is concave in it, so the steps from zero shrink and never overshoot.
    wanted, angle, step = 2 * probability - 1, 0.0, math.inf
    slope_at_zero = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    while step > 1e-10 * angle:
        step = (wanted - _chance_within(angle, freedom)) / (slope_at_zero * math.cos(angle) ** (freedom - 1))
        angle += step
    return math.sqrt(freedom) * math.tan(angle)


def _chance_within(angle: float, freedom: int) -> float:
    """The chance that |t| is below √freedom · tan(angle), which is a finite series in the angle's cosine."""
    is_odd = freedom % 2
    powers = np.arange(is_odd, freedom - 1, 2)
    weights = np.cumprod(np.concatenate([[1.0], (powers[1:] - 1) / powers[1:]]))
    log_cosine = -math.log1p(math.tan(angle) ** 2) / 2  # a rounded cosine, to a power of thousands, would be far off
    series = math.sin(angle) * float(np.sum(weights * np.exp(powers * log_cosine)))
    return (angle + series) * 2 / math.pi if is_odd else series
