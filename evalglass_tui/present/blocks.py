"""The division of a detail into blocks of a few lines, so that only those in view have to be drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

if TYPE_CHECKING:  # imported after the first frame
    from evalglass_tui.triage.matches import MatchFinder

Piece = RenderableType | None
"""A part of a detail. None takes no room."""
MATCH = "match"
"""The key in a style's meta that marks a match of a search. Each match has a different value under it."""


@dataclass
class ViewState:
    """The reader's search and folding, and what was found while a piece was divided into blocks."""

    find: "MatchFinder | None" = None
    json_levels: int | None = None
    """How many levels of JSON are open. None for all."""
    field: str = ""
    """The field of the example that is being divided, such as `output`."""
    has_more_matches: bool = False
    """Whether the search has more matches than were marked."""
    deepest_json: int = 0
    """The greatest depth of any JSON that takes several lines."""


class Block(NamedTuple):
    """A few lines of a detail that are drawn together."""

    content: RenderableType
    height: int = 1
    """An estimate of its number of lines, to size the scrollbar by."""
    matches: int = 0
    """How many matches of the search start in it."""


class Divisible:
    """A piece that can be long. Dividing it must be quick, so styling and wrapping are left to its blocks."""

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        """Divides it into blocks for a width. It follows the settings in `view_state`, and notes its findings there."""
        raise NotImplementedError

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return (block.content for block in self.blocks(ViewState(), options.max_width))


class Adaptive(Divisible):
    """A piece that is put together from others, in a way that depends on the width."""

    def at_width(self, width: int) -> Piece:
        raise NotImplementedError

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        return blocks_of(self.at_width(width), view_state, width)


def blocks_of(piece: Piece, view_state: ViewState, width: int) -> list[Block]:
    """Returns the blocks of any piece. One that is not `Divisible` is a single block."""
    if isinstance(piece, Divisible):
        return piece.blocks(view_state, max(width, 1))
    return [] if piece is None else [Block(piece)]
