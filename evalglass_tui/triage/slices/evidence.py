"""Tests whether a group of examples did significantly worse than the other examples of some set.

In a diff, a group must also have moved one way on balance. A flaky group has more of every move, so it would otherwise
stand out even between two runs of the same system.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.estimates import ALPHA, Clusters, mean
from evalglass_tui.stats.significance import Concentration, paired_p
from evalglass_tui.triage.slices.groups import SHARES, SMALLEST, Family, Group, Groups
from evalglass_tui.triage.slices.outcomes import Outcomes

_MOST_TESTED = 12
_MOST_TIED = 2000
_LOG_ALPHA = math.log(ALPHA)
_LOG_DISTINCT = math.log(0.01)


class NetMoves:
    """The test, in a diff, of whether a group moved one way on balance."""

    def __init__(
        self, sizes: Floats, clusters: Clusters, groups: Sequence[Groups], examples: Mask, searches: int
    ) -> None:
        """Takes each example's move in `sizes`: above zero for the move that is sliced, and below for its opposite."""
        self._sizes = sizes
        self._clusters = clusters
        self._groups = groups
        self._examples = examples
        self._searches = searches
        self._has_run_moved = 2 * self._one_sided_p(examples) * searches < ALPHA

    @cached_property
    def _movers_per_group(self) -> dict[Family, Floats]:
        """For each family, the number of examples that moved in each of its groups."""
        moved = (self._examples & (self._sizes != 0)).astype(float)
        return {
            family: np.concatenate([[], *(groups.sums(moved) for groups in self._groups if groups.family == family)])
            for family in SHARES
        }

    def is_clear(self, inside: Mask, family: Family) -> bool:
        """Whether the examples `inside` made the sliced move significantly more than its opposite.

        Unless the whole run moved, p is corrected for the number of groups that have enough moves to reach such a p
        (Tarone's method).
        """
        p = self._one_sided_p(inside)
        if self._has_run_moved or p == 0:
            return p < ALPHA
        fewest_movers = min(int(np.count_nonzero(self._sizes[inside])), math.floor(-math.log2(p) + 1e-9))
        n_groups = np.count_nonzero(self._movers_per_group[family] >= fewest_movers)
        return bool(p * n_groups * self._searches < ALPHA * SHARES[family])

    def _one_sided_p(self, examples: Mask) -> float:
        """Returns the p-value for these examples having made the sliced move on balance."""
        sizes = self._sizes.compress(examples)
        if len(sizes) and mean(sizes) > 0:
            are_flips = bool(np.isin(sizes, (-1, 0, 1)).all())
            return paired_p(sizes, are_flips, None if self._clusters is None else self._clusters[examples]) / 2
        return 1.0


class SignificantGroup(NamedTuple):
    """A group that did significantly worse, with the log of its corrected p-value."""

    group: Group
    log_adjusted_p: float
    narrowed_by: "SignificantGroup | None" = None
    """A group made from the text, where examples go wrong mainly if they are in both groups."""


def is_testable(sizes: Floats, n_examples: int) -> Mask:
    """Returns, for groups of these sizes, whether each is large enough to test and leaves some examples out."""
    return (sizes >= SMALLEST) & (sizes < n_examples)


class Evidence:
    """The significance tests of groups, on one set of examples."""

    def __init__(
        self, outcomes: Outcomes, examples: Mask, log_corrections: Mapping[Family, float], net_moves: NetMoves | None
    ) -> None:
        """Sets up the tests on `examples` alone. A p-value is multiplied by the correction for its group's family.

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

    def within(self, subset: Mask) -> "Evidence":
        """Returns the same tests on only those of the examples that are in `subset`."""
        return Evidence(self._outcomes, self.examples & subset, self._log_corrections, self._net_moves)

    def log_p(self, members: Mask) -> float:
        """Returns the log of the uncorrected p-value for these examples doing worse than the others."""
        return self._test.log_p(
            int(np.count_nonzero(members & self._tested)), float(self._ranks.compress(members).sum())
        )

    def _log_p_of_clusters(self, inside: Mask) -> float:
        """Returns `log_p` with each cluster as one example, or -inf unless the group is mostly whole clusters.

        A group that cuts across the clusters is compared within each, and gains nothing from what its examples share.
        """
        if self._outcomes.clusters is None:
            return -math.inf
        _, cluster, sizes = np.unique(self._outcomes.clusters[self._tested], return_inverse=True, return_counts=True)
        members = np.bincount(cluster, inside[self._tested])
        is_inside = 2 * members > sizes
        if 2 * members[is_inside].sum() <= members.sum():
            return -math.inf
        test = Concentration(np.bincount(cluster, self._outcomes.tested_badness[self._tested]) / sizes)
        return test.log_p(int(is_inside.sum()), float(test.ranks[is_inside].sum()))

    def if_significant(self, group: Group) -> SignificantGroup | None:
        """Returns the group with its corrected p-value if it passes every test, or else None."""
        inside = self.examples & group.members
        family = group.groups.family
        net_moves = self._net_moves
        log_adjusted_p = max(self.log_p(inside), self._log_p_of_clusters(inside)) + self._log_corrections[family]
        if log_adjusted_p >= _LOG_ALPHA or not self._outcomes.is_worse_in(inside, self.examples & ~inside):
            return None
        if net_moves is not None and not net_moves.is_clear(inside, family):
            return None
        return SignificantGroup(group, log_adjusted_p)

    def stands_out(self, group: Group, within: Mask) -> bool:
        """Whether a group did clearly worse than the other examples in `within`.

        The test is uncorrected, so it is used only to choose between groups that are significant already.
        """
        return self.within(within).log_p(group.members) < _LOG_DISTINCT

    def share_in(self, group: Group, subset: Mask) -> float:
        """Returns the share of a group's examples that are in `subset`."""
        return float(subset[group.members & self.examples].mean())

    def most_promising(self, collections: Sequence[Groups]) -> Iterator[tuple[Group, float]]:
        """Yields the few groups with the most evidence, each with the log of its uncorrected p-value."""
        tables = []
        weights = self._tested.astype(float)
        n_tested = int(np.count_nonzero(self._tested))
        for order, groups in enumerate(collections):
            progress.report("looking for causes")
            sizes = groups.sums(weights)
            sums = groups.sums(self._ranks)
            indexes = np.flatnonzero(is_testable(sizes, n_tested))
            strength = self._test.strength(sizes[indexes], sums[indexes])
            n_best = min(_MOST_TIED, np.count_nonzero(strength > 1))
            best = np.argsort(-strength, kind="stable")[:n_best]
            best_indexes = indexes[best]
            orders = np.full(len(best_indexes), order)
            columns = [-strength[best], sizes[best_indexes], sums[best_indexes], orders, best_indexes]
            tables.append(np.column_stack(columns))
        table = np.concatenate([np.empty((0, 5)), *tables])
        strongest = table[np.argsort(table[:, 0], kind="stable")[:_MOST_TIED]]
        # Groups with the same size and sum of ranks have the same p, so one of them stands for all.
        tied: dict[tuple[float, float], list[Group]] = defaultdict(list)
        for _, size, total, order, index in strongest.tolist():
            if len(tied) == _MOST_TESTED and (size, total) not in tied:
                break
            tied[size, total].append(Group(collections[int(order)], int(index)))
        for (size, total), tied_groups in tied.items():
            in_first_collection = (group for group in tied_groups if group.groups is tied_groups[0].groups)
            yield min(in_first_collection, key=lambda group: group.awkwardness), self._test.log_p(int(size), total)
