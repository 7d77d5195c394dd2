"""A trial as a run: each task is an example, and its one score is whether the candidate passes it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.formats.ontave.evaluation import Evaluation, Report, SideName, Trace
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.files import CheckedFile
from evalglass_tui.formats.ontave.matching import MatchedList
from evalglass_tui.formats.ontave.suite import ContractTask, ExtractTask, ReadTask, Suite, Task
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.checks import Check
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import RunInputs, Scorer
from evalglass_tui.model.run import Run

METRIC = "candidate_passes"
_MARKS = {(0, 1): "new_capability", (1, 1): "kept", (1, 0): "regressed", (0, 0): "still_failing"}
"""A task's mark, by the outcomes of the parent and the candidate."""


@dataclass(frozen=True)
class Side:
    """How the parent or the candidate did on one task."""

    name: SideName
    stored: int | None
    """The outcome in the report: 1 for a pass, 0 for a failure, or None if the task has no outcome."""
    trace: Trace | None
    recomputed: int | None = None
    """The outcome as it was worked out here, or None if it could not be."""
    lists: dict[str, MatchedList] = field(default_factory=dict)
    """An extraction's lists, each matched against what was expected."""
    faults: tuple[str, ...] = ()
    """Why a contract is incompatible, or an output invalid."""

    @property
    def outcome(self) -> int | None:
        """The recomputed outcome, or failing that the stored one. None if the report has no outcome."""
        if self.stored is None or self.recomputed is None:
            return self.stored
        return self.recomputed

    @property
    def error(self) -> str:
        """The message of the error in its trace, or "" if there is none."""
        error = self.trace.error if self.trace else None
        if error is None:
            return ""
        message = error.get("message", error) if isinstance(error, dict) else error
        return as_text(message)


@dataclass(frozen=True, eq=False)
class TaskResult:
    """One task, and how each side did on it."""

    id: str
    kind: str
    task: Task | None
    """The task as the suite has it, or None if the suite is unusable or lacks it."""
    sides: tuple[Side, Side]
    """The parent, then the candidate."""
    evidence: CheckedFile[Evidence] = field(default_factory=lambda: CheckedFile(None))

    @property
    def mark(self) -> str:
        """How the outcome moved from parent to candidate, such as "regressed" or "not_run"."""
        before, after = (side.outcome for side in self.sides)
        return "not_run" if before is None or after is None else _MARKS[before, after]

    @property
    def has_failed(self) -> bool:
        """Whether the candidate failed the task."""
        return self.sides[1].outcome == 0

    @property
    def fault(self) -> str:
        """What is wrong with the candidate, or the error of either side's call. Empty if nothing is known to be."""
        parent, candidate = self.sides
        if error := candidate.error or parent.error:
            return error
        wrong = [match for matched in candidate.lists.values() for match in matched.matches if match.state != "matched"]
        if wrong and (first := wrong[0].expected or wrong[0].proposed):
            states = Counter(match.state for match in wrong)
            counts = ", ".join(f"{count} {state}" for state, count in states.items())
            return f"{counts}; {first.subject}: {wrong[0].reason}"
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
        """Returns the task as an example, with the candidate's output.

        An extraction has no reference, since what is expected has a different shape from the output.
        """
        task = self.task
        parent, candidate = self.sides
        task_input: Any = None
        reference = None
        if isinstance(task, ReadTask):
            task_input = task.query
            reference = task.expected_output
        elif isinstance(task, ContractTask):
            task_input = f"contract {task.contract_id}"
        elif self.evidence.content and not self.evidence.doubt:
            task_input = self.evidence.content.payload
        parent_result = None if parent.outcome is None else ("fail", "pass")[parent.outcome]
        metadata = {"kind": self.kind, "parent": parent_result}
        output = candidate.trace.output if candidate.trace else None
        why = "A contract task has no output." if self.kind == "contract" else "None was recorded."
        return Example(self.id, task_input, output, reference, metadata=metadata, why_no_output=why)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(Run):
    evaluation: Evaluation
    suite: Suite | None
    raw_suite: Any
    """The JSON of suite.json as it was parsed, or None unless it is the suite that ran."""
    definitions: dict[SideName, CheckedFile[Definition]]
    tasks: tuple[TaskResult, ...]
    cause: str | None
    """Why the trial does not pass, going by what was recomputed. None if it passes."""

    @property
    def report(self) -> Report:
        return self.evaluation.report

    @property
    def call_milliseconds(self) -> float | None:
        """The time spent in model calls, or None if the duration of any call is unknown."""
        durations = [trace.duration_ms for trace in self.report.attempts]
        return None if None in durations else sum(filter(None, durations))

    @property
    def verification_keys(self) -> dict[str, Any]:
        return {"suite": self.report.suite_hash}

    def doubts_about(self, task: TaskResult) -> list[Check]:
        """Returns a task's checks that are unconfirmed or contradicted."""
        return [check for check in self.checks if check.status != "ok" and check.metric == task.id]

    def inputs(self) -> RunInputs:
        """Returns what the trial was made from. It holds its suite, so each task stands for its own digest."""
        tasks = {result.id: repr(result.task) for result in self.tasks if result.task}
        evaluator = Scorer(str(self.report.evaluator_version), [METRIC])
        has_evidence = any(isinstance(result.task, ExtractTask) for result in self.tasks)
        unchecked = ["changes to the evidence that an extraction reads: a suite only names it"] if has_evidence else []
        return RunInputs.held_by_the_run(
            self.metrics, examples=tasks, scorers={"the evaluator": evaluator}, unchecked=unchecked
        )

    def summary(self) -> "Trial":
        """Returns the whole trial, since it is small and lists of runs show its tasks."""
        return self
