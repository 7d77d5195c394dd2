"""Tool calls and their results, in the shapes that the common APIs and tracers write."""

from typing import Any, NamedTuple

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import free_form, json_facts
from evalglass_tui.present.layout import after_glyph, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.text import line, to_readable_json
from evalglass_tui.triage.example_text import decoded

_ARGUMENTS = ("arguments", "args", "input")
_RESULTS = ("result", "output", "response")
_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_WRAPPERS = ("tool_call", "function", "functionCall", "function_call")
_LONGEST_INLINE = 120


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
    arguments, below = call.arguments, None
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
