"""Whether a group in a diff moved one way on balance.

A flaky group has more of every move, so it would stand out even between two runs of the same system.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.estimates import mean
from evalglass_tui.stats.significance import ALPHA, paired_p
from evalglass_tui.triage.slices.groups import SHARES, Family, Groups


class NetMoves:
    def __init__(self, sizes: Floats, groups: Sequence[Groups], examples: Mask, searches: int) -> None:
        """`sizes` has each example's move: above zero for the one that is sliced, and below for its opposite."""
        self._sizes, self._groups, self._examples, self._searches = sizes, groups, examples, searches
        self._has_run_moved = 2 * self._p(examples) * searches < ALPHA

    @cached_property
    def _movers(self) -> dict[Family, Floats]:
        """How many examples moved in each group."""
        moved = (self._examples & (self._sizes != 0)).astype(float)
        return {
            family: np.concatenate([[], *(some.sums(moved) for some in self._groups if some.family == family)])
            for family in SHARES
        }

    def is_clear(self, inside: Mask, family: Family) -> bool:
        """Unless the whole run moved, p is corrected for the groups with enough moves to reach it (Tarone's method)."""
        p = self._p(inside)
        if self._has_run_moved or p == 0:
            return p < ALPHA
        enough = min(int(np.count_nonzero(self._sizes[inside])), math.floor(-math.log2(p) + 1e-9))
        return bool(p * np.count_nonzero(self._movers[family] >= enough) * self._searches < ALPHA * SHARES[family])

    def _p(self, among: Mask) -> float:
        """One-sided."""
        sizes = self._sizes[among]
        return paired_p(sizes, bool(np.isin(sizes, (-1, 0, 1)).all())) / 2 if len(sizes) and mean(sizes) > 0 else 1.0
