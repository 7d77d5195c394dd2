"""Tests groups against the other examples of some set.

In a diff, a group must also have moved one way on balance. A flaky group has more of every move, so it would
otherwise stand out even between two runs of the same system.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.estimates import mean
from evalglass_tui.stats.significance import ALPHA, Concentration, paired_p
from evalglass_tui.triage.slices.groups import SHARES, SMALLEST, Family, Group, Groups
from evalglass_tui.triage.slices.outcomes import Outcomes

_MOST_TESTED = 12
_MOST_TIED = 2000
_LOG_ALPHA = math.log(ALPHA)
_LOG_DISTINCT = math.log(0.01)


class NetMoves:
    def __init__(self, sizes: Floats, groups: Sequence[Groups], examples: Mask, searches: int) -> None:
        """`sizes` has each example's move: above zero for the one that is sliced, and below for its opposite."""
        self._sizes = sizes
        self._groups = groups
        self._examples = examples
        self._searches = searches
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


class Significant(NamedTuple):
    group: Group
    log_adjusted_p: float
    narrowed_by: "Significant | None" = None
    """Something in the text, where it takes both to go wrong."""


def is_testable(sizes: Floats, among: int) -> Mask:
    return (sizes >= SMALLEST) & (sizes < among)


class Evidence:
    def __init__(
        self, outcomes: Outcomes, examples: Mask, log_corrections: Mapping[Family, float], net_moves: NetMoves | None
    ) -> None:
        """Only `examples` take part. A p is multiplied by the correction for its group's family.

        In a diff, `net_moves` is a second test that a group must pass.
        """
        self.examples = examples
        self._outcomes = outcomes
        self._log_corrections = log_corrections
        self._net_moves = net_moves
        self._tested = examples & outcomes.is_tested
        self._test = Concentration(outcomes.tested_badness[self._tested])
        self._ranks = np.zeros(len(examples))
        self._ranks[self._tested] = self._test.ranks

    def within(self, some: Mask) -> "Evidence":
        return Evidence(self._outcomes, self.examples & some, self._log_corrections, self._net_moves)

    def log_p(self, group: Mask) -> float:
        return self._test.log_p(int(np.count_nonzero(group & self._tested)), float(self._ranks[group].sum()))

    def significant(self, group: Group) -> Significant | None:
        inside = self.examples & group.members
        family = group.groups.family
        net_moves = self._net_moves
        adjusted = self.log_p(inside) + self._log_corrections[family]
        if adjusted >= _LOG_ALPHA or not self._outcomes.is_worse_in(inside, self.examples & ~inside):
            return None
        return Significant(group, adjusted) if net_moves is None or net_moves.is_clear(inside, family) else None

    def stands_out(self, group: Group, within: Mask) -> bool:
        """Uncorrected, so it only chooses between groups that are significant already."""
        return self.within(within).log_p(group.members) < _LOG_DISTINCT

    def share_in(self, group: Group, some: Mask) -> float:
        return float(some[group.members & self.examples].mean())

    def promising(self, kind: Sequence[Groups]) -> Iterator[tuple[Group, float]]:
        """The few groups with the most evidence, each with the log of its p."""
        found = []
        weights = self._tested.astype(float)
        among = int(np.count_nonzero(self._tested))
        for order, groups in enumerate(kind):
            progress.report("looking for causes")
            sizes = groups.sums(weights)
            sums = groups.sums(self._ranks)
            indexes = np.flatnonzero(is_testable(sizes, among))
            strength = self._test.strength(sizes[indexes], sums[indexes])
            best = np.argsort(-strength, kind="stable")[: min(_MOST_TIED, np.count_nonzero(strength > 1))]
            at = indexes[best]
            found.append(np.column_stack([-strength[best], sizes[at], sums[at], np.full(len(at), order), at]))
        table = np.concatenate([np.empty((0, 5)), *found])
        tied: dict[tuple[float, float], list[Group]] = defaultdict(list)
        for _, size, total, order, index in table[np.argsort(table[:, 0], kind="stable")[:_MOST_TIED]].tolist():
            if len(tied) == _MOST_TESTED and (size, total) not in tied:
                break
            tied[size, total].append(Group(kind[int(order)], int(index)))
        for (size, total), equals in tied.items():
            first = (group for group in equals if group.groups is equals[0].groups)
            yield min(first, key=lambda group: group.awkwardness), self._test.log_p(int(size), total)
