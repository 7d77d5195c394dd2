"""What EvalGlass adds to the explorer and to `show`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import yaml

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import short_path
from evalglass_tui.files.writing import write_new
from evalglass_tui.formats.evalglass.rules.fingerprints import framework_name
from evalglass_tui.formats.evalglass.run import EvalGlassMetric, EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.schema.record import LaneResult, SourceManifest
from evalglass_tui.formats.evalglass.schema.scorecard import Diagnostic, Population
from evalglass_tui.gates.deciding import decide
from evalglass_tui.gates.what_if import Hypothesis
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.gate import GateRule
from evalglass_tui.number_text import setting, share
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Tally
from evalglass_tui.present.layout import facts, section, spaced, stack
from evalglass_tui.present.metrics.gates import STATISTICS
from evalglass_tui.present.metrics.what_if import ConfigLines, what_if_form
from evalglass_tui.present.presenter import METRIC_SIGNS, Presenter
from evalglass_tui.present.runs.checks import CheckRow
from evalglass_tui.present.scores.clusters import Group, RunRemark
from evalglass_tui.present.scores.fields import diagnostics_detail
from evalglass_tui.present.text import block, line, to_readable_json
from evalglass_tui.present.views import Form
from evalglass_tui.stats.estimates import LEVEL
from evalglass_tui.triage.clusters import Cause
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import plural

if TYPE_CHECKING:
    from evalglass_tui.notes.agreement import Agreement


_HOW_IT_IS_SCORED = {
    "reference": "against a reference answer",
    "runtime": "with no reference answer",
    "judge": "by a judge",
}
"""What each of the runner's own tiers means. A config may name others."""
_NOT_COVERED = {"evaluator": ", but not its code", "dataset": ", but not their rows"}
"""What a fingerprint does not cover, although a reader might expect it to."""


class EvalGlassPresenter(Presenter[EvalGlassRun, EvalGlassMetric]):
    signs = (
        (badge("blocked"), "a gate that cannot be decided; fails CI"),
        (badge("informational"), "cannot gate, and is not a pass"),
        *METRIC_SIGNS,
        ("GATE HELD", "may decide the verdict; should, but its authority is blocked"),
        ("YOURS", "examples must pass it, by your settings"),
        (line("INFO", glyph("warning")), "it has a caution, such as a fake judge, which its detail gives"),
        ("INFO SUB", "informational; a sub-metric with no scorecard entry"),
    )

    has_calibration_files = True

    def metric_panels(self, metric: EvalGlassMetric) -> Sequence[Piece]:
        return _population_panel(metric.population), _definition_panel(metric), _claim_panel(metric)

    def what_if(self, run: EvalGlassRun, metric: EvalGlassMetric) -> Form:
        spec = metric.current_spec
        if spec is None:
            raise UserError(f"{metric.name} is not in the config, so its type and direction are unknown.")
        as_configured = replace(metric, is_binary=spec.score_type == "binary", score_range=spec.score_range)
        rule = GateRule(spec.direction, spec.threshold, spec.decision_policy)

        def config_lines(hypothesis: Hypothesis) -> ConfigLines:
            entry = {
                "name": metric.name,
                "threshold": hypothesis.rule.threshold,
                "decision_policy": hypothesis.policy_fields,
            }
            warning = ""
            if "interval_level" in hypothesis.policy_fields:
                runners_result = decide(hypothesis.rule, metric.measured).result
                warning = f"EvalGlass ignores the level and decides at {LEVEL}, which gives: {runners_result}."
            return ConfigLines(yaml.safe_dump([entry], sort_keys=False), warning)

        return what_if_form(run, as_configured, rule, config_lines)

    def cluster_sections(self, run: EvalGlassRun, clusters: Sequence[Cause]) -> list[tuple[str, Sequence[Group]]]:
        card = run.scorecard
        head = run.record.head
        return [
            *super().cluster_sections(run, clusters),
            ("Run diagnostics", _diagnostic_remarks(card.diagnostics)),
            ("Sources", list(map(_source_remark, head.source_manifests))),
            ("Lanes", list(map(_lane_remark, head.lane_results))),
        ]

    def has_clusters(self, items: Items) -> bool:
        run = cast(EvalGlassRun, items.run)
        remarks = (row for _, rows in self.cluster_sections(run, ()) for row in rows if isinstance(row, RunRemark))
        return super().has_clusters(items) or any(remark.severity != "info" for remark in remarks)

    def check_sections(self, run: EvalGlassRun) -> list[tuple[str, Sequence[CheckRow]]]:
        settings = list(_project_rows(run.project)) if run.project else []
        return [("Fingerprints, against the project today", list(_fingerprint_rows(run))), ("Project", settings)]

    def extra_keys(self, run: EvalGlassRun) -> dict[str, Any]:
        card = run.scorecard
        return {"ci_should_fail": card.verdict.ci_should_fail, "baseline_state": card.baseline_state}

    def draft_calibration(self, agreement: "Agreement", path: Path) -> str:
        """Writes a draft of a metric's calibration file. Approving it is left to a person."""
        from evalglass_tui.present.notes.sentences import study_in_words  # not needed for the first frame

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


