"""A metric's scores with one entry per example. Repeats of an id are averaged, since they are not more examples."""

from typing import NamedTuple

import numpy as np

from evalglass_tui.model.config import Direction
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows, ScoreTable
from evalglass_tui.rules.comparison import ABSENT


class PerExample(NamedTuple):
    row: Rows
    """The score that stands for the example, or ABSENT. Of several that count, it is the worst."""
    value: Floats
    """The mean of its scores that count. NaN if none does."""
    scores: Codes
    """How many scores it has."""
    counting: Codes
    """How many of those count."""

    def where(self, keep: Mask) -> "PerExample":
        return PerExample(self.row[keep], self.value[keep], self.scores[keep], self.counting[keep])


def per_example(table: ScoreTable, metric: str, slots: Codes, size: int, direction: Direction | None) -> PerExample:
    """`slots` gives each row of the table the place of its example, among `size` places."""
    rows = table.rows_of(metric)
    rows = rows[table.is_example[rows]]
    counted = rows[table.is_counted[rows]]
    scores, counting = (np.bincount(slots[group], minlength=size).astype(np.int32) for group in (rows, counted))
    sums = np.nan_to_num(np.bincount(slots[counted], table.value[counted], minlength=size))
    value = np.divide(sums, counting, out=np.full(size, np.nan), where=counting > 0)
    if direction and counting.max(initial=0) > 1:
        worst_last = table.value[counted] * (-1 if direction == "higher_is_better" else 1)
        counted = counted[np.argsort(worst_last, kind="stable")]
    row = np.full(size, ABSENT, dtype=np.intp)
    for group in (rows, counted):
        row[slots[group]] = group
    return PerExample(row, value, scores, counting)
