"""A scrolling view of wrapped text, which draws only what is in view. It marks a search's matches, and folds JSON."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from rich.console import RenderableType
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from evalglass_tui.present.blocks import MATCH, Block, Piece, ViewState, blocks_of
from evalglass_tui.triage.matches import MatchFinder
from evalglass_tui.ui.widgets.paint import named_style, paint

_LINES_ABOVE_A_MATCH = 2


class Place(NamedTuple):
    """A position in a page: a block, and a line within that block.

    Unlike a line's number, it stays true when the blocks above turn out taller than was guessed.
    """

    block: int = 0
    line: int = 0


class Match(NamedTuple):
    """A match of a search: where it starts, and the key that its segments carry."""

    place: Place
    key: str


def _match_key_of(segment: Segment) -> str | None:
    """Returns the key of the match that a segment is part of, if any."""
    return segment.style.meta.get(MATCH) if segment.style else None


class Page:
    """A text as a sequence of blocks, each painted when it is first needed. Until then, its height is a guess."""

    def __init__(self, blocks: Sequence[Block], paint: Callable[[RenderableType], list[Strip]]) -> None:
        self._blocks = blocks
        self._paint = paint
        self._painted_blocks: dict[int, list[Strip]] = {}
        self._heights = [block.height for block in blocks]
        self._matches_before = list(accumulate((block.matches for block in blocks), initial=0))

    @property
    def height(self) -> int:
        return sum(self._heights)

    @property
    def match_count(self) -> int:
        return self._matches_before[-1]

    @property
    def end(self) -> Place:
        """The place just after the last line."""
        return Place(len(self._blocks))

    def _lines(self, block: int) -> list[Strip]:
        """Returns a block's lines. The first call paints the block, and corrects its height."""
        if block not in self._painted_blocks:
            self._painted_blocks[block] = self._paint(self._blocks[block].content)
            self._heights[block] = len(self._painted_blocks[block])
        return self._painted_blocks[block]

    def number_of(self, place: Place) -> int:
        """Returns the line number of a place, going by the heights known so far."""
        return sum(self._heights[: place.block]) + place.line

    def place_of(self, number: int) -> Place:
        """Returns the place of a line number, going by the heights known so far."""
        starts = list(accumulate(self._heights, initial=0))
        block = max(0, bisect_right(starts, number) - 1)
        return Place(block, number - starts[block])

    def moved(self, place: Place, lines: int) -> Place:
        """Returns the place that is so many lines further on, or back. It stops at the first line, and at `end`."""
        block = min(place.block, len(self._blocks))
        line = place.line + lines
        while line < 0 < block:
            block -= 1
            line += len(self._lines(block))
        while block < len(self._blocks) and line >= len(self._lines(block)):
            line -= len(self._lines(block))
            block += 1
        return Place(block, max(line, 0)) if block < len(self._blocks) else self.end

    def view(self, top: Place, rows: int) -> tuple[Place, list[Strip]]:
        """Returns the place at which a view of so many rows starts, and its lines.

        The view starts at `top`, or earlier if that is needed to fill the rows.
        """
        runs_past_the_end = self.moved(top, rows - 1) == self.end
        top = self.moved(self.end, -rows) if runs_past_the_end else self.moved(top, 0)
        lines: list[Strip] = []
        for block in range(top.block, len(self._blocks)):
            if len(lines) >= top.line + rows:
                break
            lines += self._lines(block)
        return top, lines[top.line : top.line + rows]

    def match(self, number: int) -> Match:
        """Returns the match with this number. Matches are numbered from 0, in reading order."""
        block = bisect_right(self._matches_before, number) - 1
        first_line: dict[str, int] = {}
        for line, strip in enumerate(self._lines(block)):
            for key in filter(None, map(_match_key_of, strip)):
                first_line.setdefault(key, line)
        matches = list(first_line.items()) or [("", 0)]  # a match of blanks may have been wrapped away
        key, line = matches[min(number - self._matches_before[block], len(matches) - 1)]
        return Match(Place(block, line), key)


