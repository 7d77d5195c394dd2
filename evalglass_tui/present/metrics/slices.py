"""Slices as sentences, as a list and as JSON."""

from collections.abc import Iterable, Iterator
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
    """A finding, a part of one or, with neither, the rest."""

    found: Slice | None
    figures: Figures
    whole: Slice | None = None
    """What it is a part of."""


def _rate(figures: Figures) -> str:
    return NO_VALUE if figures.rate is None else share(figures.rate)


def figures_words(ranking: Ranking, found: Slice) -> str:
    """What follows the name of a slice. It holds no text of any example."""
    inside = found.inside
    whole = ranking.whole
    is_first = found is ranking.finding
    if ranking.of == MEAN:
        others = f"{number(found.elsewhere.mean)} elsewhere" if is_first else f"{number(ranking.rest.mean)} in the rest"
        return f"{number(inside.mean)} over {plural(inside.n, 'example')}, against {others}."
    words = f"{inside.hits:,} of {inside.n:,} ({_rate(inside)})"
    if ranking.has_repeats:
        words = f"{_rate(inside)} of the items of {plural(inside.n, 'example')}"
    if inside.opposite_hits:
        words += f", with {inside.opposite_hits:,} that moved the other way"
    if not is_first:
        return f"{words}. That explains {found.explains:,} more."
    noun = f"examples with {ranking.of} items" if ranking.has_repeats else _NOUNS.get(ranking.of, ranking.of)
    share_of_all = f"all {whole.hits:,}" if found.explains == whole.hits else f"{found.explains:,} of {whole.hits:,}"
    explained = f"{share_of_all} {noun}" + (" in the sample" if ranking.is_of_a_sample else "")
    return f"{words}, against {_rate(found.elsewhere)} elsewhere. That explains {explained}."


def finding_sentences(ranking: Ranking) -> Iterator[Text]:
    """One for each finding, or one that says why there is none."""
    for found in ranking.findings:
        is_whole = ranking.of == "unscored" and not (ranking.is_of_a_sample or ranking.has_repeats)
        if is_whole and found.inside.n == found.inside.hits == ranking.whole.hits:
            yield line(f"The {found.inside.n:,} unscored items are exactly those where ", (found.name, "strong"), ".")
            continue
        opening = f"{ranking.of.capitalize()} items concentrate"
        if ranking.of == MEAN:
            opening = f"The mean is {'higher' if (found.inside.mean or 0) > (ranking.rest.mean or 0) else 'lower'}"
        opening = opening if found is ranking.finding else "Also"
        yield line(f"{opening} where ", (found.name, "strong"), f": {figures_words(ranking, found)}")
    if not ranking.findings and (ranking.of == MEAN or ranking.whole.hits):
        yield line((without_finding(ranking), "muted"))


def without_finding(ranking: Ranking) -> str:
    subject = "the mean" if ranking.of == MEAN else f"the {ranking.of} items"
    if ranking.why_untested:
        return f"No slice was tested for {subject}. {ranking.why_untested}"
    if ranking.is_text_untested:
        return f"For {subject}, too little text was read to test it, and no slice of the metadata stands out."
    return f"For {subject}, nothing stands out among {plural(ranking.tried, 'slice')}."


def findings_first(rankings: Iterable[Ranking]) -> list[Ranking]:
    return sorted(rankings, key=lambda ranking: not ranking.findings)


def explanation(rankings: list[Ranking]) -> list[Text]:
    """All that was found about one metric, and then what the search left out."""
    limits = dict.fromkeys(limit for ranking in rankings for limit in ranking.limits)
    sentences = [sentence for ranking in findings_first(rankings) for sentence in finding_sentences(ranking)]
    return [*sentences, *(line((limit, "muted")) for limit in limits)]


def method_note(ranking: Ranking) -> Piece:
    notes = list(ranking.limits)
    if ranking.findings:
        tried = plural(ranking.tried, "slice")
        notes.append(f"Each is tested without the examples in the slices above it. p is corrected for {tried}.")
    if ranking.has_repeats and ranking.tried:
        notes.append("An example with repeats counts once.")
    if ranking.skipped_keys:
        notes.append(f"Skipped as nearly unique: {first_few(ranking.skipped_keys)}.")
    return stack(*(line((note, "muted")) for note in notes)) if notes else None


