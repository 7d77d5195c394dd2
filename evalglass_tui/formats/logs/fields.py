"""Lenient access to decoded JSON, and ways to tell an example's question from its reference answer.

A runner's releases drop fields and change their types, so a value of the wrong type counts as absent.
"""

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
    """Returns the object that lies under a path of keys, or an empty one."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is dict else {}


def sequence(value: Any) -> list[Any]:
    """Returns the value if it is a list, or else an empty list."""
    return value if type(value) is list else []


def mappings(value: Any) -> list[Json]:
    """Returns the objects in a list, without its other entries."""
    return [entry for entry in sequence(value) if type(entry) is dict]


def number(value: Any) -> float | None:
    """Returns a number as a float, or else None. A boolean counts as 0 or 1, and NaN and the infinities are kept."""
    if type(value) is float:
        return value
    if not isinstance(value, int):
        return None
    if abs(value) <= sys.float_info.max:
        return float(value)
    return math.inf if value > 0 else -math.inf


def finite(value: Any) -> float | None:
    """Returns a finite number as a float, or else None."""
    as_float = number(value)
    return as_float if as_float is not None and math.isfinite(as_float) else None


def whole_number(value: Any) -> int | None:
    """Returns a whole number that is not negative, or else None."""
    as_float = finite(value)
    return int(as_float) if as_float is not None and as_float >= 0 and as_float.is_integer() else None


def text(value: Any) -> str:
    """Returns any value as text, and None as an empty string."""
    return "" if value is None else as_text(value)


def digest(value: Any) -> str:
    """Returns 16 hex digits that stand for a JSON value, whatever the order of its keys."""
    as_string = value if type(value) is str else sorted_json(value)
    return hashlib.blake2b(as_string.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def has_gold_name(name: str) -> bool:
    """Whether a field's name suggests that it holds the right answer."""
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

    question = {name: value for name, value in fields.items() if not is_gold(name)}
    return question or fields
