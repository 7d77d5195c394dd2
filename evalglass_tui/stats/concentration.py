"""Whether a group of examples does worse than as many drawn at random would."""

import math

import numpy as np

from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.significance import log_fisher

_LEVELS = 64
_TAIL_POWER = 2  # so that a group stands out if some of it does very badly, and the rest as usual
_TILTS = np.geomspace(0.25, 256, 32)[:, None]
_HALVINGS = 24
# No value of a sum of independent coin flips is likelier than this over its standard deviation.
# The constant is that of Baillon, Cominetti and Vaisman's sharp uniform bound.
_PEAK = 0.4689


class Concentration:
    """A one-sided permutation test on ranks. With two outcomes it is Fisher's exact test."""

    def __init__(self, badness: Floats) -> None:
        _, which, counts = np.unique(badness, return_inverse=True, return_counts=True)
        ranks = np.cumsum(counts) - counts / 2
        scaled = (ranks - ranks[:1]) / (np.ptp(ranks) if len(ranks) > 1 else 1)
        levels = np.round(scaled**_TAIL_POWER * _LEVELS) / _LEVELS
        self.ranks: Floats = levels[which]
        """Of each example, from 0 for the best to 1 for the worst. A group is tested by the sum of these."""
        self._levels, self._counts = np.unique(self.ranks, return_counts=True)
        self._size, self._sum = len(badness), float(self.ranks.sum())

    def strength(self, sizes: Floats, sums: Floats) -> Floats:
        """Quick, and only for choosing which groups to test. It is 0 for those that do no worse than the rest."""

        def fit(total: Floats | float, size: Floats | int) -> Floats:
            parts = (np.maximum(part, 1e-12) for part in (total, np.subtract(size, total)))
            return np.asarray(sum(part * np.log(part / np.maximum(size, 1)) for part in parts))

        gain = fit(sums, sizes) + fit(self._sum - sums, self._size - sizes) - fit(self._sum, self._size)
        return np.where(sums * self._size > self._sum * sizes, gain, 0.0)

    def log_p(self, size: int, total: float) -> float:
        """The log of the chance that `size` examples drawn at random have ranks that sum to `total` or more."""
        if len(self._levels) == 2:
            return log_fisher(round(total), size, round(self._sum), self._size)
        return self._log_bound(size, total) if total * self._size > self._sum * size else 0.0

    def _log_bound(self, size: int, total: float) -> float:
        """Chernoff's bound, which is never too small. A normal approximation is, far out in the tail.

        Each example is drawn by a coin whose log-odds are offset + tilt * rank. Any offset and any tilt above zero
        give a bound. The best tilt is sought on a grid, with the offset at which `size` are drawn on average.
        """
        levels, counts, everyone = self._levels, self._counts, self._size
        variance = float(self.ranks.var()) * size * (1 - size / everyone)
        tilts = _TILTS * (total - size * self._sum / everyone) / variance
        high = np.full_like(tilts, math.log(size / (everyone - size)))
        low = high - tilts
        for _ in range(_HALVINGS):
            offsets = (low + high) / 2
            chances = (1 + np.tanh((offsets + tilts * levels) / 2)) / 2
            too_many = (chances @ counts)[:, None] > size
            low, high = np.where(too_many, low, offsets), np.where(too_many, offsets, high)
        spread = np.sqrt(chances * (1 - chances) @ counts)
        log_ways = np.logaddexp(0, offsets + tilts * levels) @ counts - (offsets * size + tilts * total).ravel()
        log_ways -= np.log(np.maximum(1, spread / _PEAK))
        log_all_ways = math.lgamma(everyone + 1) - math.lgamma(size + 1) - math.lgamma(everyone - size + 1)
        return min(0.0, float(log_ways.min()) - log_all_ways)
