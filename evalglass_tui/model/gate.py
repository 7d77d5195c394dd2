"""A gate on a metric: the rule that it is held to, whether it may decide anything, and the result."""

import math
from collections.abc import Iterable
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
_GRAVEST_FIRST: tuple[GateResult, ...] = ("blocked", "fail", "pass", "informational")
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
    is_users: bool = False
    """Whether it comes from the user's settings, and not from the runner."""
    worst_score: float | None = None
    """What an unscored item can be counted as, so that the gate need not be blocked. None if nothing is that bad."""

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
            # The mean of three scores of 0.7 is a hair under 0.7. A runner's gate has to be recomputed as it is.
            is_on_it = self.is_users and math.isclose(measured.value or 0, self.threshold or 0, rel_tol=1e-12)
            return self.threshold if is_on_it and measured.value is not None else measured.value
        if measured.interval is None:
            return None
        return measured.interval.lower if self.statistic == "lower_confidence_bound" else measured.interval.upper

    @property
    def higher_is_better(self) -> bool:
        return self.direction == "higher_is_better"


class Decision(NamedTuple):
    """A threshold's gate, with the measurement that it was decided on."""

    gate: Gate
    measured: Measurement
    unscored: int = 0
    """How many examples lack a score, or some of their repeats, by more than the rule allows."""


class MustPass(NamedTuple):
    """How the examples did that the settings say must pass."""

    filter: str
    gate: Gate | None
    """None for an earlier run whose examples are not at hand, so that the filter could not be applied."""
    kept: int = 0
    failing: int = 0
    unscored: int = 0
    ids: tuple[str, ...] = ()
    """The examples that fail, and then those that are unscored."""


class UserGate(NamedTuple):
    """The gate that the user's settings put on a metric: a threshold, examples that must pass, or both."""

    threshold: Decision | None = None
    must_pass: MustPass | None = None

    @property
    def gate(self) -> Gate | None:
        """The two parts as one gate, with the reasons of both. None if a part could not be decided at all."""
        parts = [part.gate for part in self if part is not None]
        decided = list(filter(None, parts))
        if len(decided) < len(parts):
            return None
        reasons = dict.fromkeys(reason for gate in decided for reason in gate.reasons)
        return Gate(verdict_word(gate.result for gate in decided), tuple(reasons))


def verdict_word(results: Iterable[GateResult]) -> GateResult:
    """Returns a run's verdict, which is the gravest result among its gates."""
    return min(results, key=_GRAVEST_FIRST.index, default="informational")
