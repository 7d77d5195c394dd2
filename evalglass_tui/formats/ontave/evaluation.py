"""The schema of evaluation.json, which holds what a trial claims."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, ConfigDict, Field, StrictInt

from evalglass_tui.formats.ontave.base import OpenModel
from evalglass_tui.model.base import Count, ErrorText, Flag, Number

RULES = "ontave-exact-task-v3"
"""The one version of Ontave's evaluator whose rules are known here."""
SideName = Literal["parent", "candidate"]
SIDES: tuple[SideName, ...] = ("parent", "candidate")
_Bit = Annotated[StrictInt, Field(ge=0, le=1)]


class Failure(OpenModel):
    """The error that aborted a trial."""

    code: ErrorText = ""
    message: ErrorText = ""


class Outcome(OpenModel):
    """Whether each side passed one task, as 1 or 0."""

    task_id: str
    parent: _Bit
    candidate: _Bit
    passed: Flag


class Trace(OpenModel):
    """The record of one side's extraction or read in one task."""

    task_id: str
    side: SideName
    kind: str
    status: str = "complete"
    duration_ms: Number | None = None
    model: Any = None
    usage: Any = None
    error: ErrorText = None
    output: Any = None
    output_hash: str | None = None
    metrics: Any = None
    fixture_hash: str | None = None
    passed: Flag | None = None


class Report(OpenModel):
    evaluator_version: str
    status: str
    failure: Failure | None = None
    outcomes: list[Outcome]
    traces: list[Trace]
    calls: Count | None = None
    inference_attempts: Count | None = None
    parent_hash: str
    candidate_hash: str
    suite_hash: str
    evidence_hashes: list[str]

    @property
    def attempts(self) -> list[Trace]:
        """The traces of the model calls, which only extract tasks make."""
        return [trace for trace in self.traces if trace.kind == "extract"]


class Evaluation(OpenModel):
    id: Any = Field(None, validation_alias=AliasChoices("id", "evaluationId"))
    hash: str
    passed: Flag
    report: Report


class Citation(OpenModel):
    """A quote from the evidence."""

    quote: str
    occurrence: Count | None = None
    """Which occurrence of the quote is meant, counting from 0."""
    path: Any = None
    """A JSON Pointer to the value that holds the quote, if the evidence is JSON."""


class ProposedValue(Citation):
    model_config = ConfigDict(extra="forbid")
    value: Any = None
    verification: str = "reported"


class Entity(OpenModel):
    model_config = ConfigDict(extra="forbid")
    mention_id: str
    concept_id: str
    name: str
    existing_id: str | None = None
    identifiers: list[dict[Any, Any]] = []
    fields: dict[Any, ProposedValue] = {}


class Relationship(Citation):
    relation_id: str
    source: str
    target: str


class Observation(Citation):
    concept: str


class Extraction(OpenModel):
    """The output of an extract trace."""

    model_config = ConfigDict(extra="forbid")
    entities: list[Entity]
    relationships: list[Relationship] = []
    observations: list[Observation] = []
