"""Diagnostics and judge calls, in full."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import Piece, as_text, facts, free_form, long_text, section, stack
from evalglass_tui.present.text import line

_SHOWN = 50


def diagnostics(entries: Iterable[Mapping[str, Any]]) -> Piece:
    every = list(entries)
    more = line((f"and {len(every) - _SHOWN:,} more", "muted")) if len(every) > _SHOWN else None
    return stack(*map(_diagnostic, every[:_SHOWN]), more) if every else None


def _diagnostic(entry: Mapping[str, Any]) -> Piece:
    message = entry.get("message")
    rest = ((key, free_form(value)) for key, value in entry.items() if key not in ("code", "severity", "message"))
    return stack(
        line(badge(entry["severity"]), " ", (entry["code"], "strong")),
        long_text(as_text(message)) if message not in (None, "") else None,
        facts(rest),
    )


def judge_call(call: Mapping[str, Any]) -> Piece:
    first = ("status", "parsed_value", "rationale", "refusal_reason", "facets", "violations", "citations", "cost")
    hidden = ("example_id", "metric", "response_fingerprint")
    keys = [key for key in dict.fromkeys([*first, *call]) if key not in hidden]
    return section("Judge", facts((key.replace("_", " "), free_form(call.get(key))) for key in keys))
