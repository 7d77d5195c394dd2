"""Draws the pieces of the screens as HTML. All markup is in the templates, which escape what they are given."""

import sys
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar, cast

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.text import Text

from evalglass_tui import limits
from evalglass_tui.number_text import number, setting, share
from evalglass_tui.present.blocks import Adaptive, Piece
from evalglass_tui.present.drawings import Axis, Tally
from evalglass_tui.present.json_text import JsonText
from evalglass_tui.present.layout import CommaList, InField, Labelled, SideBySide, Stack
from evalglass_tui.present.listing import Cell, Col, Heading, Listing, SlowCell
from evalglass_tui.present.passages import Passage
from evalglass_tui.present.report.credentials import Credentials, credentials_in
from evalglass_tui.present.text import line, safe
from evalglass_tui.privacy import HIDDEN, is_secret_name

_NARROW = 88
_WIDE = 400
"""The two widths that a piece is laid out for, if its layout depends on that. The style sheet shows one."""
_SHORT_CELL = 20
_CELL_WIDTH = 200
_LEAD_IN = 500
"""How much is shown before a marked difference that is far into a long text."""
_CUT_CREDENTIAL = 4000
"""How far beyond a cut credentials are looked for, since one may lie across it."""
_MARKUP_OF_A_LINE = 40
"""What a line is taken to cost besides its characters, so that many short ones use up the room too."""
_SHORTEST_EXCERPT = 1000
_FIRST_PARTS = 6
_LAST_PARTS = 2
_IS_HIDDEN = "hidden"

