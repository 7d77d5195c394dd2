"""Asks before a promotion, and takes a waiver for each concern."""

from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.baseline.promotion import Promotion
from evalglass_tui.present.layout import stack
from evalglass_tui.present.reviews.promotion import next_step, promotion_listing, which_run
from evalglass_tui.review.concerns import Concern
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView


class PromoteDialog(Dialog[frozenset[str]]):
    """Gives back the waivers."""

    BINDINGS = [Binding("space", "waive", "waive"), Binding("y", "promote", "promote")]

    def __init__(self, promotion: Promotion) -> None:
        super().__init__(f"Promote {promotion.review.candidate.run_id} to {promotion.draft.file.name}")
        self._promotion, self._review = promotion, promotion.review
        self._table, self._next_step = Table(), TextView()

    def compose_body(self) -> ComposeResult:
        summary = TextView(stack(*which_run(self._promotion)))
        summary.can_focus = self._next_step.can_focus = False
        yield from (summary, self._table, self._next_step)

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        self._table.show(promotion_listing(self._promotion, self._review), self._table.item_key)
        self._next_step.show(next_step(self._promotion, self._review))
        self.on_table_moved()

    def on_table_moved(self) -> None:
        self.refresh_bindings()
        self.query_one("#hints").refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "promote":
            return not (self._promotion.refusal or self._review.open)
        return action != "waive" or (isinstance(self._table.item, Concern) and not self._promotion.refusal)

    def action_waive(self) -> None:
        concern = self._table.item
        own = {f"{concern.code}:{metric}" for metric in concern.metrics} or {concern.code}
        waivers = self._review.waivers
        self._review = self._promotion.review.waiving(waivers - own if concern.is_waived(waivers) else waivers | own)
        self._show()

    def action_promote(self) -> None:
        self.dismiss(self._review.waivers)
