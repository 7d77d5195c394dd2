"""What `compare` prints: text, Markdown for a pull request, and JSON whose keys are a public interface."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from evalglass_tui.present.comparison.cautions import cautions, doubts, letter, remarks
from evalglass_tui.present.comparison.disagreements import Disagreements, disagreements_listing
from evalglass_tui.present.comparison.page import (
    against_best,
    comparison_listing,
    headline,
    metric_in_full,
    result_text,
    shared_count,
)
from evalglass_tui.present.layout import and_more, spaced, stack
from evalglass_tui.present.markdown import markdown_list, markdown_table, markdown_text
from evalglass_tui.present.numbers import ABSENT, iso_time, timestamp
from evalglass_tui.present.reviews.exports import run_document, verdict_words
from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.triage.items import Items

_EXAMPLES_PRINTED = 20


def printed_comparison(comparison: Comparison, sides: Sequence[Items]) -> RenderableType:
    """With `sides`, each metric is also given in full."""
    in_full = []
    for compared in comparison.metrics.values() if sides else ():
        found = Disagreements(comparison, compared, sides)
        more = and_more(len(found.places) - _EXAMPLES_PRINTED, ", which --format json lists")
        listed = stack(disagreements_listing(found, _EXAMPLES_PRINTED), more)
        in_full += [metric_in_full(comparison, compared), listed]
    return spaced(comparison_listing(comparison, is_printed=True), *in_full)


def comparison_markdown(comparison: Comparison) -> Iterator[str]:
    """Names and numbers only: no example's text and no path goes into a pull request."""
    runs, places = comparison.runs, range(len(comparison.runs))

    def cell(compared: MetricComparison, place: int) -> str:
        result = compared.results.get(place)
        gap = f", {against_best(result)}" if result and result.interval else ""
        return result_text(compared, place, trusted=False).plain + gap

    yield from (f"### {len(runs):,} runs compared", "", markdown_text(headline(comparison)))
    yield from markdown_list("Cautions", cautions(comparison))
    rows = ([m.metric.title, shared_count(m), *(cell(m, p) for p in places)] for m in comparison.metrics.values())
    yield from markdown_table(["Metric", "Examples", *map(letter, places)], rows)
    table = [["", "Run", "Time", "Verdict", "Verification", "Identity"]]
    for place, run in enumerate(runs):
        made = timestamp(run.ref.made) if run.ref.made else ABSENT
        table.append([letter(place), run.run_id, made, verdict_words(run), run.status_word, run.identity[:12]])
    if not any(run.verdict for run in runs):
        table = [row[:3] + row[4:] for row in table]
    yield from markdown_table(table[0], table[1:])
    yield from markdown_list("", list(remarks(comparison)))


def comparison_document(comparison: Comparison, has_named_metrics: bool) -> dict[str, Any]:
    """With one metric named, its keys are at the top as well."""
    metrics = {name: _metric(comparison, one, has_named_metrics) for name, one in comparison.metrics.items()}
    document = {
        "headline": headline(comparison),
        "comparable": not doubts(comparison),
        "cautions": cautions(comparison),
        "notices": list(remarks(comparison)),
        "runs": [_run(comparison, place) for place in range(len(comparison.runs))],
        "metrics": metrics,
    }
    return document | next(iter(metrics.values())) if has_named_metrics and len(metrics) == 1 else document


def _run(comparison: Comparison, place: int) -> dict[str, Any]:
    run = comparison.runs[place]
    return {"letter": letter(place), **run_document(run), "time": iso_time(run.ref.made)}


def _metric(comparison: Comparison, compared: MetricComparison, with_examples: bool) -> dict[str, Any]:
    def result(place: int) -> dict[str, Any]:
        measured, delta, interval, outcome = compared.results.get(place, (None,) * 4)
        own = {"value": measured and measured.value, "value_interval": measured and measured.interval}
        return _run(comparison, place) | own | {"delta": delta, "interval": interval, "outcome": outcome}

    def values(example: int) -> list[float | None]:
        sides = (compared.sides.get(place) for place in places)
        return [float(side.value[example]) if side and side.counting[example] else None for side in sides]

    places = range(len(comparison.runs))
    document = {"n_common": compared.n_common, "direction": compared.direction, "runs": list(map(result, places))}
    examples = comparison.disagreements(compared).tolist() if with_examples else None
    listed = [{"id": comparison.ids[example], "values": values(example)} for example in examples or ()]
    return document | {"disagreements": listed} if with_examples else document
