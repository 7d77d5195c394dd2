"""A trial with everything that was recomputed about it. Screens and commands show only this."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evalglass_tui.model.checks import Check, Status, overall
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.definition import Definition
from evalglass_tui.ontave.evaluation import Evaluation, Report, SideName, Trace
from evalglass_tui.ontave.evidence import Evidence
from evalglass_tui.ontave.files import CheckedFile
from evalglass_tui.ontave.matching import MatchedList
from evalglass_tui.ontave.suite import Suite, Task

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


@dataclass(frozen=True, eq=False)
class Trial:
    ref: RunRef
    evaluation: Evaluation
    suite: Suite | None
    frozen_suite: Any
    """As it was parsed, if it is the one that ran."""
    definitions: dict[SideName, CheckedFile[Definition]]
    tasks: tuple[TaskResult, ...]
    checks: tuple[Check, ...]

    @cached_property
    def status(self) -> Status:
        return overall(self.checks)

    @property
    def trusted(self) -> bool:
        return self.status != "contradicted"

    @property
    def report(self) -> Report:
        return self.evaluation.report

    @property
    def name(self) -> str:
        return self.ref.name

    @property
    def verdict(self) -> str:
        """As recorded."""
        return "pass" if self.evaluation.passed else "fail"

    @property
    def cause(self) -> str | None:
        """Why it does not pass, going by what was recomputed."""
        if self.report.failure or self.report.status != "complete":
            return "aborted"
        if any(task.has_failed or task.mark == "not_run" for task in self.tasks):
            return "failed_task"
        return None if any(task.mark == "new_capability" for task in self.tasks) else "no_new_capability"

    @property
    def recomputed_verdict(self) -> str:
        return "fail" if self.cause else "pass"

    @property
    def milliseconds(self) -> float | None:
        """Spent in model calls. None if that of one is unknown."""
        spent = [trace.duration_ms for trace in self.report.attempts]
        return None if None in spent else sum(filter(None, spent))

    def doubts(self, task: TaskResult) -> list[Check]:
        return [check for check in self.checks if check.status != "ok" and check.metric == task.id]
