"""Where the items that got worse concentrate, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.metrics.slices import figures_words
from evalglass_tui.present.text import line
from evalglass_tui.privacy import is_label, is_secret_name
from evalglass_tui.review.review import Review
from evalglass_tui.triage.slices.findings import Ranking, Slice
from evalglass_tui.wording import first_few, listed

WORSE_TITLE = "Where it got worse"


class WorseFinding(NamedTuple):
    ranking: Ranking
    found: Slice


def worse_sentence(review: Review, finding: WorseFinding, is_public: bool = False) -> Text:
    ranking, found = finding
    name = _public_name(found, review.candidate.input_keys) if is_public else found.name
    where = " got worse where " if found is ranking.finding else " also got worse where "
    return line(
        metric_name(review.candidate, ranking.metric), where, (name, "strong"), f": {figures_words(ranking, found)}"
    )


def _public_name(found: Slice, input_keys: tuple[str, ...]) -> str:
    """Names a slice for a comment: never by an example's text, and by metadata only where that reads as a label."""
    if found.is_in_text:
        return f"the {found.conditions[0].field}s have something in common, which evalglass-tui diff names"
    keys = [condition.key for condition in found.conditions]
    if not all(map(is_label, keys)):
        return "the metadata shares a value, which evalglass-tui diff names"
    is_private = any(key.startswith(input_keys) or is_secret_name(key) for key in keys)
    if is_private or not all(is_label(condition.value) for condition in found.conditions):
        return f"the examples are alike in {listed(keys)}, as evalglass-tui diff shows"
    return found.name


def worse_notes(review: Review, is_public: bool = False) -> Iterator[str]:
    """Of the metrics with no finding, and of what the search left out. A reason may quote a file, so is not public."""
    title = review.candidate.metric_title
    tested = [ranking for ranking in review.worse if not ranking.why_untested]
    if calm := [title(ranking.metric) for ranking in tested if not ranking.findings and not ranking.is_text_untested]:
        yield f"Among the items that got worse in {first_few(calm)}, nothing stands out."
    if unread := [title(ranking.metric) for ranking in tested if ranking.is_text_untested]:
        yield f"Of the items that got worse in {first_few(unread)}, only the metadata was tested."
    untested: dict[str, list[str]] = {}
    for ranking in review.worse:
        if ranking.why_untested:
            untested.setdefault("" if is_public else ranking.why_untested, []).append(title(ranking.metric))
    yield from (f"No slice of {first_few(names)} was tested. {why}".strip() for why, names in untested.items())
    limits = dict.fromkeys(limit for ranking in review.worse for limit in ranking.limits)
    yield from ["That search had limits, which evalglass-tui diff states."] if limits and is_public else limits


def worse_findings(review: Review) -> list[WorseFinding]:
    return [WorseFinding(ranking, found) for ranking in review.worse for found in ranking.findings]
