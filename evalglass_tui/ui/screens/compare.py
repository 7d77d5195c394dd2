"""The screen that shows several runs side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.binding import Binding

from evalglass_tui.model.ref import RunRef
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.comment import as_comment
from evalglass_tui.present.comparison.disagreements import Disagreements, disagreement_detail, disagreements_listing
from evalglass_tui.present.comparison.exports import comparison_markdown
from evalglass_tui.present.comparison.page import Row, comparison_listing, full_width, row_detail
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.text import line
from evalglass_tui.present.views import View
from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.clipboard import copy
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Drill, Pane
from evalglass_tui.ui.panes.runs import OpenRun
from evalglass_tui.ui.panes.view import ViewPane
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.workspace.comparing import compare

_SCROLLBAR_WIDTH = 1


class _ComparedRuns(NamedTuple):
    comparison: Comparison
    sides: Sequence[Items]
    """The items of each run, in the order of `comparison.runs`."""


class ComparePane(Pane[_ComparedRuns]):
    TITLE = "Compare"
    BINDINGS = [
        Binding("enter", "open", "examples", tooltip="List the examples on which the runs disagree, or open the run"),
        Binding("y", "copy", "copy as Markdown", tooltip="Copy the comparison as Markdown"),
    ]
    inner: ViewPane[Disagreements]

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.inner = ViewPane(jobs, View("Disagreements", disagreements_listing, disagreement_detail))

    def rebuild(self, data: _ComparedRuns) -> None:
        super().rebuild(data)
        self.call_after_refresh(self.go_to_row, next(iter(data.comparison.metrics), None))

    def listing(self, data: _ComparedRuns) -> Listing[Row]:
        has_room = full_width(data.comparison) + _SCROLLBAR_WIDTH <= self.app.size.width
        return comparison_listing(data.comparison, with_intervals=has_room, with_paths=False)

    def on_resize(self) -> None:
        if self.data:
            super().rebuild(self.data)

    def detail(self, data: _ComparedRuns, item: Row) -> Piece:
        return row_detail(data.comparison, item)

    def action_open(self) -> None:
        row = self.table.item
        if self.data and isinstance(row, MetricComparison):
            self.inner.explain_emptiness("")
            self.inner.show(Disagreements(self.data.comparison, row, self.data.sides))
            self.post_message(Drill(self.inner))
        elif self.data and isinstance(row, int):
            self.post_message(OpenRun(self.data.comparison.runs[row].ref))
        else:
            self.action_zoom()

    def action_copy(self) -> None:
        if self.data:
            copy(self.app, as_comment(comparison_markdown(self.data.comparison)), "the comparison as Markdown")


class CompareScreen(TabbedScreen):
    BINDINGS = [Binding("r", "app.pick", "other runs", tooltip="Choose other runs to compare")]

    def __init__(self, refs: Sequence[RunRef], options: Options) -> None:
        super().__init__()
        self._refs = refs
        self._options = options
        self.closes_on_escape = True
        self.tabs = [ComparePane.TITLE]
        self.signs = (("├──●──┤", "interval and value, to scale"),)

    def make_pane(self, title: str) -> ComparePane:
        return ComparePane(self.jobs)

    def on_mount(self) -> None:
        pane = self.pane
        pane.explain_emptiness("Comparing…")
        self.jobs.start("compare", self._load, pane.show, lambda error: pane.explain_emptiness(str(error)))

    def _load(self) -> _ComparedRuns:
        workspace = self._options.new_workspace()
        comparison = compare(workspace, self._refs)
        return _ComparedRuns(comparison, [workspace.items(run, "parent").prepared() for run in comparison.runs])

    def header(self, width: int) -> Text:
        return line(("Runs side by side", "heading"))
