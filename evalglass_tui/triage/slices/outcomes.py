"""How each example of a metric did. Repeats of an example are averaged, since they are not more evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows, ScoreTable
from evalglass_tui.stats.estimates import mean, student_t, wilson
from evalglass_tui.triage.slices.findings import MEAN, Figures


class PairedMoves(NamedTuple):
    """Of a diff, with an entry for each score or for each example."""

    size: Floats
    """Above zero for the move that is sliced, and below zero for its opposite."""
    is_possible: Mask
    """An example that already failed cannot get worse."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The arrays have one entry for each example that the metric has a score for."""

    metric: str
    of: str
    numbers: Codes
    """Where its text and metadata are among the run's examples. Of repeats, the first is taken."""
    items: Rows
    """How many of its items take part."""
    rate: Floats
    """The share of those that are in trouble."""
    badness: Floats
    """The higher, the worse it did."""
    tested_badness: Floats
    """The same, from equally many items of each example. Means of one and of five spread unlike, even by chance."""
    value: Floats | None
    """The mean of their values."""
    moves: PairedMoves | None

    @cached_property
    def is_tested(self) -> Mask:
        return self.items > 0 if self.moves is None else (self.items > 0) & self.moves.is_possible

    def figures(self, among: Mask) -> Figures:
        if not (n := int(np.count_nonzero(among))):
            return Figures()
        rate = self.rate[among]
        values = None if self.value is None else self.value[among]
        return Figures(
            n,
            hits=int(np.count_nonzero(rate)),
            rate=mean(rate),
            mean=None if values is None else mean(values),
            interval=self._interval(rate, values),
            opposite_hits=None if self.moves is None else int(np.count_nonzero(self.moves.size[among] < 0)),
        )

    def _interval(self, rate: Floats, values: Floats | None) -> Interval | None:
        if self.of != MEAN or values is None:
            return wilson(float(rate.sum()), len(rate))
        # A t interval has no width where all are alike, as ones and zeros often are.
        return wilson(float(values.sum()), len(values)) if self._is_binary else student_t(values)

    @cached_property
    def _is_binary(self) -> bool:
        return self.value is not None and bool(np.isin(self.value[self.items > 0], (0, 1)).all())

    def is_worse_in(self, inside: Mask, outside: Mask) -> bool:
        """Bad ranks are not enough: the mean must agree."""
        return mean(self.badness[inside & self.is_tested]) > mean(self.badness[outside & self.is_tested])


def outcomes_of(
    of: str,
    scores: ScoreTable,
    examples: Examples,
    metric: str,
    rows: Rows,
    hit: Mask,
    *,
    is_high_bad: bool = False,
    moves: PairedMoves | None = None,
) -> Outcomes:
    """`rows` are the scores of the metric that take part. `hit` and `moves` run over them."""
    all_rows = scores.rows_of(metric)
    distinct, first = np.unique(scores.example_key(all_rows), return_index=True)
    places = np.searchsorted(distinct, scores.example_key(rows))
    items = np.bincount(places, minlength=len(distinct))

    def averaged(values: Floats | Mask) -> Floats:
        return np.nan_to_num(np.bincount(places, values, len(distinct)) / np.maximum(items, 1))

    bad = hit.astype(float) if moves is None else np.maximum(moves.size, 0)
    if of == MEAN:
        bad = scores.value[rows] * (1 if is_high_bad else -1)
    tested = np.nan_to_num(np.bincount(places, bad * _among_the_first(places, items), len(distinct)).astype(float))

    value = averaged(scores.value[rows]) if of in (MEAN, "failing") else None
    moves = moves and PairedMoves(averaged(moves.size), averaged(moves.is_possible) > 0)
    numbers = examples.of_score[all_rows[first]]
    return Outcomes(metric, of, numbers, items, averaged(hit), averaged(bad), tested, value, moves)


def _among_the_first(places: Rows, items: Rows) -> Mask:
    """Marks as many scores of each example as the example with the fewest has."""
    order = np.argsort(places, kind="stable")
    turn = np.empty(len(places), dtype=np.intp)
    turn[order] = np.arange(len(places)) - (np.cumsum(items) - items)[places[order]]
    return np.asarray(turn < items[items > 0].min(initial=len(places)))
