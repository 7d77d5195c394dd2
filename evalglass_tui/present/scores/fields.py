"""The parts of an item's detail that every view of it shares: its texts, its diagnostics and a judge's reasons."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import Example, Grade
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_facts
from evalglass_tui.present.layout import InField, after_glyph, facts, section, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.media import without_media

_LONGEST_LINE = 300


def is_one_line(value: Any) -> bool:
    """Whether a value is short text or a scalar that can be shown on the same line as its heading."""
    if isinstance(value, dict | list):
        return False
    text = as_text(value)
    return len(text) < _LONGEST_LINE and "\n" not in text.strip()


def under_heading(heading: str, piece: Piece, is_inline: bool) -> Piece:
    """Returns a piece below its heading or, with `is_inline`, beside it.

    Inline pieces start in one column, so that an output stands right above its reference.
    """
    return facts([((heading.ljust(len("Reference")), "heading"), piece)]) if is_inline else section(heading, piece)


def field_detail(heading: str, field: str, value: Any) -> Piece:
    """Returns one of an example's texts with its heading. `field` is its name in a search, such as `output`."""
    return InField(field, under_heading(heading, readable(value), is_one_line(value)))


def diagnostics_detail(entries: Iterable[Mapping[str, Any]]) -> Piece:
    """Returns a score's diagnostics one below another, or None if there are none."""
    pieces = list(map(_diagnostic_detail, entries))
    return stack(*pieces) if pieces else None


def _diagnostic_detail(entry: Mapping[str, Any]) -> Piece:
    """Returns one diagnostic. Its details are listed one by one, so that a traceback among them keeps its lines."""
    message = "" if entry.get("message") is None else without_media(as_text(entry["message"])).rstrip()
    separator = "\n" if "\n" in message else "  "
    text = separator.join(filter(None, [message, f"{entry['severity']}: {entry['code']}"]))
    rest = {key: value for key, value in entry.items() if key not in ("code", "severity", "message")}
    if isinstance(rest.get("details"), dict) and rest["details"].keys().isdisjoint(rest):
        rest |= rest.pop("details")
    words = Passage(text, [Mark(len(message), len(text), "muted")] if message else [])
    return after_glyph(glyph(entry["severity"]), words, json_facts(rest))


def grades_for(example: Example, metric: str) -> list[Grade]:
    """Returns the grades, in all of an example's attempts, of the scorer that a metric is named after."""
    grades = (grade for attempt in example.attempts for grade in attempt.grades)
    return [grade for grade in grades if re.match(rf"{re.escape(grade.by)}(?:$|[.,/])", metric)]


def rationale(items: Items, row: int, example: Example | None) -> Any:
    """Returns the reason that the judge or, in a log, the scorer gave for a score, or None.

    A score that sums up others gets the reasons of each of them.
    """
    if items.run.judge_call:
        return (items.run.judge_call(row) or {}).get("rationale")
    metric = items.run.metrics.get(items.scores.metric[row])
    if example is None or metric is None or metric.is_usage:
        return None
    grades = [grade for attempt in example.attempts for grade in attempt.grades]
    if metric_grades := grades_for(example, metric.name):
        reasons = [grade.reason for grade in metric_grades if grade.reason]
    else:
        reasons = [f"{grade.by}: {grade.reason}" for grade in grades if grade.reason]
    return "\n".join(dict.fromkeys(reasons)) or None


def reasoning(items: Items, row: int) -> str:
    """Returns the evaluator's rationale for a score, or else its diagnostics, or "" if it gave neither."""
    try:
        reason = None if items.examples.is_withheld(row) else rationale(items, row, items.examples.for_score(row))
    except InputError:
        reason = None
    if reason:
        return as_text(reason)
    return "; ".join(as_text(finding.message or finding.code) for finding in items.scores.findings[row])