def _population_panel(population: Population | None) -> Piece:
    """Returns a panel that counts a metric's items, from those available to those scored, and the unscored by cause."""
    if population is None:
        return None
    funnel = [
        ("available", population.available, "muted"),
        ("selected", population.selector_matched, "muted"),
        ("eligible", population.eligible, "muted"),
    ]
    outcomes = [
        ("scored", population.scored_valid, "accent"),
        ("not evaluable", population.non_evaluable or None, "warn"),
        ("blocked", population.blocked or None, "warn"),
        ("skipped", population.skipped or None, "warn"),
        ("error", population.error or None, "bad"),
    ]
    rows = [(label, count, style) for label, count, style in (*funnel, *outcomes) if count is not None]
    total = sum(count or 0 for _, count, _ in outcomes)
    return section("Population", Tally(rows, max(total, population.available or 0)))


def _definition_panel(metric: EvalGlassMetric) -> Piece:
    """Returns a panel with the metric's entry in today's config, or None if it has none."""
    spec = metric.current_spec
    rule = metric.rule
    if spec is None:
        return None
    display = spec.display
    bounds = f", {setting(spec.score_range[0])} to {setting(spec.score_range[1])}" if spec.score_range else ""
    policy = None
    if rule and rule.policy:
        missing = share(rule.policy.max_missing_fraction)
        policy = f"{STATISTICS[rule.statistic]}, n ≥ {rule.policy.min_n_effective:,}, unscored ≤ {missing}"
    attention = None
    if band := display.attention:
        sides = (("below", band.below), ("above", band.above))
        limits = [f"{side} {setting(limit)}" for side, limit in sides if limit is not None]
        attention = ", ".join(filter(None, [*limits, band.note]))
    return section(
        "Definition" if metric.proven_spec else "Definition (today's; edited since the run)",
        block(display.description) if display.description else None,
        facts(
            [
                ("type", f"{spec.score_type}{bounds}, {spec.direction.replace('_', ' ')}"),
                ("scored", _HOW_IT_IS_SCORED.get(spec.tier)),
                ("tier", None if spec.tier in _HOW_IT_IS_SCORED else spec.tier),
                ("evaluator", spec.evaluator_ref),
                ("policy", policy),
                ("attention", attention),
                ("applies to", as_text(spec.applies_to) if spec.applies_to else None),
                ("sources", ", ".join(f"{binding.name} ({binding.role})" for binding in spec.sources) or None),
                ("workflow", display.workflow),
                ("owner", display.owner),
            ]
        ),
    )


def _claim_panel(metric: EvalGlassMetric) -> Piece:
    """Returns a panel with the metric's entry under `claim_specs` in the scorecard."""

    def in_words(value: Any) -> str:
        return "; ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)

    rows = [(key.replace("_", " "), in_words(value)) for key, value in metric.claim.items() if value]
    return section("Claim", facts(rows))


