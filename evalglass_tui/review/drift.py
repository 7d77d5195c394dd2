"""Falls that are each within noise and add up, which are found by comparing with an earlier baseline: the anchor.

A metric's anchor is the last baseline that was first, was surely better, or was promoted by waiving a fall or a change
of scoring. A receipt carries it as the scores that differ from the baseline's, so it is usually small.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from evalglass_tui.model.inputs import Anchor
from evalglass_tui.model.scores import Floats
from evalglass_tui.privacy import id_digest
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import ALPHA, TOLERANCE, mean
from evalglass_tui.stats.significance import paired_p
from evalglass_tui.wording import plural

_STARTING_AFRESH = (
    *("regression", "informational_regression", "drift", "inconclusive"),
    *("not_comparable", "evaluator_changed", "unexplained_gain"),
)
"""The concerns whose waiver accepts a metric's new level, or makes its earlier scores no measure of it."""


def drift_concerns(diff: Diff, anchor: Anchor, edited: Collection[str]) -> Iterator[Concern]:
    """Yields a concern for each metric that is worse than its anchor, beyond noise, and did not regress outright."""
    anchored = [metric for metric in _followed(diff) if anchor.get(metric.name) and metric.is_compared]
    for metric in anchored:
        gains = _gains(metric, _anchor_values(diff, metric, anchor, edited))
        if metric.delta.outcome != "regression" and _is_sure(-gains, len(anchored)):
            worse, better = (int(np.count_nonzero(sign * gains > TOLERANCE)) for sign in (-1, 1))
            message = (
                f"small falls add up to {-mean(gains):.3g}, with {plural(worse, 'example')} worse and {better:,} "
                "better than in an earlier baseline, which is beyond noise"
            )
            yield Concern("drift", message, (metric.name,), "failing")


def next_anchor(diff: Diff, anchor: Anchor, edited: Collection[str], waived: Sequence[Concern]) -> Anchor:
    """Returns the anchor for the receipt of a candidate that is being promoted."""
    accepted = [concern for concern in waived if concern.code in _STARTING_AFRESH]
    following = {}
    for metric in _followed(diff):
        values = _anchor_values(diff, metric, anchor, edited)
        gains = _gains(metric, values)
        if _is_sure(gains, 1) or any(metric.name in concern.metrics or not concern.metrics for concern in accepted):
            continue
        ids = _paired_ids(diff, metric)
        differing = {id_digest(ids[place]): float(values[place]) for place in np.flatnonzero(abs(gains) > TOLERANCE)}
        if differing:
            following[metric.name] = dict(sorted(differing.items()))
    return following


def _followed(diff: Diff) -> list[MetricDiff]:
    return [
        metric for metric in diff.metrics.values() if metric.direction and metric.delta.n_paired and not metric.is_usage
    ]


def _paired_ids(diff: Diff, metric: MetricDiff) -> list[str]:
    return diff.candidate.scores.example.take(metric.after.row[metric.is_paired])


def _anchor_values(diff: Diff, metric: MetricDiff, anchor: Anchor, edited: Collection[str]) -> Floats:
    """Returns each paired example's score in the anchor. One that has been edited starts again from today's."""
    values = metric.before.value[metric.is_paired].copy()
    todays = metric.after.value[metric.is_paired]
    differing = anchor.get(metric.name, {})
    edited_ids = set(edited)
    for place, name in enumerate(_paired_ids(diff, metric) if differing or edited_ids else ()):
        values[place] = todays[place] if name in edited_ids else differing.get(id_digest(name), values[place])
    return values


def _gains(metric: MetricDiff, anchor_values: Floats) -> Floats:
    """Returns how much better each paired example is in the candidate than in the anchor."""
    sign = 1 if metric.direction == "higher_is_better" else -1
    with np.errstate(over="ignore"):
        return sign * np.nan_to_num(metric.after.value[metric.is_paired] - anchor_values)


def _is_sure(gains: Floats, tries: int) -> bool:
    """Whether the mean of some changes is positive beyond noise, as one of several that were tried."""
    return len(gains) > 1 and mean(gains) > TOLERANCE and tries * paired_p(gains, binary=False) < ALPHA