T = TypeVar("T")


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("evalglass_tui.present.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "setting": setting, "share": share, "visible": safe}
    return environment


class _Row(NamedTuple):
    """A row of a table. A heading, and a sentence that spans the row, have a single cell."""

    cells: Sequence[Markup]
    is_heading: bool = False


class HtmlWriter:
    """Turns pieces that belong together into HTML, without the credentials that they hold and within a size."""

    def __init__(self, metric_names: Container[str], credentials: Iterable[str] = ()) -> None:
        """Makes a writer. A metric may have a name such as `keeps_secret`, and what follows that is no credential."""
        self._macros: Any = templates().get_template("pieces.html").module
        self._metric_names = metric_names
        self.credentials = Credentials()
        self.credentials.learn(credentials)
        self.has_cut = False
        """Whether it has left out a part of a text or of a list."""
        self._room = 0
        """How many more characters are drawn in full."""

    def draw(self, *pieces: Piece) -> list[Markup]:
        """Returns the HTML of some pieces. A credential that is found in one is hidden in them all."""
        known = len(self.credentials.values)
        self._room = limits.REPORT_PART_CHARACTERS
        drawn = [self._piece(piece) for piece in pieces]
        # A part of a credential may have come before the whole.
        return drawn if len(self.credentials.values) == known else self.draw(*pieces)

    def _piece(self, piece: Piece, secret_name: str = "") -> Markup:
        """Returns one piece as HTML. `secret_name` is a label above it which suggests that it is a credential."""
        match piece:
            case None:
                return Markup()
            case Text():
                html = self._macros.line(self._words(piece), piece.style == "heading")
            case Stack():
                html = self._macros.stack(self._each(piece.pieces, secret_name), piece.is_spaced)
            case SideBySide():
                html = self._macros.columns(self._each(piece.pieces, secret_name))
            case Labelled():
                rows = [
                    (self._words(label), self._piece(value, self._secret_name(label) or secret_name))
                    for label, value in self._within_room(piece.rows, lambda gap: (Text(), gap))
                ]
                html = self._macros.labelled(rows, has_signs=piece.gap == 1)
            case InField():
                return self._piece(piece.piece, secret_name)
            case CommaList():  # the browser wraps it
                return self._piece(piece.at_width(sys.maxsize), secret_name)
            case Adaptive():
                room = self._room
                narrow = self._piece(piece.at_width(_NARROW), secret_name)
                self._room = room
                html = self._macros.adaptive(narrow, self._piece(piece.at_width(_WIDE), secret_name))
            case JsonText():
                self._learn(piece.value, secret_name)
                html = self._macros.passage(self._excerpts(piece.unfolded(_NARROW)), is_code=True)
            case Passage():
                if secret_name:
                    self._learn(piece.text[:_CUT_CREDENTIAL], secret_name)
                html = self._macros.passage(self._excerpts(piece), is_code=False)
            case Listing():
                return self._table(piece)
            case Axis():
                html = self._macros.axis(piece)
            case Tally():
                bars = [(self._words(line(label)), count, tone) for label, count, tone in piece.rows]
                html = self._macros.tally(bars, piece.total)
            case _:
                raise TypeError(f"{type(piece).__name__} has no HTML form")
        return cast(Markup, html)

    def _each(self, pieces: Sequence[Piece], secret_name: str) -> list[Markup]:
        shown = self._within_room([piece for piece in pieces if piece is not None], lambda gap: gap)
        return [html for piece in shown if (html := self._piece(piece, secret_name))]

    def _within_room(self, parts: Sequence[T], as_part: Callable[[Text], T]) -> Iterator[T]:
        """Yields the parts of a list. Once the room is used up, a line stands for all but its first and last few."""
        for place, part in enumerate(parts):
            left_out = len(parts) - place - _LAST_PARTS
            if self._room <= 0 and place >= _FIRST_PARTS and left_out > 1:
                self.has_cut = True
                yield as_part(line((f"⋯ {left_out:,} parts are left out", "warn")))
                yield from parts[-_LAST_PARTS:]
                return
            yield part

    def _learn(self, value: Any, name: str = "") -> None:
        self.credentials.learn(credentials_in(value, name, self._metric_names))

    def _secret_name(self, label: Text) -> str:
        name = label.plain.strip()
        return name if is_secret_name(name) and name not in self._metric_names else ""

    def _words(self, text: Text) -> Markup:
        """Returns styled text as inline HTML. Where styles overlap, the last one holds."""
        plain = text.plain
        self._room -= len(plain) + _MARKUP_OF_A_LINE
        self._learn(plain)
        styles = [str(text.style)] * len(plain)
        hidden = ((*place, _IS_HIDDEN) for place in self.credentials.places_in(plain))
        for start, end, style in (*text.spans, *hidden):
            styles[start:end] = [str(style)] * len(styles[start:end])
        stretches = []
        start = 0
        for style, characters in groupby(styles):
            end = start + len(list(characters))
            stretches.append((HIDDEN, "muted") if style == _IS_HIDDEN else (plain[start:end], style.replace(".", "-")))
            start = end
        return cast(Markup, self._macros.words(stretches))

    def _excerpts(self, passage: Passage) -> Iterator[tuple[Markup, int]]:
        """Yields the parts of a passage that are shown, each with the number of characters left out after it."""
        size = len(passage.text)
        parts = [(0, size)]
        most = min(limits.REPORT_TEXT_CHARACTERS, max(self._room, _SHORTEST_EXCERPT))
        if size > most:
            self.has_cut = True
            half = most // 2
            later_mark = next((mark.start for mark in passage.marks if mark.start >= half), size)
            resumes = max(half, min(later_mark - min(_LEAD_IN, half // 2), size - half))
            parts = [(0, half), (resumes, resumes + half)]
        for (start, end), (next_start, _) in zip(parts, [*parts[1:], (size, size)], strict=True):
            self._learn(passage.text[max(0, start - _CUT_CREDENTIAL) : end + _CUT_CREDENTIAL])
            yield self._words(passage.styled(start, end)), next_start - end

    def _table(self, listing: Listing[Any]) -> Markup:
        if not len(listing):
            return self._piece(line((listing.empty, "muted")))
        shown = [place for place, column in enumerate(listing.columns) if column.width]
        rows = []
        room = self._room  # a table has a limit of its own
        for item in islice(listing.rows(), limits.REPORT_ROWS):
            if isinstance(item, Heading):
                rows.append(_Row([self._words(item.words or Text())], is_heading=True))
            else:
                cells = listing.cells(item)
                rows.append(_Row([self._cell(cells[place]) for place in (shown if len(cells) > 1 else [0])]))
        self._room = room
        columns = [listing.columns[place] for place in shown]
        titles = [(self._words(line(column.title.strip())), _class_of(column)) for column in columns]
        return cast(Markup, self._macros.table(titles, rows, len(listing) - len(rows), listing.is_grid))

    def _cell(self, cell: Cell) -> Markup:
        if isinstance(cell, Axis):
            return self._piece(cell)
        if isinstance(cell, SlowCell):
            return self._words(cell.read(_CELL_WIDTH))
        return self._words(line(cell(_CELL_WIDTH) if callable(cell) else cell))


def _class_of(column: Col) -> str:
    """Returns the class of a column's cells. Those that are always short are not wrapped."""
    is_short = max(column.width, column.max_width, column.preferred) <= _SHORT_CELL
    return "right" if column.align == "right" else "short" if is_short else "long"
