"""A value with its interval, and a change between two runs."""

from dataclasses import dataclass
from typing import Literal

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
