"""What the items that moved have in common: where they concentrate, and how many are flaky."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalglass_tui.history.history import History
from evalglass_tui.history.patterns import FLAKY_CHANGES
from evalglass_tui.model.examples import Examples
from evalglass_tui.review.diff import MOVES, Diff, MetricDiff
from evalglass_tui.review.falls import Fall
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.triage.slices.groups import SMALLEST
from evalglass_tui.triage.slices.outcomes import PairedMoves, outcomes_of
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT

_OPPOSITE = {"worse": "better", "better": "worse"}

FEWEST_RUNS = FLAKY_CHANGES + 1
"""The fewest runs that a history needs for any item to be flaky."""


def worse_slices(
    diff: Diff | None, examples: Callable[[], Examples], by_behaviour: bool = False
) -> tuple[Ranking, ...]:
    """Returns where the items that got worse concentrate, by metric. Examples are read only if enough got worse.

    A decision must not use `by_behaviour`: even with no change, the attempts in which a tool happens to fail get worse.
    """
    metrics = diff.metrics.values() if diff else ()
    sliced = [
        metric
        for metric in metrics
        if metric.is_compared and not metric.is_usage and metric.counts["worse"] >= SMALLEST
    ]
    if diff is None or not sliced:
        return ()
    candidate = Items(diff.candidate, examples(), replace(QUICK_EFFORT, reads_transcripts=by_behaviour))
    sliced.sort(key=lambda metric: (metric.delta.outcome != "regression", not metric.is_decisive))
    return tuple(slices_of_move(metric, "worse", candidate, len(sliced)) for metric in sliced)


def slices_of_move(metric: MetricDiff, move: str, side: Items, searches: int = 1) -> Ranking:
    """Returns the slices in which the items that made one kind of move concentrate.

    `side` is the parent for dropped items, and otherwise the candidate. `searches` is as for `Slicer.rank`.
    """
    rows = metric.before.row if move == "dropped" else metric.after.row
    # Only an item that counts in both runs could have got better or worse.
    could_move = metric.is_paired if move in (*_OPPOSITE, "changed") else rows != ABSENT
    has_moved = metric.moves[could_move] == MOVES.index(move)
    moves = _paired_moves(metric, move) if move in _OPPOSITE else None
    outcomes = outcomes_of(move, side.run, side.examples, metric.name, rows[could_move], has_moved, moves=moves)
    return side.slicer.rank(outcomes, searches)


def _paired_moves(metric: MetricDiff, move: str) -> PairedMoves:
    """Returns how far each paired example made the move ("worse" or "better"), and whether it could have."""
    kinds = metric.moves[metric.is_paired]
    sizes = np.abs(metric.differences)
    signs = (kinds == MOVES.index(move)).astype(float) - (kinds == MOVES.index(_OPPOSITE[move]))
    is_possible = np.ones(len(kinds), dtype=bool)
    if metric.parent and metric.parent.is_binary:
        # A score that is already at the end of the scale cannot move further that way.
        extreme = float((move == "better") == (metric.direction == "higher_is_better"))
        is_possible = (metric.before.value[metric.is_paired] != extreme) | (signs > 0)
    return PairedMoves(signs * sizes, is_possible)


class FlakyShare(NamedTuple):
    """The number of flaky items, out of all the items that made a move."""

    flaky: int
    of: int


class FlakyMovers(NamedTuple):
    """How many of the items that got worse, and of those that got better, are flaky in the candidate's history."""

    worse: FlakyShare
    better: FlakyShare
    history: History


def has_movers(diff: Diff) -> bool:
    """Whether any item got better or worse, usage metrics aside."""
    return any(
        metric.counts["worse"] + metric.counts["better"] for metric in diff.metrics.values() if not metric.is_usage
    )


def flaky_movers(diff: Diff | None, falls: Mapping[str, Fall], history: History | None) -> FlakyMovers | None:
    """Returns how many of the items that moved are flaky, going by the candidate's history.

    It returns None if nothing moved, or if the history has too few runs for any item to be flaky.
    """
    if diff is None or not has_movers(diff) or history is None or len(history.runs) < FEWEST_RUNS:
        return None

    # An amount such as latency moves in every item of every run.
    amounts = {name for name, fall in falls.items() if fall.margins.is_amount}
    metrics = [metric for metric in diff.metrics.values() if not (metric.is_usage or metric.name in amounts)]

    def share(move: str) -> FlakyShare:
        moved_rows = [metric.after.row[metric.moves == MOVES.index(move)] for metric in metrics]
        flaky = sum(int(history.flags["flaky"][rows].sum()) for rows in moved_rows)
        return FlakyShare(flaky, of=sum(map(len, moved_rows)))

    flaky = FlakyMovers(share("worse"), share("better"), history)
    return flaky if flaky.worse.of or flaky.better.of else None
