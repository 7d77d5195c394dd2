"""Two runs, paired metric by metric and item by item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalglass_tui import progress
from evalglass_tui.model.config import Direction
from evalglass_tui.model.report import MetricReport, RunReport
from evalglass_tui.model.scorecard import Delta
from evalglass_tui.model.scores import Mask, Rows, ScoreTable, is_from_a_line
from evalglass_tui.review.significance import Significance, significance
from evalglass_tui.rules.aggregates import TOLERANCE, close
from evalglass_tui.rules.comparison import ABSENT, Pairing, changed, paired_delta
from evalglass_tui.rules.fingerprints import GATING_DIMENSIONS
from evalglass_tui.triage.exact_tests import holm

# Worst first. "changed" is a move in an unknown direction, and "unscored" counts on neither side.
MOVES = ("worse", "lost", "dropped", "changed", "better", "regained", "added", "unscored", "same")
REAL_MOVES = MOVES[:-2]
Moves = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class MetricDiff:
    """`before`, `after`, `moves` and `repeated` have one entry per example id on either side."""

    name: str
    parent: MetricReport | None
    candidate: MetricReport | None
    direction: Direction | None
    delta: Delta
    significance: Significance
    before: Rows
    after: Rows
    moves: Moves
    repeated: Mask
    """The id has several scores on one side, of which only the last is paired."""

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(zip(MOVES, np.bincount(self.moves, minlength=len(MOVES)).tolist(), strict=True))

    @property
    def can_gate(self) -> bool:
        return self.candidate is not None and self.candidate.can_gate

    @property
    def delta_is_not_the_difference(self) -> bool:
        """Subtracting the two values gives another number, as when items are unpaired or a value is a median."""
        old, new = (side.measured.value if side else None for side in (self.parent, self.candidate))
        if old is None or new is None or self.delta.delta is None:
            return False
        return not close(new - old, self.delta.delta)


@dataclass(frozen=True, eq=False)
class Diff:
    parent: RunReport
    candidate: RunReport
    metrics: dict[str, MetricDiff]

    @property
    def changed_dimensions(self) -> list[str]:
        return changed(self.parent.run.dimensions, self.candidate.run.dimensions)

    @property
    def trusted(self) -> bool:
        return self.parent.trusted and self.candidate.trusted

    @cached_property
    def adjusted_p(self) -> dict[str, float]:
        """Holm's adjustment across the metrics that have a test."""
        tested = {name: p for name, metric in self.metrics.items() if (p := metric.significance.p) is not None}
        return dict(zip(tested, holm(list(tested.values())), strict=True))

    @property
    def ids_may_have_shifted(self) -> bool:
        ids = (name for side in (self.parent, self.candidate) for name in side.run.scores.example.values)
        return "example" in self.changed_dimensions and any(map(is_from_a_line, ids))


def breaks_comparison(parent: dict[str, str], candidate: dict[str, str]) -> list[str]:
    return changed(parent, candidate, GATING_DIMENSIONS)


def diff_runs(parent: RunReport, candidate: RunReport) -> Diff:
    pairing, names = Pairing(parent.run.scores, candidate.run.scores), candidate.metrics | parent.metrics
    comparable = not breaks_comparison(parent.run.dimensions, candidate.run.dimensions)
    metrics = {}
    for done, name in enumerate(names):
        progress.report("comparing", done / len(names))
        metrics[name] = _diff_metric(name, parent.metrics.get(name), candidate.metrics.get(name), pairing, comparable)
    return Diff(parent, candidate, metrics)


def _diff_metric(
    name: str, parent: MetricReport | None, candidate: MetricReport | None, pairing: Pairing, comparable: bool
) -> MetricDiff:
    sides = [side for side in (parent, candidate) if side]
    known = {side.direction for side in sides if side.direction}
    direction = known.pop() if len(known) == 1 else None
    differences = pairing.differences(name)
    delta = paired_delta(name, differences, direction or "higher_is_better")
    if not (comparable and direction):
        outcome = "direction_unknown" if comparable else "not_comparable"
        delta = delta.model_copy(update={"outcome": outcome, "direction_adjusted_delta": None})
    before, after = pairing.rows(name)
    either = (before != ABSENT) | (after != ABSENT)
    before, after = before[either], after[either]
    return MetricDiff(
        name=name,
        parent=parent,
        candidate=candidate,
        direction=direction,
        delta=delta,
        significance=significance(differences, binary=all(side.is_binary for side in sides)),
        before=before,
        after=after,
        moves=_moves(pairing, before, after, direction),
        repeated=_repeated(pairing.parent, name, before) | _repeated(pairing.candidate, name, after),
    )


def counting_values(scores: ScoreTable, rows: Rows) -> NDArray[np.float64]:
    """NaN where a row is absent or does not count."""
    values, present = np.full(len(rows), np.nan), rows != ABSENT
    values[present] = np.where(scores.counts[rows[present]], scores.value[rows[present]], np.nan)
    return values


def _moves(pairing: Pairing, before: Rows, after: Rows, direction: Direction | None) -> Moves:
    old, new = counting_values(pairing.parent, before), counting_values(pairing.candidate, after)
    with np.errstate(over="ignore"):
        still = np.isclose(new, old, rtol=0, atol=TOLERANCE)
    first_match = {
        "dropped": after == ABSENT,
        "added": before == ABSENT,
        "unscored": np.isnan(old) & np.isnan(new),
        "lost": np.isnan(new),
        "regained": np.isnan(old),
        "same": still,
        "changed": np.full(len(old), direction is None),
        "better": (new > old) == (direction == "higher_is_better"),
    }
    codes = [MOVES.index(move) for move in first_match]
    return np.select(list(first_match.values()), codes, MOVES.index("worse")).astype(np.int8)


def _repeated(scores: ScoreTable, metric: str, rows: Rows) -> Mask:
    times = np.bincount(scores.example.codes[scores.rows_of(metric)], minlength=len(scores.example.values))
    repeated = np.zeros(len(rows), dtype=bool)
    repeated[rows != ABSENT] = times[scores.example.codes[rows[rows != ABSENT]]] > 1
    return repeated
