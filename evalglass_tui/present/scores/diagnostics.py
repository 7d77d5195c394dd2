"""Diagnostics in full, whether of an item or of a run."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_facts
from evalglass_tui.present.layout import after_glyph, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.triage.media import without_media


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
