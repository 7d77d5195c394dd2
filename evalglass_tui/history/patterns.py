"""An item's pattern: what its changes between failing and not amount to. A run in which it does not count is a gap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalglass_tui.history.item_index import FAILING, NOT_IN_RUN, PASSING, States
from evalglass_tui.model.scores import Codes

PATTERNS = ("broke", "flaky", "chronic", "fixed", "steady")
NEVER_SCORED = len(PATTERNS)
FLAKY_CHANGES = 3
NO_RUN = -1


class Patterns(NamedTuple):
    """Each has an entry for each item. Runs are numbered from the oldest."""

    codes: States
    """A place in PATTERNS, or NEVER_SCORED."""
    since: Codes
    """The first run of its last state."""
    changes: Codes
    scored: Codes
    """In how many runs it counts."""
    broke_in: Codes
    """The last run in which it went from passing to failing, or NO_RUN."""
    passed_before_in: Codes
    """The last run before that one in which it passed."""

    def name(self, item: int) -> str | None:
        return None if self.codes[item] == NEVER_SCORED else PATTERNS[self.codes[item]]


def patterns_of(runs: Sequence[States]) -> Patterns:
    """`runs` has the states of the items in each run, oldest first."""
    size = len(runs[0])
    last, (changes, scored) = np.full(size, NOT_IN_RUN, dtype=np.int8), np.zeros((2, size), dtype=np.int32)
    since, broke_in, passed_before_in, last_passed_in = np.full((4, size), NO_RUN, dtype=np.int32)
    for number, states in enumerate(runs):
        counts = states >= PASSING
        differs = counts & (states != last)
        breaks = (states == FAILING) & (last == PASSING)
        changes += differs & (last != NOT_IN_RUN)
        scored += counts
        since[differs], broke_in[breaks], passed_before_in[breaks] = number, number, last_passed_in[breaks]
        last_passed_in[states == PASSING] = number
        last[counts] = states[counts]
    first_match = {
        "flaky": changes >= FLAKY_CHANGES,
        "broke": (changes > 0) & (last == FAILING),
        "fixed": changes > 0,
        "chronic": last == FAILING,
        "steady": last == PASSING,
    }
    codes = np.select(list(first_match.values()), list(map(PATTERNS.index, first_match)), NEVER_SCORED)
    return Patterns(codes.astype(np.int8), since, changes, scored, broke_in, passed_before_in)
