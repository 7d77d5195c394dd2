"""One metric of a run. Gates and authority are there only for a format that has them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import TypeVar

from evalglass_tui.model.checks import Check
from evalglass_tui.model.gate import Authority, Gate, GateResult, GateRule, Reason
from evalglass_tui.model.measurement import SUCCESS, Delta, Direction, Measurement

_URGENCY = ("contradicted", "fail", "blocked", "pass", "informational", "ungated")


@dataclass(frozen=True)
class FailureRule:
    """An item fails under `below`, over `above`, or from `at_least` up. With none set, its diagnostics decide."""

    below: float | None = None
    above: float | None = None
    at_least: float | None = None

    @classmethod
    def of_binary(cls, direction: Direction) -> "FailureRule":
        return cls(below=SUCCESS) if direction == "higher_is_better" else cls(at_least=SUCCESS)


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    measured: Measurement
    """Recomputed from the scores, whatever the run says."""
    aggregation: str = "mean"
    is_derived: bool = False
    """The run stores no estimate, so the interval is ours."""
    is_run_level: bool = False
    """It is no mean of item scores, so it has no interval and no paired delta."""
    made_from: tuple[str, ...] = ()
    """For a figure with no items of its own, the metrics that have them."""
    is_usage: bool = False
    """Cost, time or tokens: it says nothing of quality, and moves a little in every run."""
    negligible_change: float = 0.0
    """A smaller change counts as noise, however sure it is. A busier machine slows every item of a run alike."""
    direction: Direction | None = None
    """None unless it is certain, since claims rest on it."""
    likely_direction: Direction | None = None
    """Good enough for sorting, where `direction` is None."""
    is_binary: bool = False
    score_range: tuple[float, float] | None = None
    failure_rule: FailureRule | None = None
    """With none, the wrong outcome of a binary metric fails, and otherwise an item with a warning or an error."""
    delta: Delta | None = None
    """The change against a baseline that the run itself recorded."""
    delta_ignores_repeats: bool = False
    """The runner paired one repeat of each example, so even the sign of its delta can be wrong."""
    doubts: tuple[Check, ...] = ()
    """This metric's checks that are not ok. The run fills them in."""

    label: str = ""
    description: str = ""
    group: str = ""
    order: float | None = None
    tier: str = ""
    caution: str = ""
    """A word of warning, shown in place of the tier."""
    evaluator_file: Path | None = None
    remarks: tuple[tuple[str, str], ...] = ()
    """Labelled lines for its detail, such as what else the run stores about it."""

    gate: Gate | None = None
    """As recorded."""
    recomputed_gate: Gate | None = None
    rule: GateRule | None = None
    """The gate's threshold and policy, but only if the run provably used that threshold."""
    authority: Authority | None = None
    """As recorded, unless that is contradicted. A sub-metric has a gate, which is informational, and no authority."""
    is_blocked_by_unscored: bool = False
    gate_reasons: str = ""
    """The gate's reason codes, as a clause of plain words."""
    authority_reasons: str = ""
    """The same, of why it cannot gate."""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name})" if self.label and self.label != self.name else self.name

    @property
    def contradicted(self) -> bool:
        return any(check.status == "contradicted" for check in self.doubts)

    @property
    def recorded_result(self) -> GateResult | None:
        return self.gate.result if self.gate else None

    @property
    def threshold(self) -> float | None:
        return self.rule.threshold if self.rule else None

    @property
    def effective_gate(self) -> Gate | None:
        """The gate to believe: the recorded one, or where that is contradicted, the recomputed one."""
        return self.recomputed_gate if self.contradicted and self.recomputed_gate else self.gate

    @property
    def effective_result(self) -> GateResult | None:
        return self.effective_gate.result if self.effective_gate else None

    @property
    def effective_rule(self) -> GateRule | None:
        """The rule, unless it does not give the gate. It is then not the rule that the run used."""
        return self.rule if self.recomputed_gate == self.effective_gate else None

    @property
    def obstacles(self) -> list[Reason]:
        """What keeps the metric from gating, each with what would lift it in the runner's own settings."""
        return []

    @property
    def fails_by(self) -> FailureRule:
        by_default = FailureRule.of_binary(self.direction) if self.is_binary and self.direction else FailureRule()
        return self.failure_rule or by_default

    @property
    def has_no_failure_rule(self) -> bool:
        """No value of it fails as such."""
        return self.fails_by == FailureRule()

    @property
    def is_high_bad(self) -> bool:
        """A guess where the direction is unknown, so only for choosing what to show first."""
        return (self.direction or self.likely_direction) == "lower_is_better"

    @property
    def can_gate(self) -> bool:
        return self.authority is not None and self.authority.can_gate

    @property
    def state(self) -> str:
        return "contradicted" if self.contradicted else self.recorded_result or "ungated"

    @property
    def needs_attention(self) -> bool:
        return _URGENCY.index(self.state) < _URGENCY.index("pass")


MetricT = TypeVar("MetricT", bound=Metric, default=Metric)


def by_urgency(metrics: Iterable[Metric]) -> list[Metric]:
    """In the order in which to look at them."""

    def rank(metric: Metric) -> tuple[int, bool, float]:
        return (
            _URGENCY.index(metric.state),
            metric.authority is None,
            math.inf if metric.order is None else metric.order,
        )

    return sorted(metrics, key=rank)


def agreed_direction(metrics: Iterable[Metric]) -> Direction | None:
    """Of one metric in several runs. None if no run knows it, or if they disagree."""
    known = {metric.direction for metric in metrics if metric.direction}
    return known.pop() if len(known) == 1 else None
