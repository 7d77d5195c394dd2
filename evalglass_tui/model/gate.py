"""What a gate is decided from, and what comes of it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalglass_tui.model.config import DecisionPolicy, Direction, Statistic
from evalglass_tui.model.scorecard import Interval

GateResult = Literal["pass", "fail", "blocked", "informational"]


class Gate(NamedTuple):
    result: GateResult
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measurement:
    value: float | None
    n: int
    total: int
    interval: Interval | None = None
    warning: str | None = None
    """The code of the estimate's diagnostic."""

    def statistic(self, which: Statistic) -> float | None:
        if which == "point":
            return self.value
        if self.interval is None:
            return None
        return self.interval.lower if which == "lower_confidence_bound" else self.interval.upper


@dataclass(frozen=True)
class GateRule:
    direction: Direction
    threshold: float | None
    policy: DecisionPolicy | None

    @property
    def statistic(self) -> Statistic:
        if self.policy is None:
            return "point"
        cautious: Statistic = "lower_confidence_bound" if self.higher_is_better else "upper_confidence_bound"
        return self.policy.decision_statistic or cautious

    @property
    def higher_is_better(self) -> bool:
        return self.direction == "higher_is_better"
