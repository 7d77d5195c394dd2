"""Falls that are each too small for a concern and add up, which are found by comparing with a run before the parent.

With a baseline, that run is a metric's anchor: the last baseline that was first, was surely better, or was promoted by
waiving a regression. A receipt carries it as the scores that differ from the baseline's, so it is usually small. With
no receipt, each of the last few runs or committed baselines is tried.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import Anchor, RunInputs, keys_that_differ
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats
from evalglass_tui.number_text import distinct_numbers, timestamp
from evalglass_tui.privacy import id_digest
from evalglass_tui.review.advice import worse_slices
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.coverage import lost_scores, worst_and_best
from evalglass_tui.review.diff import Diff, MetricDiff, diff_runs
from evalglass_tui.review.fall_concerns import group_concerns
from evalglass_tui.review.falls import Fall, judge_falls
from evalglass_tui.review.margins import margins_of
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.stats.losses import RISK
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.wording import plural, three_digits

RECENT_RUNS = 5
"""How many runs before the parent a candidate is compared with, where no receipt has an anchor."""
_STARTING_AFRESH = ("regression", "informational_regression", "drift")
"""The concerns whose waiver accepts a metric's new level. No other does, or a harmless one could hide a fall."""
_WHOLE_VALUE = "value"
"""The one key in the anchor of a figure or a cost, whose examples are not followed one by one."""
_THE_ANCHOR = "an earlier baseline"


class RunWithInputs(NamedTuple):
    run: Run
    inputs: RunInputs


def drift_from_anchor(
    diff: Diff,
    falls: Mapping[str, Fall],
    anchor: Anchor,
    regraded: Collection[str],
    examples: Callable[[], Examples],
    rewritten: Mapping[str, Sequence[str]],
) -> Iterator[Concern]:
    """Yields a concern for each metric, or group in it, that is worse than in its anchor and did not regress outright.

    `regraded` has the examples whose input, reference answer or assertions were edited since the parent.
    `rewritten` is as in `ReviewFindings`.
    """
    anchored = [
        name for name, fall in falls.items() if name in anchor and fall.metric.direction and not fall.is_regression
    ]
    if not anchored:
        return
    by_example = {
        name: metric.with_values(*_anchor_and_today(diff, metric, anchor, regraded))
        for name in anchored
        if not _is_followed_as_a_whole(metric := diff.metrics[name])
    }
    since_anchor = judge_falls(diff.with_metrics(by_example.values()))
    for name in anchored:
        fall = since_anchor[name]
        if fall.is_regression and len(fall.losses) and not fall.metric.is_usage:
            yield Concern("drift", _in_words(fall, _THE_ANCHOR), (name,), "failing")
        elif name not in by_example and _WHOLE_VALUE in anchor[name]:
            yield from _drift_of_value(diff, fall.metric, anchor[name][_WHOLE_VALUE], _THE_ANCHOR)
    in_groups = group_concerns(diff, since_anchor, worse_slices(replace(diff, metrics=by_example), examples), rewritten)
    yield from (replace(concern, code="drift", items="failing", against=_THE_ANCHOR) for concern in in_groups)


def drift_from_recent_runs(
    candidate: RunWithInputs, falls: Mapping[str, Fall], recent: Iterator[RunWithInputs], count: int
) -> list[Concern]:
    """Returns the concerns that `count` recent runs raise and the parent does not: running again must not clear them.

    Only examples that are unedited, and metrics whose scoring is, are compared.
    """
    concerns: dict[tuple[str, tuple[str, ...]], Concern] = {}
    for earlier in recent if falls else ():
        diff = diff_runs(earlier.run, candidate.run)
        ref = earlier.run.ref
        where = _THE_ANCHOR if ref.role == "baseline" else f"the run of {timestamp(ref.time)}"
        rescored = keys_that_differ([earlier.inputs.scoring_versions(), candidate.inputs.scoring_versions()])
        found = [] if ref.role == "baseline" else list(_still_lost(diff, falls, where))
        for name, fall in judge_falls(_on_unedited_examples(diff, earlier.inputs, candidate.inputs)).items():
            if name in falls and name not in rescored:
                found += _lasting_fall(diff, fall, falls[name], count, where)
        for concern in found:
            concerns.setdefault((concern.code, concern.metrics), concern)
    return list(concerns.values())


def _still_lost(diff: Diff, falls: Mapping[str, Fall], where: str) -> Iterator[Concern]:
    """Yields the concerns about scores that an earlier run had, where none was lost since the parent."""
    for concern in lost_scores(diff).concerns:
        (name,) = concern.metrics
        if concern.items == "lost" and name in falls and not falls[name].metric.counts["lost"]:
            message = f"{plural(diff.metrics[name].counts['lost'], 'example')} had a score in {where}, and still none"
            yield replace(concern, message=message, items="unscored")


