"""Chat messages as a conversation, tool calls as calls, and anything else as it is."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import free_form, json_facts
from evalglass_tui.present.layout import Labelled, after_glyph, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.text import line, to_readable_json
from evalglass_tui.triage.example_text import decoded
from evalglass_tui.triage.media import media_label, without_media

Message = dict[str, Any]
ToolNames = dict[str, str]
"""By the id of each call so far, its tool. A result often has only the id."""

_SAID = ("content", "contents", "parts")
_TOOL_ROLES = ("tool", "function")
_CALLS = ("tool_calls", "function_call")
_SHOWN_OTHERWISE = ("role", "tool_call_id", *_SAID, *_CALLS)
_MEDIA_HOLDERS = ("image_url", "source", "inline_data", "inlineData", "input_audio", "file")
_MEDIA_TYPES = ("image", "image_url", "audio", "video", "document", "file")
_PLAIN_WORDS = ("source", "file")
"""Keys that any record may have, so they hold media only in a part whose type says so."""
_OF_A_TEXT = ("type", "text", "message_content.type", "message_content.text")

_ARGUMENTS = ("arguments", "args", "input")
_RESULTS = ("result", "output", "response")
_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_WRAPPERS = ("tool_call", "function", "functionCall", "function_call")
_LONGEST_INLINE = 120


def entries_of(value: Any) -> list[Any] | None:
    """What would be the messages: a list that is bare, in a `messages` key, or in a span's JSON string."""
    if isinstance(value, str):
        value = decoded(value) if 'role"' in value else None
    if isinstance(value, dict):
        return value["messages"] if value.keys() == {"messages"} and isinstance(value["messages"], list) else [value]
    return value if isinstance(value, list) else None


def turns(value: Any) -> list[Message] | None:
    """The messages, if the value is a chat."""
    entries = entries_of(value)
    messages = []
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
        beside = {key: field for key, field in entry.items() if key != "message"}
        entry = {key.removeprefix("message."): field for key, field in (beside | inner).items()}
    return entry if "role" in entry and not entry.keys().isdisjoint(_SAID + _CALLS) else None


def _request(value: Any) -> tuple[list[Message], dict[str, Any]]:
    """The messages of a request to a model, and its other fields."""
    for key in ("messages", "contents") if isinstance(value, dict) else ():
        if messages := turns(value.get(key)):
            return messages, {other: field for other, field in value.items() if other != key}
    return [], {}


def last_asked(value: Any) -> str:
    """Of a chat, what the user said last."""
    asked = (message for message in reversed(turns(value) or _request(value)[0]) if message["role"] == "user")
    texts = (" ".join(filter(None, map(_text_of, _parts(message)))) for message in asked)
    return next(filter(None, texts), "")


def readable(value: Any) -> Piece:
    if value is None or value == "":
        return line(("(none)" if value is None else "(empty)", "muted"))
    inner = decoded(value)
    if messages := turns(inner):
        return conversation(messages, {})
    messages, settings = _request(inner)
    if messages:
        return stack(json_facts(settings), conversation(messages, {}))
    if calls := calls_in(inner):
        return stack(*map(call_detail, calls))
    return free_form(value, inner)


def conversation(messages: Iterable[Message], tools: ToolNames) -> Piece:
    """It adds the calls that it meets to `tools`."""
    rows = [(_speaker(as_text(message["role"])), _said(message, tools)) for message in messages]
    return Labelled(rows) if rows else None


@lru_cache(16)
def _speaker(role: str) -> Text:
    return line((role, "accent"))


def _parts(message: Message) -> list[Any]:
    content = _content(message)
    return content if isinstance(content, list) else [] if content in (None, "") else [content]


def _content(message: Message) -> Any:
    return next((message[key] for key in _SAID if message.get(key) not in (None, "")), message.get("content"))


def _said(message: Message, tools: ToolNames) -> Piece:
    content = _content(message)
    if len(message) == 2 and isinstance(content, str) and content and message["role"] not in _TOOL_ROLES:
        return free_form(content)
    others = {key: field for key, field in message.items() if key not in _SHOWN_OTHERWISE and field}
    if message["role"] in _TOOL_ROLES:
        name = as_text(others.pop("name", None) or tools.get(call_id(message), ""))
        return result_detail(name, stack(_result(content, tools), json_facts(others)), "error" in others)
    listed = (message[key] if isinstance(message[key], list) else [message[key]] for key in _CALLS if message.get(key))
    pieces = [_part(part, tools) for part in (*_parts(message), *(call for calls in listed for call in calls))]
    if others:
        pieces.append(json_facts(others))
    return pieces[0] if len(pieces) == 1 else stack(*pieces) if pieces else readable("")


def _result(content: Any, tools: ToolNames) -> Piece:
    has_parts = isinstance(content, list) and content and all(map(_is_a_part, content))
    return stack(*(_part(part, tools) for part in content)) if has_parts else free_form(content) or readable(None)


def _is_a_part(entry: Any) -> bool:
    return isinstance(entry, dict) and ("type" in entry or "functionResponse" in entry)


