"""Normalises texts and metadata values, so that those that a person would call the same compare as equal."""

import math
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import regex

from evalglass_tui import json_codec
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.scores import Codes, Column, Rows

ValueKey = str | int | float

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_QUOTES_AND_DASHES = {"'": re.compile("[‘’ʼ]"), '"': re.compile("[“”„]"), "-": re.compile("[‐‑‒–—−]")}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_LONGEST_NUMBER = 40


def normal_form(text: str) -> str:
    """Returns one spelling for all texts that look alike: composed, normal width, plain quotes, nothing invisible."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    for plain, typographic in _QUOTES_AND_DASHES.items():
        text = typographic.sub(plain, text)
    return text


def folded(text: str) -> str:
    """Returns the normal form of a text, in one letter case."""
    if text.isascii():
        return text.lower()
    # Case folding decomposes some letters, so they are composed again. It also leaves the dot of a Turkish İ behind.
    return unicodedata.normalize("NFC", normal_form(text).casefold()).replace("i\u0307", "i")


def as_number(text: str) -> int | float | None:
    """Returns the finite number that a text spells, or None. Whole numbers stay exact, as long ones are often ids."""
    text = normal_form(text).strip()
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        return None
    if text.lstrip("+-").isdecimal():
        return int(text)
    number = float(text)
    return number if math.isfinite(number) else None


def value_key(text: str) -> ValueKey:
    """Returns a key that is equal for values that are the same, such as 5 and 5.0.

    007 and 1.10 stay text, because JSON writes no number that way.
    """
    number = as_number(text)
    return number if number is not None and repr(number) == text else normal_form(text)


def list_elements(text: str) -> list[str] | None:
    """Returns the elements of a metadata value as texts, or None if the value is not a list."""
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(as_text, json_codec.decode(text)))
    return None


class Values(NamedTuple):
    """The values that some examples have for one metadata key.

    `places` and `labels` have an entry for each value that an example has, so a list gives several entries.
    """

    names: list[str]
    """The distinct values."""
    places: Rows
    """For each entry, the index of its example among those that were asked for."""
    labels: Rows
    """For each entry, the index of its value in `names`."""
    has_lists: bool

    @property
    def are_nearly_unique(self) -> bool:
        return 2 * len(self.names) > len(self.places)


def values_of(column: Column, numbers: Codes) -> Values:
    """Returns the values in a metadata column of the examples with these numbers."""
    codes = column.codes[numbers]
    names: list[str] = []
    label_of: dict[ValueKey, int] = {}
    counts_per_code = np.zeros(len(column.values), dtype=np.intp)
    labels: list[int] = []
    has_lists = False
    for code in (np.flatnonzero(np.bincount(codes)[1:]) + 1).tolist():
        elements = list_elements(column.values[code])
        has_lists |= bool(elements)
        names_by_key = {value_key(name): name for name in elements or [column.values[code]]}
        for key, name in names_by_key.items():
            labels.append(label_of.setdefault(key, len(names)))
            if labels[-1] == len(names):
                names.append(name)
        counts_per_code[code] = len(names_by_key)
    counts_per_example = counts_per_code[codes]
    places = np.repeat(np.arange(len(codes)), counts_per_example)
    position_in_list = np.arange(len(places)) - (np.cumsum(counts_per_example) - counts_per_example)[places]
    # `labels` holds the labels of each distinct code in turn, so an entry is found from where its code's labels start.
    start_of_code = np.cumsum(counts_per_code) - counts_per_code
    entry_labels = np.array(labels, np.intp)[start_of_code[codes][places] + position_in_list]
    return Values(names, places, entry_labels, has_lists)
