"""What a report must satisfy on its own terms, and against its suite's list of tasks."""

from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.ontave.evaluation import SIDES, Evaluation, Report
from evalglass_tui.formats.ontave.suite import Suite
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import comparison


def check_result(evaluation: Evaluation) -> Check:
    report = evaluation.report
    gained = any((outcome.parent, outcome.candidate) == (0, 1) for outcome in report.outcomes)
    passed = report.failure is None and gained and all(outcome.candidate for outcome in report.outcomes)
    stored: dict[str, Any] = {"passed": evaluation.passed, "status": report.status}
    recomputed: dict[str, Any] = {"passed": passed, "status": "failed" if report.failure else "complete"}
    for outcome in report.outcomes:
        if outcome.passed != bool(outcome.candidate):
            stored[f"{outcome.task_id} passed"], recomputed[f"{outcome.task_id} passed"] = (
                outcome.passed,
                not outcome.passed,
            )
    return comparison("result", None, stored, recomputed, f"{'pass' if passed else 'fail'} follows from the outcomes")


def check_structure(report: Report, suite: Suite | None) -> Iterator[Check]:
    """After a failure, what is stored is only the start of what the suite asks for."""
    ids, traced = (
        [outcome.task_id for outcome in report.outcomes],
        {trace.task_id: trace.kind for trace in report.traces},
    )
    due = [task.id for task in suite.tasks] if suite else list(dict.fromkeys([*ids, *traced]))
    kinds = {task.id: task.kind for task in suite.tasks if task.kind != "contract"} if suite else traced
    finished = due[: len(ids)] if report.failure else due

    def traces_of(names: list[str]) -> list[str]:
        return [f"{name} {side} {kinds[name]}" for name in names if name in kinds for side in SIDES]

    traces, owed = [f"{trace.task_id} {trace.side} {trace.kind}" for trace in report.traces], traces_of(finished)
    owed += traces_of(due[len(finished) :][:1])[: max(0, len(traces) - len(owed))]
    stored: dict[str, Any] = {"outcomes": ids, "traces": traces}
    recomputed: dict[str, Any] = {"outcomes": finished, "traces": owed}
    if suite and not (report.failure and len(report.evidence_hashes) < len(suite.extractions)):
        stored["evidence digests"], recomputed["evidence digests"] = len(report.evidence_hashes), len(suite.extractions)
    yield comparison("tasks", None, stored, recomputed, "each task that ran has its outcome and traces, in order")

    made = len(report.attempts)
    attempts = {"inferenceAttempts": report.inference_attempts}, {"inferenceAttempts": made}
    yield comparison("attempts", None, *attempts, "there is one extract trace for each")
    if suite and made > suite.max_calls:
        yield Check("attempts", "contradicted", f"{made} were made, over maxCalls", None, made, suite.max_calls)
    elif suite and (report.calls or 0) > suite.max_calls:
        yield Check("attempts", "unconfirmed", "calls is over maxCalls", None, report.calls, suite.max_calls)
