"""A review as JSON, whose keys are a public interface, and as Markdown for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.badges import badge
from evalglass_tui.present.metrics.slices import slices_document
from evalglass_tui.present.numbers import ABSENT, p_value, signed, span
from evalglass_tui.present.reviews.metrics import (
    cautions,
    delta_notes,
    moves_words,
    outcome_badge,
    regressions_first,
    value_of,
)
from evalglass_tui.present.reviews.movers import values
from evalglass_tui.present.reviews.overview import CHANGES_PRINTED, changes_in_words, concerns_in_brief, subject
from evalglass_tui.present.reviews.worse import WORSE_TITLE, worse_findings, worse_notes, worse_sentence
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import Concern, Waivable
from evalglass_tui.review.diff import Diff, MetricDiff, changes
from evalglass_tui.review.movers import Movers
from evalglass_tui.review.review import Review

# An underscore inside a word is plain, and a colon or a dot only where it could start a link or an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def markdown_text(text: str) -> str:
    """For use inside a line. A word joiner after @ and # keeps a forge from making mentions and links of them."""
    return re.sub("[@#]", "\\g<0>&#8288;", _ACTIVE.sub(r"\\\g<0>", safe(text)))


def markdown_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield from ("", f"| {' | '.join(titles)} |", "|---" * len(titles) + "|")
    yield from (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def markdown_list(title: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield from ("", f"**{title}**", "", *(f"- {markdown_text(entry)}" for entry in entries))


def markdown_opening(review: Waivable, about: str) -> Iterator[str]:
    yield f"### {badge(review.recommendation).plain.title()}: {concerns_in_brief(review)}"
    if review.concerns:
        yield from markdown_table(
            ("Concern", about, "What happened"),
            ((f"{c.code} (waived)" if c in review.waived else c.code, subject(c), c.message) for c in review.concerns),
        )


def review_markdown(movers: Movers, worst: Rows, more_movers: int) -> Iterator[str]:
    """Ids, numbers and short metadata values only: no example's text goes into a pull request."""
    review, diff = movers.review, movers.diff
    yield from markdown_opening(review, "Metric")
    runs = (("Candidate", diff.candidate), ("Parent", diff.parent))
    table = [["", "Run", "Verdict", "Verification", "Identity"]]
    table += [[role, run.run_id, run.verdict or ABSENT, run.status_word, run.identity[:12]] for role, run in runs]
    if diff.candidate.ref.is_log:
        table = [row[:2] + row[3:] for row in table]
    yield from markdown_table(table[0], table[1:])
    metrics = regressions_first(diff)
    titles = ("Metric", "Parent", "Candidate", "Delta", "95% interval", "Pairs", "Outcome", "Holm p", "Items")
    yield from markdown_table(titles, (_metric_cells(diff, metric) for metric in metrics))
    worse = [worse_sentence(finding, is_public=True).plain for finding in worse_findings(review)]
    yield from markdown_list(WORSE_TITLE, [*worse, *worse_notes(review, is_public=True)])
    careful = [f"For {metric.name}: {words}" for metric in metrics for words in cautions(metric)]
    yield from markdown_list("Notices", [*review.notices, *careful, *delta_notes(diff)])
    changed = changes_in_words(diff)
    hidden = len(changed) - CHANGES_PRINTED
    yield from markdown_list("Changes", changed[:CHANGES_PRINTED] + ([f"and {hidden:,} more"] if hidden > 0 else []))
    if len(worst):
        titles_of_items = ("Movers, worst first", "Metric", "Parent", "Candidate", "Move")
        yield from markdown_table(titles_of_items, (_mover_cells(movers, row) for row in worst.tolist()))
        yield from ("", f"And {more_movers:,} more.") if more_movers else ()
    yield from markdown_list("Not checked", review.unchecked)


def _metric_cells(diff: Diff, metric: MetricDiff) -> list[str]:
    delta, p = metric.delta, diff.adjusted_p.get(metric.name)
    figures = [value_of(metric.parent), value_of(metric.candidate), signed(delta.delta), span(delta.interval)]
    chance = ABSENT if p is None or delta.outcome == "not_comparable" else p_value(p)
    outcome = outcome_badge(metric).plain
    return [metric.name, *figures, f"{delta.n_paired:,}", outcome, chance, moves_words(metric.counts).plain]


def _mover_cells(movers: Movers, row: int) -> list[str]:
    side, at = movers.side_of(row)
    names = [side.scores.example_name(side.scores.example[at]), side.scores.metric[at]]
    return [*names, *(value.plain for value in values(movers, row)), movers.move(row) or ""]


def review_document(review: Review, diff: Diff) -> dict[str, Any]:
    return {
        "recommendation": review.recommendation,
        "concerns": list(map(concern_document, review.open)),
        "waived": list(map(concern_document, review.waived)),
        "unchecked": review.unchecked,
        "notices": review.notices,
        "candidate": run_document(diff.candidate),
        "parent": run_document(diff.parent),
        "changed_dimensions": list(diff.changed_dimensions),
        "changed_settings": [setting._asdict() for setting in diff.changed_settings],
        "changes": [change._asdict() for change in changes(diff)],
        "metrics": {name: _metric(diff, metric) for name, metric in diff.metrics.items()},
        "worse_slices": list(map(slices_document, review.worse)),
    }


def concern_document(concern: Concern) -> dict[str, Any]:
    message = f"{subject(concern)}: {concern.message}" if concern.metrics else concern.message
    return {"code": concern.code, "message": message, "metrics": concern.metrics, "waiver": concern.waiver}


def run_document(run: Run) -> dict[str, Any]:
    named = {"path": str(run.path), "part": run.ref.part, "run_id": run.run_id, "identity": run.identity}
    return named | {"verdict": run.verdict, "status": run.status}


def _side(side: Metric | None) -> dict[str, Any] | None:
    if side is None:
        return None
    return {
        "value": side.measured.value,
        "n": side.measured.n,
        "interval": side.measured.interval,
        "gate": side.recorded_result,
    }


def _metric(diff: Diff, metric: MetricDiff) -> dict[str, Any]:
    return {
        **{key: getattr(metric.delta, key) for key in ("n_paired", "delta", "interval", "outcome")},
        **metric.counts,
        "direction": metric.direction,
        "can_gate": metric.can_gate,
        "parent": _side(metric.parent),
        "candidate": _side(metric.candidate),
        "advice": asdict(metric.significance) | {"adjusted_p": diff.adjusted_p.get(metric.name)},
    }
