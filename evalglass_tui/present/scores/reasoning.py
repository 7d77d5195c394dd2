"""Why an evaluator gave an item its score, in its own words."""

import re
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import Example
from evalglass_tui.triage.items import Items


def rationale(items: Items, row: int, example: Example | None) -> Any:
    """What the judge said or, in a log, the scorer. A score that sums up others has what each of them said."""
    if items.run.judge_call:
        return (items.run.judge_call(row) or {}).get("rationale")
    metric = items.run.metrics.get(items.scores.metric[row])
    if example is None or metric is None or metric.is_usage:
        return None
    grades = [grade for attempt in example.attempts for grade in attempt.grades]
    own = [grade for grade in grades if re.match(rf"{re.escape(grade.by)}(?:$|[./])", metric.name)]
    said = (grade.reason if own else f"{grade.by}: {grade.reason}" for grade in own or grades if grade.reason)
    return "\n".join(dict.fromkeys(said)) or None


def reasoning(items: Items, row: int) -> str:
    """The rationale, or else the diagnostics. Empty if it gave neither."""
    try:
        said = None if items.examples.is_withheld(row) else rationale(items, row, items.examples.for_score(row))
    except InputError:
        said = None
    return as_text(said) if said else "; ".join(as_text(one.message or one.code) for one in items.scores.findings[row])
