"""When two texts, or two values, are the same to a person."""

import math
import re
import unicodedata
from contextlib import suppress

import regex

from evalglass_tui import json_codec
from evalglass_tui.json_codec import as_text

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
