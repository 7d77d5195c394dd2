"""What counts as a match in each list of an extraction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.formats.ontave.base import identical
from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.formats.ontave.evaluation import Citation, Entity, Extraction, Observation, Relationship
from evalglass_tui.formats.ontave.evidence import Evidence, lies_within
from evalglass_tui.formats.ontave.files import CheckedFile
from evalglass_tui.formats.ontave.matching import Fit, MatchedList, Statement, match_list
from evalglass_tui.formats.ontave.suite import (
    End,
    ExpectedField,
    ExpectedIdentity,
    ExpectedObservation,
    ExpectedRelationship,
    ExtractTask,
    Quoted,
)
from evalglass_tui.formats.ontave.values import equal_values, is_money, value_words


@dataclass
class Rescoring:
    """Matches an extraction's output against what its task expects.

    Without a reliable definition or evidence it still matches, so that there is something to show, and marks the list
    as in doubt.
    """

    task: ExtractTask
    output: Extraction
    definition: CheckedFile[Definition]
    evidence: CheckedFile[Evidence]
    _quote_doubt: str = field(default="", init=False)
    """The doubt about the evidence. It is set once a quote has been accepted without being located there."""

    def lists(self) -> dict[str, MatchedList]:
        """Returns the matches of each list that the task scores, by the list's name."""
        task = self.task
        lists = {"fields": self._match_fields()}
        if task.identities is not None:
            lists["identities"] = self._match_identities(task.identities)
        if task.relationships is not None:
            lists["relationships"] = self._match_relationships(task.relationships)
        if task.observations is not None:
            lists["observations"] = self._match_observations(task.observations)
        return lists

    def _match_identities(self, expectations: Sequence[ExpectedIdentity]) -> MatchedList:
        expected = [(identity, _identity_statement(identity)) for identity in expectations]
        proposed = [(entity, _identity_statement(entity)) for entity in self.output.entities]
        return MatchedList(match_list(expected, proposed, _compare_identity))

    def _match_observations(self, expectations: Sequence[ExpectedObservation]) -> MatchedList:
        expected = [
            (wanted, Statement(wanted.concept, value_words(wanted.quote), _citation(wanted))) for wanted in expectations
        ]
        proposed = [
            (actual, Statement(actual.concept, value_words(actual.quote), actual))
            for actual in self.output.observations
        ]
        return MatchedList(match_list(expected, proposed, _compare_observation))

    def _match_fields(self) -> MatchedList:
        expected = [
            (wanted, Statement(f"{wanted.concept_id}.{wanted.field_id}", value_words(wanted.value), _citation(wanted)))
            for wanted in self.task.expected
        ]
        proposed = [
            ((entity, name), Statement(f"{entity.concept_id}.{name}", value_words(actual.value), actual))
            for entity in self.output.entities
            for name, actual in entity.fields.items()
        ]
        matches = match_list(expected, proposed, self._compare_field, self._why_undefined)
        type_doubt = self.definition.doubt if expected and proposed else ""
        return MatchedList(matches, type_doubt or self._quote_doubt)

    def _why_undefined(self, expected: ExpectedField) -> str:
        """Returns the reason for a miss if this side's definition lacks the field, and otherwise ""."""
        definition = self.definition.content
        if definition is not None and definition.field(expected.concept_id, expected.field_id) is None:
            return "this side does not define the field"
        return ""

    def _field_type(self, concept: str, name: str, value: Any) -> str:
        """Returns a field's declared type or, if it has none, a guess from the value."""
        declared = self.definition.content.field(concept, name) if self.definition.content else None
        if declared:
            return declared.type
        return "money" if is_money(value) else "text"

    def _compare_field(self, expected: ExpectedField, proposal: tuple[Entity, str]) -> Fit | None:
        entity, name = proposal
        if (expected.concept_id, expected.field_id) != (entity.concept_id, name):
            return None
        actual = entity.fields[name]
        kind = self._field_type(entity.concept_id, name, expected.value)
        exact = equal_values(kind, expected.value, actual.value)
        by_equivalent = not exact and kind == "text" and actual.value in (expected.equivalent_values or ())
        mismatches = [
            self._why_undefined(expected),
            "" if exact or by_equivalent else _value_mismatch(expected.value, actual.value),
            _mismatch("the entity", entity.name, expected.entity_name),
            _mismatch("verification", actual.verification, expected.verification),
            _mismatch("the path", actual.path, expected.path),
            self._quote_mismatch(expected, actual),
        ]
        return Fit(list(filter(None, mismatches)), by_equivalent)

    def _quote_mismatch(self, expected: ExpectedField, actual: Citation) -> str:
        """Returns why a proposed quote does not cover the expected one, or "" if it does."""
        if expected.quote is None:
            return _mismatch("the occurrence", actual.occurrence or 0, expected.occurrence)
        covers = expected.quote in actual.quote
        if covers and (evidence := self.evidence.content) and not self.evidence.doubt:
            inner = evidence.find(expected.quote, expected.occurrence)
            if inner.fault:
                return f"the expected quote, {value_words(expected.quote)}, {inner.fault}"
            outer = evidence.find(actual.quote, actual.occurrence)
            covers = any(lies_within(inner.spans[0], span) for span in outer.spans[:1])
        elif covers:
            self._quote_doubt = self.evidence.doubt
        if covers:
            return ""
        which = "" if expected.occurrence is None else f" at occurrence {expected.occurrence}"
        return f"its quote, {value_words(actual.quote)}, does not cover {value_words(expected.quote)}{which}"

    def _match_relationships(self, expectations: Sequence[ExpectedRelationship]) -> MatchedList:
        entities = {entity.mention_id: entity for entity in self.output.entities}

        def compare(wanted: ExpectedRelationship, actual: Relationship) -> Fit | None:
            if wanted.relation_id != actual.relation_id:
                return None
            source = self._compare_end("source", wanted.source, entities.get(actual.source))
            target = self._compare_end("target", wanted.target, entities.get(actual.target))
            mismatches = [*source.mismatches, *target.mismatches, *_citation_mismatches(wanted, actual)]
            return Fit(mismatches, source.by_equivalent or target.by_equivalent)

        def expected_statement(wanted: ExpectedRelationship) -> Statement:
            names = (end.name or end.concept_id for end in (wanted.source, wanted.target))
            return Statement(wanted.relation_id, " → ".join(names), _citation(wanted))

        def proposed_statement(actual: Relationship) -> Statement:
            names = (entities[end].name if end in entities else end for end in (actual.source, actual.target))
            return Statement(actual.relation_id, " → ".join(names), actual)

        expected = [(wanted, expected_statement(wanted)) for wanted in expectations]
        proposed = [(actual, proposed_statement(actual)) for actual in self.output.relationships]
        needs_types = proposed and any(wanted.source.fields or wanted.target.fields for wanted in expectations)
        return MatchedList(match_list(expected, proposed, compare), self.definition.doubt if needs_types else "")

    def _compare_end(self, role: str, end: End, entity: Entity | None) -> Fit:
        """Returns how well an entity fits the expected source or target of a relationship."""
        if entity is None:
            return Fit([f"its {role} is no entity of the output"])
        mismatches = [
            _mismatch(f"its {role}", entity.concept_id, end.concept_id),
            _mismatch(f"its {role}", entity.name, end.name),
        ]
        by_equivalent = False
        for name, value in end.fields.items():
            actual = entity.fields.get(name)
            kind = self._field_type(end.concept_id, name, value)
            if actual is None:
                mismatches.append(f"its {role} has no {name}")
            elif not equal_values(kind, value, actual.value):
                if kind == "text" and actual.value in self._equivalents(end.concept_id, name, value):
                    by_equivalent = True
                else:
                    mismatches.append(f"its {role}'s {name} is {value_words(actual.value)}, not {value_words(value)}")
        return Fit(list(filter(None, mismatches)), by_equivalent)

    def _equivalents(self, concept: str, name: str, value: Any) -> list[str]:
        """Returns the equivalents that the first expectation of this field and value lists, whatever its entity."""
        for expected in self.task.expected:
            if (expected.concept_id, expected.field_id, expected.value) == (concept, name, value):
                return expected.equivalent_values or []
        return []


