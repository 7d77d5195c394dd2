"""Where the items that moved between two runs concentrate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.review.diff import MOVES, MetricDiff
from evalglass_tui.review.review import Review
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.triage.slices.groups import SMALLEST
from evalglass_tui.triage.slices.outcomes import PairedMoves, outcomes_of
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT

_OPPOSITE = {"worse": "better", "better": "worse"}


def slices_of_move(metric: MetricDiff, move: str, side: Items, searches: int = 1) -> Ranking:
    """`side` is the parent for dropped items, and otherwise the candidate."""
    rows = metric.before.row if move == "dropped" else metric.after.row
    # Only an item that counts in both runs could have got better or worse.
    among = metric.is_paired if move in (*_OPPOSITE, "changed") else rows != ABSENT
    hit, moves = metric.moves[among] == MOVES.index(move), _moves(metric, move) if move in _OPPOSITE else None
    outcomes = outcomes_of(move, side.scores, side.examples, metric.name, rows[among], hit, moves=moves)
    return side.slicer.rank(outcomes, searches)


def _moves(metric: MetricDiff, move: str) -> PairedMoves:
    """Of the paired examples."""
    kinds, sizes = metric.moves[metric.is_paired], np.abs(metric.differences)
    signs = (kinds == MOVES.index(move)).astype(float) - (kinds == MOVES.index(_OPPOSITE[move]))
    is_possible = np.ones(len(kinds), dtype=bool)
    if metric.parent and metric.parent.is_binary:
        end = float((move == "better") == (metric.direction == "higher_is_better"))
        is_possible = (metric.before.value[metric.is_paired] != end) | (signs > 0)
    return PairedMoves(signs * sizes, is_possible)


def with_worse_slices(review: Review, examples: Callable[[], Examples]) -> Review:
    """Call it after any waiver. The candidate's examples are asked for only if enough items got worse."""
    metrics = review.diff.metrics.values() if review.diff else ()
    sliced = [m for m in metrics if m.is_compared and not m.is_usage and m.counts["worse"] >= SMALLEST]
    if not sliced:
        return review
    candidate = Items(review.candidate, examples(), QUICK_EFFORT)
    sliced.sort(key=lambda metric: (metric.delta.outcome != "regression", not metric.is_decisive))
    return replace(review, worse=tuple(slices_of_move(metric, "worse", candidate, len(sliced)) for metric in sliced))
