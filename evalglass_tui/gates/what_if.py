"""What would change a gate's result: other settings, or more fixes and examples."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalglass_tui.errors import UserError
from evalglass_tui.gates.deciding import decide
from evalglass_tui.gates.user_gates import decide_threshold, user_rule
from evalglass_tui.model.gate import Decision, DecisionPolicy, GateResult, GateRule, Statistic, UserGate, verdict_word
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats
from evalglass_tui.model.settings import MetricSettings
from evalglass_tui.stats.estimates import LEVEL, measure, successes, wilson

_MOST_EXAMPLES = 10**9


@dataclass(frozen=True)
class GateSettings:
    """What a user can vary when trying out a gate."""

    threshold: float
    statistic: Statistic
    level: float
    """The confidence level of the interval."""
    max_missing: float
    """The largest share of the items that may be unscored."""


@dataclass(frozen=True)
class Hypothesis:
    """What a gate and the run's verdict would be under a choice of settings."""

    rule: GateRule
    decision: Decision
    verdict: GateResult
    policy_fields: dict[str, Any]
    """The fields of the policy that have to be written down, since they may not be the defaults."""


def starting_settings(metric: Metric, rule: GateRule) -> GateSettings:
    """Returns a rule's settings. Where it has no threshold, the metric's value is a place to start."""
    threshold = round(metric.measured.value or 0.0, 2) if rule.threshold is None else rule.threshold
    max_missing = rule.policy.max_missing_fraction if rule.policy else 0.0
    return GateSettings(threshold, rule.statistic, LEVEL, max_missing)


def suppose(run: Run, metric: Metric, configured: GateRule, settings: GateSettings) -> Hypothesis:
    """Decides a gate under other settings. The direction and the least sample size stay as they are `configured`."""
    _check_ranges(settings, metric)
    fields: dict[str, Any] = {"decision_statistic": settings.statistic, "max_missing_fraction": settings.max_missing}
    if configured.policy and "min_n_effective" in configured.policy.model_fields_set:
        fields["min_n_effective"] = configured.policy.min_n_effective
    measured = metric.measured
    if settings.level != LEVEL:
        fields["interval_level"] = settings.level
        measured = measure(
            run.scores.value[run.scores.counting_rows(metric.name)],
            measured.total,
            metric.aggregation,
            binary=metric.is_binary,
            score_range=metric.score_range,
            level=settings.level,
        )
    rule = GateRule(configured.direction, settings.threshold, DecisionPolicy(**fields))
    decision = Decision(decide(rule, measured), measured)
    return Hypothesis(rule, decision, _verdict_with(run, metric, decision, metric.can_gate), fields)


def suppose_users_gate(run: Run, metric: Metric, direction: Direction, settings: MetricSettings) -> Hypothesis:
    """Decides the gate that these settings would put on a metric."""
    rule = user_rule(metric, direction, settings)
    decision = decide_threshold(run, metric, rule)
    return Hypothesis(rule, decision, _verdict_with(run, metric, decision, can_gate=True), {})


def _verdict_with(run: Run, metric: Metric, decision: Decision, can_gate: bool) -> GateResult:
    """Returns what a run's verdict would be if one metric's threshold were decided like this."""
    results = [other.effective_result for other in run.metrics.values() if other.name != metric.name]
    results.append(decision.gate.result if can_gate else metric.effective_result)
    if metric.user_gate and metric.user_gate.must_pass and metric.user_gate.must_pass.gate:
        results.append(metric.user_gate.must_pass.gate.result)
    return verdict_word(filter(None, results))


def _check_ranges(settings: GateSettings, metric: Metric) -> None:
    if not 0 < settings.level < 1:
        raise UserError("The level is between 0 and 1, as in 0.95.")
    if metric.is_binary and not 0 <= settings.threshold <= 1:
        raise UserError("The threshold of a binary metric is from 0 to 1, as in 0.85.")
    if not 0 <= settings.max_missing <= 1:
        raise UserError("The unscored share is from 0 to 1, as in 0.05.")


@dataclass(frozen=True)
class Remedy:
    """How many fixes, or further examples, would pass a gate. A count is None where no number will do."""

    failures: int
    fixes: int | None
    more_examples: int | None
    """How many more examples would pass it, if they failed at today's rate."""
    more_if_all_fixed: int | None
    """How many more examples would pass it, if no example failed."""


def remedy(metric: Metric, values: Floats) -> Remedy | None:
    """Returns what would pass a metric's gate, or None unless that is a failing gate on a pass rate."""
    rule = metric.effective_rule
    gate = metric.effective_gate
    is_a_rate = metric.is_binary and metric.aggregation in ("mean", "rate")
    if not (rule and is_a_rate and gate and gate.result == "fail"):
        return None
    if rule.statistic == "point" and not ((values == 0) | (values == 1)).all():
        return None  # the mean of partial credit does not move in whole items
    interval = metric.measured.interval
    if rule.statistic != "point" and interval and interval.method != "wilson":
        return None  # the bound of clustered examples depends on which of them are fixed
    n = len(values)
    failures = n - successes(values) if rule.higher_is_better else successes(values)
    # Fixing failures scores no more items, so those that a user's gate would count as failures stay so.
    threshold, must_pass = metric.user_gate or UserGate()
    unscored = threshold.unscored if threshold else 0
    required_fixes = must_pass.failing if must_pass else 0

    def passes(failing: float, more: int) -> bool:
        leaves_a_required_one = required_fixes and failing > failures - required_fixes
        return not leaves_a_required_one and _passes(rule, failing + unscored, n + more + unscored)

    return Remedy(
        failures=failures,
        fixes=_fewest_that_pass(failures, lambda fixed: passes(failures - fixed, 0)),
        more_examples=_fewest_that_pass(_MOST_EXAMPLES, lambda more: passes(failures * (n + more) / n, more)),
        more_if_all_fixed=_fewest_that_pass(_MOST_EXAMPLES, lambda more: passes(0, more)),
    )


def _passes(rule: GateRule, failures: float, n: int) -> bool:
    """Whether a rule would pass with this many failures among `n` items."""
    ones = n - failures if rule.higher_is_better else failures
    return decide(rule, Measurement(ones / n, n, n, wilson(ones, n))).result == "pass"


def _fewest_that_pass(most: int, passes: Callable[[int], bool]) -> int | None:
    """Returns the smallest count from 0 to `most` that passes, or None. Any larger count must pass too."""
    fewest = bisect_left(range(most + 1), True, key=passes)
    return fewest if fewest <= most else None
