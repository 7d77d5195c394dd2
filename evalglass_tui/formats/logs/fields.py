"""Lenient access to decoded JSON. Releases drop fields and change their types, so a wrong type counts as absent."""

import hashlib
import math
import sys
from typing import Any

from evalglass_tui.json_codec import as_text, sorted_json

Json = dict[str, Any]


def mapping(value: Any, *keys: str) -> Json:
    """The object that lies under these keys."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is dict else {}


def sequence(value: Any) -> list[Any]:
    return value if type(value) is list else []


def mappings(value: Any) -> list[Json]:
    return [entry for entry in sequence(value) if type(entry) is dict]


def number(value: Any) -> float | None:
    """A boolean counts as 0 or 1. NaN and the infinities are kept."""
    if type(value) is float:
        return value
    if isinstance(value, int):
        return float(value) if abs(value) <= sys.float_info.max else math.inf if value > 0 else -math.inf
    return None


def finite(value: Any) -> float | None:
    found = number(value)
    return found if found is not None and math.isfinite(found) else None


def count(value: Any) -> int | None:
    found = finite(value)
    return int(found) if found is not None and found >= 0 and found.is_integer() else None


def text(value: Any) -> str:
    return "" if value is None else as_text(value)


def digest(value: Any) -> str:
    written = value if type(value) is str else sorted_json(value)
    return hashlib.blake2b(written.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()
