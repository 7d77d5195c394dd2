"""The one table. It draws only the rows in view, so its length costs nothing."""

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
_PAUSE_SECONDS = 0.005


class Table(ScrollView, can_focus=True, inherit_bindings=False):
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
        self._given = self.listing
        self._wrapped_for = 0
        self.cursor = 0
        self._skipped = 0
        self._widths: list[int] = []
        self._laid_out_for = -1
        self._style = Style()
        self._strips: dict[int, Strip] = {}
        self._hurry_after = 0.0
        self._unfinished = False

    @property
    def item(self) -> Any:
        row = self.listing.at(self.cursor) if self.cursor < len(self.listing) else None
        return None if isinstance(row, Heading) else row

    @property
    def item_key(self) -> Any:
        return None if self.item is None else self.listing.key(self.item)

    @property
    def items_in_view(self) -> list[Any]:
        top = self.scroll_offset.y
        rows = map(self.listing.at, range(top, min(top + self._page, len(self.listing))))
        return [row for row in rows if not isinstance(row, Heading)]

    @property
    def _page(self) -> int:
        return max(1, self.size.height - 1)

    @property
    def _room(self) -> int:
        """What a page wraps to. It leaves room for a scrollbar, which the wrapping may bring about."""
        return (self.size.width or self.app.size.width) - 2 * _GUTTER - 1

    @property
    def _cursor_rows(self) -> range:
        end = self.cursor + 1
        while end < len(self.listing) and isinstance(row := self.listing.at(end), Heading) and row.continues:
            end += 1
        return range(self.cursor, end)

    @property
    def _is_on_first_item(self) -> bool:
        return next(self._items_among(range(min(self.cursor, len(self.listing)))), None) is None

    def show(self, listing: Listing[Any], key: Any = None) -> None:
        """With a key, the cursor goes to that item and keeps its place on screen; else to the top."""
        self._given, self._wrapped_for = listing, self._room
        listing = listing.at_width(self._room)
        place = self.cursor - self.scroll_offset.y
        index = None if key is None else listing.index_of(key)
        if index is None:
            index = 0 if key is None else self.cursor
        self.listing, self._laid_out_for = listing, -1
        self._skipped = min(self._skipped, max(len(listing.columns) - 2, 0)) if listing.sideways else 0
        self.virtual_size = Size(0, len(listing) + 1 if len(listing) else _EMPTY_HEIGHT)
        self.styles.overflow_y = "auto" if len(listing) else "hidden"
        self.show_vertical_scrollbar = len(listing) >= self.container_size.height > 0
        is_at_top = key is None or (self._given.is_page and not self.scroll_offset.y)
        self.scroll_to(y=0 if is_at_top else max(0, index - place), animate=False, immediate=True, force=True)
        self.move_to(index, reveal=key is None or 0 <= place < self._page)
        self.refresh(layout=True)

    def move_to(self, index: int, step: int = 1, reveal: bool = True) -> None:
        last = len(self.listing) - 1
        index = max(0, min(index, last))
        onward = range(index, last + 1)
        back = range(min(index, last), -1, -1)
        self.refresh_lines(self.cursor + 1, len(self._cursor_rows))
        self.cursor = next(self._items_among(chain(onward, back) if step > 0 else chain(back, onward)), index)
        if reveal:
            self._keep_cursor_in_view()
        self.refresh_lines(self.cursor + 1, len(self._cursor_rows))
        self.post_message(self.Moved())

    def _items_among(self, indexes: Iterable[int]) -> Iterator[int]:
        return (index for index in indexes if not isinstance(self.listing.at(index), Heading))

    def _keep_cursor_in_view(self) -> None:
        if not self.size.height:
            return
        # A heading scrolls in with its first item, and a page's opening with the first of all.
        above = 0 if self._is_on_first_item else self.cursor - 1
        top = min(max(min(self.scroll_offset.y, above), self._cursor_rows.stop - self._page, 0), self.cursor)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "shift" or self.listing.sideways

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step, step)

    def action_page(self, step: int) -> None:
        self.move_to(self.cursor + step * self._page, step)

    def action_end(self, step: int) -> None:
        self.move_to(step * len(self.listing))

    def action_shift(self, step: int) -> None:
        self._skipped = max(0, min(self._skipped + step, len(self.listing.columns) - 2))
        self._laid_out_for = -1
        self.refresh()

    def on_resize(self) -> None:
        if self._given.is_page and self._room != self._wrapped_for:
            self.show(self._given, self.item_key)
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
        if offset and offset.y and (index := self.scroll_offset.y + offset.y - 1) < len(self.listing):
            row = self.listing.at(index)
            self.move_to(index, -1 if isinstance(row, Heading) and row.continues else 1)
            if event.chain > 1:
                self.post_message(self.Chosen())

    def render_lines(self, crop: Region) -> list[Strip]:
        width = self.scrollable_content_region.width
        style = self.rich_style
        if (self._laid_out_for, self._style) != (width, style) or len(self._strips) > _ROWS_CACHED:
            self._widths = self.listing.widths(width - 2 * _GUTTER, self._skipped)
            self._laid_out_for, self._style, self._strips = width, style, {}
        self._hurry_after, self._unfinished = time.thread_time() + _PATIENCE_SECONDS, False
        lines = super().render_lines(crop)
        if self._unfinished:
            self.run_worker(cast(Any, self._finish_rows), group="finish rows", exclusive=True)
        return lines

    async def _finish_rows(self) -> None:
        """Fills in the cells that there was no time for, with room for keys in between."""
        top = self.scroll_offset.y
        for index in range(top, top + self._page):
            await asyncio.sleep(_PAUSE_SECONDS)
            if index < len(self.listing) and index not in self._strips and self._laid_out_for > 0:
                self._strips[index] = self._paint_row(index, " ", self._style)
                self.refresh_line(index + 1)

    def render_line(self, y: int) -> Strip:
        width = self._laid_out_for
        index = self.scroll_offset.y + y - 1
        if not len(self.listing):
            message = paint(self, line((self.listing.empty, "muted")), width - 2 * _GUTTER)
            shown = message[y - 1].text if 0 < y <= len(message) else ""
            return paint_line(self, line(" " * _GUTTER, (shown, "muted")), width, self._style)
        if y == 0:
            return paint_line(self, self._header(width), width, self._style)
        if index >= len(self.listing):
            return Strip.blank(width, self._style)
        if index in self._cursor_rows:
            under = named_style(self, "cursor" if self.has_focus else "resting")
            return self._paint_row(index, ("▌", "accent" if self.has_focus else "faint"), self._style + under)
        if index not in self._strips and time.thread_time() > self._hurry_after:
            self._unfinished = True
            return self._paint_row(index, " ", self._style, in_a_hurry=True)
        if index not in self._strips:
            self._strips[index] = self._paint_row(index, " ", self._style)
        return self._strips[index]

    def _paint_row(self, index: int, gutter: Part, style: Style, in_a_hurry: bool = False) -> Strip:
        row = self.listing.row(index, self._widths, self._laid_out_for - 2 * _GUTTER, in_a_hurry)
        return paint_line(self, line(gutter, row), self._laid_out_for, style)

    def _header(self, width: int) -> Text:
        header = line(("‹" if self._skipped else " ", "key"), self.listing.header(self._widths, width - 2 * _GUTTER))
        if self.listing.sideways and not self._widths[-1]:
            header.align("left", width - 1)
            header.append("›", "key")
        return header
