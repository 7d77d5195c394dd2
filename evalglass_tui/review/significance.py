"""Advice beside a paired delta. None of it changes an outcome or raises a concern."""

from dataclasses import dataclass

import numpy as np

from evalglass_tui.model.scores import Floats
from evalglass_tui.rules.aggregates import mean
from evalglass_tui.rules.intervals import standard_error, t_quantile
from evalglass_tui.triage.exact_tests import ALPHA, sign_test

POWER = 0.8
_FEW_PAIRS = 30
_FEWEST_FLIPS = 6  # all one way, they give p = 2/64; five give 2/32, which is over 0.05


@dataclass(frozen=True)
class Significance:
    test: str | None = None
    """exact_flips or paired_t."""
    p: float | None = None
    detectable: float | None = None
    """The smallest mean change that this many pairs would find, at POWER."""
    false_certainty: bool = False
    """A few pairs that all moved alike, which gives an interval of no width."""


def significance(differences: Floats, binary: bool) -> Significance:
    n = len(differences)
    if n < 2:
        return Significance()
    from scipy.special import stdtr

    error = standard_error(differences)
    false_certainty = error == 0 and n < _FEW_PAIRS
    detectable = (t_quantile(n - 1, 1 - ALPHA / 2) + t_quantile(n - 1, POWER)) * error
    if binary:
        p = sign_test(int(np.count_nonzero(differences > 0)), int(np.count_nonzero(differences < 0)))
        least = max(detectable, _FEWEST_FLIPS / n) if n >= _FEWEST_FLIPS else None
        return Significance("exact_flips", p, least, false_certainty)
    if not 0 < error < np.inf:
        return Significance(false_certainty=false_certainty)
    return Significance("paired_t", 2 * float(stdtr(n - 1, -abs(mean(differences)) / error)), detectable)
