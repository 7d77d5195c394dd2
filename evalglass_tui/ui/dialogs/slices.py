"""The ranked slices of one metric. Enter filters to one."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.present.metrics.slices import method_note, ranking_listing
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.slices import Ranking
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView


class SlicesDialog(Dialog[str]):
    """Gives back the filter for the chosen slice."""

    BINDINGS = [Binding("enter", "choose", "filter to it"), Binding("tab", "switch", "other kind")]

    def __init__(self, metric: str, rankings: Mapping[str, Ranking], no_metadata: str = "") -> None:
        """`rankings` is by the word that `is:` takes, and the first is shown first."""
        super().__init__("")
        self._metric, self._rankings, self._no_metadata = metric, rankings, no_metadata
        self._kinds = list(rankings)
        self._table, self._note = Table(), TextView()

    def compose_body(self) -> ComposeResult:
        yield self._table
        yield self._note

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        kind = self._kinds[0]
        ranking = self._rankings[kind]
        self.retitle(f"Where {kind} items of {self._metric} concentrate")
        self._table.show(ranking_listing(ranking, kind, self._no_metadata))
        self._note.show(method_note(ranking))

    def action_switch(self) -> None:
        self._kinds.append(self._kinds.pop(0))
        self._show()

    def on_table_chosen(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        if found := self._table.item:
            self.dismiss(f"metric:{literal(self._metric)} is:{self._kinds[0]} {found.terms}")
