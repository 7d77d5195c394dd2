"""Lenient access to decoded JSON. Releases drop fields and change their types, so a wrong type counts as absent."""

import hashlib
import math
import re
import sys
from collections.abc import Callable
from typing import Any

from evalglass_tui.json_codec import as_text, sorted_json

Json = dict[str, Any]

_GOLD_NAME = re.compile(r"expect|gold|ideal|reference|truth|target|answer|label|solution|correct", re.IGNORECASE)
_INPUT_NAMES = ("context", "input", "message", "prompt", "query", "question", "text")
_TEMPLATE_CODE = re.compile(r"\{[{%](.{0,500}?)[%}]\}", re.DOTALL)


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


def has_gold_name(name: str) -> bool:
    return _GOLD_NAME.search(name) is not None


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def names_in_template(template: str) -> set[str]:
    """Returns the words inside a template's braces, among which are the names of the fields that it uses."""
    return words_in(" ".join(_TEMPLATE_CODE.findall(template)))


def without_gold(fields: Json, used_in_grading: set[str], is_sent: Callable[[str], bool]) -> Json:
    """Returns the fields that make up the question. Stored notes depend on the result.

    A field is gold if the model is not sent it, and the grading uses it or its name says so.
    """

    def is_gold(name: str) -> bool:
        is_graded_with = name in used_in_grading and name.lower() not in _INPUT_NAMES
        return (is_graded_with or has_gold_name(name)) and not is_sent(name)

    return {name: value for name, value in fields.items() if not is_gold(name)} or fields
