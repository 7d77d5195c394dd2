"""A value with its interval, and a change between two runs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalglass_tui.model.base import Count, Model, Number

SUCCESS = 0.5
"""The least value at which a binary score counts as a one."""


class Interval(Model):
    method: str
    level: Number
    lower: Number
    upper: Number


class Delta(Model):
    """The mean change in a metric, over the examples that two runs share."""

    metric: str
    n_paired: Count
    delta: Number | None = None
    direction_adjusted_delta: Number | None = None
    """The change with its sign set so that positive is better."""
    interval: Interval | None = None
    outcome: str


OUTCOME_WORDS = {
    "improvement": "improvement",
    "regression": "regression",
    "within_noise": "within noise",
    "unresolved": "too few pairs",
    "not_comparable": "not comparable",
    "direction_unknown": "no direction",
}
FINE_STATES = ("improvement", "within_noise")
"""The states of a change at which a reader would look no further."""


class MetricChange(NamedTuple):
    """How a metric stands against the run's parent. It holds nothing of that run, whose memory can then be freed."""

    parent: str
    """The words by which the user knows the parent, such as "the baseline"."""
    delta: Delta
    before: float | None
    """The metric's value in the parent, if that is known."""
    state: str
    """What a review makes of the change, as the name of a badge."""
    words: str
    trusted: bool
    is_of_the_mean: bool = False
    """Whether the change is that of the mean, though the metric is some other figure, such as a median."""
    left_out: int = 0
    """How many of the parent's examples the change says nothing of, since they were dropped or lost their score."""
    concerns: tuple[str, ...] = ()
    """In a few words each, what else a review would stop at in this metric, such as "ran on edited examples"."""
    run_concerns: tuple[str, ...] = ()
    """The same, for what is about no metric of the run."""

    @property
    def is_regression(self) -> bool:
        return self.state == "regression"

    @property
    def shown_state(self) -> str:
        """The state whose sign it gets. A change that a review would stop at must not look like one that is fine."""
        return "inconclusive" if self.concerns and self.state in FINE_STATES else self.state


Direction = Literal["higher_is_better", "lower_is_better"]


@dataclass(frozen=True)
class Measurement:
    """A metric's aggregate value, with its interval."""

    value: float | None
    n: int
    """How many scores count towards the value."""
    total: int
    """How many scores there are, counting or not."""
    interval: Interval | None = None
    warning: str | None = None
    """The code of a diagnostic about the estimate, such as "rule_of_three"."""
