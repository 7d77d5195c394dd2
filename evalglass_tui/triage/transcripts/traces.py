"""Finds what was recorded of an agent's work among named fields, such as a table's cells, and in tracing spans."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import AgentTrace
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.folding import as_number
from evalglass_tui.triage.transcripts.literals import structure_in
from evalglass_tui.triage.transcripts.messages import as_call, as_message, entries_of
from evalglass_tui.wording import words_in_name

_PARTS = {
    "messages": r"(\w+_)?(messages|conversation|transcript|trajectory|traj|chat)|trace|(intermediate_)?steps",
    "calls": r"(\w+_)?((tool|function)_(calls?|uses|invocations)|tools_(called|used)|(called|used|actual)_tools)",
    "stop": r"(finish|stop|terminal|termination)_reasons?|stop_condition",
    "turns": r"((num|n|total)_)?turns|turn_count",
}
"""For each field of `AgentTrace`, a pattern for the names that hold it, with their words joined by underscores."""
_GIVEN = {"expected", "reference", "references", "gold", "golden", "truth", "target", "ideal", "required", "allowed"}
_GIVEN |= {"input", "inputs", "prompt", "history", "previous", "initial", "max"}
"""Words of a name that stands for what the agent was given or should have done, and not for what it did."""
_LIST_OF_NAMES = re.compile(r"[^\W\d][\w.:/-]*+(?:\s*+[,;|]\s*+[^\W\d][\w.:/-]*+)*+")
_OF_TOOLS = re.compile(r"tool.?(?:call|use|result|name|input)|function.?(?:call|response)", re.IGNORECASE)
_NO_NAMES = ("none", "null", "nan", "n/a", "na", "true", "false", "yes", "no")

_SPAN_TOOL_KEYS = ("tool.name", "gen_ai.tool.name", "ai.toolCall.name", "function.name")
_SPAN_ARGUMENT_KEYS = ("tool.arguments", "tool.args", "tool.input", "gen_ai.tool.call.arguments", "ai.toolCall.args")
_SPAN_RESULT_KEYS = ("tool.output", "tool.result", "gen_ai.tool.call.result", "ai.toolCall.result", "output.value")
_SPAN_ERROR_CODE = 2


@lru_cache(4096)
def part_named(name: str) -> str:
    """Returns the field of `AgentTrace` that a name such as `outputs.toolCalls` stands for, or "" if there is none."""
    if not _GIVEN.isdisjoint(words_in_name(name)):
        return ""
    last = "_".join(words_in_name(name.rpartition(".")[2]))
    return next((part for part, pattern in _PARTS.items() if re.fullmatch(pattern, last)), "")


def trace_in(fields: Mapping[str, Any]) -> AgentTrace:
    """Returns what some named values hold of an agent's work. Of two that hold the same part, the first counts."""
    found: dict[str, Any] = {}
    lists_calls = False
    for name, value in fields.items():
        if (part := part_named(name)) and not found.get(part):
            found[part] = _READERS[part](value)
            lists_calls |= part == "calls" and _count(value) is None  # a count does not say which were made
    return AgentTrace(**found, would_show_calls=lists_calls)


def _messages(value: Any) -> list[Any]:
    """Returns the entries of a chat. Any other value that speaks of tools is kept, to be told as unread."""
    value = structure_in(value)
    entries = entries_of(value) or []
    if any(as_message(entry) or as_step(entry) for entry in entries):
        return entries
    is_structured = isinstance(value, list | dict) or (isinstance(value, str) and value.startswith(("[", "{")))
    return [value] if is_structured and speaks_of_tools(value) else []


def speaks_of_tools(value: Any) -> bool:
    """Whether a value that could not be read may hold a call or its result."""
    return _OF_TOOLS.search(as_text(value)) is not None


def as_step(entry: Any) -> dict[str, Any] | None:
    """Returns an entry of a trajectory if it is a tool call. There, naming a tool is enough, with no arguments."""
    if not isinstance(entry, dict):
        return None
    names_a_tool = any(isinstance(entry.get(key), str) for key in ("tool", "tool_name"))
    return entry if as_call(entry, is_expected=names_a_tool) else None


def _calls(value: Any) -> list[Any]:
    value = structure_in(value)
    if isinstance(value, str):
        is_a_list = _LIST_OF_NAMES.fullmatch(value.strip()) and value.strip().lower() not in _NO_NAMES
        return [name.strip() for name in re.split("[,;|]", value)] if is_a_list else []
    entries = map(decode_if_json, value if isinstance(value, list) else [value])
    return [entry for entry in entries if as_call(entry, is_expected=True)]


def _stop(value: Any) -> str:
    value = structure_in(value)
    last = value[-1] if isinstance(value, list) and value else value
    return last if isinstance(last, str) else ""


def _count(value: Any) -> int | None:
    number = as_number(as_text(value)) if isinstance(value, str | int | float) else None
    return int(number) if number is not None and 0 <= number < 1e9 else None


_READERS = {"messages": _messages, "calls": _calls, "stop": _stop, "turns": _count}


def span_kind(span: Mapping[str, Any]) -> str:
    """Returns what a span says that it is of, in lower case, such as "llm", "tool" or "chain". It may be ""."""
    attributes = span["attributes"]
    if attributes.get("gen_ai.operation.name") in ("execute_tool", "invoke_agent"):
        return "tool" if attributes["gen_ai.operation.name"] == "execute_tool" else "agent"
    kind = attributes.get("openinference.span.kind") or span.get("span_kind")
    if isinstance(kind, str):
        return kind.lower()
    return "tool" if any(attributes.get(key) for key in _SPAN_TOOL_KEYS) else ""


def span_call(span: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns the tool call that an OpenTelemetry or OpenInference span records, or None if it is of anything else."""
    attributes = span.get("attributes")
    if not isinstance(attributes, dict) or span_kind(span) != "tool":
        return None

    def first_of(*keys: str) -> Any:
        return next((attributes[key] for key in keys if attributes.get(key) is not None), None)

    status = span["status"] if isinstance(span.get("status"), dict) else {"code": span.get("status"), **span}
    code = next((status[key] for key in ("status_code", "statusCode", "code") if status.get(key) is not None), None)
    why = [status.get(key) for key in ("message", "description", "status_message", "statusMessage")]
    has_failed = code == _SPAN_ERROR_CODE or as_text(code).upper().endswith("ERROR") or first_of("error.type")
    result = first_of(*_SPAN_RESULT_KEYS)
    return {
        "name": as_text(first_of(*_SPAN_TOOL_KEYS) or span.get("name") or "(unnamed)"),
        "arguments": first_of(*_SPAN_ARGUMENT_KEYS, "input.value"),
        "result": result,
        "error": next(filter(None, [*why, result, first_of("error.type")]), True) if has_failed else None,
        "is_error": attributes.get("tool.is_error"),
    }
