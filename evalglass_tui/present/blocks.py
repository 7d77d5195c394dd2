"""A detail, divided into blocks of a few lines, so that only those in view have to be drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

if TYPE_CHECKING:  # imported after the first frame
    from evalglass_tui.triage.matches import MatchFinder

Piece = RenderableType | None
MATCH = "match"
"""The key of a style's meta under which each match of a search has a value of its own."""


@dataclass
class ViewState:
    """What the reader has asked for, and what dividing a piece has found."""

    find: "MatchFinder | None" = None
    json_levels: int | None = None
    """How many levels of JSON are open. None for all."""
    field: str = ""
    """That of the example which is being divided, such as `output`."""
    has_more_matches: bool = False
    """Than were marked."""
    deepest_json: int = 0
    """The most levels that any JSON has which takes several lines."""


class Block(NamedTuple):
    content: RenderableType
    height: int = 1
    """An estimate, to size the scrollbar by."""
    matches: int = 0


class Divisible:
    """A piece that can be long. Dividing it must be quick, so styling and wrapping are left to its blocks."""

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        raise NotImplementedError

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return (block.content for block in self.blocks(ViewState(), options.max_width))


def blocks_of(piece: Piece, reading: ViewState, width: int) -> list[Block]:
    if isinstance(piece, Divisible):
        return piece.blocks(reading, max(width, 1))
    return [] if piece is None else [Block(piece)]
