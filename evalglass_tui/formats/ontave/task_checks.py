"""Each side of each task, judged again."""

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
from evalglass_tui.formats.ontave.matching import flat_metrics, metrics_by_their_own_counts
from evalglass_tui.formats.ontave.rescoring import Rescoring
from evalglass_tui.formats.ontave.suite import ExtractTask, ReadTask
from evalglass_tui.formats.ontave.trial import Side
from evalglass_tui.formats.ontave.values import NOT_TYPES, equal, fits, value_words
from evalglass_tui.model.checks import Check, CheckStatus
from evalglass_tui.stats.claims import comparison

NOT_AVAILABLE = {"error": "CONTRACT_NOT_AVAILABLE"}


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
            field = definition.field(entity.concept_id, name)
            about = f"{entity.concept_id}.{name}"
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


@dataclass(frozen=True)
class SideVerifier:
    """Its methods add their checks, and return the side with what they found."""

    task_id: str
    side: Side
    definition: CheckedFile[Definition]
    checks: list[Check]

    def _add(self, check: Check) -> None:
        self.checks.append(replace(check, message=f"{self.side.name}: {check.message}", metric=self.task_id))

    def _say(self, check: str, status: CheckStatus, message: str) -> None:
        self._add(Check(check, status, message))

    def _outcome(self, passes: bool, grounds: str, sure: bool = True) -> int | None:
        if self.side.stored is not None:
            pair = {"outcome": self.side.stored}, {"outcome": int(passes)}
            check = comparison("outcome", None, *pair, f"{int(passes)}, since {grounds}")
            self._add(check if check.status == "ok" else replace(check, message=f"{check.message}, since {grounds}"))
        return int(passes) if sure else None

    def contract(self, contract: CheckedFile[Definition]) -> Side:
        if self.side.stored is None:
            return self.side
        both = contract.content, self.definition.content
        faults = tuple(incompatibilities(both[0], both[1])) if both[0] and both[1] else ()
        if doubt := contract.doubt or self.definition.doubt:
            self._say("outcome", "unconfirmed", f"compatibility is unknown: {doubt}")
            return replace(self.side, faults=faults)
        recomputed = self._outcome(not faults, faults[0] if faults else "the contract is compatible")
        return replace(self.side, recomputed=recomputed, faults=faults)

    def read(self, trace: Trace, task: ReadTask | None) -> Side:
        if task is None:
            self._outcome(bool(trace.passed), "its trace says so")
            return self.side
        passes = identical(trace.output, task.expected_output)
        grounds = f"the output {'equals' if passes else 'differs from'} the expected one"
        self._add(comparison("read", None, {"passed": trace.passed}, {"passed": passes}, grounds))
        definition = self.definition.content
        refused = identical(trace.output, NOT_AVAILABLE)
        faults = tuple(incompatibilities(task.definition, definition)) if definition else ()
        if self.definition.doubt:
            self._say("read", "unconfirmed", f"whether the contract was available is unknown: {self.definition.doubt}")
        elif faults and not refused:
            self._say("read", "contradicted", f"it gave an answer, although {faults[0]}")
        elif refused and not faults:
            self._say("read", "unconfirmed", "it says that the contract is not available, although it is compatible")
        return replace(self.side, recomputed=self._outcome(passes, grounds), faults=faults)

    def extraction(self, trace: Trace, task: ExtractTask | None, evidence: CheckedFile[Evidence]) -> Side:
        if trace.status != "complete":
            return replace(self.side, recomputed=self._outcome(False, "its call failed"))
        implied = metrics_by_their_own_counts(trace)
        try:
            output = validate(Extraction, trace.output, Path("output"))
            if implied is None:
                raise InputError(Path("metrics"), "missing, or not counts of correct, proposed and expected")
        except InputError as error:
            self._say("extraction", "contradicted", f"its trace is marked complete, but its {error}")
            return self.side
        faults = self._check_validity(output, evidence)
        lists = {}
        if task:
            lists = Rescoring(task, output, self.definition, evidence).lists()
            # Of a list that cannot be matched here, only the number correct is taken on trust.
            claimed = {name: counts["correct"] for name, counts in implied.items()}
            implied = {name: own.metrics_with(claimed.get(name) if own.doubt else None) for name, own in lists.items()}
            for name in equivalents_outside_text(task, self.definition.content):
                self._say(
                    "extraction", "unconfirmed", f"{name} lists equivalentValues but is not text; they are ignored"
                )
        passes = all(counts.get("passed") for counts in implied.values())
        doubt = next((own.doubt for own in lists.values() if own.doubt), "" if task else "the suite is not at hand")
        stored = flat_metrics(trace.metrics, trace.metrics.get("passed"))
        check = comparison("rescoring", None, stored, flat_metrics(implied, passes), "every list scores as stored")
        if doubt and check.status == "ok":
            check = Check("rescoring", "unconfirmed", f"the counts add up, but cannot be matched again: {doubt}")
        self._add(check)
        recomputed = self._outcome(passes, "every list matches" if passes else "a list does not match", sure=not doubt)
        return replace(self.side, recomputed=recomputed, lists=lists, faults=faults)

    def _check_validity(self, output: Extraction, evidence: CheckedFile[Evidence]) -> tuple[str, ...]:
        definition = self.definition.content
        text = evidence.content
        misfits = list(definition_faults(output, definition)) if definition and not self.definition.doubt else []
        misquotes = list(quote_faults(output, text, definition)) if text and not evidence.doubt else []
        self._report("extraction", misfits, self.definition.doubt, "every concept, field and value fits its definition")
        self._report("quotes", misquotes, evidence.doubt, "every quote has one place in the evidence")
        return tuple(fault.message for fault in (*misfits, *misquotes))

    def _report(self, check: str, faults: Sequence[Fault], doubt: str, holds: str) -> None:
        if doubt:
            self._say(check, "unconfirmed", f"cannot be checked: {doubt}")
        elif faults:
            first = min(faults, key=lambda fault: not fault.sure)
            more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
            self._say(check, "contradicted" if first.sure else "unconfirmed", first.message + more)
        else:
            self._say(check, "ok", holds)
