"""The table widget that shows every list. It draws only the rows in view, so its length costs nothing."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, cast

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from evalglass_tui.present.listing import Heading, Listing
from evalglass_tui.present.text import Part, line
from evalglass_tui.ui.widgets.paint import named_style, paint, paint_line

_GUTTER = 1
_ROWS_CACHED = 150
_EMPTY_HEIGHT = 8
_PATIENCE_SECONDS = 0.06
"""The processor time that one redraw may take before it leaves slow cells to be filled in later."""
_PAUSE_SECONDS = 0.005
"""The pause before each row that is filled in later, in which keys are handled."""


class Table(ScrollView, can_focus=True, inherit_bindings=False):
    """A scrolling view of a `Listing`, with a cursor that passes over headings."""

    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "move(1)", "Next row", show=False),
        Binding("up,k", "move(-1)", "Previous row", show=False),
        Binding("pagedown,ctrl+d", "page(1)", "Page down", show=False),
        Binding("pageup,ctrl+u", "page(-1)", "Page up", show=False),
        Binding("home,g", "end(-1)", "First row", show=False),
        Binding("end,G", "end(1)", "Last row", show=False),
        Binding("right,l", "shift(1)", "Later columns", show=False),
        Binding("left,h", "shift(-1)", "Earlier columns", show=False),
    ]

    class Moved(Message):
        """The cursor is on another row, or other rows are in view."""

    class Chosen(Message):
        """A row was double-clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.listing: Listing[Any] = Listing([], [], lambda item: [])
        self._unwrapped_listing = self.listing
        self._wrapped_width = 0
        self.cursor = 0
        self._skipped_columns = 0
        """How many columns after the first have been scrolled out of view."""
        self._column_widths: list[int] = []
        self._layout_width = -1
        """The width that the columns and the painted rows were made for, or -1 if they must be made again."""
        self._base_style = Style()
        self._painted_rows: dict[int, Strip] = {}
        self._hurry_after = 0.0
        self._has_unfinished_rows = False

    @property
    def item(self) -> Any:
        """The item under the cursor, or None if there is none."""
        row = self.listing.row_at(self.cursor) if self.cursor < len(self.listing) else None
        return None if isinstance(row, Heading) else row

    @property
    def item_key(self) -> Any:
        """The key by which the item under the cursor can be found in a later listing."""
        return None if self.item is None else self.listing.key(self.item)

    @property
    def items_in_view(self) -> list[Any]:
        top = self.scroll_offset.y
        rows = map(self.listing.row_at, range(top, min(top + self._page_rows, len(self.listing))))
        return [row for row in rows if not isinstance(row, Heading)]

    @property
    def _page_rows(self) -> int:
        """How many rows fit under the header."""
        return max(1, self.size.height - 1)

    @property
    def _wrap_width(self) -> int:
        """The width that a page's text wraps to. It leaves room for a scrollbar, which wrapping may bring about."""
        return (self.size.width or self.app.size.width) - 2 * _GUTTER - 1

    @property
    def _cursor_rows(self) -> range:
        """The rows that the item under the cursor takes: several, if it wraps."""
        end = self.cursor + 1
        while end < len(self.listing) and isinstance(row := self.listing.row_at(end), Heading) and row.continues:
            end += 1
        return range(self.cursor, end)

    @property
    def is_on_first_item(self) -> bool:
        return next(self._item_indexes(range(min(self.cursor, len(self.listing)))), None) is None

    def show(self, listing: Listing[Any], key: Any = None) -> None:
        """Shows a listing, with the cursor on the item that has this key, or at the top if no key is given.

        With a key, the cursor keeps its place on screen. If no item has the key, the cursor keeps its index.
        """
        self._unwrapped_listing = listing
        self._wrapped_width = self._wrap_width
        listing = listing.at_width(self._wrap_width)
        row_on_screen = self.cursor - self.scroll_offset.y
        index = None if key is None else listing.index_of(key)
        if index is None:
            index = 0 if key is None else self.cursor
        self.listing = listing
        self._layout_width = -1
        self._skipped_columns = min(self._skipped_columns, max(len(listing.columns) - 2, 0)) if listing.sideways else 0
        self.virtual_size = Size(0, len(listing) + 1 if len(listing) else _EMPTY_HEIGHT)
        self.styles.overflow_y = "auto" if len(listing) else "hidden"
        self.show_vertical_scrollbar = len(listing) >= self.container_size.height > 0
        is_at_top = key is None or (self._unwrapped_listing.is_page and not self.scroll_offset.y)
        self.scroll_to(y=0 if is_at_top else max(0, index - row_on_screen), animate=False, immediate=True, force=True)
        self.move_to(index, reveal=key is None or 0 <= row_on_screen < self._page_rows)
        self.refresh(layout=True)

    def move_to(self, index: int, step: int = 1, reveal: bool = True) -> None:
        """Moves the cursor to a row or, from a heading, to the nearest item, looking first in the direction `step`.

        With `reveal`, it scrolls the cursor into view.
        """
        last = len(self.listing) - 1
        index = max(0, min(index, last))
        onward = range(index, last + 1)
        back = range(min(index, last), -1, -1)
        self.refresh_lines(self.cursor + 1, len(self._cursor_rows))
        search_order = chain(onward, back) if step > 0 else chain(back, onward)
        self.cursor = next(self._item_indexes(search_order), index)
        if reveal:
            self._keep_cursor_in_view()
        self.refresh_lines(self.cursor + 1, len(self._cursor_rows))
        self.post_message(self.Moved())

    def _item_indexes(self, indexes: Iterable[int]) -> Iterator[int]:
        """Returns those of the indexes whose rows are items and not headings."""
        return (index for index in indexes if not isinstance(self.listing.row_at(index), Heading))

    def _keep_cursor_in_view(self) -> None:
        if not self.size.height:
            return
        # A heading scrolls in with its first item, and a page's opening text with the page's first item.
        above = 0 if self.is_on_first_item else self.cursor - 1
        top = min(self.scroll_offset.y, above)
        top = max(top, self._cursor_rows.stop - self._page_rows, 0)
        top = min(top, self.cursor)  # an item that is taller than the view shows its start
        self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "shift" or self.listing.sideways

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step, step)

    def action_page(self, step: int) -> None:
        self.move_to(self.cursor + step * self._page_rows, step)

    def action_end(self, step: int) -> None:
        self.move_to(step * len(self.listing))

    def action_shift(self, step: int) -> None:
        self._skipped_columns = max(0, min(self._skipped_columns + step, len(self.listing.columns) - 2))
        self._layout_width = -1
        self.refresh()

    def on_resize(self) -> None:
        if self._unwrapped_listing.is_page and self._wrap_width != self._wrapped_width:
            self.show(self._unwrapped_listing, self.item_key)
        if self._unwrapped_listing.is_page and self._cursor_rows.stop <= self._page_rows:
            # A page may have scrolled while it was short, as it is before the screen is fully laid out.
            self.scroll_to(y=0, animate=False, immediate=True, force=True)
        self._keep_cursor_in_view()
        self.post_message(self.Moved())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if not offset or not offset.y:  # the top line is the header
            return
        index = self.scroll_offset.y + offset.y - 1
        if index < len(self.listing):
            row = self.listing.row_at(index)
            self.move_to(index, -1 if isinstance(row, Heading) and row.continues else 1)
            if event.chain > 1:
                self.post_message(self.Chosen())

    def render_lines(self, crop: Region) -> list[Strip]:
        width = self.scrollable_content_region.width
        style = self.rich_style
        if (self._layout_width, self._base_style) != (width, style) or len(self._painted_rows) > _ROWS_CACHED:
            self._column_widths = self.listing.widths(width - 2 * _GUTTER, self._skipped_columns)
            self._layout_width = width
            self._base_style = style
            self._painted_rows = {}
        self._hurry_after = time.thread_time() + _PATIENCE_SECONDS
        self._has_unfinished_rows = False
        lines = super().render_lines(crop)
        if self._has_unfinished_rows:
            self.run_worker(cast(Any, self._finish_rows), group="finish rows", exclusive=True)
        return lines

    async def _finish_rows(self) -> None:
        """Fills in the cells that there was no time for, with room for keys in between."""
        top = self.scroll_offset.y
        for index in range(top, top + self._page_rows):
            await asyncio.sleep(_PAUSE_SECONDS)
            if index < len(self.listing) and index not in self._painted_rows and self._layout_width > 0:
                self._painted_rows[index] = self._paint_row(index, " ", self._base_style)
                self.refresh_line(index + 1)

    def render_line(self, y: int) -> Strip:
        width = self._layout_width
        index = self.scroll_offset.y + y - 1
        if not len(self.listing):
            message = paint(self, line((self.listing.empty, "muted")), width - 2 * _GUTTER)
            shown = message[y - 1].text if 0 < y <= len(message) else ""
            return paint_line(self, line(" " * _GUTTER, (shown, "muted")), width, self._base_style)
        if y == 0:
            return paint_line(self, self._header(width), width, self._base_style)
        if index >= len(self.listing):
            return Strip.blank(width, self._base_style)
        if index in self._cursor_rows:
            highlight = named_style(self, "cursor" if self.has_focus else "resting")
            return self._paint_row(index, ("▌", "accent" if self.has_focus else "faint"), self._base_style + highlight)
        if index not in self._painted_rows and time.thread_time() > self._hurry_after:
            self._has_unfinished_rows = True
            return self._paint_row(index, " ", self._base_style, in_a_hurry=True)
        if index not in self._painted_rows:
            self._painted_rows[index] = self._paint_row(index, " ", self._base_style)
        return self._painted_rows[index]

    def _paint_row(self, index: int, gutter: Part, style: Style, in_a_hurry: bool = False) -> Strip:
        row = self.listing.row(index, self._column_widths, self._layout_width - 2 * _GUTTER, in_a_hurry)
        return paint_line(self, line(gutter, row), self._layout_width, style)

    def _header(self, width: int) -> Text:
        titles = self.listing.header(self._column_widths, width - 2 * _GUTTER)
        header = line(("‹" if self._skipped_columns else " ", "key"), titles)
        if self.listing.sideways and not self._column_widths[-1]:
            header.align("left", width - 1)
            header.append("›", "key")
        return header
