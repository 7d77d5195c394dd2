"""The schema of suite.json, which allows no unknown key, and the bounds that a suite must keep to."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, model_validator

from evalglass_tui.formats.ontave.base import ClosedModel
from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.limits import MIB
from evalglass_tui.model.base import Count, Flag

SUITE_BYTES = MIB
CALLS_PER_EXTRACTION = 2


class ExpectedField(ClosedModel):
    concept_id: str
    field_id: str
    value: Any
    verification: str = "reported"
    equivalent_values: Annotated[list[str], Field(min_length=1, max_length=20)] | None = None
    entity_name: str | None = None
    quote: str | None = None
    occurrence: Count | None = None
    path: Any = None

    @model_validator(mode="after")
    def _only_text_has_equivalents(self) -> "ExpectedField":
        if self.equivalent_values and not isinstance(self.value, str):
            raise ValueError("only text may list equivalentValues")
        return self


class ExpectedIdentity(ClosedModel):
    concept_id: str
    name: str
    existing_id: str | None = None
    identifiers: list[dict[Any, Any]] | None = None


class End(ClosedModel):
    """What is expected of the source or the target of a relationship."""

    concept_id: str
    name: str | None = None
    fields: dict[Any, Any] = {}


class Quoted(ClosedModel):
    """An expectation that must cite a quote from the evidence."""

    quote: str
    occurrence: Count | None = None
    path: Any = None


class ExpectedRelationship(Quoted):
    relation_id: str
    source: End
    target: End


class ExpectedObservation(Quoted):
    concept: str


class ContractTask(ClosedModel):
    """A task that passes if a definition is compatible with a contract."""

    id: str
    kind: Literal["contract"]
    contract_id: str


class ExtractTask(ClosedModel):
    """A task that passes if a model extracts just what is expected from a piece of evidence."""

    id: str
    kind: Literal["extract"]
    evidence_id: str
    expected: list[ExpectedField]
    identities: list[ExpectedIdentity] | None = None
    relationships: list[ExpectedRelationship] | None = None
    observations: list[ExpectedObservation] | None = None
    candidates: list[Any] | None = None


class _Page(ClosedModel):
    records: list[Any]
    has_more: Flag


class _Refusal(ClosedModel):
    error: str


class ReadTask(ClosedModel):
    """A task that passes if a query on a fixture of records gives the expected page or error."""

    id: str
    kind: Literal["read"]
    definition: Definition
    records: Annotated[list[Any], Field(max_length=100)]
    query: dict[Any, Any]
    expected: _Page | _Refusal

    @property
    def expected_output(self) -> dict[str, Any]:
        if isinstance(self.expected, _Refusal):
            return {"error": self.expected.error}
        return {"records": self.expected.records, "hasMore": self.expected.has_more}


Task = ContractTask | ExtractTask | ReadTask


class Suite(ClosedModel):
    name: str
    max_calls: Annotated[StrictInt, Field(le=80)]
    timeout_ms: Annotated[StrictInt, Field(gt=0, le=600_000)]
    tasks: Annotated[list[Annotated[Task, Field(discriminator="kind")]], Field(min_length=1, max_length=40)]

    @property
    def extractions(self) -> list[ExtractTask]:
        return [task for task in self.tasks if isinstance(task, ExtractTask)]

    @model_validator(mode="after")
    def _within_bounds(self) -> "Suite":
        if len({task.id for task in self.tasks}) < len(self.tasks):
            raise ValueError("task ids must be distinct")
        if not self.extractions:
            raise ValueError("there must be an extract task")
        if self.max_calls < CALLS_PER_EXTRACTION * len(self.extractions):
            raise ValueError("maxCalls must allow two calls for each extract task")
        return self
