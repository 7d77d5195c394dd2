"""Sorts items into patterns, such as broke or flaky, by how they changed between passing and failing.

A run in which an item does not count is a gap, and is passed over.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalglass_tui.history.item_index import FAILING, NOT_IN_RUN, PASSING, States
from evalglass_tui.model.scores import Codes

PATTERNS = ("broke", "flaky", "chronic", "fixed", "steady")
NEVER_SCORED = len(PATTERNS)
FLAKY_CHANGES = 3
"""How many changes between passing and failing make an item flaky."""
NO_RUN = -1


class Patterns(NamedTuple):
    """The pattern of every item, as arrays with an entry for each. Runs are numbered from the oldest."""

    codes: States
    """The index of the item's pattern in PATTERNS, or NEVER_SCORED."""
    since: Codes
    """The run since which the item has been in its latest state."""
    changes: Codes
    """How many times it changed between passing and failing."""
    scored: Codes
    """The number of runs in which it counts."""
    broke_in: Codes
    """The last run in which it went from passing to failing, or NO_RUN."""
    passed_before_in: Codes
    """The last run before `broke_in` in which it passed."""

    def name(self, item: int) -> str | None:
        return None if self.codes[item] == NEVER_SCORED else PATTERNS[self.codes[item]]


def patterns_of(runs: Sequence[States]) -> Patterns:
    """Returns the items' patterns, from their states in each run, oldest first."""
    size = len(runs[0])
    last = np.full(size, NOT_IN_RUN, dtype=np.int8)
    changes, scored = np.zeros((2, size), dtype=np.int32)
    since, broke_in, passed_before_in, last_passed_in = np.full((4, size), NO_RUN, dtype=np.int32)
    for number, states in enumerate(runs):
        is_counted = states >= PASSING
        differs = is_counted & (states != last)
        breaks = (states == FAILING) & (last == PASSING)
        changes += differs & (last != NOT_IN_RUN)
        scored += is_counted
        since[differs] = number
        broke_in[breaks] = number
        passed_before_in[breaks] = last_passed_in[breaks]
        last_passed_in[states == PASSING] = number
        last[is_counted] = states[is_counted]
    # An item gets the first of these patterns whose condition it meets.
    conditions = {
        "flaky": changes >= FLAKY_CHANGES,
        "broke": (changes > 0) & (last == FAILING),
        "fixed": changes > 0,
        "chronic": last == FAILING,
        "steady": last == PASSING,
    }
    codes = np.select(list(conditions.values()), list(map(PATTERNS.index, conditions)), NEVER_SCORED)
    return Patterns(codes.astype(np.int8), since, changes, scored, broke_in, passed_before_in)
