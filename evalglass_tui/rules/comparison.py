"""Comparability, pairing and paired deltas."""

from collections.abc import Iterable, Mapping

import numpy as np

from evalglass_tui.model.scores import Codes, Floats, Rows, ScoreTable
from evalglass_tui.rules.fingerprints import DIMENSIONS
from evalglass_tui.stats.pairing import ABSENT, Pairing


def changed(parent: Mapping[str, str], candidate: Mapping[str, str], among: Iterable[str] = DIMENSIONS) -> list[str]:
    return [name for name in among if parent.get(name) != candidate.get(name)]


def baseline_state(requested: bool, changed_gating: list[str] | None) -> str:
    """`changed_gating` is None when there is no baseline."""
    if not requested:
        return "comparison_not_requested"
    if changed_gating is None:
        return "missing_baseline"
    return "not_comparable" if changed_gating else "comparable"


def _row_per_slot(scores: ScoreTable, metric: str, slots: Codes, size: int) -> Rows:
    rows = scores.rows_of(metric)
    rows = rows[scores.is_example[rows]]
    chosen = np.full(size, ABSENT, dtype=np.intp)
    for group in (rows, rows[scores.is_counted[rows]]):
        chosen[slots[group]] = group
    return chosen


def stored_differences(pairing: Pairing, metric: str) -> Floats:
    """Candidate minus parent, over the examples that count on both sides, as EvalGlass stores it.

    Of several scores with one id, it takes the last that counts. A review averages them instead.
    """
    parent, candidate, (parent_slots, candidate_slots, size) = pairing.parent, pairing.candidate, pairing.slots
    before = _row_per_slot(parent, metric, parent_slots, size)
    after = _row_per_slot(candidate, metric, candidate_slots, size)
    both = (before != ABSENT) & (after != ABSENT)
    before, after = before[both], after[both]
    paired = parent.is_counted[before] & candidate.is_counted[after]
    with np.errstate(over="ignore"):
        gaps: Floats = candidate.value[after[paired]] - parent.value[before[paired]]
    return np.nan_to_num(gaps)
