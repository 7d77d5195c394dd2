"""The scorecard, which holds what a run claims about itself: its metrics, gates, verdict and comparison."""

from functools import cached_property
from typing import Any, Literal

from evalglass_tui.model.base import Count, ErrorText, Flag, Model, Number
from evalglass_tui.model.gate import Authority, GateResult
from evalglass_tui.model.measurement import Delta, Interval
from evalglass_tui.model.scores import Cluster, Severity

Aggregation = Literal["mean", "rate", "median", "min", "max", "none"]


class Diagnostic(Model):
    code: str
    severity: Severity
    message: ErrorText = ""
    location: Any = None
    details: ErrorText = None
    cause: ErrorText = None
    evidence_refs: Any = None


class Verdict(Model):
    """The run's verdict, with its metrics sorted by the result of their gates."""

    verdict: GateResult
    ci_should_fail: Flag
    passing_gates: tuple[str, ...] = ()
    failing_gates: tuple[str, ...] = ()
    blocked_gates: tuple[str, ...] = ()
    informational_metrics: tuple[str, ...] = ()
    reasons: dict[str, tuple[str, ...]] = {}


class Summary(Model):
    """One metric's aggregate value and counts."""

    metric: str
    aggregation: Aggregation
    value: Number | None = None
    included_count: Count
    status_counts: dict[str, Count] | None = None


class Estimate(Model):
    """One metric's value with its interval."""

    metric: str
    point: Number | None = None
    n_effective: Count
    interval: Interval | None = None
    diagnostics: tuple[Diagnostic, ...] = ()


class Population(Model):
    """How many items a metric could have scored, and what became of them."""

    metric: str
    scored_valid: Count
    non_evaluable: Count
    blocked: Count
    skipped: Count
    error: Count
    available: Count | None = None
    selector_matched: Count | None = None
    selector_excluded: Count | None = None
    eligible: Count | None = None
    prerequisite_excluded: Count | None = None


class PairedDeltas(Model):
    baseline_run_id: str | None = None
    deltas: dict[str, Delta] = {}


class Comparison(Model):
    """How the run compares with its baseline."""

    purpose: str = ""
    state: str
    baseline_run_id: str | None = None
    changed_dimensions: tuple[str, ...] = ()
    skipped_metrics: tuple[str, ...] = ()
    comparison: PairedDeltas | None = None


class Scorecard(Model):
    """All that a run claims. A section that is None may be absent because an older EvalGlass wrote the record."""

    verdict: Verdict
    metrics: tuple[Summary, ...]
    authority: dict[str, Authority]
    baseline_state: str | None = None
    estimates: tuple[Estimate, ...] | None = None
    clusters: tuple[Cluster, ...] | None = None
    populations: tuple[Population, ...] | None = None
    comparison: Comparison | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    claim_specs: dict[str, dict[str, Any]] = {}

    @property
    def names(self) -> list[str]:
        """The metrics' names, in order."""
        return [summary.metric for summary in self.metrics]

    @property
    def deltas(self) -> dict[str, Delta]:
        """The paired deltas against the baseline, by metric. Empty if there was no comparison."""
        return self.comparison.comparison.deltas if self.comparison and self.comparison.comparison else {}

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        return {entry.metric: entry for entry in reversed(self.estimates or ())}

    @cached_property
    def _populations(self) -> dict[str, Population]:
        return {entry.metric: entry for entry in reversed(self.populations or ())}

    def estimate(self, metric: str) -> Estimate | None:
        return self._estimates.get(metric)

    def population(self, metric: str) -> Population | None:
        return self._populations.get(metric)
