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
from evalglass_tui.triage.example_text import decoded
from evalglass_tui.triage.media import without_media
from evalglass_tui.wording import plural

_SURELY_SEVERAL_LINES = 1000
_TOKEN = re.compile(
    r'(?P<accent>"(?:[^"\\\n]|\\.)*+"(?=:))|"(?:[^"\\\n]|\\.)*+"?'
    r"|(?P<muted>… [\d,]+ \w+|[\[\]{},:]+)|(?P<literal>-?\d[\d.eE+-]*|true|false|null|NaN|-?Infinity)"
)


def free_form(value: Any, inner: Any = None) -> Piece:
    """Any JSON value. `inner` is what `decoded` makes of it, where that is known."""
    if value is None:
        return None
    inner = decoded(value) if inner is None else inner
    if not isinstance(inner, dict | list):
        return long_text(as_text(inner))
    return JsonText(inner) if inner is value else stack(JsonText(inner), line(("(JSON, given as text)", "muted")))


def json_facts(fields: Mapping[str, Any]) -> Piece:
    """Each key beside its value. A null is left out."""
    return facts((key, free_form(value)) for key, value in fields.items())


@dataclass(frozen=True)
class JsonText(Divisible):
    value: Any

    @cached_property
    def _laid_out(self) -> str:
        return without_media(indented_json(self.value))

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        text = self._laid_out
        if len(text) < _SURELY_SEVERAL_LINES and cell_len(flat := without_media(as_text(self.value))) <= width:
            text = flat
        levels = _levels(text)
        reading.deepest_json = max(reading.deepest_json, levels)
        if reading.json_levels is not None and reading.json_levels < levels:
            text = _folded(text, reading.json_levels)
        return Passage(text, syntax=json_marks).blocks(reading, width)


def _levels(text: str) -> int:
    """The deepest indent, found in one pass."""
    levels = 0
    at = 0
    while found := re.compile(f"\n{'  ' * (levels + 1)}").search(text, at):
        levels = levels + 1
        at = found.start()
    return levels


def json_marks(text: str) -> Iterator[Mark]:
    return (Mark(*token.span(), token.lastgroup) for token in _TOKEN.finditer(text) if token.lastgroup)


def _folded(text: str, open_levels: int) -> str:
    """Each object or list below the open levels becomes one line, which says how much it holds."""
    outer = " " * (2 * open_levels)
    inner = " " * (2 * open_levels + 2)
    entry = re.compile(rf"\n{inner}[^ \]}}]")

    def summary(found: re.Match[str]) -> str:
        size = len(entry.findall(found[0]))
        return f"{{… {plural(size, 'key')}}}" if found[1] == "}" else f"[… {plural(size, 'entry', 'entries')}]"

    return re.sub(rf"[\[{{](?:\n{inner}[^\n]*+)++\n{outer}([\]}}])", summary, text)
