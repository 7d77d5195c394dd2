"""Decides the gates that the user's settings put on a metric. What was not scored can never help one to pass."""

from dataclasses import replace

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.gates.deciding import decide
from evalglass_tui.model.gate import Decision, DecisionPolicy, Gate, GateRule, MustPass
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats, Mask, Rows, ScoreTable, failing_scores
from evalglass_tui.model.settings import MetricSettings
from evalglass_tui.stats.estimates import measure

_UNFINISHED = Gate("blocked", ("run_unfinished",))


def user_rule(metric: Metric, direction: Direction, settings: MetricSettings) -> GateRule:
    """Returns the rule for the threshold in a metric's settings. With no threshold there, the rule has none."""
    threshold = settings.threshold
    policy = DecisionPolicy(
        decision_statistic="point" if settings.statistic == "point" else None,
        min_n_effective=0,  # the bound is what guards against a small sample
        max_missing_fraction=settings.max_unscored or 0.0,
    )
    worst_score = None
    if metric.counts_passes and not is_out_of_range(metric, threshold):
        worst_score = 0.0 if direction == "higher_is_better" else 1.0
    return GateRule(direction, threshold, policy, is_users=True, worst_score=worst_score)


def is_out_of_range(metric: Metric, threshold: float | None) -> bool:
    """Whether all of a metric's scores look like passes and failures, while the threshold is no rate."""
    return metric.counts_passes and threshold is not None and not 0 <= threshold <= 1


def decide_threshold(run: Run, metric: Metric, rule: GateRule) -> Decision:
    """Decides a user's threshold. With unscored items, it passes only if it would with the worst score for each."""
    measured = _with_errored_examples(run.scores, metric)
    if run.unfinished:
        return Decision(_UNFINISHED, measured)
    assert rule.policy
    ignoring_unscored = replace(rule, policy=rule.policy.model_copy(update={"max_missing_fraction": 1.0}))
    as_scored = decide(ignoring_unscored, measured)
    rows = run.scores.rows_of(metric.name)
    lost = _share_lost(run, rows, rule.direction)
    without_rows = max(0, measured.total - max(len(rows), measured.n))
    if lost.sum() + without_rows <= rule.policy.max_missing_fraction * measured.total + 1e-9:
        return Decision(as_scored, measured)
    unscored = int(np.count_nonzero(lost)) + without_rows
    if as_scored.result != "pass":
        return Decision(as_scored, measured, unscored)
    if rule.worst_score is not None:
        values = np.nan_to_num(run.scores.value[rows]) * (1 - lost) + rule.worst_score * lost
        is_binary = bool(np.isin(values, (0, 1)).all())
        at_worst = measure(
            values,
            len(values),
            "mean",
            binary=is_binary,
            score_range=metric.score_range,
            clusters=run.clusters_at(rows),
        )
        if decide(rule, at_worst).result == "pass":
            return Decision(as_scored, at_worst, unscored)
    return Decision(Gate("blocked", ("passes_only_without_unscored",)), measured, unscored)


def _with_errored_examples(scores: ScoreTable, metric: Metric) -> Measurement:
    """Returns a metric's measurement, with a total that includes the examples that ended in an error.

    A cost, a time and a figure made from other metrics have no row for such an example.
    """
    if len(scores.rows_of(metric.name)) and not metric.is_usage:
        return metric.measured
    has_errored = scores.status.is_one_of(["error"])
    errored = len(distinct_in(scores.example.codes[has_errored]))
    return replace(metric.measured, total=max(metric.measured.total, metric.measured.n + errored))


def _share_lost(run: Run, rows: Rows, direction: Direction | None) -> Floats:
    """Returns, for each row, the share of its repeats that have no score. It is 1 for a row that is unscored.

    Where less is better, so is a row whose 0 only stands for a scorer that failed.
    """
    folded, counting = (counts[rows] for counts in run.scores.repeat_counts())
    is_lost = run.scores.is_unscored[rows]
    if direction == "lower_is_better":
        is_lost = is_lost | run.scorer_has_failed[rows]
    return np.where(is_lost, 1.0, (folded - counting) / np.maximum(folded, 1))


def decide_must_pass(run: Run, metric: Metric, query: str, is_kept: Mask) -> MustPass:
    """Decides whether every example that a filter keeps passes in a metric. `is_kept` is over all the run's scores."""
    scores = run.scores
    rows = scores.example_rows(metric.name)
    rows = rows[is_kept[rows]]

    is_failing = failing_scores(scores, {metric.name: metric})[rows]
    kept = set(scores.example.take(rows))
    failing = dict.fromkeys(scores.example.take(rows[is_failing]))
    lacking = scores.example.take(rows[_share_lost(run, rows, metric.direction) > 0])
    unscored = dict.fromkeys(name for name in lacking if name not in failing)
    if run.unfinished:
        gate = _UNFINISHED
    elif metric.has_no_failure_rule or metric.is_run_level:
        gate = Gate("blocked", ("must_pass_has_no_rule",))
    elif not kept:
        gate = Gate("blocked", ("must_pass_keeps_nothing",))
    elif failing:
        gate = Gate("fail", ("must_pass_fails",))
    else:
        gate = Gate("blocked", ("must_pass_unscored",)) if unscored else Gate("pass")
    return MustPass(query, gate, len(kept), len(failing), len(unscored), (*failing, *unscored))
