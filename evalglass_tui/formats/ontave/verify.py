"""Loading a trial, and checking every claim in its report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from evalglass_tui import progress
from evalglass_tui.files.reading import read_json, validate
from evalglass_tui.files.score_columns import score_table
from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.formats.ontave.evaluation import RULES, SIDES, Evaluation, Report, SideName, Trace
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.files import CheckedFile, TrialFiles, digest_check
from evalglass_tui.formats.ontave.suite import ContractTask, ExtractTask, ReadTask, Suite, Task
from evalglass_tui.formats.ontave.task_checks import SideVerifier
from evalglass_tui.formats.ontave.trial import METRIC, Side, TaskResult, Trial
from evalglass_tui.model.checks import Check
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Fingerprint
from evalglass_tui.stats.claims import comparison_check
from evalglass_tui.stats.estimates import aggregate


def open_trial(ref: RunRef) -> Trial:
    """Reads and verifies a trial. Raises InputError if evaluation.json is unreadable."""
    data = read_json(ref.path)
    evaluation = validate(Evaluation, data, ref.path)
    report = evaluation.report
    checks = [
        digest_check("report", None, evaluation.hash, data["report"], "the report"),
        _check_result(evaluation),
    ]
    files = TrialFiles(ref.path.parent, report, checks)
    suite, raw_suite = files.suite()
    definitions = {side: files.definition(side) for side in SIDES}
    if doubt := files.check_extension(definitions["parent"], definitions["candidate"]):
        definitions["candidate"] = CheckedFile(None, doubt)
    if report.evaluator_version == RULES:
        checks += _check_structure(report, suite.content)
    else:
        # Another version may allow suites that this schema refuses. The list is edited in place, as `files` shares it.
        checks[:] = [check for check in checks if check.check != "suite_schema"]
        message = f"the rules of {report.evaluator_version} are not known here, only those of {RULES}"
        checks.append(Check("rescoring", "unconfirmed", message))
    tasks: dict[str, Task | None] = {task.id: task for task in suite.content.tasks} if suite.content else {}
    reported_ids = [outcome.task_id for outcome in report.outcomes] + [trace.task_id for trace in report.traces]
    tasks |= {name: None for name in reported_ids if name not in tasks}
    verifier = _TaskVerifier(files, suite, definitions)
    results = tuple(verifier.verify(name, task) for name, task in tasks.items())
    scores = score_table([task.as_score() for task in results], ref.path)
    cause = _failure_cause(report, results)
    outcomes = scores.value[scores.counting_rows(METRIC)]
    # No interval: a suite is picked on purpose, and is no sample of anything.
    measured = Measurement(aggregate(outcomes, "mean"), len(outcomes), len(results))
    return Trial(
        ref=ref,
        run_id=ref.name,
        identity=evaluation.hash,
        scores=scores,
        metrics={METRIC: Metric(name=METRIC, measured=measured, direction="higher_is_better", is_binary=True)},
        checks=tuple(checks),
        verdict="pass" if evaluation.passed else "fail",
        recomputed_verdict="fail" if cause else "pass",
        verdict_label="aborted" if cause == "aborted" else "",
        fingerprints={"suite": Fingerprint(report.suite_hash, "the tasks and what they expect")},
        facts=(Fact("Ontave trial", "muted"), Fact(f"suite {report.suite_hash[:8]}", "muted")),
        subtitle=suite.content.name if suite.content else "",
        size_unit="task",
        evaluation=evaluation,
        suite=suite.content,
        raw_suite=raw_suite,
        definitions=definitions,
        tasks=results,
        cause=cause,
    )


def _failure_cause(report: Report, tasks: Sequence[TaskResult]) -> str | None:
    """Returns why a trial does not pass, or None if it does."""
    if report.failure or report.status != "complete":
        return "aborted"
    if any(task.has_failed or task.mark == "not_run" for task in tasks):
        return "failed_task"
    return None if any(task.mark == "new_capability" for task in tasks) else "no_new_capability"


@dataclass(frozen=True)
class _TaskVerifier:
    """Verifies a trial's tasks, and adds the checks to those of `files`."""

    files: TrialFiles
    suite: CheckedFile[Suite]
    definitions: dict[SideName, CheckedFile[Definition]]

    def verify(self, name: str, task: Task | None) -> TaskResult:
        """Returns a task's result, with both sides checked. `task` is None if only the report names it."""
        progress.report("rescoring")
        report = self.files.report
        checks = self.files.checks
        outcome = next((outcome for outcome in report.outcomes if outcome.task_id == name), None)
        traces = {trace.side: trace for trace in report.traces if trace.task_id == name}
        # Only a contract task leaves no trace.
        kind = task.kind if task else next((trace.kind for trace in traces.values()), "contract")
        why_absent = self.suite.doubt or "the suite has no such task"
        contract: CheckedFile[Definition] = CheckedFile(None, why_absent)
        evidence: CheckedFile[Evidence] = CheckedFile(None, why_absent)
        if isinstance(task, ContractTask) and outcome:
            contract = self.files.contract(name, task.contract_id)
        if isinstance(task, ExtractTask) and traces:
            evidence = self._evidence(task)
        sides = []
        for side_name in SIDES:
            trace = traces.get(side_name)
            side = Side(side_name, getattr(outcome, side_name, None), trace)
            verifier = SideVerifier(name, side, self.definitions[side_name], checks)
            if trace:
                self._check_trace(trace, task)
            if report.evaluator_version != RULES:
                sides.append(side)
            elif kind == "contract":
                sides.append(verifier.contract(contract))
            elif trace and kind == "read":
                sides.append(verifier.read(trace, task if isinstance(task, ReadTask) else None))
            elif trace:
                sides.append(verifier.extraction(trace, task if isinstance(task, ExtractTask) else None, evidence))
            else:
                sides.append(side)
        return TaskResult(name, kind, task, (sides[0], sides[1]), evidence)

    def _evidence(self, task: ExtractTask) -> CheckedFile[Evidence]:
        """Returns a task's checked evidence. The report lists the digests in the order of the suite's extractions."""
        assert self.suite.content is not None
        hashes = self.files.report.evidence_hashes
        index = self.suite.content.extractions.index(task)
        stored = hashes[index] if index < len(hashes) else "none"
        return self.files.evidence(task.id, task.evidence_id, stored)

    def _check_trace(self, trace: Trace, task: Task | None) -> None:
        """Checks a trace's digests, and that the report records a failure if the call failed."""
        checks = self.files.checks
        name = trace.task_id
        report = self.files.report
        if trace.output_hash or (trace.kind, trace.status) == ("extract", "complete"):
            checks.append(digest_check("output", name, trace.output_hash, trace.output, f"{trace.side}: the output"))
        if isinstance(task, ReadTask):
            checks.append(digest_check("fixture", name, trace.fixture_hash, task.records, f"{trace.side}: the fixture"))
        if trace.status != "complete" and report.failure is None:
            message = f"{trace.side}: its call failed, yet the report records no failure"
            checks.append(Check("tasks", "unconfirmed", message, name))


