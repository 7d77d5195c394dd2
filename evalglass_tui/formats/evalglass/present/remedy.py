"""What it would take for a failing binary gate to pass."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text

from evalglass_tui.formats.evalglass.rules.gates import GateRule, decide
from evalglass_tui.formats.evalglass.run import EvalGlassMetric
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.scores import Floats
from evalglass_tui.present.text import line
from evalglass_tui.stats.estimates import successes, wilson
from evalglass_tui.wording import plural

_MOST_EXAMPLES = 10**9


@dataclass(frozen=True)
class Remedy:
    """None means that no number will do."""

    failures: int
    fixes: int | None
    more_examples: int | None
    """At today's rate."""
    more_if_all_fixed: int | None


def remedy(metric: EvalGlassMetric, values: Floats) -> Remedy | None:
    rule = metric.effective_rule
    if not (
        rule and metric.is_binary and metric.aggregation in ("mean", "rate") and metric.effective_gate.result == "fail"
    ):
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


def remedy_words(needed: Remedy) -> Text:
    failures = plural(needed.failures, "failure")
    more = needed.more_examples and f"about {plural(needed.more_examples, 'more example')} at today's rate"
    if needed.fixes is not None:
        other_way = f", as would {more}." if more else "; no number of further examples at today's rate would."
        return line("Fixing ", (f"{needed.fixes:,}", "strong"), f" of the {failures} would pass", other_way)
    if needed.more_if_all_fixed is None:
        return line("No number of fixes or examples will do: the bound can never reach this threshold.")
    passing = f"{plural(needed.more_if_all_fixed, 'more example')} with no failure"
    if not needed.failures:
        return line(f"Nothing failed; the sample is too small. It would take {passing}.")
    return line(
        f"Fixing all {failures} is not enough; it would also take {passing}", f", or else {more}." if more else "."
    )
