"""What EvalGlass adds to the explorer and to `show`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import short_path
from evalglass_tui.files.writing import write_new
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
from evalglass_tui.gates.deciding import decide
from evalglass_tui.gates.what_if import Hypothesis
from evalglass_tui.model.gate import GateRule
from evalglass_tui.present.badges import badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.metrics.what_if import ConfigLines, what_if_form
from evalglass_tui.present.presenter import Presenter
from evalglass_tui.present.runs.checks import CheckRow
from evalglass_tui.present.scores.clusters import Group
from evalglass_tui.present.text import to_readable_json
from evalglass_tui.present.views import Form
from evalglass_tui.stats.estimates import LEVEL
from evalglass_tui.triage.clusters import Cause

if TYPE_CHECKING:
    from evalglass_tui.notes.agreement import Agreement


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

    has_calibration_files = True

    def metric_panels(self, metric: EvalGlassMetric) -> Sequence[Piece]:
        return population_panel(metric.population), definition_panel(metric), claim_panel(metric)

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

    def extra_keys(self, run: EvalGlassRun) -> dict[str, Any]:
        card = run.scorecard
        return {"ci_should_fail": card.verdict.ci_should_fail, "baseline_state": card.baseline_state}

    def draft_calibration(self, agreement: "Agreement", path: Path) -> str:
        """Writes a draft of a metric's calibration file. Approving it is left to a person."""
        from evalglass_tui.present.notes.sentences import study_in_words  # the first screen has no use for it

        if not agreement.rows:
            raise UserError(f"{agreement.name} has no label that counts, so there is no study to write down.")
        study = {"status": "uncalibrated", "approver": "", "rationale": study_in_words(agreement), "variance_runs": 1}
        write_new(path, f"{to_readable_json({'calibration': study}, indent=2)}\n".encode())
        return (
            f"Wrote {short_path(path)}, with the status uncalibrated. EvalGlass refuses the file until a person has "
            "filled in the approver. After that, name it under the metric's calibration key. It approves no threshold, "
            "so the metric cannot gate until that person adds one. "
            "The status calibrated needs variance_runs of 2 or more."
        )


PRESENTER = EvalGlassPresenter()
