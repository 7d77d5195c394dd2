"""What the explorer shows before it promotes."""

from functools import partial

from rich.text import Text

from evalglass_tui.baseline.promotion import Promotion
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.number_text import timestamp
from evalglass_tui.present.badges import loud_badge
from evalglass_tui.present.layout import and_more, fit
from evalglass_tui.present.listing import Listing, Wrapped
from evalglass_tui.present.remarks import Remark
from evalglass_tui.present.reviews.concerns import concern_words, concerns_in_brief, headline
from evalglass_tui.present.reviews.metrics import value_of, values_of
from evalglass_tui.present.reviews.overview import Row, review_sections, row_key, row_words
from evalglass_tui.present.reviews.worse import WORSE_TITLE, worse_findings
from evalglass_tui.present.runs.header import verdict_badge
from evalglass_tui.present.text import joined, line
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.review import Review
from evalglass_tui.wording import sentence

_VALUES_NAMED = 3


def which_run(promotion: Promotion) -> list[Text]:
    """Runs of a project share their id, so this tells the one that would be promoted by its time and values."""
    candidate, diff = promotion.review.candidate, promotion.review.diff
    place = ("the latest run", "strong") if promotion.draft.is_latest else ("▲ NOT the latest run", "warn")
    metrics, figures = by_urgency(candidate.metrics.values()), []
    for metric in metrics[:_VALUES_NAMED]:
        values = " → ".join(values_of(diff.metrics[metric.name])) if diff else value_of(metric)
        figures.append(line((f"{metric.title} ", "muted"), values))
    more = and_more(len(metrics) - _VALUES_NAMED, " on the Metrics tab")
    return [joined("  ", timestamp(candidate.ref.time), place, verdict_badge(candidate)), joined(", ", *figures, more)]


def promotion_listing(promotion: Promotion, review: Review) -> Listing[Row]:
    """`review` has the waivers given so far."""

    def cells(row: Row) -> list[Wrapped]:
        if isinstance(row, Concern):
            return [
                Wrapped(line("[x]" if row in review.waived else "[ ]"), concern_words(review, row, with_code=False))
            ]
        return [row_words(review, row)]

    found = review_sections(review)
    found["Notices"] += (Remark("stale", sentence(note)) for note in promotion.notes)
    found[WORSE_TITLE] = list(worse_findings(review))
    sections = [(title, found[title]) for title in ("Concerns", "Notices", "Not checked", WORSE_TITLE)]
    parts = [(0, loud_badge(review.recommendation)), (0, line(f"against the baseline: {concerns_in_brief(review)}"))]
    return Listing([], sections, cells, key=row_key, banner=partial(fit, parts), is_page=True, opening=headline(review))


def next_step(promotion: Promotion, review: Review) -> Text:
    if promotion.refusal:
        return line((f"Refused: {promotion.refusal}.", "bad"))
    if review.open:
        return line("Each concern needs its own waiver, which is logged. Space gives one.")
    kept = "It is the first baseline." if promotion.is_first else "The old baseline is kept, for promote --undo."
    return line((f"Press y to promote. {kept}", "strong"))