def _fingerprint_rows(run: EvalGlassRun) -> Iterator[CheckRow]:
    """Yields a row for each of the run's fingerprints, saying whether today's project gives the same."""
    examples_hold = all(check.status == "ok" for check in run.checks if check.check == "examples")
    for name, fingerprint in run.fingerprints.items():
        stored = run.record.dimensions.get(name)
        today = run.project.digests.get(name) if run.project else None
        if name == "framework":
            state = "notice"
            result = framework_name(stored) or "an unknown version"
        elif name in ("example", "evidence"):
            state, result = ("ok", "rebuilt") if examples_hold else ("stale", "not rebuilt")
        elif today is None:
            state = "notice"
            result = "unknown today"
        else:
            state, result = ("ok", "matches") if today == stored else ("stale", "differs")
        words = f"covers {fingerprint.in_full}{_NOT_COVERED.get(name, '')}"
        yield CheckRow(state, name.replace("_", " "), result, words, stored, today, ("in the run", "today"))


def _project_rows(project: Project) -> Iterator[CheckRow]:
    """Yields a row for the config file and for each of its datasets, traces, lanes, judged metrics and its baseline."""
    config = project.config
    yield CheckRow("notice", "config", project.config_path.name, str(project.config_path))
    for dataset in config.datasets:
        details = f"{dataset.path}: {dataset.status}, version {dataset.version}, data policy {dataset.data_policy}"
        yield CheckRow("notice", "dataset", dataset.name, details)
    for trace in config.traces:
        details = f"{trace.path}: {trace.format}, by {trace.unit}, data policy {trace.data_policy}"
        yield CheckRow("notice", "trace", trace.name, details)
    for lane in config.lanes:
        state = "enabled" if lane.enabled else "disabled"
        details = f"{state}, data policy {lane.data_policy}; never contacted from here"
        yield CheckRow("notice", "lane", lane.name, details)
    for spec in config.metrics:
        if not spec.is_judge:
            continue
        adapter = " ".join(filter(None, [config.judge.adapter, config.judge.model])) if config.judge else "fake"
        gating = project.gating.get(spec.name)
        calibration = as_text(gating.judge_calibration) if gating else "calibration unreadable"
        rubric = f", rubric {spec.rubric.path}" if spec.rubric else ""
        yield CheckRow("notice", "judge", spec.name, f"adapter {adapter}, {calibration}{rubric}")
    requested = "comparison requested" if config.baseline.comparison_requested else "no comparison requested"
    yield CheckRow("notice", "baseline", "", f"{config.baseline.path or 'none is set'}, {requested}")


def _diagnostic_remarks(entries: Sequence[Diagnostic]) -> list[RunRemark]:
    """Returns a row for each distinct diagnostic of the run as a whole, with how often it was given."""

    def row(entry: Diagnostic, times: int) -> RunRemark:
        def detail() -> Piece:
            return stack(diagnostics_detail([dict(entry)]), line((f"Given {plural(times, 'time')}.", "muted")))

        location = as_text(entry.location or "the run")
        return RunRemark(entry.severity, times, location, entry.code, as_text(entry.message), detail)

    counts = Counter(map(repr, entries))
    distinct = {repr(entry): entry for entry in entries}
    return [row(entry, counts[key]) for key, entry in distinct.items()]


def _source_remark(source: SourceManifest) -> RunRemark:
    is_whole = source.completeness.startswith("complete") and not source.rejected
    severity, state = ("info", "complete") if is_whole else ("warning", source.completeness)
    message = f"{state}, {source.rejected or 0:,} rejected, data policy {source.data_policy}"
    return RunRemark(severity, source.units_emitted, source.source, source.kind, message, partial(_details_of, source))


def _lane_remark(lane: LaneResult) -> RunRemark:
    severity = "info" if lane.status == "ran" else "warning"
    return RunRemark(severity, None, lane.lane, lane.status, as_text(lane.report), partial(_details_of, lane))


def _details_of(entry: SourceManifest | LaneResult) -> Piece:
    """Returns every field and diagnostic of a source or a lane, for the detail view."""
    fields = ((key, value) for key, value in entry if key != "diagnostics" and value is not None)
    table = facts((key.replace("_", " "), as_text(value)) for key, value in fields)
    return spaced(table, diagnostics_detail(map(dict, entry.diagnostics)))
