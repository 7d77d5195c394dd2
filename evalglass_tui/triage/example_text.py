"""The fields, words, shapes and length of an input, output or reference, as both filters and slices see them."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import regex

from evalglass_tui import json_codec, limits
from evalglass_tui.triage.folding import folded, normal_form
from evalglass_tui.triage.media import without_media

BREAK = "\0"
"""The separator between the values of a structure, so that no phrase runs from one value into the next."""

_FENCED = re.compile(r"```(?:json)?\s*+(.*)```", re.DOTALL)
# The screen shows a chat without these keys, so a search for "content" should not find every message.
_CHAT_KEYS = frozenset(("role", "content", "type", "text", "tool_calls", "function", "arguments"))

# These scripts are written without spaces, or in Korean with endings attached, so each character counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_UNSPACED_CHARACTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+"
_SIGN = r"[\p{Extended_Pictographic}\p{Currency_Symbol}\0]"
_WORD = regex.compile(rf"c\+\+|[cf]#|{LETTER}++(?:'{LETTER}++)*+|{_UNSPACED_CHARACTER}|{_SIGN}", regex.V1)
# On ASCII text this finds the same words as _WORD, three times as fast.
_ASCII_WORD = re.compile(r"c\+\+|[cf]#|[a-z0-9]++(?:'[a-z0-9]++)*+|[$\0]")
is_unspaced = regex.compile(_UNSPACED_CHARACTER, regex.V1).match

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b"
_DATE = (
    r"\d(?<!\d\d)(?:\d{3}[-/]\d\d?[-/]\d\d?(?!\d)|\d?/\d\d?/\d{2,4}\b|\d?\.\d\d?\.\d{4}\b|\d?月\d\d?日"
    rf"|\d?(?:st|nd|rd|th|\.)? (?:of )?{_MONTH})|{_MONTH}\.? \d\d?(?!\d)"
)
_CODE = r"[A-Z](?<![A-Za-z0-9][A-Z])[A-Z]{0,9}+[-_#]?+[A-Z]{0,4}+\d{3}|#\d{3}|[A-Z]{2}-\d"
SHAPES: dict[str, tuple[str, "re.Pattern[str] | regex.Pattern[str]"]] = {
    "code-block": ("a code block", re.compile("```")),
    "url": ("a URL", re.compile(r"https?://\S|www\.\w")),
    "email": ("an email address", re.compile(r"@(?<=\w@)[\w-]++\.\w")),
    "date": ("a date", re.compile(_DATE)),
    "code": ("a code like ORD-1234", re.compile(_CODE)),
    "non-latin": ("non-Latin text", regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]", regex.V1)),
    "number": ("a number", re.compile(r"\d")),
}
"""The kinds of thing that `.has:` can find in a text, the narrowest first.

The key is the word that a filter takes, and the value is a description with the regex that finds it.
"""


def words_of(folded_text: str) -> list[str]:
    return (_ASCII_WORD if folded_text.isascii() else _WORD).findall(folded_text)


def decode_if_json(value: Any) -> Any:
    """Returns the object or list that a string holds as JSON, or else the value unchanged.

    A model's JSON answer usually arrives as a string.
    """
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json_codec.decode_quickly(value)
        except (ValueError, TypeError):
            pass
    return value


def _json_inside(text: str) -> Any:
    """Returns the object or list that a string holds as JSON, bare or in a code fence, or else None."""
    fenced = _FENCED.fullmatch(text.strip())
    inner = decode_if_json(fenced[1] if fenced else text)
    return None if isinstance(inner, str) else inner


class Content:
    """A JSON value, flattened so that it can be searched. A string that holds JSON counts as that JSON."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.fields: list[tuple[str, str]] = []
        """Each text, number and flag, with its path: the keys that lead to it, joined with dots."""
        self._keys: list[str] = []
        self._json_strings: list[str] = []
        self._add(value, "", 0)

    def _add(self, value: Any, path: str, depth: int) -> None:
        if depth > 2 * limits.NESTING:  # JSON inside a string was not checked when the file was read
            return
        if isinstance(value, str) and (inner := _json_inside(value)) is not None:
            self._json_strings.append(without_media(value))
            value = inner
        if isinstance(value, dict):
            hidden = _CHAT_KEYS if "role" in value or "type" in value else ()
            self._keys += (str(key) for key in value if key not in hidden)
            for key, child in value.items():
                self._add(child, f"{path}.{key}" if path else str(key), depth + 1)
        elif isinstance(value, list | tuple):
            for child in value:
                self._add(child, path, depth + 1)
        elif value is not None:
            text = str(value).lower() if isinstance(value, bool) else without_media(str(value))
            self.fields.append((path, text))

    def under(self, path: str) -> "Content":
        """Returns the part of the content that is at this path or below it."""
        part = Content(None)
        wanted = normal_form(path) + "."
        part.fields = [
            (field_path, text) for field_path, text in self.fields if f"{normal_form(field_path)}.".startswith(wanted)
        ]
        part.value = [text for _, text in part.fields] or None
        return part

    def values_at(self, path: str) -> Iterator[str]:
        """Yields the values at exactly this path."""
        wanted = normal_form(path)
        return (text for field_path, text in self.fields if normal_form(field_path) == wanted)

    @cached_property
    def searched(self) -> list[str]:
        """The texts that a search looks in, which are all that the screen may show: values, keys and JSON strings."""
        return [*(text for _, text in self.fields), *self._keys, *self._json_strings]

    @cached_property
    def searched_folded(self) -> str:
        return folded(BREAK.join(self.searched))

    @cached_property
    def _joined_values(self) -> str:
        return normal_form(BREAK.join(text for _, text in self.fields))

    @cached_property
    def words(self) -> list[str]:
        return words_of(folded(self._joined_values))

    def has(self, shape: str) -> bool:
        """Whether the content holds one of SHAPES."""
        if shape == "code-block" and any(text.lstrip().startswith("```") for text in self._json_strings):
            return True
        if shape == "non-latin" and self._joined_values.isascii():
            return False
        _, pattern = SHAPES[shape]
        return bool(pattern.search(self._joined_values))

    @property
    def length(self) -> int | None:
        """The length in characters, or None with no value. For an object or a list, it is the total of its values."""
        if self.value is None:
            return None
        texts = [self.value] if isinstance(self.value, str) else [text for _, text in self.fields]
        return sum(len(unicodedata.normalize("NFC", text)) for text in texts)
