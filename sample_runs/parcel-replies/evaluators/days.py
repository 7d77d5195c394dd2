"""A lenient evaluator: it passes any reply that has the right day somewhere in it."""

from typing import Any

# Under `evalglass-tui watch --demo`, change this to True and save.
ONE_DAY_ONLY = False

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")


def right_day(row: dict[str, Any]) -> dict[str, Any]:
    named = [day for day in DAYS if day in row["output"]]
    if row["reference"] not in named:
        return _score(0, "day.missing", f"does not name {row['reference']}")
    if ONE_DAY_ONLY and len(named) > 1:
        return _score(0, "day.several", "names more than one day")
    return _score(1, "day.found", "names the right day")


def _score(value: int, code: str, message: str) -> dict[str, Any]:
    severity = "info" if value else "warning"
    return {"value": value, "diagnostics": [{"code": code, "severity": severity, "message": message}]}
