"""Shows a value in its most readable form: chat messages as a conversation, and tool calls as calls."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_facts, json_piece
from evalglass_tui.present.layout import Labelled, after_glyph, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.text import line, to_readable_json
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.media import media_label, without_media

Message = dict[str, Any]
ToolNames = dict[str, str]
"""The tool of each call so far, by the call's id. A result often has only the id."""

_CONTENT_KEYS = ("content", "contents", "parts")
_TOOL_ROLES = ("tool", "function")
_CALL_KEYS = ("tool_calls", "function_call")
_KEYS_SHOWN_ELSEWHERE = ("role", "tool_call_id", *_CONTENT_KEYS, *_CALL_KEYS)
_MEDIA_KEYS = ("image_url", "source", "inline_data", "inlineData", "input_audio", "file")
_MEDIA_TYPES = ("image", "image_url", "audio", "video", "document", "file")
_AMBIGUOUS_MEDIA_KEYS = ("source", "file")
"""Keys that any record may have, so they hold media only in a part whose type says so."""
_TEXT_PART_KEYS = ("type", "text", "message_content.type", "message_content.text")

_ARGUMENT_KEYS = ("arguments", "args", "input")
_RESULT_KEYS = ("result", "output", "response")
_ID_KEYS = ("id", "call_id", "tool_call_id", "tool_use_id")
_WRAPPER_KEYS = ("tool_call", "function", "functionCall", "function_call")
_LONGEST_INLINE = 120


def entries_of(value: Any) -> list[Any] | None:
    """Returns the entries that would be a value's messages if it is a chat, or None if it cannot be one.

    They are a bare list, the list under a lone `messages` key, or a single object. Any of those may be in a span's JSON
    string.
    """
    if isinstance(value, str):
        value = decode_if_json(value) if 'role"' in value else None
    if isinstance(value, dict):
        is_wrapper = value.keys() == {"messages"} and isinstance(value["messages"], list)
        return value["messages"] if is_wrapper else [value]
    return value if isinstance(value, list) else None


def turns(value: Any) -> list[Message] | None:
    """Returns the messages of a value that is a chat, and otherwise None."""
    entries = entries_of(value)
    messages = []
    for entry in entries or ():
        if (message := _as_message(entry)) is None:
            return None
        messages.append(message)
    return messages or None


def _as_message(entry: Any) -> Message | None:
    """Returns an entry as a message with a role, whichever API's shape it has, or None if it is no message."""
    if not isinstance(entry, dict):
        return None
    if "role" not in entry:
        if entry.get("type") == "function_call":
            return {"role": "assistant", "tool_calls": [entry]}
        if entry.get("type") == "function_call_output":
            return {"role": "tool", "content": entry.get("output"), "tool_call_id": _call_id(entry)}
        inner = entry["message"] if isinstance(entry.get("message"), dict) else entry
        outer = {key: field for key, field in entry.items() if key != "message"}
        entry = {key.removeprefix("message."): field for key, field in (outer | inner).items()}
    return entry if "role" in entry and not entry.keys().isdisjoint(_CONTENT_KEYS + _CALL_KEYS) else None


def _split_request(value: Any) -> tuple[list[Message], dict[str, Any]]:
    """Returns the messages of a request to a model, and its other fields. Both are empty for any other value."""
    if not isinstance(value, dict):
        return [], {}
    for key in ("messages", "contents"):
        if messages := turns(value.get(key)):
            return messages, {other: field for other, field in value.items() if other != key}
    return [], {}


def last_user_message(value: Any) -> str:
    """Returns the last text that the user wrote in a chat, or "" if there is none."""
    messages = turns(value) or _split_request(value)[0]
    asked = (message for message in reversed(messages) if message["role"] == "user")
    texts = (" ".join(filter(None, map(_text_of, _content_parts(message)))) for message in asked)
    return next(filter(None, texts), "")


