"""Which fields of a test hold its expected answer. Notes stay on a test when one of those is corrected."""

import re
from collections.abc import Callable

from evalglass_tui.formats.logs.fields import Json

_GOLD_NAME = re.compile(r"expect|gold|ideal|reference|truth|target|answer|label|solution|correct", re.IGNORECASE)
_INPUT_NAMES = ("context", "input", "message", "prompt", "query", "question", "text")
_TEMPLATE_CODE = re.compile(r"\{[{%](.{0,500}?)[%}]\}", re.DOTALL)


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
