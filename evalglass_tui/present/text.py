"""Makes strings safe to show: as Rich text for the terminal, as JSON and as Markdown.

Text from a run is untrusted. Every string on screen passes through `line` or `block`, which make control characters
visible and return Rich text, in which brackets are only brackets.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.text import Text

from evalglass_tui.json_codec import to_json

Part = str | Text | tuple[str, str] | None
"""A part of a line: a string, Rich text, a (string, style) pair, or None for nothing."""

# C0 and C1 controls, bidi marks, line and paragraph separators, and half surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_LIMIT = 2000
_WORD_WITH_BLANKS = re.compile(r"\s*\S+\s*")
_BLANK_SIGNS = {" ": "·", "\n": "↵\n", "\r": "\\r", "\t": "→", "\u00a0": "␣"}

# An underscore inside a word needs no escape. A colon or a dot needs one only where it could start a link or an emoji.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def _escape(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()


def safe(text: str) -> str:
    """Returns a text with backslash escapes for line breaks and all else that a terminal would act on."""
    return _UNSAFE.sub(_escape, text)


def safe_lines(text: str) -> str:
    """Escapes a text as `safe` does, but keeps line breaks and expands tabs."""
    return "\n".join(safe(row.expandtabs(4)) for row in text.replace("\r\n", "\n").split("\n"))


def safe_keeping_layout(text: str) -> str:
    """Escapes a text as `safe` does, but keeps line breaks and tabs. Rich expands tabs without moving a style."""
    return _UNSAFE.sub(lambda match: match[0] if match[0] in "\n\t" else _escape(match), text.replace("\r\n", "\n"))


def with_visible_blanks(text: str) -> str:
    """Returns a text with a sign in place of each character that leaves no trace on screen."""

    def sign(character: str) -> str:
        if character.isprintable() and not "\ufe00" <= character <= "\ufe0f":  # variation selectors are invisible
            return character
        return f"<U+{ord(character):04X}>"

    return "".join(_BLANK_SIGNS.get(character) or sign(character) for character in text)


def line(*parts: Part, style: str = "") -> Text:
    """Joins parts into one line of Rich text, escaping strings and cutting very long ones. None is skipped."""
    text = Text(style=style)
    for part in parts:
        if isinstance(part, Text):
            text.append_text(part)
        elif part is not None:
            words, part_style = (part, None) if isinstance(part, str) else part
            if len(words) > _LINE_LIMIT:
                words = words[:_LINE_LIMIT] + "…"
            text.append(safe(words), part_style)
    return text


def block(text: str, style: str = "") -> Text:
    """Returns safe Rich text that keeps its line breaks."""
    return Text(safe_lines(text), style=style)


def line_breaks(text: str, width: int) -> list[int]:
    """Returns the places at which one line wraps.

    `Text.wrap` finds the same ones, but needs a console, is several times as slow, and does not say where they are.
    """
    breaks = []
    filled = 0
    for match in _WORD_WITH_BLANKS.finditer(text.rstrip()):
        word = match[0]
        start = match.start()
        visible = cell_len(word.rstrip())
        if filled + visible <= width:
            filled += cell_len(word)
            continue
        for piece in chop_cells(word, width) if visible > width else [word]:
            if start:
                breaks.append(start)
            start += len(piece)
            filled = cell_len(piece)
    return breaks


def join_parts(separator: str, *parts: Part) -> Text:
    """Joins the parts that are not empty into one line, with a separator between them."""
    return Text(separator, style="").join(line(part) for part in parts if part)


def chip(word: str, tone: str) -> Text:
    """Returns a word on a background in the colour of a tone."""
    return line((f" {word} ", f"chip.{tone}"))


def to_readable_json(value: Any, indent: int | None = None) -> str:
    """Returns JSON in which only what a terminal would act on is escaped. Letters of any script stay as they are."""
    text = to_json(value, indent, is_ascii=False)
    return _UNSAFE.sub(lambda match: "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)


def markdown_text(text: str) -> str:
    """Escapes a text for use inside a line of Markdown.

    A word joiner after @ and # keeps a site such as GitHub from making mentions and links of them.
    """
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", safe(text))
    return re.sub("[@#]", "\\g<0>&#8288;", escaped)


def markdown_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yields a blank line and then the lines of a table. The cells are escaped, but not the titles."""
    yield from ("", f"| {' | '.join(titles)} |", "|---" * len(titles) + "|")
    yield from (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def markdown_list(title: str, entries: Sequence[str]) -> Iterator[str]:
    """Yields the lines of a bulleted list under an optional title, or nothing if there are no entries."""
    if entries:
        yield ""
        if title:
            yield from (f"**{title}**", "")
        yield from (f"- {markdown_text(entry)}" for entry in entries)


def shorten_name(name: str, width: int, shared_start: str = "") -> str:
    """Returns a name cut to a width, with an ellipsis.

    The end of `shared_start` is left out first and then, if that is not enough, the middle of the rest.
    """
    if cell_len(name) <= width:
        return name
    rest = name.removeprefix(shared_start)
    if cell_len(rest) < width:
        return f"{set_cell_size(name, width - 1 - cell_len(rest))}…{rest}"
    ellipsis = "…" if rest != name else ""
    end = set_cell_size(rest[::-1], max(0, (width - 1) // 2))[::-1]
    return f"{set_cell_size(ellipsis + rest, max(0, width - 1 - cell_len(end)))}…{end}"
