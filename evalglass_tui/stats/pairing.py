"""Two runs lined up by example. Repeats of an id are averaged, since they are not more examples."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.measurement import Delta, Direction, Interval
from evalglass_tui.model.scores import Codes, Floats, Mask, Rows, ScoreTable
from evalglass_tui.stats.estimates import LEVEL, mean, student_t

ABSENT = -1


@dataclass(frozen=True, eq=False)
class Pairing:
    """Two score tables lined up by example id. Each id on either side has one slot."""

    parent: ScoreTable
    candidate: ScoreTable

    @cached_property
    def slots(self) -> tuple[Codes, Codes, int]:
        """The slot of each of the parent's rows and of each of the candidate's, and how many slots there are."""
        slot_of = dict(self.candidate.example.code_of)
        slots = [slot_of.setdefault(name, len(slot_of)) for name in self.parent.example.values]
        return np.array(slots, dtype=np.int32)[self.parent.example.codes], self.candidate.example.codes, len(slot_of)


def outcome(n_paired: int, interval: Interval | None, direction: Direction) -> str:
    if n_paired < 2 or interval is None:
        return "unresolved"
    if interval.lower <= 0 <= interval.upper:
        return "within_noise"
    return "improvement" if (interval.lower > 0) == (direction == "higher_is_better") else "regression"


def paired_delta(metric: str, differences: Floats, direction: Direction, level: float = LEVEL) -> Delta:
    delta = mean(differences) if len(differences) else None
    interval = student_t(differences, level)
    return Delta.model_construct(
        metric=metric,
        n_paired=len(differences),
        delta=delta,
        direction_adjusted_delta=delta if delta is None or direction == "higher_is_better" else -delta,
        interval=interval,
        outcome=outcome(len(differences), interval, direction),
    )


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
