"""A gate on a metric: the rule that it is held to, whether it may decide anything, and the result."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from evalglass_tui.model.base import Flag, Model
from evalglass_tui.model.measurement import Direction, Measurement


class Authority(Model):
    """Whether a metric may decide the verdict and, as reason codes, why not."""

    can_gate: Flag
    blocked: Flag
    level: Literal["none", "informational", "gating"]
    reasons: tuple[str, ...] = ()


GateResult = Literal["pass", "fail", "blocked", "informational"]
Statistic = Literal["point", "lower_confidence_bound", "upper_confidence_bound"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Gate(NamedTuple):
    """The result of a gate, with its reason codes."""

    result: GateResult
    reasons: tuple[str, ...] = ()


class Reason(NamedTuple):
    """A reason code in plain words: what it means, and what would lift it."""

    meaning: str
    remedy: str = ""


class DecisionPolicy(Model):
    """How much evidence a gate needs. Receipts store these fields under these names."""

    decision_statistic: Statistic | None = None
    min_n_effective: int = 2
    max_missing_fraction: Finite = 0.0
    interval_level: Finite = 0.95


@dataclass(frozen=True)
class GateRule:
    """A threshold and how it is applied. With no policy, the value is compared with it, and every item must count."""

    direction: Direction
    threshold: float | None
    policy: DecisionPolicy | None

    @property
    def statistic(self) -> Statistic:
        """Which figure is compared with the threshold. A policy that names none takes the cautious bound."""
        if self.policy is None:
            return "point"
        cautious: Statistic = "lower_confidence_bound" if self.higher_is_better else "upper_confidence_bound"
        return self.policy.decision_statistic or cautious

    def statistic_of(self, measured: Measurement) -> float | None:
        """Returns the figure that is compared with the threshold, or None if the measurement lacks it."""
        if self.statistic == "point":
            return measured.value
        if measured.interval is None:
            return None
        return measured.interval.lower if self.statistic == "lower_confidence_bound" else measured.interval.upper

    @property
    def higher_is_better(self) -> bool:
        return self.direction == "higher_is_better"
