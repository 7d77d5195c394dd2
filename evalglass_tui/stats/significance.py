"""Exact tests, the correction for trying many of them, and advice beside a paired delta."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.distributions import at_most_heads, t_quantile, t_tails
from evalglass_tui.stats.estimates import ALPHA, Clusters, count_units, mean, standard_error

POWER = 0.8
FEW_PAIRS = 30
_FEWEST_FLIPS = 6  # six flips in one direction give p = 2/64; five give 2/32, which is over 0.05

_RANK_STEPS = 64
"""How many steps ranks are rounded to, which keeps the sums over them short."""
# Ranks are squared, so that a group stands out if some of it does very badly and the rest as usual.
_TAIL_POWER = 2
_TILTS = np.geomspace(0.25, 256, 32)[:, None]
"""The tilts that `_log_bound` tries, as multiples of the one that a normal approximation suggests."""
_HALVINGS = 24
"""The steps of the bisection for each tilt's offset."""
# No value of a sum of independent coin flips is likelier than this over its standard deviation.
# The constant is that of Baillon, Cominetti and Vaisman's sharp uniform bound.
_PEAK = 0.4689


def log_fisher(hits: int, n: int, all_hits: int, total: int) -> float:
    """Returns the log of Fisher's one-sided p: the chance of at least `hits` in `n` drawn from `total`.

    `all_hits` counts the hits in all of `total`. It is summed here because importing scipy.stats costs over a second.
    """

    def log_choose(of: int, taken: int) -> float:
        return math.lgamma(of + 1) - math.lgamma(taken + 1) - math.lgamma(of - taken + 1)

    misses = total - all_hits
    first = max(hits, n + all_hits - total)
    # Twenty standard deviations past the mean, terms no longer change a double.
    last = min(n, all_hits, max(hits, n * all_hits // max(total, 1)) + 10 * math.isqrt(n) + 50)
    first_term = log_choose(all_hits, first) + log_choose(misses, n - first) - log_choose(total, n)
    drawn = np.arange(first, last, dtype=np.float64)
    to_next_term = np.log((all_hits - drawn) * (n - drawn) / ((drawn + 1) * (misses - n + drawn + 1)))
    return min(0.0, first_term + float(np.logaddexp.reduce(np.cumsum(to_next_term), initial=0.0)))


def sign_test(ups: int, downs: int) -> float:
    """Returns McNemar's exact two-sided p for flips in two directions."""
    return min(1.0, 2 * at_most_heads(min(ups, downs), ups + downs))


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns the p-values adjusted by Holm's method, in the order given."""
    adjusted = [1.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = min(1.0, max(floor, (len(p_values) - rank) * p_values[index]))
    return adjusted


@dataclass(frozen=True)
class Significance:
    """A test of a paired delta. It is advice only, and never changes an outcome or raises a concern."""

    test: str | None = None
    """The name of the test: "exact_flips" or "paired_t"."""
    p: float | None = None
    detectable: float | None = None
    """The smallest mean change that this many pairs would find, at POWER."""
    false_certainty: bool = False
    """Whether there are few pairs and all moved alike, which gives an interval of no width."""


def significance(differences: Floats, binary: bool, clusters: Clusters = None) -> Significance:
    """Tests paired differences: by their flips for a binary metric with no clusters, and otherwise by a t-test."""
    n = count_units(differences, clusters)
    if n < 2:
        return Significance()
    error = standard_error(differences, clusters)
    false_certainty = error == 0 and n < FEW_PAIRS
    detectable = (t_quantile(n - 1, 1 - ALPHA / 2) + t_quantile(n - 1, POWER)) * error
    if binary and clusters is None:
        least = max(detectable, _FEWEST_FLIPS / n) if n >= _FEWEST_FLIPS else None
        return Significance("exact_flips", _test_of_flips(differences), least, false_certainty)
    if (p_of_t := _t_test(differences, n, error)) is None:
        return Significance(false_certainty=false_certainty)
    return Significance("paired_t", p_of_t, detectable)


def _test_of_flips(differences: Floats) -> float:
    return sign_test(int(np.count_nonzero(differences > 0)), int(np.count_nonzero(differences < 0)))


def _t_test(differences: Floats, units: int, error: float) -> float | None:
    """Returns the two-sided p of a mean with this standard error, or None if the error is zero or too large."""
    return t_tails(units - 1, mean(differences) / error) if 0 < error < np.inf else None


def paired_p(differences: Floats, binary: bool = False, clusters: Clusters = None) -> float:
    """Returns the two-sided p of paired differences. If all moved alike there is no t-test, so signs are tested."""
    if binary and clusters is None:
        return _test_of_flips(differences)
    units = count_units(differences, clusters)
    p = _t_test(differences, units, standard_error(differences, clusters)) if units > 1 else None
    if p is None:
        moved = np.flatnonzero(differences)
        return sign_test(count_units(differences[moved], None if clusters is None else clusters[moved]), 0)
    return p


class Concentration:
    """A test of whether a group of examples does worse than the rest.

    It is a one-sided permutation test on ranks. With two outcomes it is Fisher's exact test.
    """

    def __init__(self, badness: Floats) -> None:
        _, distinct_index, counts = np.unique(badness, return_inverse=True, return_counts=True)
        ranks = np.cumsum(counts) - counts / 2
        scaled = (ranks - ranks[:1]) / (np.ptp(ranks) if len(ranks) > 1 else 1)
        levels = np.round(scaled**_TAIL_POWER * _RANK_STEPS) / _RANK_STEPS
        self.ranks: Floats = levels[distinct_index]
        """Each example's squared and rounded rank, from 0 for the best to 1 for the worst. A group's sum is tested."""
        self._levels, self._counts = np.unique(self.ranks, return_counts=True)
        self._size = len(badness)
        self._sum = float(self.ranks.sum())

    def strength(self, sizes: Floats, sums: Floats) -> Floats:
        """Returns a quick score of how much each group stands out, from the groups' sizes and sums of ranks.

        It is only for choosing which groups to test, and is 0 for those that do no worse than the rest.
        """

        def log_likelihood(total: Floats | float, size: Floats | int) -> Floats:
            parts = (np.maximum(part, 1e-12) for part in (total, np.subtract(size, total)))
            return np.asarray(sum(part * np.log(part / np.maximum(size, 1)) for part in parts))

        gain = (
            log_likelihood(sums, sizes)
            + log_likelihood(self._sum - sums, self._size - sizes)
            - log_likelihood(self._sum, self._size)
        )
        return np.where(sums * self._size > self._sum * sizes, gain, 0.0)

    def log_p(self, size: int, rank_sum: float) -> float:
        """Returns the log of the chance that `size` examples drawn at random have at least this sum of ranks."""
        if len(self._levels) == 2:
            return log_fisher(round(rank_sum), size, round(self._sum), self._size)
        return self._log_bound(size, rank_sum) if rank_sum * self._size > self._sum * size else 0.0

    def _log_bound(self, size: int, rank_sum: float) -> float:
        """Returns Chernoff's bound on `log_p`. Unlike a normal approximation, it is never too small far in the tail.

        Each example is drawn by a coin whose log-odds are offset + tilt * rank. Any offset and any tilt above zero
        give a bound. The best tilt is sought on a grid, with the offset at which `size` are drawn on average.
        """
        levels = self._levels
        counts = self._counts
        population = self._size
        variance = float(self.ranks.var()) * size * (1 - size / population)
        tilts = _TILTS * (rank_sum - size * self._sum / population) / variance
        high = np.full_like(tilts, math.log(size / (population - size)))
        low = high - tilts
        for _ in range(_HALVINGS):
            offsets = (low + high) / 2
            chances = (1 + np.tanh((offsets + tilts * levels) / 2)) / 2
            too_many = (chances @ counts)[:, None] > size
            low = np.where(too_many, low, offsets)
            high = np.where(too_many, offsets, high)
        spread = np.sqrt(chances * (1 - chances) @ counts)
        # A bound on how many groups of this size have at least this sum of ranks, for each tilt.
        log_ways = np.logaddexp(0, offsets + tilts * levels) @ counts - (offsets * size + tilts * rank_sum).ravel()
        # The coins seldom draw exactly `size` examples, and `_PEAK` says by how much that tightens the bound.
        log_ways -= np.log(np.maximum(1, spread / _PEAK))
        log_all_ways = math.lgamma(population + 1) - math.lgamma(size + 1) - math.lgamma(population - size + 1)
        return min(0.0, float(log_ways.min()) - log_all_ways)
