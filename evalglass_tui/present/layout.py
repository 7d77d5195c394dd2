"""The building blocks of a detail pane."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from evalglass_tui.present.text import Part, block, line
from evalglass_tui.wording import as_text

Piece = RenderableType | None
TEXT_LIMIT = 20_000


def stack(*pieces: Piece) -> Group:
    return Group(*(piece for piece in pieces if piece is not None))


def spaced(*pieces: Piece) -> Group:
    """With a blank line between the pieces."""
    present = [piece for piece in pieces if piece is not None]
    return Group(*[part for piece in present for part in (Text(), piece)][1:])


def section(title: Part, *pieces: Piece) -> Group | None:
    """None when there is nothing to put under the title."""
    if all(piece is None for piece in pieces):
        return None
    return stack(line(title, style="heading") if isinstance(title, str) else line(title), *pieces)


def facts(pairs: Iterable[tuple[Part, Part | RenderableType]]) -> Table | None:
    """Labels and values in two columns. A value of None leaves its row out."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="muted", max_width=28, overflow="fold")
    table.add_column(overflow="fold")
    for label, value in pairs:
        if value is not None:
            table.add_row(line(label), line(value) if isinstance(value, str | tuple) else value)
    return table if table.row_count else None


def bullet(glyph: Part, *parts: Part, below: Piece = None) -> Table:
    """Text that wraps clear of its glyph."""
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row(line(glyph), line(*parts) if below is None else stack(line(*parts), below))
    return table


def free_form(value: Any, limit: int = TEXT_LIMIT) -> Text | None:
    """Any JSON value, on one line if that is short."""
    if value is None:
        return None
    text = as_text(value)
    return long_text(text if len(text) <= 60 else as_text(value, indent=2), limit)


def long_text(text: str, limit: int = TEXT_LIMIT) -> Text:
    shown = block(text[:limit])
    if len(text) > limit:
        shown.append(f" … {len(text) - limit:,} more characters", "warn")
    return shown


@dataclass(frozen=True)
class SideBySide:
    """Pieces in as many columns as fit."""

    pieces: Sequence[Piece]
    least_width: int = 38
    last_on_top: bool = False
    """When there is room for one column only."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        pieces = [piece for piece in self.pieces if piece is not None]
        count = max(1, min(len(pieces), (options.max_width + 3) // (self.least_width + 3)))
        if count == 1 and self.last_on_top:
            pieces.reverse()
        table = Table.grid(padding=(0, 3), expand=True)
        for _ in range(count):
            table.add_column(ratio=1, overflow="fold")
        table.add_row(*(spaced(*pieces[column::count]) for column in range(count)))
        yield table


def fit(parts: Sequence[tuple[int, Part]], width: int, separator: str = "  ") -> Text:
    """Join the parts that fit, leaving out the highest numbers first. 0 always stays."""
    kept = [(rank, line(part)) for rank, part in parts if part]
    while True:
        text = Text(separator).join(part for _, part in kept)
        lowest = max((rank for rank, _ in kept), default=0)
        if text.cell_len <= width or lowest == 0:
            text.truncate(max(width, 0), overflow="ellipsis")
            return text
        del kept[max(index for index, (rank, _) in enumerate(kept) if rank == lowest)]


def ends(left: Text, right: Text, width: int) -> Text:
    """One line with something at each end. The right end gives way."""
    gap = width - left.cell_len - right.cell_len
    return line(left, " " * gap, right) if gap >= 2 else left
