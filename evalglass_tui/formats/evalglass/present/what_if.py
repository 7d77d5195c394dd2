"""The gate and verdict that other settings would give. Nothing here is written anywhere."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import yaml

from evalglass_tui.errors import UserError
from evalglass_tui.formats.evalglass.present.gates import STATISTICS, explain_gate
from evalglass_tui.formats.evalglass.rules.gates import GateRule, decide, verdict_word
from evalglass_tui.formats.evalglass.run import EvalGlassMetric, EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import DecisionPolicy, Statistic
from evalglass_tui.formats.evalglass.schema.scorecard import VerdictWord
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Gate
from evalglass_tui.present.badges import badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, spaced, stack
from evalglass_tui.present.text import block, chip, line
from evalglass_tui.present.views import Form, FormField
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


def current_settings(metric: EvalGlassMetric) -> Settings:
    spec = metric.current_spec
    if spec is None:
        raise UserError(f"{metric.name} is not in the config, so its type and direction are unknown.")
    rule = metric.rule or GateRule(spec.direction, spec.threshold, spec.decision_policy)
    threshold = round(metric.measured.value or 0.0, 2) if rule.threshold is None else rule.threshold
    return Settings(threshold, rule.statistic, LEVEL, rule.policy.max_missing_fraction if rule.policy else 0.0)


def suppose(run: EvalGlassRun, metric: EvalGlassMetric, settings: Settings) -> Hypothesis:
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


def hypothesis_words(run: EvalGlassRun, metric: EvalGlassMetric, supposed: Hypothesis) -> Piece:
    """Nothing here is green: it did not happen."""
    warnings = []
    if not metric.can_gate:
        warnings.append("This metric cannot gate today, so the verdict does not depend on it.")
    if supposed.rule.policy and supposed.rule.policy.interval_level != LEVEL:
        warnings.append(
            f"EvalGlass ignores the level and decides at {LEVEL}, which gives: {supposed.gate_as_run.result}."
        )
    gate, verdict = (badge(state, trusted=False) for state in (supposed.gate.result, supposed.verdict))
    return spaced(
        stack(
            line(
                chip("HYPOTHETICAL", "warn"),
                "  gate ",
                gate,
                "  verdict ",
                verdict,
                (f"  (really {run.verdict})", "muted"),
            ),
            explain_gate(metric, supposed.gate, supposed.rule, supposed.measured, trusted=False),
            *(bullet(("▲", "warn"), warning) for warning in warnings),
        ),
        block(supposed.yaml.rstrip(), "accent"),
    )


def what_if_form(run: EvalGlassRun, metric: EvalGlassMetric) -> Form:
    def answer(values: Sequence[str]) -> tuple[Piece, str]:
        threshold, statistic, level, missing = values
        settings = Settings(_number(threshold), cast(Statistic, statistic), _number(level), _number(missing))
        supposed = suppose(run, metric, settings)
        return hypothesis_words(run, metric, supposed), supposed.yaml

    now = current_settings(metric)
    form_fields = [
        FormField("threshold", f"{now.threshold:.12g}"),
        FormField("statistic", now.statistic, STATISTICS),
        FormField("level", f"{now.level:.12g}"),
        FormField("unscored share", f"{now.max_missing:.12g}"),
    ]
    return Form(f"What if: {metric.title}", form_fields, answer)


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise UserError("Each field needs a number, as in 0.85.")
