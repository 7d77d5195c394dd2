"""Compares the values that a run stores with recomputed ones, and words the result as a check."""

import math
from typing import Any

from evalglass_tui.model.checks import Check
from evalglass_tui.stats.estimates import is_close


def comparison_check(
    check: str, metric: str | None, stored: dict[str, Any], recomputed: dict[str, Any], ok_message: str
) -> Check:
    """Returns a check that is ok if the stored and recomputed values agree, and otherwise says which do not."""
    mismatches = describe_differences(stored, recomputed)
    return Check(check, "contradicted" if mismatches else "ok", mismatches or ok_message, metric, stored, recomputed)


def agree(a: Any, b: Any) -> bool:
    """Whether two values are equal. Floats need only be close, and NaN agrees with NaN."""
    if isinstance(a, float) and isinstance(b, float):
        return is_close(a, b) or (math.isnan(a) and math.isnan(b))
    return bool(a == b)


def describe_differences(stored: dict[str, Any], recomputed: dict[str, Any]) -> str:
    """Returns a clause for each key whose two values disagree, joined by semicolons. Empty if all agree."""
    return "; ".join(
        f"{key} is stored as {claim_text(stored.get(key))} but recomputes to {claim_text(recomputed.get(key))}"
        for key in stored | recomputed
        if not agree(stored.get(key), recomputed.get(key))
    )


def claim_text(value: Any) -> str:
    """Formats a stored or recomputed value for a check's message."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(claim_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if value is None:
        return "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
