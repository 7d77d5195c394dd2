"""Gates and the verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from evalglass_tui.formats.evalglass.schema.config import DecisionPolicy, Gating, MetricSpec, Statistic
from evalglass_tui.formats.evalglass.schema.scorecard import Verdict, VerdictWord
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.model.metric import Authority, Gate, GateResult

PRECEDENCE: tuple[GateResult, ...] = ("blocked", "fail", "pass", "informational")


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


def gate_rule(spec: MetricSpec, gating: Gating) -> GateRule:
    """A decision policy keeps the config's own threshold, even where a calibration file approves another."""
    if spec.decision_policy is not None and spec.threshold is not None:
        return GateRule(spec.direction, spec.threshold, spec.decision_policy)
    policy = spec.decision_policy if gating.threshold is not None else None
    return GateRule(spec.direction, gating.threshold, policy)


def gate_without_measuring(authority: Authority) -> Gate | None:
    """The gate of a metric that has no authority to be measured against anything."""
    if authority.blocked:
        return Gate("blocked", authority.reasons)
    return None if authority.can_gate else Gate("informational")


def decide(rule: GateRule, measured: Measurement) -> Gate:
    if reason := _blocking_reason(rule, measured):
        return Gate("blocked", (reason,))
    statistic = rule.statistic_of(measured)
    if statistic is None:
        return Gate("blocked", ("decision_statistic_unavailable",))
    if rule.threshold is None:
        return Gate("blocked", ("no_approved_threshold",))
    if statistic >= rule.threshold if rule.higher_is_better else statistic <= rule.threshold:
        return Gate("pass")
    side = "below_threshold" if rule.higher_is_better else "above_threshold"
    return Gate("fail", (f"{rule.statistic}_{side}" if rule.policy else side,))


def _blocking_reason(rule: GateRule, measured: Measurement) -> str | None:
    if measured.value is None:
        return "no_measured_value"
    if rule.policy is None:
        return "incomplete_measurement" if measured.n < measured.total else None
    if measured.n < rule.policy.min_n_effective:
        return "insufficient_samples"
    if (measured.total - measured.n) / measured.total > rule.policy.max_missing_fraction:
        return "excessive_missing_evidence"
    return None


def verdict_word(results: Iterable[GateResult]) -> VerdictWord:
    return min(results, key=PRECEDENCE.index, default="informational")


def verdict(gates: Mapping[str, Gate]) -> Verdict:
    def having(result: GateResult) -> tuple[str, ...]:
        return tuple(name for name, gate in gates.items() if gate.result == result)

    word = verdict_word(gate.result for gate in gates.values())
    return Verdict(
        verdict=word,
        ci_should_fail=word in ("fail", "blocked"),
        passing_gates=having("pass"),
        failing_gates=having("fail"),
        blocked_gates=having("blocked"),
        informational_metrics=having("informational"),
        reasons={name: gate.reasons for name, gate in gates.items() if gate.reasons},
    )


def recorded_gate(recorded: Verdict, metric: str) -> Gate:
    reasons = recorded.reasons.get(metric, ())
    if metric in recorded.blocked_gates:
        return Gate("blocked", reasons)
    if metric in recorded.failing_gates:
        return Gate("fail", reasons)
    return Gate("pass" if metric in recorded.passing_gates else "informational")
