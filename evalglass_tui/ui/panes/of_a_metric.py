"""The Tools and Confusion panes, which are opened from a metric on the Metrics tab."""

from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.present.agents.tools import Toolbox, tool_detail, tools_listing
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.metrics.confusion import cell_detail, cells_listing
from evalglass_tui.triage.confusion import Cell, Confusion
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.transcripts.behaviour import behaviour_of
from evalglass_tui.triage.transcripts.tools import Tool
from evalglass_tui.ui.panes.base import ComputedPane, ShowItems


def _metric(items: Items, name: str) -> Metric:
    """Returns a metric of the run, which in watch mode may have lost it. Raises UserError if it or the text is gone."""
    if name not in items.run.metrics:
        raise UserError(f"This run has no metric {name}.")
    if not len(items.examples):
        raise UserError(f"This needs the examples' text. {items.examples.why_missing}")
    return items.run.metrics[name]


class ToolsPane(ComputedPane[Toolbox]):
    """Lists each tool with its calls and errors, and one metric's results with and without it."""

    TITLE = "Tools"
    BINDINGS = [
        Binding("enter", "open", "items", tooltip="List the items that call it"),
        Binding("e", "failures", "errors", tooltip="List the items in which it fails"),
    ]

    def work_out(self, items: Items, chosen: str) -> tuple[Toolbox, Listing[Tool]]:
        metric = _metric(items, chosen)
        toolbox = Toolbox.of(items, behaviour_of(items.examples), metric)
        return toolbox, tools_listing(toolbox)

    def detail(self, data: Toolbox, item: Tool) -> Piece:
        return tool_detail(data, item)

    def action_open(self) -> None:
        if tool := self.table.item:
            self.post_message(ShowItems(f"metric:{literal(self.chosen)} {tool.called.term}"))

    def action_failures(self) -> None:
        if tool := self.table.item:
            self.post_message(ShowItems(f"metric:{literal(self.chosen)} {tool.failed.term}"))


class ConfusionPane(ComputedPane[Confusion]):
    """Lists the cells of a metric's confusion matrix, and shows the whole matrix with the one under the cursor."""

    TITLE = "Confusion"
    BINDINGS = [Binding("enter", "open", "items", tooltip="List the cell's items")]

    def work_out(self, items: Items, chosen: str) -> tuple[Confusion, Listing[Cell]]:
        confusion = items.confusion(_metric(items, chosen).name)
        return confusion, cells_listing(confusion)

    def detail(self, data: Confusion, item: Cell) -> Piece:
        return cell_detail(data, item)

    def action_open(self) -> None:
        if self.data and self.table.item:
            self.post_message(ShowItems(self.data.filter_for(self.table.item)))
