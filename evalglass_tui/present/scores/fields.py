"""An example's input, output or reference under its heading."""

from typing import Any

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import InField, facts, section
from evalglass_tui.present.scores.conversation import readable

_ONE_LINE = 300


def is_one_line(value: Any) -> bool:
    return not isinstance(value, dict | list) and len(text := as_text(value)) < _ONE_LINE and "\n" not in text.strip()


def under_heading(heading: str, piece: Piece, is_inline: bool) -> Piece:
    """Inline pieces start in one column, so that an output stands right above its reference."""
    return facts([((heading.ljust(len("Reference")), "heading"), piece)]) if is_inline else section(heading, piece)


def field_detail(heading: str, field: str, value: Any) -> Piece:
    return InField(field, under_heading(heading, readable(value), is_one_line(value)))
