"""An EvalGlass run and its metrics: the run model, with the record and the project that only this format reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from evalglass_tui.formats.evalglass.rules.gates import recorded_gate
from evalglass_tui.formats.evalglass.rules.reasons import reason, reasons_in_words
from evalglass_tui.formats.evalglass.schema.config import Display, MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Population, Scorecard
from evalglass_tui.formats.evalglass.store.layout import SERIES
from evalglass_tui.formats.evalglass.store.source_rows import is_a_line_number
from evalglass_tui.model.gate import Gate, Reason
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.model.metric import FailureRule, Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Run, RunSummary

_BASELINE_STATES = {
    "comparable": Fact("baseline comparable", short="comparable"),
    "comparison_not_requested": Fact("not compared", "muted"),
    "missing_baseline": Fact("baseline missing", "warn"),
    "not_comparable": Fact("not comparable", "warn"),
}
_LINE_NUMBER_CAVEAT = (
    "Some ids are line numbers, so a row that was inserted or removed makes later ones other examples."
)
_UNSCORED_REASONS = {"excessive_missing_evidence", "incomplete_measurement", "no_measured_value"}


@dataclass(frozen=True, kw_only=True)
class EvalGlassMetric(Metric):
    """A metric with its recorded gate, its entry in the config, and what else only EvalGlass records."""

    gate: Gate
    current_spec: MetricSpec | None = None
    """The metric's entry in today's config."""
    proven_spec: MetricSpec | None = None
    """The metric's entry in today's config, if the fingerprints prove that the run used it."""
    population: Population | None = None
    claim: Mapping[str, Any] = field(default_factory=dict)
    """The metric's entry under `claim_specs` in the scorecard."""

    @property
    def obstacles(self) -> list[Reason]:
        gate = self.effective_gate
        if gate and gate.result == "blocked":
            return list(map(reason, gate.reasons))
        return list(map(reason, self.authority.reasons if self.authority else ()))


@dataclass(frozen=True, eq=False, kw_only=True)
class EvalGlassRun(Run):
    """A run with the record that it was read from, and its project as that is today."""

    verdict_keys = ("judge",)  # the key under which an example tells a fake judge what to say

    metrics: Mapping[str, EvalGlassMetric]
    record: Record
    project: Project | None
    root: Path | None
    """The project's folder, also while its config cannot be read."""
    written: float
    """The record file's modification time."""

    @property
    def scorecard(self) -> Scorecard:
        return self.record.scorecard

    @property
    def sealed(self) -> bool:
        """Whether every check of the run's seal passed."""
        return all(check.status == "ok" for check in self.checks if check.check == "seal")

    @property
    def home(self) -> Path:
        return self.root or super().home

    @property
    def stray_homes(self) -> tuple[Path, ...]:
        """The folders of the reports and of the baseline, which is where notes go while there is no config."""
        baselines = self.project.baseline_file.parent if self.project else None
        reports = self.project.reports if self.project else None
        folders = dict.fromkeys([super().home, reports, baselines])
        return tuple(folder for folder in folders if folder and folder != self.home)

    @property
    def config_path(self) -> Path | None:
        return self.project.config_path if self.project else None

    @property
    def output_folders(self) -> list[Path]:
        return [self.path.parent, self.ref.folder / SERIES] if self.ref.folder else [self.path.parent]

    @property
    def has_traces(self) -> bool:
        """Whether it scored a trace file, in which each row can have a data policy of its own."""
        is_configured = self.project is not None and bool(self.project.config.traces)
        return is_configured or any(manifest.kind == "trace" for manifest in self.record.head.source_manifests)

    @property
    def saves_every_output(self) -> bool:
        """Whether it has no task command, which makes an output for each row that lacks one, and saves it nowhere."""
        return self.project is None or self.project.config.task is None

    @cached_property
    def outputs_key(self) -> str:
        """The run's identity, followed by the digests of the application's files.

        The identity is not enough: another application can earn the very same scores, and so the same identity.
        """
        from evalglass_tui.formats.evalglass.store.evaluators import application_digests  # not for the first frame

        digests = application_digests(self.project) if self.project else ()
        return " ".join([self.identity, *digests])

    @property
    def history_caveats(self) -> list[str]:
        return [_LINE_NUMBER_CAVEAT] if any(map(self.is_row_number, self.scores.example.values)) else []

    def is_row_number(self, example_id: str) -> bool:
        return is_a_line_number(example_id, self.scores)

    def proves(self, dimension: str) -> bool:
        """Whether one of the run's fingerprints is the same as that of today's project."""
        return self.project is not None and self.project.rebuilds(self.record.dimensions, dimension)


