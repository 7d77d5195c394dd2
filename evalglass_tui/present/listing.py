"""Tables whose rows are made only when they are drawn. The commands print them and the explorer scrolls them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from evalglass_tui.present.badges import glyph
from evalglass_tui.present.text import Part, line, line_breaks

T = TypeVar("T")

GAP = 2
COLUMN_TITLES = "\0"
"""A section title that stands for the row of column titles."""
_NARROWEST = 8


@dataclass(frozen=True)
class Col:
    """A column of a listing, and how it grows or gives way as the room changes."""

    title: str
    width: int
    max_width: int = 0
    """The width that it grows to when there is room, unless its title is wider still."""
    align: Literal["left", "right"] = "left"
    drop_order: int = 0
    """Its turn to be left out when the columns do not fit, the highest number first. 0 always stays."""
    preferred: int = 0
    """A width that it takes before other columns grow, if that leaves them at least as much to grow into.

    With `drop_order`, it starts at this width, and dropping it only narrows it to `width`.
    """


@dataclass(frozen=True)
class SlowCell:
    """A cell that has to read a file. A screen may leave it empty at first."""

    read: Callable[[int], Text]
    """Returns its text for a width."""


@dataclass(frozen=True)
class Wrapped:
    """A cell that spans its row, and runs on to more rows in a listing that is a page."""

    sign: Text
    words: Text

    def __call__(self, width: int) -> Text:
        return self.lines(width)[0]

    def lines(self, width: int) -> list[Text]:
        """Returns its lines at a width: the first after the sign, and the rest indented to match."""
        prefix = line(self.sign, " ") if self.sign else Text()
        breaks = line_breaks(self.words.plain, max(width - prefix.cell_len, 1))
        first, *rest = self.words.divide(breaks)
        lines = [line(prefix, first), *(line(" " * prefix.cell_len, text) for text in rest)]
        for text in lines:
            text.rstrip()
        return lines


class Heading(NamedTuple):
    """A row that is no item, so the cursor passes over it."""

    words: Text | None
    """Its text, or None for the titles of the columns."""
    continues: bool = False
    """Whether it holds a further line of the item above it."""


Cell = Part | Callable[[int], Text] | SlowCell
"""The content of a cell. It may be a drawing, which is called with its width."""


def widest(cells: Iterable[Part], least: int = 0, most: int = 40) -> int:
    """Returns the width of the widest cell, clamped between `least` and `most`."""
    return max(least, min(most, max((line(cell).cell_len for cell in cells), default=0)))


def _fitted(cell: Cell, width: int) -> Text:
    """Returns a cell's text, cut to a width."""
    if isinstance(cell, SlowCell):
        text = line(cell.read(width))
    elif callable(cell):
        text = line(cell(width))
    else:
        text = line(cell)
    text.truncate(max(width, 0), overflow="ellipsis")
    return text


def _heading(title: str) -> Heading:
    return Heading(None if title == COLUMN_TITLES else line((title, "heading")))


