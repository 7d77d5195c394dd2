"""A review as JSON, whose keys are a public interface, and as Markdown for a pull request."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Rows
from evalglass_tui.number_text import NO_VALUE, number, signed, span
from evalglass_tui.present.agents.changes import behaviour_document
from evalglass_tui.present.badges import badge
from evalglass_tui.present.listing import COLUMN_TITLES
from evalglass_tui.present.metrics.slices import slices_document
from evalglass_tui.present.reviews.concerns import (
    HOW_TO_APPROVE,
    concern_sentence,
    concern_sign,
    concern_words,
    concerns_in_brief,
    headline,
    what_to_do,
)
from evalglass_tui.present.reviews.metrics import moves_words, outcome_badge, pairs_of, values_of
from evalglass_tui.present.reviews.movers import mover_values
from evalglass_tui.present.reviews.overview import parents_status, review_sections, row_words
from evalglass_tui.present.scores.table import public_id
from evalglass_tui.present.text import markdown_list, markdown_table, markdown_text, safe
from evalglass_tui.review.advice import FlakyMovers
from evalglass_tui.review.concerns import Concern, Waivable
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.review.falls import Fall
from evalglass_tui.review.movers import Movers, ReviewedMovers
from evalglass_tui.review.review import Review
from evalglass_tui.review.structure import changes
from evalglass_tui.wording import sentence

_METRIC_TITLES = (
    "Metric",
    "Parent",
    "Candidate",
    "Change",
    "95% interval",
    "Pairs",
    "Margin",
    "Outcome",
    "Items",
)
_MOVER_TITLES = ("Movers, worst first", "Metric", "Parent", "Candidate", "Move")


def markdown_opening(review: Waivable) -> Iterator[str]:
    """Yields the first lines of a pull request comment: the recommendation, the headline and the concerns."""
    yield f"### {badge(review.recommendation).plain.title()}: {concerns_in_brief(review)}"
    yield from ("", markdown_text(headline(review).plain))
    if review.concerns:
        yield from ("", "**Concerns**", "")
    for concern in review.concerns:
        description = concern_words(
            review, concern.with_public_message, with_next_step=not concern.is_waived(review.waivers)
        )
        words = f"{concern_sign(review, concern).plain} {description.plain}"
        code = f" <sub>`{concern.code}`</sub>" if concern.waiver else ""
        yield f"- {markdown_text(words)}{code}"


def review_markdown(
    movers: ReviewedMovers, worst: Rows, more_movers: int, list_command: str, approval: str
) -> Iterator[str]:
    """Yields the lines of a comment for a pull request, with only what `privacy` lets through.

    `worst` holds the movers to show, and `list_command` is the command that lists the `more_movers` others too.
    `approval` is the command that would approve the open concerns, if there is one.
    """
    review = movers.review
    diff = movers.diff
    yield from markdown_opening(review)
    if approval:
        yield from ("", HOW_TO_APPROVE, "", f"    {safe(approval)}")
    for title, rows in review_sections(review, is_printed=True, is_public=True).items():
        if metrics := [_metric_cells(review, row) for row in rows if isinstance(row, MetricDiff)]:
            yield from markdown_table(_METRIC_TITLES, metrics)
        others = (row for row in rows if not isinstance(row, MetricDiff | Concern))
        entries = [row_words(review, row, is_printed=True, is_public=True).words.plain for row in others]
        yield from markdown_list("" if title == COLUMN_TITLES else title, entries)
    if len(worst):
        yield from markdown_table(_MOVER_TITLES, (_mover_cells(movers, row) for row in worst.tolist()))
    if more_movers:
        yield from ("", f"And {more_movers:,} more, which `{list_command}` lists.")
    yield from _runs_table(diff)
    if reading := diff.candidate.how_it_was_read:
        yield from ("", markdown_text(sentence(reading)))


def _runs_table(diff: Diff) -> Iterator[str]:
    parent_status = parents_status(diff.parent).plain if diff.parent.lacks_only_history else diff.parent.status_word
    runs = (("Candidate", diff.candidate, diff.candidate.status_word), ("Parent", diff.parent, parent_status))
    table = [["", "Run", "Verdict", "Verification", "Identity"]]
    table += [
        [role, run.public_name or run.run_id, verdict_words(run), status, run.identity[:12]]
        for role, run, status in runs
    ]
    if not (diff.candidate.verdict or diff.parent.verdict):
        table = [row[:2] + row[3:] for row in table]  # leaves out the Verdict column
    return markdown_table(table[0], table[1:])


def verdict_words(run: Run) -> str:
    """Returns a run's verdict. That of a contradicted run is given as a mere claim, as in "says pass"."""
    if run.verdict and run.status == "contradicted":
        return f"says {run.verdict}"
    return run.verdict or NO_VALUE


