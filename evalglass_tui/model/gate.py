"""What a gate is decided from, and what comes of it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalglass_tui.model.config import DecisionPolicy, Statistic
from evalglass_tui.model.measurement import Direction, Measurement

GateResult = Literal["pass", "fail", "blocked", "informational"]


class Gate(NamedTuple):
    result: GateResult
    reasons: tuple[str, ...] = ()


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

    def statistic_of(self, measured: Measurement) -> float | None:
        """The figure that is held against the threshold."""
        if self.statistic == "point":
            return measured.value
        if measured.interval is None:
            return None
        return measured.interval.lower if self.statistic == "lower_confidence_bound" else measured.interval.upper

    @property
    def higher_is_better(self) -> bool:
        return self.direction == "higher_is_better"
