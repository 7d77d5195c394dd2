"""Lines up the steps of two transcripts, to show where they part."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from evalglass_tui.triage.transcripts.steps import Step

MOST_ALIGNED = 300
"""The most steps of each transcript that are searched for matches once they have parted. The search is quadratic."""


_WHOLE_KEY = 4
_COARSER = {_WHOLE_KEY: 2, 2: 1, 1: 0}
"""How many parts of a step's key to go by next: its kind and name, then its kind alone, and then none."""


class Pair(NamedTuple):
    """A step of each transcript, or of only one of them."""

    first: Step | None
    second: Step | None
    is_same: bool = False


def align(first: Sequence[Step], second: Sequence[Step]) -> list[Pair]:
    """Returns the steps of two transcripts in pairs, in order.

    Equal steps are paired first. Between those, calls of one tool are paired, and then steps of one kind.
    """
    keys = [[step.key for step in steps] for steps in (first, second)]
    shared = next((place for place, (one, other) in enumerate(zip(*keys, strict=False)) if one != other), None)
    start = min(map(len, keys)) if shared is None else shared
    end = start + MOST_ALIGNED

    def pairs(ones: range, others: range, detail: int) -> Iterator[tuple[int | None, int | None]]:
        """Yields the places of each pair, going by the first `detail` parts of the steps' keys."""
        if not (detail and ones and others):
            yield from ((place, None) for place in ones)
            yield from ((None, place) for place in others)
            return
        sides: list[list[Hashable]] = [
            [own[place][:detail] for place in part] for own, part in zip(keys, (ones, others), strict=True)
        ]
        for kind, start_one, end_one, start_other, end_other in SequenceMatcher(
            None, sides[0], sides[1], False
        ).get_opcodes():
            parts = ones[start_one:end_one], others[start_other:end_other]
            yield from zip(*parts, strict=True) if kind == "equal" else pairs(*parts, _COARSER[detail])

    ones, others = range(len(first)), range(len(second))
    places = [
        *zip(ones[:start], others, strict=False),
        *pairs(ones[start:end], others[start:end], _WHOLE_KEY),
        *zip_longest(ones[end:], others[end:]),
    ]
    return [
        Pair(
            None if one is None else first[one],
            None if other is None else second[other],
            one is not None and other is not None and keys[0][one] == keys[1][other],
        )
        for one, other in places
    ]
