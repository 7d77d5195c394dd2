"""Which to name, of significant groups that hold much the same examples."""

from collections.abc import Iterator, Sequence

from evalglass_tui.triage.slices.evidence import Evidence, Significant
from evalglass_tui.triage.slices.ranges import Lengths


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
    length, lengths = found.group, found.group.groups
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
