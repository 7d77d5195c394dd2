"""The panes that draw any `View`, and so every tab that a format brings of its own."""

from typing import Any, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.views import View
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Drill, Pane
from evalglass_tui.ui.widgets.text_view import TextView

D = TypeVar("D")


class ViewPane(Pane[D]):
    def __init__(self, jobs: Jobs, view: View[D]) -> None:
        self.TITLE = view.title
        self._view = view
        super().__init__(jobs)
        self._summary = TextView()
        self._summary.can_focus = False
        self._summary.add_class("summary")
        self.set_class(view.summary is not None, "summed-up")

    def compose(self) -> ComposeResult:
        if self._view.summary:
            yield self._summary
        yield from super().compose()

    def listing(self, data: D) -> Listing[Any]:
        return self._view.listing(data)

    def detail(self, data: D, item: Any) -> Piece:
        return self._view.detail(data, item)

    def follow(self, items: Items, movers: Movers | None) -> None:
        self.show(cast(D, items.run))

    def rebuild(self, data: D) -> None:
        if self._view.summary:
            self._summary.show(self._view.summary(data))
        self.swap_in(data, self.listing(data), self.table.item_key or self._view.first_key(data))

    def explain_emptiness(self, why: str) -> None:
        if self._view.summary:
            self._summary.show(None)
        super().explain_emptiness(why)


class InnerViewPane(ViewPane[D]):
    """The pane that a row of an `OuterViewPane` opens."""

    def follow(self, items: Items, movers: Movers | None) -> None:
        """Ignores the new run, since the outer pane decides what this one shows."""


class OuterViewPane(ViewPane[D]):
    """The pane for a view whose rows open another view."""

    BINDINGS = [Binding("enter", "open", "why", tooltip="List what is behind it")]
    inner: ViewPane[tuple[D, Any]]

    def __init__(self, jobs: Jobs, view: View[D], inner: View[tuple[D, Any]]) -> None:
        super().__init__(jobs, view)
        self.inner = InnerViewPane(jobs, inner)

    def follow(self, items: Items, movers: Movers | None) -> None:
        super().follow(items, movers)
        if self.inner.data is not None:
            run = cast(D, items.run)
            listing = self.listing(run)
            _, opened_row = self.inner.data
            index = listing.index_of(listing.key(opened_row))
            if index is None:
                self.inner.explain_emptiness("The run no longer has the row that this was opened from.")
            else:
                self.inner.show((run, listing.row_at(index)))

    def action_open(self) -> None:
        if self.data is not None and self.table.item is not None and self._view.has_inner(self.table.item):
            self.inner.explain_emptiness("")
            self.inner.show((self.data, self.table.item))
            self.post_message(Drill(self.inner))
        else:
            self.action_zoom()
