"""What `show` and `diff` print of a trial: text, JSON whose keys are a public interface, and Markdown."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group

from evalglass_tui.ontave.review import UNCHECKED, TrialReview
from evalglass_tui.ontave.trial import Side, Trial
from evalglass_tui.present.badges import badge, glyph, loud_badge
from evalglass_tui.present.layout import bullet, section, spaced, stack
from evalglass_tui.present.reviews.exports import (
    concern_document,
    markdown_list,
    markdown_opening,
    markdown_table,
    markdown_text,
)
from evalglass_tui.present.reviews.overview import concern_parts, concerns_in_brief
from evalglass_tui.present.runs.documents import verification
from evalglass_tui.present.runs.printed import checks_in_brief
from evalglass_tui.present.text import line
from evalglass_tui.present.trials.schema import schema_listing
from evalglass_tui.present.trials.suites import revisions_section
from evalglass_tui.present.trials.summary import CAVEAT, budget, trial_header, why
from evalglass_tui.present.trials.tasks import result, task_detail, tasks_listing


def printed_trial(trial: Trial, width: int) -> Group:
    return spaced(
        stack(trial_header(trial, width), why(trial), budget(trial)),
        tasks_listing(trial),
        *(task_detail(trial, task) for task in trial.tasks if task.has_failed),
        stack(checks_in_brief(trial.checks), line((CAVEAT, "muted"))),
    )


def printed_trial_review(review: TrialReview) -> Group:
    trial = review.trial
    return spaced(
        stack(
            line(loud_badge(review.recommendation), "  ", concerns_in_brief(review), "  ", badge(trial.status)),
            why(trial),
        ),
        section("Concerns", *(bullet(*concern_parts(review, concern)) for concern in review.concerns)),
        section("Notices", *(bullet(glyph("stale"), notice) for notice in review.notices)),
        tasks_listing(trial),
        section("Schema", schema_listing(trial, with_unchanged=False)),
        revisions_section(review.earlier, trial, review.revisions) if review.earlier else None,
        section("Not checked", *(bullet(glyph("unconfirmed"), words) for words in UNCHECKED)),
        line((CAVEAT, "muted")),
    )


def trial_row(trial: Trial) -> dict[str, Any]:
    """As `verify` has it."""
    row = verification(trial.ref.path, trial.name, trial.checks, ())
    return row | {"kind": "trial", "verdict": trial.verdict, "suite": trial.report.suite_hash}


def trial_document(trial: Trial) -> dict[str, Any]:
    suite = trial.suite
    return trial_row(trial) | {
        "id": trial.evaluation.id,
        "identity": trial.evaluation.hash,
        "recomputed_verdict": trial.recomputed_verdict,
        "cause": trial.cause,
        "failure": trial.report.failure,
        "calls": len(trial.report.attempts),
        "max_calls": suite.max_calls if suite else None,
        "duration_ms": trial.milliseconds,
        "timeout_ms": suite.timeout_ms if suite else None,
        "tasks": _tasks(trial),
    }


def _tasks(trial: Trial) -> list[dict[str, Any]]:
    return [
        {"id": task.id, "kind": task.kind, "mark": task.mark} | {side.name: _side(side) for side in task.sides}
        for task in trial.tasks
    ]


def _side(side: Side) -> dict[str, Any]:
    lists = {name: own.metrics for name, own in side.lists.items() if not own.doubt}
    return {
        "stored": side.stored,
        "recomputed": side.recomputed,
        "lists": lists,
        "usage": side.trace and side.trace.usage,
    }


def trial_review_document(review: TrialReview) -> dict[str, Any]:
    trial = review.trial
    return {
        "kind": "trial",
        "recommendation": review.recommendation,
        "concerns": list(map(concern_document, review.open)),
        "waived": list(map(concern_document, review.waived)),
        "unchecked": UNCHECKED,
        "notices": [*review.notices, CAVEAT],
        "candidate": _named(trial),
        "parent": _named(review.earlier or trial),
        "changed_dimensions": [],
        "changes": [],
        "metrics": {},
        "tasks": _tasks(trial),
        "suite_changes": None if review.revisions is None else [revision._asdict() for revision in review.revisions],
    }


def _named(trial: Trial) -> dict[str, Any]:
    named = {"path": str(trial.ref.path), "run_id": trial.name, "identity": trial.evaluation.hash}
    return named | {"verdict": trial.verdict, "status": trial.status}


def trial_markdown(review: TrialReview) -> Iterator[str]:
    trial = review.trial
    yield from markdown_opening(review, "Task")
    yield from ("", "Trial " + markdown_text(f"{trial.name}, {trial.status}. {why(trial).plain}"))
    yield from markdown_table(
        ("Task", "Kind", "Parent", "Candidate", ""),
        ([t.id, t.kind, *(result(side, True).plain for side in t.sides), badge(t.mark).plain] for t in trial.tasks),
    )
    changes = [f"In {r.where}{' (looser)' if r.loosens else ''}: {r.words}" for r in review.revisions or ()]
    yield from markdown_list("Notices", [f"Note that {notice}" for notice in review.notices])
    yield from markdown_list("Suite changes", changes)
    yield from markdown_list("Not checked", UNCHECKED)
    yield from ("", CAVEAT)
