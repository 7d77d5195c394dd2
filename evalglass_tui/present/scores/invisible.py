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
"""The headings of the two sides that are compared, such as Output and Reference."""

_BLANK_NAMES = {" ": "space", "\n": "line break", "\r": "carriage return", "\t": "tab"}
_LONGEST_WORD = 20


def is_same(first: Any, second: Any) -> bool:
    """Whether two values are equal and of the same type.

    Python takes 1, 1.0 and true for equal, but an evaluator may not.
    """
    if isinstance(first, dict | list):
        return bool(first == second) and _are_written_alike(first, second)
    # Only NaN differs from itself, and two of those count as the same.
    return type(first) is type(second) and bool(first == second or (first != first and second != second))


def _are_written_alike(first: Any, second: Any) -> bool:
    # The first test is much faster, and enough unless keys are in another order.
    return indented_json(first) == indented_json(second) or canonical_json(first) == canonical_json(second)


def kind_of(value: Any) -> str:
    """Returns a JSON value's type in words, such as "a number"."""
    kinds = {str: "text", bool: "a boolean", int: "a number", float: "a number", dict: "an object", list: "a list"}
    return kinds.get(type(value), "null")


def type_difference(names: Names, first: Any, second: Any) -> str:
    """Returns a sentence on two values that read alike but differ in type, and "" for any other pair."""
    kinds = [kind_of(first), kind_of(second)]
    if first == second and {type(first), type(second)} == {int, float}:
        kinds = ["a whole number" if isinstance(side, int) else "a decimal" for side in (first, second)]
    elif kinds[0] == kinds[1] or not is_same(_parsed_if_json(first), _parsed_if_json(second)):
        return ""
    if {"an object", "a list"}.intersection(kinds):
        kinds = ["text that holds JSON" if kind == "text" else kind for kind in kinds]
    return f"Same content, other type: the {names[0].lower()} is {kinds[0]}, and the {names[1].lower()} is {kinds[1]}."


def _parsed_if_json(value: Any) -> Any:
    """Returns what a string holds if it reads as JSON, and any other value as it is."""
    if isinstance(value, str):
        is_one_word = len(value) < _LONGEST_WORD and value.strip().isalpha()  # such as "True", which JSON spells "true"
        with suppress(ValueError, RecursionError):
            return json_codec.decode(value.strip().lower() if is_one_word else value)
    return value


def is_lookalike(first: str, second: str) -> bool:
    """Whether two words differ only in a few letters from another alphabet, such as Cyrillic for Latin."""
    unlike = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    if len(first) != len(second) or not 0 < 2 * len(unlike) <= len(first):
        return False
    return all(a.isalpha() and b.isalpha() and _alphabet(a) != _alphabet(b) for a, b in unlike)


def _alphabet(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def character_difference(names: Names, text: str, start: int, end: int, in_second: str) -> str:
    """Returns a sentence that names the characters in which two texts differ at one place.

    `text` is the first side. It has `text[start:end]` where the second side has `in_second`.
    """
    in_first = text[start:end]
    first, second = (name.lower() for name in names)
    if in_first and in_second:
        what = f"the {first} has {_spelled_out(in_first)} where the {second} has {_spelled_out(in_second)}"
    else:
        has, lacks = (first, second) if in_first else (second, first)
        what = f"the {has} has {_spelled_out(in_first or in_second)} that the {lacks} lacks"
    return f"{_place_words(text, start)}, {what}."


def _place_words(text: str, start: int) -> str:
    """Returns a position in a text as the opening of a sentence, such as "At the start of line 3"."""
    line_number = text.count("\n", 0, start) + 1
    before = text[text.rfind("\n", 0, start) + 1 : start]
    if not text[start:].strip() and text[:start].strip():
        return "At the end"
    if not before.strip():
        return "At the start" if line_number == 1 else f"At the start of line {line_number:,}"
    place = f"“{safe(before.split()[-1][-_LONGEST_WORD:])}”"
    return f"On line {line_number:,}, after {place}" if "\n" in text.strip() else f"After {place}"


def _spelled_out(characters: str) -> str:
    """Returns characters by their names, as in "2 spaces and a tab"."""

    def counted(character: str, times: int) -> str:
        name = _BLANK_NAMES.get(character) or unicodedata.name(character, "control character").lower()
        article = "an" if name[0] in "aeio" else "a"
        words = plural(times, name) if times > 1 else f"{article} {name}"
        return words if character in _BLANK_NAMES else f"{words} (U+{ord(character):04X})"

    phrases = (counted(character, len(list(run))) for character, run in groupby(characters))
    return first_few(phrases).replace(", ", " and ")
