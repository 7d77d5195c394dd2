"""How many of the items that moved in a diff are known to be flaky. It is advice, and excuses nothing."""

from typing import NamedTuple

from evalglass_tui.history.history import History
from evalglass_tui.history.patterns import FLAKY_CHANGES
from evalglass_tui.review.diff import MOVES, Diff

FEWEST_RUNS = FLAKY_CHANGES + 1


class Share(NamedTuple):
    flaky: int
    of: int


class FlakyMovers(NamedTuple):
    worse: Share
    better: Share
    history: History


def has_movers(diff: Diff) -> bool:
    return any(m.counts["worse"] + m.counts["better"] for m in diff.metrics.values() if not m.is_usage)


def flaky_movers(diff: Diff | None, history: History | None) -> FlakyMovers | None:
    """`history` is the candidate's. None if nothing moved, or it has too few runs for any item to be flaky."""
    if diff is None or not has_movers(diff) or history is None or len(history.runs) < FEWEST_RUNS:
        return None

    def share(move: str) -> Share:
        rows = [m.after.row[m.moves == MOVES.index(move)] for m in diff.metrics.values() if not m.is_usage]
        return Share(sum(int(history.flags["flaky"][own].sum()) for own in rows), sum(map(len, rows)))

    return FlakyMovers(share("worse"), share("better"), history)
