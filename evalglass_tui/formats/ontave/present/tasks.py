"""How a trial's verdict, its tasks and its model calls are shown."""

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
from evalglass_tui.present.json_text import json_piece
from evalglass_tui.present.layout import SideBySide, bullet, facts, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.wording import first_few

_UNKNOWN = "unknown", "warn"
CAVEAT = "A passing suite is not a measure of a model's accuracy."


def _task_names(tasks: list[TaskResult]) -> tuple[str, str]:
    return first_few(task.id for task in tasks), "strong"


def verdict_line(trial: Trial) -> Text:
    """Returns a line that says whether a trial passes, and why."""
    failed = [task for task in trial.tasks if task.has_failed]
    failure = trial.report.failure
    if trial.cause == "aborted":
        cause = f"{as_text(failure.message)} ({as_text(failure.code)})" if failure else "no error is recorded"
        return line(("Aborted: ", "bad"), cause)
    if trial.cause == "failed_task":
        return line(
            ("Fails: ", "bad"), "the candidate does not pass ", _task_names(failed) if failed else "every task", "."
        )
    if trial.cause == "no_new_capability":
        return line(("Fails: ", "bad"), "no new capability. The parent passes every task too.")
    gained = _task_names([task for task in trial.tasks if task.mark == "new_capability"])
    opening = ("Passes: ", "good") if trial.trusted else ("By its outcomes: ", "muted")
    return line(opening, "no task fails, and only the candidate passes ", gained, ".")


def _seconds(milliseconds: float | None) -> str:
    return "unknown" if milliseconds is None else f"{milliseconds / 1000:,.1f} s"


def budget_line(trial: Trial) -> Text:
    """Returns a line with the number and time of a trial's model calls, against the suite's limits."""
    suite = trial.suite
    calls = len(trial.report.attempts)
    call_limit = f"{suite.max_calls}" if suite else "an unknown limit"
    time_limit = _seconds(suite.timeout_ms) if suite else "an unknown limit"
    return line(
        ("Calls ", "muted"),
        f"{calls} of {call_limit}",
        ("   Time in calls ", "muted"),
        f"{_seconds(trial.call_milliseconds)} of {time_limit}",
    )


def outcome_badge(side: Side, trusted: bool) -> Text:
    """Returns a side's outcome as recomputed, followed by the report's where that differs."""
    if side.outcome is None:
        return line((NO_VALUE, "muted"))
    words = ("fail", "pass")
    stored = (f" (says {words[1 - side.outcome]})", "bad") if side.stored != side.outcome else None
    return line(mark_badge(words[side.outcome], trusted), stored)


def tasks_listing(trial: Trial) -> Listing[TaskResult]:
    """Returns the list of a trial's tasks in the suite's order, with the outcome of each side."""

    def cells(task: TaskResult) -> list[Cell]:
        mark = mark_badge(task.mark, trial.trusted)
        sign, word = mark[:2], mark[2:]
        parent, candidate = (outcome_badge(side, trial.trusted) for side in task.sides)
        return [line(sign, task.id), (task.kind, "muted"), parent, "→", candidate, word, (task.fault, "muted")]

    name_width = 2 + widest((task.id for task in trial.tasks), 4)
    parent_width = widest((outcome_badge(task.sides[0], trusted=True) for task in trial.tasks), 6)
    candidate_width = widest((outcome_badge(task.sides[1], trusted=True) for task in trial.tasks), 6)
    columns = [
        Col("  task", min(name_width, 22), name_width),
        Col("kind", 8, drop_order=2),
        Col("parent", parent_width),
        Col("", 1),
        Col("candidate", max(candidate_width, 9)),
        Col("", widest(task.mark for task in trial.tasks)),
        Col("", 22 if any(task.fault for task in trial.tasks) else 0, 200, drop_order=1),
    ]
    return Listing(columns, [("", trial.tasks)], cells, "No task was run.", key=lambda task: task.id)


def task_detail(trial: Trial, task: TaskResult) -> Piece:
    title = join_parts("  ", (task.id, "strong"), (task.kind, "muted"), mark_badge(task.mark, trial.trusted))
    doubts = sorted(trial.doubts_about(task), key=lambda check: check.status != "contradicted")
    unfinished = "It has no outcome, which is not a failure: the trial stopped first."
    sides = [_side_detail(trial, task, side) for side in task.sides]
    return spaced(
        stack(
            title,
            line((unfinished, "muted")) if task.mark == "not_run" else None,
            *(bullet(glyph(check.status), check.message) for check in doubts),
        ),
        SideBySide(sides, least_width=60, last_on_top=True),
        evidence_section(task, task.sides[1]) if task.kind == "extract" else _task_input(task),
    )


def _side_detail(trial: Trial, task: TaskResult, side: Side) -> Piece:
    body: Piece = None
    if task.kind == "extract":
        body = extraction_side(side, trial.trusted)
    elif side.trace and isinstance(task.task, ReadTask):
        body = comparison_detail(("Actual", "Expected"), side.trace.output, task.task.expected_output)
    elif side.trace:
        body = json_piece(side.trace.output)
    elif side.recomputed:
        body = line(("Every concept, field and relation of the contract is there, unchanged.", "muted"))
    return stack(
        line((side.name.title(), "heading"), "  ", outcome_badge(side, trial.trusted)),
        bullet(glyph("error"), f"Its call failed: {side.error}") if side.error else None,
        *(bullet(glyph("error"), fault) for fault in side.faults),
        body,
    )


def _task_input(task: TaskResult) -> Piece:
    """Returns the facts on what a read or a contract task was given."""
    if isinstance(task.task, ReadTask):
        return facts([("query", value_words(task.task.query)), ("fixture", f"{len(task.task.records)} records")])
    return facts([("contract", task.task.contract_id)]) if isinstance(task.task, ContractTask) else None


def _token_count(usage: Any, key: str) -> Cell:
    count = usage.get(key) if isinstance(usage, dict) else None
    return f"{count:,}" if type(count) is int else _UNKNOWN


def calls_listing(trial: Trial) -> Listing[Trace]:
    def cells(trace: Trace) -> list[Cell]:
        status = badge("ok" if trace.status == "complete" else "error", trial.trusted, trace.status)
        usage = (_token_count(trace.usage, key) for key in ("inputTokens", "outputTokens"))
        model = _UNKNOWN if trace.model is None else as_text(trace.model)
        return [trace.task_id, trace.side, status, _seconds(trace.duration_ms), *usage, model]

    calls = trial.report.attempts
    name_width = widest((trace.task_id for trace in calls), 4)
    columns = [
        Col("task", min(name_width, 16), name_width),
        Col("side", 9),
        Col("call", 10),
        Col("time", 7, align="right"),
        Col("tokens in", 9, align="right"),
        Col("out", 7, align="right"),
        Col("model", 7, 60, drop_order=1),
    ]
    return Listing(columns, [("", calls)], cells, "No call was made.", key=lambda trace: (trace.task_id, trace.side))


def call_detail(trace: Trace) -> Piece:
    usage = _UNKNOWN if trace.usage is None else json_piece(trace.usage)
    return facts([("usage", usage), ("error", json_piece(trace.error)), ("output", json_piece(trace.output))])
