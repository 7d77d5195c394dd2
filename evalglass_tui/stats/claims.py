"""Stored values against recomputed ones, as checks."""

import math
from typing import Any

from evalglass_tui.model.checks import Check
from evalglass_tui.stats.estimates import close


def comparison(check: str, about: str | None, stored: dict[str, Any], recomputed: dict[str, Any], holds: str) -> Check:
    """That named values agree, or which of them do not."""
    wrong = differences(stored, recomputed)
    return Check(check, "contradicted" if wrong else "ok", wrong or holds, about, stored, recomputed)


def agree(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return close(a, b) or (math.isnan(a) and math.isnan(b))
    return bool(a == b)


def differences(stored: dict[str, Any], recomputed: dict[str, Any]) -> str:
    return "; ".join(
        f"{key} is stored as {plain(stored.get(key))} but recomputes to {plain(recomputed.get(key))}"
        for key in stored | recomputed
        if not agree(stored.get(key), recomputed.get(key))
    )


def plain(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(plain, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
