"""What the paired examples of a metric show about a fall: how sure it is, and how large it may be."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.distributions import t_quantile
from evalglass_tui.stats.estimates import ALPHA, TOLERANCE, Clusters, count_units, mean, standard_error
from evalglass_tui.stats.significance import paired_p

RISK = ALPHA / 2
"""The chance that noise is taken for a fall, in one family of tests."""
BOUND_LEVEL = 0.9


@dataclass(frozen=True, eq=False)
class Losses:
    """How much worse each paired example got. A gain is a loss below zero."""

    sizes: Floats
    clusters: Clusters = None

    def __len__(self) -> int:
        return len(self.sizes)

    def __neg__(self) -> "Losses":
        return Losses(-self.sizes, self.clusters)

    def among(self, kept: Mask) -> "Losses":
        return Losses(self.sizes[kept], None if self.clusters is None else self.clusters[kept])

    @cached_property
    def mean(self) -> float:
        return mean(self.sizes) if len(self) else 0.0

    @cached_property
    def worse(self) -> int:
        return int(np.count_nonzero(self.sizes > TOLERANCE))

    @cached_property
    def better(self) -> int:
        return int(np.count_nonzero(self.sizes < -TOLERANCE))

    @cached_property
    def units(self) -> int:
        """The number of clusters or, with none, of examples."""
        return count_units(self.sizes, self.clusters)

    @cached_property
    def p(self) -> float:
        """The one-sided p of a fall, in a paired t-test. It is 1 if the mean did not fall."""
        return paired_p(self.sizes, clusters=self.clusters) / 2 if self.mean > TOLERANCE else 1.0

    @cached_property
    def _padded(self) -> "Losses":
        """The losses with one made-up pair each way, as large as the largest real move.

        A few moves among many ties say little of their own spread, and would give far too narrow a bound.
        """
        largest = float(np.abs(self.sizes).max(initial=0))
        first_new = 0 if self.clusters is None else int(self.clusters.max(initial=0)) + 1
        clusters = None if self.clusters is None else np.append(self.clusters, [first_new, first_new + 1])
        return Losses(np.append(self.sizes, [largest, -largest]), clusters)

    @cached_property
    def bound(self) -> float:
        """How large the true fall may be: its one-sided upper bound at BOUND_LEVEL."""
        padded = self._padded
        reach = t_quantile(padded.units - 1, BOUND_LEVEL) * standard_error(padded.sizes, padded.clusters)
        return max(self.mean, padded.mean + reach)

    def units_to_settle(self, margin: float, tries: int) -> int | None:
        """Returns about how many more examples or clusters would prove this fall, or bound it within a margin.

        It takes them to move like those at hand. `tries` is the number of tests that share the risk.
        """
        error = standard_error(self._padded.sizes, self._padded.clusters)
        goals = ((self.mean, 1 - RISK / tries), (margin - self.mean, BOUND_LEVEL))
        shrinkings = [NormalDist().inv_cdf(level) * error / room for room, level in goals if room > TOLERANCE]
        if not shrinkings or not min(shrinkings) < 1e6:
            return None
        more = max(1.0, self._padded.units * min(shrinkings) ** 2 - self.units)
        step = max(5, 10 ** (int(math.log10(more)) - 1))  # it is a rough figure, and should look like one
        return int(math.ceil(more / step) * step)
