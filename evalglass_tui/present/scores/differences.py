"""How two values differ: by word for text, and by key for JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from evalglass_tui.present.layout import TEXT_LIMIT, Piece, SideBySide, long_text, section, stack
from evalglass_tui.present.scores.conversation import readable, turns
from evalglass_tui.present.text import line, safe_lines
from evalglass_tui.wording import as_text

# Scripts written without spaces are compared a character at a time.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]\s*|[^\W\u0e00-\u0e7f\u3040-\u9fff]+\s*|.\s*", re.DOTALL)
_MOST_TOKENS = 3000
_MOST_KEYS = 200
_SIDE_BY_SIDE = 90
_ABSENT = object()


def word_diff(first: str, second: str, limit: int = TEXT_LIMIT) -> tuple[Text, Text]:
    """Both texts, with the words that only the first has marked as removed, and only the second, as added."""
    texts = long_text(first, limit), long_text(second, limit)
    tokens = [_TOKEN.findall(safe_lines(side[:limit]))[:_MOST_TOKENS] for side in (first, second)]
    words = [[token.strip() for token in side] for side in tokens]
    starts = [0, 0]
    for change, *bounds in SequenceMatcher(None, words[0], words[1], autojunk=len(words[1]) > 300).get_opcodes():
        for side, style in enumerate(("removed", "added")):
            piece = "".join(tokens[side][bounds[2 * side] : bounds[2 * side + 1]])
            if change != "equal":
                texts[side].stylize(style, starts[side], starts[side] + len(piece.rstrip()))
            starts[side] += len(piece)
    for text, compared_tokens in zip(texts, tokens, strict=True):
        if len(compared_tokens) == _MOST_TOKENS:
            text.append(f"\n(differences are marked in the first {_MOST_TOKENS:,} words only)", "muted")
    return texts


def compared(names: tuple[str, str], first: Any, second: Any, limit: int = TEXT_LIMIT) -> Piece:
    if first == second:
        return section(
            line((names[0], "heading"), (f"  same as the {names[1].lower()}", "muted")), readable(first, limit)
        )
    parsed = _parsed(first), _parsed(second)
    if all(isinstance(side, dict | list) for side in parsed) and not any(map(turns, parsed)):
        return _ByKey(names, *parsed, limit)
    sides: tuple[Piece, Piece] = readable(first, limit), readable(second, limit)
    if not any(isinstance(side, dict | list) or side is None for side in parsed):
        sides = word_diff(as_text(first), as_text(second), limit)
    return SideBySide([section(name, side) for name, side in zip(names, sides, strict=True)])


def _parsed(value: Any) -> Any:
    """A model's JSON answer usually arrives as a string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") and value.count("[") + value.count("{") < 500:
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value


def _leaves(first: Any, second: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(first, dict) and isinstance(second, dict) and (first or second):
        for key in first | second:
            yield from _leaves(first.get(key, _ABSENT), second.get(key, _ABSENT), f"{path}.{key}" if path else key)
    elif isinstance(first, list) and isinstance(second, list) and first != second:
        for index in range(max(len(first), len(second))):
            pair = [side[index] if index < len(side) else _ABSENT for side in (first, second)]
            yield from _leaves(pair[0], pair[1], f"{path}[{index}]")
    else:
        yield path, first, second


@dataclass(frozen=True)
class _ByKey:
    """Differing keys first, then those on one side only, then the equal ones."""

    names: tuple[str, str]
    first: Any
    second: Any
    limit: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        leaves = sorted(_leaves(self.first, self.second), key=lambda leaf: (leaf[1] == leaf[2], _ABSENT in leaf[1:]))
        wide = options.max_width >= _SIDE_BY_SIDE
        table = Table.grid(padding=(0, 2))
        table.add_column(max_width=26, overflow="fold")
        table.add_column(overflow="fold", no_wrap=not wide)
        table.add_column(overflow="fold")
        if wide:
            table.add_row(Text(), *(line((name, "heading")) for name in self.names))
        for path, first, second in leaves[:_MOST_KEYS]:
            mark = (
                ("=", "muted") if first == second else ("≠", "bad") if _ABSENT not in (first, second) else ("±", "warn")
            )
            key, sides = line(mark, f" {path}"), self._sides(first, second)
            if wide:
                table.add_row(key, *(side or line(("absent", "muted")) for side in sides))
            elif first == second:
                table.add_row(key, line(("both", "muted")), sides[0])
            else:
                present = [(name, side) for name, side in zip(self.names, sides, strict=True) if side]
                for index, (name, side) in enumerate(present):
                    table.add_row(Text() if index else key, line((name.lower(), "muted")), side)
        title = None if wide else line((f"{self.names[0]} against {self.names[1].lower()}", "heading"))
        more = line((f"and {len(leaves) - _MOST_KEYS:,} more keys", "muted")) if len(leaves) > _MOST_KEYS else None
        yield stack(title, table, more)

    def _sides(self, first: Any, second: Any) -> tuple[Text | None, Text | None]:
        # Quotes tell "1" from 1, and show an empty string.
        quoted = _ABSENT not in (first, second) and isinstance(first, str) != isinstance(second, str)
        texts = [
            json.dumps(v, ensure_ascii=False, default=str) if quoted or v == "" else as_text(v) for v in (first, second)
        ]
        if first is _ABSENT or second is _ABSENT:
            return (
                (None, long_text(texts[1], self.limit)) if first is _ABSENT else (long_text(texts[0], self.limit), None)
            )
        return word_diff(texts[0], texts[1], self.limit)
