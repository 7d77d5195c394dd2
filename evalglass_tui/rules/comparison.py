"""Comparability, pairing and paired deltas."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalglass_tui.model.config import Direction
from evalglass_tui.model.scorecard import Delta, Interval
from evalglass_tui.model.scores import Codes, Floats, Rows, ScoreTable
from evalglass_tui.rules.aggregates import mean
from evalglass_tui.rules.fingerprints import DIMENSIONS
from evalglass_tui.rules.intervals import LEVEL, student_t

ABSENT = -1


def changed(parent: Mapping[str, str], candidate: Mapping[str, str], among: Iterable[str] = DIMENSIONS) -> list[str]:
    return [name for name in among if parent.get(name) != candidate.get(name)]


def baseline_state(requested: bool, changed_gating: list[str] | None) -> str:
    """`changed_gating` is None when there is no baseline."""
    if not requested:
        return "comparison_not_requested"
    if changed_gating is None:
        return "missing_baseline"
    return "not_comparable" if changed_gating else "comparable"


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

    def differences(self, metric: str) -> Floats:
        """Candidate minus parent, over the examples that count on both sides, as EvalGlass stores it.

        Of several scores with one id, it takes the last that counts. A review averages them instead.
        """
        parent_slots, candidate_slots, size = self.slots
        before = _row_per_slot(self.parent, metric, parent_slots, size)
        after = _row_per_slot(self.candidate, metric, candidate_slots, size)
        both = (before != ABSENT) & (after != ABSENT)
        before, after = before[both], after[both]
        paired = self.parent.is_counted[before] & self.candidate.is_counted[after]
        with np.errstate(over="ignore"):
            gaps: Floats = self.candidate.value[after[paired]] - self.parent.value[before[paired]]
        return np.nan_to_num(gaps)


def _row_per_slot(scores: ScoreTable, metric: str, slots: Codes, size: int) -> Rows:
    rows = scores.rows_of(metric)
    rows = rows[scores.is_example[rows]]
    chosen = np.full(size, ABSENT, dtype=np.intp)
    for group in (rows, rows[scores.is_counted[rows]]):
        chosen[slots[group]] = group
    return chosen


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
