"""Shows a value in its most readable form: chat messages as a conversation, and tool calls as calls."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from rich.text import Text

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_facts, json_piece
from evalglass_tui.present.layout import Labelled, after_glyph, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.text import line, to_readable_json
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.transcripts.messages import (
    CALL_KEYS,
    CONTENT_KEYS,
    MEDIA_KEYS,
    RESULT_KEYS,
    TOOL_ROLES,
    Call,
    Message,
    as_call,
    call_entries,
    call_id,
    calls_in,
    content_of,
    content_parts,
    messages_of,
    result_in,
    split_request,
    text_of,
)

ToolNames = dict[str, str]
"""The tool of each call so far, by the call's id. A result often has only the id."""

_KEYS_SHOWN_ELSEWHERE = ("role", "tool_call_id", *CONTENT_KEYS, *CALL_KEYS)
_TEXT_PART_KEYS = ("type", "text", "message_content.type", "message_content.text", "content", "part_kind", "class")
_LONGEST_INLINE = 120


def readable(value: Any) -> Piece:
    """Returns a value as a conversation or as tool calls if it is one of those, and otherwise as text or JSON."""
    if value is None or value == "":
        return line(("(none)" if value is None else "(empty)", "muted"))
    inner = decode_if_json(value)
    if messages := messages_of(inner):
        return conversation(messages, {})
    messages, settings = split_request(inner)
    if messages:
        return stack(json_facts(settings), conversation(messages, {}))
    if calls := calls_in(inner):
        return stack(*map(call_detail, calls))
    return json_piece(value, inner)


def conversation(messages: Iterable[Message], tools: ToolNames) -> Piece:
    """Returns messages as rows labelled by role, and adds the calls that it meets to `tools`."""
    rows = [(_speaker(as_text(message["role"])), _message_detail(message, tools)) for message in messages]
    return Labelled(rows) if rows else None


@lru_cache(16)
def _speaker(role: str) -> Text:
    return line((role, "accent"))


def _message_detail(message: Message, tools: ToolNames) -> Piece:
    """Returns all that a message holds but its role: its content, its tool calls and any other fields."""
    content = content_of(message)
    if len(message) == 2 and isinstance(content, str) and content and message["role"] not in TOOL_ROLES:
        return json_piece(content)
    others = {key: field for key, field in message.items() if key not in _KEYS_SHOWN_ELSEWHERE and field}
    if message["role"] in TOOL_ROLES:
        name = as_text(others.pop("name", None) or tools.get(call_id(message), ""))
        result = None if content in (None, "") and "error" in others else _result_content(content, tools)
        return result_detail(name, stack(result, json_facts(others)), "error" in others)
    pieces = [_part_detail(part, tools) for part in (*content_parts(message), *call_entries(message))]
    if others:
        pieces.append(json_facts(others))
    if not pieces:
        return readable("")
    return pieces[0] if len(pieces) == 1 else stack(*pieces)


def _result_content(content: Any, tools: ToolNames) -> Piece:
    if isinstance(content, list) and content and all(map(_is_a_part, content)):
        return stack(*(_part_detail(part, tools) for part in content))
    return json_piece(content) or readable(None)


def _is_a_part(entry: Any) -> bool:
    return isinstance(entry, dict) and ("type" in entry or result_in(entry) is not None)


def _part_detail(part: Any, tools: ToolNames) -> Piece:
    """Returns one part of a message, such as text, media, a tool call or a result. A call is added to `tools`."""
    if (text := text_of(part)) is not None:
        return stack(json_piece(text), _extra_part_fields(part)) if isinstance(part, dict) else json_piece(text)
    if call := as_call(part):
        tools[call.id] = call.name
        return call_detail(call)
    if result := result_in(part):
        fields, content = result
        name = as_text(fields.get("name") or fields.get("tool_name") or tools.get(call_id(fields), ""))
        return result_detail(
            name, _result_content(content, tools), bool(fields.get("is_error") or fields.get("isError"))
        )
    return json_piece(part)


def _extra_part_fields(part: dict[str, Any]) -> Piece:
    """Returns the fields of a text or media part that its text or label does not already show."""
    shown_keys = _TEXT_PART_KEYS if isinstance(part.get("text"), str) else (*_TEXT_PART_KEYS, *MEDIA_KEYS)
    return json_facts({key: field for key, field in part.items() if field and key not in shown_keys})


def call_detail(call: Call) -> Piece:
    """Returns a call as `name(arguments)`, followed by its other fields and any result recorded with it."""
    arguments = call.arguments
    below = None
    inline = to_readable_json(arguments) if arguments not in (None, "") else ""
    if isinstance(arguments, dict) and len(inline) <= _LONGEST_INLINE:
        inline = ", ".join(f"{key}={to_readable_json(value)}" for key, value in arguments.items())
    elif inline and (len(inline) > _LONGEST_INLINE or isinstance(arguments, str)):
        # Long arguments go below the call, and so does a string, such as JSON that the model broke.
        inline = "…"
        below = _arguments_detail(arguments)
    opening = Passage(f"{call.name}({inline})", [Mark(0, len(call.name), "strong")])
    others = json_facts({key: field for key, field in call.rest.items() if key not in RESULT_KEYS})
    results = (result_detail("", json_piece(call.rest[key])) for key in RESULT_KEYS if key in call.rest)
    return stack(after_glyph(("→", "key"), opening, below, others), *results)


def _arguments_detail(arguments: Any) -> Piece:
    """Returns a call's arguments one to a row, so that code or a long text keeps its lines."""
    if not isinstance(arguments, dict):
        return json_piece(arguments)
    return json_facts({key: "null" if value is None else value for key, value in arguments.items()})


def result_detail(name: str, result: Piece, is_error: bool = False) -> Piece:
    """Returns a tool's result, under the tool's name if that is known, and marked if the call failed."""
    title = line((name, "strong"), (" failed" if name else "failed", "bad") if is_error else None)
    return after_glyph(("←", "bad" if is_error else "key"), title or None, result)
