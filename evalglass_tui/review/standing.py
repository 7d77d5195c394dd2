"""How each metric stands against its parent, in the words that the Metrics tab, `show` and a review share."""

from collections.abc import Callable

from evalglass_tui.model.measurement import FINE_STATES, OUTCOME_WORDS, MetricChange
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MetricDiff
from evalglass_tui.review.falls import Fall
from evalglass_tui.review.review import Review
from evalglass_tui.wording import first_few

_TOLD_BY_A_STATE = ("regression", "informational_regression", "inconclusive", "direction_unknown", "not_comparable")
"""The concerns that a metric's state says already, unless the change in its mean looks fine."""


def standing(metric: MetricDiff, fall: Fall | None) -> tuple[str, str]:
    """Returns the state whose glyph and tone a metric gets, and its words: the rule's finding, or else its outcome."""
    outcome = metric.delta.outcome
    if metric.is_possible:
        return "unresolved", "not reviewed"
    if fall and fall.worse_figure and not fall.is_regression:
        return "inconclusive", f"{fall.worse_figure} worse"
    if fall and fall.finding != "none" and metric.direction:
        return ("regression", "regression") if fall.is_regression else ("inconclusive", "inconclusive")
    if metric.is_run_level and metric.is_compared and not metric.gap:
        if fall and metric.direction and -fall.size <= fall.margins.margin:
            return "within_noise", "within margin"
        return ("within_noise", "better, untested") if fall and metric.direction else (outcome, "not tested")
    if outcome == "improvement" and not metric.has_improved:
        return "within_noise", "only mean better"
    too_small = "within margin" if metric.is_usage else "negligible"  # a log's time may nearly double
    if outcome == "regression" and fall:
        return "within_noise", too_small if fall.is_negligible else "may be chance"
    is_negligible = outcome == "within_noise" and metric.has_moved_beyond_noise and metric.either.negligible_change
    return outcome, too_small if is_negligible else OUTCOME_WORDS[outcome]


def metric_changes(review: Review, parent_name: str, in_brief: Callable[[Concern], str]) -> dict[str, MetricChange]:
    """Returns the change in each metric that both runs have, with the concerns that its figures do not show."""
    diff = review.diff
    assert diff
    concerns = [concern for concern in review.open if concern.code != "verdict_red"]  # the gate has its own sign
    untold = [concern for concern in concerns if concern.code not in _TOLD_BY_A_STATE]
    of_the_run = [concern for concern in untold if diff.candidate.metrics.keys().isdisjoint(concern.metrics)]
    changes = {}
    for name, metric in diff.metrics.items():
        if metric.parent is None or metric.candidate is None:
            continue
        delta = metric.delta
        if delta.delta is None and metric.is_run_level and None not in metric.values:
            delta = delta.model_copy(update={"delta": metric.change})
        fall = review.falls.get(name)
        state, words = standing(metric, fall)
        # Many projects never have a receipt. What one would catch looks like a gain, so only a gain is in doubt.
        in_doubt = [own for own in of_the_run if own.code != "no_receipt" or state == "improvement"]
        looks_fine = state in FINE_STATES or (fall and fall.worse_figure)
        own_concerns = (own for own in (concerns if looks_fine else untold) if name in own.metrics)
        changes[name] = MetricChange(
            parent_name,
            delta,
            metric.parent.measured.value,
            state,
            words,
            trusted=diff.trusted and not (metric.candidate.doubts or diff.candidate.unfinished),
            is_of_the_mean=metric.is_change_of_another_figure,
            left_out=metric.counts["lost"] + metric.counts["dropped"],
            concerns=tuple(dict.fromkeys(map(in_brief, own_concerns))),
            run_concerns=tuple(" ".join(filter(None, [first_few(own.metrics), in_brief(own)])) for own in in_doubt),
        )
    return changes
