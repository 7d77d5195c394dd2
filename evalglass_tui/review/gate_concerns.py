"""Ways in which a gate can stay quiet although the candidate is no better, or worse."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.gates.deciding import decide
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Codes, Floats, Rows, ScoreTable
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import TOLERANCE, aggregate, close
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.wording import plural

_FIGURES = {"median": "median", "min": "minimum", "max": "maximum"}
_NEGLIGIBLE_SHARE = 0.01
# A figure that grows or shrinks by this factor is never put down to noise. A median is steadier than an extreme.
_LARGE_FACTOR = {"median": 1.25, "min": 2, "max": 2}
_DEVIATIONS = 3
_DEVIATION_PER_MAD = 1.4826  # of a normal distribution
_RESAMPLES = 1000


def gate_findings(diff: Diff) -> ReviewFindings:
    found = ReviewFindings()
    for metric in diff.metrics.values():
        found += _disarmed(metric) + _passed_by_additions(diff, metric) + _gated_figure(diff, metric)
    return found


def _is_gating(side: Metric | None) -> bool:
    """Also where it is blocked, which fails CI just as a failing gate does."""
    return side is not None and side.authority is not None and side.authority.level == "gating"


def _disarmed(metric: MetricDiff) -> ReviewFindings:
    parent, candidate = metric.parent, metric.candidate
    lost_authority = parent is not None and parent.can_gate and not metric.can_gate
    if not (lost_authority or (_is_gating(parent) and not _is_gating(candidate))):
        return ReviewFindings()
    message = candidate.authority_reasons if candidate and candidate.authority else "it is gone from the scorecard"
    return ReviewFindings([Concern("gate_disarmed", message, (metric.name,), "failing")])


def _passed_by_additions(diff: Diff, metric: MetricDiff) -> ReviewFindings:
    candidate = metric.candidate
    before = metric.before
    after = metric.after
    shared = (before.row != ABSENT) & (after.row != ABSENT)
    if not (
        candidate and candidate.recorded_result == "pass" and shared.any() and (after.scores > before.scores).any()
    ):
        return ReviewFindings()
    if candidate.rule is None:
        return ReviewFindings(
            unchecked=[f"whether {metric.title} passes without its new examples: its threshold is unknown"]
        )
    if candidate.aggregation in _FIGURES:
        values = _scores_of(diff.candidate.scores, metric.name, after.row[shared]).values
    else:  # repeats are averaged first, or repeating the easy examples would do as well as adding some
        values = after.value[shared & (after.counting > 0)]
    value = aggregate(values, candidate.aggregation)
    # Its bound and its size are left aside: adding examples is the honest way to improve those.
    rule = candidate.rule
    policy = candidate.rule.policy
    if policy:
        rule = replace(rule, policy=policy.model_copy(update={"decision_statistic": "point", "min_n_effective": 0}))
    n, total = (int(counts[shared].sum()) for counts in (after.counting, after.scores))
    gate = decide(rule, Measurement(rule.threshold if close(value, rule.threshold) else value, n, total))
    if gate.result == "pass":
        return ReviewFindings()
    on_shared = f"on the {plural(int(shared.sum()), 'example')} that both runs have"
    if gate.result == "blocked":
        message = f"{on_shared}, too many scores are missing: {total - n:,} of {total:,}"
    else:
        side = "under" if rule.higher_is_better else "over"
        message = f"{on_shared}, its value is {value:.6g}, which is {side} the threshold, {rule.threshold:g}"
    return ReviewFindings([Concern("passes_by_additions", message, (metric.name,), "added")])


class _Scores(NamedTuple):
    values: Floats
    example: Codes
    """For each value, the place of its example among those that were asked for."""


def _scores_of(table: ScoreTable, metric: str, one_row_each: Rows) -> _Scores:
    """Every counting score of these examples. A gate's median or extreme is taken over repeats too."""
    place = np.full(len(table.example.values), ABSENT, dtype=np.int32)
    place[table.example.codes[one_row_each]] = np.arange(len(one_row_each))
    rows = table.counting_rows(metric)
    places = place[table.example.codes[rows]]
    return _Scores(table.value[rows[places != ABSENT]], places[places != ABSENT])


def _gated_figure(diff: Diff, metric: MetricDiff) -> ReviewFindings:
    """The paired delta is a mean, so it can improve while the figure that is gated gets worse."""
    gated = [side.aggregation for side in (metric.candidate, metric.parent) if side and _is_gating(side)]
    how = next((aggregation for aggregation in gated if aggregation in _FIGURES), None)
    if how is None or metric.delta.outcome not in ("improvement", "within_noise"):
        return ReviewFindings()
    old = _scores_of(diff.parent.scores, metric.name, metric.before.row[metric.is_paired])
    new = _scores_of(diff.candidate.scores, metric.name, metric.after.row[metric.is_paired])
    was, now = aggregate(old.values, how) or 0.0, aggregate(new.values, how) or 0.0
    worse_is = 1 if metric.direction == "lower_is_better" else -1
    loss = worse_is * (now - was)
    if loss <= max(TOLERANCE, _NEGLIGIBLE_SHARE * abs(was)):
        return ReviewFindings()
    words = f"the gated {_FIGURES[how]} went from {was:.6g} to {now:.6g} on {plural(metric.delta.n_paired, 'pair')}"
    if loss >= (_LARGE_FACTOR[how] - 1) * min(abs(was), abs(now)):
        return ReviewFindings([Concern("gated_value_worse", words, (metric.name,), "worse")])
    if how == "median":
        beyond_noise = _median_is_surely_worse(old, new, metric.delta.n_paired, worse_is)
    else:
        beyond_noise = loss > _DEVIATIONS * _usual_spread(metric.differences)
    if beyond_noise:
        return ReviewFindings([Concern("gated_value_worse", f"{words}, beyond noise", (metric.name,), "worse")])
    return ReviewFindings(notices=[f"in {metric.title}, {words}. That is worse, but within noise"])


def _usual_spread(differences: Floats) -> float:
    """A standard deviation that a few wild examples cannot inflate, since those are what is being looked for."""
    with np.errstate(all="ignore"):
        return _DEVIATION_PER_MAD * float(np.median(abs(differences - np.median(differences))))


def _median_is_surely_worse(old: _Scores, new: _Scores, examples: int, worse_is: int) -> bool:
    """Whether a 95% bootstrap interval over the examples leaves out zero. It is seeded, so a review repeats."""
    draw = np.random.default_rng(0)
    not_worse = 0
    for done in range(_RESAMPLES):
        progress.report("comparing medians", done / _RESAMPLES)
        times = np.bincount(draw.integers(examples, size=examples), minlength=examples)
        was, now = (aggregate(np.repeat(side.values, times[side.example]), "median") or 0.0 for side in (old, new))
        not_worse += worse_is * (now - was) <= TOLERANCE
        if not_worse > 0.025 * _RESAMPLES:
            return False
    return True
