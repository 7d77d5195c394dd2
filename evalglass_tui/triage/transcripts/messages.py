"""Recognises chat messages and tool calls, in the shapes that the common APIs and frameworks record."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalglass_tui.json_codec import as_text
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.media import media_label, without_media

Message = dict[str, Any]

CONTENT_KEYS = ("content", "contents", "parts")
CALL_KEYS = ("tool_calls", "function_call")
RESULT_KEYS = ("result", "output", "response")
TOOL_ROLES = ("tool", "function")
MEDIA_KEYS = ("image_url", "source", "inline_data", "inlineData", "input_audio", "file")

_MEDIA_TYPES = ("image", "image_url", "audio", "video", "document", "file")
_AMBIGUOUS_MEDIA_KEYS = ("source", "file")
"""Keys that any record may have, so they hold media only in a part whose type says so."""
_ROLE_OF_KIND = {
    **dict.fromkeys(("human", "HumanMessage", "request", "ModelRequest"), "user"),
    **dict.fromkeys(("ai", "AIMessage", "response", "ModelResponse"), "assistant"),
    **dict.fromkeys(("system", "SystemMessage"), "system"),
    **dict.fromkeys(("tool", "ToolMessage"), "tool"),
}
"""The messages of LangChain and pydantic-ai have a kind or a class where others have a role."""
_MESSAGE_WRAPPERS = ("message", "data", "kwargs")
_TEXT_KINDS = ("text", "user-prompt", "system-prompt", "TextPart", "UserPromptPart", "SystemPromptPart")
_RESULT_KINDS = ("tool_result", "tool-result", "tool-error", "tool-return", "ToolReturnPart")
_RETRY_KINDS = ("retry-prompt", "RetryPromptPart")
_NAME_KEYS = ("name", "function", "tool", "tool_name", "toolName")
_ARGUMENT_KEYS = ("arguments", "args")
_LOOSE_ARGUMENT_KEYS = ("input", "tool_input", "inputParameters", "input_parameters")
_ID_KEYS = ("id", "call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId")
_WRAPPER_KEYS = ("tool_call", "function", "functionCall", "function_call", "toolUse")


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


def messages_of(value: Any) -> list[Message] | None:
    """Returns the messages of a value that is a chat, and otherwise None."""
    entries = entries_of(value)
    messages = []
    for entry in entries or ():
        if (message := as_message(entry)) is None:
            return None
        messages.append(message)
    return messages or None


def as_message(entry: Any) -> Message | None:
    """Returns an entry as a message with a role, whichever API's shape it has, or None if it is no message."""
    if not isinstance(entry, dict):
        return None
    if "role" not in entry:
        entry = _with_role(entry)
    return entry if "role" in entry and not entry.keys().isdisjoint(CONTENT_KEYS + CALL_KEYS) else None


def _with_role(entry: dict[str, Any]) -> dict[str, Any]:
    """Returns an entry out of any wrapper, and with a role if its type stands for one."""
    kind = str(entry.get("type"))
    if is_a_lone_call(entry):
        call = {"name": kind.removesuffix("_call"), "arguments": entry.get("action", entry.get("input"))} | entry
        return {"role": "assistant", "tool_calls": [call]}
    if kind.endswith("_call_output"):
        return {"role": "tool", "content": entry.get("output"), "tool_call_id": call_id(entry)}
    wrapper = next((key for key in _MESSAGE_WRAPPERS if isinstance(entry.get(key), dict)), "")
    outer = {key: field for key, field in entry.items() if key != wrapper}
    fields = {
        key.removeprefix("message."): field for key, field in (outer | (entry[wrapper] if wrapper else {})).items()
    }
    kind_key = next((key for key in ("type", "kind", "class") if str(fields.get(key)) in _ROLE_OF_KIND), None)
    if kind_key and "role" not in fields:
        fields["role"] = _ROLE_OF_KIND[fields.pop(kind_key)]
    return fields


def is_a_lone_call(entry: dict[str, Any]) -> bool:
    """Whether an entry is a call that stands among the messages, as in OpenAI's Responses API."""
    return "role" not in entry and str(entry.get("type")).endswith("_call") and entry["type"] != "tool_call"


def split_request(value: Any) -> tuple[list[Message], dict[str, Any]]:
    """Returns the messages of a request to a model, and its other fields. Both are empty for any other value."""
    if not isinstance(value, dict):
        return [], {}
    for key in ("messages", "contents"):
        if messages := messages_of(value.get(key)):
            return messages, {other: field for other, field in value.items() if other != key}
    return [], {}


def chat_in(value: Any) -> list[Message]:
    """Returns the messages of a chat or of a request to a model, or none for any other value."""
    return messages_of(value) or split_request(value)[0]


def last_user_message(value: Any) -> str:
    """Returns the last text that the user wrote in a chat, or "" if there is none."""
    asked = (message for message in reversed(chat_in(value)) if message["role"] == "user")
    texts = (" ".join(filter(None, map(text_of, content_parts(message)))) for message in asked)
    return next(filter(None, texts), "")