def slice_rows(ranking: Ranking) -> Iterator[SliceRow]:
    for found in ranking.findings:
        yield SliceRow(found, found.inside)
        yield from (SliceRow(part, part.inside, found) for part in found.parts)
    if ranking.findings:
        yield SliceRow(None, ranking.rest)


def ranking_listing(ranking: Ranking) -> Listing[SliceRow]:
    is_mean = ranking.of == MEAN
    rows = list(slice_rows(ranking))

    def cells(row: SliceRow) -> list[Part]:
        found = row.found
        figures = row.figures
        interval = row.figures.interval
        name = line(("! ", "bad"), (found.name, "strong")) if found else line("  the rest")
        rates = f"{share(interval.lower)}–{share(interval.upper)}" if interval else ""
        if found and row.whole:
            added = (condition.words for condition in found.conditions if condition not in row.whole.conditions)
            name = line(("  └ and ", "muted"), ", ".join(added))
        return [
            name,
            f"{figures.n:,}",
            f"{figures.hits:,}",
            number(figures.mean) if is_mean else _rate(figures),
            span(interval) if is_mean else rates,
            f"{found.explains:,} of {ranking.whole.hits:,}" if found and not row.whole else "",
            p_value(found.adjusted_p) if found else "",
        ]

    def width(column: int, least: int) -> int:
        return widest((cells(row)[column] for row in rows), least, 62)

    columns = [
        Col("  slice", min(width(0, 8), 34), width(0, 8)),
        Col("n", width(1, 1), align="right"),
        Col(ranking.of, 0 if is_mean else width(2, len(ranking.of)), align="right"),
        Col("mean" if is_mean else "rate", width(3, 4), align="right"),
        Col("95% interval", width(4, 12), drop=2),
        Col("explains", 0 if is_mean else width(5, 8), align="right"),
        Col("p", 6, align="right", drop=1),
    ]
    return Listing(columns, [("", rows)], cells, without_finding(ranking))


def printed_ranking(ranking: Ranking) -> RenderableType:
    if not ranking.findings:
        return stack(line(without_finding(ranking)), method_note(ranking))
    named = [(found.name, found) for found in ranking.findings] + [("the rest", None)]
    filters = facts((name, ranking.filter_for(found)) for name, found in named)
    return spaced(ranking_listing(ranking), section("Filters that list them", filters), method_note(ranking))


def slices_document(ranking: Ranking) -> dict[str, Any]:
    """Keys are a public interface: add, but never rename or remove."""

    def figures(some: Figures) -> dict[str, Any]:
        return {"n": some.n, "failing": some.hits, "rate": some.rate, "mean": some.mean, "interval": some.interval}

    def entry(found: Slice, whole: Slice | None = None) -> dict[str, Any]:
        return {
            "where": found.where,
            **figures(found.inside),
            "rate_elsewhere": found.elsewhere.rate,
            "mean_elsewhere": found.elsewhere.mean,
            "p": found.p,
            "adjusted_p": found.adjusted_p,
            "significant": True,
            "explains": found.explains,
            "within": whole.where if whole else None,
            "filter": ranking.filter_for(found),
        }

    entries: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    for found in ranking.findings:
        entries[found.is_in_text].append(entry(found))
        for part in found.parts:
            entries[part.is_in_text].append(entry(part, found))
    return {
        "metric": ranking.metric,
        "of": ranking.of,
        "tried": ranking.tried,
        "skipped_keys": ranking.skipped_keys,
        "slices": entries[False],
        "text_slices": entries[True],
        "all": figures(ranking.whole),
        "rest": figures(ranking.rest) | {"filter": ranking.filter_for(None)},
        "sampled": ranking.is_of_a_sample,
        "notices": list(filter(None, [ranking.why_untested, *ranking.limits])),
        "text_tested": not (ranking.why_untested or ranking.is_text_untested),
    }
