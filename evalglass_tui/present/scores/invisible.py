"""Differences that a reader cannot see, in words: blanks, characters that look alike, and types."""

import unicodedata
from contextlib import suppress
from itertools import groupby
from typing import Any

from evalglass_tui import json_codec
from evalglass_tui.json_codec import canonical_json, indented_json
from evalglass_tui.present.text import safe
from evalglass_tui.wording import first_few, plural

Names = tuple[str, str]
"""Of the two sides, as headings, such as Output and Reference."""

_BLANKS = {" ": "space", "\n": "line break", "\r": "carriage return", "\t": "tab"}
_CONTEXT = 20


def is_same(first: Any, second: Any) -> bool:
    """Python takes 1, 1.0 and true for equal. An evaluator may not."""
    if isinstance(first, dict | list):
        return bool(first == second) and _are_written_alike(first, second)
    return type(first) is type(second) and bool(first == second or (first != first and second != second))


def _are_written_alike(first: Any, second: Any) -> bool:
    # The first test is much faster, and enough unless keys are in another order.
    return indented_json(first) == indented_json(second) or canonical_json(first) == canonical_json(second)


def kind_of(value: Any) -> str:
    kinds = {str: "text", bool: "a boolean", int: "a number", float: "a number", dict: "an object", list: "a list"}
    return kinds.get(type(value), "null")


def about_types(names: Names, first: Any, second: Any) -> str:
    """Empty unless the values read alike and differ in type."""
    kinds = [kind_of(first), kind_of(second)]
    if first == second and {type(first), type(second)} == {int, float}:
        kinds = ["a whole number" if isinstance(side, int) else "a decimal" for side in (first, second)]
    elif kinds[0] == kinds[1] or not is_same(_as_read(first), _as_read(second)):
        return ""
    if {"an object", "a list"}.intersection(kinds):
        kinds = ["text that holds JSON" if kind == "text" else kind for kind in kinds]
    return f"Same content, other type: the {names[0].lower()} is {kinds[0]}, and the {names[1].lower()} is {kinds[1]}."


def _as_read(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json_codec.decode(
                value.strip().lower() if len(value) < _CONTEXT and value.strip().isalpha() else value
            )
    return value


def is_lookalike(first: str, second: str) -> bool:
    """Whether two words differ only in a few letters from another alphabet, such as Cyrillic for Latin."""
    unlike = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    if len(first) != len(second) or not 0 < 2 * len(unlike) <= len(first):
        return False
    return all(a.isalpha() and b.isalpha() and _alphabet(a) != _alphabet(b) for a, b in unlike)


def _alphabet(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def about_characters(names: Names, text: str, start: int, end: int, others: str) -> str:
    """The first side is `text`. From `start` to `end` it has something else than the second side's `others`."""
    own, (first, second) = text[start:end], (name.lower() for name in names)
    if own and others:
        what = f"the {first} has {_spelled_out(own)} where the {second} has {_spelled_out(others)}"
    else:
        has, lacks = (first, second) if own else (second, first)
        what = f"the {has} has {_spelled_out(own or others)} that the {lacks} lacks"
    return f"{_where(text, start)}, {what}."


def _where(text: str, start: int) -> str:
    number = text.count("\n", 0, start) + 1
    before = text[text.rfind("\n", 0, start) + 1 : start]
    if not text[start:].strip() and text[:start].strip():
        return "At the end"
    if not before.strip():
        return "At the start" if number == 1 else f"At the start of line {number:,}"
    place = f"“{safe(before.split()[-1][-_CONTEXT:])}”"
    return f"On line {number:,}, after {place}" if "\n" in text.strip() else f"After {place}"


def _spelled_out(characters: str) -> str:
    def counted(character: str, times: int) -> str:
        name = _BLANKS.get(character) or unicodedata.name(character, "control character").lower()
        words = plural(times, name) if times > 1 else f"{'an' if name[0] in 'aeio' else 'a'} {name}"
        return words if character in _BLANKS else f"{words} (U+{ord(character):04X})"

    return first_few(counted(character, len(list(run))) for character, run in groupby(characters)).replace(
        ", ", " and "
    )
