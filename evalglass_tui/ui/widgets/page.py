"""The lines of a detail at one width. A block is drawn when it comes into view; until then its height is a guess."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.console import RenderableType
from rich.segment import Segment
from textual.strip import Strip

from evalglass_tui.present.blocks import MATCH, Block


class Place(NamedTuple):
    """Unlike a line's number, it stays true when the blocks above turn out taller than was guessed."""

    block: int = 0
    line: int = 0


class Match(NamedTuple):
    place: Place
    key: str


def match_key(segment: Segment) -> str | None:
    return segment.style.meta.get(MATCH) if segment.style else None


class Page:
    def __init__(self, blocks: Sequence[Block], paint: Callable[[RenderableType], list[Strip]]) -> None:
        self._blocks, self._paint = blocks, paint
        self._drawn: dict[int, list[Strip]] = {}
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
        return Place(len(self._blocks))

    def _lines(self, block: int) -> list[Strip]:
        if block not in self._drawn:
            self._drawn[block] = self._paint(self._blocks[block].content)
            self._heights[block] = len(self._drawn[block])
        return self._drawn[block]

    def number_of(self, place: Place) -> int:
        return sum(self._heights[: place.block]) + place.line

    def place_of(self, number: int) -> Place:
        starts = list(accumulate(self._heights, initial=0))
        block = max(0, bisect_right(starts, number) - 1)
        return Place(block, number - starts[block])

    def moved(self, place: Place, lines: int) -> Place:
        """It stops at the first line, and just after the last."""
        block, line = min(place.block, len(self._blocks)), place.line + lines
        while line < 0 < block:
            block -= 1
            line += len(self._lines(block))
        while block < len(self._blocks) and line >= len(self._lines(block)):
            line -= len(self._lines(block))
            block += 1
        return Place(block, max(line, 0)) if block < len(self._blocks) else self.end

    def view(self, top: Place, rows: int) -> tuple[Place, list[Strip]]:
        """The lines from `top` on. Near the end they start earlier, so as to fill the rows."""
        top = self.moved(self.end, -rows) if self.moved(top, rows - 1) == self.end else self.moved(top, 0)
        lines: list[Strip] = []
        for block in range(top.block, len(self._blocks)):
            if len(lines) >= top.line + rows:
                break
            lines += self._lines(block)
        return top, lines[top.line : top.line + rows]

    def match(self, number: int) -> Match:
        """They are numbered from 0, in the order in which they are read."""
        block = bisect_right(self._matches_before, number) - 1
        first_line: dict[str, int] = {}
        for line, strip in enumerate(self._lines(block)):
            for key in filter(None, map(match_key, strip)):
                first_line.setdefault(key, line)
        found = list(first_line.items()) or [("", 0)]  # a match of blanks may have been wrapped away
        key, line = found[min(number - self._matches_before[block], len(found) - 1)]
        return Match(Place(block, line), key)
