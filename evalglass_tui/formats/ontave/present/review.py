"""What `diff` prints of a trial: text, JSON whose keys are a public interface, and Markdown."""

from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.ontave.present.differences import revisions_section, schema_listing
from evalglass_tui.formats.ontave.present.marks import mark_badge
from evalglass_tui.formats.ontave.present.tasks import CAVEAT, result, tasks_listing, why
from evalglass_tui.formats.ontave.review import UNCHECKED, SuiteChange, TrialReview
from evalglass_tui.formats.ontave.trial import Side, Trial
from evalglass_tui.present.badges import badge, glyph, loud_badge
from evalglass_tui.present.layout import Stack, bullet, section, spaced, stack
from evalglass_tui.present.markdown import markdown_list, markdown_table, markdown_text
from evalglass_tui.present.reviews.concerns import concern_sign, concern_words, concerns_in_brief, headline
from evalglass_tui.present.reviews.exports import (
    concern_document,
    markdown_opening,
    run_document,
)
from evalglass_tui.present.text import line
from evalglass_tui.wording import sentence


def printed_trial_review(review: TrialReview) -> Stack:
    trial = review.trial
    return spaced(
        stack(
            line(loud_badge(review.recommendation), "  ", concerns_in_brief(review), "  ", badge(trial.status)),
            headline(review),
            why(trial),
        ),
        section(
            "Concerns", *(bullet(concern_sign(review, c), concern_words(review, c, True)) for c in review.concerns)
        ),
        section("Notices", *(bullet(glyph("stale"), sentence(notice)) for notice in review.notices)),
        tasks_listing(trial),
        section("Schema", schema_listing(trial, with_unchanged=False)),
        revisions_section(review.earlier, trial, review.revisions) if review.earlier else None,
        section("Not checked", *(bullet(glyph("notice"), sentence(words)) for words in UNCHECKED)),
        line((CAVEAT, "muted")),
    )


def task_documents(trial: Trial) -> list[dict[str, Any]]:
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
        "headline": headline(review).plain,
        "concerns": [concern_document(review, concern) for concern in review.open],
        "waived": [concern_document(review, concern) for concern in review.waived],
        "unchecked": UNCHECKED,
        "notices": [*review.notices, CAVEAT],
        "candidate": run_document(trial),
        "parent": run_document(review.earlier or trial),
        "changed_dimensions": [],
        "changes": [],
        "metrics": {},
        "tasks": task_documents(trial),
        "suite_changes": None if review.revisions is None else list(map(_change_document, review.revisions)),
    }


def _change_document(change: SuiteChange) -> dict[str, Any]:
    return {"where": change.where, "words": change.words, "loosens": change.loosens}


def trial_markdown(review: TrialReview) -> Iterator[str]:
    trial = review.trial
    yield from markdown_opening(review)
    outcome = "Aborted." if trial.cause == "aborted" else why(trial).plain  # an error's message stays out
    yield from ("", "Trial " + markdown_text(f"{trial.run_id}, {trial.status}. {outcome}"))
    yield from markdown_table(
        ("Task", "Kind", "Parent", "Candidate", ""),
        (
            [t.id, t.kind, *(result(side, True).plain for side in t.sides), mark_badge(t.mark).plain]
            for t in trial.tasks
        ),
    )
    changes = [
        f"In {change.where}{' (looser)' if change.loosens else ''}: {change.public_words or change.words}"
        for change in review.revisions or ()
    ]
    yield from markdown_list("Notices", list(map(sentence, review.notices)))
    yield from markdown_list("Suite changes", changes)
    yield from markdown_list("Not checked", list(map(sentence, UNCHECKED)))
    yield from ("", CAVEAT)
