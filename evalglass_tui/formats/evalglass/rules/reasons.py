"""Each reason code as a plain sentence: what it means, and what would lift it."""

from collections.abc import Iterable

from evalglass_tui.gates.deciding import REASON_MEANINGS
from evalglass_tui.model.gate import Reason
from evalglass_tui.wording import as_clauses

_IMPROVE_SCORES = "Fix failing items, or add examples to narrow the interval."
_SET_POLICY = "Set data_policy to permitted or redacted, if that is true of the data."
_CALIBRATE = "Label a sample with L in the explorer; evalglass-tui agreement then drafts the calibration file."
_RENEW_GRANT = "Renew the approval; it is kept outside the config."

_AUTHORITY_REASONS = {
    "judge_fake_non_authoritative": Reason("The judge is the fake test adapter.", "Set judge.adapter to a real judge."),
    "threshold_proposed": Reason(
        "No threshold has been approved.",
        "Set threshold and threshold_approval: approved; for a judge, approve one in its calibration file.",
    ),
    "dataset_proposed": Reason(
        "It reads a dataset that is not validated, a trace source or a lane.",
        "Set the dataset's status: validated, or bind the metric to validated datasets with sources.",
    ),
    "judge_uncalibrated": Reason("The judge has not been calibrated.", _CALIBRATE),
    "judge_calibrating": Reason(
        "The judge's calibration is still under way.", "Finish it and set its status to calibrated."
    ),
    "judge_drifted": Reason("The judge has drifted from its calibration.", _CALIBRATE),
    "judge_retired": Reason("The judge's calibration is retired.", _CALIBRATE),
    "dataset_retired": Reason("It reads a retired dataset.", "Remove that dataset, or leave it out with sources."),
    "policy_forbidden": Reason(
        "It reads a source whose data may not be used.", "Remove that source, or leave it out with sources."
    ),
    "policy_missing": Reason("A source's data policy is marked as missing.", _SET_POLICY),
    "policy_unknown": Reason("A source states no data policy.", _SET_POLICY),
    "baseline_comparison_not_requested": Reason(
        "It requires a baseline, and no comparison was requested.", "Set baseline.comparison_requested: true."
    ),
    "baseline_missing_baseline": Reason("It requires a baseline, and there is none.", "Promote a run to baseline."),
    "baseline_not_comparable": Reason(
        "It requires a baseline, and the baseline was made under other settings.", "Promote a run made with these."
    ),
    "grant_missing": Reason("The approval to gate is missing.", _RENEW_GRANT),
    "grant_mismatched": Reason("The approval to gate was given for other settings.", _RENEW_GRANT),
    "grant_expired": Reason("The approval to gate has expired.", _RENEW_GRANT),
}
_GATE_REMEDIES = {
    "no_measured_value": "Get items scored, and use an aggregation other than none.",
    "insufficient_samples": "Add examples, or lower decision_policy.min_n_effective.",
    "excessive_missing_evidence": "Fix what stops them, or raise decision_policy.max_missing_fraction.",
    "decision_statistic_unavailable": "Aggregate by mean over two or more items, or set decision_statistic: point.",
    "incomplete_measurement": "Fix what stops them, or add a decision_policy with max_missing_fraction.",
    "no_approved_threshold": "Set threshold.",
    "lower_confidence_bound_below_threshold": _IMPROVE_SCORES,
    "upper_confidence_bound_above_threshold": _IMPROVE_SCORES,
}


def reason(code: str) -> Reason:
    """Returns a reason code of a gate or of its authority in plain words. An unknown code is its own meaning."""
    if code.startswith("metric_status="):
        return Reason(f"Its status is {code.partition('=')[2]}.", "Set metric_status: gating.")
    if code in REASON_MEANINGS:
        return Reason(REASON_MEANINGS[code], _GATE_REMEDIES.get(code, "Fix failing items."))
    return _AUTHORITY_REASONS.get(code, Reason(code))


def meaning_of(code: str) -> str:
    return reason(code).meaning


def reasons_in_words(codes: Iterable[str]) -> str:
    """Returns the meanings of these codes as a clause, for use inside a sentence."""
    return as_clauses(map(meaning_of, codes))
