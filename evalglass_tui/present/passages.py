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

from evalglass_tui.present.blocks import MATCH, Block, Divisible, ViewState
from evalglass_tui.present.text import blanks_shown, line_breaks, safe_keeping_layout
from evalglass_tui.triage.matches import Matches, Stretch
from evalglass_tui.triage.media import without_media

_BLOCK_CHARACTERS = 800
_LONGEST_LINE = 4000
T = TypeVar("T", bound=tuple[Any, ...])


class Mark(NamedTuple):
    start: int
    end: int
    style: str
    shows_blanks: bool = False
    """Spaces, line breaks and the like are drawn as signs."""


@dataclass(frozen=True)
class Passage(Divisible):
    text: str
    marks: Sequence[Mark] = ()
    """In order, and none overlapping."""
    syntax: Callable[[str], Iterable[Mark]] | None = None
    """Styles some whole lines of it."""

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        text = self.text
        blocks = []
        found, is_cut = reading.find(reading.field, text) if reading.find else Matches([])
        reading.has_more_matches |= is_cut
        for start, end in _stretches(text):
            own = _overlapping(found, start, end) if found else ()
            height = max(text.count("\n", start, end - 1) + 1, -(-(end - start) // width))
            blocks.append(Block(_Stretch(self, start, end, own), height, sum(at >= start for at, _ in own)))
        return blocks


def long_text(text: str) -> Passage:
    return Passage(without_media(text))


@dataclass(frozen=True)
class ProgramOutput(Divisible):
    """A traceback's ^^^ marks are left out under a line that wraps, where they would point at the wrong words."""

    lines: Sequence[str]

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        kept = (
            text
            for above, text in pairwise(["", *self.lines])
            if not (cell_len(above) > width and "^" in text and not text.strip(" ^~"))
        )
        return long_text("\n".join(kept)).blocks(reading, width)


def _stretches(text: str) -> Iterator[Stretch]:
    """Each ends with a line, unless that is very long."""
    start = 0
    while len(text) - start > _BLOCK_CHARACTERS:
        # Far into a text they are larger, since there can be thousands, and few are ever drawn.
        least = start + _BLOCK_CHARACTERS * (1 if start < _LONGEST_LINE else 3)
        most = start + _LONGEST_LINE
        end = text.find("\n", least, most) + 1
        if not end and most >= len(text):
            break
        end = end or text.rfind("\n", start, least) + 1 or text.rfind(" ", least, most) + 1 or most
        if end == len(text):
            break
        yield start, end
        start = end
    yield start, len(text)


def _overlapping(ordered: Sequence[T], start: int, end: int) -> Sequence[T]:
    return ordered[bisect_right(ordered, start, key=itemgetter(1)) : bisect_left(ordered, end, key=itemgetter(0))]


class _Stretch(NamedTuple):
    passage: Passage
    start: int
    end: int
    matches: Sequence[Stretch]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        text = self._styled()
        text.expand_tabs(4)
        text = _wrapped(text, options.max_width)  # in one piece, which is several times as fast as Rich's wrapping
        return text.render(console, end="" if text.plain.endswith("\n") else "\n") if text else [Segment.line()]

    def _styled(self) -> Text:
        passage = self.passage
        start = self.start
        end = self.end
        raw = passage.text[start:end]
        marks = _overlapping(passage.marks, start, end)
        spans = [Span(max(mark.start - start, 0), min(mark.end, end) - start, mark.style) for mark in marks]
        blanks = [span for span, mark in zip(spans, marks, strict=True) if mark.shows_blanks]
        if passage.syntax:
            skipped = 0 if start == 0 or passage.text[start - 1] == "\n" else raw.find("\n") + 1 or len(raw)
            spans[:0] = (Span(m.start + skipped, m.end + skipped, m.style) for m in passage.syntax(raw[skipped:]))
        for begin, finish in self.matches:
            within = max(begin - start, 0), min(finish, end) - start
            spans.append(Span(*within, "mark"))
            if begin >= start:
                spans.append(Span(*within, Style(meta={MATCH: f"{id(passage)} {begin}"})))
        if not blanks and safe_keeping_layout(raw) == raw:
            return Text(raw, spans=spans)
        cuts = sorted({0, len(raw), *(offset for span in spans for offset in span[:2])})
        pieces = [
            (blanks_shown if _overlapping(blanks, begin, finish) else safe_keeping_layout)(raw[begin:finish])
            for begin, finish in pairwise(cuts)
        ]
        moved = dict(zip(cuts, accumulate(map(len, pieces), initial=0), strict=True))
        return Text("".join(pieces), spans=[Span(moved[span.start], moved[span.end], span.style) for span in spans])


def _wrapped(text: Text, width: int) -> Text:
    """What runs over stays under its own indent, so code, JSON and tracebacks keep their shape."""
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
