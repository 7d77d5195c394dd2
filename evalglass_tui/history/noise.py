"""Tells a break from the noise between two runs of one system."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from evalglass_tui.history.item_index import FAILING, PASSING, States
from evalglass_tui.stats.estimates import Clusters
from evalglass_tui.stats.losses import Losses

_TESTS = 3


def recoveries(runs: Sequence[States]) -> int:
    """Returns how often one of a metric's items went from failing in one run to passing in the next."""
    return sum(int(np.count_nonzero((old == FAILING) & (new == PASSING))) for old, new in pairwise(runs))


def chance_of_break(old: States, new: States, clusters: Clusters, steps: int, recovered: int, longest: float) -> float:
    """Returns the chance that noise alone makes a metric's items fall like this between two runs.

    It is the least of three tests, corrected for that. `recovered` counts the `recoveries` in all `steps` between runs,
    and `longest` is the `chance_of_streak` of the most telling item that broke.
    """
    from scipy.special import bdtrc

    is_paired = (old >= PASSING) & (new >= PASSING)
    losses = Losses((new - old).astype(float), clusters).among(is_paired)
    if losses.worse <= losses.better:
        return min(1.0, _TESTS * longest)
    # Noise mends as often as it breaks. So where hardly any item ever recovers, even a few that break are no noise.
    broken = losses.among(losses.sizes > 0).units
    against_history = float(bdtrc(broken - 1, broken + recovered, 1 / (steps + 1)))
    return min(1.0, _TESTS * min(losses.p, against_history, longest))


def chance_of_streak(passes: int, failures: int, changed_items: int) -> float:
    """Returns the chance that any of the items that changed has all its passes before all its failures."""
    return changed_items / math.comb(passes + failures, failures)
