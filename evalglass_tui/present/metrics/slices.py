"""Slices as a list and as a sentence."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.numbers import p_value, share
from evalglass_tui.present.text import line
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.slices import Ranking, Slice
from evalglass_tui.wording import plural


def slice_name(found: Slice) -> str:
    return ", ".join(f"{key}={value}" for key, value in found.where.items())


def finding_words(found: Slice) -> Text:
    figures = f": {found.hits:,} of {found.n:,} ({share(found.rate)}), against {share(found.rate_elsewhere)} elsewhere."
    return line("concentrate in ", (slice_name(found), "strong"), figures)


def method_note(ranking: Ranking) -> Text:
    skipped = f" Skipped as nearly unique: {', '.join(ranking.skipped_keys)}." if ranking.skipped_keys else ""
    words = f"! marks a finding: Fisher's exact test, Holm-corrected for {plural(ranking.tried, 'slice')}, p < 0.05."
    return line((words + skipped, "muted"))


def ranking_listing(ranking: Ranking, trouble: str, why_none_possible: str = "") -> Listing[Slice]:
    """An empty list is an all-clear only if something was tested."""
    untested = f"No slice was tested: either no item is {trouble}, or all are, or no metadata groups them."
    return slices_listing(ranking.slices, trouble, why_none_possible or ("" if ranking.tried else untested))


def slices_listing(slices: Sequence[Slice], trouble: str, empty: str = "") -> Listing[Slice]:
    def cells(found: Slice) -> list[Cell]:
        name = line(("! ", "bad"), (slice_name(found), "strong")) if found.significant else f"  {slice_name(found)}"
        interval = f"{share(found.interval.lower)}–{share(found.interval.upper)}"
        chance = (p_value(found.adjusted_p), "" if found.significant else "muted")
        return [
            name,
            f"{found.n:,}",
            f"{found.hits:,}",
            share(found.rate),
            interval,
            share(found.rate_elsewhere),
            chance,
        ]

    name_width = 2 + widest(map(slice_name, slices), 6, 60)
    columns = [
        Col("  slice", min(name_width, 34), name_width),
        Col("n", widest((f"{found.n:,}" for found in slices), 1), align="right"),
        Col(trouble, len(trouble), align="right"),
        Col("rate", 6, align="right"),
        Col("95% interval", 12, drop=1),
        Col("elsewhere", 9, align="right"),
        Col("p", 6, align="right", drop=2),
    ]
    return Listing(columns, [("", slices)], cells, empty or f"No slice has more than its share of {trouble} items.")


def slices_document(metric: str, trouble: str, ranking: Ranking) -> dict[str, Any]:
    listed = [
        {
            "where": found.where,
            "n": found.n,
            "failing": found.hits,
            "rate": found.rate,
            "interval": found.interval,
            "rate_elsewhere": found.rate_elsewhere,
            "p": found.p,
            "adjusted_p": found.adjusted_p,
            "significant": found.significant,
            "filter": f"metric:{literal(metric)} is:{trouble} {found.terms}",
        }
        for found in ranking.slices
    ]
    return {
        "metric": metric,
        "of": trouble,
        "tried": ranking.tried,
        "skipped_keys": ranking.skipped_keys,
        "slices": listed,
    }
