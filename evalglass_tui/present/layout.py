"""The ways in which the pieces of a detail are put together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple, cast

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from evalglass_tui.present.blocks import Block, Divisible, ViewState, blocks_of
from evalglass_tui.present.blocks import Piece as Piece
from evalglass_tui.present.text import Part, line

_WIDEST_LABEL = 32
_COLUMN_GAP = 3
_TALLEST_COLUMN = 100
_BLANK = Block(Text())


@dataclass(frozen=True)
class Stack(Divisible):
    pieces: Sequence[Piece]
    is_spaced: bool = False

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        return _one_after_another([blocks_of(piece, reading, width) for piece in self.pieces], self.is_spaced)


def _one_after_another(runs: Iterable[list[Block]], is_spaced: bool) -> list[Block]:
    blocks: list[Block] = []
    for run in filter(None, runs):
        blocks += [_BLANK, *run] if is_spaced and blocks else run
    return blocks


def stack(*pieces: Piece) -> Stack:
    return Stack(pieces)


def spaced(*pieces: Piece) -> Stack:
    """With a blank line between the pieces."""
    return Stack(pieces, is_spaced=True)


def section(title: Part, *pieces: Piece) -> Stack | None:
    """None when there is nothing to put under the title."""
    if all(piece is None for piece in pieces):
        return None
    return stack(line(title, style="heading") if isinstance(title, str) else line(title), *pieces)


@dataclass(frozen=True)
class InField(Divisible):
    """Tells a search such as `output:word` which part of an example this is."""

    field: str
    piece: Piece

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        outer, reading.field = reading.field, self.field
        blocks = blocks_of(self.piece, reading, width)
        reading.field = outer
        return blocks


class _Columns(NamedTuple):
    """Each is wrapped to its own width. The last takes what is left."""

    contents: Sequence[RenderableType | None]
    widths: Sequence[int]
    gap: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        widths = [*self.widths, max(1, options.max_width - sum(self.widths) - self.gap * len(self.widths))]
        columns = [
            [] if content is None else console.render_lines(content, options.update(width=width, height=None))
            for content, width in zip(self.contents, widths, strict=True)
        ]
        for row in zip_longest(*columns):
            for place, (segments, width) in enumerate(zip(row, widths, strict=True)):
                yield Segment(" " * (self.gap if place else 0))
                yield from segments or [Segment(" " * width)]
            yield Segment.line()


@dataclass(frozen=True)
class Labelled(Divisible):
    """Pieces that wrap clear of their labels."""

    rows: Sequence[tuple[Text, Piece]]
    gap: int = 2

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        widest = max(map(cell_len, {label.plain for label, _ in self.rows}))
        widths = [max(1, min(widest, _WIDEST_LABEL, width // 2))]
        blocks = []
        for label, piece in self.rows:
            for place, block in enumerate(blocks_of(piece, reading, width - widths[0] - self.gap) or [_BLANK]):
                content = _Columns((None if place else label, block.content), widths, self.gap)
                blocks.append(Block(content, block.height, block.matches))
        return blocks


def facts(pairs: Iterable[tuple[Part, Part | RenderableType]]) -> Labelled | None:
    """Labels and values in two columns. A value of None leaves its row out."""
    rows = [
        (line(label, style="muted"), line(value) if isinstance(value, str) or type(value) is tuple else value)
        for label, value in pairs
        if value is not None
    ]
    return Labelled(cast(list[tuple[Text, Piece]], rows)) if rows else None


def after_glyph(glyph: Part, *pieces: Piece) -> Labelled:
    return Labelled([(line(glyph), stack(*pieces))], gap=1)


def bullet(glyph: Part, *parts: Part, below: Piece = None) -> Labelled:
    return after_glyph(glyph, line(*parts), below)


@dataclass(frozen=True)
class SideBySide(Divisible):
    """Pieces in as many columns as fit. Long ones come one after another, since columns are drawn whole."""

    pieces: Sequence[Piece]
    least_width: int = 38
    last_on_top: bool = False
    """When there is room for one column only."""

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        pieces = [piece for piece in self.pieces if piece is not None]
        count = max(1, min(len(pieces), (width + _COLUMN_GAP) // (self.least_width + _COLUMN_GAP)))
        each = (width + _COLUMN_GAP) // count - _COLUMN_GAP
        runs = [blocks_of(piece, reading, each) for piece in pieces]
        columns = [_one_after_another(runs[column::count], is_spaced=True) for column in range(count)]
        height = max(sum(block.height for block in column) for column in columns)
        if count == 1 or height > _TALLEST_COLUMN:
            return _one_after_another(reversed(runs) if self.last_on_top else runs, is_spaced=True)
        contents = [Group(*(block.content for block in column)) for column in columns]
        matches = sum(block.matches for column in columns for block in column)
        return [Block(_Columns(contents, [each] * (count - 1), _COLUMN_GAP), height, matches)]


def and_more(hidden: int, rest: str = "") -> Text | None:
    """What ends a list that is cut. `rest` reads on from "and 3 more"."""
    return line((f"and {hidden:,} more{rest}", "muted")) if hidden > 0 else None


def fit(parts: Sequence[tuple[int, Part]], width: int) -> Text:
    """Join the parts that fit, leaving out the highest numbers first. 0 always stays."""
    kept = [(rank, line(part)) for rank, part in parts if part]
    while True:
        text = Text("  ").join(part for _, part in kept)
        lowest = max((rank for rank, _ in kept), default=0)
        if text.cell_len <= width or lowest == 0:
            text.truncate(max(width, 0), overflow="ellipsis")
            return text
        del kept[max(index for index, (rank, _) in enumerate(kept) if rank == lowest)]


def ends(left: Text, right: Text, width: int) -> Text:
    """One line with something at each end. The right end gives way."""
    gap = width - left.cell_len - right.cell_len
    return line(left, " " * gap, right) if gap >= 2 else left
