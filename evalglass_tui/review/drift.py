"""Falls that are each too small for a concern and add up, which are found by comparing with a run before the parent.

With a baseline, that run is a metric's anchor: the last baseline that was first, was surely better, or was promoted by
waiving a fall or a change of scoring. A receipt carries it as the scores that differ from the baseline's, so it is
usually small. With no baseline, each of the last few runs of the series is tried.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.inputs import Anchor, RunInputs
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats
from evalglass_tui.number_text import distinct_numbers, timestamp
from evalglass_tui.privacy import id_digest
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.coverage import worst_and_best
from evalglass_tui.review.diff import Diff, MetricDiff, diff_runs
from evalglass_tui.review.falls import Fall, judge_falls
from evalglass_tui.review.margins import margins_of
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.stats.losses import RISK, Losses
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.wording import plural

RECENT_RUNS = 5
"""How many runs before the parent a candidate with no baseline is compared with."""
_STARTING_AFRESH = (
    *("regression", "informational_regression", "drift"),
    *("not_comparable", "evaluator_changed", "unexplained_gain"),
)
"""The concerns whose waiver accepts a metric's new level, or makes its earlier scores no measure of it."""
_WHOLE_VALUE = "value"
"""The one key in the anchor of a figure or a cost, whose examples are not followed one by one."""


class EarlierRun(NamedTuple):
    run: Run
    inputs: RunInputs


def drift_from_anchor(
    diff: Diff, falls: Mapping[str, Fall], anchor: Anchor, edited: Collection[str]
) -> Iterator[Concern]:
    """Yields a concern for each metric that is worse than its anchor, and did not regress outright."""

    def losses_since_anchor(metric: MetricDiff) -> Losses:
        if not anchor.get(metric.name) or _is_followed_as_a_whole(metric):
            return Losses(np.empty(0))
        return metric.losses_between(*_anchor_and_today(diff, metric, anchor, edited))

    for name, since_anchor in judge_falls(diff, losses_since_anchor).items() if anchor else ():
        metric = since_anchor.metric
        if name not in anchor or not metric.direction or falls[name].is_regression:
            continue
        if not _is_followed_as_a_whole(metric):
            if since_anchor.is_regression and len(since_anchor.losses):
                yield Concern("drift", _in_words(since_anchor, "an earlier baseline"), (name,), "failing")
        elif _WHOLE_VALUE in anchor[name]:
            yield from _drift_of_value(diff, metric, anchor[name][_WHOLE_VALUE], "an earlier baseline")


def drift_from_recent_runs(
    candidate: EarlierRun, falls: Mapping[str, Fall], recent: Iterator[EarlierRun], count: int
) -> list[Concern]:
    """Returns a concern for each metric that is worse than in one of `count` recent runs, and did not regress outright.

    Only examples that are unedited, and metrics whose scoring is, are compared.
    """
    concerns: dict[str, Concern] = {}
    for earlier in recent:
        diff = diff_runs(earlier.run, candidate.run)
        where = f"the run of {timestamp(earlier.run.ref.time)}"
        rescored = _differing(earlier.inputs.scoring_versions(), candidate.inputs.scoring_versions())
        for name, fall in _falls_on_unedited_examples(diff, earlier.inputs, candidate.inputs).items():
            metric = fall.metric
            if name in (*concerns, *rescored) or name not in falls or falls[name].is_regression or not metric.direction:
                continue
            if not len(fall.losses):
                if concern := next(_drift_of_value(diff, metric, metric.values[0] or 0.0, where), None):
                    concerns[name] = concern
            elif replace(fall, p=count * fall.p).is_regression and not metric.either.negligible_change:
                concerns[name] = Concern("drift", _in_words(fall, where), (name,), "failing")
    remedy = "undo it, compare with one run alone through --parent, keep this run as the baseline with promote"
    return [replace(concern, summary="is still worse than it was", remedy=remedy) for concern in concerns.values()]


def _falls_on_unedited_examples(diff: Diff, before: RunInputs, after: RunInputs) -> dict[str, Fall]:
    is_edited = diff.candidate.scores.example.is_one_of(_differing(before.example_versions(), after.example_versions()))
    return judge_falls(diff, lambda metric: metric.losses.among(~is_edited[metric.after.row[metric.is_paired]]))


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [key for key, version in new.items() if old.get(key, version) != version]


