"""What a trial claims: evaluation.json."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, ConfigDict, Field, StrictInt

from evalglass_tui.formats.ontave.base import OpenModel
from evalglass_tui.model.base import Count, ErrorText, Flag, Number

RULES = "ontave-exact-task-v3"
SideName = Literal["parent", "candidate"]
SIDES: tuple[SideName, ...] = ("parent", "candidate")
_Bit = Annotated[StrictInt, Field(ge=0, le=1)]


class Failure(OpenModel):
    code: ErrorText = ""
    message: ErrorText = ""


class Outcome(OpenModel):
    task_id: str
    parent: _Bit
    candidate: _Bit
    passed: Flag


class Trace(OpenModel):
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
        return [trace for trace in self.traces if trace.kind == "extract"]


class Evaluation(OpenModel):
    id: Any = Field(None, validation_alias=AliasChoices("id", "evaluationId"))
    hash: str
    passed: Flag
    report: Report


class Citation(OpenModel):
    quote: str
    occurrence: Count | None = None
    path: Any = None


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
