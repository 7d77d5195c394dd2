"""Intervals and a test for figures whose scores are not at hand, from each one's value, size and standard error.

Two runs on the same examples tend to agree on them, which only a paired test can use. So this one is more cautious.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.measurement import Delta, Direction, Interval
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.distributions import t_quantile
from evalglass_tui.stats.estimates import LEVEL, interval_around, standard_error, wilson
from evalglass_tui.stats.pairing import outcome_of

STORED_METHOD = "stored_stderr"
UNPAIRED_METHOD = "unpaired"
_AS_GOOD_AS_NORMAL = 10_000
"""The degrees of freedom from which Student's t is taken for the normal distribution."""


class Summary(NamedTuple):
    """What is known of a figure without its scores."""

    value: float
    stderr: float
    n: int
    """The number of examples, or 0 if that is not known."""
    is_rate: bool = False
    """Whether it is a share of passes."""

    def interval(self, within: tuple[float, float] | None) -> Interval | None:
        """Returns the interval that the scores themselves would give. None if nothing shows how far they spread."""
        if self.is_rate:
            return wilson(self.value * self.n, self.n).model_copy(update={"method": STORED_METHOD})
        if not self.stderr:
            return None
        reach = _quantile(self.n - 1, (1 + LEVEL) / 2) * self.stderr
        return interval_around(STORED_METHOD, LEVEL, self.value, reach, within)


def summary_of(metric: Metric, scores: Floats | None = None) -> Summary | None:
    """Returns a metric's summary, or None if too little is known. A mean's comes from its examples' `scores`."""
    value, n = metric.measured.value, metric.measured.n
    if value is None:
        return None
    # A group is a mean of rates, which need not weigh its examples alike.
    if metric.is_run_level and metric.counts_passes and n and 0 <= value <= 1 and not metric.made_from:
        return Summary(value, math.sqrt(value * (1 - value) / max(n - 1, 1)), n, is_rate=True)
    if metric.is_run_level:
        return None if metric.stderr is None else Summary(value, metric.stderr, n)
    values = None if scores is None else scores[~np.isnan(scores)]
    if values is None or len(values) < 2:
        return None
    return Summary(value, standard_error(values), len(values), metric.is_binary)


def with_stored_interval(metric: Metric) -> Metric:
    """Returns a metric whose scores are lacking, with the interval that follows from what is stored of it."""
    summary = summary_of(metric) if metric.lacks_scores else None
    if summary is None:
        return metric
    return replace(metric, measured=replace(metric.measured, interval=summary.interval(metric.score_range)))


def passes_behind(value: float, stderr: float) -> int | None:
    """Returns the number of passes and failures that have just this mean and standard error, if there is one."""
    if not (0 < value < 1 and stderr > 1e-6):
        return None
    n = value * (1 - value) / stderr**2 + 1
    is_whole = all(abs(count - round(count)) < 1e-4 for count in (n, n * value))
    return round(n) if is_whole else None


@dataclass(frozen=True)
class Gap:
    """How far one figure lies above another."""

    size: float
    centre: float
    """The middle of its intervals, which for rates is drawn a little towards zero."""
    stderr: float
    freedom: int
    """The degrees of freedom, or 0 for the normal distribution."""

    @classmethod
    def between(cls, old: Summary, new: Summary) -> "Gap | None":
        """Returns new minus old, after Agresti and Caffo for two rates, and otherwise after Welch.

        It is None if nothing shows how far the scores spread.
        """
        sides = (old, new)
        size = new.value - old.value
        if all(side.is_rate for side in sides):
            # One made-up pass and one failure on each side give a rate of 0 or 1 a width too.
            rates = [(side.value * side.n + 1) / (side.n + 2) for side in sides]
            variance = sum(rate * (1 - rate) / (side.n + 2) for rate, side in zip(rates, sides, strict=True))
            return cls(size, rates[1] - rates[0], math.sqrt(variance), 0)
        stderr = math.hypot(old.stderr, new.stderr)
        if not (0 < stderr < math.inf and math.isfinite(size)):
            return None
        has_sizes = all(side.n > 1 for side in sides)
        freedom = 1 / sum((side.stderr / stderr) ** 4 / (side.n - 1) for side in sides) if has_sizes else 0
        return cls(size, size, stderr, int(freedom + 1e-9))

    def __neg__(self) -> "Gap":
        return replace(self, size=-self.size, centre=-self.centre)

    def of_size(self, size: float) -> "Gap":
        """Returns a gap that is as uncertain as this one, and has another size."""
        return replace(self, size=size, centre=size)

    def interval(self, level: float = LEVEL) -> Interval:
        reach = _quantile(self.freedom, (1 + level) / 2) * self.stderr
        return interval_around(UNPAIRED_METHOD, level, self.centre, reach)

    def at_most(self, level: float) -> float:
        """Returns its one-sided upper bound."""
        return max(self.size, self.centre + _quantile(self.freedom, level) * self.stderr)

    @property
    def p(self) -> float:
        """The one-sided p of a gap above zero. It is 1 if there is none."""
        if min(self.size, self.centre) <= 0:
            return 1.0
        from scipy.special import stdtr

        return float(stdtr(self.freedom or math.inf, -self.centre / self.stderr))


def unpaired_delta(metric: str, gap: Gap, direction: Direction) -> Delta:
    interval = gap.interval()
    return Delta.model_construct(
        metric=metric,
        n_paired=0,
        delta=gap.size,
        direction_adjusted_delta=gap.size if direction == "higher_is_better" else -gap.size,
        interval=interval,
        outcome=outcome_of(interval, direction),
    )


def _quantile(freedom: int, probability: float) -> float:
    return t_quantile(freedom, probability) if 0 < freedom < _AS_GOOD_AS_NORMAL else NormalDist().inv_cdf(probability)
