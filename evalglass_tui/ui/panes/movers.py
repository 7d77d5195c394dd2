"""The items of a diff, reached from the Diff tab."""

from collections.abc import Iterator

from evalglass_tui.model.scores import Rows
from evalglass_tui.present.exports import Document
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.movers import mover_detail, mover_documents, movers_listing
from evalglass_tui.review.movers import ORDERS, Movers
from evalglass_tui.ui.filtered_pane import FilteredPane


class MoversPane(FilteredPane[Movers]):
    TITLE = "Movers"
    has_tab = False
    ORDERS = ORDERS

    def rows_listing(self, data: Movers, rows: Rows) -> Listing[int]:
        return movers_listing(data, rows)

    def detail(self, data: Movers, item: int) -> Piece:
        return mover_detail(data, item, self.text_limit)

    def documents(self, data: Movers, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
        return mover_documents(data, rows, include_forbidden)
