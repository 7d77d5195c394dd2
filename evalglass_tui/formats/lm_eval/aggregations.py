"""The harness's built-in ways from the values of a task's rows to its figure."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evalglass_tui.model.scores import Floats

MEANS = ("mean", "nanmean")


def aggregated(aggregation: str, values: Sequence[Any]) -> float | None:
    """None if it is not one of these, or the values are not what it takes."""
    if aggregation not in _AGGREGATIONS or not values:
        return None
    try:
        with np.errstate(all="ignore"):
            return float(_AGGREGATIONS[aggregation](values))
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return None


def stderr_of_mean(values: Sequence[Any]) -> float | None:
    with np.errstate(all="ignore"):
        return float(np.std(_numbers(values), ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def _numbers(values: Sequence[Any]) -> Floats:
    if not all(isinstance(value, int | float) for value in values):
        raise TypeError
    return np.array(values, dtype=np.float64)


def _mean_without_nan(values: Sequence[Any]) -> Any:
    kept = _numbers([value for value in values if value == value])
    return kept.sum() / len(kept)


def _per_unit(pairs: Sequence[Any]) -> Any:
    """The negative log-likelihood of one word or byte."""
    likelihoods, units = map(_numbers, zip(*pairs, strict=True))
    return -likelihoods.sum() / units.sum()


def _f1(pairs: Sequence[Any]) -> float:
    tally = Counter((gold == 1, predicted == 1) for gold, predicted in pairs)
    hits = tally[True, True]
    return 2 * hits / (2 * hits + tally[False, True] + tally[True, False]) if hits else 0.0


def _matthews(pairs: Sequence[Any]) -> float:
    golds, predictions = map(Counter, zip(*pairs, strict=True))
    n, correct = len(pairs), sum(gold == predicted for gold, predicted in pairs)
    spread = math.prod(n * n - sum(times * times for times in side.values()) for side in (golds, predictions))
    by_chance = sum(times * predictions[label] for label, times in golds.items())
    return (n * correct - by_chance) / math.sqrt(spread) if spread else 0.0


def _brier(pairs: Sequence[Any]) -> float:
    """Probabilities are stored as NumPy prints them."""
    total = 0.0
    for gold, stored in pairs:
        probabilities = map(float, stored.strip("[] \n").split() if isinstance(stored, str) else stored)
        total += sum((probability - (place == gold)) ** 2 for place, probability in enumerate(probabilities))
    return total / len(pairs)


_AGGREGATIONS: dict[str, Callable[[Sequence[Any]], Any]] = {
    "mean": lambda values: _numbers(values).mean(),
    "nanmean": _mean_without_nan,
    "median": lambda values: np.sort(_numbers(values))[len(values) // 2],
    "perplexity": lambda values: np.exp(-_numbers(values).mean()),
    "weighted_perplexity": lambda pairs: np.exp(_per_unit(pairs)),
    "bits_per_byte": lambda pairs: _per_unit(pairs) / math.log(2),
    "f1": _f1,
    "matthews_corrcoef": _matthews,
    "brier_score": _brier,
}
