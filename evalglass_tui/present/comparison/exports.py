"""What `compare` prints: text, Markdown for a pull request, and JSON whose keys are a public interface."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from evalglass_tui.number_text import NO_VALUE, iso_time, timestamp
from evalglass_tui.present.comparison.cautions import cautions, doubts, letter, remarks
from evalglass_tui.present.comparison.disagreements import Disagreements, disagreements_listing
from evalglass_tui.present.comparison.page import (
    compared_metric_detail,
    comparison_listing,
    gap_from_best,
    headline,
    result_text,
    run_label,
    shared_count,
)
from evalglass_tui.present.history.exports import revision_document
from evalglass_tui.present.history.sentences import revision_words
from evalglass_tui.present.layout import and_more, spaced, stack
from evalglass_tui.present.reviews.exports import run_document, verdict_words
from evalglass_tui.present.text import markdown_list, markdown_table, markdown_text
from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.triage.items import Items

_EXAMPLES_PRINTED = 20


def printed_comparison(comparison: Comparison, sides: Sequence[Items]) -> RenderableType:
    """Returns the text of `compare`. If `sides` has the runs' items, each metric is also given in full."""
    in_full = []
    for compared in comparison.metrics.values() if sides else ():
        disagreements = Disagreements(comparison, compared, sides)
        more = and_more(len(compared.disagreements) - _EXAMPLES_PRINTED, ", which --format json lists")
        examples = stack(disagreements_listing(disagreements, _EXAMPLES_PRINTED), more)
        in_full += [compared_metric_detail(comparison, compared), examples]
    return spaced(comparison_listing(comparison), *in_full)


def comparison_markdown(comparison: Comparison) -> Iterator[str]:
    """Yields the lines of a comparison in Markdown.

    It has names and numbers only: no example's text and no folder goes into a pull request.
    """
    runs = comparison.runs
    places = range(len(comparison.runs))

    def cell(compared: MetricComparison, place: int) -> str:
        result = compared.results.get(place)
        gap = f", {gap_from_best(result)}" if result and result.interval else ""
        return result_text(compared, place, trusted=False).plain + gap

    yield from (f"### {len(runs):,} runs compared", "", markdown_text(headline(comparison)))
    yield from markdown_list("Cautions", cautions(comparison))
    rows = (
        [compared.metric.title, shared_count(compared), *(cell(compared, place) for place in places)]
        for compared in comparison.metrics.values()
    )
    yield from markdown_table(["Metric", "Examples", *map(letter, places)], rows)
    table = [["", "Run", "Time", "Commit", "Verdict", "Verification", "Identity"]]
    for place, run in enumerate(runs):
        commit = revision_words(comparison.revisions[place], with_subject=False).plain or NO_VALUE
        identification = [
            letter(place),
            run_label(comparison, place, is_public=True),
            timestamp(run.ref.made_at),
            commit,
        ]
        table.append([*identification, verdict_words(run), run.status_word, run.identity[:12]])
    # A column in which no run has a value is left out.
    columns = [column for column in zip(*table, strict=True) if set(column[1:]) != {NO_VALUE}]
    table = list(map(list, zip(*columns, strict=True)))
    yield from markdown_table(table[0], table[1:])
    yield from markdown_list("", list(remarks(comparison)))


def comparison_document(comparison: Comparison, has_named_metrics: bool) -> dict[str, Any]:
    """Returns the JSON of `compare`. If just one metric was named, its keys are at the top level as well."""
    metrics = {
        name: _metric_entry(comparison, compared, has_named_metrics) for name, compared in comparison.metrics.items()
    }
    document = {
        "headline": headline(comparison),
        "comparable": not doubts(comparison),
        "cautions": cautions(comparison),
        "notices": list(remarks(comparison)),
        "runs": [_run_entry(comparison, place) for place in range(len(comparison.runs))],
        "metrics": metrics,
    }
    if has_named_metrics and len(metrics) == 1:
        return document | next(iter(metrics.values()))
    return document


def _run_entry(comparison: Comparison, place: int) -> dict[str, Any]:
    run = comparison.runs[place]
    revision = revision_document(comparison.revisions[place])
    return {"letter": letter(place), **run_document(run), "time": iso_time(run.ref.made_at), **revision}


def _metric_entry(comparison: Comparison, compared: MetricComparison, with_examples: bool) -> dict[str, Any]:
    places = range(len(comparison.runs))

    def result(place: int) -> dict[str, Any]:
        measured, delta, interval, outcome = compared.results.get(place, (None,) * 4)
        value_keys = {"value": measured and measured.value, "value_interval": measured and measured.interval}
        return _run_entry(comparison, place) | value_keys | {"delta": delta, "interval": interval, "outcome": outcome}

    def values(example: int) -> list[float | None]:
        sides = (compared.sides.get(place) for place in places)
        return [float(side.value[example]) if side and side.counting[example] else None for side in sides]

    document = {
        "n_common": compared.n_common,
        "direction": compared.direction,
        "winner": None if compared.winner is None else letter(compared.winner),
        "runs": list(map(result, places)),
    }
    if with_examples:
        document["disagreements"] = [
            {"id": compared.ids[example], "values": values(example)} for example in compared.disagreements
        ]
    return document