def readable(value: Any) -> Piece:
    """Returns a value as a conversation or as tool calls if it is one of those, and otherwise as text or JSON."""
    if value is None or value == "":
        return line(("(none)" if value is None else "(empty)", "muted"))
    inner = decode_if_json(value)
    if messages := turns(inner):
        return conversation(messages, {})
    messages, settings = _split_request(inner)
    if messages:
        return stack(json_facts(settings), conversation(messages, {}))
    if calls := _calls_in(inner):
        return stack(*map(_call_detail, calls))
    return json_piece(value, inner)


def conversation(messages: Iterable[Message], tools: ToolNames) -> Piece:
    """Returns messages as rows labelled by role, and adds the calls that it meets to `tools`."""
    rows = [(_speaker(as_text(message["role"])), _message_detail(message, tools)) for message in messages]
    return Labelled(rows) if rows else None


@lru_cache(16)
def _speaker(role: str) -> Text:
    return line((role, "accent"))


def _content_parts(message: Message) -> list[Any]:
    content = _content(message)
    if isinstance(content, list):
        return content
    return [] if content in (None, "") else [content]


def _content(message: Message) -> Any:
    return next((message[key] for key in _CONTENT_KEYS if message.get(key) not in (None, "")), message.get("content"))


def _message_detail(message: Message, tools: ToolNames) -> Piece:
    """Returns all that a message holds but its role: its content, its tool calls and any other fields."""
    content = _content(message)
    if len(message) == 2 and isinstance(content, str) and content and message["role"] not in _TOOL_ROLES:
        return json_piece(content)
    others = {key: field for key, field in message.items() if key not in _KEYS_SHOWN_ELSEWHERE and field}
    if message["role"] in _TOOL_ROLES:
        name = as_text(others.pop("name", None) or tools.get(_call_id(message), ""))
        return _result_detail(name, stack(_result_content(content, tools), json_facts(others)), "error" in others)
    parts = list(_content_parts(message))
    for key in _CALL_KEYS:
        if calls := message.get(key):
            parts.extend(calls if isinstance(calls, list) else [calls])
    pieces = [_part_detail(part, tools) for part in parts]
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
    return isinstance(entry, dict) and ("type" in entry or "functionResponse" in entry)


def _part_detail(part: Any, tools: ToolNames) -> Piece:
    """Returns one part of a message, such as text, media, a tool call or a result. A call is added to `tools`."""
    if (text := _text_of(part)) is not None:
        return stack(json_piece(text), _extra_part_fields(part)) if isinstance(part, dict) else json_piece(text)
    if call := _as_call(part):
        tools[call.id] = call.name
        return _call_detail(call)
    if isinstance(part, dict) and part.get("type") == "tool_result":
        result = _result_content(part.get("content"), tools)
        return _result_detail(tools.get(_call_id(part), ""), result, bool(part.get("is_error")))
    if isinstance(part, dict) and isinstance(answer := part.get("functionResponse"), dict):
        return _result_detail(as_text(answer.get("name", "")), json_piece(answer.get("response")))
    return json_piece(part)


def _extra_part_fields(part: dict[str, Any]) -> Piece:
    """Returns the fields of a text or media part that its text or label does not already show."""
    shown_keys = _TEXT_PART_KEYS if isinstance(part.get("text"), str) else (*_TEXT_PART_KEYS, *_MEDIA_KEYS)
    return json_facts({key: field for key, field in part.items() if field and key not in shown_keys})


def _text_of(part: Any) -> str | None:
    """Returns a part's text, or a label such as type and size for media. It is None for any other kind of part."""
    if isinstance(part, str):
        return without_media(part)
    if not isinstance(part, dict):
        return None
    text = part.get("text", part.get("message_content.text"))
    return without_media(text) if isinstance(text, str) else next(_media_labels(part), None)


