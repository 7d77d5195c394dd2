"""Reads messages as steps: what was said, called and returned, and whether each tool failed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from evalglass_tui.json_codec import as_text, sorted_json
from evalglass_tui.privacy import without_credentials
from evalglass_tui.triage.transcripts.literals import structure_in
from evalglass_tui.triage.transcripts.messages import (
    RESULT_KEYS,
    TOOL_ROLES,
    Call,
    Message,
    as_call,
    as_message,
    call_entries,
    call_id,
    content_of,
    content_parts,
    is_a_lone_call,
    result_in,
    text_of,
)
from evalglass_tui.triage.transcripts.traces import as_step, speaks_of_tools

AGENT = "assistant"
AGENT_ROLES = (AGENT, "model", "ai", "agent")
_UNNAMED = "(unnamed)"
_UNSET = ("", "none", "null", "nan", "false")
_END_OF_AN_ERROR = 5000
_ERROR_FLAGS = ("is_error", "isError")
_ERROR_OPENING = re.compile(
    r"\s*+(?:<tool_use_error>|Traceback \(most recent call last\)"
    r"|(?i:error)(?:\s*+[:\[(]| \d{3}\b| (?:execu|call|invok))"
    r"|(?:[\w.]{1,80}\.)?[A-Z]\w{0,60}(?:Error|Exception)[:(]|Exception:|An error occurred\b)"
)
"""Matches the start of a result by which frameworks that have no flag for it report that a tool failed."""


class Step(NamedTuple):
    """A message, a tool call or a tool's result."""

    kind: Literal["message", "call", "result"]
    name: str
    """The role of whoever speaks, or the name of the tool."""
    content: Any
    """The message, the arguments, or the result. If the tool failed, it is the error."""
    is_error: bool = False
    arguments: Any = None
    """For a result, the arguments of the call that it answers."""

    @property
    def key(self) -> tuple[str, str, str, bool]:
        """What two steps share if they are the same, whatever their ids and the order of their keys."""
        return self.kind, self.name, _comparable(self.content), self.is_error

    @property
    def is_given(self) -> bool:
        """Whether somebody else said it to the agent."""
        return self.kind == "message" and self.name != AGENT


def _comparable(content: Any) -> str:
    return content.strip() if isinstance(content, str) else sorted_json(content)


class Chat:
    """The steps of some messages, among which there may be bare tool calls."""

    def __init__(self, entries: Iterable[Any]) -> None:
        self.steps: list[Step] = []
        self.turn_starts: list[int] = []
        """The place in `steps` at which each answer of the model starts."""
        self.has_unread_calls = False
        """Whether something in it seems to be about tools, and is in no shape that is known."""
        self._by_id: dict[str, Call] = {}
        self._waiting: dict[int, Call] = {}
        """The calls of the latest answer that have no result yet, in order, by their `id()`."""
        for entry in entries:
            self.add(entry)

    @property
    def has_answered(self) -> bool:
        return self.steps[-1][:2] == ("message", AGENT)

    @property
    def _is_answering(self) -> bool:
        return bool(self.steps) and (self.has_answered or self.steps[-1].kind == "call")

    def add(self, entry: Any) -> None:
        message = as_message(entry)
        if message is None:
            if call := as_step(entry) and as_call(entry, is_expected=True):
                self.turn_starts.append(len(self.steps))
                self.add_call(call)
            else:
                self.has_unread_calls |= speaks_of_tools(entry)
        elif message["role"] in TOOL_ROLES and not any(map(result_in, content_parts(message))):
            self._add_result(message, content_of(message))
        elif message["role"] in AGENT_ROLES:
            if not (is_a_lone_call(entry) and self._is_answering):
                self.turn_starts.append(len(self.steps))
                self._waiting.clear()  # a call that got no result by now must not take a later one's
            self._add_content(AGENT, message)
        else:
            self._add_content(as_text(message["role"]), message)

    def _add_content(self, role: str, message: Message) -> None:
        for part in content_parts(message):
            if (text := text_of(part)) is not None:
                if text.strip():
                    self.steps.append(Step("message", role, text))
            elif result := result_in(part):
                self._add_result(*result)
            elif call := as_call(part):
                self.add_call(call)
            elif isinstance(part, dict):
                self.has_unread_calls |= speaks_of_tools([list(part), part.get("type")])
        for entry in call_entries(message):
            if call := as_call(entry, is_expected=True):
                self.add_call(call)

    def add_call(self, call: Call) -> None:
        self.steps.append(Step("call", call.name, call.arguments))
        result = next((call.rest[key] for key in (*RESULT_KEYS, "observation") if key in call.rest), None)
        step = _result(call, call.rest, result) if call.rest else None
        if step and (result is not None or step.is_error):
            self.steps.append(step)
        else:
            self._waiting[id(call)] = self._by_id[call.id] = call

    def _add_result(self, fields: dict[str, Any], content: Any) -> None:
        """Adds a result, as that of the call with its id, or else of the first that waits and could be its own."""
        own_id = call_id(fields | {"id": None}) or call_id(fields)
        name = fields.get("name") or fields.get("function") or fields.get("toolName") or fields.get("tool_name")
        in_order = (call for call in self._waiting.values() if name in (None, call.name))
        call = self._by_id.pop(own_id) if own_id and own_id in self._by_id else next(in_order, None)
        self._waiting.pop(id(call), None)
        self.steps.append(_result(call or Call(as_text(name or _UNNAMED), None, "", {}), fields, content))


def _result(call: Call, fields: Mapping[str, Any], content: Any) -> Step:
    if isinstance(content, list) and content and None not in (texts := list(map(text_of, content))):
        content = "\n".join(filter(None, texts))
    error = _error_in(fields, content)
    shown = content if error is None else without_credentials(_ends_of(error))
    return Step("result", call.name, shown, error is not None, call.arguments)


def _ends_of(error: str) -> str:
    """Returns a very long error without its middle. Its end starts on a new line, so no credential loses its name."""
    if len(error) <= 2 * _END_OF_AN_ERROR:
        return error
    return f"{error[:_END_OF_AN_ERROR]} …\n" + error[-_END_OF_AN_ERROR:].partition("\n")[2]


def _is_set(flag: Any) -> bool:
    """Whether an error or a flag says anything. A table may have NaN or a word in place of nothing."""
    return bool(flag) and flag == flag and not (isinstance(flag, str) and flag.strip().lower() in _UNSET)


def _error_in(fields: Mapping[str, Any], content: Any) -> str | None:
    """Returns the error of a result, or None if the tool did not fail. What the runner says outweighs the text."""
    error = fields["error"] if _is_set(fields.get("error")) else None
    flags = [fields[key] for key in _ERROR_FLAGS if fields.get(key) is not None]
    if error or any(map(_is_set, flags)) or fields.get("status") in ("error", "failed", "ERROR"):
        message = error.get("message", error) if isinstance(error, dict) else error
        return as_text((None if message is True else message) or content or "")
    if flags:
        return None
    if isinstance(content, str) and _ERROR_OPENING.match(content):
        return content
    is_worth_decoding = not isinstance(content, str) or "rror" in content[:200]
    inner = structure_in(content) if is_worth_decoding else None
    if isinstance(inner, dict) and isinstance(inner.get("error") or inner.get("isError"), str | dict | bool):
        # A status here may be that of what was looked up, such as a failed payment, and so is no sign.
        return _error_in({key: inner.get(key) for key in ("error", "isError")} | {"is_error": False}, inner)
    return None
