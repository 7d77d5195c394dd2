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
from evalglass_tui.formats.ontave.values import equal, is_money, value_words

_ENDS = ("source", "target")


@dataclass
class Rescoring:
    """Without the definition or the evidence it still matches, for show, and says that it is in doubt."""

    task: ExtractTask
    output: Extraction
    definition: CheckedFile[Definition]
    evidence: CheckedFile[Evidence]
    _quote_doubt: str = field(default="", init=False)

    def lists(self) -> dict[str, MatchedList]:
        """Only those that the task has."""
        task = self.task
        lists = {"fields": self._fields()}
        if task.identities is not None:
            expected = [(e, _identity(e)) for e in task.identities]
            lists["identities"] = MatchedList(
                match_list(expected, [(e, _identity(e)) for e in self.output.entities], _same_identity)
            )
        if task.relationships is not None:
            lists["relationships"] = self._relationships(task.relationships)
        if task.observations is not None:
            seen = [(o, Statement(o.concept, value_words(o.quote), o)) for o in self.output.observations]
            wanted = [(o, Statement(o.concept, value_words(o.quote), _citation(o))) for o in task.observations]
            lists["observations"] = MatchedList(match_list(wanted, seen, _same_observation))
        return lists

    def _fields(self) -> MatchedList:
        expected = [
            (e, Statement(f"{e.concept_id}.{e.field_id}", value_words(e.value), _citation(e)))
            for e in self.task.expected
        ]
        proposed = [
            ((entity, name), Statement(f"{entity.concept_id}.{name}", value_words(given.value), given))
            for entity in self.output.entities
            for name, given in entity.fields.items()
        ]
        matches = match_list(expected, proposed, self._same_field, self._undefined)
        return MatchedList(matches, (self.definition.doubt if expected and proposed else "") or self._quote_doubt)

    def _undefined(self, expected: ExpectedField) -> str:
        lacks = (
            self.definition.content is not None
            and self.definition.content.field(expected.concept_id, expected.field_id) is None
        )
        return "this side does not define the field" if lacks else ""

    def _type(self, concept: str, name: str, value: Any) -> str:
        declared = self.definition.content.field(concept, name) if self.definition.content else None
        return declared.type if declared else "money" if is_money(value) else "text"

    def _same_field(self, expected: ExpectedField, proposal: tuple[Entity, str]) -> Fit | None:
        entity, name = proposal
        if (expected.concept_id, expected.field_id) != (entity.concept_id, name):
            return None
        given = entity.fields[name]
        kind = self._type(entity.concept_id, name, expected.value)
        exact = equal(kind, expected.value, given.value)
        by_equivalent = not exact and kind == "text" and given.value in (expected.equivalent_values or ())
        mismatches = [
            self._undefined(expected),
            "" if exact or by_equivalent else _value_mismatch(expected.value, given.value),
            _differs("the entity", entity.name, expected.entity_name),
            _differs("verification", given.verification, expected.verification),
            _differs("the path", given.path, expected.path),
            self._quote_mismatch(expected, given),
        ]
        return Fit(list(filter(None, mismatches)), by_equivalent)

    def _quote_mismatch(self, expected: ExpectedField, given: Citation) -> str:
        if expected.quote is None:
            return _differs("the occurrence", given.occurrence or 0, expected.occurrence)
        covers = expected.quote in given.quote
        if covers and (evidence := self.evidence.content) and not self.evidence.doubt:
            inner = evidence.find(expected.quote, expected.occurrence)
            if inner.fault:
                return f"the expected quote, {value_words(expected.quote)}, {inner.fault}"
            outer = evidence.find(given.quote, given.occurrence)
            covers = any(lies_within(inner.spans[0], span) for span in outer.spans[:1])
        elif covers:
            self._quote_doubt = self.evidence.doubt
        which = "" if expected.occurrence is None else f" at occurrence {expected.occurrence}"
        return (
            ""
            if covers
            else f"its quote, {value_words(given.quote)}, does not cover {value_words(expected.quote)}{which}"
        )

    def _relationships(self, expectations: Sequence[ExpectedRelationship]) -> MatchedList:
        entities = {entity.mention_id: entity for entity in self.output.entities}

        def fit(expected: ExpectedRelationship, given: Relationship) -> Fit | None:
            if expected.relation_id != given.relation_id:
                return None
            ends = [self._same_end(role, getattr(expected, role), entities.get(getattr(given, role))) for role in _ENDS]
            mismatches = [*(words for end in ends for words in end.mismatches), *_citation_mismatches(expected, given)]
            return Fit(mismatches, any(end.by_equivalent for end in ends))

        def arrow(given: Relationship) -> str:
            return " → ".join(entities[end].name if end in entities else end for end in (given.source, given.target))

        wanted = [
            (
                e,
                Statement(
                    e.relation_id, " → ".join(end.name or end.concept_id for end in (e.source, e.target)), _citation(e)
                ),
            )
            for e in expectations
        ]
        proposed = [(given, Statement(given.relation_id, arrow(given), given)) for given in self.output.relationships]
        needs_types = proposed and any(e.source.fields or e.target.fields for e in expectations)
        return MatchedList(match_list(wanted, proposed, fit), self.definition.doubt if needs_types else "")

    def _same_end(self, role: str, end: End, entity: Entity | None) -> Fit:
        if entity is None:
            return Fit([f"its {role} is no entity of the output"])
        mismatches = [
            _differs(f"its {role}", entity.concept_id, end.concept_id),
            _differs(f"its {role}", entity.name, end.name),
        ]
        by_equivalent = False
        for name, value in end.fields.items():
            given = entity.fields.get(name)
            kind = self._type(end.concept_id, name, value)
            if given is None:
                mismatches.append(f"its {role} has no {name}")
            elif not equal(kind, value, given.value):
                if kind == "text" and given.value in self._equivalents(end.concept_id, name, value):
                    by_equivalent = True
                else:
                    mismatches.append(f"its {role}'s {name} is {value_words(given.value)}, not {value_words(value)}")
        return Fit(list(filter(None, mismatches)), by_equivalent)

    def _equivalents(self, concept: str, name: str, value: Any) -> list[str]:
        """Those of the first such expectation, whichever entity it is for."""
        alike = (e for e in self.task.expected if (e.concept_id, e.field_id, e.value) == (concept, name, value))
        return next((e.equivalent_values or [] for e in alike), [])


