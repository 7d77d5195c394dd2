"""The two lists of scores: a run's items, and the movers of a diff."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.reviews.movers import mover_detail, mover_documents, movers_listing, parent_value_line
from evalglass_tui.present.scores.detail import item_detail
from evalglass_tui.present.scores.exports import Document, Export, item_documents, per_example_export
from evalglass_tui.present.scores.table import examples_listing, items_listing
from evalglass_tui.present.text import Part
from evalglass_tui.review.movers import MOVER_ORDERS, Movers, movers_of
from evalglass_tui.triage.items import ORDERS, Items
from evalglass_tui.triage.query import Query
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.filtered import FilteredPane
from evalglass_tui.watch.present import item_marks


class ItemsPane(FilteredPane[Items]):
    """The Items tab, which lists a run's scores with a row for each score or for each example."""

    TITLE = "Items"
    ORDERS = ORDERS
    BINDINGS = [
        Binding("v", "switch_view", "view", tooltip="A row per score, or per example"),
        Binding("o", "others", "List the failures outside this slice", show=False),
    ]

    def __init__(self, jobs: Jobs, has_parents: bool, options: Options) -> None:
        """Makes the pane. With `has_parents`, an item's detail also shows what it scored in the run's parent."""
        super().__init__(jobs, options.include_forbidden)
        self._has_parents = has_parents
        self._options = options
        self._marks: tuple[Items, Callable[[int], Part]] | None = None
        """In watch mode, the items on show, and a function that gives the mark of a row of theirs that moved."""
        self._paired: tuple[Movers, str] | None = None
        """The run on show paired with its parent, and the parent's name."""
        self._paired_run: Run | None = None
        """The run that has been paired with its parent, or is being paired."""

    def follow(self, items: Items, movers: Movers | None) -> None:
        self._marks = None if movers is None else (items, item_marks(movers))
        if movers is not None:
            self.jobs.cancel("pair with the parent")
            self._paired = movers, "the earlier iteration"
            self._paired_run = items.run
        self.show(items)

    def rebuild(self, data: Items) -> None:
        """Lists the items, and starts to pair them with the parent's.

        Doing that here means that the parent is read only once somebody looks at the items.
        """
        super().rebuild(data)
        if self._has_parents and self._paired_run is not data.run:
            self._paired = None
            self._paired_run = data.run
            work = partial(self._paired_with_parent, data)
            self.jobs.start("pair with the parent", work, self._show_pairing, holds_keys=False)

    def _paired_with_parent(self, items: Items) -> tuple[Movers, str] | None:
        with suppress(UserError):  # the Metrics tab says why
            if found := self._options.new_workspace().nearest_parent(items.run, self._options.parent):
                parent, name = found
                return movers_of(parent, items), name
        return None

    def _show_pairing(self, paired: tuple[Movers, str] | None) -> None:
        self._paired = paired
        self.redraw_detail()

    def rows_listing(self, data: Items, rows: Rows) -> Listing[int]:
        if self.has_class("by-example"):
            return examples_listing(data, data.one_per_example(rows))
        marked_items, mark_of = self._marks or (None, None)
        return items_listing(data, rows, mark_of if marked_items is data else None)

    def detail(self, data: Items, item: int) -> Piece:
        movers, parent_name = self._paired or (None, "")
        if movers is None or movers.candidate.run.identity != data.run.identity:
            return item_detail(data, item)
        return item_detail(data, item, parent_value_line(movers, item, parent_name))

    def documents(self, data: Items, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
        return item_documents(data, rows, include_forbidden)

    def export(self, data: Items, rows: Rows, include_forbidden: bool) -> Export:
        if self.has_class("by-example"):
            return per_example_export(data, rows, include_forbidden)
        return super().export(data, rows, include_forbidden)

    def filter_warnings(self, data: Items, query: Query) -> list[str]:
        """Returns the warnings about a filter, or none if the explorer wrote it to list the items outside a slice."""
        return [] if data.ranking_excluded_by(query.text) else super().filter_warnings(data, query)

    def filter_note(self, data: Items, query: Query, rows: Rows) -> str:
        if ranking := data.ranking_excluded_by(query.text):
            return f"The other {len(rows):,} of the {data.count(ranking.metric, ranking.of):,} {ranking.of} items."
        if listed := data.slice_listed_by(query.text):
            ranking, _ = listed
            trouble = ranking.of
            if others := data.count(ranking.metric, trouble) - len(rows):
                return f"{len(rows):,} of the {len(rows) + others:,} {trouble} items; o lists the other {others:,}."
        return super().filter_note(data, query, rows)

    def action_others(self) -> None:
        if self.data is not None and (listed := self.data.slice_listed_by(self.bar.input.value)):
            ranking, listed_slice = listed
            self.narrow_to(ranking.filter_outside(listed_slice))

    def action_switch_view(self) -> None:
        self.toggle_class("by-example")
        if self.data is not None:
            self.rebuild(self.data)


class MoversPane(FilteredPane[Movers]):
    """Lists the items of a diff, each with its scores in the parent and in the candidate."""

    TITLE = "Movers"
    ORDERS = MOVER_ORDERS

    def rebuild(self, data: Movers) -> None:
        for side in (data.parent, data.candidate):
            side.refresh_notebook()
        super().rebuild(data)

    def rows_listing(self, data: Movers, rows: Rows) -> Listing[int]:
        return movers_listing(data, rows)

    def detail(self, data: Movers, item: int) -> Piece:
        return mover_detail(data, item)

    def documents(self, data: Movers, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
        return mover_documents(data, rows, include_forbidden)
