"""Exact tests and the correction for trying many of them."""

import math
from collections.abc import Sequence

import numpy as np

from evalglass_tui.model.scores import Floats

ALPHA = 0.05


def log_fisher(hits: int, n: int, all_hits: int, total: int) -> float:
    """The log of Fisher's one-sided p: the chance of at least `hits` in `n` drawn from `total`.

    Summed here from log-factorials because importing scipy.stats costs over a second.
    """
    from scipy.special import gammaln

    def log_choose(of: int, taken: Floats | int) -> Floats:
        return np.asarray(gammaln(of + 1) - gammaln(taken + 1) - gammaln(of - taken + 1))

    # Twenty standard deviations past the mean, terms no longer change a double.
    last = min(n, all_hits, max(hits, n * all_hits // max(total, 1)) + 10 * math.isqrt(n) + 50)
    drawn = np.arange(max(hits, n + all_hits - total), last + 1, dtype=np.float64)
    terms = log_choose(all_hits, drawn) + log_choose(total - all_hits, n - drawn) - log_choose(total, n)
    return min(0.0, float(np.logaddexp.reduce(terms)))


def sign_test(ups: int, downs: int) -> float:
    """McNemar's exact two-sided p for flips in two directions."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(ups, downs), ups + downs, 0.5))) if ups + downs else 1.0


def holm(p_values: Sequence[float], tried: int | None = None) -> list[float]:
    """Adjusted p-values, in the order given. Tests that were tried but are not listed count as p = 1."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = min(1.0, max(floor, ((tried or len(p_values)) - rank) * p_values[index]))
    return adjusted
