"""Asks before a promotion, and takes a waiver for each concern."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.present.badges import glyph, loud_badge
from evalglass_tui.present.layout import bullet, fit, stack
from evalglass_tui.present.listing import Listing, Wrapped
from evalglass_tui.present.reviews.concerns import concern_words, concerns_in_brief
from evalglass_tui.present.reviews.overview import which_run
from evalglass_tui.present.reviews.worse import worse_findings, worse_sentence
from evalglass_tui.present.text import line
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.review import Promotion
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.wording import sentence


class PromoteDialog(Dialog[frozenset[str]]):
    """Gives back the waivers."""

    BINDINGS = [Binding("space", "waive", "waive"), Binding("y", "promote", "promote")]

    def __init__(self, promotion: Promotion) -> None:
        super().__init__(f"Promote {promotion.review.candidate.run_id} to {promotion.target}")
        self._promotion, self._review = promotion, promotion.review
        self._table, self._words = Table(), TextView()

    def compose_body(self) -> ComposeResult:
        self._table.display = bool(self._review.concerns)
        summary = TextView(which_run(self._promotion))
        summary.id, summary.can_focus = "which-run", False
        yield summary
        yield self._table
        yield self._words

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        review = self._review

        def cells(concern: Concern) -> list[Wrapped]:
            return [Wrapped(line("[x]" if concern in review.waived else "[ ]"), concern_words(review, concern, False))]

        def banner(width: int) -> Text:
            return fit(
                [(0, loud_badge(review.recommendation)), (0, f"against the baseline: {concerns_in_brief(review)}")],
                width,
            )

        self._table.show(
            Listing([], [("", review.concerns)], cells, key=lambda c: (c.code, c.message), banner=banner, is_page=True),
            self._table.item_key,
        )
        self._explain()

    def _explain(self) -> None:
        review, promotion = self._review, self._promotion
        if promotion.refusal:
            verdict = line((f"Refused: {promotion.refusal}.", "bad"))
        elif review.open:
            verdict = line("Each concern needs its own waiver, which is logged. Space gives one.")
        else:
            kept = (
                "It is the first baseline." if promotion.is_first else "The old baseline is kept, for promote --undo."
            )
            verdict = line((f"No concern is open. Press y to promote. {kept}", "strong"))
        notes = (bullet(glyph("stale"), sentence(note)) for note in (*review.notices, *promotion.notes))
        unchecked = (bullet(glyph("unconfirmed"), (f"Not checked: {words}", "muted")) for words in review.unchecked)
        worse = (bullet(glyph("worse"), worse_sentence(review, finding)) for finding in worse_findings(review))
        self._words.show(stack(verdict, *worse, *notes, *unchecked))
        self.refresh_bindings()
        self.query_one("#hints").refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "promote":
            return not (self._promotion.refusal or self._review.open)
        return action != "waive" or (bool(self._review.concerns) and not self._promotion.refusal)

    def action_waive(self) -> None:
        concern = self._table.item
        own = {f"{concern.code}:{metric}" for metric in concern.metrics} or {concern.code}
        waivers = self._review.waivers
        self._review = self._promotion.review.waiving(waivers - own if concern.is_waived(waivers) else waivers | own)
        self._show()

    def action_promote(self) -> None:
        self.dismiss(self._review.waivers)
