"""The examples that only one run scored. They leave the comparison, so they must not be able to hide a fall."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import get_args

import numpy as np

from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Floats
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import MOVES, Diff, MetricDiff, diff_runs
from evalglass_tui.review.fall_concerns import fall_findings, how_to_name_it
from evalglass_tui.review.falls import Fall, Finding, judge_falls
from evalglass_tui.review.gate_concerns import would_not_pass
from evalglass_tui.review.margins import scale_of
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.wording import first_few, is_or_are, plural

_FEW_LOST = 0.02
"""The share of its scores that a candidate may lose to passing errors. One is always few."""


def coverage_findings(diff: Diff, falls: Mapping[str, Fall]) -> ReviewFindings:
    """Returns the findings about scores that were lost, dropped, repeated, or that the parent lacks."""
    scores = [metric for metric in diff.metrics.values() if not metric.is_usage]
    findings = lost_scores(diff) + _repeats(scores) + _renamed_score(diff, scores)
    findings.concerns += _gaps_in_the_parent(diff, falls)
    for metric in scores:
        findings.concerns += [*_dropped_examples(metric), *_too_little_in_common(diff, metric)]
    if new := [metric.title for metric in scores if metric.parent is None]:
        findings.notices.append(f"new since the parent, and so not compared: {first_few(new)}")
    return findings


def worst_and_best(metric: MetricDiff) -> tuple[float, float]:
    """Returns the worst and the best score of a metric: the ends of its scale, or else the extremes in the two runs."""
    scores = np.concatenate([side.value.compress(side.counting > 0) for side in (metric.before, metric.after)])
    low, high = scale_of(metric.either, scores) or (float(scores.min()), float(scores.max()))
    return (high, low) if metric.worse_sign > 0 else (low, high)


def _repeats_in(run: Run) -> tuple[Codes, Codes] | None:
    """Returns how many repeats each of a run's rows has and how many count, or None if each has a row of its own."""
    if not run.ref.features.folds_repeats:
        return None
    folded, counting = run.scores.repeat_counts()
    one = np.int32(1)  # the last is for ABSENT
    return np.append(np.maximum(folded, one), one), np.append(np.where(folded > 0, counting, one), one)


def _shares_lost(diff: Diff, metrics: list[MetricDiff]) -> dict[str, Floats]:
    """Returns, for each metric that lost any, the share of each example's scores that counted only in the parent.

    More repeats do not make up for those that failed, so a rise in the share of such repeats is a loss too.
    """
    old, new = _repeats_in(diff.parent), _repeats_in(diff.candidate)
    shares = {}
    for metric in metrics:
        was = metric.before.counting * (old[1][metric.before.row] if old else 1)
        now = metric.after.counting * (new[1][metric.after.row] if new else 1)
        share = np.maximum(was - now, 0) / np.maximum(was, 1)
        if old and new:
            share = np.maximum(share, was / old[0][metric.before.row] - now / new[0][metric.after.row])
        share = np.where(metric.after.row == ABSENT, 0, share)
        if share.any():
            shares[metric.name] = share
    return shares


def _with_failures(metric: MetricDiff, share_lost: Floats) -> MetricDiff:
    """Returns the diff in which each score that the candidate lost is the worst."""
    filled = np.nan_to_num(metric.after.value) * (1 - share_lost) + worst_and_best(metric)[0] * share_lost
    return metric.with_values(metric.before.value, np.where(share_lost > 0, filled, metric.after.value))


def lost_scores(diff: Diff) -> ReviewFindings:
    """Returns a concern for lost scores, or a notice if they are few and all would be well had they failed."""
    findings = ReviewFindings()
    shares = _shares_lost(diff, [metric for metric in diff.metrics.values() if not metric.is_usage])

    failed = {name: _with_failures(diff.metrics[name], share) for name, share in shares.items()}
    at_worst = judge_falls(diff.with_metrics(failed.values())) if shares else {}
    harmless = []
    for name, share in shares.items():
        metric = diff.metrics[name]
        is_few = share.sum() <= max(1, _FEW_LOST * np.count_nonzero(metric.before.counting))
        if is_few and (metric.is_neutral or (name in at_worst and at_worst[name].finding == "none")):
            values = failed[name].after.value
            if not would_not_pass(metric, values[~np.isnan(values)]):
                harmless.append(metric.title)
                continue
        if lost := metric.counts["lost"]:
            message = f"{plural(lost, 'example')} had a score in the parent, and none now"
            findings.concerns.append(Concern("scores_lost", message, (name,), "lost"))
        if thinned := int(np.count_nonzero(share[metric.is_paired])):
            message = f"in {plural(thinned, 'example')}, fewer of the epochs or repeats count than in the parent"
            items = "duplicate" if metric.repeated.any() else "changed"
            findings.concerns.append(Concern("scores_lost", message, (name,), items))
    if harmless:
        findings.notices.append(
            f"a few scores were lost in {first_few(harmless)}. Counted as failures, they would pass too"
        )
    return findings


