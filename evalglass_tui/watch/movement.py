"""What moved between two iterations."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from evalglass_tui.ontave.trial import Trial
from evalglass_tui.review.diff import MOVES, REAL_MOVES, diff_runs
from evalglass_tui.review.movers import Movers
from evalglass_tui.review.review import Review
from evalglass_tui.triage.items import Items


@dataclass(frozen=True)
class Movement:
    counts: dict[str, int]
    """By move. An item that crossed between failing and not is fixed or broke, in place of better or worse."""
    gates: dict[str, str]
    """The new result of each gate that changed."""
    identical: bool
    other_suite: bool = False


def movers_of(before: Items, after: Items) -> Movers:
    """Without the concerns, which are worked out only if the Diff tab is opened."""
    diff = diff_runs(before.run, after.run)
    movers = Movers(Review(after.run, diff, (), ()), diff, before, after)
    movers.order("as recorded")
    return movers


def movement(movers: Movers) -> Movement:
    counts, gates = Counter(dict.fromkeys(("fixed", "broke", *REAL_MOVES), 0)), dict[str, str]()
    for name, metric in movers.diff.metrics.items():
        counts.update({move: metric.counts[move] for move in REAL_MOVES})
        for move, crossing, ends_failing in (("better", "fixed", False), ("worse", "broke", True)):
            moved = metric.moves == MOVES.index(move)
            was = movers.parent.tags["failing"][metric.before.row[moved]]
            now = movers.candidate.tags["failing"][metric.after.row[moved]]
            crossed = int(np.count_nonzero((was != now) & (now == ends_failing)))
            counts.update({crossing: crossed, move: -crossed})
        if metric.parent and metric.candidate and metric.parent.gate.result != metric.candidate.effective_gate.result:
            gates[name] = metric.candidate.effective_gate.result
    identical = movers.diff.parent.identity == movers.diff.candidate.identity
    return Movement({move: count for move, count in counts.items() if count}, gates, identical)


def trial_movement(before: Trial, after: Trial) -> Movement:
    """Of the candidate's tasks. Under another suite nothing counts as fixed."""
    if before.report.suite_hash != after.report.suite_hash:
        return Movement({}, {}, identical=False, other_suite=True)
    was = {task.id: task.sides[1].outcome for task in before.tasks}
    pairs = Counter((was.get(task.id), task.sides[1].outcome) for task in after.tasks)
    counts = {"fixed": pairs[0, 1], "broke": pairs[1, 0], "lost": pairs[0, None] + pairs[1, None]}
    return Movement({move: n for move, n in counts.items() if n}, {}, before.evaluation.hash == after.evaluation.hash)
