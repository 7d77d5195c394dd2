"""Chooses the slices to report: it takes the strongest, then tests the others on the examples that are left.

A `Group` is a set of examples, and its `groups` is the collection that it comes from, such as the values of one key.
Most choices here rest on `evidence.stands_out(group, mask)`: whether the group is still clearly worse when only the
examples in the mask are looked at.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from evalglass_tui.model.scores import Mask
from evalglass_tui.stats.estimates import ALPHA
from evalglass_tui.triage.slices.evidence import Evidence, NetMoves, SignificantGroup, is_testable
from evalglass_tui.triage.slices.findings import DID, HOW_MUCH, Slice
from evalglass_tui.triage.slices.groups import SHARES, Family, Groups
from evalglass_tui.triage.slices.metadata_groups import Lengths
from evalglass_tui.triage.slices.outcomes import Outcomes

_MOST_FINDINGS = 5
_MOST_PARTS = 5
_SYMPTOMS = (HOW_MUCH, "output")
"""The fields whose groups are more often a symptom than a cause. Each is tried only if all before it find nothing."""


class Stepwise:
    """One search for slices among some groups. `tried` is the number of groups that it can test."""

    def __init__(self, groups: Sequence[Groups], outcomes: Outcomes, included: Mask, searches: int) -> None:
        """Sets up a search on the `included` examples. `searches` is how many such searches share the risk."""
        self._groups = groups
        self._outcomes = outcomes
        tested = included & outcomes.is_tested
        tried: Counter[Family] = Counter()
        weights = tested.astype(float)
        n_tested = int(np.count_nonzero(tested))
        for collection in groups:
            tried[collection.family] += int(np.count_nonzero(is_testable(collection.sums(weights), n_tested)))
        self.tried = tried.total()
        # The log of each family's Bonferroni factor. SHARES divides the risk of a false finding among the families.
        self._corrections = {family: math.log(max(tried[family], 1) * searches / SHARES[family]) for family in SHARES}
        # Handicaps only order the significant groups. SHARES lists the simplest family first, and none is handicapped
        # less than a simpler one, so that with equal evidence the simpler group comes first.
        self._handicaps = dict(zip(SHARES, accumulate(self._corrections.values(), max), strict=True))
        net_moves = outcomes.moves and NetMoves(outcomes.moves.size, outcomes.clusters, groups, included, searches)
        self._full_evidence = Evidence(outcomes, included, self._corrections, net_moves)

    def findings(self) -> tuple[tuple[Slice, ...], Mask]:
        """Returns the slices, the strongest first, and a mask of the examples that they cover."""
        chosen: list[SignificantGroup] = []
        rest = self._full_evidence
        for _ in range(_MOST_FINDINGS):
            candidates = next(filter(None, (self._candidates(rest, symptom) for symptom in ("", *_SYMPTOMS))), [])
            if not candidates:
                break
            for finding in _groups_to_report(candidates[0], candidates[1:], rest):
                chosen = _with_finding(chosen, finding, self._full_evidence.examples)
                rest = rest.within(~finding.group.members)
        slices = []
        covered = np.zeros_like(rest.examples)
        for finding in chosen[:_MOST_FINDINGS]:
            newly_covered = finding.group.members & self._full_evidence.examples & ~covered
            in_trouble = int(np.count_nonzero(self._outcomes.rate[newly_covered]))
            slices.append(replace(self._slice(finding), explains=in_trouble, parts=tuple(self._parts(finding))))
            covered |= newly_covered
        return tuple(slices), covered

    def _candidates(self, rest: Evidence, symptom: str) -> list[SignificantGroup]:
        """Returns the groups that are significant on the remaining examples, the strongest first.

        `symptom` chooses the groups that are made from one of _SYMPTOMS or, if it is "", all the others.
        """
        kinds: dict[tuple[Family, bool], list[Groups]] = defaultdict(list)
        for collection in self._groups:
            if (collection.field if collection.field in _SYMPTOMS else "") == symptom:
                # Lengths compete apart from their family, or their many near-equal cuts would crowd out the shapes.
                kinds[collection.family, isinstance(collection, Lengths)].append(collection)
        scored = []
        for (family, is_length), collections in kinds.items():
            for group, log_p in rest.most_promising(collections):
                if log_p + self._corrections[family] < math.log(ALPHA):
                    sort_key = (log_p + self._handicaps[family], list(SHARES).index(family), is_length)
                    scored.append((sort_key, group))
        groups = [group for _, group in sorted(scored, key=lambda candidate: candidate[0])]
        if symptom:  # a group that lies mostly inside earlier findings is only their symptom
            groups = [group for group in groups if self._full_evidence.share_in(group, rest.examples) >= 0.5]
        return list(filter(None, map(rest.if_significant, groups)))

    def _parts(self, finding: SignificantGroup) -> Iterator[Slice]:
        """Yields the narrower slices within a metadata value in which the examples did worse still."""
        whole = finding.group
        everyone = self._full_evidence
        if whole.groups.family != "value":
            return
        pairs = [collection for collection in self._groups if collection.family == "pair or range"]
        parts = [
            everyone.if_significant(pair)
            for pair, _ in everyone.within(whole.members).most_promising(pairs)
            if whole in pair.halves and all(everyone.stands_out(pair, half.members) for half in pair.halves)
        ]
        strongest_first = sorted(filter(None, parts), key=lambda part: part.log_adjusted_p)
        yield from map(self._slice, strongest_first[:_MOST_PARTS])
        if finding.narrowed_by:
            yield self._slice(finding, finding.narrowed_by)

    def _slice(self, *findings: SignificantGroup) -> Slice:
        """Returns the slice of the examples that are in all of these groups."""
        members = np.logical_and.reduce([finding.group.members for finding in findings])
        examples = self._full_evidence.examples
        conditions = tuple(condition for finding in findings for condition in finding.group.conditions)
        inside = self._outcomes.figures(examples & members)
        elsewhere = self._outcomes.figures(examples & ~members)
        p = math.exp(self._full_evidence.log_p(members))
        adjusted_p = math.exp(max(finding.log_adjusted_p for finding in findings))
        return Slice(conditions, inside, elsewhere, p, adjusted_p)


def _with_finding(findings: list[SignificantGroup], new: SignificantGroup, examples: Mask) -> list[SignificantGroup]:
    """Returns the findings with a new one added, or put in place of an earlier one of its kind that it contains.

    Such a pair, as "over 200" and "over 250", is one cause.
    """
    outside = examples & ~new.group.members
    for place, earlier in enumerate(findings):
        if earlier.group.groups is new.group.groups and not (earlier.group.members & outside).any():
            return [*findings[:place], new, *findings[place + 1 :]]
    return [*findings, new]


def _groups_to_report(
    strongest: SignificantGroup, rivals: Sequence[SignificantGroup], evidence: Evidence
) -> list[SignificantGroup]:
    """Returns the group that best describes the strongest finding, or two where a length lumps two causes together."""
    strongest = _simplest(strongest, evidence)
    if strongest.group.groups.field in ("meta", DID, HOW_MUCH):
        return [strongest]
    for rival in rivals:
        if rival.group.groups.family == "value" and (value := _value_in_place_of(strongest, rival, evidence)):
            return [value]
    return next(_in_place_of_length(strongest, rivals, evidence), [strongest])


def _simplest(finding: SignificantGroup, evidence: Evidence) -> SignificantGroup:
    """Returns one half of a pair or a phrase if the other half adds nothing, and otherwise the finding itself."""
    halves = filter(None, map(evidence.if_significant, finding.group.halves))
    sufficient = [half for half in halves if not evidence.stands_out(finding.group, half.group.members)]
    return min(sufficient, key=lambda half: half.log_adjusted_p, default=finding)


def _value_in_place_of(text: SignificantGroup, value: SignificantGroup, evidence: Evidence) -> SignificantGroup | None:
    """Returns a metadata value to report in place of a finding in the text, or None if it does not account for it.

    The value is preferred because metadata is in the user's own terms.
    """
    inside = value.group.members
    if evidence.share_in(text.group, inside) < 0.5 or evidence.stands_out(text.group, ~inside):
        return None
    if not evidence.stands_out(text.group, inside):
        return value
    return value._replace(narrowed_by=text) if evidence.stands_out(value.group, text.group.members) else None


def _in_place_of_length(
    finding: SignificantGroup, rivals: Sequence[SignificantGroup], evidence: Evidence
) -> Iterator[list[SignificantGroup]]:
    """Yields each choice of groups that could be reported in place of a finding about a text's length.

    Whatever is added to a text also makes it longer, so a length may only be standing in for the real cause.
    """
    length = finding.group
    lengths = finding.group.groups
    if not isinstance(lengths, Lengths):
        return
    other_rivals = (_simplest(rival, evidence) for rival in rivals if not isinstance(rival.group.groups, Lengths))
    for rival in other_rivals:
        inside = rival.group.members
        if evidence.share_in(rival.group, length.members) < 0.5 or evidence.stands_out(length, inside):
            continue
        if not evidence.stands_out(length, ~inside):
            if lengths.has_similar_sides(length.place):
                yield [rival]
            continue
        # The length still matters outside the rival, so a narrower cut may be a second cause.
        rest = evidence.within(~inside)
        for narrower, _ in sorted(rest.most_promising([lengths]), key=lambda candidate: candidate[1])[:1]:
            is_apart = evidence.share_in(rival.group, narrower.members) < 0.5
            if is_apart and not rest.stands_out(length, ~narrower.members):
                first, second = sorted((rival.group, narrower), key=lambda group: evidence.log_p(group.members))
                both = evidence.if_significant(first), evidence.within(~first.members).if_significant(second)
                if all(both):
                    yield list(filter(None, both))
