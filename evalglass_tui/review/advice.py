"""Advice that goes with a review and raises no concern: where the movers concentrate, and how many are flaky."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalglass_tui.history.history import History
from evalglass_tui.history.patterns import FLAKY_CHANGES
from evalglass_tui.model.examples import Examples
from evalglass_tui.review.diff import MOVES, Diff, MetricDiff
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.triage.slices.groups import SMALLEST
from evalglass_tui.triage.slices.outcomes import PairedMoves, outcomes_of
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT

_OPPOSITE = {"worse": "better", "better": "worse"}

FEWEST_RUNS = FLAKY_CHANGES + 1


def slices_of_move(metric: MetricDiff, move: str, side: Items, searches: int = 1) -> Ranking:
    """`side` is the parent for dropped items, and otherwise the candidate."""
    rows = metric.before.row if move == "dropped" else metric.after.row
    # Only an item that counts in both runs could have got better or worse.
    among = metric.is_paired if move in (*_OPPOSITE, "changed") else rows != ABSENT
    hit = metric.moves[among] == MOVES.index(move)
    moves = _moves(metric, move) if move in _OPPOSITE else None
    outcomes = outcomes_of(move, side.scores, side.examples, metric.name, rows[among], hit, moves=moves)
    return side.slicer.rank(outcomes, searches)


def _moves(metric: MetricDiff, move: str) -> PairedMoves:
    """Of the paired examples."""
    kinds = metric.moves[metric.is_paired]
    sizes = np.abs(metric.differences)
    signs = (kinds == MOVES.index(move)).astype(float) - (kinds == MOVES.index(_OPPOSITE[move]))
    is_possible = np.ones(len(kinds), dtype=bool)
    if metric.parent and metric.parent.is_binary:
        end = float((move == "better") == (metric.direction == "higher_is_better"))
        is_possible = (metric.before.value[metric.is_paired] != end) | (signs > 0)
    return PairedMoves(signs * sizes, is_possible)


def worse_slices(diff: Diff | None, examples: Callable[[], Examples]) -> tuple[Ranking, ...]:
    """Returns where the items that got worse concentrate, by metric. Examples are read only if enough got worse."""
    metrics = diff.metrics.values() if diff else ()
    sliced = [m for m in metrics if m.is_compared and not m.is_usage and m.counts["worse"] >= SMALLEST]
    if diff is None or not sliced:
        return ()
    candidate = Items(diff.candidate, examples(), QUICK_EFFORT)
    sliced.sort(key=lambda metric: (metric.delta.outcome != "regression", not metric.is_decisive))
    return tuple(slices_of_move(metric, "worse", candidate, len(sliced)) for metric in sliced)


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
