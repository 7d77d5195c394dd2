"""A trial's tabs, and what `show` and `diff` print of it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

from rich.console import RenderableType

from evalglass_tui.errors import UserError
from evalglass_tui.formats.ontave.finding import TrialRef, grouped_by_suite, sibling_trials
from evalglass_tui.formats.ontave.present.differences import (
    other_trial_detail,
    part_detail,
    revisions_section,
    schema_listing,
)
from evalglass_tui.formats.ontave.present.extraction import mark_badge, match_detail, matches_listing
from evalglass_tui.formats.ontave.present.tasks import (
    CAVEAT,
    budget_line,
    call_detail,
    calls_listing,
    outcome_badge,
    task_detail,
    tasks_listing,
    verdict_line,
)
from evalglass_tui.formats.ontave.review import SuiteChange, TrialReview, review_trial
from evalglass_tui.formats.ontave.trial import Side, TaskResult, Trial
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.badges import badge, glyph, loud_badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import Stack, bullet, facts, section, spaced, stack
from evalglass_tui.present.notes.items import unseen_words
from evalglass_tui.present.presenter import Presenter, ReviewOutput
from evalglass_tui.present.reviews.concerns import concern_sign, concern_words, concerns_in_brief, headline
from evalglass_tui.present.reviews.exports import (
    concern_document,
    markdown_opening,
    run_document,
)
from evalglass_tui.present.runs.checks import checks_in_brief
from evalglass_tui.present.runs.header import run_header
from evalglass_tui.present.text import line, markdown_list, markdown_table, markdown_text
from evalglass_tui.present.views import RunsView, View
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import sentence

_MOST_TELLING_FIRST = ("regressed", "still_failing", "not_run", "new_capability", "kept")


def _deciding_task(trial: Trial) -> str | None:
    """Returns the id of the task that the cursor starts on: a contradicted one, or else the most telling."""
    contradicted = {check.metric for check in trial.checks if check.status == "contradicted"}
    ordered = sorted(trial.tasks, key=lambda task: (task.id not in contradicted, _MOST_TELLING_FIRST.index(task.mark)))
    return ordered[0].id if ordered else None


def _other_trials(trial: Trial, elsewhere: Sequence[RunRef]) -> Sequence[RunRef]:
    """Returns the trials for the Suites tab: those among `elsewhere`, and those in sibling folders."""
    listed = [ref for ref in elsewhere if isinstance(ref, TrialRef)]
    by_path = {ref.path: ref for ref in (*listed, *sibling_trials(trial.ref))}
    return grouped_by_suite(by_path.values())


_MATCHES = View[tuple[Trial, TaskResult]](
    "Matches",
    lambda opened: matches_listing(opened[1], opened[0].trusted),
    lambda opened, row: match_detail(opened[1], row, opened[0].trusted),
)
_TASKS = View[Trial](
    "Tasks",
    tasks_listing,
    task_detail,
    summary=lambda trial: stack(verdict_line(trial), line((CAVEAT, "muted"))),
    first_key=_deciding_task,
    inner=_MATCHES,
    has_inner=lambda task: any(side.lists for side in task.sides),
)
_SCHEMA = View[Trial]("Schema", schema_listing, lambda trial, part: part_detail(part))
_CALLS = View[Trial]("Calls", calls_listing, lambda trial, trace: call_detail(trace), summary=budget_line)
_SUITES = RunsView[Trial](
    "Suites", _other_trials, other_trial_detail, starts_on=lambda trial, ref: ref.heading != trial.ref.heading
)


class TrialPresenter(Presenter[Trial]):
    tabs = (_TASKS, _SCHEMA, _CALLS, _SUITES, "Items", "History", "Checks")
    explains_metrics = False
    signs = (
        (mark_badge("new_capability"), "the candidate passes, and the parent does not"),
        (mark_badge("not_run"), "the trial stopped first; not a failure"),
        (mark_badge("missed"), "expected, and not proposed as such"),
        (badge("extra"), "proposed, with no expectation to support it"),
    )

    def summary_detail(self, summary: RunSummary) -> Piece:
        return stack(verdict_line(summary), tasks_listing(summary)) if isinstance(summary, Trial) else None

    def show_text(self, items: Items, width: int) -> RenderableType:
        run = cast(Trial, items.run)
        return spaced(
            stack(run_header(run, width), unseen_words(items), verdict_line(run), budget_line(run)),
            tasks_listing(run),
            *(task_detail(run, task) for task in run.tasks if task.has_failed),
            stack(checks_in_brief(run), line((CAVEAT, "muted"))),
        )

    def own_review(self, run: Trial, other: Trial | None, previous: bool, waivers: frozenset[str]) -> TrialReview:
        if previous:
            raise UserError("A trial holds its own parent. To compare its suite with another's, use --parent TRIAL.")
        return review_trial(run, other, waivers)

    def own_output(self, review: TrialReview) -> ReviewOutput:
        return ReviewOutput(
            text=partial(printed_trial_review, review),
            markdown=partial(_trial_markdown, review),
            document=partial(_trial_review_document, review),
        )

    def report_sections(self, run: Trial, is_public: bool) -> list[tuple[str, Piece]]:
        caveat = line((CAVEAT, "muted"))
        if is_public:
            marks = facts((task.id, mark_badge(task.mark, run.trusted)) for task in run.tasks)
            return [("Tasks", spaced(marks, caveat))]
        failed = (task_detail(run, task) for task in run.tasks if task.has_failed)
        return [
            ("Tasks", spaced(stack(verdict_line(run), budget_line(run)), tasks_listing(run), *failed, caveat)),
            ("Schema", schema_listing(run, with_unchanged=False)),
        ]

    def extra_keys(self, run: Trial) -> dict[str, Any]:
        return {
            "id": run.evaluation.id,
            "cause": run.cause,
            "failure": run.report.failure,
            "calls": len(run.report.attempts),
            "max_calls": run.suite.max_calls if run.suite else None,
            "duration_ms": run.call_milliseconds,
            "timeout_ms": run.suite.timeout_ms if run.suite else None,
            "tasks": _task_documents(run),
        }


PRESENTER = TrialPresenter()


def printed_trial_review(review: TrialReview) -> Stack:
    """Returns the text that `diff` prints for a trial."""
    trial = review.candidate
    concerns = (
        bullet(concern_sign(review, concern), concern_words(review, concern, True)) for concern in review.concerns
    )
    return spaced(
        stack(
            line(loud_badge(review.recommendation), "  ", concerns_in_brief(review), "  ", badge(trial.status)),
            headline(review),
            verdict_line(trial),
        ),
        section("Concerns", *concerns),
        section("Notices", *(bullet(glyph("stale"), sentence(notice)) for notice in review.notices)),
        tasks_listing(trial),
        section("Schema", schema_listing(trial, with_unchanged=False)),
        revisions_section(review.earlier, trial, review.revisions) if review.earlier else None,
        section("Not checked", *(bullet(glyph("notice"), sentence(words)) for words in review.unchecked)),
        line((CAVEAT, "muted")),
    )


def _task_documents(trial: Trial) -> list[dict[str, Any]]:
    """Returns a trial's tasks as they appear in JSON output."""
    return [
        {"id": task.id, "kind": task.kind, "mark": task.mark} | {side.name: _side_document(side) for side in task.sides}
        for task in trial.tasks
    ]