def _citation(expected: ExpectedField | Quoted) -> Citation | None:
    if expected.quote is None:
        return None
    return Citation.model_construct(quote=expected.quote, occurrence=expected.occurrence, path=expected.path)


def _differs(what: str, given: Any, wanted: Any) -> str:
    """Nothing is wanted where the expectation is silent."""
    return (
        ""
        if wanted is None or identical(given, wanted)
        else f"{what} is {value_words(given)}, not {value_words(wanted)}"
    )


def _value_mismatch(wanted: Any, given: Any) -> str:
    if is_money(wanted) and is_money(given) and equal("decimal", wanted["amount"], given["amount"]):
        return f"the currency is {given['currency']}, not {wanted['currency']}"
    return f"the value is {value_words(given)}, not {value_words(wanted)}"


def _citation_mismatches(expected: Quoted, given: Citation) -> Iterator[str]:
    proposed = {"quote": given.quote, "path": given.path, "occurrence": given.occurrence or 0}
    return filter(None, (_differs(f"the {key}", value, getattr(expected, key)) for key, value in proposed.items()))


def _identifiers(listed: Sequence[dict[Any, Any]]) -> list[tuple[str, ...]]:
    return [tuple(value_words(entry.get(key)) for key in ("authority", "kind", "value")) for entry in listed]


def _identity(one: Entity | ExpectedIdentity) -> Statement:
    known_as = "".join(f", {'/'.join(parts)}".replace('"', "") for parts in _identifiers(one.identifiers or ()))
    return Statement(one.concept_id, f"{value_words(one.name)} ({one.existing_id or 'new'}{known_as})")


def _same_identity(expected: ExpectedIdentity, entity: Entity) -> Fit | None:
    if expected.concept_id != entity.concept_id:
        return None
    mismatches = [_differs("the name", entity.name, expected.name)]
    if entity.existing_id != expected.existing_id:
        mismatches.append(
            f"it is taken for {entity.existing_id or 'a new one'}, not {expected.existing_id or 'a new one'}"
        )
    if expected.identifiers is not None:
        same = Counter(_identifiers(expected.identifiers)) == Counter(_identifiers(entity.identifiers))
        mismatches.append("" if same else "the identifiers differ")
    return Fit(list(filter(None, mismatches)))


def _same_observation(expected: ExpectedObservation, given: Observation) -> Fit | None:
    if expected.concept != given.concept and expected.quote != given.quote:
        return None
    return Fit(
        [
            *filter(None, [_differs("the concept", given.concept, expected.concept)]),
            *_citation_mismatches(expected, given),
        ]
    )
