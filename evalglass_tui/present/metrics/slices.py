"""Slices as sentences, as a list and as JSON."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rich.console import RenderableType
from rich.text import Text

from evalglass_tui.number_text import NO_VALUE, number, p_value, share, span
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import facts, section, spaced, stack
from evalglass_tui.present.listing import Col, Listing, widest
from evalglass_tui.present.text import Part, line
from evalglass_tui.triage.slices.findings import MEAN, Figures, Ranking, Slice
from evalglass_tui.wording import first_few, plural

_NOUNS = {"failing": "failures", "worse": "that got worse", "better": "that got better"}


class SliceRow(NamedTuple):
    """A row of a ranking's table: a finding, a part of one or, if `finding` is None, the rest of the examples."""

    finding: Slice | None
    figures: Figures
    whole: Slice | None = None
    """The finding that this row is a part of."""


def _rate(figures: Figures) -> str:
    return NO_VALUE if figures.rate is None else share(figures.rate)


def figures_words(ranking: Ranking, finding: Slice) -> str:
    """Returns a slice's figures in words, to follow its name. They hold no text of any example."""
    inside = finding.inside
    whole = ranking.whole
    is_first = finding is ranking.finding
    if ranking.of == MEAN:
        others = (
            f"{number(finding.elsewhere.mean)} elsewhere" if is_first else f"{number(ranking.rest.mean)} in the rest"
        )
        return f"{number(inside.mean)} over {plural(inside.n, 'example')}, against {others}."
    if ranking.has_repeats:
        words = f"{_rate(inside)} of the items of {plural(inside.n, 'example')}"
    else:
        words = f"{inside.hits:,} of {inside.n:,} ({_rate(inside)})"
    if inside.opposite_hits:
        words += f", with {inside.opposite_hits:,} that moved the other way"
    if not is_first:
        return f"{words}. That explains {finding.explains:,} more."
    noun = f"examples with {ranking.of} items" if ranking.has_repeats else _NOUNS.get(ranking.of, ranking.of)
    share_of_all = (
        f"all {whole.hits:,}" if finding.explains == whole.hits else f"{finding.explains:,} of {whole.hits:,}"
    )
    explained = f"{share_of_all} {noun}" + (" in the sample" if ranking.is_of_a_sample else "")
    return f"{words}, against {_rate(finding.elsewhere)} elsewhere. That explains {explained}."


def finding_sentences(
    ranking: Ranking, name_of: Callable[[Slice], str] = lambda finding: finding.name
) -> Iterator[Text]:
    """Yields a sentence for each finding."""
    for finding in ranking.findings:
        name = name_of(finding), "strong"
        counts_every_unscored_item = ranking.of == "unscored" and not (ranking.is_of_a_sample or ranking.has_repeats)
        if counts_every_unscored_item and finding.inside.n == finding.inside.hits == ranking.whole.hits:
            yield line(f"The {finding.inside.n:,} unscored items are exactly those where ", name, ".")
            continue
        if finding is not ranking.finding:
            opening = "Also"
        elif ranking.of == MEAN:
            is_higher = (finding.inside.mean or 0) > (ranking.rest.mean or 0)
            opening = f"The mean is {'higher' if is_higher else 'lower'}"
        else:
            opening = f"{ranking.of.capitalize()} items concentrate"
        yield line(f"{opening} where ", name, f": {figures_words(ranking, finding)}")


def _ranking_sentences(ranking: Ranking) -> Iterator[Text]:
    """Yields a sentence for each finding, or one that says why there is none."""
    yield from finding_sentences(ranking)
    if not ranking.findings and (ranking.of == MEAN or ranking.whole.hits):
        yield line((_why_no_finding(ranking), "muted"))


def _why_no_finding(ranking: Ranking) -> str:
    """Returns the sentence that says why a ranking has no finding."""
    subject = "the mean" if ranking.of == MEAN else f"the {ranking.of} items"
    if ranking.why_untested:
        return f"No slice was tested for {subject}. {ranking.why_untested}"
    if ranking.is_text_untested:
        return f"For {subject}, too little text was read to test it, and no slice of the metadata stands out."
    return f"For {subject}, nothing stands out among {plural(ranking.tried, 'slice')}."


def findings_first(rankings: Iterable[Ranking]) -> list[Ranking]:
    """Returns the rankings with those that found something first."""
    return sorted(rankings, key=lambda ranking: not ranking.findings)


def explanation(rankings: list[Ranking]) -> list[Text]:
    """Returns sentences on all that was found about one metric, and then on what the search left out."""
    limits = dict.fromkeys(limit for ranking in rankings for limit in ranking.limits)
    sentences = [sentence for ranking in findings_first(rankings) for sentence in _ranking_sentences(ranking)]
    return [*sentences, *(line((limit, "muted")) for limit in limits)]


def findings_in_brief(rankings: list[Ranking]) -> Iterator[tuple[str, Piece]]:
    """Yields a label and a few short lines for each ranking that has anything to explain, and for what was left out."""
    for ranking in rankings:
        label = {"unscored": "unscored", MEAN: "stands out"}.get(ranking.of, "cause")
        if ranking.findings:
            yield label, stack(*(_finding_in_brief(ranking, finding) for finding in ranking.findings))
        elif ranking.why_untested or ranking.is_text_untested:
            yield label, line((_why_no_finding(ranking), "muted")) if ranking.of == MEAN or ranking.whole.hits else None
        elif ranking.whole.hits and ranking.of != MEAN:
            yield label, line((f"nothing stands out among {plural(ranking.tried, 'slice')}", "muted"))
    limits = dict.fromkeys(limit for ranking in rankings for limit in ranking.limits)
    yield "limits", stack(*(line((limit, "muted")) for limit in limits)) if limits else None


