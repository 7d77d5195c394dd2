"""The Clusters tab."""

from functools import partial
from typing import TYPE_CHECKING, Any

from textual.binding import Binding

from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.presenter import Presenter
from evalglass_tui.present.scores.clusters import (
    TOOL_ERRORS,
    UNDIAGNOSED,
    Group,
    clusters_listing,
    filter_of,
    group_detail,
)
from evalglass_tui.triage.clusters import Cause, ToolFailure, causes, tool_failures
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane, ShowItems
from evalglass_tui.ui.panes.metrics import SliceSearch

if TYPE_CHECKING:
    from evalglass_tui.review.movers import Movers


class ClustersPane(Pane[Items]):
    """Lists the run's failures, grouped by cause."""

    TITLE = "Clusters"
    BINDINGS = [Binding("enter", "open", "members", tooltip="List this cluster's items")]

    def __init__(self, jobs: Jobs, presenter: Presenter[Any, Any]) -> None:
        super().__init__(jobs)
        self._presenter = presenter
        self._slice_search = SliceSearch(self)

    def follow(self, items: Items, movers: "Movers | None") -> None:
        self.show(items)

    def rebuild(self, data: Items) -> None:
        self.jobs.start(
            self.TITLE, partial(self.listing, data), lambda listing: self.swap_in(data, listing, self.table.item_key)
        )

    def listing(self, data: Items) -> Listing[Group]:
        behaviour = data.behaviour()
        all_causes = causes(data, behaviour)
        diagnosed = self._presenter.cluster_sections(data.run, [cause for cause in all_causes if cause.codes()])
        undiagnosed = [cause for cause in all_causes if not cause.codes()]
        of_tools = tool_failures(data, behaviour) if behaviour else []
        return clusters_listing(data.run, [(TOOL_ERRORS, of_tools), (UNDIAGNOSED, undiagnosed), *diagnosed])

    def detail(self, data: Items, item: Group) -> Piece:
        if isinstance(item, Cause) and not item.codes():
            self._slice_search.start_ranking(data, item.metrics[0])
        return group_detail(data, item)

    def action_open(self) -> None:
        if self.data is not None and isinstance(self.table.item, Cause | ToolFailure):
            self.post_message(ShowItems(filter_of(self.data, self.table.item)))
        else:
            self.action_zoom()
