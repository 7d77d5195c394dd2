"""JSON on screen: laid out, highlighted, and folded below a level."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rich.cells import cell_len

from evalglass_tui.json_codec import as_text, indented_json
from evalglass_tui.present.blocks import Block, Divisible, Piece, ViewState
from evalglass_tui.present.layout import facts, stack
from evalglass_tui.present.passages import Mark, Passage, long_text
from evalglass_tui.present.text import line
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.media import without_media
from evalglass_tui.wording import plural

_SURELY_SEVERAL_LINES = 1000
_TOKEN = re.compile(
    r'(?P<accent>"(?:[^"\\\n]|\\.)*+"(?=:))|"(?:[^"\\\n]|\\.)*+"?'
    r"|(?P<muted>… [\d,]+ \w+|[\[\]{},:]+)|(?P<literal>-?\d[\d.eE+-]*|true|false|null|NaN|-?Infinity)"
)


def json_piece(value: Any, inner: Any = None) -> Piece:
    """Returns a piece that shows any JSON value. `inner` is `decoded(value)`, if the caller already has it."""
    if value is None:
        return None
    inner = decode_if_json(value) if inner is None else inner
    if not isinstance(inner, dict | list):
        return long_text(as_text(inner))
    if inner is value:
        return JsonText(inner)
    return stack(JsonText(inner), line(("(JSON, given as text)", "muted")))


def json_facts(fields: Mapping[str, Any]) -> Piece:
    """Returns each key beside its value, in two columns. A null is left out."""
    return facts((key, json_piece(value)) for key, value in fields.items())


@dataclass(frozen=True)
class JsonText(Divisible):
    """A JSON value, on one line if it fits, and otherwise indented and foldable."""

    value: Any

    @cached_property
    def _indented(self) -> str:
        return without_media(indented_json(self.value))

    def unfolded(self, width: int) -> Passage:
        text = self._indented
        if len(text) < _SURELY_SEVERAL_LINES and cell_len(flat := without_media(as_text(self.value))) <= width:
            text = flat
        return Passage(text, syntax=_syntax_marks)

    def blocks(self, view_state: ViewState, width: int) -> list[Block]:
        text = self.unfolded(width).text
        levels = _depth(text)
        view_state.deepest_json = max(view_state.deepest_json, levels)
        if view_state.json_levels is not None and view_state.json_levels < levels:
            text = _folded(text, view_state.json_levels)
        return Passage(text, syntax=_syntax_marks).blocks(view_state, width)


def _depth(text: str) -> int:
    """Returns the deepest level of indentation in some JSON, found in one pass."""
    levels = 0
    offset = 0
    while deeper_line := re.compile(f"\n{'  ' * (levels + 1)}").search(text, offset):
        levels += 1
        offset = deeper_line.start()
    return levels


def _syntax_marks(text: str) -> Iterator[Mark]:
    """Yields the marks that highlight keys, literals and punctuation."""
    return (Mark(*token.span(), token.lastgroup) for token in _TOKEN.finditer(text) if token.lastgroup)


def _folded(text: str, open_levels: int) -> str:
    """Folds each object or list below the open levels into one line, which says how much it holds."""
    outer_indent = " " * (2 * open_levels)
    inner_indent = " " * (2 * open_levels + 2)
    entry_start = re.compile(rf"\n{inner_indent}[^ \]}}]")

    def summary(container: re.Match[str]) -> str:
        size = len(entry_start.findall(container[0]))
        return f"{{… {plural(size, 'key')}}}" if container[1] == "}" else f"[… {plural(size, 'entry', 'entries')}]"

    return re.sub(rf"[\[{{](?:\n{inner_indent}[^\n]*+)++\n{outer_indent}([\]}}])", summary, text)
