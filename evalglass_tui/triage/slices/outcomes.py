"""How each example of a metric did. Repeats of an example are averaged, since they are not more evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows
from evalglass_tui.stats.estimates import Clusters, mean, rate_interval, student_t
from evalglass_tui.triage.slices.findings import MEAN, Figures


class PairedMoves(NamedTuple):
    """The moves in a diff, with an entry for each score or for each example."""

    size: Floats
    """How far each one moved: above zero for the move that is sliced, and below zero for its opposite."""
    is_possible: Mask
    """Whether each one could have made the move. An example that already failed cannot get worse."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """How the examples did in one metric. The arrays have an entry for each example that the metric has a score for."""

    metric: str
    of: str
    """What is sliced: the word that `is:` takes for the items in trouble, or MEAN."""
    numbers: Codes
    """Each example's number in the run's `Examples`, which hold its text and metadata. Of repeats, it is the first's.
    """
    items: Rows
    """How many of each example's items take part."""
    rate: Floats
    """The share of each example's items that are in trouble."""
    badness: Floats
    """How badly each example did, averaged over its items. Higher is worse."""
    tested_badness: Floats
    """The badness that the significance test uses, summed over equally many items of each example.

    The mean of one item and the mean of five have different spreads, even by chance alone.
    """
    value: Floats | None
    """The mean of each example's values, or None unless failures or the mean are sliced."""
    moves: PairedMoves | None
    clusters: Clusters

    @cached_property
    def is_tested(self) -> Mask:
        """Whether each example takes part in the test: it has items and, in a diff, could have made the move."""
        has_items = self.items > 0
        return has_items if self.moves is None else has_items & self.moves.is_possible

    def figures(self, included: Mask) -> Figures:
        """Returns the counts, rate and mean of some of the examples."""
        n = int(np.count_nonzero(included))
        if not n:
            return Figures()
        rate = self.rate[included]
        values = None if self.value is None else self.value[included]
        return Figures(
            n,
            hits=int(np.count_nonzero(rate)),
            rate=mean(rate),
            mean=None if values is None else mean(values),
            interval=self._interval(rate, values, None if self.clusters is None else self.clusters[included]),
            opposite_hits=None if self.moves is None else int(np.count_nonzero(self.moves.size[included] < 0)),
        )

    def _interval(self, rate: Floats, values: Floats | None, clusters: Clusters) -> Interval | None:
        if self.of != MEAN or values is None:
            return rate_interval(rate, clusters)
        # Binary values get Wilson's interval: they are often all alike, and a t interval then has no width.
        return rate_interval(values, clusters) if self._is_binary else student_t(values, clusters=clusters)

    @cached_property
    def _is_binary(self) -> bool:
        return self.value is not None and bool(np.isin(self.value[self.items > 0], (0, 1)).all())

    def is_worse_in(self, inside: Mask, outside: Mask) -> bool:
        """Whether the mean badness is higher inside than outside. The test goes by ranks, and the mean must agree."""
        within, without = (mean(self.badness.compress(side & self.is_tested)) for side in (inside, outside))
        return within > without


def outcomes_of(
    of: str,
    run: Run,
    examples: Examples,
    metric: str,
    rows: Rows,
    hit: Mask,
    *,
    is_high_bad: bool = False,
    moves: PairedMoves | None = None,
) -> Outcomes:
    """Returns how each example did, from the `rows` of a metric that take part.

    `hit` says whether each of those rows is in trouble. `moves`, in a diff, also has an entry for each.
    """
    scores = run.scores
    all_rows = scores.rows_of(metric)
    distinct, first_rows = np.unique(scores.example_key(all_rows), return_index=True)
    places = np.searchsorted(distinct, scores.example_key(rows))
    items = np.bincount(places, minlength=len(distinct))

    def averaged(values: Floats | Mask) -> Floats:
        return np.nan_to_num(np.bincount(places, values, len(distinct)) / np.maximum(items, 1))

    badness = hit.astype(float) if moves is None else np.maximum(moves.size, 0)
    if of == MEAN:
        badness = scores.value[rows] * (1 if is_high_bad else -1)
    early_badness = badness * _is_early_repeat(places, items)
    tested_badness = np.nan_to_num(np.bincount(places, early_badness, len(distinct)).astype(float))

    value = averaged(scores.value[rows]) if of in (MEAN, "failing") else None
    moves = moves and PairedMoves(averaged(moves.size), averaged(moves.is_possible) > 0)
    numbers = examples.of_score[all_rows[first_rows]]
    return Outcomes(
        metric,
        of,
        numbers,
        items,
        averaged(hit),
        averaged(badness),
        tested_badness,
        value,
        moves,
        run.clusters_at(all_rows[first_rows]),
    )


def _is_early_repeat(places: Rows, items: Rows) -> Mask:
    """Returns a mask of the first scores of each example, as many as the example with the fewest has."""
    if items.max(initial=0) <= 1:
        return np.ones(len(places), dtype=bool)
    order = np.argsort(places, kind="stable")
    repeat_number = np.empty(len(places), dtype=np.intp)
    repeat_number[order] = np.arange(len(places)) - (np.cumsum(items) - items)[places[order]]
    return np.asarray(repeat_number < items[items > 0].min(initial=len(places)))
