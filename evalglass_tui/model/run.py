"""One run, as it was recorded."""

from dataclasses import dataclass
from typing import Any

from evalglass_tui.model.base import Count, Flag, Model
from evalglass_tui.model.evidence import Evidence, JudgeCall
from evalglass_tui.model.scorecard import Diagnostic, Scorecard
from evalglass_tui.model.scores import ScoreTable


class Provenance(Model):
    dimensions: dict[str, str]


class Comparable(Model):
    current: Provenance
    baseline: Provenance | None = None
    requested: Flag
    gating_dimensions: tuple[str, ...]
    state: str
    changed_dimensions: tuple[str, ...] = ()


class SourceManifest(Model):
    source: str
    kind: str = ""
    completeness: str = ""
    data_policy: str = "unknown"
    records_seen: Count | None = None
    units_emitted: Count | None = None
    rejected: Count | None = None
    diagnostics: tuple[Diagnostic, ...] = ()


class LaneResult(Model):
    lane: str = ""
    status: str = ""
    report: Any = ""
    diagnostics: tuple[Diagnostic, ...] = ()


class Head(Model):
    """A record without its long lists."""

    run_id: str
    scorecard: Scorecard
    provenance: Provenance
    comparable: Comparable | None = None
    source_manifests: tuple[SourceManifest, ...] = ()
    lane_results: tuple[LaneResult, ...] = ()
    plan: Any = None


@dataclass(frozen=True, eq=False)
class Record:
    identity: str
    """The SHA-256 of the record's text."""
    head: Head
    scores: ScoreTable
    evidence: Evidence | None
    fields: dict[str, Any]
    """The head as it was parsed, unknown fields included."""

    @property
    def run_id(self) -> str:
        return self.head.run_id

    @property
    def scorecard(self) -> Scorecard:
        return self.head.scorecard

    @property
    def dimensions(self) -> dict[str, str]:
        return self.head.provenance.dimensions

    def judge_call(self, row: int) -> JudgeCall | None:
        return self.evidence.for_score(self.scores.example[row], self.scores.metric[row]) if self.evidence else None
