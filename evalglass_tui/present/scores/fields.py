"""The parts of an item's detail that every view of it shares: its texts, its diagnostics and a judge's reasons."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import Example
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_facts
from evalglass_tui.present.layout import InField, after_glyph, facts, section, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.media import without_media

_ONE_LINE = 300


def is_one_line(value: Any) -> bool:
    return not isinstance(value, dict | list) and len(text := as_text(value)) < _ONE_LINE and "\n" not in text.strip()


def under_heading(heading: str, piece: Piece, is_inline: bool) -> Piece:
    """Inline pieces start in one column, so that an output stands right above its reference."""
    return facts([((heading.ljust(len("Reference")), "heading"), piece)]) if is_inline else section(heading, piece)


def field_detail(heading: str, field: str, value: Any) -> Piece:
    return InField(field, under_heading(heading, readable(value), is_one_line(value)))


def diagnostics(entries: Iterable[Mapping[str, Any]]) -> Piece:
    pieces = list(map(_diagnostic, entries))
    return stack(*pieces) if pieces else None


def _diagnostic(entry: Mapping[str, Any]) -> Piece:
    """Its details are listed one by one, so that a traceback among them keeps its lines."""
    message = "" if entry.get("message") is None else without_media(as_text(entry["message"])).rstrip()
    text = ("\n" if "\n" in message else "  ").join(filter(None, [message, f"{entry['severity']}: {entry['code']}"]))
    rest = {key: value for key, value in entry.items() if key not in ("code", "severity", "message")}
    if isinstance(rest.get("details"), dict) and rest["details"].keys().isdisjoint(rest):
        rest |= rest.pop("details")
    words = Passage(text, [Mark(len(message), len(text), "muted")] if message else [])
    return after_glyph(glyph(entry["severity"]), words, json_facts(rest))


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
