"""Concerns about the ways in which a gate can stay quiet although the candidate is no better, or is worse."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.gates.deciding import decide
from evalglass_tui.model.gate import Gate
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Codes, Floats, Rows, ScoreTable
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.review.falls import Fall
from evalglass_tui.stats.estimates import ORDER_STATISTICS, TOLERANCE, aggregate, is_close, measure
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.wording import plural

_OF_A_WORSE_FIGURE = ("gated_value_worse", "informational_regression")
_NEGLIGIBLE_SHARE = 0.01
# A figure that grows or shrinks by this factor is never put down to noise. A median is steadier than an extreme.
_LARGE_FACTOR = {"median": 1.25, "min": 2, "max": 2}
_NOISE_DEVIATIONS = 3
_DEVIATION_PER_MAD = 1.4826  # standard deviations per median absolute deviation, in a normal distribution
_RESAMPLES = 1000


def gate_findings(diff: Diff) -> ReviewFindings:
    """Returns the gates that were disarmed, that pass only through added examples, or whose figure got worse."""
    findings = ReviewFindings()
    for metric in diff.metrics.values():
        findings += _disarmed_gate(metric) + _passed_by_additions(diff, metric) + _worse_gated_figure(diff, metric)
    return findings


def with_worse_figures(falls: Mapping[str, Fall], of_gates: ReviewFindings) -> dict[str, Fall]:
    """Returns the falls, each marked if `gate_findings` found that its median, minimum or maximum got worse."""
    worse = {concern.metrics[0] for concern in of_gates.concerns if concern.code in _OF_A_WORSE_FIGURE}
    return {
        name: replace(fall, worse_figure=ORDER_STATISTICS[_figure_to_watch(fall.metric)[0]]) if name in worse else fall
        for name, fall in falls.items()
    }


def _is_gating(side: Metric | None) -> bool:
    """Whether a metric's authority level is "gating". A blocked gate counts, as it fails CI like a failing one."""
    return side is not None and side.authority is not None and side.authority.level == "gating"


def _disarmed_gate(metric: MetricDiff) -> ReviewFindings:
    """Returns a concern if the metric could gate in the parent and cannot in the candidate."""
    parent, candidate = metric.parent, metric.candidate
    lost_authority = parent is not None and parent.can_gate and not metric.can_gate
    if not (lost_authority or (_is_gating(parent) and not _is_gating(candidate))):
        return ReviewFindings()
    message = candidate.authority_reasons if candidate and candidate.authority else "it is gone from the scorecard"
    return ReviewFindings([Concern("gate_disarmed", message, (metric.name,), "failing")])


def _passed_by_additions(diff: Diff, metric: MetricDiff) -> ReviewFindings:
    """Returns a concern if the gate passes, but would not on the examples that both runs have."""
    candidate = metric.candidate
    before = metric.before
    after = metric.after
    is_shared = (before.row != ABSENT) & (after.row != ABSENT)
    has_additions = not metric.is_run_level and (after.scores > before.scores).any()
    if not (candidate and candidate.effective_gate == Gate("pass") and is_shared.any() and has_additions):
        return ReviewFindings()
    if candidate.rule is None:
        return ReviewFindings(
            unchecked=[f"whether {metric.title} passes without its new examples: its threshold is unknown"]
        )
    if candidate.aggregation in ORDER_STATISTICS:
        values = _scores_of(diff.candidate.scores, metric.name, after.row[is_shared]).values
    else:  # repeats are averaged first, or repeating the easy examples would pass the gate just as adding some does
        values = after.value[is_shared & (after.counting > 0)]
    counted = int(after.counting[is_shared].sum())
    total = int(after.scores[is_shared].sum())
    if (worst_score := candidate.rule.worst_score) is not None and candidate.settings.max_unscored is None:
        values = np.append(values, [worst_score] * (total - counted))
        counted = total
    value = aggregate(values, candidate.aggregation)
    # The policy's confidence bound and minimum size are ignored: adding examples is the honest way to meet those.
    rule = candidate.rule
    policy = candidate.rule.policy
    if policy:
        rule = replace(rule, policy=policy.model_copy(update={"decision_statistic": "point", "min_n_effective": 0}))
    snapped_value = rule.threshold if is_close(value, rule.threshold) else value
    gate = decide(rule, Measurement(snapped_value, counted, total))
    if gate.result == "pass":
        return ReviewFindings()
    on_shared = f"on the {plural(int(is_shared.sum()), 'example')} that both runs have"
    if gate.result == "blocked":
        message = f"{on_shared}, too many scores are missing: {total - counted:,} of {total:,}"
    else:
        side = "under" if rule.higher_is_better else "over"
        message = f"{on_shared}, its value is {value:.6g}, which is {side} the threshold, {rule.threshold:g}"
    return ReviewFindings([Concern("passes_by_additions", message, (metric.name,), "added")])


