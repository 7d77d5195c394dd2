"""The counts, precision and recall of an extraction's lists."""

from typing import Any

from evalglass_tui.ontave.evaluation import Trace

LISTS = ("fields", "identities", "relationships", "observations")


def list_metrics(correct: int, proposed: int, expected: int) -> dict[str, Any]:
    return {
        "correct": correct,
        "proposed": proposed,
        "expected": expected,
        "falsePositive": proposed - correct,
        "missed": expected - correct,
        "precision": correct / proposed if proposed else float(not expected),
        "recall": correct / expected if expected else 1.0,
        "passed": correct == proposed == expected,
    }


def metrics_by_their_own_counts(trace: Trace) -> dict[str, Any] | None:
    """What the stored counts of correct, proposed and expected imply. None if they are no such counts."""
    stored, implied = trace.metrics if isinstance(trace.metrics, dict) else {}, {}
    for name in LISTS:
        if (own := stored.get(name)) is None and name != "fields":
            continue
        counts: list[Any] = (
            [own.get(key) for key in ("correct", "proposed", "expected")] if isinstance(own, dict) else []
        )
        if not counts or not all(type(n) is int and 0 <= counts[0] <= n < 2**53 for n in counts):
            return None
        implied[name] = list_metrics(*counts)
    return implied


def flat_metrics(lists: dict[str, Any], passed: Any) -> dict[str, Any]:
    """For comparing, with precision and recall as floats."""
    flat = {
        f"{name} {key}": float(value) if key in ("precision", "recall") and value in (0, 1) else value
        for name in LISTS
        for key, value in (lists.get(name) or {}).items()
        if key in list_metrics(0, 0, 0)
    }
    return flat | {"passed": passed}
