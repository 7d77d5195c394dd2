"""The base classes of every pane, and the messages by which a pane asks the screen for another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.message import Message

from evalglass_tui.errors import UserError
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.matches import MatchFinder
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.ui.dialogs.slices import SlicesDialog
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.note_writer import ItemAtCursor
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView

if TYPE_CHECKING:
    from evalglass_tui.review.movers import Movers


D = TypeVar("D")


NOTE_BINDINGS = [
    Binding("T", "screen.tag", "tag", tooltip="Tag or label the item, and move on"),
    Binding("full_stop", "screen.tag_again", "Set the last tag again, and move on", show=False),
    Binding("N", "screen.note", "note", tooltip="Write a note on the item"),
]
"""The keys for tags and notes, for a pane whose rows are items."""
REPORT_BINDING = Binding("X", "screen.report", "report", tooltip="Write an HTML report of what is in view")
"""The key for a report, for a pane on which it deserves a place among the first hints."""


class Drill(Message):
    """Asks the screen to go to a pane in a way that Esc takes back, and to call `then` once it is there."""

    def __init__(self, pane: "Pane[Any]", then: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self.pane = pane
        self.then = then


class ShowItems(Message):
    """Asks the screen to go to the Items tab with this filter."""

    def __init__(self, query: str) -> None:
        super().__init__()
        self.query = query


class _DetailedRow(NamedTuple):
    """The row whose detail is on screen."""

    listing: Listing[Any]
    cursor: int
    key: Any


class Pane(Container, Generic[D]):
    """A list, and the detail of the row under the cursor. `D` is the immutable data that the pane shows."""

    TITLE: str
    has_item_filter = False
    inner: "Pane[Any] | None" = None
    """The pane without a tab that this one opens."""
    BINDINGS = [
        Binding("enter", "open", "open"),
        Binding("z", "zoom", "Zoom the detail", show=False),
        Binding("J", "scroll_detail(0.5)", "Detail down", show=False),
        Binding("K", "scroll_detail(-0.5)", "Detail up", show=False),
        Binding("minus", "fold(-1)", "fold", tooltip="Fold JSON by one level"),
        Binding("plus,equals_sign", "fold(1)", "unfold", tooltip="Unfold JSON by one level"),
        Binding("n", "step(1)", "next"),
        Binding("p", "step(-1)", "previous"),
    ]

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(id=self.TITLE.lower().replace(" ", "-"))
        self.jobs = jobs
        self.table = Table()
        self.detail_view = TextView()
        self.data: D | None = None
        """The data that the list on screen was made from."""
        self.newest_data: D | None = None
        """The newest data, which a hidden or busy pane may not show yet."""
        self.find: MatchFinder | None = None
        """The search whose matches are marked in the detail."""
        self._needs_rebuild = False
        self._waiting_work: Callable[[], object] | None = None
        self._detail_state = "", False, False
        """What the key hints last knew of the detail: its match status, and whether it can fold and unfold."""
        self._detailed_row: _DetailedRow | None = None

    def compose(self) -> ComposeResult:
        with Container(classes="split"):
            yield self.table
            yield self.detail_view

    @property
    def with_inner_pane(self) -> "list[Pane[Any]]":
        """This pane, followed by its inner pane if it has one."""
        return [self, self.inner] if self.inner else [self]

    def listing(self, data: D) -> Listing[Any]:
        """Returns the list to show for the data."""
        raise NotImplementedError

    def detail(self, data: D, item: Any) -> Piece:
        """Returns the detail to show for one row of the list."""
        raise NotImplementedError

    def follow(self, items: Items, movers: "Movers | None") -> None:
        """Takes each new version of the open run. In watch mode, `movers` is what moved since the last one."""

    def items_changed(self) -> None:
        """Updates the pane after more of the open run's history has been read, or its notes have changed."""

    def notes_changed_here(self) -> None:
        """Updates the pane after the user has written or undone a note while it was in view."""
        self.items_changed()

    @property
    def item_at_cursor(self) -> ItemAtCursor | None:
        """The item under the cursor, if the row is one."""
        return None

    @property
    def is_being_filtered(self) -> bool:
        """Whether the rows on show are about to give way to those of a new filter."""
        return False

    @property
    def filtered(self) -> tuple[str, Rows] | None:
        """The filter that the pane's items are narrowed by, and the rows that it keeps. None if there is none."""
        return None

    @property
    def current_metric(self) -> str | None:
        """The name of the metric that the cursor is on, if any."""
        item = self.item_at_cursor
        return item.items.scores.metric[item.row] if item else None

    def rows_to_label(self, items: Items, metric: str) -> list[int]:
        """Returns the listed rows of `items` that can be labelled in this metric, from the cursor on."""
        return []

    def show(self, data: D) -> None:
        """Gives the pane new data. A hidden pane puts off drawing it until it is looked at."""
        self.newest_data = data
        self._needs_rebuild = True
        if self.display:
            self.catch_up()

    def explain_emptiness(self, why: str) -> None:
        """Drops the pane's data, and shows `why` in place of the list."""
        self.data = None
        self.newest_data = None
        self.remove_class("zoomed")
        self.table.show(Listing([], [], lambda item: [], why))
        self.detail_view.show(None)

    @property
    def is_looked_at(self) -> bool:
        return self.display

    def when_looked_at(self, work: Callable[[], object]) -> None:
        """Calls `work` now, or as soon as the pane is looked at. It replaces any work that is still waiting."""
        self._waiting_work = work
        if self.is_looked_at:
            self.catch_up()

    def catch_up(self) -> None:
        """Does the work that was waiting for the pane to be looked at, and draws any data not yet drawn."""
        work = self._waiting_work
        self._waiting_work = None
        if work:
            work()
        if self._needs_rebuild and self.newest_data is not None:
            self._needs_rebuild = False
            self.rebuild(self.newest_data)

    def rebuild(self, data: D) -> None:
        """Makes the list for the data and shows it, with the cursor on the same item as before."""
        self.swap_in(data, self.listing(data), self.table.item_key)

    def swap_in(self, data: D, listing: Listing[Any], key: Any) -> None:
        """Puts a finished listing and its data on screen, with the cursor on the item that has this key."""
        self.data = data
        self.table.show(listing, key)
        self.refresh_bindings()  # which keys apply can depend on the data
        if self.zoomed and self.display and not len(listing):  # there is no item to fill the screen with
            self.action_zoom()
        self.redraw_detail()  # at once, or one frame would show the new list beside the old detail

    def go_to_row(self, key: Any) -> None:
        """Moves the cursor to the item with this key, or else to the first. It scrolls no further than it must."""
        self.table.move_to(self.table.listing.index_of(key) or 0)

    def redraw_detail(self) -> None:
        table = self.table
        before = self._detailed_row
        self._detailed_row = _DetailedRow(table.listing, table.cursor, table.item_key)
        content = None if self.data is None or table.item is None else self.detail(self.data, table.item)
        is_same_item = before is not None and before.key == table.item_key
        self.detail_view.show(content, keep_place=is_same_item, find=self.find)

    def on_text_view_changed(self) -> None:
        view = self.detail_view
        state = view.match_status, view.can_fold(-1), view.can_fold(1)
        if state != self._detail_state:
            self._detail_state = state
            self.refresh_bindings()

    def on_table_moved(self) -> None:
        shown = self._detailed_row
        if shown is None or shown.listing is not self.table.listing or shown.cursor != self.table.cursor:
            self.redraw_detail()

    def on_table_chosen(self) -> None:
        self.action_open()

    @property
    def zoomed(self) -> bool:
        """Whether the detail fills the pane, and the list is hidden."""
        return self.has_class("zoomed")

    def take_focus(self) -> None:
        self.screen.set_focus(self.detail_view if self.zoomed else self.table)

    def back(self) -> bool:
        """Takes back the last step taken inside the pane, and returns whether there was one."""
        if not (self.zoomed or self.detail_view.has_focus):
            return False
        self.remove_class("zoomed")
        self.take_focus()
        self.redraw_detail()  # a detail may say less when it shares the screen
        return True

    def reset(self) -> bool:
        """Handles Esc when there is nowhere to go back to, and returns whether it did anything."""
        return False

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Catches a UserError, and shows it as a notification."""
        try:
            yield
        except UserError as error:
            self.notify(str(error), severity="error")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "fold":
            return self.detail_view.can_fold(-1 if parameters == (-1,) else 1)
        if action == "step":
            return self.zoomed
        return not (action == "open" and self.zoomed)

    def offer_slices(self, rank: Callable[[], list[Ranking]], metric_title: str, show: Callable[[str], None]) -> None:
        """Ranks a metric's slices in the background, and then lets the user choose one in a dialog.

        `show` is called with the filter of the slice that is chosen.
        """

        def offer(rankings: list[Ranking]) -> None:
            if self.display:
                self.app.push_screen(SlicesDialog(rankings, metric_title), lambda query: show(query) if query else None)

        self.jobs.start("slices", rank, offer)

    def action_open(self) -> None:
        self.action_zoom()

    def action_zoom(self) -> None:
        if self.zoomed or self.table.item is not None:
            self.toggle_class("zoomed")
            self.take_focus()
            self.redraw_detail()

    def action_step(self, step: int) -> None:
        self.table.action_move(step)

    def action_fold(self, step: int) -> None:
        self.detail_view.fold(step)

    def action_scroll_detail(self, pages: float) -> None:
        self.detail_view.action_pages(pages)


class ComputedPane(Pane[D]):
    """A pane whose data is worked out in the background, from the open run and a subject that the user chose."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.items: Items | None = None
        self.chosen = ""
        """What the pane is about, such as a metric or a metadata key."""

    def work_out(self, items: Items, chosen: str) -> tuple[D, Listing[Any]]:
        """Returns the pane's data and its listing.

        It runs in a worker. If it raises UserError, the message takes the place of the list.
        """
        raise NotImplementedError

    def follow(self, items: Items, movers: "Movers | None") -> None:
        self.items = items
        self.work_out_again()

    def choose(self, chosen: str) -> None:
        """Turns the pane to another subject."""
        self.chosen = chosen
        self.explain_emptiness("Working it out…")
        self.work_out_again()

    def work_out_again(self) -> None:
        self.when_looked_at(self._start_working_out)

    def _start_working_out(self) -> None:
        if self.items is None or not self.chosen:
            return
        self.jobs.start(
            self.TITLE,
            partial(self.work_out, self.items, self.chosen),
            lambda done: self.swap_in(*done, self.table.item_key),
            lambda error: self.explain_emptiness(str(error)),
        )
