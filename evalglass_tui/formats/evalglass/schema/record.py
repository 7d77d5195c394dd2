"""The contents of runrecord.json, which holds one run."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from evalglass_tui.formats.evalglass.schema.scorecard import Diagnostic, Scorecard
from evalglass_tui.model.base import Count, Flag, Model
from evalglass_tui.model.scores import ScoreTable, unpack, with_credentials_hidden

ROUTE_ERROR = "__evalglass_route_error__"
NO_MATCH = "__evalglass_selector_no_match__"
MARKERS = {ROUTE_ERROR: "(unreadable input)", NO_MATCH: "(nothing selected)"}
"""The example ids of the runner's rows that are no examples, each with the words to show for it."""


class JudgeCall(NamedTuple):
    """One call to a judge, from the record's `evidence` list."""

    status: str
    parsed_value: float | None
    packed: bytes
    """The whole entry, packed to save memory."""

    @property
    def fields(self) -> dict[str, Any]:
        """The whole entry, with credentials hidden."""
        return unpack(with_credentials_hidden(self.packed))


Evidence = dict[str, JudgeCall]
"""Judge calls by reference. Where an example id repeats it holds the first call, which every such score was given."""


def judge_ref(example_id: object, metric: str) -> str:
    """Returns the reference by which a score names its judge call."""
    return f"judge:{example_id}:{metric}"


class Provenance(Model):
    """A run's fingerprints, by dimension."""

    dimensions: dict[str, str]


class Comparable(Model):
    """The record's claim on whether the run can be compared with its baseline."""

    current: Provenance
    baseline: Provenance | None = None
    requested: Flag
    gating_dimensions: tuple[str, ...]
    state: str
    changed_dimensions: tuple[str, ...] = ()


class SourceManifest(Model):
    """What the runner noted while reading one source."""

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
    """A record without its long lists, the scores and the judge calls."""

    run_id: str
    scorecard: Scorecard
    provenance: Provenance
    comparable: Comparable | None = None
    source_manifests: tuple[SourceManifest, ...] = ()
    lane_results: tuple[LaneResult, ...] = ()
    plan: Any = None


@dataclass(frozen=True, eq=False)
class Record:
    """A whole run record."""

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
        """The run's fingerprints, by dimension."""
        return self.head.provenance.dimensions

    def judge_call(self, row: int) -> dict[str, Any] | None:
        """Returns the fields of the judge call behind the score in a row, if the record holds one."""
        call = (self.evidence or {}).get(judge_ref(self.scores.example[row], self.scores.metric[row]))
        return call.fields if call else None
