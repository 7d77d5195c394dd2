"""Tests whether a value is one that a term of a filter asks for."""

import operator
from collections.abc import Callable, Container, Sequence
from typing import Any

from evalglass_tui.triage.folding import ValueKey, as_number, value_key
from evalglass_tui.triage.query import Term, name_matcher

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def values_matcher(term: Term, known: Container[str] = ()) -> Callable[[Sequence[str]], bool]:
    """Returns a test of whether any of an item's values satisfies the term.

    For `!=`, the test is that the item has values and none of them is equal. A typed 1.10 finds the number 1.1, unless
    1.10 is itself among the `known` values, where it is more likely a version.
    """
    if compare := COMPARISONS.get(term.operator):

        def is_in_range(value: str) -> bool:
            number = as_number(value)
            return number is not None and any(compare(number, limit) for limit in term.numbers)

        return lambda values: any(map(is_in_range, values))
    numbers: set[ValueKey | None] = {*term.numbers}
    numbers.update(value_key(typed) if typed in known else as_number(typed) for typed in term.exact)
    has_name = name_matcher(term.patterns)
    wants_equal = term.operator != "!="
    has_numbers = any(isinstance(number, int | float) for number in numbers)

    def is_equal(value: str) -> bool:
        return has_name(value) or (has_numbers and value_key(value) in numbers)

    return lambda values: bool(values) and any(map(is_equal, values)) == wants_equal