def would_not_pass(metric: MetricDiff, values: Floats) -> bool:
    """Whether the candidate's gate passes, and would not on these values."""
    candidate = metric.candidate
    if not (candidate and candidate.rule and candidate.effective_gate == Gate("pass")) or candidate.is_run_level:
        return False
    measured = measure(values, len(values), candidate.aggregation, binary=candidate.is_binary)
    return decide(candidate.rule, measured).result != "pass"


class _ExampleScores(NamedTuple):
    """The values of some examples' scores, repeats included."""

    values: Floats
    example: Codes
    """For each value, the index of its example among those that were asked for."""


def _scores_of(table: ScoreTable, metric: str, one_row_each: Rows) -> _ExampleScores:
    """Returns every score that counts of some examples, each of which is named by one of its rows.

    Repeats are not averaged, because a gate's median or extreme is taken over repeats too.
    """
    place_of_example = np.full(len(table.example.values), ABSENT, dtype=np.int32)
    place_of_example[table.example.codes[one_row_each]] = np.arange(len(one_row_each))
    rows = table.counting_rows(metric)
    places = place_of_example[table.example.codes[rows]]
    return _ExampleScores(table.value[rows[places != ABSENT]], places[places != ABSENT])


def _figure_to_watch(metric: MetricDiff) -> tuple[str, bool]:
    """Returns a gated aggregation that is no mean, and True, or else the metric's own aggregation, and False."""
    gated = (side.aggregation for side in (metric.candidate, metric.parent) if side and _is_gating(side))
    return next(((name, True) for name in gated if name in ORDER_STATISTICS), (metric.either.aggregation, False))


def _worse_gated_figure(diff: Diff, metric: MetricDiff) -> ReviewFindings:
    """Returns a concern or notice if a median, minimum or maximum got worse while the mean did not.

    The paired delta is a mean, so it can improve while the figure that is gated gets worse.
    """
    aggregation, is_gated = _figure_to_watch(metric)
    if aggregation not in ORDER_STATISTICS or metric.delta.outcome not in ("improvement", "within_noise"):
        return ReviewFindings()
    old = _scores_of(diff.parent.scores, metric.name, metric.before.row[metric.is_paired])
    new = _scores_of(diff.candidate.scores, metric.name, metric.after.row[metric.is_paired])
    was = aggregate(old.values, aggregation) or 0.0
    now = aggregate(new.values, aggregation) or 0.0
    loss = metric.worse_sign * (now - was)
    if loss <= max(TOLERANCE, _NEGLIGIBLE_SHARE * abs(was)):
        return ReviewFindings()
    figure = ("gated " if is_gated else "") + ORDER_STATISTICS[aggregation]
    words = f"the {figure} went from {was:.6g} to {now:.6g} on {plural(metric.delta.n_paired, 'pair')}"
    is_large = loss >= (_LARGE_FACTOR[aggregation] - 1) * min(abs(was), abs(now))
    if not is_gated:  # with no gate at stake, only a large move is worth a stop
        if is_large and loss > (metric.either.settings.margin_at(was) or 0):
            return ReviewFindings([Concern("informational_regression", words, (metric.name,), "worse")])
        return ReviewFindings()
    if is_large:
        return ReviewFindings([Concern("gated_value_worse", words, (metric.name,), "worse")])
    if aggregation == "median":
        beyond_noise = _median_is_surely_worse(old, new, metric.delta.n_paired, metric.worse_sign)
    else:
        beyond_noise = loss > _NOISE_DEVIATIONS * _usual_spread(metric.differences)
    if beyond_noise:
        return ReviewFindings([Concern("gated_value_worse", f"{words}, beyond noise", (metric.name,), "worse")])
    return ReviewFindings(notices=[f"in {metric.title}, {words}. That is worse, but within noise"])


def _usual_spread(differences: Floats) -> float:
    """Returns a standard deviation that a few wild examples cannot inflate, since those are what is looked for."""
    with np.errstate(all="ignore"):
        return _DEVIATION_PER_MAD * float(np.median(abs(differences - np.median(differences))))


def _median_is_surely_worse(old: _ExampleScores, new: _ExampleScores, n_examples: int, worse_sign: int) -> bool:
    """Whether a 95% bootstrap interval over the examples puts the median's change wholly on the worse side.

    The bootstrap is seeded, so that a review gives the same result every time.
    """
    random = np.random.default_rng(0)
    not_worse = 0
    for done in range(_RESAMPLES):
        progress.report("comparing medians", done / _RESAMPLES)
        times_drawn = np.bincount(random.integers(n_examples, size=n_examples), minlength=n_examples)
        was = aggregate(np.repeat(old.values, times_drawn[old.example]), "median") or 0.0
        now = aggregate(np.repeat(new.values, times_drawn[new.example]), "median") or 0.0
        not_worse += worse_sign * (now - was) <= TOLERANCE
        if not_worse > 0.025 * _RESAMPLES:
            return False
    return True
