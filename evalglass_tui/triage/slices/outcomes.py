"""How each example of a metric did. Repeats of an example are averaged, since they are not more evidence."""

from dataclasses import dataclass

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows, ScoreTable
from evalglass_tui.stats.estimates import mean, student_t, wilson
from evalglass_tui.stats.significance import ALPHA, sign_test
from evalglass_tui.triage.slices.findings import MEAN, Figures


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
    value: Floats | None = None
    """The mean of their values."""
    is_high_bad: bool = False
    opposite: Mask | None = None

    @property
    def badness(self) -> Floats:
        if self.of != MEAN or self.value is None:
            return self.rate
        return self.value if self.is_high_bad else -self.value

    def figures(self, among: Mask) -> Figures:
        if not (n := int(np.count_nonzero(among))):
            return Figures()
        rate, values = self.rate[among], None if self.value is None else self.value[among]
        return Figures(
            n,
            hits=int(np.count_nonzero(rate)),
            rate=mean(rate),
            mean=None if values is None else mean(values),
            interval=student_t(values) if self.of == MEAN and values is not None else wilson(float(rate.sum()), n),
            opposite_hits=None if self.opposite is None else int(np.count_nonzero(self.opposite[among])),
        )

    def is_worse_in(self, inside: Mask, outside: Mask) -> bool:
        """Bad ranks are not enough. The mean must agree, and moves must not just go both ways, as noise does."""
        if mean(self.badness[inside]) <= mean(self.badness[outside]):
            return False
        if self.opposite is None:
            return True
        hits, opposite = int(np.count_nonzero(self.rate[inside])), int(np.count_nonzero(self.opposite[inside]))
        return not opposite or (hits > opposite and sign_test(hits, opposite) / 2 < ALPHA)


def outcomes_of(
    of: str,
    scores: ScoreTable,
    examples: Examples,
    metric: str,
    rows: Rows,
    hit: Mask,
    *,
    is_high_bad: bool = False,
    opposite: Mask | None = None,
) -> Outcomes:
    """`rows` are the scores of the metric that take part. `hit` and `opposite` run over them."""
    all_rows = scores.rows_of(metric)
    distinct, first = np.unique(scores.example_key(all_rows), return_index=True)
    places = np.searchsorted(distinct, scores.example_key(rows))
    items = np.bincount(places, minlength=len(distinct))

    def averaged(values: Floats | Mask) -> Floats:
        return np.nan_to_num(np.bincount(places, values, len(distinct)) / np.maximum(items, 1))

    value = averaged(scores.value[rows]) if of in (MEAN, "failing") else None
    moved_back = None if opposite is None else averaged(opposite) > 0
    numbers = examples.of_score[all_rows[first]]
    return Outcomes(metric, of, numbers, items, averaged(hit), value, is_high_bad, moved_back)
