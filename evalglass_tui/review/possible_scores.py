"""Keeps what only may be a score from passing or failing a review, and says so."""

from collections.abc import Iterator
from dataclasses import replace

from evalglass_tui.model.run import Run
from evalglass_tui.number_text import distinct_numbers
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff
from evalglass_tui.wording import first_few

_HOW_TO_CONFIRM = "--column score=NAME, or scores under [table] in the settings"


def without_possible_scores(findings: ReviewFindings, candidate: Run, diff: Diff | None) -> ReviewFindings:
    """Returns the findings without the concerns about possible scores, and with one if there is no other score."""
    metrics = diff.metrics if diff else candidate.metrics
    possible = [name for name, metric in metrics.items() if metric.is_possible]
    if not possible:
        return findings
    added = ReviewFindings(
        unchecked=[f"what only may be a score: {first_few(possible)}. Confirm one with {_HOW_TO_CONFIRM}"],
        notices=list(_moves(diff, possible)) if diff else [],
    )
    if all(metric.is_usage or metric.is_possible for metric in metrics.values()):
        message = "no column is known to be a score, so nothing was tested"
        added.concerns.append(
            Concern("unchecked", message, remedy=f"confirm one with {_HOW_TO_CONFIRM}", subject="scores")
        )
    kept = []
    for concern in findings.concerns:
        sure = tuple(name for name in concern.metrics if name not in possible)
        if sure or not concern.metrics or concern.code == "rules_changed":  # that may be how it came to be unsure
            kept.append(replace(concern, metrics=sure or concern.metrics))
    return replace(findings, concerns=kept) + added


def _moves(diff: Diff, possible: list[str]) -> Iterator[str]:
    for metric in (diff.metrics[name] for name in possible):
        if metric.has_moved_beyond_noise:
            old, new = distinct_numbers(*(value or 0.0 for value in metric.values))
            yield f"a possible score is not reviewed, and moved beyond noise: {metric.title}, from {old} to {new}"
