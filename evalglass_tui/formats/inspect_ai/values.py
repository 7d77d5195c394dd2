"""How Inspect turns a score's value into a number, and the epochs of an example into one value."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from evalglass_tui.formats.logs.fields import number
from evalglass_tui.formats.logs.recognition import Release
from evalglass_tui.stats.estimates import is_close

LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_VERDICTS = {
    **dict.fromkeys(("good", "pass", "passed", "correct", "success"), 1.0),
    **dict.fromkeys(("partial", "partially correct", "partly correct"), 0.5),
    **dict.fromkeys(("bad", "fail", "failed", "incorrect", "wrong", "failure"), 0.0),
}
"""Words whose meaning is plain, although Inspect itself reads none of them."""
_COUNTING_REDUCER = re.compile(r"(at_least|pass_at|pass_k)_(\d{1,6})")


class Rules(NamedTuple):
    """The rules in which Inspect's releases differ. The defaults are those of the newest release."""

    drops_errored: bool = False
    """Whether a sample with an error is left out even if it has a score."""
    null_is_zero: bool = False
    """Whether a null under a key of a score's value counts as 0, and not as unscored."""
    few_epochs_pass: bool = False
    """Whether pass_at gives 1 where there are fewer than k epochs."""
    reads_nan_text: bool = False
    """Whether the text "nan" is read as NaN."""


NEWEST_RULES = Rules()


def possible_rules(release: Release) -> Iterator[Rules]:
    """Yields each set of rules that a release may follow, the likeliest first.

    The boundaries between releases are not exact, so an older release may also follow a newer rule.
    """

    def settings(ended_in_patch: int, likelier: bool) -> tuple[bool, ...]:
        """Returns the settings to try for an old rule, which no release follows from 0.3.`ended_in_patch` on."""
        return (likelier, not likelier) if release.may_precede(0, 3, ended_in_patch) else (False,)

    drops_errored = settings(248, likelier=True)
    null_is_zero = settings(298, likelier=False)
    few_epochs_pass = settings(221, likelier=False)
    reads_nan_text = settings(221, likelier=False)
    choices = product(drops_errored, null_is_zero, few_epochs_pass, reads_nan_text)
    return map(Rules._make, choices)


def _read_number(value: Any) -> float | None:
    """Returns the number that Inspect reads a value as, or None if it cannot read one."""
    if type(value) is not str:
        return number(value)
    if (known := LETTERS.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    try:
        parsed = float(value)
    except ValueError:
        return None
    return parsed if math.isfinite(parsed) else None


def is_readable(value: Any) -> bool:
    """Whether Inspect can read a value as a number."""
    return _read_number(value) is not None


def to_number(value: Any) -> float:
    """Returns the number that Inspect counts a value as, which is 0 for one that it cannot read."""
    return _read_number(value) or 0.0


def verdict_number(value: Any) -> float | None:
    """Returns the number for a word such as "pass" or "wrong", or None for any other value."""
    return _VERDICTS.get(value.strip().lower().replace("_", " ")) if type(value) is str else None


def is_unscored(value: Any) -> bool:
    """Whether a value is NaN or None."""
    return value != value or value is None


def under_rules(value: Any, rules: Rules) -> Any:
    """Returns a value as a release with these rules would have taken it."""
    if isinstance(value, dict):
        # The text "null" is unreadable, and so counts as 0.
        return {
            key: "null" if inner is None and rules.null_is_zero else under_rules(inner, rules)
            for key, inner in value.items()
        }
    if rules.reads_nan_text and isinstance(value, str) and value.lower() == "nan":
        return math.nan
    return value


def value_at(value: Any, key: str | None) -> Any:
    """Returns the part of a score's value that lies under a key, or the whole value if the key is None."""
    if key is None:
        return value
    return value.get(key) if isinstance(value, dict) else None


def average(numbers: Sequence[float]) -> float:
    """Returns the mean of some numbers, or NaN if there are none."""
    try:
        return math.fsum(numbers) / len(numbers) if numbers else math.nan
    except (OverflowError, ValueError):  # infinities of both signs, or a sum past the largest float
        return sum(numbers) / len(numbers)


Reducer = Callable[[list[Any], int], Any]
"""A function that makes one value of an example's scored values. It is also given the number of epochs."""


def reducer_named(name: str | None, rules: Rules) -> Reducer | None:
    """Returns one of Inspect's own reducers, or None for any other name. With no name, it is the mean."""
    if counting := _COUNTING_REDUCER.fullmatch(name or ""):
        return partial(_count_passes, counting[1], int(counting[2]), rules)
    return _REDUCERS.get(name or "mean")


def reduce(values: list[Any], reducer: Reducer, epochs: int) -> Any:
    """Reduces the values of an example's epochs to one. Objects are reduced by key, and lists by position."""
    scored = [value for value in values if not is_unscored(value)]
    if not scored:
        return None if values and values == [None] * epochs else math.nan
    if all(type(value) is dict for value in scored):
        return {key: reduce([value.get(key) for value in scored], reducer, epochs) for key in scored[0]}
    if all(type(value) is list for value in scored):
        return [reduce(list(column), reducer, epochs) for column in zip(*scored, strict=False)]
    return reducer([str(value) if isinstance(value, dict | list) else value for value in scored], epochs)


def same_reduction(stored: Any, recomputed: Any) -> bool:
    """Whether two reduced values agree, allowing for rounding and for a letter in place of its number."""
    if isinstance(stored, dict) and isinstance(recomputed, dict):
        return stored.keys() == recomputed.keys() and all(
            same_reduction(stored[key], recomputed[key]) for key in recomputed
        )
    if isinstance(stored, list) and isinstance(recomputed, list):
        return len(stored) == len(recomputed) and all(map(same_reduction, stored, recomputed))
    if is_unscored(stored) or is_unscored(recomputed):
        return is_unscored(stored) and is_unscored(recomputed)
    return stored == recomputed or is_close(to_number(stored), to_number(recomputed))


def _majority(values: list[Any], epochs: int) -> Any:
    value, times = Counter(values).most_common(1)[0]
    return value if 2 * times > epochs else math.nan


def _count_passes(kind: str, k: int, rules: Rules, values: list[Any], epochs: int) -> float:
    """Applies the reducer `at_least`, `pass_at` or `pass_k`, whichever `kind` names."""
    n = len(values)
    passes = sum(to_number(value) >= 1 for value in values)
    if kind == "at_least":
        return float(passes >= k)
    if n < k:
        return 1.0 if kind == "pass_at" and rules.few_epochs_pass else math.nan
    if kind == "pass_at":
        return 1 - math.comb(n - passes, k) / math.comb(n, k)
    return math.comb(passes, k) / math.comb(n, k)


_REDUCERS: dict[str, Reducer] = {
    "mean": lambda values, epochs: average(list(map(to_number, values))),
    "median": lambda values, epochs: statistics.median(map(to_number, values)),
    "max": lambda values, epochs: max(values, key=to_number),
    "min": lambda values, epochs: min(values, key=to_number),
    "mode": lambda values, epochs: Counter(values).most_common(1)[0][0],
    "majority": _majority,
    "collect": lambda values, epochs: values,
}