def _citation(expected: ExpectedField | Quoted) -> Citation | None:
    if expected.quote is None:
        return None
    return Citation.model_construct(quote=expected.quote, occurrence=expected.occurrence, path=expected.path)


def _mismatch(what: str, actual: Any, wanted: Any) -> str:
    """Returns a clause on how a value differs from the wanted one, or "" if it does not. None accepts any value."""
    if wanted is None or identical(actual, wanted):
        return ""
    return f"{what} is {value_words(actual)}, not {value_words(wanted)}"


def _value_mismatch(wanted: Any, actual: Any) -> str:
    if is_money(wanted) and is_money(actual) and equal_values("decimal", wanted["amount"], actual["amount"]):
        return f"the currency is {actual['currency']}, not {wanted['currency']}"
    return f"the value is {value_words(actual)}, not {value_words(wanted)}"


def _citation_mismatches(expected: Quoted, actual: Citation) -> Iterator[str]:
    proposed = {"quote": actual.quote, "path": actual.path, "occurrence": actual.occurrence or 0}
    return filter(None, (_mismatch(f"the {key}", value, getattr(expected, key)) for key, value in proposed.items()))


def _identifiers(identifiers: Sequence[dict[Any, Any]]) -> list[tuple[str, ...]]:
    return [tuple(value_words(entry.get(key)) for key in ("authority", "kind", "value")) for entry in identifiers]


def _identity_statement(identity: Entity | ExpectedIdentity) -> Statement:
    identifiers = _identifiers(identity.identifiers or ())
    known_as = "".join(f", {'/'.join(parts)}".replace('"', "") for parts in identifiers)
    return Statement(identity.concept_id, f"{value_words(identity.name)} ({identity.existing_id or 'new'}{known_as})")


def _compare_identity(expected: ExpectedIdentity, entity: Entity) -> Fit | None:
    if expected.concept_id != entity.concept_id:
        return None
    mismatches = [_mismatch("the name", entity.name, expected.name)]
    if entity.existing_id != expected.existing_id:
        mismatches.append(
            f"it is taken for {entity.existing_id or 'a new one'}, not {expected.existing_id or 'a new one'}"
        )
    if expected.identifiers is not None:
        same = Counter(_identifiers(expected.identifiers)) == Counter(_identifiers(entity.identifiers))
        mismatches.append("" if same else "the identifiers differ")
    return Fit(list(filter(None, mismatches)))


def _compare_observation(expected: ExpectedObservation, actual: Observation) -> Fit | None:
    if expected.concept != actual.concept and expected.quote != actual.quote:
        return None
    mismatches = [_mismatch("the concept", actual.concept, expected.concept), *_citation_mismatches(expected, actual)]
    return Fit(list(filter(None, mismatches)))
