"""The Labels tab, which compares one metric's evaluator with the labels."""

from typing import Any, NamedTuple

from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.notes.agreement import Agreement
from evalglass_tui.notes.notebook import NOTHING_TO_LABEL, metrics_to_label
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.notes.agreement import Row, agreement_listing, disputed_section, filter_for
from evalglass_tui.present.presenter import Presenter
from evalglass_tui.present.text import line
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.base import Note, Prompt
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import ComputedPane, ShowItems


class _Study(NamedTuple):
    """A metric's agreement with the labels, and the items that it was worked out from."""

    items: Items
    agreement: Agreement


class AgreementPane(ComputedPane[_Study]):
    TITLE = "Labels"
    BINDINGS = [
        Binding("enter", "open", "items", tooltip="List the disputed items"),
        Binding("L", "screen.label", "label", tooltip="Label a random sample"),
        Binding("m", "next_metric", "metric", tooltip="Turn to the next metric"),
        Binding("C", "draft_calibration", "draft calibration", tooltip="Write the figures to a calibration file"),
    ]

    def __init__(self, jobs: Jobs, presenter: Presenter[Any, Any]) -> None:
        super().__init__(jobs)
        self._presenter = presenter

    def follow(self, items: Items, movers: Movers | None) -> None:
        self.chosen = self.chosen or next(iter(metrics_to_label(items.notebook)), "")
        if not self.chosen:
            self.explain_emptiness(NOTHING_TO_LABEL)
        super().follow(items, movers)

    def action_next_metric(self) -> None:
        if self.items is not None and (names := metrics_to_label(self.items.notebook)):
            self.choose(names[(names.index(self.chosen) + 1) % len(names) if self.chosen in names else 0])

    def items_changed(self) -> None:
        self.work_out_again()

    def work_out(self, items: Items, chosen: str) -> tuple[_Study, Listing[Row]]:
        if chosen not in items.run.metrics:
            raise UserError(f"The run no longer has the metric {chosen}.")
        agreement = Agreement(items.notebook, chosen)
        return _Study(items, agreement), agreement_listing(agreement)

    def detail(self, data: _Study, item: Row) -> Piece:
        return disputed_section(data.items, data.agreement, ". Press Enter to list them.")

    @property
    def current_metric(self) -> str | None:
        return self.chosen

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "draft_calibration":
            return self._presenter.has_calibration_files and self.data is not None and bool(self.data.agreement.rows)
        if action == "next_metric":
            return self.items is not None and len(metrics_to_label(self.items.notebook)) > 1
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        if self.data and self.table.item:
            self.post_message(ShowItems(filter_for(self.data.agreement, self.table.item)))

    def action_draft_calibration(self) -> None:
        if self.data is None:
            return
        agreement = self.data.agreement
        home = self.data.items.run.home
        advice: list[str] = []

        def write(name: str) -> None:
            advice.append(self._presenter.draft_calibration(agreement, home / name.strip()))

        def show_advice(_: bool | None) -> None:
            if advice:
                self.app.push_screen(Note("A person has to approve it", line(advice[0])))

        path_hint = line((f"It is relative to {home}. No file is overwritten.", "muted"))
        stem = "".join(character if character.isalnum() else "_" for character in agreement.name)
        suggested = f"calibration/{stem}.json"
        self.app.push_screen(Prompt("Draft a calibration file", write, path_hint, suggested), show_advice)
