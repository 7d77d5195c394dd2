"""How each metric stands against its parent, in a word. The Metrics tab, `show` and a review all say the same."""

from evalglass_tui.model.measurement import OUTCOME_WORDS, MetricChange
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.review.falls import Fall, judge_falls


def standing(metric: MetricDiff, fall: Fall | None) -> tuple[str, str]:
    """Returns the state whose glyph and tone a metric gets, and its words: the rule's finding, or else its outcome."""
    outcome = metric.delta.outcome
    if metric.is_possible:
        return "unresolved", "not reviewed"
    if fall and fall.finding != "none" and metric.direction:
        return ("regression", "regression") if fall.is_regression else ("review", "inconclusive")
    if metric.is_run_level and metric.is_compared and not metric.gap:
        if fall and metric.direction and -fall.size <= fall.margins.margin:
            return "within_noise", "within margin"
        return ("within_noise", "better, untested") if fall and metric.direction else (outcome, "not tested")
    if outcome == "regression" and fall:
        return "within_noise", "negligible" if fall.is_negligible else "may be chance"
    is_negligible = outcome == "within_noise" and metric.has_moved_beyond_noise and metric.either.negligible_change
    return outcome, "negligible" if is_negligible else OUTCOME_WORDS[outcome]


def metric_changes(diff: Diff, parent_name: str) -> dict[str, MetricChange]:
    """Returns the change in each metric that both runs have."""
    falls = judge_falls(diff)
    changes = {}
    for name, metric in diff.metrics.items():
        if metric.parent is None or metric.candidate is None:
            continue
        delta = metric.delta
        if delta.delta is None and metric.is_run_level and None not in metric.values:
            delta = delta.model_copy(update={"delta": metric.change})
        changes[name] = MetricChange(
            parent_name,
            delta,
            metric.parent.measured.value,
            *standing(metric, falls.get(name)),
            trusted=diff.trusted and not (metric.candidate.doubts or diff.candidate.unfinished),
            left_out=metric.counts["lost"] + metric.counts["dropped"],
        )
    return changes
