"""Judging one side of one task again, and checking the result against the report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import validate
from evalglass_tui.formats.ontave.base import identical
from evalglass_tui.formats.ontave.definition import Definition, incompatibilities
from evalglass_tui.formats.ontave.evaluation import Citation, Extraction, Trace
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.files import CheckedFile
from evalglass_tui.formats.ontave.matching import flat_metrics, metrics_from_stored_counts
from evalglass_tui.formats.ontave.rescoring import Rescoring
from evalglass_tui.formats.ontave.suite import ExtractTask, ReadTask
from evalglass_tui.formats.ontave.trial import Side
from evalglass_tui.formats.ontave.values import NOT_TYPES, equal_values, fits_type, value_words
from evalglass_tui.model.checks import Check, CheckStatus
from evalglass_tui.stats.claims import comparison_check

_NOT_AVAILABLE = {"error": "CONTRACT_NOT_AVAILABLE"}


class _Fault(NamedTuple):
    """Something that makes an extraction invalid."""

    message: str
    is_certain: bool = True
    """Whether Ontave is known to refuse it. If not, the claim is unconfirmed rather than contradicted."""


@dataclass(frozen=True)
class SideVerifier:
    """Verifies one side of one task.

    There is a method for each kind of task. It adds to `checks`, and returns the side with what was recomputed.
    """

    task_id: str
    side: Side
    definition: CheckedFile[Definition]
    checks: list[Check]

    def _record(self, check: Check) -> None:
        """Adds a check, marked with this side and this task."""
        self.checks.append(replace(check, message=f"{self.side.name}: {check.message}", metric=self.task_id))

    def _add_check(self, check: str, status: CheckStatus, message: str) -> None:
        self._record(Check(check, status, message))

    def _check_outcome(self, passes: bool, grounds: str, is_certain: bool = True) -> int | None:
        """Checks the stored outcome against `passes`. Returns the recomputed outcome, or None if it is not certain."""
        if self.side.stored is not None:
            stored = {"outcome": self.side.stored}
            recomputed = {"outcome": int(passes)}
            check = comparison_check("outcome", None, stored, recomputed, f"{int(passes)}, since {grounds}")
            if check.status != "ok":
                check = replace(check, message=f"{check.message}, since {grounds}")
            self._record(check)
        return int(passes) if is_certain else None

    def contract(self, contract: CheckedFile[Definition]) -> Side:
        if self.side.stored is None:
            return self.side
        definition = self.definition.content
        faults = tuple(incompatibilities(contract.content, definition)) if contract.content and definition else ()
        if doubt := contract.doubt or self.definition.doubt:
            self._add_check("outcome", "unconfirmed", f"compatibility is unknown: {doubt}")
            return replace(self.side, faults=faults)
        recomputed = self._check_outcome(not faults, faults[0] if faults else "the contract is compatible")
        return replace(self.side, recomputed=recomputed, faults=faults)

    def read(self, trace: Trace, task: ReadTask | None) -> Side:
        if task is None:
            self._check_outcome(bool(trace.passed), "its trace says so")
            return self.side
        passes = identical(trace.output, task.expected_output)
        grounds = f"the output {'equals' if passes else 'differs from'} the expected one"
        self._record(comparison_check("read", None, {"passed": trace.passed}, {"passed": passes}, grounds))
        definition = self.definition.content
        refused = identical(trace.output, _NOT_AVAILABLE)
        faults = tuple(incompatibilities(task.definition, definition)) if definition else ()
        if self.definition.doubt:
            self._add_check(
                "read", "unconfirmed", f"whether the contract was available is unknown: {self.definition.doubt}"
            )
        elif faults and not refused:
            self._add_check("read", "contradicted", f"it gave an answer, although {faults[0]}")
        elif refused and not faults:
            self._add_check(
                "read", "unconfirmed", "it says that the contract is not available, although it is compatible"
            )
        return replace(self.side, recomputed=self._check_outcome(passes, grounds), faults=faults)

    def extraction(self, trace: Trace, task: ExtractTask | None, evidence: CheckedFile[Evidence]) -> Side:
        if trace.status != "complete":
            return replace(self.side, recomputed=self._check_outcome(False, "its call failed"))
        implied = metrics_from_stored_counts(trace)
        try:
            output = validate(Extraction, trace.output, Path("output"))
            if implied is None:
                raise InputError(Path("metrics"), "missing, or not counts of correct, proposed and expected")
        except InputError as error:
            self._add_check("extraction", "contradicted", f"its trace is marked complete, but its {error}")
            return self.side
        faults = self._check_validity(output, evidence)
        lists = {}
        if task:
            lists = Rescoring(task, output, self.definition, evidence).lists()
            # Where a list cannot be matched with certainty, its stored number correct is trusted, and nothing else.
            claimed = {name: counts["correct"] for name, counts in implied.items()}
            implied = {
                name: matched.metrics_with(claimed.get(name) if matched.doubt else None)
                for name, matched in lists.items()
            }
            for name in _non_text_fields_with_equivalents(task, self.definition.content):
                message = f"{name} lists equivalentValues but is not text; they are ignored"
                self._add_check("extraction", "unconfirmed", message)
        passes = all(counts.get("passed") for counts in implied.values())
        if task:
            doubt = next((matched.doubt for matched in lists.values() if matched.doubt), "")
        else:
            doubt = "the suite is not at hand"
        stored = flat_metrics(trace.metrics, trace.metrics.get("passed"))
        check = comparison_check(
            "rescoring", None, stored, flat_metrics(implied, passes), "every list scores as stored"
        )
        if doubt and check.status == "ok":
            check = Check("rescoring", "unconfirmed", f"the counts add up, but cannot be matched again: {doubt}")
        self._record(check)
        grounds = "every list matches" if passes else "a list does not match"
        recomputed = self._check_outcome(passes, grounds, is_certain=not doubt)
        return replace(self.side, recomputed=recomputed, lists=lists, faults=faults)

    def _check_validity(self, output: Extraction, evidence: CheckedFile[Evidence]) -> tuple[str, ...]:
        """Checks an extraction against the definition and the evidence, and returns the message of each fault."""
        definition = self.definition.content
        text = evidence.content
        misfits = list(_definition_faults(output, definition)) if definition and not self.definition.doubt else []
        misquotes = list(_quote_faults(output, text, definition)) if text and not evidence.doubt else []
        self._check_faults(
            "extraction", misfits, self.definition.doubt, "every concept, field and value fits its definition"
        )
        self._check_faults("quotes", misquotes, evidence.doubt, "every quote has one place in the evidence")
        return tuple(fault.message for fault in (*misfits, *misquotes))

    def _check_faults(self, check: str, faults: Sequence[_Fault], doubt: str, holds: str) -> None:
        """Adds one check that sums up some faults. `holds` is its message if there is no fault and no doubt."""
        if doubt:
            self._add_check(check, "unconfirmed", f"cannot be checked: {doubt}")
        elif faults:
            first = min(faults, key=lambda fault: not fault.is_certain)
            more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
            self._add_check(check, "contradicted" if first.is_certain else "unconfirmed", first.message + more)
        else:
            self._add_check(check, "ok", holds)


def _definition_faults(output: Extraction, definition: Definition) -> Iterator[_Fault]:
    """Yields each way in which an extraction does not fit a definition."""
    mentions = Counter(entity.mention_id for entity in output.entities)
    concept_of = {entity.mention_id: entity.concept_id for entity in output.entities}
    for entity in output.entities:
        if ("concept", entity.concept_id) not in definition.parts:
            yield _Fault(f"concept {entity.concept_id} is not defined on this side")
            continue
        for name, proposed in entity.fields.items():
            field = definition.field(entity.concept_id, name)
            field_name = f"{entity.concept_id}.{name}"
            if field is None:
                yield _Fault(f"field {field_name} is not defined on this side")
            elif field.type in NOT_TYPES:
                yield _Fault(f"{field_name} is of a type that Ontave does not have, {field.type}")
            elif (fits := fits_type(field, proposed.value)) is None:
                yield _Fault(f"{field_name} is of a type that is not known here, {field.type}", is_certain=False)
            elif not fits:
                yield _Fault(
                    f"{field_name} holds {value_words(proposed.value)}, which does not fit its type, {field.type}"
                )
    for relationship in output.relationships:
        if ("relation", relationship.relation_id) not in definition.parts:
            yield _Fault(f"relation {relationship.relation_id} is not defined on this side")
        if not mentions[relationship.source] == mentions[relationship.target] == 1:
            yield _Fault(f"an end of {relationship.relation_id} does not name exactly one entity", is_certain=False)
        elif relation := definition.parts.get(("relation", relationship.relation_id)):
            for end in ("source", "target"):
                if (concept := concept_of[getattr(relationship, end)]) != relation[end]:
                    yield _Fault(
                        f"the {end} of {relationship.relation_id} has the type {concept}, and must have {relation[end]}"
                    )


def _quote_faults(output: Extraction, evidence: Evidence, definition: Definition | None) -> Iterator[_Fault]:
    """Yields each quote that Ontave would refuse, and each value that differs from the one at its path."""
    cited: list[Citation] = [proposed for entity in output.entities for proposed in entity.fields.values()]
    for citation in (*cited, *output.relationships, *output.observations):
        if fault := evidence.fault_of(citation):
            yield _Fault(f"the quote {value_words(citation.quote)} {fault}")
    for entity in output.entities:
        for identifier in entity.identifiers:
            quote = identifier.get("quote")
            if isinstance(quote, str) and (fault := evidence.find(quote, 0).fault):
                yield _Fault(f"the quote {value_words(quote)} of an identifier {fault}")
        for name, proposed in entity.fields.items():
            field = definition.field(entity.concept_id, name) if definition else None
            in_evidence = evidence.value_at(proposed.path)
            if in_evidence and not equal_values(field.type if field else "", proposed.value, in_evidence.value):
                holds = f"{entity.concept_id}.{name} holds {value_words(proposed.value)}"
                message = f"{holds}, but the value at {proposed.path} is {value_words(in_evidence.value)}"
                yield _Fault(message, is_certain=field is not None)


def _non_text_fields_with_equivalents(task: ExtractTask, definition: Definition | None) -> Iterator[str]:
    """Yields the names of the expected fields that list equivalent values although they are not text."""
    for expected in task.expected:
        field = definition.field(expected.concept_id, expected.field_id) if definition else None
        if expected.equivalent_values and field and field.type != "text":
            yield f"{expected.concept_id}.{expected.field_id}"
