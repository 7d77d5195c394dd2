"""The rules' part of the check for edits: how the runner's own gates, and the metrics' definitions, differ."""

from collections.abc import Iterator, Mapping
from typing import Any

from evalglass_tui.gates.deciding import decide, gate_in_words
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.claims import claim_text

_WHAT_IS_SCORED = ("params", "applies_to", "sources")
"""The fields of a rule that decide scores, and not only the gate."""


def rule_findings(diff: Diff, before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns a concern for each metric whose rules differ or may differ, or a notice if they are only stricter."""
    findings = ReviewFindings(list(_definition_edits(diff, before, after)))
    old, new = before.rules, after.rules
    fingerprint_differs = "rules" in diff.changed_parts
    is_explained = False
    for name, metric in diff.metrics.items():
        if old is not None and new is not None and old.get(name) != new.get(name):
            is_explained = True
            if name not in new:
                findings.concerns.append(Concern("rules_changed", "", (name,), summary="disappeared since the parent"))
            elif name in old and _is_stricter(metric, old[name], new[name]):
                words = _rule_change_in_words(old[name], new[name])
                findings.notices.append(f"the rules of {metric.title} changed, and are no looser for it: {words}")
            elif name in old:
                findings.concerns.append(Concern("rules_changed", _rule_change_in_words(old[name], new[name]), (name,)))
        elif not fingerprint_differs and (words := _parents_gate_under_todays_policy(metric)):
            findings.concerns.append(Concern("rules_changed", words, (name,)))
    if fingerprint_differs and not is_explained:
        message = "a threshold, status, approval, calibration, param or scope of some metric differs from the parent's"
        summary = "may have run under other rules"
        findings.concerns.append(Concern("rules_changed", message, tuple(diff.metrics), summary=summary))
    return findings


def _is_stricter(metric: MetricDiff, old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether a changed rule passes nothing that the old one stopped: it had no gate, or its limits are tighter."""
    if not (metric.parent and metric.candidate) or any(old.get(key) != new.get(key) for key in _WHAT_IS_SCORED):
        return False
    if metric.parent.authority and metric.parent.authority.level != "gating":
        return True
    was, now = ({**(rule.get("decision_policy") or {}), **rule, "decision_policy": None} for rule in (old, new))
    # For each limit, the sign of a change that makes it stricter.
    signs = {"min_n_effective": 1, "max_missing_fraction": -1, "threshold": -metric.worse_sign * bool(metric.direction)}
    changed = changed_fields(was, now)
    return bool(changed) and all(
        key in signs and None not in (was.get(key), now.get(key)) and signs[key] * (now[key] - was[key]) > 0
        for key in changed
    )


def _rule_change_in_words(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    old_policy = old.get("decision_policy")
    new_policy = new.get("decision_policy")
    if isinstance(old_policy, dict) and isinstance(new_policy, dict):
        # The policy's fields are listed as if they were the rule's own. Where both have one, the rule's is shown.
        changed = changed_fields({**old_policy, **old}, {**new_policy, **new})
        changed.pop("decision_policy", None)
        return "; ".join(changed.values()) or "its policy's threshold differs"
    changed = changed_fields(old, new)
    if "decision_policy" in changed:
        changed["decision_policy"] = f"a decision policy was {'added' if new_policy else 'removed'}"
    return "; ".join(changed.values())


def changed_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """Returns, for each key whose value differs, words such as "threshold 0.9 → 0.8"."""
    keys = (key for key in {**old, **new} if old.get(key) != new.get(key))
    return {key: f"{key} {claim_text(old.get(key))} → {claim_text(new.get(key))}" for key in keys}


def _parents_gate_under_todays_policy(metric: MetricDiff) -> str:
    """Returns words for how the candidate's rule would decide the parent's gate, or "" if just as recorded."""
    parent = metric.parent
    rule = metric.candidate.rule if metric.candidate else None
    if not (parent and parent.gate and parent.can_gate and rule):
        return ""
    gate = decide(rule, parent.measured)
    if gate == parent.gate:
        return ""
    return (
        f"the parent recorded {gate_in_words(parent.gate)}, and today's decision policy gives it {gate_in_words(gate)}"
    )


def _definition_edits(diff: Diff, before: RunInputs, after: RunInputs) -> Iterator[Concern]:
    """Yields a concern for each metric that is defined differently.

    Such an edit also makes the runs not comparable. Someone who waives that for a new dataset must still see it.
    """
    for name, metric in diff.metrics.items():
        if not (metric.parent and metric.candidate):
            continue
        old = (before.definitions or {}).get(name)
        new = (after.definitions or {}).get(name)
        if old is None or new is None:  # without the definitions, the runs still record their aggregation
            old, new = ({"aggregation": side.aggregation} for side in (metric.parent, metric.candidate))
        changed = changed_fields(old, new)
        changed.pop("version", None)
        if words := changed.pop("evaluator_ref", None):
            yield Concern("evaluator_changed", words, (name,))
        if changed:
            yield Concern("rules_changed", "; ".join(changed.values()), (name,))
