"""Clusters, and what the run says about its sources."""

from textual.binding import Binding

from evalglass_tui.model.scorecard import Cluster
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.scores.clusters import Group, clusters_listing, group_detail, run_sections
from evalglass_tui.triage.groups import UndiagnosedGroup, members
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.panes.scores import ShowItems


class ClustersPane(Pane[Items]):
    TITLE = "Clusters"
    BINDINGS = [Binding("enter", "open", "members", tooltip="List this cluster's items")]

    def listing(self, data: Items) -> Listing[Group]:
        return clusters_listing(run_sections(data))

    def detail(self, data: Items, item: Group) -> Piece:
        return group_detail(data, item)

    def action_open(self) -> None:
        if isinstance(self.table.item, Cluster | UndiagnosedGroup):
            self.post_message(ShowItems(members(self.table.item)))
        else:
            self.action_zoom()
