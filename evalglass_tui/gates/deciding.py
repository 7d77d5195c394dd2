"""Decides a gate from its rule and a measurement, and a run's verdict from its gates."""

from collections.abc import Callable

from evalglass_tui.model.gate import Gate, GateRule
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.wording import as_clauses

REASON_MEANINGS = {
    "no_measured_value": "There is no value to compare.",
    "insufficient_samples": "Too few items count.",
    "excessive_missing_evidence": "Too many items are unscored.",
    "decision_statistic_unavailable": "The policy decides on a confidence bound, and there is no interval.",
    "incomplete_measurement": "Some items are unscored, and without a decision policy every one must count.",
    "no_approved_threshold": "There is no threshold to compare with.",
    "below_threshold": "The value is under the threshold.",
    "above_threshold": "The value is over the threshold.",
    "point_below_threshold": "The value is under the threshold.",
    "point_above_threshold": "The value is over the threshold.",
    "lower_confidence_bound_below_threshold": "The lower bound is under the threshold.",
    "lower_confidence_bound_above_threshold": "Even the lower bound is over the threshold.",
    "upper_confidence_bound_above_threshold": "The upper bound is over the threshold.",
    "upper_confidence_bound_below_threshold": "Even the upper bound is under the threshold.",
    "passes_only_without_unscored": "It passes only if the unscored items are left out.",
    "run_unfinished": "The run is unfinished.",
    "must_pass_fails": "An example that must pass fails.",
    "must_pass_unscored": "An example that must pass is unscored.",
    "must_pass_keeps_nothing": "No example matches the filter of those that must pass.",
    "must_pass_has_no_rule": "Nothing says at which values an example passes.",
}
"""A sentence for each reason code that `decide` or a user's gate gives."""


def decide(rule: GateRule, measured: Measurement) -> Gate:
    """Returns a gate's result: blocked if the evidence or the threshold is lacking, and otherwise pass or fail."""
    if reason := _blocking_reason(rule, measured):
        return Gate("blocked", (reason,))
    statistic = rule.statistic_of(measured)
    if statistic is None:
        return Gate("blocked", ("decision_statistic_unavailable",))
    if rule.threshold is None:
        return Gate("blocked", ("no_approved_threshold",))
    meets_threshold = statistic >= rule.threshold if rule.higher_is_better else statistic <= rule.threshold
    if meets_threshold:
        return Gate("pass")
    side = "below_threshold" if rule.higher_is_better else "above_threshold"
    return Gate("fail", (f"{rule.statistic}_{side}" if rule.policy else side,))


def _blocking_reason(rule: GateRule, measured: Measurement) -> str | None:
    """Returns the reason code for why a measurement is too little evidence, or None if it is enough."""
    if measured.value is None:
        return "no_measured_value"
    if rule.policy is None:
        return "incomplete_measurement" if measured.n < measured.total else None
    if measured.n < rule.policy.min_n_effective:
        return "insufficient_samples"
    if (measured.total - measured.n) / max(measured.total, 1) > rule.policy.max_missing_fraction:
        return "excessive_missing_evidence"
    return None


def reason_meaning(code: str) -> str:
    """Returns the sentence for a reason code. An unknown code stands as it is."""
    return REASON_MEANINGS.get(code, code)


def gate_in_words(gate: Gate, meaning_of: Callable[[str], str] = reason_meaning) -> str:
    """Returns a result with its reasons, as in "fail (the value is under the threshold)"."""
    return f"{gate.result} ({as_clauses(map(meaning_of, gate.reasons))})" if gate.reasons else gate.result
