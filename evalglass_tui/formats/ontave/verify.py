"""Opens a trial and puts every claim in it to the test."""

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
from evalglass_tui.stats.claims import comparison
from evalglass_tui.stats.estimates import aggregate


def open_trial(ref: RunRef) -> Trial:
    """Raises InputError if evaluation.json is unreadable."""
    data = read_json(ref.path)
    evaluation = validate(Evaluation, data, ref.path)
    report = evaluation.report
    checks = [digest_check("report", None, evaluation.hash, data["report"], "the report"), check_result(evaluation)]
    files = TrialFiles(ref.path.parent, report, checks)
    suite, frozen = files.suite()
    definitions = {side: files.definition(side) for side in SIDES}
    if report.evaluator_version == RULES:
        checks += check_structure(report, suite.content)
    else:
        # Another version may allow other suites.
        checks[:] = [check for check in checks if check.check != "suite_schema"]
        message = f"the rules of {report.evaluator_version} are not known here, only those of {RULES}"
        checks.append(Check("rescoring", "unconfirmed", message))
    tasks: dict[str, Task | None] = {task.id: task for task in suite.content.tasks} if suite.content else {}
    named = [outcome.task_id for outcome in report.outcomes] + [trace.task_id for trace in report.traces]
    tasks |= {name: None for name in named if name not in tasks}
    judge = _TaskVerifier(files, suite, definitions)
    results = tuple(judge.task(name, task) for name, task in tasks.items())
    scores = score_table([task.as_score() for task in results], ref.path)
    cause = _cause(report, results)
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
        frozen_suite=frozen,
        definitions=definitions,
        tasks=results,
        cause=cause,
    )


def _cause(report: Report, tasks: Sequence[TaskResult]) -> str | None:
    if report.failure or report.status != "complete":
        return "aborted"
    if any(task.has_failed or task.mark == "not_run" for task in tasks):
        return "failed_task"
    return None if any(task.mark == "new_capability" for task in tasks) else "no_new_capability"


@dataclass(frozen=True)
class _TaskVerifier:
    files: TrialFiles
    suite: CheckedFile[Suite]
    definitions: dict[SideName, CheckedFile[Definition]]

    def task(self, name: str, task: Task | None) -> TaskResult:
        progress.report("rescoring")
        report = self.files.report
        checks = self.files.checks
        outcome = next((outcome for outcome in report.outcomes if outcome.task_id == name), None)
        traces = {trace.side: trace for trace in report.traces if trace.task_id == name}
        kind = task.kind if task else next((trace.kind for trace in traces.values()), "contract")
        absent: CheckedFile[Definition] = CheckedFile(None, self.suite.doubt or "the suite has no such task")
        contract = self.files.contract(name, task.contract_id) if isinstance(task, ContractTask) and outcome else absent
        evidence = self._evidence(task) if isinstance(task, ExtractTask) and traces else CheckedFile(None, absent.doubt)
        sides = []
        for role in SIDES:
            trace = traces.get(role)
            side = Side(role, getattr(outcome, role, None), trace)
            verifier = SideVerifier(name, side, self.definitions[role], checks)
            if trace:
                self._check_trace(trace, task)
            if report.evaluator_version != RULES:
                sides.append(side)
            elif kind == "contract":
                sides.append(verifier.contract(contract))
            elif trace and kind == "read":
                sides.append(verifier.read(trace, task if isinstance(task, ReadTask) else None))
            else:
                own = task if isinstance(task, ExtractTask) else None
                sides.append(verifier.extraction(trace, own, evidence) if trace else side)
        return TaskResult(name, kind, task, (sides[0], sides[1]), evidence)

    def _evidence(self, task: ExtractTask) -> CheckedFile[Evidence]:
        assert self.suite.content is not None
        stored = self.files.report.evidence_hashes[self.suite.content.extractions.index(task) :]
        return self.files.evidence(task.id, task.evidence_id, stored[0] if stored else "none")

    def _check_trace(self, trace: Trace, task: Task | None) -> None:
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
    ids = [outcome.task_id for outcome in report.outcomes]
    traced = {trace.task_id: trace.kind for trace in report.traces}
    due = [task.id for task in suite.tasks] if suite else list(dict.fromkeys([*ids, *traced]))
    kinds = {task.id: task.kind for task in suite.tasks if task.kind != "contract"} if suite else traced
    finished = due[: len(ids)] if report.failure else due

    def traces_of(names: list[str]) -> list[str]:
        return [f"{name} {side} {kinds[name]}" for name in names if name in kinds for side in SIDES]

    traces = [f"{trace.task_id} {trace.side} {trace.kind}" for trace in report.traces]
    owed = traces_of(finished)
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
