"""Chat messages as a conversation, tool calls as calls, and anything else as it is."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from rich.text import Text

from evalglass_tui.present.json_text import decoded, free_form
from evalglass_tui.present.layout import InField, Labelled, Piece, facts, section, stack
from evalglass_tui.present.scores.tool_calls import as_call, call_detail, call_id, calls_in, result_detail
from evalglass_tui.present.text import line
from evalglass_tui.triage.media import media_label, without_media
from evalglass_tui.wording import as_text

Message = dict[str, Any]
ToolNames = dict[str, str]
"""By the id of each call so far, its tool. A result often has only the id."""

_ONE_LINE = 300
_SAID = ("content", "contents", "parts")
_TOOL_ROLES = ("tool", "function")
_CALLS = ("tool_calls", "function_call")
_SHOWN_OTHERWISE = ("role", "tool_call_id", *_SAID, *_CALLS)
_MEDIA_HOLDERS = ("image_url", "source", "inline_data", "inlineData", "input_audio", "file")


def entries_of(value: Any) -> list[Any] | None:
    """What would be the messages: a list that is bare, in a `messages` key, or in a span's JSON string."""
    if isinstance(value, str):
        value = decoded(value) if 'role"' in value else None
    if isinstance(value, dict):
        return value["messages"] if value.keys() == {"messages"} and isinstance(value["messages"], list) else [value]
    return value if isinstance(value, list) else None


def turns(value: Any) -> list[Message] | None:
    """The messages, if the value is a chat."""
    entries, messages = entries_of(value), []
    for entry in entries or ():
        if (message := _message(entry)) is None:
            return None
        messages.append(message)
    return messages or None


def _message(entry: Any) -> Message | None:
    if not isinstance(entry, dict):
        return None
    if "role" not in entry:
        if entry.get("type") == "function_call":
            return {"role": "assistant", "tool_calls": [entry]}
        if entry.get("type") == "function_call_output":
            return {"role": "tool", "content": entry.get("output"), "tool_call_id": call_id(entry)}
        inner = entry["message"] if isinstance(entry.get("message"), dict) else entry
        entry = {key.removeprefix("message."): field for key, field in inner.items()}
    return entry if "role" in entry and not entry.keys().isdisjoint(_SAID + _CALLS) else None


def last_asked(value: Any) -> str:
    """Of a chat, what the user said last."""
    asked = (message for message in reversed(turns(value) or ()) if message["role"] == "user")
    texts = (" ".join(filter(None, map(_text_of, _parts(message)))) for message in asked)
    return next(filter(None, texts), "")


def readable(value: Any) -> Piece:
    if value is None or value == "":
        return line(("(none)" if value is None else "(empty)", "muted"))
    inner = decoded(value)
    if messages := turns(inner):
        return conversation(messages, {})
    if isinstance(inner, dict) and (messages := turns(inner.get("messages"))):  # a request, with its settings
        others = facts((key, free_form(field)) for key, field in inner.items() if key != "messages")
        return stack(others, conversation(messages, {}))
    if calls := calls_in(inner):
        return stack(*map(call_detail, calls))
    return free_form(value, inner)


def is_one_line(value: Any) -> bool:
    return not isinstance(value, dict | list) and len(text := as_text(value)) < _ONE_LINE and "\n" not in text.strip()


def under_heading(heading: str, piece: Piece, is_inline: bool) -> Piece:
    """Inline pieces start in one column, so that an output stands right above its reference."""
    return facts([((heading.ljust(len("Reference")), "heading"), piece)]) if is_inline else section(heading, piece)


def field_detail(heading: str, field: str, value: Any) -> Piece:
    return InField(field, under_heading(heading, readable(value), is_one_line(value)))


def conversation(messages: Iterable[Message], tools: ToolNames) -> Piece:
    """It adds the calls that it meets to `tools`."""
    rows = [(_speaker(as_text(message["role"])), _said(message, tools)) for message in messages]
    return Labelled(rows) if rows else None


@lru_cache(16)
def _speaker(role: str) -> Text:
    return line((role, "key"))


def _parts(message: Message) -> list[Any]:
    content: Any = next((message[key] for key in _SAID if message.get(key) not in (None, "")), [])
    return content if isinstance(content, list) else [content]


def _said(message: Message, tools: ToolNames) -> Piece:
    content = message.get("content")
    if len(message) == 2 and isinstance(content, str) and content and message["role"] not in _TOOL_ROLES:
        return free_form(content)
    others = {key: field for key, field in message.items() if key not in _SHOWN_OTHERWISE and field}
    if message["role"] in _TOOL_ROLES:
        name = as_text(others.pop("name", None) or tools.get(call_id(message), ""))
        rest = facts((key, free_form(field)) for key, field in others.items())
        return result_detail(name, stack(_result(content, tools), rest), "error" in others)
    listed = (message[key] if isinstance(message[key], list) else [message[key]] for key in _CALLS if message.get(key))
    pieces = [_part(part, tools) for part in (*_parts(message), *(call for calls in listed for call in calls))]
    if others:
        pieces.append(facts((key, free_form(field)) for key, field in others.items()))
    return pieces[0] if len(pieces) == 1 else stack(*pieces) if pieces else readable("")


def _result(content: Any, tools: ToolNames) -> Piece:
    has_parts = isinstance(content, list) and content and all(isinstance(p, dict) and "type" in p for p in content)
    return stack(*(_part(part, tools) for part in content)) if has_parts else free_form(content) or readable(None)


def _part(part: Any, tools: ToolNames) -> Piece:
    if (text := _text_of(part)) is not None:
        return free_form(text)
    if call := as_call(part):
        tools[call.id] = call.name
        return call_detail(call)
    if isinstance(part, dict) and part.get("type") == "tool_result":
        result = _result(part.get("content"), tools)
        return result_detail(tools.get(call_id(part), ""), result, bool(part.get("is_error")))
    if isinstance(part, dict) and isinstance(answer := part.get("functionResponse"), dict):
        return result_detail(as_text(answer.get("name", "")), free_form(answer.get("response")))
    return free_form(part)


def _text_of(part: Any) -> str | None:
    """For an image or the like, its type and size. None for a part that is neither text nor that."""
    if isinstance(part, str):
        return without_media(part)
    if not isinstance(part, dict):
        return None
    text = part.get("text", part.get("message_content.text"))
    return without_media(text) if isinstance(text, str) else next(_media(part), None)


def _media(part: dict[str, Any]) -> Iterator[str]:
    for holder in (part[key] for key in _MEDIA_HOLDERS if key in part):
        fields = holder if isinstance(holder, dict) else {"url": holder}
        kind = next((fields[key] for key in ("media_type", "mime_type", "mimeType", "format") if key in fields), None)
        place = fields.get("url", fields.get("file_data"))
        if isinstance(place, str):
            yield without_media(place) if place.startswith("data:") else f"[{part.get('type', 'file')}: {place}]"
        elif kind and isinstance(fields.get("data"), str) and fields.get("type") != "text":
            yield media_label(as_text(kind), fields["data"])
