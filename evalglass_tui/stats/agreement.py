"""An evaluator's verdicts against a person's labels: the confusion matrix, kappa, and a corrected pass rate."""

import math
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.measurement import Interval, Measurement
from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.estimates import LEVEL, clopper_pearson, wilson

_KAPPA_DRAWS = 40_000
_TAIL = (1 - LEVEL) / 2


class Confusion(NamedTuple):
    """The confusion matrix of an evaluator's verdicts against labels.

    Positive is pass: `fp` counts the items that the evaluator passes and the label fails.
    """

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    @classmethod
    def of(cls, verdicts: Mask, labels: Mask) -> "Confusion":
        cells = (verdicts & labels, verdicts & ~labels, ~verdicts & labels, ~verdicts & ~labels)
        return cls(*(int(np.count_nonzero(cell)) for cell in cells))

    @property
    def n(self) -> int:
        return sum(self)

    @property
    def agreed(self) -> int:
        return self.tp + self.tn

    @property
    def accuracy(self) -> Measurement:
        return _rate(self.agreed, self.n)

    @property
    def true_positive_rate(self) -> Measurement:
        return _rate(self.tp, self.tp + self.fn)

    @property
    def true_negative_rate(self) -> Measurement:
        return _rate(self.tn, self.tn + self.fp)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. None if evaluator and labels give every item the same one verdict, as chance would too."""
        return None if self.n in (self.tp, self.tn) else float(_kappa(np.array(self, dtype=np.float64)))

    def kappa_interval(self) -> Interval | None:
        """Returns an interval for kappa, from the matrix's Jeffreys posterior.

        The textbook interval has no width when the evaluator and the labels never disagree.
        """
        if (kappa := self.kappa) is None:
            return None
        tables = np.random.default_rng(0).dirichlet(np.array(self) + 0.5, _KAPPA_DRAWS)
        lower, upper = np.quantile(_kappa(tables.T), [_TAIL, 1 - _TAIL]).round(2).tolist()
        return Interval(method="jeffreys", level=LEVEL, lower=min(lower, kappa), upper=max(upper, kappa))


def _kappa(cells: Floats) -> Floats:
    """Returns Cohen's kappa of one matrix's four cells, or of four rows of cells with a matrix in each column."""
    tp, fp, fn, tn = cells
    return np.asarray(2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)))


def _rate(hits: int, n: int) -> Measurement:
    return Measurement(hits / n, n, n, wilson(hits, n)) if n else Measurement(None, 0, 0)


class _Share(NamedTuple):
    """A proportion with the lower bound of its interval."""

    value: float
    lower: float


def corrected_rate(rate: float, size: int, sample: Confusion, lacking: int = 0) -> Measurement:
    """Estimates the pass rate that labelling all `size` examples would give, if the evaluator passes the share `rate`.

    This is prediction-powered inference with its weight tuned (PPI++). For a verdict of pass or fail that comes to:
    the labels' pass rate among the items that the evaluator passes, and among those that it fails, weighted by `rate`.
    The interval allows for the worst of the `lacking` items, which were sampled and have no label.
    """
    tp, fp, fn, tn = sample
    # Where the sample has no item of one verdict, the value trusts the evaluator, and the interval does not.
    rate_among_passed = tp / (tp + fp) if tp + fp else 1
    rate_among_failed = fn / (fn + tn) if fn + tn else 0
    value = rate * rate_among_passed + (1 - rate) * rate_among_failed
    passed = tp + fp + lacking
    failed = fn + tn + lacking
    lower = _lower_bound(rate, size, _share(tp, passed), _share(fn, failed))
    upper = 1 - _lower_bound(rate, size, _share(fp, passed), _share(tn, failed))
    interval = Interval(method="ppi", level=LEVEL, lower=min(lower, value), upper=max(upper, value))
    return Measurement(value, sample.n, size, interval)


def _lower_bound(rate: float, size: int, passed: _Share, failed: _Share) -> float:
    """Returns the lower bound of the mean of two shares, weighted by `rate`.

    The distances of the three figures to their own bounds add as errors do (the MOVER method).
    """
    rate_interval = wilson(rate * size, size)
    slope = passed.value - failed.value
    reach_from_rate = slope * (rate - (rate_interval.lower if slope > 0 else rate_interval.upper))
    reach = math.hypot(
        rate * (passed.value - passed.lower), (1 - rate) * (failed.value - failed.lower), reach_from_rate
    )
    return max(rate * passed.value + (1 - rate) * failed.value - reach, 0.0)


def _share(hits: int, n: int) -> _Share:
    """Returns a share with its Clopper-Pearson bound.

    Wilson's covers too rarely where the evaluator is seldom wrong.
    """
    return _Share(hits / n, clopper_pearson(hits, n)[0]) if hits else _Share(0.0, 0.0)
