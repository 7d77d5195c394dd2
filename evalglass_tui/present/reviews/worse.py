"""Where the items that got worse concentrate, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.metrics.slices import figures_words
from evalglass_tui.present.text import line
from evalglass_tui.review.review import Review
from evalglass_tui.triage.example_text import Content, is_unspaced
from evalglass_tui.triage.slices.findings import Ranking, Slice
from evalglass_tui.wording import first_few

WORSE_TITLE = "Where it got worse"
_LABEL_CHARACTERS, _LABEL_WORDS, _LABEL_UNSPACED = 40, 3, 6


class WorseFinding(NamedTuple):
    ranking: Ranking
    found: Slice


def worse_sentence(review: Review, finding: WorseFinding, is_public: bool = False) -> Text:
    ranking, found = finding
    name = _public_name(found) if is_public else found.name
    where = " got worse where " if found is ranking.finding else " also got worse where "
    return line(
        metric_name(review.candidate, ranking.metric), where, (name, "strong"), f": {figures_words(ranking, found)}"
    )


def _public_name(found: Slice) -> str:
    """Metadata only, and of that only what reads as a label: a key can hold a whole question."""
    if found.is_in_text:
        return f"the {found.conditions[0].field}s have something in common, which evalglass-tui diff names"
    is_label = all(_is_label(text) for condition in found.conditions for text in (condition.key, condition.value))
    return found.name if is_label else "the metadata shares a value, which evalglass-tui diff names"


def _is_label(text: str) -> bool:
    if len(text) > _LABEL_CHARACTERS or any(map(Content(text).has, ("email", "url"))):
        return False
    unspaced = sum(1 for character in text if is_unspaced(character))
    return len(text.split()) <= _LABEL_WORDS and unspaced <= _LABEL_UNSPACED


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
