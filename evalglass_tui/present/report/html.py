"""Draws the pieces of the screens as HTML. All markup is in the templates, which escape what they are given."""

from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple, cast

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.text import Text

from evalglass_tui import limits
from evalglass_tui.number_text import number, setting, share
from evalglass_tui.present.blocks import Adaptive, Piece
from evalglass_tui.present.drawings import Axis, Tally
from evalglass_tui.present.json_text import JsonText
from evalglass_tui.present.layout import InField, Labelled, SideBySide, Stack
from evalglass_tui.present.listing import Cell, Col, Heading, Listing, SlowCell
from evalglass_tui.present.passages import Passage
from evalglass_tui.present.report.credentials import Credentials
from evalglass_tui.present.text import line, safe
from evalglass_tui.privacy import HIDDEN, credentials_in, is_credential, is_secret_name, looks_random

_NARROW = 88
_WIDE = 400
"""The two widths that a piece is laid out for, if its layout depends on that. The style sheet shows one."""
_SHORT_CELL = 24
_CELL_WIDTH = 200
_LEAD_IN = 500
"""How much is shown before a marked difference that is far into a long text."""
_CUT_CREDENTIAL = 4000
"""How far beyond a cut credentials are looked for, since one may lie across it."""
_IS_HIDDEN = "hidden"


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
    """Turns pieces into HTML, without the credentials that they hold."""

    def __init__(self, metric_names: Container[str]) -> None:
        """Makes a writer. A metric may have a name such as `keeps_secret`, and what follows that is no credential."""
        self._macros: Any = templates().get_template("pieces.html").module
        self._metric_names = metric_names
        self._nearby = Credentials()
        """Those in the pieces that are being drawn. A password may be a common word, so it is hidden only there."""
        self._everywhere = Credentials()

    def draw(self, *pieces: Piece) -> list[Markup]:
        """Returns the HTML of some pieces. A credential that is found in one is hidden in them all."""
        self._nearby = Credentials()
        drawn = [self._piece(piece) for piece in pieces]
        if not self._nearby.values:
            return drawn
        self._everywhere.learn(filter(looks_random, self._nearby.values))
        return [self._piece(piece) for piece in pieces]  # a part of one may have come before the whole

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
                    for label, value in piece.rows
                ]
                html = self._macros.labelled(rows, has_signs=piece.gap == 1)
            case InField():
                return self._piece(piece.piece, secret_name)
            case Adaptive():
                narrow, wide = (self._piece(piece.at_width(width), secret_name) for width in (_NARROW, _WIDE))
                html = self._macros.adaptive(narrow, wide)
            case JsonText():
                html = self._macros.passage(self._excerpts(piece.unfolded(_NARROW)), is_code=True)
            case Passage():
                if is_credential(secret_name, piece.text[:_CUT_CREDENTIAL]):
                    self._nearby.learn([piece.text[:_CUT_CREDENTIAL]])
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
        return [html for piece in pieces if (html := self._piece(piece, secret_name))]

    def _secret_name(self, label: Text) -> str:
        name = label.plain.strip()
        return name if is_secret_name(name) and name not in self._metric_names else ""

    def _words(self, text: Text) -> Markup:
        """Returns styled text as inline HTML. Where styles overlap, the last one holds."""
        plain = text.plain
        self._nearby.learn(credentials_in(plain, self._metric_names))
        styles = [str(text.style)] * len(plain)
        hidden = [
            (*place, _IS_HIDDEN) for known in (self._nearby, self._everywhere) for place in known.places_in(plain)
        ]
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
        if size > limits.REPORT_TEXT_CHARACTERS:
            half = limits.REPORT_TEXT_CHARACTERS // 2
            later_mark = next((mark.start for mark in passage.marks if mark.start >= half), size)
            resumes = max(half, min(later_mark - _LEAD_IN, size - half))
            parts = [(0, half), (resumes, resumes + half)]
        for (start, end), (next_start, _) in zip(parts, [*parts[1:], (size, size)], strict=True):
            self._nearby.learn(credentials_in(passage.text[max(0, start - _CUT_CREDENTIAL) : end + _CUT_CREDENTIAL]))
            yield self._words(passage.styled(start, end)), next_start - end

    def _table(self, listing: Listing[Any]) -> Markup:
        if not len(listing):
            return self._piece(line((listing.empty, "muted")))
        shown = [place for place, column in enumerate(listing.columns) if column.width]
        rows = []
        for item in islice(listing.rows(), limits.REPORT_ROWS):
            if isinstance(item, Heading):
                rows.append(_Row([self._words(item.words or Text())], is_heading=True))
            else:
                cells = listing.cells(item)
                rows.append(_Row([self._cell(cells[place]) for place in (shown if len(cells) > 1 else [0])]))
        columns = [listing.columns[place] for place in shown]
        titles = [(self._words(line(column.title.strip())), _class_of(column)) for column in columns]
        return cast(Markup, self._macros.table(titles, rows, len(listing) - len(rows), listing.is_grid))

    def _cell(self, cell: Cell) -> Markup:
        if isinstance(cell, Axis):
            return self._piece(cell)
        if isinstance(cell, SlowCell):
            return self._words(cell.read())
        return self._words(line(cell(_CELL_WIDTH) if callable(cell) else cell))


def _class_of(column: Col) -> str:
    """Returns the class of a column's cells. Those that are always short are not wrapped."""
    is_short = max(column.width, column.max_width, column.preferred) <= _SHORT_CELL
    return "right" if column.align == "right" else "short" if is_short else ""