def _metric_cells(review: Review, metric: MetricDiff) -> list[str]:
    delta = metric.delta
    fall = review.falls.get(metric.name)
    figures = [*values_of(metric), signed(delta.delta), span(delta.interval)]
    margin = number(fall.margins.margin) if fall else NO_VALUE
    outcome = outcome_badge(metric, fall).plain
    return [metric.title, *figures, pairs_of(metric), margin, outcome, moves_words(metric.counts).plain]


def _mover_cells(movers: Movers, row: int) -> list[str]:
    side, side_row = movers.side_of(row)
    names = [public_id(side.scores, side_row), side.run.metric_title(side.scores.metric[side_row])]
    tags = ", ".join(side.notebook[side_row].tag_names)
    move = (movers.move(row) or "") + (f" (tagged {tags})" if tags else "")
    return [*names, *(value.plain for value in mover_values(movers, row, is_public=True)), move]


def review_document(review: Review, diff: Diff) -> dict[str, Any]:
    return {
        "recommendation": review.recommendation,
        "headline": headline(review).plain,
        "base": review.base or None,
        "concerns": [concern_document(review, concern) for concern in review.open],
        "waived": [concern_document(review, concern) for concern in review.waived],
        "unchecked": review.unchecked,
        "notices": review.notices,
        "candidate": run_document(diff.candidate),
        "parent": run_document(diff.parent),
        "changed_dimensions": list(diff.changed_fingerprints),
        "changed_settings": [setting._asdict() for setting in diff.changed_settings],
        "changes": [change._asdict() for change in changes(diff)],
        "metrics": metric_documents(review),
        "worse_slices": list(map(slices_document, review.worse)),
        "behaviour": behaviour_document(review.behaviour),
        "flaky": _flaky_document(review.flaky) if review.flaky else None,
    }


def metric_documents(review: Review) -> dict[str, Any]:
    diff = review.diff
    assert diff
    return {name: _metric_document(diff, metric, review.falls.get(name)) for name, metric in diff.metrics.items()}


def _flaky_document(flaky: FlakyMovers) -> dict[str, int]:
    return {"worse": flaky.worse.flaky, "better": flaky.better.flaky, "runs": len(flaky.history.runs)}


def concern_document(review: Waivable, concern: Concern) -> dict[str, Any]:
    message = concern_sentence(review, concern).plain
    next_step = None if concern.is_waived(review.waivers) else what_to_do(concern)
    return {
        "code": concern.code,
        "message": f"{message} {next_step}" if next_step else message,
        "next_step": next_step,
        "metrics": concern.metrics,
        "waiver": concern.waiver,
        "approved": concern.is_approved,
    }


def run_document(run: Run) -> dict[str, Any]:
    return {
        "path": str(run.path),
        "part": run.ref.part,
        "run_id": run.run_id,
        "identity": run.identity,
        "verdict": run.verdict,
        "status": run.status,
        "how_it_was_read": run.how_it_was_read or None,
    }


def _side_document(side: Metric | None) -> dict[str, Any] | None:
    if side is None:
        return None
    return {
        "value": side.measured.value,
        "n": side.measured.n,
        "interval": side.measured.interval,
        "gate": side.result,
    }


def _fall_document(fall: Fall) -> dict[str, Any]:
    return {
        "finding": fall.finding,
        "lead": fall.is_lead,
        "fall": fall.size + 0.0,
        "at_worst": fall.bound,
        "margin": fall.margins.margin,
        "p": fall.p,
    }


def _metric_document(diff: Diff, metric: MetricDiff, fall: Fall | None) -> dict[str, Any]:
    return {
        **{key: getattr(metric.delta, key) for key in ("n_paired", "delta", "interval", "outcome")},
        **metric.counts,
        "from_stored_figures": metric.gap is not None,
        "direction": metric.direction,
        "can_gate": metric.can_gate,
        "parent": _side_document(metric.parent),
        "candidate": _side_document(metric.candidate),
        "decision": _fall_document(fall) if fall else None,
        "advice": asdict(metric.significance) | {"adjusted_p": diff.adjusted_p.get(metric.name)},
    }
