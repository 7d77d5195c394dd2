"""A trial's result and why, its tasks with parent against candidate, and its model calls."""

from typing import Any

from rich.text import Text

from evalglass_tui.formats.ontave.evaluation import Trace
from evalglass_tui.formats.ontave.present.extraction import evidence_section, extraction_side, mark_badge
from evalglass_tui.formats.ontave.suite import ContractTask, ReadTask
from evalglass_tui.formats.ontave.trial import Side, TaskResult, Trial
from evalglass_tui.formats.ontave.values import value_words
from evalglass_tui.json_codec import as_text
from evalglass_tui.number_text import NO_VALUE
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import free_form
from evalglass_tui.present.layout import SideBySide, bullet, facts, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.text import joined, line
from evalglass_tui.wording import first_few

_UNKNOWN = "unknown", "warn"
CAVEAT = "A passing suite is not a measure of a model's accuracy."


def _names(tasks: list[TaskResult]) -> tuple[str, str]:
    return first_few(task.id for task in tasks), "strong"


def why(trial: Trial) -> Text:
    failed = [task for task in trial.tasks if task.has_failed]
    failure = trial.report.failure
    if trial.cause == "aborted":
        cause = f"{as_text(failure.message)} ({as_text(failure.code)})" if failure else "no error is recorded"
        return line(("Aborted: ", "bad"), cause)
    if trial.cause == "failed_task":
        return line(("Fails: ", "bad"), "the candidate does not pass ", _names(failed) if failed else "every task", ".")
    if trial.cause == "no_new_capability":
        return line(("Fails: ", "bad"), "no new capability. The parent passes every task too.")
    gained = _names([task for task in trial.tasks if task.mark == "new_capability"])
    opening = ("Passes: ", "good") if trial.trusted else ("By its outcomes: ", "muted")
    return line(opening, "no task fails, and only the candidate passes ", gained, ".")


def seconds(milliseconds: float | None) -> str:
    return "unknown" if milliseconds is None else f"{milliseconds / 1000:,.1f} s"


def budget(trial: Trial) -> Text:
    suite = trial.suite
    made = len(trial.report.attempts)
    calls, time = (f"{suite.max_calls}", seconds(suite.timeout_ms)) if suite else ("an unknown limit",) * 2
    return line(
        ("Calls ", "muted"),
        f"{made} of {calls}",
        ("   Time in calls ", "muted"),
        f"{seconds(trial.milliseconds)} of {time}",
    )


def result(side: Side, trusted: bool) -> Text:
    """As recomputed. Where the report says otherwise, that stands beside it."""
    if side.outcome is None:
        return line((NO_VALUE, "muted"))
    words = ("fail", "pass")
    stored = (f" (says {words[1 - side.outcome]})", "bad") if side.stored != side.outcome else None
    return line(mark_badge(words[side.outcome], trusted), stored)


def tasks_listing(trial: Trial) -> Listing[TaskResult]:
    """In the suite's order."""

    def cells(task: TaskResult) -> list[Cell]:
        mark, (parent, candidate) = mark_badge(task.mark, trial.trusted), (result(s, trial.trusted) for s in task.sides)
        return [line(mark[:2], task.id), (task.kind, "muted"), parent, "→", candidate, mark[2:], (task.fault, "muted")]

    names = 2 + widest((task.id for task in trial.tasks), 4)
    parent, candidate = (widest((result(task.sides[at], True) for task in trial.tasks), 6) for at in (0, 1))
    columns = [
        Col("  task", min(names, 22), names),
        Col("kind", 8, drop=2),
        Col("parent", parent),
        Col("", 1),
        Col("candidate", max(candidate, 9)),
        Col("", widest(task.mark for task in trial.tasks)),
        Col("", 22 if any(task.fault for task in trial.tasks) else 0, 200, drop=1),
    ]
    return Listing(columns, [("", trial.tasks)], cells, "No task was run.", key=lambda task: task.id)


def task_detail(trial: Trial, task: TaskResult) -> Piece:
    title = joined("  ", (task.id, "strong"), (task.kind, "muted"), mark_badge(task.mark, trial.trusted))
    doubts = sorted(trial.doubts_about(task), key=lambda check: check.status != "contradicted")
    unfinished = "It has no outcome, which is not a failure: the trial stopped first."
    sides = [_side(trial, task, side) for side in task.sides]
    return spaced(
        stack(
            title,
            line((unfinished, "muted")) if task.mark == "not_run" else None,
            *(bullet(glyph(check.status), check.message) for check in doubts),
        ),
        SideBySide(sides, least_width=60, last_on_top=True),
        evidence_section(task, task.sides[1]) if task.kind == "extract" else _given(task),
    )


def _side(trial: Trial, task: TaskResult, side: Side) -> Piece:
    body: Piece = None
    if task.kind == "extract":
        body = extraction_side(side, trial.trusted)
    elif side.trace and isinstance(task.task, ReadTask):
        body = compared(("Actual", "Expected"), side.trace.output, task.task.expected_output)
    elif side.trace:
        body = free_form(side.trace.output)
    elif side.recomputed:
        body = line(("Every concept, field and relation of the contract is there, unchanged.", "muted"))
    return stack(
        line((side.name.title(), "heading"), "  ", result(side, trial.trusted)),
        bullet(glyph("error"), f"Its call failed: {side.error}") if side.error else None,
        *(bullet(glyph("error"), fault) for fault in side.faults),
        body,
    )


def _given(task: TaskResult) -> Piece:
    if isinstance(task.task, ReadTask):
        return facts([("query", value_words(task.task.query)), ("fixture", f"{len(task.task.records)} records")])
    return facts([("contract", task.task.contract_id)]) if isinstance(task.task, ContractTask) else None


def _tokens(usage: Any, key: str) -> Cell:
    count = usage.get(key) if isinstance(usage, dict) else None
    return f"{count:,}" if type(count) is int else _UNKNOWN


def calls_listing(trial: Trial) -> Listing[Trace]:
    def cells(trace: Trace) -> list[Cell]:
        status = badge("ok" if trace.status == "complete" else "error", trial.trusted, trace.status)
        usage = (_tokens(trace.usage, key) for key in ("inputTokens", "outputTokens"))
        model = _UNKNOWN if trace.model is None else as_text(trace.model)
        return [trace.task_id, trace.side, status, seconds(trace.duration_ms), *usage, model]

    calls = trial.report.attempts
    names = widest((trace.task_id for trace in calls), 4)
    columns = [
        Col("task", min(names, 16), names),
        Col("side", 9),
        Col("call", 10),
        Col("time", 7, align="right"),
        Col("tokens in", 9, align="right"),
        Col("out", 7, align="right"),
        Col("model", 7, 60, drop=1),
    ]
    return Listing(columns, [("", calls)], cells, "No call was made.", key=lambda trace: (trace.task_id, trace.side))


def call_detail(trace: Trace) -> Piece:
    usage = _UNKNOWN if trace.usage is None else free_form(trace.usage)
    return facts([("usage", usage), ("error", free_form(trace.error)), ("output", free_form(trace.output))])
