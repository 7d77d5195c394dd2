"""Tables whose rows are made only when they are drawn. The commands print them and the explorer scrolls them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from evalglass_tui.present.badges import glyph
from evalglass_tui.present.text import Part, line, line_breaks

T = TypeVar("T")

GAP = 2
COLUMN_TITLES = "\0"
_NARROWEST = 8


@dataclass(frozen=True)
class Col:
    title: str
    width: int
    most: int = 0
    """Grows up to this when there is room."""
    align: Literal["left", "right"] = "left"
    drop: int = 0
    """Columns that do not fit are left out, the highest number first. 0 always stays."""
    preferred: int = 0
    """It takes this width before other columns grow, if that leaves them at least as much to grow into.

    With `drop`, it starts at this width, and dropping it only narrows it to `width`.
    """


@dataclass(frozen=True)
class SlowCell:
    """A cell that has to read a file. A screen may leave it empty at first."""

    read: Callable[[], Text]


@dataclass(frozen=True)
class Wrapped:
    """A cell that spans its row, and runs on to more rows in a listing that is a page."""

    sign: Text
    words: Text

    def __call__(self, width: int) -> Text:
        return self.lines(width)[0]

    def lines(self, width: int) -> list[Text]:
        lead = line(self.sign, " ") if self.sign else Text()
        first, *rest = self.words.divide(line_breaks(self.words.plain, max(width - lead.cell_len, 1)))
        lines = [line(lead, first), *(line(" " * lead.cell_len, one) for one in rest)]
        for one in lines:
            one.rstrip()
        return lines


class Heading(NamedTuple):
    """A row that is no item, so the cursor passes over it."""

    words: Text | None
    """None for the titles of the columns."""
    continues: bool = False
    """It holds more of the item above it."""


Cell = Part | Callable[[int], Text] | SlowCell
"""A cell may be a drawing that needs to know its width."""


def widest(cells: Iterable[Part], least: int = 0, most: int = 40) -> int:
    return max(least, min(most, max((line(cell).cell_len for cell in cells), default=0)))


def _fitted(cell: Cell, width: int) -> Text:
    text = line(cell.read() if isinstance(cell, SlowCell) else cell(width) if callable(cell) else cell)
    text.truncate(max(width, 0), overflow="ellipsis")
    return text


def _heading(title: str) -> Heading:
    return Heading(None if title == COLUMN_TITLES else line((title, "heading")))


@dataclass(frozen=True)
class Listing(Generic[T]):
    columns: Sequence[Col]
    sections: Sequence[tuple[str, Sequence[T | Heading]]]
    """A section with no title has no heading row."""
    cells: Callable[[T], Sequence[Cell]]
    """A single cell spans the row."""
    empty: str = ""
    key: Callable[[T], Hashable] = id
    """Names an item, so that the cursor can find it again in a later listing."""
    find: Callable[[Any], int | None] | None = None
    """The index of a key, for listings too long to scan."""
    sideways: bool = False
    """Columns after the first scroll instead of being squeezed."""
    banner: Callable[[int], Text] | None = None
    """Takes the top line. The column titles then head the section titled COLUMN_TITLES."""
    is_page: bool = False
    """It is short and meant to be read: there is room between its sections, and no `Wrapped` cell is cut."""
    opening: Text | None = None
    """What a page begins with."""

    def at_width(self, room: int) -> "Listing[T]":
        if not self.is_page:
            return self
        rows: list[T | Heading] = list(map(Heading, Wrapped(Text(), self.opening).lines(room) if self.opening else ()))
        for title, items in self.sections:
            rows += [Heading(Text())] if rows and items else []
            rows += [_heading(title)] if title and items else []
            for item in items:
                cell = None if isinstance(item, Heading) else self.cells(item)[0]
                more = cell.lines(room)[1:] if isinstance(cell, Wrapped) else []
                rows += [item, *(Heading(words, continues=True) for words in more)]

        def first_lines(item: T) -> Sequence[Cell]:
            return [cell.lines(room)[0] if isinstance(cell, Wrapped) else cell for cell in self.cells(item)]

        return replace(self, sections=[("", rows)], cells=first_lines, is_page=False)

    def __len__(self) -> int:
        return sum(len(items) + bool(title) for title, items in self.sections if len(items))

    def rows(self) -> Iterator[T | Heading]:
        for title, items in self.sections:
            yield from [_heading(title), *items] if title and len(items) else items

    def at(self, index: int) -> T | Heading:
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
        """What it takes to leave no column out."""
        return sum(column.width + GAP for column in self.columns if column.width)

    def widths(self, room: int, skipped: int = 0) -> list[int]:
        """One width per column, 0 for a column that is left out."""
        widths = [max(column.width, column.preferred if column.drop else 0) for column in self.columns]
        widths[1 : skipped + 1] = [0] * len(widths[1 : skipped + 1])

        def spare() -> int:
            return room - sum(widths) - GAP * (sum(map(bool, widths)) - 1)

        droppable = sorted((i for i, c in enumerate(self.columns) if c.drop), key=lambda i: self.columns[i].drop)
        if self.sideways:
            droppable = list(range(skipped + 2, len(widths)))
        while spare() < 0 and droppable:
            column = self.columns[index := droppable.pop()]
            widths[index] = column.width if column.drop and column.preferred else 0
        while spare() < 0 and max(widths) > _NARROWEST:
            widths[widths.index(max(widths))] -= 1
        for index, column in enumerate(self.columns):
            if widths[index] and 0 < 2 * (column.preferred - widths[index]) <= spare():
                widths[index] = column.preferred
        while growing := [i for i, column in enumerate(self.columns) if 0 < widths[i] < column.most][: max(spare(), 0)]:
            for index in growing:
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
        item = self.at(index)
        if isinstance(item, Heading):
            return self._titles(widths, "heading") if item.words is None else _fitted(item.words, room)
        cells = self.cells(item)
        if in_a_hurry:
            cells = [None if isinstance(cell, SlowCell) else cell for cell in cells]
        return _fitted(cells[0], room) if len(cells) == 1 else self._lay_out(cells, widths)

    def _lay_out(self, cells: Sequence[Cell], widths: Sequence[int]) -> Text:
        laid = []
        for column, cell, width in zip(self.columns, cells, widths, strict=True):
            if width:
                text = _fitted(cell, width)
                text.align(column.align, width)
                laid.append(text)
        return Text(" " * GAP, no_wrap=True, overflow="crop").join(laid)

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
    state: str
    words: str

    @property
    def cell(self) -> Wrapped:
        return Wrapped(glyph(self.state), line((self.words, "muted" if self.state == "notice" else "")))