def _check_result(evaluation: Evaluation) -> Check:
    """Returns a check that the stored result and status follow from the stored outcomes."""
    report = evaluation.report
    gained = any((outcome.parent, outcome.candidate) == (0, 1) for outcome in report.outcomes)
    passed = report.failure is None and gained and all(outcome.candidate for outcome in report.outcomes)
    stored: dict[str, Any] = {"passed": evaluation.passed, "status": report.status}
    recomputed: dict[str, Any] = {"passed": passed, "status": "failed" if report.failure else "complete"}
    for outcome in report.outcomes:
        if outcome.passed != bool(outcome.candidate):
            key = f"{outcome.task_id} passed"
            stored[key] = outcome.passed
            recomputed[key] = not outcome.passed
    return comparison_check(
        "result", None, stored, recomputed, f"{'pass' if passed else 'fail'} follows from the outcomes"
    )


def _check_structure(report: Report, suite: Suite | None) -> Iterator[Check]:
    """Yields checks that the report has the outcomes, traces and number of calls that the suite asks for.

    An aborted trial stores only the start of that. Without the suite, the report is checked against itself.
    """
    outcome_ids = [outcome.task_id for outcome in report.outcomes]
    traced_kinds: dict[str, str]
    if suite:
        task_ids = [task.id for task in suite.tasks]
        traced_kinds = {task.id: task.kind for task in suite.tasks if task.kind != "contract"}
    else:
        traced_kinds = {trace.task_id: trace.kind for trace in report.traces}
        task_ids = list(dict.fromkeys([*outcome_ids, *traced_kinds]))
    finished = task_ids[: len(outcome_ids)] if report.failure else task_ids

    def traces_of(names: list[str]) -> list[str]:
        return [f"{name} {side} {traced_kinds[name]}" for name in names if name in traced_kinds for side in SIDES]

    traces = [f"{trace.task_id} {trace.side} {trace.kind}" for trace in report.traces]
    expected_traces = traces_of(finished)
    # The task in which the trial was aborted has no outcome, but may have left its first traces.
    interrupted = task_ids[len(finished) : len(finished) + 1]
    surplus = max(0, len(traces) - len(expected_traces))
    expected_traces += traces_of(interrupted)[:surplus]
    stored: dict[str, Any] = {"outcomes": outcome_ids, "traces": traces}
    recomputed: dict[str, Any] = {"outcomes": finished, "traces": expected_traces}
    if suite and not (report.failure and len(report.evidence_hashes) < len(suite.extractions)):
        stored["evidence digests"] = len(report.evidence_hashes)
        recomputed["evidence digests"] = len(suite.extractions)
    yield comparison_check("tasks", None, stored, recomputed, "each task that ran has its outcome and traces, in order")

    calls = len(report.attempts)
    stored = {"inferenceAttempts": report.inference_attempts}
    recomputed = {"inferenceAttempts": calls}
    yield comparison_check("attempts", None, stored, recomputed, "there is one extract trace for each")
    if suite and calls > suite.max_calls:
        yield Check("attempts", "contradicted", f"{calls} were made, over maxCalls", None, calls, suite.max_calls)
    elif suite and (report.calls or 0) > suite.max_calls:
        yield Check("attempts", "unconfirmed", "calls is over maxCalls", None, report.calls, suite.max_calls)
