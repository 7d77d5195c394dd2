"""A run with everything that was recomputed about it. Screens and commands show only this."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evalglass_tui.model.checks import Check, Notice, Status, overall
from evalglass_tui.model.config import Display, MetricSpec, Project
from evalglass_tui.model.gate import Gate, GateRule
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.measurement import Delta, Direction, Measurement
from evalglass_tui.model.run import Record
from evalglass_tui.model.scorecard import Authority, Cluster, Population, Scorecard, VerdictWord
from evalglass_tui.model.scores import ScoreTable


@dataclass(frozen=True)
class Metric:
    name: str
    aggregation: str
    measured: Measurement
    """Recomputed from the scores, whatever the record says."""
    gate: Gate
    """As recorded."""
    authority: Authority | None = None
    """As recorded, unless that is contradicted. None for a sub-metric: scores with no scorecard entry."""
    recomputed_gate: Gate | None = None
    current_spec: MetricSpec | None = None
    """The metric in today's config."""
    proven_spec: MetricSpec | None = None
    """The same, if the fingerprints prove that the run used it."""
    rule: GateRule | None = None
    """Threshold and policy, if the fingerprints prove the threshold."""
    population: Population | None = None
    delta: Delta | None = None
    derived: bool = False
    """The record stores no estimate, so the interval is ours."""
    doubts: tuple[Check, ...] = ()
    """This metric's checks that are not ok."""

    @property
    def display(self) -> Display:
        return self.current_spec.display if self.current_spec else Display()

    @property
    def direction(self) -> Direction | None:
        """From a proven config, or else from what the record's own gate or delta gives away."""
        if self.proven_spec:
            return self.proven_spec.direction
        if self.gate.result == "fail" and self.gate.reasons:
            return "higher_is_better" if self.gate.reasons[0].endswith("below_threshold") else "lower_is_better"
        if self.delta and self.delta.delta and self.delta.direction_adjusted_delta:
            same_sign = self.delta.delta * self.delta.direction_adjusted_delta > 0
            return "higher_is_better" if same_sign else "lower_is_better"
        return None

    @property
    def is_binary(self) -> bool:
        if self.proven_spec:
            return self.proven_spec.score_type == "binary"
        return self.measured.interval is not None and self.measured.interval.method == "wilson"

    @property
    def contradicted(self) -> bool:
        return any(check.status == "contradicted" for check in self.doubts)

    @property
    def effective_gate(self) -> Gate:
        """Where the record is contradicted, the recomputed gate is the one to believe."""
        return self.recomputed_gate if self.contradicted and self.recomputed_gate else self.gate

    @property
    def effective_rule(self) -> GateRule | None:
        """A rule that does not give the gate is not the rule that the run used."""
        return self.rule if self.recomputed_gate == self.effective_gate else None

    @property
    def can_gate(self) -> bool:
        return self.authority is not None and self.authority.can_gate


@dataclass(frozen=True, eq=False)
class Preview:
    """The stored scorecard, to draw from while the scores are read. Nothing in it is verified."""

    ref: RunRef
    scorecard: Scorecard
    metrics: dict[str, Metric]


@dataclass(frozen=True, eq=False)
class Run:
    ref: RunRef
    record: Record
    project: Project | None
    checks: tuple[Check, ...]
    notices: tuple[Notice, ...]
    metrics: dict[str, Metric]
    clusters: tuple[Cluster, ...]
    recomputed_verdict: VerdictWord | None
    written: float
    """When the record file was last modified."""

    @cached_property
    def status(self) -> Status:
        return overall(self.checks)

    @property
    def trusted(self) -> bool:
        return self.status != "contradicted"

    @property
    def path(self) -> Path:
        return self.ref.path

    @property
    def scores(self) -> ScoreTable:
        return self.record.scores

    @property
    def identity(self) -> str:
        return self.record.identity

    @property
    def run_id(self) -> str:
        return self.record.run_id

    @property
    def scorecard(self) -> Scorecard:
        return self.record.scorecard

    @property
    def verdict(self) -> VerdictWord:
        """As recorded."""
        return self.scorecard.verdict.verdict

    @property
    def sealed(self) -> bool:
        return all(check.status == "ok" for check in self.checks if check.check == "seal")

    def proves(self, dimension: str) -> bool:
        return self.project is not None and self.project.rebuilds(self.record.dimensions, dimension)
