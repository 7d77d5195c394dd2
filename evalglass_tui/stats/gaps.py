"""How far a run is from the best of several, with an interval that allows for how the best was picked."""

import numpy as np

from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.estimates import TOLERANCE, student_t
from evalglass_tui.stats.significance import ALPHA


def level_for(runs: int) -> float:
    """Bonferroni's, over every pair: any of them could have come out as the best."""
    return 1 - ALPHA / max(runs * (runs - 1) // 2, 1)


def gap_interval(differences: Floats, level: float) -> Interval | None:
    """Student's paired interval. Where all moves have one size, as flips do, it also holds the exact one for them.

    Student's alone is too narrow for a few flips: it would put a run behind on five, which a coin gives 1 time in 16.
    """
    interval, moves = student_t(differences, level), differences[np.abs(differences) > TOLERANCE]
    if interval is None or not len(moves) or np.ptp(np.abs(moves)) > TOLERANCE:
        return interval
    reach = float(abs(moves[0])) * (len(moves) / len(differences))
    lower, upper = (reach * (2 * share - 1) for share in _clopper_pearson(int((moves > 0).sum()), len(moves), level))
    bounds = {"lower": min(interval.lower, lower), "upper": max(interval.upper, upper)}
    return interval.model_copy(update={"method": "student_t_and_exact", **bounds})


def _clopper_pearson(hits: int, n: int, level: float) -> tuple[float, float]:
    from scipy.special import betaincinv

    tail = (1 - level) / 2
    lower = float(betaincinv(hits, n - hits + 1, tail)) if hits else 0.0
    return lower, float(betaincinv(hits + 1, n - hits, 1 - tail)) if hits < n else 1.0
