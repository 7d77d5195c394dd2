"""What EvalGlass adds to the explorer and to `show`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import yaml

from evalglass_tui.errors import UserError
from evalglass_tui.formats.evalglass.present.panels import (
    claim_panel,
    definition_panel,
    fingerprint_rows,
    lane_remark,
    population_panel,
    project_rows,
    run_diagnostics,
    source_remark,
)
from evalglass_tui.formats.evalglass.run import EvalGlassMetric, EvalGlassRun
from evalglass_tui.formats.presenter import Presenter
from evalglass_tui.gates.deciding import decide
from evalglass_tui.gates.remedy import remedy
from evalglass_tui.gates.what_if import Hypothesis
from evalglass_tui.model.gate import GateRule
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import stack
from evalglass_tui.present.metrics.detail import cautions_about, metric_detail, past_and_findings
from evalglass_tui.present.metrics.gates import explain, obstacles_list, remedy_words
from evalglass_tui.present.metrics.table import explain_change
from evalglass_tui.present.metrics.what_if import ConfigLines, what_if_form
from evalglass_tui.present.numbers import signed
from evalglass_tui.present.runs.checks import CheckRow
from evalglass_tui.present.scores.clusters import Group
from evalglass_tui.present.text import line
from evalglass_tui.present.views import Form
from evalglass_tui.stats.estimates import LEVEL
from evalglass_tui.triage.clusters import Cause
from evalglass_tui.triage.items import Items


def _last_repeats_only(metric: EvalGlassMetric) -> Piece:
    if not (metric.delta and metric.delta_ignores_repeats):
        return None
    recorded = f"The run records a change of {signed(metric.delta.delta or 0)} against the baseline"
    return line((f"{recorded}, from only the last repeat of each example. The diff averages them all.", "warn"))


class EvalGlassPresenter(Presenter[EvalGlassRun, EvalGlassMetric]):
    signs = (
        (badge("blocked"), "a gate that cannot be decided; fails CI"),
        (badge("informational"), "cannot gate, and is not a pass"),
        ("├──●──┤ ┃", "interval, value and threshold, to scale; ◆ is on the threshold"),
        ("✓ ✗ ~", "after a change: improvement, regression, within noise"),
        ("▼ ▲ ○ ● − +", "in a diff: worse, better, lost, regained, dropped, added"),
        ("GATE HELD", "may decide the verdict; should, but its authority is blocked"),
        ("INFO SUB", "informational; a sub-metric with no scorecard entry"),
    )

    def metric_summary(self, items: Items, metric: EvalGlassMetric) -> Piece:
        needed = remedy(metric, items.scores.value[items.scores.counting_rows(metric.name)])
        return stack(
            explain(metric, items.run.trusted),
            remedy_words(needed) if needed else None,
            *past_and_findings(items, metric),
            obstacles_list(metric),
            *cautions_about(metric),
        )

    def metric_detail(self, items: Items, metric: EvalGlassMetric) -> Piece:
        holds = items.run.trusted and not metric.doubts
        confirmed = line(glyph("ok"), (" Recomputed from the scores; the stored numbers hold.", "muted"))
        opening = stack(
            self.metric_summary(items, metric),
            _last_repeats_only(metric) or explain_change(metric.delta, holds),
            confirmed if holds and metric.authority else None,
        )
        panels = population_panel(metric.population), definition_panel(metric), claim_panel(metric)
        return metric_detail(items, metric, opening, panels)

    def what_if(self, run: EvalGlassRun, metric: EvalGlassMetric) -> Form:
        spec = metric.current_spec
        if spec is None:
            raise UserError(f"{metric.name} is not in the config, so its type and direction are unknown.")
        as_configured = replace(metric, is_binary=spec.score_type == "binary", score_range=spec.score_range)
        rule = GateRule(spec.direction, spec.threshold, spec.decision_policy)

        def as_config(supposed: Hypothesis) -> ConfigLines:
            entry = {
                "name": metric.name,
                "threshold": supposed.rule.threshold,
                "decision_policy": supposed.policy_fields,
            }
            warning = ""
            if "interval_level" in supposed.policy_fields:
                as_run = decide(supposed.rule, metric.measured).result
                warning = f"EvalGlass ignores the level and decides at {LEVEL}, which gives: {as_run}."
            return ConfigLines(yaml.safe_dump([entry], sort_keys=False), warning)

        return what_if_form(run, as_configured, rule, as_config)

    def cluster_sections(self, run: EvalGlassRun, clusters: Sequence[Cause]) -> list[tuple[str, Sequence[Group]]]:
        card, head = run.scorecard, run.record.head
        how = "derived" if card.clusters is None and card.populations is None else "recomputed"
        return [
            (f"Clusters, {how} from the scores", clusters),
            ("Run diagnostics", run_diagnostics(card.diagnostics)),
            ("Sources", list(map(source_remark, head.source_manifests))),
            ("Lanes", list(map(lane_remark, head.lane_results))),
        ]

    def check_sections(self, run: EvalGlassRun) -> list[tuple[str, Sequence[CheckRow]]]:
        settings = list(project_rows(run.project)) if run.project else []
        return [("Fingerprints, against the project today", list(fingerprint_rows(run))), ("Project", settings)]

    def document(self, items: Items) -> dict[str, Any]:
        card = cast(EvalGlassRun, items.run).scorecard
        own = {"ci_should_fail": card.verdict.ci_should_fail, "baseline_state": card.baseline_state}
        return own | super().document(items)

    def metric_document(self, items: Items, metric: EvalGlassMetric) -> dict[str, Any]:
        sentences = [explain(metric), *(past_and_findings(items, metric) if metric.needs_attention else ())]
        return super().metric_document(items, metric) | {
            "gate": metric.gate.result,
            "reasons": metric.gate.reasons,
            "recomputed_gate": metric.recomputed_gate.result if metric.recomputed_gate else None,
            "threshold": metric.threshold,
            "statistic": metric.rule.statistic if metric.rule else None,
            "authority": metric.authority,
            "tier": metric.tier or None,
            "delta": metric.delta,
            "delta_ignores_repeats": metric.delta_ignores_repeats,
            "explanation": " ".join(sentence.plain for sentence in sentences),
        }