def _media_labels(part: dict[str, Any]) -> Iterator[str]:
    """Yields a short label for each image, recording or file that a part holds or links to."""
    is_media = as_text(part.get("type")).removeprefix("input_") in _MEDIA_TYPES
    holders = (part[key] for key in _MEDIA_KEYS if key in part and (is_media or key not in _AMBIGUOUS_MEDIA_KEYS))
    for holder in holders:
        fields = holder if isinstance(holder, dict) else {"url": holder}
        kind = next((fields[key] for key in ("media_type", "mime_type", "mimeType", "format") if key in fields), None)
        url = fields.get("url", fields.get("file_data"))
        if isinstance(url, str):
            yield without_media(url) if url.startswith("data:") else f"[{part.get('type', 'file')}: {url}]"
        elif kind and isinstance(fields.get("data"), str) and fields.get("type") != "text":
            yield media_label(as_text(kind), fields["data"])


class Call(NamedTuple):
    """A tool call, in one shape for all the APIs that record them."""

    name: str
    arguments: Any
    id: str
    rest: dict[str, Any]
    """Whatever else was recorded with it, its result included."""


def _call_id(fields: dict[str, Any]) -> str:
    return next((as_text(fields[key]) for key in _ID_KEYS if fields.get(key)), "")


def _as_call(value: Any) -> Call | None:
    """Returns a value as a tool call, or None if it lacks a tool's name or arguments."""
    if not isinstance(value, dict):
        return None
    fields = {key.removeprefix("tool_call.").removeprefix("function."): field for key, field in value.items()}
    for wrapper in _WRAPPER_KEYS:
        if isinstance(fields.get(wrapper), dict):
            fields |= fields.pop(wrapper)
    name_key = next((key for key in ("name", "function", "tool") if isinstance(fields.get(key), str)), None)
    # Any record may have a `name` and an `input`, so those two make a call only if its type says so.
    input_counts = name_key != "name" or str(fields.get("type")).endswith("tool_use")
    keys = _ARGUMENT_KEYS if input_counts else _ARGUMENT_KEYS[:2]
    arguments_key = next((key for key in keys if key in fields), None)
    if name_key is None or arguments_key is None:
        return None
    is_typed_as_call = any(word in str(fields.get("type", "call")) for word in ("call", "function", "tool"))
    known_keys = [name_key, arguments_key]
    if is_typed_as_call:
        known_keys += ["type", "index", *_ID_KEYS]
    rest = {key: field for key, field in fields.items() if key not in known_keys and field is not None}
    return Call(fields[name_key], decode_if_json(fields[arguments_key]), _call_id(fields), rest)


def _calls_in(value: Any) -> list[Call] | None:
    """Returns the calls of a value that is one call or a list of nothing but calls, and otherwise None."""
    entries = value if isinstance(value, list) else [value]
    if not entries or _as_call(entries[0]) is None:
        return None
    calls = [call for call in map(_as_call, entries) if call]
    return calls if len(calls) == len(entries) else None


def _call_detail(call: Call) -> Piece:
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
    others = json_facts({key: field for key, field in call.rest.items() if key not in _RESULT_KEYS})
    results = (_result_detail("", json_piece(call.rest[key])) for key in _RESULT_KEYS if key in call.rest)
    return stack(after_glyph(("→", "key"), opening, below, others), *results)


def _arguments_detail(arguments: Any) -> Piece:
    """Returns a call's arguments one to a row, so that code or a long text keeps its lines."""
    if not isinstance(arguments, dict):
        return json_piece(arguments)
    return json_facts({key: "null" if value is None else value for key, value in arguments.items()})


def _result_detail(name: str, result: Piece, is_error: bool = False) -> Piece:
    """Returns a tool's result, under the tool's name if that is known, and marked if the call failed."""
    title = line((name, "strong"), (" failed" if name else "failed", "bad") if is_error else None)
    return after_glyph(("←", "bad" if is_error else "key"), title or None, result)
