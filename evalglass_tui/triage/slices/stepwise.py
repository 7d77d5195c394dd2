"""Takes the strongest slice, and then tests the others on the examples that it leaves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from evalglass_tui.model.scores import Mask
from evalglass_tui.stats.significance import ALPHA
from evalglass_tui.triage.slices.evidence import Evidence, NetMoves, Significant, is_testable
from evalglass_tui.triage.slices.findings import Slice
from evalglass_tui.triage.slices.groups import SHARES, Family, Groups
from evalglass_tui.triage.slices.metadata_groups import Lengths
from evalglass_tui.triage.slices.outcomes import Outcomes

MOST_FINDINGS = 5
_MOST_PARTS = 5


class Stepwise:
    def __init__(self, groups: Sequence[Groups], outcomes: Outcomes, examples: Mask, searches: int) -> None:
        """Only `examples` take part. `searches` is the number of such searches that share the risk."""
        self._groups = groups
        self._outcomes = outcomes
        tested = examples & outcomes.is_tested
        tried = Counter[Family]()
        weights = tested.astype(float)
        size = int(np.count_nonzero(tested))
        for some in groups:
            tried[some.family] += int(np.count_nonzero(is_testable(some.sums(weights), size)))
        self.tried = tried.total()
        self._corrections = {family: math.log(max(tried[family], 1) * searches / SHARES[family]) for family in SHARES}
        # Of two groups with the same evidence, that of the simpler family comes first.
        self._handicaps = dict(zip(SHARES, accumulate(self._corrections.values(), max), strict=True))
        net_moves = NetMoves(outcomes.moves.size, groups, examples, searches) if outcomes.moves else None
        self._all = Evidence(outcomes, examples, self._corrections, net_moves)

    def findings(self) -> tuple[tuple[Slice, ...], Mask]:
        """Also gives the examples that they cover."""
        found: list[Significant] = []
        rest = self._all
        for _ in range(MOST_FINDINGS):
            # What an output holds is more often the symptom, so it is named only where nothing that was given is.
            candidates = self._candidates(rest, of_output=False) or self._candidates(rest, of_output=True)
            if not candidates:
                break
            for one in to_name(candidates[0], candidates[1:], rest):
                found = _with(found, one, self._all.examples)
                rest = rest.within(~one.group.members)
        slices = []
        covered = np.zeros_like(rest.examples)
        for one in found[:MOST_FINDINGS]:
            fresh = one.group.members & self._all.examples & ~covered
            explains = int(np.count_nonzero(self._outcomes.rate[fresh]))
            slices.append(replace(self._slice(one), explains=explains, parts=tuple(self._parts(one))))
            covered |= fresh
        return tuple(slices), covered

    def _candidates(self, rest: Evidence, of_output: bool) -> list[Significant]:
        """The strongest first."""
        kinds: dict[tuple[Family, bool], list[Groups]] = defaultdict(list)
        for some in self._groups:
            if (some.field == "output") == of_output:
                kinds[some.family, isinstance(some, Lengths)].append(some)  # or near-equal cuts crowd out the shapes
        scored = [
            ((log_p + self._handicaps[family], list(SHARES).index(family), is_length), group)
            for (family, is_length), kind in kinds.items()
            for group, log_p in rest.promising(kind)
            if log_p + self._corrections[family] < math.log(ALPHA)
        ]
        groups = [group for _, group in sorted(scored, key=lambda candidate: candidate[0])]
        if of_output:  # one that earlier findings mostly hold is their symptom
            groups = [group for group in groups if self._all.share_in(group, rest.examples) >= 0.5]
        return list(filter(None, map(rest.significant, groups)))

    def _parts(self, found: Significant) -> Iterator[Slice]:
        """What narrows a metadata value to where it is worse still."""
        whole = found.group
        everyone = self._all
        if whole.groups.family != "value":
            return
        pairs = [some for some in self._groups if some.family == "pair or range"]
        parts = [
            everyone.significant(pair)
            for pair, _ in everyone.within(whole.members).promising(pairs)
            if whole in pair.halves and all(everyone.stands_out(pair, half.members) for half in pair.halves)
        ]
        yield from map(self._slice, sorted(filter(None, parts), key=lambda part: part.log_adjusted_p)[:_MOST_PARTS])
        if found.narrowed_by:
            yield self._slice(found, found.narrowed_by)

    def _slice(self, *found: Significant) -> Slice:
        """Of the examples that are in all of them."""
        members = np.logical_and.reduce([one.group.members for one in found])
        examples = self._all.examples
        conditions = tuple(condition for one in found for condition in one.group.conditions)
        inside, elsewhere = (self._outcomes.figures(examples & side) for side in (members, ~members))
        p = math.exp(self._all.log_p(members))
        adjusted_p = math.exp(max(one.log_adjusted_p for one in found))
        return Slice(conditions, inside, elsewhere, p, adjusted_p)


def _with(found: list[Significant], new: Significant, examples: Mask) -> list[Significant]:
    """A group that takes in an earlier one of its kind, as "over 200" does "over 250", is the same cause."""
    outside = examples & ~new.group.members
    for place, one in enumerate(found):
        if one.group.groups is new.group.groups and not (one.group.members & outside).any():
            return [*found[:place], new, *found[place + 1 :]]
    return [*found, new]


def to_name(strongest: Significant, rivals: Sequence[Significant], evidence: Evidence) -> list[Significant]:
    """One group or, where a length lumps two causes together, both."""
    strongest = _simplest(strongest, evidence)
    if strongest.group.groups.field == "meta":
        return [strongest]
    values = (rival for rival in rivals if rival.group.groups.family == "value")
    if value := next(filter(None, (_value_in_place_of(strongest, one, evidence) for one in values)), None):
        return [value]
    return next(_in_place_of_length(strongest, rivals, evidence), [strongest])


def _simplest(found: Significant, evidence: Evidence) -> Significant:
    """Half of a pair or a phrase, where the other half adds nothing."""
    halves = filter(None, map(evidence.significant, found.group.halves))
    enough = [half for half in halves if not evidence.stands_out(found.group, half.group.members)]
    return min(enough, key=lambda half: half.log_adjusted_p, default=found)


def _value_in_place_of(text: Significant, value: Significant, evidence: Evidence) -> Significant | None:
    """Metadata is in the user's own terms, so a value is named if it accounts for what was found in the text."""
    inside = value.group.members
    if evidence.share_in(text.group, inside) < 0.5 or evidence.stands_out(text.group, ~inside):
        return None
    if not evidence.stands_out(text.group, inside):
        return value
    return value._replace(narrowed_by=text) if evidence.stands_out(value.group, text.group.members) else None


def _in_place_of_length(
    found: Significant, rivals: Sequence[Significant], evidence: Evidence
) -> Iterator[list[Significant]]:
    """Whatever is added to a text also makes it longer, so a length may only be standing in for it."""
    length = found.group
    lengths = found.group.groups
    if not isinstance(lengths, Lengths):
        return
    for rival in (_simplest(one, evidence) for one in rivals if not isinstance(one.group.groups, Lengths)):
        inside = rival.group.members
        if evidence.share_in(rival.group, length.members) < 0.5 or evidence.stands_out(length, inside):
            continue
        if not evidence.stands_out(length, ~inside):
            if lengths.is_slight(length.place):
                yield [rival]
            continue
        rest = evidence.within(~inside)
        for narrower, _ in sorted(rest.promising([lengths]), key=lambda candidate: candidate[1])[:1]:
            is_apart = evidence.share_in(rival.group, narrower.members) < 0.5
            if is_apart and not rest.stands_out(length, ~narrower.members):
                first, second = sorted((rival.group, narrower), key=lambda group: evidence.log_p(group.members))
                both = evidence.significant(first), evidence.within(~first.members).significant(second)
                if all(both):
                    yield list(filter(None, both))