def _lasting_fall(diff: Diff, fall: Fall, since_parent: Fall, count: int, where: str) -> Iterator[Concern]:
    """Yields a concern for a fall since one of `count` earlier runs, if it is proven or two runs have had it."""
    metric = fall.metric
    if since_parent.is_regression or not metric.direction or metric.either.negligible_change:
        return
    in_the_parent = fall.size - since_parent.size
    if fall.bound is None:  # a score all of whose examples were edited has nothing to be compared with
        found = list(_drift_of_value(diff, metric, metric.values[0] or 0.0, where)) if metric.is_run_level else []
    elif replace(fall, p=count * fall.p).is_regression:
        found = [Concern("drift", _in_words(fall, where), (metric.name,), "failing")]
    elif min(fall.size, in_the_parent) > fall.margins.margin + TOLERANCE:
        margin = three_digits(fall.margins.margin)
        message = f"like the parent, it is worse than in {where} by more than its margin of {margin}"
        found = [Concern("drift", message, (metric.name,), "failing")]
    else:
        return
    yield from (replace(concern, summary="stayed worse than before") for concern in found)


def _on_unedited_examples(diff: Diff, before: RunInputs, after: RunInputs) -> Diff:
    edited = keys_that_differ([before.example_versions(), after.example_versions()])
    is_edited = np.append(diff.candidate.scores.example.is_one_of(edited), False)  # the last is for ABSENT
    return diff.with_metrics(
        metric.with_values(np.where(is_edited[metric.after.row], np.nan, metric.before.value), metric.after.value)
        for metric in (diff.metrics.values() if edited else ())
    )


def _in_words(fall: Fall, where: str) -> str:
    if fall.gap:
        return f"it is worse than in {where} by {three_digits(fall.size)}, which is beyond noise by the stored figures"
    losses = fall.losses
    return (
        f"its falls add up to {three_digits(fall.size)}, with {plural(losses.worse, 'example')} worse "
        f"and {losses.better:,} better than in {where}, which is beyond noise"
    )


def _drift_of_value(diff: Diff, metric: MetricDiff, then: float, where: str) -> Iterator[Concern]:
    """Yields a concern if a figure or a cost is worse than it once was by more than the margin that it had then."""
    assert metric.parent
    as_it_was = replace(metric.parent, measured=replace(metric.parent.measured, value=then))
    margin = margins_of(diff.parent, as_it_was, metric.either.settings).margin
    change = _change_since(metric, then)
    fall = metric.worse_sign * change
    if metric.gap:  # the anchor is the best value so far, which on few examples can be a margin ahead by luck
        is_too_far = metric.gap.of_size(fall).p * len(diff.metrics) < RISK
    else:
        is_too_far = bool(margin) and not metric.lacks_scores and fall > margin + TOLERANCE
    if is_too_far:
        was, today = distinct_numbers(then, then + change)
        yield Concern("drift", f"it is {today}, and was {was} in {where}", (metric.name,), "failing")


def _change_since(metric: MetricDiff, then: float) -> float:
    """Returns how far a value has moved since it was `then`. Examples that were just added to a mean play no part."""
    return (metric.values[0] or 0.0) - then + metric.change


def next_anchor(diff: Diff, anchor: Anchor, regraded: Collection[str], waived: Sequence[Concern]) -> Anchor:
    """Returns the anchor for the receipt of a candidate that is being promoted."""

    def is_waived(name: str, *codes: str) -> bool:
        return any(concern.code in codes and name in concern.metrics for concern in waived)

    following: dict[str, Mapping[str, float]] = {}
    for name, metric in diff.metrics.items():
        if not metric.direction or metric.either.negligible_change or is_waived(name, *_STARTING_AFRESH):
            continue
        if _is_followed_as_a_whole(metric):
            following[name] = {} if is_waived(name, "inconclusive") else _next_value(metric, anchor)
        elif metric.delta.n_paired:
            then, now = _anchor_and_today(diff, metric, anchor, regraded)
            if (-metric.with_values(then, now).losses).p >= RISK:
                # A lost score stays in the anchor, or a few could be lost in every promotion.
                is_lost = ~np.isnan(then) & np.isnan(metric.after.value) & (metric.after.row != ABSENT)
                is_kept = np.where(is_lost, not is_waived(name, "scores_lost"), abs(then - now) > TOLERANCE)
                ids = diff.candidate.scores.example.take(metric.after.row[is_kept])
                following[name] = dict(sorted(zip(map(id_digest, ids), then[is_kept].tolist(), strict=True)))
    return {name: scores for name, scores in following.items() if scores}


def _is_followed_as_a_whole(metric: MetricDiff) -> bool:
    return metric.is_usage or metric.is_run_level


def _next_value(metric: MetricDiff, anchor: Anchor) -> dict[str, float]:
    """Returns the best value that a figure or a cost has had, in terms of today's examples, unless that is today's."""
    old, new = metric.values
    if old is None or new is None:
        return {}
    change = _change_since(metric, anchor.get(metric.name, {}).get(_WHOLE_VALUE, old))
    return {_WHOLE_VALUE: new - change} if metric.worse_sign * change > TOLERANCE else {}


def _anchor_and_today(
    diff: Diff, metric: MetricDiff, anchor: Anchor, regraded: Collection[str]
) -> tuple[Floats, Floats]:
    """Returns each example's score in the anchor and in the candidate.

    One that has been edited starts again from today's. One that has lost its score in an earlier promotion fails.
    """
    then, now = metric.before.value.copy(), metric.after.value.copy()
    differing = anchor.get(metric.name, {})
    edited_ids = set(regraded)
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
