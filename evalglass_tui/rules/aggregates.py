"""Aggregates and status counts."""

import math

import numpy as np

from evalglass_tui.model.scorecard import Population
from evalglass_tui.model.scores import Floats, ScoreTable

TOLERANCE = 1e-9


def close(a: float | None, b: float | None) -> bool:
    if a is None or b is None:
        return a is b
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def mean(values: Floats) -> float:
    """An exact sum, so that the order of the scores cannot move the last digit."""
    try:
        return math.fsum(values.data) / len(values)
    except OverflowError:
        return math.fsum((values / len(values) / 2).data) * 2


def aggregate(values: Floats, aggregation: str) -> float | None:
    if not len(values) or aggregation == "none":
        return None
    if aggregation in ("mean", "rate"):
        return mean(values)
    if aggregation == "median":
        return float(np.median(values / 2)) * 2  # halved so that the middle two cannot overflow
    return float(values.min() if aggregation == "min" else values.max())


def status_counts(scores: ScoreTable, metric: str) -> dict[str, int]:
    tally = np.bincount(scores.status.codes[scores.rows_of(metric)])
    return {scores.status.values[code]: int(count) for code, count in enumerate(tally) if count}


def population(scores: ScoreTable, metric: str) -> Population:
    """As the status counts, except that a scored item that is not valid is an error."""
    tally = status_counts(scores, metric)
    valid = len(scores.counting_rows(metric))
    return Population(
        metric=metric,
        scored_valid=valid,
        non_evaluable=tally.get("non_evaluable", 0),
        blocked=tally.get("blocked", 0),
        skipped=tally.get("skipped", 0),
        error=tally.get("error", 0) + tally.get("scored", 0) - valid,
    )
