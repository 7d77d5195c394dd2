"""Takes the strongest slice, and then tests the others on the examples that it leaves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.concentration import Concentration
from evalglass_tui.stats.significance import ALPHA
from evalglass_tui.triage.slices.findings import Slice
from evalglass_tui.triage.slices.groups import SMALLEST, Family, Group, Groups
from evalglass_tui.triage.slices.outcomes import Outcomes

SHARES: dict[Family, float] = {"value": 0.3, "pair or range": 0.2, "form": 0.2, "word": 0.3}
"""Of the 5% risk of a false finding, the simplest family first. So ten thousand words do not drown five locales."""
MOST_FINDINGS = 5
_MOST_PARTS = 5
_TESTED_PER_FAMILY = 12
_MOST_TIED = 2000
_LOG_ALPHA = math.log(ALPHA)
# Of two significant groups that overlap, the less simple must stand out from the other at this level to be named.
_LOG_DISTINCT = math.log(0.01)


class _Among:
    """Tests groups against the other examples of some set."""

    def __init__(self, outcomes: Outcomes, examples: Mask) -> None:
        self.examples, self.size = examples, int(np.count_nonzero(examples))
        self.test = Concentration(outcomes.badness[examples])
        self.weights, self.ranks = examples.astype(float), np.zeros(len(examples))
        self.ranks[examples] = self.test.ranks

    def is_testable(self, sizes: Floats) -> Mask:
        return (sizes >= SMALLEST) & (sizes < self.size)

    def log_p(self, members: Mask) -> float:
        return self.test.log_p(int(np.count_nonzero(members & self.examples)), float(self.ranks[members].sum()))

    def promising(self, family: Sequence[Groups]) -> Iterator[tuple[Group, float]]:
        """The few groups with the most evidence, each with the log of its p."""
        found = []
        for order, groups in enumerate(family):
            progress.report("looking for causes")
            sizes, sums = groups.sums(self.weights), groups.sums(self.ranks)
            indexes = np.flatnonzero(self.is_testable(sizes))
            strength = self.test.strength(sizes[indexes], sums[indexes])
            best = np.argsort(-strength, kind="stable")[: min(_MOST_TIED, np.count_nonzero(strength > 1))]
            at = indexes[best]
            found.append(np.column_stack([-strength[best], sizes[at], sums[at], np.full(len(at), order), at]))
        table = np.concatenate([np.empty((0, 5)), *found])
        tied: dict[tuple[float, float], list[Group]] = defaultdict(list)
        for _, size, total, order, index in table[np.argsort(table[:, 0], kind="stable")[:_MOST_TIED]].tolist():
            if len(tied) == _TESTED_PER_FAMILY and (size, total) not in tied:
                break
            tied[size, total].append(Group(family[int(order)], int(index)))
        for (size, total), equals in tied.items():
            first = (group for group in equals if group.groups is equals[0].groups)
            yield min(first, key=lambda group: group.awkwardness), self.test.log_p(int(size), total)


class _Step(NamedTuple):
    group: Group
    log_adjusted_p: float
    narrowed_by: "_Step | None" = None
    """Something in the text, if it takes both to go wrong."""


class Stepwise:
    def __init__(self, groups: Sequence[Groups], outcomes: Outcomes, examples: Mask, looks: int) -> None:
        """Only `examples` take part. `looks` is the number of such searches that share the risk."""
        self._groups, self._outcomes, self._all = groups, outcomes, _Among(outcomes, examples)
        tried = Counter[Family]()
        for some in groups:
            tried[some.family] += int(np.count_nonzero(self._all.is_testable(some.sums(self._all.weights))))
        self.tried = tried.total()
        self._correction = {family: math.log(max(tried[family], 1) * looks / SHARES[family]) for family in SHARES}
        self._handicap = dict(zip(SHARES, accumulate(self._correction.values(), max), strict=True))

    def findings(self) -> tuple[tuple[Slice, ...], Mask]:
        """Also gives the examples that they cover."""
        steps, among = list[_Step](), self._all
        for _ in range(MOST_FINDINGS):
            # What an output holds is more often the symptom, so it is named only where nothing that was given is.
            step = self._strongest(among, of_output=False) or self._strongest(among, of_output=True)
            if step is None:
                break
            steps = _with(steps, step, self._all.examples)
            among = _Among(self._outcomes, among.examples & ~step.group.members)
        slices, covered = [], np.zeros(len(among.examples), dtype=bool)
        for step in steps:
            fresh = step.group.members & self._all.examples & ~covered
            explains = int(np.count_nonzero(self._outcomes.rate[fresh]))
            slices.append(replace(self._slice(step), explains=explains, parts=tuple(self._parts(step))))
            covered |= fresh
        return tuple(slices), covered

    def _strongest(self, among: _Among, of_output: bool) -> _Step | None:
        candidates = []
        for family, handicap in self._handicap.items():
            own = [some for some in self._groups if some.family == family and (some.field == "output") == of_output]
            candidates += [(log_p + handicap, group, log_p) for group, log_p in among.promising(own)]
        candidates.sort(key=lambda candidate: candidate[0])
        steps = filter(None, (self._significant(among, group, log_p) for _, group, log_p in candidates))
        if of_output:
            steps = filter(lambda step: not self._is_mostly_explained(step.group, among), steps)
        if (strongest := next(steps, None)) is None:
            return None
        strongest = self._simplest(strongest, among)
        if strongest.group.groups.field == "meta":
            return strongest
        values = (step for step in steps if step.group.groups.family == "value")
        return next(filter(None, (self._in_place_of(strongest, value, among) for value in values)), strongest)

    def _is_mostly_explained(self, group: Group, among: _Among) -> bool:
        return bool(among.examples[group.members & self._all.examples].mean() < 0.5)

    def _simplest(self, step: _Step, among: _Among) -> _Step:
        halves = (self._significant(among, half, among.log_p(half.members)) for half in step.group.halves)
        simpler = [half for half in halves if half and not self._stands_out(step.group, half.group.members, among)]
        return min(simpler, key=lambda half: half.log_adjusted_p, default=step)

    def _in_place_of(self, text: _Step, value: _Step, among: _Among) -> _Step | None:
        """Metadata is in the user's own terms, so a value is named if it accounts for what was found in the text."""
        if self._stands_out(text.group, ~value.group.members, among):
            return None
        if not self._stands_out(text.group, value.group.members, among):
            return value
        return value._replace(narrowed_by=text) if self._stands_out(value.group, text.group.members, among) else None

    def _significant(self, among: _Among, group: Group, log_p: float) -> _Step | None:
        adjusted = log_p + self._correction[group.groups.family]
        if adjusted >= _LOG_ALPHA:
            return None
        inside = group.members & among.examples
        return _Step(group, adjusted) if self._outcomes.is_worse_in(inside, among.examples & ~inside) else None

    def _stands_out(self, group: Group, within: Mask, among: _Among) -> bool:
        return _Among(self._outcomes, among.examples & within).log_p(group.members) < _LOG_DISTINCT

    def _parts(self, found: _Step) -> Iterator[Slice]:
        """What narrows a metadata value to where it is worse still."""
        whole = found.group
        if whole.groups.family != "value":
            return
        if found.narrowed_by:
            yield self._slice(found, found.narrowed_by)
        inside = _Among(self._outcomes, self._all.examples & whole.members)
        pairs = [some for some in self._groups if some.family == "pair or range"]
        steps = []
        for group, _ in inside.promising(pairs):
            if whole in group.halves and all(self._stands_out(group, half.members, self._all) for half in group.halves):
                steps.append(self._significant(self._all, group, self._all.log_p(group.members)))
        yield from map(self._slice, sorted(filter(None, steps), key=lambda step: step.log_adjusted_p)[:_MOST_PARTS])

    def _slice(self, *steps: _Step) -> Slice:
        """The examples that are in all of them."""
        members, examples = np.logical_and.reduce([step.group.members for step in steps]), self._all.examples
        conditions = tuple(condition for step in steps for condition in step.group.conditions)
        inside, elsewhere = (self._outcomes.figures(examples & side) for side in (members, ~members))
        p = math.exp(self._all.log_p(members))
        return Slice(conditions, inside, elsewhere, p, math.exp(max(step.log_adjusted_p for step in steps)))


def _with(steps: list[_Step], new: _Step, examples: Mask) -> list[_Step]:
    """A group that takes in an earlier one of its kind, as "over 200" does "over 250", is the same cause."""
    outside = examples & ~new.group.members
    for place, step in enumerate(steps):
        if step.group.groups is new.group.groups and not (step.group.members & outside).any():
            return [*steps[:place], new, *steps[place + 1 :]]
    return [*steps, new]
