"""How far a run is from the best of several, with an interval that allows for how the best was picked."""

import math

import numpy as np

from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.estimates import TOLERANCE, clopper_pearson, mean, student_t
from evalglass_tui.stats.significance import ALPHA


def level_for(runs: int) -> float:
    """Bonferroni's, over every pair: any of them could have come out as the best."""
    return 1 - ALPHA / max(runs * (runs - 1) // 2, 1)


def gap_interval(differences: Floats, level: float, widest: float = math.inf) -> Interval | None:
    """Student's paired interval, widened to hold that of a sign test in which each move weighs by its size.

    Student's alone is too narrow for a few moves: it would put a run behind on five, which a coin gives 1 time in 16.
    `widest` is the largest difference that the metric's range allows.
    """
    interval, moves = student_t(differences, level, (-widest, widest)), differences[np.abs(differences) > TOLERANCE]
    if interval is None or not len(moves):
        return interval
    weights = np.abs(moves) / np.abs(moves).max()
    count = float(weights.sum() ** 2 / np.square(weights).sum())  # for moves of one size, as flips are, their number
    upward = count * float(weights[moves > 0].sum() / weights.sum())
    reach = mean(np.abs(differences))
    lower, upper = (reach * (2 * share - 1) for share in clopper_pearson(upward, count, level))
    bounds = {"lower": min(interval.lower, lower), "upper": max(interval.upper, upper)}
    return interval.model_copy(update={"method": "student_t_and_sign", **bounds})
