"""Whether an extraction is one that Ontave would have accepted."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.formats.ontave.evaluation import Citation, Extraction
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.suite import ExtractTask
from evalglass_tui.formats.ontave.values import NOT_TYPES, equal, fits, value_words


class Fault(NamedTuple):
    message: str
    sure: bool = True


def definition_faults(output: Extraction, definition: Definition) -> Iterator[Fault]:
    mentions = Counter(entity.mention_id for entity in output.entities)
    for entity in output.entities:
        if ("concept", entity.concept_id) not in definition.parts:
            yield Fault(f"concept {entity.concept_id} is not defined on this side")
            continue
        for name, given in entity.fields.items():
            field, about = definition.field(entity.concept_id, name), f"{entity.concept_id}.{name}"
            if field is None:
                yield Fault(f"field {about} is not defined on this side")
            elif field.type in NOT_TYPES:
                yield Fault(f"{about} is of a type that Ontave does not have, {field.type}")
            elif (fitting := fits(field, given.value)) is None:
                yield Fault(f"{about} is of a type that is not known here, {field.type}", sure=False)
            elif not fitting:
                yield Fault(f"{about} holds {value_words(given.value)}, which does not fit its type, {field.type}")
    for relationship in output.relationships:
        if ("relation", relationship.relation_id) not in definition.parts:
            yield Fault(f"relation {relationship.relation_id} is not defined on this side")
        if not mentions[relationship.source] == mentions[relationship.target] == 1:
            yield Fault(f"an end of {relationship.relation_id} does not name exactly one entity", sure=False)


def quote_faults(output: Extraction, evidence: Evidence, definition: Definition | None) -> Iterator[Fault]:
    cited: list[Citation] = [given for entity in output.entities for given in entity.fields.values()]
    for citation in (*cited, *output.relationships, *output.observations):
        if fault := evidence.fault_of(citation):
            yield Fault(f"the quote {value_words(citation.quote)} {fault}")
    for entity in output.entities:
        for name, given in entity.fields.items():
            field = definition.field(entity.concept_id, name) if definition else None
            stated = evidence.value_at(given.path)
            if stated and not equal(field.type if field else "", given.value, stated.value):
                holds = f"{entity.concept_id}.{name} holds {value_words(given.value)}"
                yield Fault(f"{holds}, but the value at {given.path} is {value_words(stated.value)}", field is not None)


def equivalents_outside_text(task: ExtractTask, definition: Definition | None) -> Iterator[str]:
    for expected in task.expected:
        field = definition.field(expected.concept_id, expected.field_id) if definition else None
        if expected.equivalent_values and field and field.type != "text":
            yield f"{expected.concept_id}.{expected.field_id}"
