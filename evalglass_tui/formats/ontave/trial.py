"""A trial as a run: each task is an example, and its one score is whether the candidate passes it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.formats.ontave.evaluation import Evaluation, Report, SideName, Trace
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.files import CheckedFile
from evalglass_tui.formats.ontave.matching import MatchedList
from evalglass_tui.formats.ontave.suite import ContractTask, ReadTask, Suite, Task
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.checks import Check
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import RunInputs, Scorer
from evalglass_tui.model.run import Run

METRIC = "candidate_passes"
_MARKS = {(0, 1): "new_capability", (1, 1): "kept", (1, 0): "regressed", (0, 0): "still_failing"}


@dataclass(frozen=True)
class Side:
    name: SideName
    stored: int | None
    """None if the task has no outcome."""
    trace: Trace | None
    recomputed: int | None = None
    lists: dict[str, MatchedList] = field(default_factory=dict)
    faults: tuple[str, ...] = ()
    """Why a contract is incompatible, or an output invalid."""

    @property
    def outcome(self) -> int | None:
        return self.stored if self.stored is None or self.recomputed is None else self.recomputed

    @property
    def error(self) -> str:
        error = self.trace.error if self.trace else None
        return "" if error is None else as_text(error.get("message", error) if isinstance(error, dict) else error)


@dataclass(frozen=True, eq=False)
class TaskResult:
    id: str
    kind: str
    task: Task | None
    sides: tuple[Side, Side]
    evidence: CheckedFile[Evidence] = field(default_factory=lambda: CheckedFile(None))

    @property
    def mark(self) -> str:
        before, after = (side.outcome for side in self.sides)
        return "not_run" if before is None or after is None else _MARKS[before, after]

    @property
    def has_failed(self) -> bool:
        return self.sides[1].outcome == 0

    @property
    def fault(self) -> str:
        """What is wrong with the candidate."""
        parent, candidate = self.sides
        if error := candidate.error or parent.error:
            return error
        wrong = [match for own in candidate.lists.values() for match in own.matches if match.state != "matched"]
        if wrong and (first := wrong[0].expected or wrong[0].proposed):
            counts = ", ".join(f"{count} {state}" for state, count in Counter(match.state for match in wrong).items())
            return f"{counts}; {first.about}: {wrong[0].reason}"
        if candidate.faults:
            return candidate.faults[0]
        return "its output is not the expected one" if self.kind == "read" and self.has_failed else ""

    def as_score(self) -> dict[str, Any]:
        value = self.sides[1].outcome
        status, validity = ("skipped", "not_measured") if value is None else ("scored", "valid")
        score = {"metric": METRIC, "example_id": self.id, "value": value, "status": status, "validity": validity}
        failure = {"code": self.mark, "severity": "error", "message": self.fault}
        return score | {"diagnostics": [failure]} if self.has_failed else score

    def as_example(self) -> Example:
        """An extraction has no reference, since what is expected has another shape than the output."""
        task, (parent, candidate) = self.task, self.sides
        given: Any = None
        reference = None
        if isinstance(task, ReadTask):
            given = task.query
            reference = task.expected_output
        elif isinstance(task, ContractTask):
            given = f"contract {task.contract_id}"
        elif self.evidence.content and not self.evidence.doubt:
            given = self.evidence.content.payload
        metadata = {"kind": self.kind, "parent": None if parent.outcome is None else ("fail", "pass")[parent.outcome]}
        output = candidate.trace.output if candidate.trace else None
        why = "A contract task has no output." if self.kind == "contract" else "None was recorded."
        return Example(self.id, given, output, reference, metadata=metadata, why_no_output=why)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(Run):
    evaluation: Evaluation
    suite: Suite | None
    frozen_suite: Any
    """As it was parsed, if it is the one that ran."""
    definitions: dict[SideName, CheckedFile[Definition]]
    tasks: tuple[TaskResult, ...]
    cause: str | None
    """Why it does not pass, going by what was recomputed."""

    @property
    def report(self) -> Report:
        return self.evaluation.report

    @property
    def milliseconds(self) -> float | None:
        """Spent in model calls. None if that of one is unknown."""
        spent = [trace.duration_ms for trace in self.report.attempts]
        return None if None in spent else sum(filter(None, spent))

    @property
    def verification_keys(self) -> dict[str, Any]:
        return {"suite": self.report.suite_hash}

    def doubts_about(self, task: TaskResult) -> list[Check]:
        return [check for check in self.checks if check.status != "ok" and check.metric == task.id]

    def inputs(self) -> RunInputs:
        """Returns what the trial was made from. It holds its suite, so each task stands for its own digest."""
        tasks = {result.id: repr(result.task) for result in self.tasks if result.task}
        evaluator = Scorer(str(self.report.evaluator_version), [METRIC])
        return RunInputs.held_by_the_run(self.metrics, examples=tasks, scorers={"the evaluator": evaluator})

    def summary(self) -> "Trial":
        """A trial is small, and lists show its tasks."""
        return self
