"""The first screen: every metric, and the gate under the cursor explained."""

from collections.abc import Mapping

from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.report import Metric, Preview
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.metrics.detail import metric_detail
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.text import Part, line, safe
from evalglass_tui.store.evaluators import own_file
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.ui.dialogs.slices import SlicesDialog
from evalglass_tui.ui.dialogs.what_if import WhatIfDialog
from evalglass_tui.ui.editor import open_in_editor
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.panes.scores import ShowItems


class MetricsPane(Pane[Items | Preview]):
    TITLE = "Metrics"
    BINDINGS = [
        Binding("enter", "open", "why", tooltip="List the items behind it"),
        Binding("a", "all_items", "all items", tooltip="List all its items"),
        Binding("S", "slices", "slices", tooltip="Where its failures concentrate"),
        Binding("w", "what_if", "what if", tooltip="Try other gate settings"),
        Binding("e", "edit", "Open its evaluator in $EDITOR", show=False),
        Binding("y", "copy", "Copy its name", show=False),
    ]

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.marks: Mapping[str, Part] = {}
        """What moved in watch mode."""

    def listing(self, data: Items | Preview) -> Listing[Metric]:
        if isinstance(data, Preview):
            return metrics_listing(data.metrics.values(), trusted=False)
        return metrics_listing(data.run.metrics.values(), data.run.trusted, self.marks)

    def detail(self, data: Items | Preview, item: Metric) -> Piece:
        if isinstance(data, Preview):
            return line(("These are the stored numbers. The scores are being read to check them.", "muted"))
        return metric_detail(data, item)

    def _current(self) -> tuple[Items, Metric] | None:
        return (self.data, self.table.item) if isinstance(self.data, Items) and self.table.item else None

    def action_open(self) -> None:
        if current := self._current():
            self.post_message(ShowItems(current[0].lead(current[1].name)))

    def action_all_items(self) -> None:
        if current := self._current():
            self.post_message(ShowItems(f"metric:{literal(current[1].name)}"))

    def action_slices(self) -> None:
        if current := self._current():
            items, name = current[0], current[1].name
            dialog = SlicesDialog(name, items.rankings(name), items.why_no_slices)
            self.app.push_screen(dialog, self._show_slice)

    def _show_slice(self, query: str | None) -> None:
        if query:
            self.post_message(ShowItems(query))

    def action_what_if(self) -> None:
        if current := self._current():
            with self.reporting_errors():
                self.app.push_screen(WhatIfDialog(current[0].run, current[1]))

    def action_copy(self) -> None:
        if metric := self.table.item:
            self.app.copy_to_clipboard(safe(metric.name))
            self.notify(f"Copied {metric.name}")

    def action_edit(self) -> None:
        if current := self._current():
            project, spec = current[0].run.project, current[1].current_spec
            with self.reporting_errors():
                if not (project and spec and (file := own_file(project, spec))):
                    raise UserError("Its evaluator is not a file of this project.")
                open_in_editor(self.app, file, 1)
