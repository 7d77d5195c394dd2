"""A trial's tasks, parent against candidate."""

from collections import Counter

from rich.text import Text

from evalglass_tui.ontave.suite import ContractTask, ReadTask
from evalglass_tui.ontave.trial import Side, TaskResult, Trial
from evalglass_tui.ontave.values import value_words
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.layout import Piece, SideBySide, as_text, bullet, facts, free_form, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.numbers import ABSENT
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.text import joined, line
from evalglass_tui.present.trials.extraction import evidence_section, extraction_side


def result(side: Side, trusted: bool) -> Text:
    """As recomputed. Where the report says otherwise, that stands beside it."""
    if side.outcome is None:
        return line((ABSENT, "muted"))
    words = ("fail", "pass")
    stored = (f" (says {words[1 - side.outcome]})", "bad") if side.stored != side.outcome else None
    return line(badge(words[side.outcome], trusted), stored)


def _error(side: Side) -> str:
    error = side.trace.error if side.trace else None
    return "" if error is None else as_text(error.get("message", error) if isinstance(error, dict) else error)


def _gist(task: TaskResult) -> str:
    """What is wrong with the candidate."""
    side = task.sides[1]
    if error := _error(side) or _error(task.sides[0]):
        return error
    wrong = [match for own in side.lists.values() for match in own.matches if match.state != "matched"]
    if wrong and (first := wrong[0].expected or wrong[0].proposed):
        counts = ", ".join(f"{count} {state}" for state, count in Counter(match.state for match in wrong).items())
        return f"{counts}; {first.about}: {wrong[0].reason}"
    if side.faults:
        return side.faults[0]
    return "its output is not the expected one" if task.kind == "read" and task.has_failed else ""


def tasks_listing(trial: Trial) -> Listing[TaskResult]:
    """In the suite's order."""

    def cells(task: TaskResult) -> list[Cell]:
        mark, (parent, candidate) = badge(task.mark, trial.trusted), (result(s, trial.trusted) for s in task.sides)
        return [line(mark[:2], task.id), (task.kind, "muted"), parent, "→", candidate, mark[2:], (_gist(task), "muted")]

    names = 2 + widest((task.id for task in trial.tasks), 4)
    parent, candidate = (widest((result(task.sides[at], True) for task in trial.tasks), 6) for at in (0, 1))
    columns = [
        Col("  task", min(names, 22), names),
        Col("kind", 8, drop=2),
        Col("parent", parent),
        Col("", 1),
        Col("candidate", max(candidate, 9)),
        Col("", widest(task.mark for task in trial.tasks)),
        Col("", 22 if any(map(_gist, trial.tasks)) else 0, 200, drop=1),
    ]
    return Listing(columns, [("", trial.tasks)], cells, "No task was run.", key=lambda task: task.id)


def task_detail(trial: Trial, task: TaskResult) -> Piece:
    title = joined("  ", (task.id, "strong"), (task.kind, "muted"), badge(task.mark, trial.trusted))
    doubts = sorted(trial.doubts(task), key=lambda check: check.status != "contradicted")[:3]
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
        bullet(glyph("error"), f"Its call failed: {_error(side)}") if _error(side) else None,
        *(bullet(glyph("error"), fault) for fault in side.faults[:20]),
        body,
    )


def _given(task: TaskResult) -> Piece:
    if isinstance(task.task, ReadTask):
        return facts([("query", value_words(task.task.query)), ("fixture", f"{len(task.task.records)} records")])
    return facts([("contract", task.task.contract_id)]) if isinstance(task.task, ContractTask) else None
