"""What it would take for a failing binary gate to pass."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from evalglass_tui.gates.deciding import decide
from evalglass_tui.model.gate import GateRule
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.estimates import successes, wilson

_MOST_EXAMPLES = 10**9


@dataclass(frozen=True)
class Remedy:
    """How many fixes, or further examples, would pass a gate. A count is None where no number will do."""

    failures: int
    fixes: int | None
    more_examples: int | None
    """How many more examples would pass it, if they failed at today's rate."""
    more_if_all_fixed: int | None


def remedy(metric: Metric, values: Floats) -> Remedy | None:
    """Returns what would pass a metric's gate, or None unless that is a failing gate on a pass rate."""
    rule = metric.effective_rule
    is_a_rate = metric.is_binary and metric.aggregation in ("mean", "rate")
    if not (rule and is_a_rate and metric.effective_result == "fail"):
        return None
    if rule.statistic == "point" and not ((values == 0) | (values == 1)).all():
        return None  # the mean of partial credit does not move in whole items
    n = len(values)
    failures = n - successes(values) if rule.higher_is_better else successes(values)
    return Remedy(
        failures=failures,
        fixes=_least(failures, lambda fixed: _passes(rule, failures - fixed, n)),
        more_examples=_least(_MOST_EXAMPLES, lambda more: _passes(rule, failures * (n + more) / n, n + more)),
        more_if_all_fixed=_least(_MOST_EXAMPLES, lambda more: _passes(rule, 0, n + more)),
    )


def _passes(rule: GateRule, failures: float, n: int) -> bool:
    ones = n - failures if rule.higher_is_better else failures
    return decide(rule, Measurement(ones / n, n, n, wilson(ones, n))).result == "pass"


def _least(most: int, passes: Callable[[int], bool]) -> int | None:
    found = bisect_left(range(most + 1), True, key=passes)
    return found if found <= most else None
