"""The ways in which the pieces of a detail are put together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple, cast

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from evalglass_tui.present.blocks import Adaptive, Block, Divisible, ViewState, blocks_of
from evalglass_tui.present.blocks import Piece as Piece
from evalglass_tui.present.text import Part, line

_WIDEST_LABEL = 32
_COLUMN_GAP = 3
_TALLEST_COLUMN = 100
_BLANK = Block(Text())


@dataclass(frozen=True)
class Stack(Divisible):
    """Pieces one below another."""

    pieces: Sequence[Piece]
    is_spaced: bool = False

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        return _concatenate([blocks_of(piece, view_state, width) for piece in self.pieces], self.is_spaced)


def _concatenate(blocks_by_piece: Iterable[list[Block]], is_spaced: bool) -> list[Block]:
    """Concatenates the blocks of several pieces, with a blank line between pieces if `is_spaced`."""
    blocks: list[Block] = []
    for piece_blocks in filter(None, blocks_by_piece):
        if is_spaced and blocks:
            blocks.append(_BLANK)
        blocks += piece_blocks
    return blocks


def stack(*pieces: Piece) -> Stack:
    return Stack(pieces)


def spaced(*pieces: Piece) -> Stack:
    """Stacks pieces with a blank line between them."""
    return Stack(pieces, is_spaced=True)


def section(title: Part, *pieces: Piece) -> Stack | None:
    """Stacks pieces under a title, or returns None if there is nothing to put under it."""
    if all(piece is None for piece in pieces):
        return None
    heading = line(title, style="heading") if isinstance(title, str) else line(title)
    return stack(heading, *pieces)


@dataclass(frozen=True)
class InField(Divisible):
    """A piece that is tagged as one field of an example, so that a search such as `output:word` can target it."""

    field: str
    piece: Piece

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        outer_field = view_state.field
        view_state.field = self.field
        blocks = blocks_of(self.piece, view_state, width)
        view_state.field = outer_field
        return blocks


class _Columns(NamedTuple):
    """Contents side by side, each wrapped to its own width. The last column takes the width that is left."""

    contents: Sequence[RenderableType | None]
    widths: Sequence[int]
    gap: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        last_width = max(1, options.max_width - sum(self.widths) - self.gap * len(self.widths))
        widths = [*self.widths, last_width]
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
    """Rows of a label and a piece. Each piece wraps in its own column, to the right of the labels."""

    rows: Sequence[tuple[Text, Piece]]
    gap: int = 2

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        widest = max(map(cell_len, {label.plain for label, _ in self.rows}))
        widths = [max(1, min(widest, _WIDEST_LABEL, width // 2))]
        blocks = []
        for label, piece in self.rows:
            piece_blocks = blocks_of(piece, view_state, width - widths[0] - self.gap) or [_BLANK]
            for place, block in enumerate(piece_blocks):
                content = _Columns((None if place else label, block.content), widths, self.gap)
                blocks.append(Block(content, block.height, block.matches))
        return blocks


def facts(pairs: Iterable[tuple[Part, Part | RenderableType]]) -> Labelled | None:
    """Returns labels and values in two columns, or None if there are no rows. A value of None leaves its row out."""
    rows = [
        (line(label, style="muted"), line(value) if isinstance(value, str) or type(value) is tuple else value)
        for label, value in pairs
        if value is not None
    ]
    return Labelled(cast(list[tuple[Text, Piece]], rows)) if rows else None


class CommaList(Adaptive):
    """Phrases with commas between them. It wraps between two phrases, and inside one only if that is too wide."""

    def __init__(self, phrases: Sequence[Text]) -> None:
        self._phrases = [*(line(phrase, ",") for phrase in phrases[:-1]), *phrases[-1:]]

    def at_width(self, width: int) -> Piece:
        lines: list[Text] = []
        for phrase in self._phrases:
            if lines and lines[-1].cell_len + 1 + phrase.cell_len <= width:
                lines[-1] = line(lines[-1], " ", phrase)
            else:
                lines.append(phrase)
        return stack(*lines)


def after_glyph(glyph: Part, *pieces: Piece) -> Labelled:
    """Returns pieces that are stacked to the right of a glyph."""
    return Labelled([(line(glyph), stack(*pieces))], gap=1)


def bullet(glyph: Part, *parts: Part, below: Piece = None) -> Labelled:
    """Returns a line that starts with a glyph and wraps to the right of it, as does the piece `below`."""
    return after_glyph(glyph, line(*parts), below)


@dataclass(frozen=True)
class SideBySide(Divisible):
    """Pieces in as many columns as fit. Long ones come one after another, since columns are drawn whole."""

    pieces: Sequence[Piece]
    least_width: int = 38
    last_on_top: bool = False
    """Whether the order is reversed when the pieces come one after another, as when only one column fits."""

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        pieces = [piece for piece in self.pieces if piece is not None]
        count = max(1, min(len(pieces), (width + _COLUMN_GAP) // (self.least_width + _COLUMN_GAP)))
        column_width = (width + _COLUMN_GAP) // count - _COLUMN_GAP
        blocks_by_piece = [blocks_of(piece, view_state, column_width) for piece in pieces]
        columns = [_concatenate(blocks_by_piece[column::count], is_spaced=True) for column in range(count)]
        height = max(sum(block.height for block in column) for column in columns)
        if count == 1 or height > _TALLEST_COLUMN:
            return _concatenate(reversed(blocks_by_piece) if self.last_on_top else blocks_by_piece, is_spaced=True)
        contents = [Group(*(block.content for block in column)) for column in columns]
        matches = sum(block.matches for column in columns for block in column)
        return [Block(_Columns(contents, [column_width] * (count - 1), _COLUMN_GAP), height, matches)]


def and_more(hidden: int, rest: str = "") -> Text | None:
    """Returns the "and 3 more" that ends a shortened list, with `rest` appended. None if nothing is hidden."""
    return line((f"and {hidden:,} more{rest}", "muted")) if hidden > 0 else None


def join_to_fit(parts: Sequence[tuple[int, Part]], width: int) -> Text:
    """Joins as many (rank, part) pairs as fit in a width, leaving out the highest rank first. Rank 0 always stays."""
    kept = [(rank, line(part)) for rank, part in parts if part]
    while True:
        text = Text("  ").join(part for _, part in kept)
        last_rank = max((rank for rank, _ in kept), default=0)
        if text.cell_len <= width or last_rank == 0:
            text.truncate(max(width, 0), overflow="ellipsis")
            return text
        del kept[max(index for index, (rank, _) in enumerate(kept) if rank == last_rank)]


def left_and_right(left: Text, right: Text, width: int) -> Text:
    """Returns one line with a text at each end. The right one is left out if both do not fit."""
    gap = width - left.cell_len - right.cell_len
    return line(left, " " * gap, right) if gap >= 2 else left