class TextView(ScrollView, can_focus=True, inherit_bindings=False):
    """A widget that scrolls through a `Page`. It shows every pane's detail, and the text of dialogs."""

    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "lines(1)", "Scroll down", show=False),
        Binding("up,k", "lines(-1)", "Scroll up", show=False),
        Binding("pagedown,ctrl+d", "pages(1)", "Page down", show=False),
        Binding("pageup,ctrl+u", "pages(-1)", "Page up", show=False),
        Binding("home,g", "top", "Top", show=False),
        Binding("end,G", "bottom", "Bottom", show=False),
    ]

    class Changed(Message):
        """`can_fold` or `match_status` may now give a different answer."""

    def __init__(self, content: Piece = None) -> None:
        super().__init__()
        self._content = content
        self._view_state = ViewState()
        self._width = 0
        self._base_style = Style()
        self._page = Page([], lambda content: [])
        self._layout_key: tuple[int, bool] | None = None
        """The width that the page was made for, and whether the theme was dark. None if it must be made again."""
        self._top = Place()
        self._lines_in_view: list[Strip] = []
        self._shown_y = 0
        """Where this view last put the scrollbar. Any other value comes from the mouse."""
        self._match_number = 0
        self._match_key = ""
        self._seeks_match = False

    def show(self, content: Piece, keep_place: bool = False, find: MatchFinder | None = None) -> None:
        """Shows new content, with the matches of `find` marked.

        The view goes to the first match, or to the top if there is none. With `keep_place`, it stays where it is,
        unless the search is a new one.
        """
        is_new_search = find is not self._view_state.find
        if not keep_place or (find and is_new_search):
            self._top = Place()
            self._match_number = 0
            self._seeks_match = True
        levels = None if find and is_new_search else self._view_state.json_levels  # a fold would hide matches
        self._content = content
        self._view_state = ViewState(find, levels)
        self._layout_key = None
        self._lay_out(self.content_region.width)

    def show_growing(self, content: Piece) -> None:
        """Shows content that is being added to. The view follows the end, unless it has been scrolled back."""
        if self._page.moved(self._top, self._rows) == self._page.end:
            self._top = Place(sys.maxsize)
        self.show(content, keep_place=True)

    @property
    def _rows(self) -> int:
        return max(1, self.scrollable_content_region.height)

    def _lay_out(self, content_width: int) -> None:
        """Makes the page again, if the content, the width or the theme has changed."""
        # The scrollbar's column is always left free. A view that is sized by its text would otherwise be measured at
        # one width and drawn at another, and each would ask for a new layout, for ever.
        width = content_width - self.styles.scrollbar_size_vertical
        layout_key = width, self.app.current_theme.dark
        if width <= 0 or self._layout_key == layout_key:
            return
        self._layout_key = layout_key
        blocks = blocks_of(self._content, self._view_state, width - 1)
        self._page = Page(blocks, partial(paint, self, width=width - 1))
        self._match_number = min(self._match_number, max(self._page.match_count - 1, 0))
        self._match_key = self._page.match(self._match_number).key if self._page.match_count else ""
        if self._seeks_match and self._page.match_count:
            self._reveal_match()
        self._seeks_match = False
        self._go_to(self._top)
        # Only a view that is sized by its text needs the screen laid out again.
        self.refresh(layout=self.styles.height is not None and self.styles.height.is_auto)
        self.post_message(self.Changed())

    def _go_to(self, top: Place) -> None:
        """Scrolls so that the view starts at `top`, and brings the scrollbar into line."""
        self._top, self._lines_in_view = self._page.view(top, self._rows)
        total = self._page.height
        height = self.container_size.height
        # Textual sizes the scrollbar when it lays the screen out, which is too slow to do for every move of a cursor.
        self.set_reactive(ScrollView.virtual_size, Size(0, total))
        self.show_vertical_scrollbar = total > height > 0
        if self.show_vertical_scrollbar:
            self.vertical_scrollbar.window_virtual_size = total
            self.vertical_scrollbar.window_size = height
        self._shown_y = self._page.number_of(self._top)
        self.scroll_target_y = self.scroll_y = self._shown_y
        self._shown_y = round(self.scroll_y)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lay_out(width)
        return len(self._page.view(Place(), viewport.height)[1])

    def action_lines(self, count: int) -> None:
        self._go_to(self._page.moved(self._top, count))
        self.refresh()

    def action_pages(self, count: float) -> None:
        self.action_lines(round(count * max(2, self._rows - 1)))

    def action_top(self) -> None:
        self._top = Place()
        self.action_lines(0)

    def action_bottom(self) -> None:
        self._top = self._page.end
        self.action_lines(0)

    @property
    def match_status(self) -> str:
        """Words for the status line, such as "match 2 of 5". They are empty if there is nothing to say."""
        count = self._page.match_count
        more = "+" if self._view_state.has_more_matches else ""
        words = [f"match {self._match_number + 1:,} of {count:,}{more}"] if count else []
        if self._view_state.find and self.can_fold(1):
            words.append("folds are not searched")
        return ", ".join(words)

    def step_match(self, step: int) -> None:
        """Goes to the next match (1) or the previous one (-1), wrapping round at the ends."""
        if not self._page.match_count:  # any matches lie inside a fold, so everything is unfolded
            self.fold(self._view_state.deepest_json)
            return
        self._match_number = (self._match_number + step) % self._page.match_count
        self._reveal_match()
        self.action_lines(0)
        self.post_message(self.Changed())

    def _reveal_match(self) -> None:
        place, self._match_key = self._page.match(self._match_number)
        if not self._top <= place < self._page.moved(self._top, self._rows):
            self._top = self._page.moved(place, -min(_LINES_ABOVE_A_MATCH, self._rows // 3))

    @property
    def _open_levels(self) -> int:
        """How many levels of JSON are unfolded."""
        return min(self._view_state.json_levels or self._view_state.deepest_json, self._view_state.deepest_json)

    def can_fold(self, step: int) -> bool:
        """Whether one more level of JSON (1), or one fewer (-1), can be open."""
        return 1 <= self._open_levels + step <= self._view_state.deepest_json

    def fold(self, step: int) -> None:
        """Opens `step` more levels of JSON, or fewer if it is negative. The choice holds for what is shown next."""
        levels = self._open_levels + step
        self._view_state.json_levels = None if levels >= self._view_state.deepest_json else levels
        self.show(self._content, find=self._view_state.find)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._width = self.scrollable_content_region.width
        self._base_style = self.rich_style
        self._lay_out(self.content_region.width)
        if dragged := round(self.scroll_y) - self._shown_y:
            is_near = abs(dragged) < self._rows
            self._top = self._page.moved(self._top, dragged) if is_near else self._page.place_of(round(self.scroll_y))
        self._go_to(self._top)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y >= len(self._lines_in_view):
            return Strip.blank(self._width, self._base_style)
        strip = self._lines_in_view[y]
        if self._match_key:
            current = named_style(self, "current_mark")
            strip = Strip(
                Segment(segment.text, current) if _match_key_of(segment) == self._match_key else segment
                for segment in strip
            )
        return strip.apply_style(self._base_style).adjust_cell_length(self._width, self._base_style)
