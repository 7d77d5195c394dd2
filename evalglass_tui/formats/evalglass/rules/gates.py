"""How EvalGlass gets a gate's rule from its config, and how its scorecard records gates and the verdict."""

from collections.abc import Mapping

from evalglass_tui.formats.evalglass.schema.config import Gating, MetricSpec
from evalglass_tui.formats.evalglass.schema.scorecard import Verdict
from evalglass_tui.model.gate import Authority, Gate, GateResult, GateRule, verdict_word


def gate_rule(spec: MetricSpec, gating: Gating) -> GateRule:
    """Returns the rule by which a metric's gate is decided.

    A decision policy keeps the config's own threshold, even where a calibration file approves another.
    """
    if spec.decision_policy is not None and spec.threshold is not None:
        return GateRule(spec.direction, spec.threshold, spec.decision_policy)
    policy = spec.decision_policy if gating.threshold is not None else None
    return GateRule(spec.direction, gating.threshold, policy)


def gate_without_measuring(authority: Authority) -> Gate | None:
    """Returns the gate that a metric's authority alone decides, or None if its measurement decides it."""
    if authority.blocked:
        return Gate("blocked", authority.reasons)
    return None if authority.can_gate else Gate("informational")


def verdict_from_gates(gates: Mapping[str, Gate]) -> Verdict:
    """Returns the verdict that EvalGlass records for these gates, which are given by metric."""

    def metrics_with(result: GateResult) -> tuple[str, ...]:
        return tuple(name for name, gate in gates.items() if gate.result == result)

    word = verdict_word(gate.result for gate in gates.values())
    return Verdict(
        verdict=word,
        ci_should_fail=word in ("fail", "blocked"),
        passing_gates=metrics_with("pass"),
        failing_gates=metrics_with("fail"),
        blocked_gates=metrics_with("blocked"),
        informational_metrics=metrics_with("informational"),
        reasons={name: gate.reasons for name, gate in gates.items() if gate.reasons},
    )


def recorded_gate(recorded: Verdict, metric: str) -> Gate:
    """Returns one metric's gate as a scorecard's verdict records it."""
    reasons = recorded.reasons.get(metric, ())
    if metric in recorded.blocked_gates:
        return Gate("blocked", reasons)
    if metric in recorded.failing_gates:
        return Gate("fail", reasons)
    return Gate("pass" if metric in recorded.passing_gates else "informational")
