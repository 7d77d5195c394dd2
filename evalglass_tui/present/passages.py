"""A run's text, of any length. Each stretch is made safe, styled and wrapped only when it is drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text

from evalglass_tui.present.blocks import MATCH, Adaptive, Block, Divisible, Piece, ViewState
from evalglass_tui.present.text import line_breaks, safe_keeping_layout, with_visible_blanks
from evalglass_tui.triage.matches import Matches, Stretch
from evalglass_tui.triage.media import without_media

_BLOCK_CHARACTERS = 800
_LONGEST_LINE = 4000
T = TypeVar("T", bound=tuple[Any, ...])


class Mark(NamedTuple):
    """A style for a range of characters in a passage."""

    start: int
    end: int
    style: str
    shows_blanks: bool = False
    """Whether spaces, line breaks and the like are drawn as signs."""


@dataclass(frozen=True)
class Passage(Divisible):
    """A text of any length, with the ranges to style in it."""

    text: str
    marks: Sequence[Mark] = ()
    """The ranges to style, in order and with none overlapping."""
    syntax: Callable[[str], Iterable[Mark]] | None = None
    """Returns the syntax highlighting for some whole lines of the text."""

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        text = self.text
        blocks = []
        matches, is_cut = view_state.find(view_state.field, text) if view_state.find else Matches([])
        view_state.has_more_matches |= is_cut
        for start, end in _stretches(text):
            block_matches = _overlapping(matches, start, end) if matches else ()
            line_count = text.count("\n", start, end - 1) + 1
            rows_filled = -(-(end - start) // width)  # rounded up
            matches_begun = sum(begin >= start for begin, _ in block_matches)
            stretch = _Stretch(self, start, end, block_matches)
            blocks.append(Block(stretch, max(line_count, rows_filled), matches_begun))
        return blocks

    def styled(self, start: int, end: int) -> Text:
        """Returns a part of its text, made safe and styled, and not wrapped."""
        return _Stretch(self, start, end, ()).styled()


def long_text(text: str) -> Passage:
    """Returns a passage with no styling, in which a label stands for any embedded media."""
    return Passage(without_media(text))


@dataclass(frozen=True)
class ProgramOutput(Adaptive):
    """The lines that a program printed.

    A traceback's ^^^ marks are left out under a line that wraps, where they would point at the wrong words.
    """

    lines: Sequence[str]

    def at_width(self, width: int) -> Piece:
        kept = (
            text
            for above, text in pairwise(["", *self.lines])
            if not (cell_len(above) > width and "^" in text and not text.strip(" ^~"))
        )
        return long_text("\n".join(kept))


def _stretches(text: str) -> Iterator[Stretch]:
    """Yields the start and end of each block of a text. A block ends at the end of a line, unless that is very long."""
    start = 0
    while len(text) - start > _BLOCK_CHARACTERS:
        # Far into a text the blocks are larger, since there can be thousands, and few are ever drawn.
        earliest_end = start + _BLOCK_CHARACTERS * (1 if start < _LONGEST_LINE else 3)
        latest_end = start + _LONGEST_LINE
        end = text.find("\n", earliest_end, latest_end) + 1
        if not end and latest_end >= len(text):
            break
        if not end:  # a very long line: end before it, or else at a space in it
            end = text.rfind("\n", start, earliest_end) + 1 or text.rfind(" ", earliest_end, latest_end) + 1
        end = end or latest_end
        if end == len(text):
            break
        yield start, end
        start = end
    yield start, len(text)


def _overlapping(ordered: Sequence[T], start: int, end: int) -> Sequence[T]:
    """Returns the ranges that overlap `start` to `end`. Each is a tuple that begins with its own start and end."""
    return ordered[bisect_right(ordered, start, key=itemgetter(1)) : bisect_left(ordered, end, key=itemgetter(0))]


class _Stretch(NamedTuple):
    """One block of a passage, with the matches of the search that overlap it."""

    passage: Passage
    start: int
    end: int
    matches: Sequence[Stretch]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        text = self.styled()
        text.expand_tabs(4)
        text = _wrapped(text, options.max_width)  # in one piece, which is several times as fast as Rich's wrapping
        if not text:
            return [Segment.line()]
        return text.render(console, end="" if text.plain.endswith("\n") else "\n")

    def styled(self) -> Text:
        """Returns its text, made safe and styled with marks, syntax and matches."""
        passage = self.passage
        start = self.start
        end = self.end
        raw = passage.text[start:end]
        marks = _overlapping(passage.marks, start, end)
        spans = [Span(max(mark.start - start, 0), min(mark.end, end) - start, mark.style) for mark in marks]
        blanks = [span for span, mark in zip(spans, marks, strict=True) if mark.shows_blanks]
        if passage.syntax:
            # Syntax is found only in whole lines, so the rest of a line that began in an earlier block is skipped.
            starts_a_line = start == 0 or passage.text[start - 1] == "\n"
            skipped = 0 if starts_a_line else raw.find("\n") + 1 or len(raw)
            spans[:0] = (Span(m.start + skipped, m.end + skipped, m.style) for m in passage.syntax(raw[skipped:]))
        for begin, finish in self.matches:
            edges = max(begin - start, 0), min(finish, end) - start
            spans.append(Span(*edges, "mark"))
            if begin >= start:
                spans.append(Span(*edges, Style(meta={MATCH: f"{id(passage)} {begin}"})))
        if not blanks and safe_keeping_layout(raw) == raw:
            return Text(raw, spans=spans)
        # Escaping changes lengths, so each piece between the spans' edges is escaped alone, and the edges are moved.
        cuts = sorted({0, len(raw), *(offset for span in spans for offset in span[:2])})
        pieces = [
            (with_visible_blanks if _overlapping(blanks, begin, finish) else safe_keeping_layout)(raw[begin:finish])
            for begin, finish in pairwise(cuts)
        ]
        new_offsets = dict(zip(cuts, accumulate(map(len, pieces), initial=0), strict=True))
        return Text(
            "".join(pieces), spans=[Span(new_offsets[span.start], new_offsets[span.end], span.style) for span in spans]
        )


def _wrapped(text: Text, width: int) -> Text:
    """Wraps a text. Overflow stays under its line's indent, so code, JSON and tracebacks keep their shape."""
    breaks: list[tuple[int, str]] = []
    start = 0
    plain = text.plain
    for row in plain.split("\n"):
        if cell_len(row) > width:
            indent = len(row) - len(row.lstrip(" "))
            hanging = indent + 2 if 0 < indent < width // 2 else 0
            skipped = indent if hanging else 0
            breaks += (
                (start + skipped + at, "\n" + " " * hanging) for at in line_breaks(row[skipped:], width - hanging)
            )
        start += len(row) + 1
    offsets = [at for at, _ in breaks]
    shifts = list(accumulate((len(added) for _, added in breaks), initial=0))
    pieces = (plain[begin:end] for begin, end in pairwise([0, *offsets, len(plain)]))
    wrapped = "".join(piece + added for piece, (_, added) in zip(pieces, [*breaks, (0, "")], strict=True))
    spans = [
        Span(begin + shifts[bisect_right(offsets, begin)], end + shifts[bisect_left(offsets, end)], style)
        for begin, end, style in text.spans
        if end > begin
    ]
    return Text(wrapped, spans=spans)
