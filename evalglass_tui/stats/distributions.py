"""Student's t and the tail of a fair coin, from their finite series.

Nearly every run and review needs them, and importing SciPy for them would take longer than all the rest of verifying.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

_FAR_TAIL = 0.9995
"""The probability beyond which subtracting the series for Student's t from one loses digits."""
_COUNTED_EXACTLY = 100
_NEGLIGIBLE = -45
"""The log of the ratio to a series' first term at which its terms no longer change a double."""


@lru_cache(maxsize=4096)
def t_quantile(freedom: int, probability: float) -> float:
    """Returns a quantile of Student's t with `freedom` degrees of freedom, for a probability of a half or more.

    It agrees with SciPy to eleven digits or more.
    """
    if probability > _FAR_TAIL:
        from scipy.special import stdtrit

        return float(stdtrit(freedom, probability))
    # Newton's method on the angle. The chance is concave in it, and the normal quantile is too small, so the steps
    # from there shrink and never overshoot.
    wanted = 2 * probability - 1
    angle = math.atan(NormalDist().inv_cdf(probability) / math.sqrt(freedom))
    step = math.inf
    slope_at_zero = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    while step > 1e-10 * angle:
        step = (wanted - _chance_within(angle, freedom)) / (slope_at_zero * math.cos(angle) ** (freedom - 1))
        angle += step
    return math.sqrt(freedom) * math.tan(angle)


def t_tails(freedom: int, t: float) -> float:
    """Returns the chance that Student's t is further from zero than this. It agrees with SciPy to nine digits."""
    tangent = abs(t) / math.sqrt(freedom)
    if (within := _chance_within(math.atan(tangent), freedom)) < 2 * _FAR_TAIL - 1:
        return 1 - within
    # With no end, the series adds up to one. So the tails are the sum of the terms that it leaves out.
    log_cosine = -math.log1p(tangent**2) / 2 if tangent < 1 else -math.log(math.hypot(1, tangent))
    if math.isinf(log_cosine):
        return 0.0
    powers = np.arange(freedom + 2, freedom + 2 + _NEGLIGIBLE / log_cosine, 2)
    later_terms = np.cumprod((powers - 1) / powers) * np.exp((powers - freedom) * log_cosine)
    log_first = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2 + 1) + freedom * log_cosine
    return math.sin(math.atan(tangent)) * math.exp(log_first) * (1 + float(later_terms.sum())) / math.sqrt(math.pi)


def _chance_within(angle: float, freedom: int) -> float:
    """Returns the chance that |t| is below √freedom · tan(angle), which is a finite series in the angle's cosine."""
    is_odd = freedom % 2
    powers = np.arange(is_odd, freedom - 1, 2)
    weights = np.cumprod(np.concatenate([[1.0], (powers[1:] - 1) / powers[1:]]))
    log_cosine = -math.log1p(math.tan(angle) ** 2) / 2  # a rounded cosine, to a power of thousands, would be far off
    series = math.sin(angle) * float(np.sum(weights * np.exp(powers * log_cosine)))
    return (angle + series) * 2 / math.pi if is_odd else series


def at_most_heads(heads: int, tosses: int) -> float:
    """Returns the chance of this many heads or fewer from a fair coin. `heads` is at most half the tosses."""
    if tosses <= _COUNTED_EXACTLY:  # so that six tosses give 1/64, and not a float beside it
        return sum(math.comb(tosses, count) for count in range(heads + 1)) / (1 << tosses)
    fewer = np.arange(heads, 0, -1)
    ratios_to_the_last = np.cumprod(fewer / (tosses - fewer + 1))
    log_ways = math.lgamma(tosses + 1) - math.lgamma(heads + 1) - math.lgamma(tosses - heads + 1)
    return math.exp(log_ways - tosses * math.log(2)) * (1 + float(ratios_to_the_last.sum()))
