"""Two runs lined up by example. Repeats of an id are averaged, since they are not more examples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.measurement import Delta, Direction, Interval
from evalglass_tui.model.scores import Codes, Floats, Rows, ScoreTable
from evalglass_tui.stats.estimates import ALPHA, TOLERANCE, Clusters, clopper_pearson, mean, student_t

ABSENT = -1


@dataclass(frozen=True, eq=False)
class Pairing:
    """Two score tables lined up by example id. Each id on either side has one slot."""

    parent: ScoreTable
    candidate: ScoreTable

    @cached_property
    def _slots(self) -> tuple[Codes, Codes]:
        """The slot of each of the parent's rows, and of each of the candidate's."""
        parent, candidate = self.parent.example, self.candidate.example
        slots = candidate.codes_of(parent.values)
        dropped = np.flatnonzero(slots == ABSENT)
        slots[dropped] = len(candidate.values) + np.arange(len(dropped))
        return slots[parent.codes], candidate.codes

    def sides(self, metric: str, direction: Direction | None) -> "list[PerExample]":
        """Returns a metric's results by example: first the parent's, then the candidate's."""
        return line_up_by_example((self.parent, self.candidate), self._slots, metric, direction)[0]


def outcome(n_paired: int, interval: Interval | None, direction: Direction) -> str:
    """Returns what a paired interval shows: "improvement", "regression", "within_noise" or "unresolved"."""
    return "unresolved" if n_paired < 2 or interval is None else outcome_of(interval, direction)


def outcome_of(interval: Interval, direction: Direction) -> str:
    """Returns what the interval of a change shows, whether or not it is paired."""
    if interval.lower <= 0 <= interval.upper:
        return "within_noise"
    return "improvement" if (interval.lower > 0) == (direction == "higher_is_better") else "regression"


def paired_delta(metric: str, differences: Floats, direction: Direction, clusters: Clusters = None) -> Delta:
    """Returns the mean of the differences between paired examples, with its interval and outcome."""
    delta = mean(differences) if len(differences) else None
    interval = student_t(differences, clusters=clusters)
    return Delta.model_construct(
        metric=metric,
        n_paired=len(differences),
        delta=delta,
        direction_adjusted_delta=delta if delta is None or direction == "higher_is_better" else -delta,
        interval=interval,
        outcome=outcome(len(differences), interval, direction),
    )


class PerExample(NamedTuple):
    """One run's results for one metric, as arrays with an entry for each example."""

    row: Rows
    """The row of the score that stands for the example, or ABSENT. Of several that count: the worst, or else the last.
    """
    value: Floats
    """The mean of its scores that count. NaN if none does."""
    scores: Codes
    """How many scores it has."""
    counting: Codes
    """How many of those count."""


def line_up_by_example(
    tables: Sequence[ScoreTable], slots: Sequence[Codes], metric: str, direction: Direction | None
) -> tuple[list[PerExample], Codes]:
    """Returns each table's results for one metric, lined up by example, and the slots of those examples.

    There is an entry for each example that any of the tables has for the metric.
    `slots` gives each row of each table the place of its example among all examples, of whichever metric.
    """
    rows = [table.example_rows(metric) for table in tables]
    slots_of_rows = [table_slots[table_rows] for table_slots, table_rows in zip(slots, rows, strict=True)]
    is_used = np.bincount(np.concatenate(slots_of_rows)) > 0
    used_slots = np.flatnonzero(is_used).astype(np.int32)
    place_of_slot = np.cumsum(is_used) - 1
    places = [place_of_slot[table_slots] for table_slots in slots_of_rows]
    per_table = [
        _per_example(table, table_rows, table_places, len(used_slots), direction)
        for table, table_rows, table_places in zip(tables, rows, places, strict=True)
    ]
    return per_table, used_slots


def _per_example(table: ScoreTable, rows: Rows, places: Rows, size: int, direction: Direction | None) -> PerExample:
    """Folds a table's rows into `size` examples. `places` gives the example of each row."""
    counted = np.flatnonzero(table.is_counted[rows])
    values = table.value[rows[counted]]
    scores = np.bincount(places, minlength=size).astype(np.int32)
    counting = np.bincount(places[counted], minlength=size).astype(np.int32)
    sums = np.nan_to_num(np.bincount(places[counted], values, minlength=size))
    value = np.divide(sums, counting, out=np.full(size, np.nan), where=counting > 0)
    if direction and counting.max(initial=0) > 1:
        worst_last = values * (-1 if direction == "higher_is_better" else 1)
        counted = counted[np.argsort(worst_last, kind="stable")]
    row = np.full(size, ABSENT, dtype=np.intp)
    # Where an example has several rows, the last one that is assigned stays.
    row[places] = rows
    row[places[counted]] = rows[counted]
    return PerExample(row, value, scores, counting)


def bonferroni_level(runs: int) -> float:
    """Returns the confidence level for comparing this many runs.

    It has Bonferroni's correction over every pair of runs, since any of them could have come out as the best.
    """
    return 1 - ALPHA / max(runs * (runs - 1) // 2, 1)


def gap_interval(
    differences: Floats, level: float, widest: float = math.inf, clusters: Clusters = None
) -> Interval | None:
    """Returns Student's paired interval, widened to hold that of a sign test in which each move weighs by its size.

    Student's alone is too narrow for a few moves: it would put a run behind on five, which a coin gives 1 time in 16.
    `widest` is the largest difference that the metric's range allows.
    """
    interval = student_t(differences, level, (-widest, widest), clusters)
    moves = differences if clusters is None else np.bincount(clusters, differences).astype(float)
    moves = moves[np.abs(moves) > TOLERANCE]
    if interval is None or not len(moves):
        return interval
    weights = np.abs(moves) / np.abs(moves).max()
    # This is the effective number of moves. If all are of one size, as flips are, it is their actual number.
    count = float(weights.sum() ** 2 / np.square(weights).sum())
    upward = count * float(weights[moves > 0].sum() / weights.sum())
    reach = mean(np.abs(moves)) * (len(moves) / len(differences))
    lower, upper = (reach * (2 * share - 1) for share in clopper_pearson(upward, count, level))
    bounds = {"lower": min(interval.lower, lower), "upper": max(interval.upper, upper)}
    return interval.model_copy(update={"method": "student_t_and_sign", **bounds})