def _side_document(side: Side) -> dict[str, Any]:
    lists = {name: matched.metrics for name, matched in side.lists.items() if not matched.doubt}
    return {
        "stored": side.stored,
        "recomputed": side.recomputed,
        "lists": lists,
        "usage": side.trace and side.trace.usage,
    }


def _trial_review_document(review: TrialReview) -> dict[str, Any]:
    """Returns what `diff --json` prints for a trial."""
    trial = review.candidate
    return {
        "kind": "trial",
        "recommendation": review.recommendation,
        "headline": headline(review).plain,
        "concerns": [concern_document(review, concern) for concern in review.open],
        "waived": [concern_document(review, concern) for concern in review.waived],
        "unchecked": review.unchecked,
        "notices": [*review.notices, CAVEAT],
        "candidate": run_document(trial),
        "parent": run_document(review.earlier or trial),
        "changed_dimensions": [],
        "changes": [],
        "metrics": {},
        "tasks": _task_documents(trial),
        "suite_changes": None if review.revisions is None else list(map(_change_document, review.revisions)),
    }


def _change_document(change: SuiteChange) -> dict[str, Any]:
    return {"where": change.where, "words": change.words, "loosens": change.loosens}


def _trial_markdown(review: TrialReview) -> Iterator[str]:
    """Yields the lines of a trial's review in Markdown."""
    trial = review.candidate
    yield from markdown_opening(review)
    # An aborted trial's verdict line quotes the error's message, which must stay out of a comment.
    outcome = "Aborted." if trial.cause == "aborted" else verdict_line(trial).plain
    yield from ("", "Trial " + markdown_text(f"{trial.run_id}, {trial.status}. {outcome}"))
    yield from markdown_table(("Task", "Kind", "Parent", "Candidate", ""), map(_markdown_row, trial.tasks))
    changes = [
        f"In {change.where}{' (looser)' if change.loosens else ''}: {change.public_words or change.words}"
        for change in review.revisions or ()
    ]
    yield from markdown_list("Notices", list(map(sentence, review.notices)))
    yield from markdown_list("Suite changes", changes)
    yield from markdown_list("Not checked", list(map(sentence, review.unchecked)))
    yield from ("", CAVEAT)


def _markdown_row(task: TaskResult) -> list[str]:
    outcomes = (outcome_badge(side, trusted=True).plain for side in task.sides)
    return [task.id, task.kind, *outcomes, mark_badge(task.mark).plain]