def content_of(message: Message) -> Any:
    return next((message[key] for key in CONTENT_KEYS if message.get(key) not in (None, "")), message.get("content"))


def content_parts(message: Message) -> list[Any]:
    content = content_of(message)
    if isinstance(content, list):
        return content
    return [] if content in (None, "") else [content]


def call_entries(message: Message) -> list[Any]:
    """Returns what a message lists as its tool calls, apart from its content. Some tools save each as a JSON string."""
    listed = (decode_if_json(message[key]) for key in CALL_KEYS if message.get(key))
    return [decode_if_json(entry) for calls in listed for entry in (calls if isinstance(calls, list) else [calls])]


def text_of(part: Any) -> str | None:
    """Returns a part's text, or a label such as type and size for media. It is None for any other kind of part."""
    if isinstance(part, str):
        return without_media(part)
    if not isinstance(part, dict):
        return None
    text = part.get("text", part.get("content") if _kind_of(part) in _TEXT_KINDS else part.get("message_content.text"))
    return without_media(text) if isinstance(text, str) else next(_media_labels(part), None)


def _kind_of(part: dict[str, Any]) -> str:
    return str(part.get("type") or part.get("part_kind") or part.get("class"))


def _media_labels(part: dict[str, Any]) -> Iterator[str]:
    """Yields a short label for each image, recording or file that a part holds or links to."""
    is_media = as_text(part.get("type")).removeprefix("input_") in _MEDIA_TYPES
    holders = (part[key] for key in MEDIA_KEYS if key in part and (is_media or key not in _AMBIGUOUS_MEDIA_KEYS))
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


def call_id(fields: dict[str, Any]) -> str:
    return next((as_text(fields[key]) for key in _ID_KEYS if fields.get(key)), "")


def as_call(value: Any, is_expected: bool = False) -> Call | None:
    """Returns a value as a tool call, or None if it lacks a tool's name or arguments.

    `is_expected` says that the value stands where only calls do, so that a name is enough.
    """
    if not isinstance(value, dict):
        return Call(value, None, "", {}) if is_expected and value and isinstance(value, str) else None
    fields = {key.removeprefix("tool_call.").removeprefix("function."): field for key, field in value.items()}
    for wrapper in _WRAPPER_KEYS:
        if isinstance(fields.get(wrapper), dict):
            fields |= fields.pop(wrapper)
    name_key = next((key for key in _NAME_KEYS if isinstance(fields.get(key), str)), None)
    # Any record may have a `name` and an `input`, so those two make a call only if its type says so.
    input_counts = (
        is_expected or name_key != "name" or "toolUse" in value or str(fields.get("type")).endswith("tool_use")
    )
    keys = _ARGUMENT_KEYS + _LOOSE_ARGUMENT_KEYS if input_counts else _ARGUMENT_KEYS
    arguments_key = next((key for key in keys if key in fields), "")
    is_a_definition = "parameters" in fields or "input_schema" in fields or "tool.json_schema" in fields
    if name_key is None or not (arguments_key or (is_expected and not is_a_definition)):
        return None
    if " " in fields[name_key] and not (is_expected or call_id(fields) or "type" in fields):
        return None  # such as a speaker and the arguments of a debate
    is_typed_as_call = any(word in str(fields.get("type", "call")) for word in ("call", "function", "tool"))
    known_keys = [name_key, arguments_key]
    if is_typed_as_call:
        known_keys += ["type", "index", *_ID_KEYS]
    rest = {key: field for key, field in fields.items() if key not in known_keys and field is not None}
    return Call(fields[name_key], decode_if_json(fields.get(arguments_key)), call_id(fields), rest)


def calls_in(value: Any) -> list[Call] | None:
    """Returns the calls of a value that is one call or a list of nothing but calls, and otherwise None."""
    entries = value if isinstance(value, list) else [value]
    if not entries or as_call(entries[0]) is None:
        return None
    calls = [call for call in map(as_call, entries) if call]
    return calls if len(calls) == len(entries) else None


def result_in(part: Any) -> tuple[dict[str, Any], Any] | None:
    """Returns the fields and the content of a part that is a tool's result, or None for any other part."""
    if not isinstance(part, dict):
        return None
    if isinstance(answer := part.get("functionResponse") or part.get("function_response"), dict):
        return answer, answer.get("response")
    if isinstance(answer := part.get("toolResult"), dict):
        return answer, answer.get("content")
    if _kind_of(part) in _RETRY_KINDS and part.get("tool_name"):
        return part | {"is_error": True}, part.get("content")
    if not _kind_of(part).endswith(_RESULT_KINDS):
        return None
    content = part.get("content", part.get("output", part.get("result")))
    if isinstance(content, dict) and content.keys() == {"type", "value"}:  # Vercel's AI SDK
        return part | {"is_error": str(content["type"]).startswith("error") or None}, content["value"]
    if isinstance(content, dict) and _kind_of(content).endswith("_error"):  # a tool that Anthropic runs
        return part | {"error": content.get("error_code") or True}, content
    return part, content