def with_shared_fields(metric: EvalGlassMetric, project: Project | None) -> EvalGlassMetric:
    """Returns the metric with the fields that every format shares filled in from its spec and its rule."""
    proven = metric.proven_spec
    current = metric.current_spec
    interval = metric.measured.interval
    display = current.display if current else Display()
    direction = _direction(metric)
    is_fake = metric.authority is not None and "judge_fake_non_authoritative" in metric.authority.reasons
    has_wilson_interval = interval is not None and interval.method == "wilson"
    metric = replace(
        metric,
        direction=direction,
        likely_direction=direction or (current.direction if current else None),
        is_binary=proven.score_type == "binary" if proven else has_wilson_interval,
        score_range=proven.score_range if proven else None,
        label=display.label or "",
        description=display.description or "",
        rubric=project.rubrics.get(metric.name, "").removeprefix("\ufeff") if project else "",
        group=display.workflow or "",
        order=display.order,
        tier=current.tier if current else "",
        caution="fake judge" if is_fake else "",
        evaluator_file=project.evaluator_file(current) if project and current else None,
        is_blocked_by_unscored=not _UNSCORED_REASONS.isdisjoint(metric.gate.reasons),
        gate_reasons=reasons_in_words(metric.gate.reasons),
        authority_reasons=reasons_in_words(metric.authority.reasons if metric.authority else ()),
    )
    return replace(metric, failure_rule=_failure_rule(metric, project))


def _direction(metric: EvalGlassMetric) -> Direction | None:
    """Returns the metric's direction from a proven config, or else as the record's own gate or delta implies it."""
    gate = metric.gate
    delta = metric.delta
    if metric.proven_spec:
        return metric.proven_spec.direction
    if gate.result == "fail" and gate.reasons:
        return "higher_is_better" if gate.reasons[0].endswith("below_threshold") else "lower_is_better"
    if delta and delta.delta and delta.direction_adjusted_delta:
        return "higher_is_better" if delta.delta * delta.direction_adjusted_delta > 0 else "lower_is_better"
    return None


def _failure_rule(metric: EvalGlassMetric, project: Project | None) -> FailureRule:
    """Returns the rule for which of a metric's scores count as failing.

    It only serves sorting and filtering, so today's config is good enough even where it is not proven.
    """
    direction = metric.likely_direction
    spec = metric.current_spec
    is_binary = spec.score_type == "binary" if spec else metric.is_binary
    if direction and is_binary:
        return FailureRule.of_binary(direction)
    gating = project.gating.get(metric.name) if project else None
    todays_threshold = gating.threshold if gating else None
    threshold = metric.rule.threshold if metric.rule else todays_threshold
    band = spec.display.attention if spec else None
    floors = [band.below if band else None, threshold if direction == "higher_is_better" else None]
    ceilings = [band.above if band else None, threshold if direction == "lower_is_better" else None]
    return FailureRule(
        below=max((floor for floor in floors if floor is not None), default=None),
        above=min((ceiling for ceiling in ceilings if ceiling is not None), default=None),
    )


def header_facts(card: Scorecard) -> tuple[Fact, ...]:
    """Returns what the header says of a run: whether it fails CI, and the state of its baseline."""
    state = card.baseline_state or "comparison_not_requested"
    fails_ci = Fact("fails CI", "bad") if card.verdict.ci_should_fail else Fact("does not fail CI")
    return fails_ci, _BASELINE_STATES.get(state, Fact(state.replace("_", " ")))


def stored_summary(ref: RunRef, card: Scorecard, project: Project | None) -> RunSummary:
    """Returns a summary of what the small scorecard file claims, with nothing checked."""
    metrics = {}
    for stored in card.metrics:
        name = stored.metric
        estimate = card.estimate(stored.metric)
        total = sum((stored.status_counts or {}).values()) or stored.included_count
        interval = estimate.interval if estimate else None
        metric = EvalGlassMetric(
            name=name,
            aggregation=stored.aggregation,
            measured=Measurement(stored.value, stored.included_count, total, interval),
            gate=recorded_gate(card.verdict, name),
            authority=card.authority.get(name),
            current_spec=project.config.metric(name) if project else None,
            delta=card.deltas.get(name),
        )
        metrics[name] = with_shared_fields(metric, project)
    verdict = card.verdict.verdict
    facts = header_facts(card)
    return RunSummary(ref=ref, run_id=ref.name, metrics=metrics, is_stored_only=True, verdict=verdict, facts=facts)