def _finding_in_brief(ranking: Ranking, finding: Slice) -> Text:
    name = finding.name, "strong"
    if ranking.of == MEAN:
        return line(name, f": {figures_words(ranking, finding).removesuffix('.')}")
    if finding is not ranking.finding:
        return line(name, f": {finding.explains:,} more")
    hits = ranking.whole.hits
    explained = f"all {hits:,}" if finding.explains == hits else f"{finding.explains:,} of {hits:,}"
    noun = " failures" if ranking.of == "failing" and not ranking.has_repeats else ""
    return line(name, f": {explained}{noun}", " in the sample" if ranking.is_of_a_sample else None)


def method_note(ranking: Ranking) -> Piece:
    """Returns notes on how the slices were tested and what was left out, or None if there is nothing to say."""
    notes = list(ranking.limits)
    if ranking.findings:
        tried = plural(ranking.tried, "slice")
        notes.append(f"Each is tested without the examples in the slices above it. p is corrected for {tried}.")
    if ranking.has_repeats and ranking.tried:
        notes.append("An example with repeats counts once.")
    if ranking.skipped_keys:
        notes.append(f"Skipped as nearly unique: {first_few(ranking.skipped_keys)}.")
    return stack(*(line((note, "muted")) for note in notes)) if notes else None


def _slice_rows(ranking: Ranking) -> Iterator[SliceRow]:
    for finding in ranking.findings:
        yield SliceRow(finding, finding.inside)
        yield from (SliceRow(part, part.inside, finding) for part in finding.parts)
    if ranking.findings:
        yield SliceRow(None, ranking.rest)


def ranking_listing(ranking: Ranking) -> Listing[SliceRow]:
    is_mean = ranking.of == MEAN
    rows = list(_slice_rows(ranking))

    def cells(row: SliceRow) -> list[Part]:
        finding = row.finding
        figures = row.figures
        interval = row.figures.interval
        name = line(("! ", "bad"), (finding.name, "strong")) if finding else line("  the rest")
        rates = f"{share(interval.lower)}–{share(interval.upper)}" if interval else ""
        if finding and row.whole:
            added = (condition.words for condition in finding.conditions if condition not in row.whole.conditions)
            name = line(("  └ and ", "muted"), ", ".join(added))
        return [
            name,
            f"{figures.n:,}",
            f"{figures.hits:,}",
            number(figures.mean) if is_mean else _rate(figures),
            span(interval) if is_mean else rates,
            f"{finding.explains:,} of {ranking.whole.hits:,}" if finding and not row.whole else "",
            p_value(finding.adjusted_p) if finding else "",
        ]

    def width(column: int, least: int) -> int:
        return widest((cells(row)[column] for row in rows), least, 62)

    columns = [
        Col("  slice", min(width(0, 8), 34), width(0, 8)),
        Col("n", width(1, 1), align="right"),
        Col(ranking.of, 0 if is_mean else width(2, len(ranking.of)), align="right"),
        Col("mean" if is_mean else "rate", width(3, 4), align="right"),
        Col("95% interval", width(4, 12), drop_order=2),
        Col("explains", 0 if is_mean else width(5, 8), align="right"),
        Col("p", 6, align="right", drop_order=1),
    ]
    return Listing(columns, [("", rows)], cells, _why_no_finding(ranking))


def printed_ranking(ranking: Ranking) -> RenderableType:
    if not ranking.findings:
        return stack(line(_why_no_finding(ranking)), method_note(ranking))
    named = [(finding.name, finding) for finding in ranking.findings] + [("the rest", None)]
    filters = facts((name, ranking.filter_for(finding)) for name, finding in named)
    return spaced(ranking_listing(ranking), section("Filters that list them", filters), method_note(ranking))


def slices_document(ranking: Ranking) -> dict[str, Any]:
    """Returns a ranking as JSON. Keys are a public interface: add, but never rename or remove."""

    def figure_keys(figures: Figures) -> dict[str, Any]:
        return {
            "n": figures.n,
            "failing": figures.hits,
            "rate": figures.rate,
            "mean": figures.mean,
            "interval": figures.interval,
        }

    def entry(finding: Slice, whole: Slice | None = None) -> dict[str, Any]:
        return {
            "where": finding.where,
            **figure_keys(finding.inside),
            "rate_elsewhere": finding.elsewhere.rate,
            "mean_elsewhere": finding.elsewhere.mean,
            "p": finding.p,
            "adjusted_p": finding.adjusted_p,
            "significant": True,
            "explains": finding.explains,
            "within": whole.where if whole else None,
            "filter": ranking.filter_for(finding),
        }

    metadata_slices: list[dict[str, Any]] = []
    text_slices: list[dict[str, Any]] = []
    for row in _slice_rows(ranking):
        if row.finding is not None:
            entries = text_slices if row.finding.is_in_text else metadata_slices
            entries.append(entry(row.finding, row.whole))
    return {
        "metric": ranking.metric,
        "of": ranking.of,
        "tried": ranking.tried,
        "skipped_keys": ranking.skipped_keys,
        "slices": metadata_slices,
        "text_slices": text_slices,
        "all": figure_keys(ranking.whole),
        "rest": figure_keys(ranking.rest) | {"filter": ranking.filter_for(None)},
        "sampled": ranking.is_of_a_sample,
        "notices": list(filter(None, [ranking.why_untested, *ranking.limits])),
        "text_tested": not (ranking.why_untested or ranking.is_text_untested),
    }