def _gaps_in_the_parent(diff: Diff, falls: Mapping[str, Fall]) -> Iterator[Concern]:
    """Yields a concern where the review would find more, had the parent passed all that it could not score."""
    regained = {name for name, fall in falls.items() if fall.metric.counts["regained"] and fall.metric.direction}

    def with_passes(metric: MetricDiff) -> MetricDiff:
        is_regained = metric.moves == MOVES.index("regained")
        return metric.with_values(
            np.where(is_regained, worst_and_best(metric)[1], metric.before.value), metric.after.value
        )

    gravity = get_args(Finding).index
    passed = diff.with_metrics(with_passes(diff.metrics[name]) for name in regained)
    for name, at_worst in judge_falls(passed).items() if regained else ():
        if name not in regained:
            continue
        short = at_worst.losses.worse - falls[name].losses.worse
        if short and gravity(at_worst.finding) > gravity(falls[name].finding):
            unscored = plural(diff.metrics[name].counts["regained"], "example")
            message = f"the parent could not score {unscored}, and the candidate falls short on {short:,} of them"
            yield Concern(
                "unchecked", message, (name,), "regained", remedy=f"run the parent again{how_to_name_it(diff)}"
            )


def _repeats(metrics: list[MetricDiff]) -> ReviewFindings:
    """Returns a concern where an id has another number of scores than in the parent, and a notice for equal repeats."""
    findings = ReviewFindings()
    equal = []
    for metric in (metric for metric in metrics if metric.repeated.any()):
        before, after = metric.before.scores, metric.after.scores
        if unequal := int(np.count_nonzero((before != after) & (before > 0) & (after > 0))):
            message = f"for {plural(unequal, 'id')}, the runs have unequal numbers of scores, which are averaged"
            findings.concerns.append(Concern("duplicate_ids", message, (metric.name,), "duplicate"))
        else:
            equal.append(metric.title)
    if equal:
        findings.notices.append(
            f"in {first_few(equal)}, scores that share an id are averaged as repeats (is:duplicate)"
        )
    return findings


def _renamed_score(diff: Diff, metrics: list[MetricDiff]) -> ReviewFindings:
    """Returns the concerns about a fall in the one new score, if it is the one that is gone under another name."""
    gone = [metric.parent for metric in metrics if metric.parent and not metric.candidate]
    new = [metric.candidate for metric in metrics if metric.candidate and not metric.parent]
    if (
        len(gone) != 1
        or len(new) != 1
        or (gone[0].is_binary, gone[0].is_run_level) != (new[0].is_binary, new[0].is_run_level)
    ):
        return ReviewFindings()
    was, now = gone[0].name, new[0].name
    as_renamed = replace(gone[0], name=now, direction=new[0].direction)
    parent = replace(diff.parent, scores=diff.parent.scores.with_metrics_renamed({was: now}), metrics={now: as_renamed})
    renamed = diff_runs(parent, replace(diff.candidate, metrics={now: new[0]})).compared_except_in(())
    against = f"the parent's {was}, which it seems to replace"
    return ReviewFindings(
        [replace(one, against=against) for one in fall_findings(renamed, judge_falls(renamed)).concerns]
    )


def _dropped_examples(metric: MetricDiff) -> Iterator[Concern]:
    names = (metric.name,)
    dropped = metric.counts["dropped"]
    if metric.candidate is None and (dropped or metric.values[0] is not None):
        gone = "the candidate has no such metric"
        yield Concern("examples_dropped", gone, names, "dropped", "is gone", remedy="put it back")
    elif dropped:
        yield Concern(
            "examples_dropped", f"{dropped:,} of the parent's examples {is_or_are(dropped)} gone", names, "dropped"
        )
    elif metric.parent and metric.candidate and metric.is_run_level and not metric.candidate.made_from:
        was, now = metric.parent.measured.n, metric.candidate.measured.n
        if now < was:
            yield Concern(
                "examples_dropped", f"it rests on {plural(now, 'example')}, against {was:,} in the parent", names
            )


def _too_little_in_common(diff: Diff, metric: MetricDiff) -> Iterator[Concern]:
    """Yields a concern if the runs share too few scores to clear a metric that the runner holds to no gate."""
    if metric.parent is None or metric.candidate is None or metric.candidate.gate is not None:
        return
    before, after = metric.parent.measured, metric.candidate.measured
    names = (metric.name,)
    pairs = metric.delta.n_paired
    rerun = f"run the parent on the same examples{how_to_name_it(diff)}"
    if metric.is_run_level:
        if after.value is None and before.value is not None:
            yield Concern("scores_lost", "it had a value in the parent, and has none now", names)
        elif metric.candidate.aggregation == "text" and metric.counts["changed"]:
            message = (
                f"{plural(metric.counts['changed'], 'score')} changed, and a text is not known to be better or worse"
            )
            yield Concern("unchecked", message, names, "changed", remedy="have the scorer give numbers")
        elif after.value is None and any(other.delta.interval for other in diff.metrics.values() if not other.is_usage):
            return  # it is a text that did not change, or only a note beside the scores
        elif before.value is None or 2 * before.n < after.n:
            message = "the parent has no value for it, or one from under half as many examples"
            yield Concern("unchecked", message, names, remedy=rerun)
    elif not after.n:
        yield Concern("unchecked", "no example has a score in the candidate", names, "unscored", remedy="run it again")
    elif 2 * pairs < after.n:
        message = f"the parent has a score for only {pairs:,} of the {plural(after.n, 'example')} that have one now"
        yield Concern("unchecked", message, names, remedy=rerun)