def _in_words(fall: Fall, where: str) -> str:
    losses = fall.losses
    return (
        f"its falls add up to {fall.size:.3g}, with {plural(losses.worse, 'example')} worse and {losses.better:,} "
        f"better than in {where}, which is beyond noise"
    )


def _drift_of_value(diff: Diff, metric: MetricDiff, then: float, where: str) -> Iterator[Concern]:
    """Yields a concern if a figure or a cost is worse than it once was by more than the margin that it had then."""
    now = metric.values[1]
    assert metric.parent
    as_it_was = replace(metric.parent, measured=replace(metric.parent.measured, value=then))
    margin = margins_of(diff.parent, as_it_was, metric.either.settings).margin
    if now is not None and margin and metric.worse_sign * (now - then) > margin + TOLERANCE:
        was, today = distinct_numbers(then, now)
        yield Concern("drift", f"it is {today}, and was {was} in {where}", (metric.name,), "failing")


def next_anchor(diff: Diff, anchor: Anchor, edited: Collection[str], waived: Sequence[Concern]) -> Anchor:
    """Returns the anchor for the receipt of a candidate that is being promoted."""

    def is_waived(name: str, *codes: str) -> bool:
        return any(concern.code in codes and (name in concern.metrics or not concern.metrics) for concern in waived)

    following: dict[str, Mapping[str, float]] = {}
    for name, metric in diff.metrics.items():
        if not metric.direction or metric.either.negligible_change or is_waived(name, *_STARTING_AFRESH):
            continue
        if _is_followed_as_a_whole(metric):
            following[name] = {} if is_waived(name, "inconclusive") else _next_value(diff, metric, anchor)
        elif metric.delta.n_paired:
            then, now = _anchor_and_today(diff, metric, anchor, edited)
            if (-metric.losses_between(then, now)).p >= RISK:
                # A lost score stays in the anchor, or a few could be lost in every promotion.
                is_lost = ~np.isnan(then) & np.isnan(metric.after.value) & (metric.after.row != ABSENT)
                is_kept = np.where(is_lost, not is_waived(name, "scores_lost"), abs(then - now) > TOLERANCE)
                ids = diff.candidate.scores.example.take(metric.after.row[is_kept])
                following[name] = dict(sorted(zip(map(id_digest, ids), then[is_kept].tolist(), strict=True)))
    return {name: scores for name, scores in following.items() if scores}


def _is_followed_as_a_whole(metric: MetricDiff) -> bool:
    return metric.is_usage or metric.is_run_level


def _next_value(diff: Diff, metric: MetricDiff, anchor: Anchor) -> dict[str, float]:
    """Returns the best value that a figure or a cost has had on these examples, unless that is today's."""
    old, new = metric.values
    then = anchor.get(metric.name, {}).get(_WHOLE_VALUE, old)
    if then is None or new is None or diff.parent.size != diff.candidate.size:
        return {}
    return {_WHOLE_VALUE: then} if metric.worse_sign * (new - then) > TOLERANCE else {}


def _anchor_and_today(diff: Diff, metric: MetricDiff, anchor: Anchor, edited: Collection[str]) -> tuple[Floats, Floats]:
    """Returns each example's score in the anchor and in the candidate.

    One that has been edited starts again from today's. One that has lost its score in an earlier promotion fails.
    """
    then, now = metric.before.value.copy(), metric.after.value.copy()
    differing = anchor.get(metric.name, {})
    edited_ids = set(edited)
    worst, _ = worst_and_best(metric)
    places = np.flatnonzero(metric.after.row != ABSENT) if differing or edited_ids else np.empty(0, np.intp)
    for place, name in zip(places.tolist(), diff.candidate.scores.example.take(metric.after.row[places]), strict=True):
        if name in edited_ids:
            then[place] = now[place]
        elif (
            metric.before.row[place] != ABSENT
            and (key := id_digest(diff.parent.former_ids.get(name, name))) in differing
        ):
            if np.isnan(then[place]) and np.isnan(now[place]):
                now[place] = worst
            then[place] = differing[key]
    return then, now
