"""Tests groups against the other examples of some set."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.concentration import Concentration
from evalglass_tui.stats.significance import ALPHA
from evalglass_tui.triage.slices.groups import SMALLEST, Family, Group, Groups
from evalglass_tui.triage.slices.net_moves import NetMoves
from evalglass_tui.triage.slices.outcomes import Outcomes

_MOST_TESTED = 12
_MOST_TIED = 2000
_LOG_ALPHA = math.log(ALPHA)
_LOG_DISTINCT = math.log(0.01)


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
        self.examples, self._outcomes = examples, outcomes
        self._log_corrections, self._net_moves = log_corrections, net_moves
        self._tested = examples & outcomes.is_tested
        self._test = Concentration(outcomes.tested_badness[self._tested])
        self._ranks = np.zeros(len(examples))
        self._ranks[self._tested] = self._test.ranks

    def within(self, some: Mask) -> "Evidence":
        return Evidence(self._outcomes, self.examples & some, self._log_corrections, self._net_moves)

    def log_p(self, group: Mask) -> float:
        return self._test.log_p(int(np.count_nonzero(group & self._tested)), float(self._ranks[group].sum()))

    def significant(self, group: Group) -> Significant | None:
        inside, family, net_moves = self.examples & group.members, group.groups.family, self._net_moves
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
        found, weights, among = [], self._tested.astype(float), int(np.count_nonzero(self._tested))
        for order, groups in enumerate(kind):
            progress.report("looking for causes")
            sizes, sums = groups.sums(weights), groups.sums(self._ranks)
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
