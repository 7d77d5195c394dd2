"""A value with its interval, and a change between two runs."""

from dataclasses import dataclass
from typing import Literal

from evalglass_tui.model.base import Count, Model, Number

SUCCESS = 0.5
"""A binary score counts as a one from here up."""


class Interval(Model):
    method: str
    level: Number
    lower: Number
    upper: Number


class Delta(Model):
    metric: str
    n_paired: Count
    delta: Number | None = None
    direction_adjusted_delta: Number | None = None
    interval: Interval | None = None
    outcome: str


Direction = Literal["higher_is_better", "lower_is_better"]


@dataclass(frozen=True)
class Measurement:
    value: float | None
    n: int
    total: int
    interval: Interval | None = None
    warning: str | None = None
    """The code of the estimate's diagnostic."""
