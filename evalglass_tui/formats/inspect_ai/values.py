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
from evalglass_tui.stats.estimates import close

LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_COUNTING = re.compile(r"(at_least|pass_at|pass_k)_(\d{1,6})")


class Rules(NamedTuple):
    """Where releases differ. The defaults are today's."""

    drops_errored: bool = False
    """A sample with an error is left out even if it has a score."""
    null_is_zero: bool = False
    few_epochs_pass: bool = False
    """pass_at gives 1 where there are fewer than k epochs."""
    reads_nan_text: bool = False


TODAYS_RULES = Rules()


def possible_rules(release: Release) -> Iterator[Rules]:
    """The likeliest first. The boundaries are not exact, so an older release may also follow a newer rule."""

    def before(patch: int, likelier: bool) -> tuple[bool, ...]:
        return (likelier, not likelier) if release.may_precede(0, 3, patch) else (False,)

    choices = product(before(248, True), before(298, False), before(221, False), before(221, False))
    return map(Rules._make, choices)


def _read(value: Any) -> float | None:
    if type(value) is not str:
        return number(value)
    if (known := LETTERS.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    try:
        return written if math.isfinite(written := float(value)) else None
    except ValueError:
        return None


def is_readable(value: Any) -> bool:
    return _read(value) is not None


def to_number(value: Any) -> float:
    """What Inspect cannot read, it counts as 0."""
    return _read(value) or 0.0


def is_unscored(value: Any) -> bool:
    return value != value or value is None


def under_rules(value: Any, rules: Rules) -> Any:
    """A value as an older release would have taken it."""
    if isinstance(value, dict):
        return {k: "null" if v is None and rules.null_is_zero else under_rules(v, rules) for k, v in value.items()}
    return math.nan if rules.reads_nan_text and isinstance(value, str) and value.lower() == "nan" else value


def leaf(value: Any, key: str | None) -> Any:
    return value if key is None else value.get(key) if isinstance(value, dict) else None


def average(numbers: Sequence[float]) -> float:
    try:
        return math.fsum(numbers) / len(numbers) if numbers else math.nan
    except (OverflowError, ValueError):  # infinities of both signs, or a sum past the largest float
        return sum(numbers) / len(numbers)


Reducer = Callable[[list[Any], int], Any]
"""It is given the values that are scored, and how many epochs there are."""


def reducer_named(name: str | None, rules: Rules) -> Reducer | None:
    """None for one that is not Inspect's own."""
    if counting := _COUNTING.fullmatch(name or ""):
        return partial(_count_passes, counting[1], int(counting[2]), rules)
    return _REDUCERS.get(name or "mean")


def reduce(values: list[Any], reducer: Reducer, epochs: int) -> Any:
    """Objects are reduced by key, and lists by position."""
    scored = [value for value in values if not is_unscored(value)]
    if not scored:
        return math.nan
    if all(type(value) is dict for value in scored):
        return {key: reduce([value.get(key) for value in scored], reducer, epochs) for key in scored[0]}
    if all(type(value) is list for value in scored):
        return [reduce(list(column), reducer, epochs) for column in zip(*scored, strict=False)]
    return reducer([str(value) if isinstance(value, dict | list) else value for value in scored], epochs)


def same_reduction(stored: Any, ours: Any) -> bool:
    if isinstance(stored, dict) and isinstance(ours, dict):
        return stored.keys() == ours.keys() and all(same_reduction(stored[key], ours[key]) for key in ours)
    if isinstance(stored, list) and isinstance(ours, list):
        return len(stored) == len(ours) and all(map(same_reduction, stored, ours))
    if is_unscored(stored) or is_unscored(ours):
        return is_unscored(stored) and is_unscored(ours)
    return stored == ours or close(to_number(stored), to_number(ours))


def _majority(values: list[Any], epochs: int) -> Any:
    value, times = Counter(values).most_common(1)[0]
    return value if 2 * times > epochs else math.nan


def _count_passes(kind: str, k: int, rules: Rules, values: list[Any], epochs: int) -> float:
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
}
