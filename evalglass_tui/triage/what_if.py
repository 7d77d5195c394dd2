"""The gate and verdict that other settings would give. Nothing here is written anywhere."""

from dataclasses import dataclass
from typing import Any

import yaml

from evalglass_tui.errors import UserError
from evalglass_tui.model.config import DecisionPolicy, Statistic
from evalglass_tui.model.gate import Gate, GateRule
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.report import Metric, Run
from evalglass_tui.model.scorecard import VerdictWord
from evalglass_tui.rules.gates import decide, verdict_word
from evalglass_tui.stats.estimates import LEVEL, measure


@dataclass(frozen=True)
class Settings:
    threshold: float
    statistic: Statistic
    level: float
    max_missing: float


@dataclass(frozen=True)
class Hypothesis:
    rule: GateRule
    measured: Measurement
    gate: Gate
    verdict: VerdictWord
    gate_as_run: Gate
    """At the level that EvalGlass really applies."""
    yaml: str


def current_settings(metric: Metric) -> Settings:
    spec = metric.current_spec
    if spec is None:
        raise UserError(f"{metric.name} is not in the config, so its type and direction are unknown.")
    rule = metric.rule or GateRule(spec.direction, spec.threshold, spec.decision_policy)
    threshold = round(metric.measured.value or 0.0, 2) if rule.threshold is None else rule.threshold
    return Settings(threshold, rule.statistic, LEVEL, rule.policy.max_missing_fraction if rule.policy else 0.0)


def suppose(run: Run, metric: Metric, settings: Settings) -> Hypothesis:
    spec, scores = metric.current_spec, run.scores
    assert spec is not None
    if not 0 < settings.level < 1:
        raise UserError("The level is between 0 and 1, as in 0.95.")
    if spec.score_type == "binary" and not 0 <= settings.threshold <= 1:
        raise UserError("The threshold of a binary metric is from 0 to 1, as in 0.85.")
    if not 0 <= settings.max_missing <= 1:
        raise UserError("The unscored share is from 0 to 1, as in 0.05.")
    fields: dict[str, Any] = {"decision_statistic": settings.statistic, "max_missing_fraction": settings.max_missing}
    if spec.decision_policy and "min_n_effective" in spec.decision_policy.model_fields_set:
        fields["min_n_effective"] = spec.decision_policy.min_n_effective
    measured = metric.measured
    if settings.level != LEVEL:
        fields["interval_level"] = settings.level
        measured = measure(
            scores.value[scores.counting_rows(metric.name)],
            measured.total,
            metric.aggregation,
            binary=spec.score_type == "binary",
            score_range=spec.score_range,
            level=settings.level,
        )
    rule = GateRule(spec.direction, settings.threshold, DecisionPolicy(**fields))
    gate = decide(rule, measured)
    gates = [gate if other is metric and other.can_gate else other.effective_gate for other in run.metrics.values()]
    entry = [{"name": metric.name, "threshold": settings.threshold, "decision_policy": fields}]
    verdict = verdict_word(other.result for other in gates)
    return Hypothesis(
        rule, measured, gate, verdict, decide(rule, metric.measured), yaml.safe_dump(entry, sort_keys=False)
    )
