"""When two texts, or two values, are the same to a person."""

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
    """One spelling for all that look alike: composed, at normal width, with plain quotes and nothing invisible."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    for plain, typographic in _QUOTES_AND_DASHES.items():
        text = typographic.sub(plain, text)
    return text


def folded(text: str) -> str:
    """The normal form, in one letter case."""
    if text.isascii():
        return text.lower()
    # Case folding takes some letters apart, and leaves the dot of a Turkish İ behind.
    return unicodedata.normalize("NFC", normal_form(text).casefold()).replace("i\u0307", "i")


def as_number(text: str) -> int | float | None:
    """Whole numbers stay exact, since long ones are usually ids."""
    text = normal_form(text).strip()
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        return None
    if text.lstrip("+-").isdecimal():
        return int(text)
    return number if math.isfinite(number := float(text)) else None


def value_key(text: str) -> ValueKey:
    """Equal for values that are the same, such as 5 and 5.0. But 007 and 1.10 stay text: JSON writes no number so."""
    number = as_number(text)
    return number if number is not None and repr(number) == text else normal_form(text)


def list_elements(text: str) -> list[str] | None:
    """For a metadata value that is a list."""
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(as_text, json_codec.decode(text)))
    return None


class Values(NamedTuple):
    """`places` and `labels` have an entry for each value that an example has."""

    names: list[str]
    places: Rows
    labels: Rows
    """Into `names`."""
    has_lists: bool

    @property
    def are_nearly_unique(self) -> bool:
        return 2 * len(self.names) > len(self.places)


def values_of(column: Column, numbers: Codes) -> Values:
    """For the examples with these numbers. A place is an index into them."""
    codes = column.codes[numbers]
    names: list[str] = []
    label_of: dict[ValueKey, int] = {}
    counts = np.zeros(len(column.values), dtype=np.intp)
    labels: list[int] = []
    has_lists = False
    for code in (np.flatnonzero(np.bincount(codes)[1:]) + 1).tolist():
        elements = list_elements(column.values[code])
        has_lists |= bool(elements)
        own = {value_key(name): name for name in elements or [column.values[code]]}
        for key, name in own.items():
            labels.append(label_of.setdefault(key, len(names)))
            if labels[-1] == len(names):
                names.append(name)
        counts[code] = len(own)
    each = counts[codes]
    places = np.repeat(np.arange(len(codes)), each)
    within = np.arange(len(places)) - (np.cumsum(each) - each)[places]
    return Values(
        names, places, np.array(labels, np.intp)[(np.cumsum(counts) - counts)[codes][places] + within], has_lists
    )
