"""Whether a name or a value is the one that a term asks for."""

import fnmatch
import glob
import operator
import re
from collections.abc import Callable, Container, Sequence
from typing import Any

from evalglass_tui.triage.folding import ValueKey, as_number, normal_form, value_key
from evalglass_tui.triage.query import Pattern, Term

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def name_matcher(patterns: Sequence[Pattern]) -> Callable[[str | None], bool]:
    """The whole name must match, in any Unicode form."""
    exact = {normal_form(pattern[0]) for pattern in patterns if len(pattern) == 1}
    globs = ["*".join(glob.escape(normal_form(piece)) for piece in pattern) for pattern in patterns if len(pattern) > 1]
    if not globs:
        return lambda name: name is not None and normal_form(name) in exact
    wild = re.compile("|".join(map(fnmatch.translate, globs))).match
    return lambda name: name is not None and ((normal := normal_form(name)) in exact or wild(normal) is not None)


def values_matcher(term: Term, known: Container[str] = ()) -> Callable[[Sequence[str]], bool]:
    """Whether any of an item's values holds. For `!=`, whether it has values and none is equal.

    1.10 finds the number 1.1, unless it is itself among the `known` values, where it is more likely a version.
    """
    if compare := COMPARE.get(term.operator):

        def is_past(value: str) -> bool:
            number = as_number(value)
            return number is not None and any(compare(number, limit) for limit in term.numbers)

        return lambda values: any(map(is_past, values))
    numbers: set[ValueKey | None] = {*term.numbers}
    numbers.update(value_key(typed) if typed in known else as_number(typed) for typed in term.exact)
    has_name, is_wanted = name_matcher(term.patterns), term.operator != "!="
    has_numbers = any(isinstance(number, int | float) for number in numbers)

    def is_equal(value: str) -> bool:
        return has_name(value) or (has_numbers and value_key(value) in numbers)

    return lambda values: bool(values) and any(map(is_equal, values)) == is_wanted
