"""Chat messages as a conversation, and anything else as it is."""

import json
from typing import Any

from evalglass_tui.present.layout import TEXT_LIMIT, Piece, facts, free_form, long_text, stack
from evalglass_tui.present.text import line
from evalglass_tui.wording import as_text

_MOST_TURNS = 200


def turns(value: Any) -> list[dict[str, Any]] | None:
    """The messages, if this is a list of them, bare, in a `messages` key, or as a span's JSON string."""
    if isinstance(value, str) and value.startswith(("[{", "{")) and 'role"' in value:
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return None
    if isinstance(value, dict):
        value = value["messages"] if value.keys() == {"messages"} else [value]
    if not (isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value)):
        return None
    inner = [entry["message"] if isinstance(entry.get("message"), dict) else entry for entry in value]
    messages = [{key.removeprefix("message."): field for key, field in entry.items()} for entry in inner]
    spoken = all("role" in message and message.keys() & {"content", "tool_calls"} for message in messages)
    return messages if spoken else None


def last_asked(value: Any) -> str:
    """Of a chat, what the user said last."""
    asked = (" ".join(_texts(message)) for message in reversed(turns(value) or ()) if message["role"] == "user")
    return next(filter(None, asked), "")


def readable(value: Any, limit: int = TEXT_LIMIT) -> Piece:
    if value is None or value == "":
        return line(("(none)" if value is None else "(empty)", "muted"))
    messages = turns(value)
    if messages is None:
        return free_form(value, limit)
    most = _MOST_TURNS * limit // TEXT_LIMIT
    more = line((f"and {len(messages) - most:,} more turns", "muted")) if len(messages) > most else None
    return stack(facts(((as_text(m["role"]), "key"), _said(m, limit)) for m in messages[:most]), more)


def _texts(message: dict[str, Any]) -> list[str]:
    content = message.get("content")
    parts = content if isinstance(content, list) else [] if content is None else [content]
    return [as_text(part.get("text", part) if isinstance(part, dict) else part) for part in parts]


def _said(message: dict[str, Any], limit: int) -> Piece:
    calls = message["tool_calls"] if isinstance(message.get("tool_calls"), list) else []
    told = ("role", "content", "tool_calls") if calls else ("role", "content")
    others = [f"{key}: {as_text(field)}" for key, field in message.items() if key not in told and field]
    return long_text("\n".join(filter(None, [*_texts(message), *map(_call, calls), *others])), limit)


def _call(call: Any) -> str:
    if isinstance(call, dict) and call.keys() == {"function", "arguments"}:
        return f"→ {as_text(call['function'])}({as_text(call['arguments'])})"
    return f"→ {as_text(call)}"