def _part(part: Any, tools: ToolNames) -> Piece:
    if (text := _text_of(part)) is not None:
        return stack(free_form(text), _beside_the_text(part)) if isinstance(part, dict) else free_form(text)
    if call := as_call(part):
        tools[call.id] = call.name
        return call_detail(call)
    if isinstance(part, dict) and part.get("type") == "tool_result":
        result = _result(part.get("content"), tools)
        return result_detail(tools.get(call_id(part), ""), result, bool(part.get("is_error")))
    if isinstance(part, dict) and isinstance(answer := part.get("functionResponse"), dict):
        return result_detail(as_text(answer.get("name", "")), free_form(answer.get("response")))
    return free_form(part)


def _beside_the_text(part: dict[str, Any]) -> Piece:
    told = _OF_A_TEXT if isinstance(part.get("text"), str) else (*_OF_A_TEXT, *_MEDIA_HOLDERS)
    return json_facts({key: field for key, field in part.items() if field and key not in told})


def _text_of(part: Any) -> str | None:
    """For an image or the like, its type and size. None for a part that is neither text nor that."""
    if isinstance(part, str):
        return without_media(part)
    if not isinstance(part, dict):
        return None
    text = part.get("text", part.get("message_content.text"))
    return without_media(text) if isinstance(text, str) else next(_media(part), None)


def _media(part: dict[str, Any]) -> Iterator[str]:
    is_media = as_text(part.get("type")).removeprefix("input_") in _MEDIA_TYPES
    for holder in (part[key] for key in _MEDIA_HOLDERS if key in part and (is_media or key not in _PLAIN_WORDS)):
        fields = holder if isinstance(holder, dict) else {"url": holder}
        kind = next((fields[key] for key in ("media_type", "mime_type", "mimeType", "format") if key in fields), None)
        place = fields.get("url", fields.get("file_data"))
        if isinstance(place, str):
            yield without_media(place) if place.startswith("data:") else f"[{part.get('type', 'file')}: {place}]"
        elif kind and isinstance(fields.get("data"), str) and fields.get("type") != "text":
            yield media_label(as_text(kind), fields["data"])


class Call(NamedTuple):
    name: str
    arguments: Any
    id: str
    rest: dict[str, Any]
    """Whatever else was recorded with it, its result included."""


def call_id(fields: dict[str, Any]) -> str:
    return next((as_text(fields[key]) for key in _IDS if fields.get(key)), "")


def as_call(value: Any) -> Call | None:
    if not isinstance(value, dict):
        return None
    fields = {key.removeprefix("tool_call.").removeprefix("function."): field for key, field in value.items()}
    for wrapper in _WRAPPERS:
        if isinstance(fields.get(wrapper), dict):
            fields |= fields.pop(wrapper)
    named = next((key for key in ("name", "function", "tool") if isinstance(fields.get(key), str)), None)
    # A record with a name and an input is no call, unless it says so.
    keys = _ARGUMENTS if named != "name" or str(fields.get("type")).endswith("tool_use") else _ARGUMENTS[:2]
    given = next((key for key in keys if key in fields), None)
    if named is None or given is None:
        return None
    says_so = any(word in str(fields.get("type", "call")) for word in ("call", "function", "tool"))
    told = (named, given, *(("type", "index", *_IDS) if says_so else ()))
    rest = {key: field for key, field in fields.items() if key not in told and field is not None}
    return Call(fields[named], decoded(fields[given]), call_id(fields), rest)


def calls_in(value: Any) -> list[Call] | None:
    """If the value is a call, or a list of nothing but calls."""
    entries = value if isinstance(value, list) else [value]
    if not entries or as_call(entries[0]) is None:
        return None
    calls = [call for call in map(as_call, entries) if call]
    return calls if len(calls) == len(entries) else None


def call_detail(call: Call) -> Piece:
    arguments = call.arguments
    below = None
    inline = to_readable_json(arguments) if arguments not in (None, "") else ""
    if isinstance(arguments, dict) and len(inline) <= _LONGEST_INLINE:
        inline = ", ".join(f"{key}={to_readable_json(value)}" for key, value in arguments.items())
    elif len(inline) > _LONGEST_INLINE or isinstance(arguments, str):  # such as JSON that the model broke
        inline, below = ("…", _arguments(arguments)) if inline else ("", None)
    opening = Passage(f"{call.name}({inline})", [Mark(0, len(call.name), "strong")])
    others = json_facts({key: field for key, field in call.rest.items() if key not in _RESULTS})
    results = (result_detail("", free_form(call.rest[key])) for key in _RESULTS if key in call.rest)
    return stack(after_glyph(("→", "key"), opening, below, others), *results)


def _arguments(arguments: Any) -> Piece:
    """One to a row, so that code or a long text keeps its lines."""
    if not isinstance(arguments, dict):
        return free_form(arguments)
    return json_facts({key: "null" if value is None else value for key, value in arguments.items()})


def result_detail(name: str, result: Piece, is_error: bool = False) -> Piece:
    about = line((name, "strong"), (" failed" if name else "failed", "bad") if is_error else None)
    return after_glyph(("←", "bad" if is_error else "key"), about or None, result)
