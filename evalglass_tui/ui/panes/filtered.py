"""A pane of items that can be filtered, sorted, copied and exported, and the dialog that asks where to export."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar, cast

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from evalglass_tui.errors import UserError
from evalglass_tui.files.writing import write_whole
from evalglass_tui.model.scores import NO_ROWS, Rows
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.scores.exports import Document, Export, file_pieces
from evalglass_tui.present.scores.table import means_in_brief
from evalglass_tui.present.text import line, safe, to_readable_json
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.triage.matches import match_finder
from evalglass_tui.triage.query import Query, QueryError, parse
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.ui.clipboard import copy
from evalglass_tui.ui.dialogs.export import Destination, ExportDialog
from evalglass_tui.ui.editor import open_in_editor
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.note_writer import ItemAtCursor
from evalglass_tui.ui.panes.base import NOTE_BINDINGS, Pane
from evalglass_tui.ui.widgets.filter_bar import FilterBar
from evalglass_tui.wording import plural

_INSTANT_ROWS = 50_000
"""The most rows that are filtered on the interface thread. More, or a search of their text, takes a job."""

_BAR_PADDING = 6
"""The columns of the filter bar that hold neither the filter nor the count."""


class Filterable(Protocol):
    """What a `FilteredPane` needs of its data, which is a run's `Items` or a diff's `Movers`."""

    def __len__(self) -> int: ...
    def select(self, query: Query, order: str) -> Rows: ...
    def completions(self, text: str) -> list[tuple[str, str]]: ...
    def filter_warnings(self, query: Query) -> list[str]: ...
    def rankings(self, metric: str) -> list[Ranking]: ...
    def means_of(self, rows: Rows) -> dict[str, Mean]: ...
    def side_of(self, row: int) -> tuple[Items, int]: ...
    @property
    def has_forbidden(self) -> bool: ...


class _Selection(NamedTuple):
    """What a filter gave: the rows, their listing, and the note to show under the filter."""

    rows: Rows
    listing: Listing[int]
    note: Text


F = TypeVar("F", bound=Filterable)


class FilteredPane(Pane[F]):
    """A pane whose rows are scores, with a filter bar above them."""

    ORDERS: ClassVar[Sequence[str]]
    """The orders that sorting steps through. The first is the default."""
    has_item_filter = True
    BINDINGS = [
        Binding("enter", "open", "read", tooltip="Read the item on the whole screen"),
        Binding("slash", "filter", "filter", tooltip="Filter and search"),
        Binding("m", "match(1)", "next match", tooltip="Go to the next match in the item"),
        Binding("M", "match(-1)", "Go to the previous match", show=False),
        *NOTE_BINDINGS,
        Binding("s", "sort", "sort", tooltip="Change the order"),
        Binding("S", "slices", "slices", tooltip="Slices of this metric"),
        Binding("y", "copy_id", "Copy the id", show=False),
        Binding("Y", "copy_item", "Copy the item as JSON", show=False),
        Binding("e", "edit", "Open the row in $EDITOR", show=False),
        Binding("x", "export", "export", tooltip="Export the list"),
    ]

    def __init__(self, jobs: Jobs, include_forbidden: bool) -> None:
        super().__init__(jobs)
        self.bar = FilterBar(lambda text: self.data.completions(text) if self.data is not None else [])
        self.rows = NO_ROWS
        self.order = self.ORDERS[0]
        self._include_forbidden = include_forbidden
        self._applied_filter = ""
        """The filter that the rows on screen were selected by."""

    def compose(self) -> ComposeResult:
        yield self.bar
        yield from super().compose()

    def rows_listing(self, data: F, rows: Rows) -> Listing[int]:
        raise NotImplementedError

    def documents(self, data: F, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
        """Yields a JSON document for each row, to be copied or exported."""
        raise NotImplementedError

    def export(self, data: F, rows: Rows, include_forbidden: bool) -> Export:
        return Export(self.documents(data, rows, include_forbidden))

    def filter_warnings(self, data: F, query: Query) -> list[str]:
        return data.filter_warnings(query)

    def filter_note(self, data: F, query: Query, rows: Rows) -> str:
        """Returns the remark to show under the filter: by default, the means of the rows that it selects."""
        return means_in_brief(data.means_of(rows)) if query.terms else ""

    def rebuild(self, data: F) -> None:
        self._refilter(self.table.item_key)

    def items_changed(self) -> None:
        if self.newest_data is not None:
            self.show(self.newest_data)

    def notes_changed_here(self) -> None:
        """Redraws the same rows without filtering again.

        Even a row that the filter would now drop stays, or the next key would land on another item.
        """
        if self.data is not None:
            self.swap_in(self.data, self.rows_listing(self.data, self.rows), self.table.item_key)

    def narrow_to(self, text: str, key: Any = None) -> None:
        """Sets the filter and applies it, with the cursor on the item that has this key."""
        with self.bar.input.prevent(Input.Changed):
            self.bar.input.value = text
        self._refilter(key)

    def bookmark(self) -> Callable[[], None]:
        """Returns a function that puts the filter and the cursor back as they are now."""
        return partial(self.narrow_to, self.bar.input.value, self.table.item_key)

    def on_input_changed(self) -> None:
        self._refilter()

    def on_filter_bar_finished(self) -> None:
        self.take_focus()

    def _refilter(self, key: Any = None) -> None:
        """Applies the filter in the bar to the newest data, in a job if that may be slow."""
        data = self.newest_data
        order = self.order
        if data is None:
            return
        self.jobs.cancel(self.TITLE)
        try:
            query = parse(self.bar.input.value)
        except QueryError as error:
            self._show_filter_error(error)
            return

        def select() -> _Selection:
            rows = data.select(query, order)
            listing = self.rows_listing(data, rows)
            warnings = self.filter_warnings(data, query)
            if warnings and len(rows):
                note = line((" ".join(warnings), "warn"))
            else:
                note = line((self.filter_note(data, query, rows), "muted"))
            # An empty list has room to give the warnings in full.
            why_empty = " ".join([*warnings, listing.empty])
            return _Selection(rows, replace(listing, empty=why_empty), note)

        def show_selection(selection: _Selection) -> None:
            if query.text.strip() != self._applied_filter.strip():
                self.find = match_finder(query)
            self.rows = selection.rows
            self._applied_filter = query.text
            self.swap_in(data, selection.listing, key)
            count = f"{len(self.rows):,}"
            rest = f" of {len(data):,}, {order}"
            is_cramped = len(query.text + count + rest) + _BAR_PADDING > self.screen.size.width
            self.bar.note = selection.note
            self.bar.report(line(count, (" found" if is_cramped else rest, "muted")))

        if len(data) > _INSTANT_ROWS or any(term.reads_text or term.reads_transcripts for term in query.terms):
            self.jobs.start(self.TITLE, select, show_selection, self._show_filter_error)
            return
        try:
            show_selection(select())
        except UserError as error:
            self._show_filter_error(error)

    def _show_filter_error(self, error: UserError) -> None:
        """Shows why the filter cannot be applied. The list stays as the last good filter left it."""
        error_on_whole_filter = QueryError(self.bar.input.value, (0, len(self.bar.input.value)), str(error))
        self.bar.report(error=error if isinstance(error, QueryError) else error_on_whole_filter)

    def back(self) -> bool:
        """Cancels a search that is running, or else takes back a step as any pane does."""
        if self.jobs.cancel(self.TITLE):
            # If the cancelled search was for the filter already applied, going back to that would start it again.
            text = self._applied_filter if self._applied_filter != self.bar.input.value else ""
            self.narrow_to(text, self.table.item_key)
            self.notify("Search cancelled.")
            return True
        return super().back()

    def reset(self) -> bool:
        """Clears the filter. Esc does this only when there is nothing left to go back from."""
        if not self.bar.input.value.strip():
            return False
        self.narrow_to("", self.table.item_key)
        return True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "match":
            return bool(self.detail_view.match_status)
        return super().check_action(action, parameters)

    def action_match(self, step: int) -> None:
        self.detail_view.step_match(step)

    def action_filter(self) -> None:
        self.remove_class("zoomed")
        self.bar.edit()

    def action_sort(self) -> None:
        self.order = self.ORDERS[(self.ORDERS.index(self.order) + 1) % len(self.ORDERS)]
        self._refilter()

    def _items_and_row(self) -> tuple[Items, int] | None:
        """Returns the items of the run that the row under the cursor belongs to, and its row among them."""
        return None if self.data is None or self.table.item is None else self.data.side_of(self.table.item)

    @property
    def item_at_cursor(self) -> ItemAtCursor | None:
        if current := self._items_and_row():
            items, row = current
            return ItemAtCursor(items, row, is_whole_example=self.has_class("by-example"))
        return None

    @property
    def is_being_filtered(self) -> bool:
        return self.bar.input.value.strip() != self._applied_filter.strip() and bool(self.jobs.running(self.TITLE))

    @property
    def filtered(self) -> tuple[str, Rows] | None:
        return (self._applied_filter, self.rows) if self._applied_filter.strip() else None

    def rows_to_label(self, items: Items, metric: str) -> list[int]:
        if self.data is None or self.table.item is None:
            return []
        listed_items, _ = self.data.side_of(0)  # in a diff, these are the candidate's
        if listed_items is not items:
            return []
        cursor_index = int(np.argmax(self.rows == self.table.item))
        rows = self.rows[cursor_index:]
        scores = items.scores
        rows = rows[rows < len(items)]  # in a diff, the higher rows are the parent's
        is_wanted = scores.metric.is_one_of([metric]) & scores.is_counted & scores.is_example
        return cast(list[int], rows[is_wanted[rows]].tolist())

    def action_slices(self) -> None:
        if self.data is not None and (current := self._items_and_row()):
            items, row = current
            name = items.scores.metric[row]
            self.offer_slices(partial(self.data.rankings, name), items.run.metric_title(name), self.narrow_to)

    def action_copy_id(self) -> None:
        if current := self._items_and_row():
            items, row = current
            name = safe(str(items.scores.example[row]))
            copy(self.app, name, name)

    def action_copy_item(self) -> None:
        if self.data is not None and (current := self._items_and_row()):
            items, row = current
            with self.reporting_errors():
                (document,) = self.documents(self.data, np.array([self.table.item]), self._include_forbidden)
                examples = items.examples
                held_back = examples.forbidden[examples.of_score[row]] and not self._include_forbidden
                what = "the item, without its forbidden text" if held_back else "the item as JSON"
                copy(self.app, to_readable_json(document, indent=2), what)

    def action_edit(self) -> None:
        if current := self._items_and_row():
            items, row = current
            with self.reporting_errors():
                example = items.examples.for_score(row)
                if example is None or items.examples.is_from_a_copy:
                    raise UserError("This item has no row in today's sources.")
                if example.file_line is None:
                    raise UserError("This item is not a line of a file, so there is nothing to open.")
                items.notebook.subjects.read([row])  # so that it can still be tagged after the edit
                open_in_editor(self.app, *example.file_line)

    def action_export(self) -> None:
        data = self.data
        rows = self.rows
        if data is None:
            return

        size = len(self.table.listing)

        def write(destination: Destination | None) -> None:
            if destination:
                path = destination.path
                is_csv = path.suffix.lower() == ".csv"
                pieces = file_pieces(self.export(data, rows, destination.include_forbidden), is_csv)
                message = f"Wrote {plural(size, 'item')} to {path}"
                self.jobs.start(f"export {path}", partial(write_whole, path, pieces), lambda _: self.notify(message))

        self.app.push_screen(
            ExportDialog(f"Export {plural(size, 'item')}", data.has_forbidden, self._include_forbidden), write
        )