@dataclass(frozen=True)
class Listing(Generic[T]):
    """A table of items in sections, with a function that makes an item's cells on demand."""

    columns: Sequence[Col]
    sections: Sequence[tuple[str, Sequence[T | Heading]]]
    """The title and rows of each section. One with no title has no heading row."""
    cells: Callable[[T], Sequence[Cell]]
    """Returns an item's cells, one for each column. A single cell spans the row."""
    empty: str = ""
    """The message that is shown when there are no rows."""
    key: Callable[[T], Hashable] = id
    """Returns an item's key, by which the cursor can find it again in a later listing."""
    find: Callable[[Any], int | None] | None = None
    """Returns the index of the row with a key, for listings too long to scan."""
    sideways: bool = False
    """Whether the columns after the first scroll instead of being squeezed."""
    banner: Callable[[int], Text] | None = None
    """Draws the top line, in place of the column titles. Those then head the section titled COLUMN_TITLES."""
    is_page: bool = False
    """Whether it is short and meant to be read: its sections are spaced, and no `Wrapped` cell is cut."""
    is_grid: bool = False
    """Whether a cell means nothing outside its column, so that a narrow web page must not wrap the rows."""
    opening: Text | None = None
    """The text that a page begins with."""

    def at_width(self, room: int) -> "Listing[T]":
        """Lays a page out for a width, with a row for each wrapped line. Any other listing is returned as it is."""
        if not self.is_page:
            return self
        rows: list[T | Heading] = []
        if self.opening:
            rows += map(Heading, Wrapped(Text(), self.opening).lines(room))
        for title, items in self.sections:
            if rows and items:
                rows.append(Heading(Text()))
            if title and items:
                rows.append(_heading(title))
            for item in items:
                cell = None if isinstance(item, Heading) else self.cells(item)[0]
                further_lines = cell.lines(room)[1:] if isinstance(cell, Wrapped) else []
                rows += [item, *(Heading(words, continues=True) for words in further_lines)]

        def first_lines(item: T) -> Sequence[Cell]:
            return [cell.lines(room)[0] if isinstance(cell, Wrapped) else cell for cell in self.cells(item)]

        return replace(self, sections=[("", rows)], cells=first_lines, is_page=False)

    def __len__(self) -> int:
        return sum(len(items) + bool(title) for title, items in self.sections if len(items))

    def rows(self) -> Iterator[T | Heading]:
        for title, items in self.sections:
            if title and len(items):
                yield _heading(title)
            yield from items

    def row_at(self, index: int) -> T | Heading:
        """Returns the row at an index. Headings count as rows."""
        for title, items in self.sections:
            if title and len(items):
                if index == 0:
                    return _heading(title)
                index -= 1
            if index < len(items):
                return items[index]
            index -= len(items)
        raise IndexError(index)

    def index_of(self, key: Hashable) -> int | None:
        if self.find:
            return self.find(key)
        rows = enumerate(self.rows())
        return next((index for index, row in rows if not isinstance(row, Heading) and self.key(row) == key), None)

    @property
    def least_width(self) -> int:
        """The width that is needed to leave no column out."""
        return sum(column.width + GAP for column in self.columns if column.width)

    def widths(self, room: int, skipped: int = 0) -> list[int]:
        """Returns each column's width, or 0 for one that is left out.

        `skipped` is how many columns after the first have been scrolled out of view.
        """
        widths = [max(column.width, column.preferred if column.drop_order else 0) for column in self.columns]
        widths[1 : skipped + 1] = [0] * len(widths[1 : skipped + 1])

        def spare() -> int:
            return room - sum(widths) - GAP * (sum(map(bool, widths)) - 1)

        droppable = sorted(
            (i for i, c in enumerate(self.columns) if c.drop_order), key=lambda i: self.columns[i].drop_order
        )
        if self.sideways:
            droppable = list(range(skipped + 2, len(widths)))
        # Too wide: leave columns out, and then squeeze the widest.
        while spare() < 0 and droppable:
            index = droppable.pop()
            column = self.columns[index]
            widths[index] = column.width if column.drop_order and column.preferred else 0
        while spare() < 0 and max(widths) > _NARROWEST:
            widths[widths.index(max(widths))] -= 1
        # Room to spare: give the preferred widths, and then share the rest out a cell at a time.
        for index, column in enumerate(self.columns):
            if widths[index] and 0 < 2 * (column.preferred - widths[index]) <= spare():
                widths[index] = column.preferred
        most = [max(column.max_width, cell_len(column.title)) for column in self.columns]
        while spare() > 0:
            growing = [index for index, width in enumerate(widths) if 0 < width < most[index]]
            if not growing:
                break
            for index in growing[: spare()]:
                widths[index] += 1
        return widths

    def header(self, widths: Sequence[int], room: int) -> Text:
        return self.banner(room) if self.banner else self._titles(widths)

    def _titles(self, widths: Sequence[int], first_style: str = "muted") -> Text:
        titles = [(column.title, "muted" if place else first_style) for place, column in enumerate(self.columns)]
        header = self._lay_out(titles, widths)
        header.rstrip()
        return header

    def row(self, index: int, widths: Sequence[int], room: int, in_a_hurry: bool = False) -> Text:
        """Draws the row at an index. With `in_a_hurry`, any `SlowCell` is left empty."""
        item = self.row_at(index)
        if isinstance(item, Heading):
            return self._titles(widths, "heading") if item.words is None else _fitted(item.words, room)
        cells = self.cells(item)
        if in_a_hurry:
            cells = [None if isinstance(cell, SlowCell) else cell for cell in cells]
        return _fitted(cells[0], room) if len(cells) == 1 else self._lay_out(cells, widths)

    def _lay_out(self, cells: Sequence[Cell], widths: Sequence[int]) -> Text:
        texts = []
        for column, cell, width in zip(self.columns, cells, widths, strict=True):
            if width:
                text = _fitted(cell, width)
                text.align(column.align, width)
                texts.append(text)
        return Text(" " * GAP, no_wrap=True, overflow="crop").join(texts)

    def lines(self, room: int) -> Iterator[Text]:
        if not len(self):
            yield line((self.empty, "muted"))
            return
        widths = self.widths(room)
        if header := self.header(widths, room):
            yield header
        for index in range(len(self)):
            row = self.row(index, widths, room)
            row.rstrip()
            yield row

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from self.at_width(options.max_width).lines(options.max_width)


class Remark(NamedTuple):
    """A row that holds a sentence, after the glyph of a state such as "warning" or "notice"."""

    state: str
    words: str

    @property
    def cell(self) -> Wrapped:
        return Wrapped(glyph(self.state), line((self.words, "muted" if self.state == "notice" else "")))
