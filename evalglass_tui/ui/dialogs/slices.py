"""The dialog that lists the slices of one metric. Enter filters the items to one slice, or to the rest."""

from collections.abc import Sequence

from textual.binding import Binding

from evalglass_tui.present.metrics.slices import findings_first, method_note, ranking_listing
from evalglass_tui.triage.slices.findings import MEAN, Ranking
from evalglass_tui.ui.dialogs.choice import ChoiceDialog


class SlicesDialog(ChoiceDialog[str]):
    """Shows one ranking of slices at a time. Its result is the filter for the chosen slice."""

    BINDINGS = [Binding("enter", "choose", "list its items"), Binding("tab", "switch", "other kind")]

    def __init__(self, rankings: Sequence[Ranking], metric_title: str) -> None:
        super().__init__("")
        self._metric_title = metric_title
        self._rankings = findings_first(rankings)

    def on_mount(self) -> None:
        self._show_ranking()

    def _show_ranking(self) -> None:
        ranking = self._rankings[0]
        if ranking.of == MEAN:
            self.retitle(f"Slices of the whole run: the mean of {self._metric_title}")
        else:
            self.retitle(f"Slices of the whole run: {ranking.of} items of {self._metric_title}")
        self._table.show(ranking_listing(ranking))
        self._note.show(method_note(ranking))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch" or len(self._rankings) > 1

    def action_switch(self) -> None:
        self._rankings.append(self._rankings.pop(0))
        self._show_ranking()

    def action_choose(self) -> None:
        row = self._table.item
        ranking = self._rankings[0]
        if row and (row.figures.hits or ranking.of == MEAN or ranking.is_of_a_sample):
            self.dismiss(ranking.filter_for(row.finding))
        elif row:
            self.notify(f"The findings explain every {ranking.of} item.")
